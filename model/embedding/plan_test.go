package embedding

import (
	"slices"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
)

func TestRepeatedShapesOnAGPUGiveTheVectorsOfTheirOwnTexts(t *testing.T) {
	m := mustLoad(t, tiny(nil), Options{Device: mockdevice.Install(t, "mock", mockdevice.Options{}).Device(0)})
	texts, want := tinyCases.Texts[:3], tinyVectors("as saved")[:3]
	for text := range texts {
		other := m.Tokenize(texts[text])
		slices.Reverse(other)
		for range 4 { // so that the plan is another text's
			expect.Must(m.EmbedTokens(t.Context(), other))
		}
		wantVectors(t, m, texts[text:][:1], want[text:][:1], tolerance)
		wantVectors(t, m, texts, want, tolerance)
		wantVectors(t, m, texts, want, tolerance)
	}
}
