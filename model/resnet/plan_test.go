package resnet_test

import (
	"image"
	"os"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
	"github.com/weft/weft/model/resnet"
)

func TestRepeatedCallsOnAGPUClassifyTheirOwnImages(t *testing.T) {
	m, s := load(t, os.DirFS("testdata/basic"), resnet.Options{Device: mockdevice.Install(t, "mock", mockdevice.Options{}).Device(0)})
	dot := image.NewGray(image.Rect(0, 0, 1, 1))
	for range 4 { // so that the plan is another image's
		expect.Must(m.Classify(t.Context(), dot))
	}
	wantColourRanking(t, s, m, expect.Must(m.Classify(t.Context(), picture("testdata/images/colour.png")))[0])
	expect.NoError(t, m.Close())
	_, err := m.Classify(t.Context(), dot)
	expect.Error(t, err, resnet.ErrClosed)
}
