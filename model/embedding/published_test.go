package embedding

import (
	"io/fs"
	"math"
	"strings"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/hub"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
)

const (
	miniLM = "sentence-transformers/all-MiniLM-L6-v2"
	// publishedStep is what the fixture's values are rounded to multiples of.
	publishedStep = 0x1p-15
)

func published(tb testing.TB, name string) fs.FS {
	sample.NeedModels(tb)
	return expect.Must(hub.Open(tb.Context(), name, hub.Options{}))
}

func variedTexts() (texts []string) {
	type repeated struct {
		Text  string
		Times int
	}
	for _, r := range sample.Read[[]repeated]("testdata/texts.json") {
		texts = append(texts, strings.Repeat(r.Text, r.Times))
	}
	return texts
}

func TestPublishedModelsMatchSentenceTransformers(t *testing.T) {
	for _, name := range []string{miniLM, "intfloat/e5-small-v2"} {
		t.Run(name, func(t *testing.T) {
			m := mustLoad(t, published(t, name), Options{})
			want := expected("published.safetensors", name, publishedStep)
			got := wantVectors(t, m, variedTexts(), want, 1e-4-publishedStep/2)
			t.Logf("%d texts on %v: off by at most %.2g, of which %.2g may be the fixture's rounding", len(got), m.Device(), distance(got, want), publishedStep/2)
		})
	}
}

// On these texts, the least cosine of ONNX Runtime's best int8 is 0.972.
func TestPublishedModelKeepsItsDirectionsInLessPrecision(t *testing.T) {
	for dt, least := range map[dtype.DType]float64{dtype.F16: 0.9999, dtype.BF16: 0.999, dtype.I8: 0.98} {
		t.Run(dt.String(), func(t *testing.T) {
			m := mustLoad(t, published(t, miniLM), Options{Precision: dt})
			want, worst := expected("published.safetensors", miniLM, publishedStep), 1.0
			for i, got := range expect.Must(m.Embed(t.Context(), variedTexts()...)) {
				worst = min(worst, dot(got, want[i])/math.Sqrt(dot(got, got)*dot(want[i], want[i])))
			}
			if t.Logf("the least cosine on %v is %.6f", m.Device(), worst); math.IsNaN(worst) || worst < least {
				t.Errorf("want at least %v", least)
			}
		})
	}
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func BenchmarkLoad(b *testing.B) {
	files := published(b, miniLM)
	for b.Loop() {
		expect.Must(Load(files, Options{})).Close()
	}
}
