package resnet_test

import (
	"errors"
	"image"
	"os"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
	"github.com/weft/weft/model/resnet"
	"github.com/weft/weft/tensor"
)

func TestRepeatedCallsOnAGPUClassifyTheirOwnImages(t *testing.T) {
	m, s := load(t, os.DirFS("testdata/basic"), resnet.Options{Device: mockdevice.Install(t, "mock", mockdevice.Options{}).Device(0)})
	dot := image.NewGray(image.Rect(0, 0, 1, 1))
	for range 4 { // so that the plan is another image's
		expect.Must(m.Classify(t.Context(), dot))
	}
	probabilities := make([]float32, len(m.Labels()))
	for _, p := range expect.Must(m.Classify(t.Context(), picture("testdata/images/colour.png")))[0] {
		probabilities[p.Class] = p.Probability
	}
	wantNear(t, s, tensor.From(s, probabilities, 1, len(probabilities)), "probabilities basic", 1e-6)
	expect.Must(0, m.Close())
	if _, err := m.Classify(t.Context(), dot); !errors.Is(err, resnet.ErrClosed) {
		t.Errorf("a closed model gave the error %v", err)
	}
}
