package resnet_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/hub"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
	"github.com/weft/weft/model/resnet"
	"github.com/weft/weft/tensor"
)

func published(t *testing.T, precision dtype.DType) (*resnet.Model, tensor.Scope) {
	sample.NeedModels(t)
	return load(t, expect.Must(hub.Open(t.Context(), "microsoft/resnet-50", hub.Options{})), resnet.Options{Precision: precision})
}

func TestPublishedModelMatchesTransformers(t *testing.T) {
	m, s := published(t, dtype.F32)
	waves := make([]float32, 3*224*224)
	for i := range waves {
		waves[i] = float32(2 * math.Sin(float64(i)*float64(i)*1e-6))
	}
	wantNear(t, s, m.Logits(s, tensor.From(s, waves, 1, 3, 224, 224)), "logits published", 1e-3)
}

func TestPublishedModelLabelsPhotographsAsTransformersDoes(t *testing.T) {
	folder := os.Getenv("WEFT_TEST_PHOTOGRAPHS")
	if folder == "" {
		t.Skip("set WEFT_TEST_PHOTOGRAPHS to a folder that reference/resnet_fixtures.py has filled")
	}
	classes := sample.Read[map[string]int](filepath.Join(folder, "classes.json"))
	expect.Equal(t, "the folder has photographs", len(classes) > 0, true)
	for _, precision := range []dtype.DType{dtype.F32, dtype.F16, dtype.BF16, dtype.I8} {
		m, _ := published(t, precision)
		for name, want := range classes {
			if ranked := expect.Must(m.Classify(t.Context(), picture(filepath.Join(folder, name))))[0]; ranked[0].Class != want {
				t.Errorf("%s in %v: got %v, want %q", name, precision, ranked[:2], m.Labels()[want])
			}
		}
	}
	t.Logf("%d photographs", len(classes))
}
