package resnet_test

import (
	"bytes"
	"context"
	"image"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/model/resnet"
	"github.com/weft/weft/tensor"

	_ "github.com/weft/weft/backend/all" // for WEFT_DEVICE
)

// All of testdata comes from reference/resnet_fixtures.py.

const preprocessing = "preprocessor_config.json"

// edited returns the files of a small model, with the settings of a JSON object merged into one of them.
func edited(file, object string) fs.FS {
	files := sample.Folder("testdata/bottleneck")
	files[file].Data = sample.Merged(files[file].Data, sample.Parse[map[string]any]([]byte(object)))
	return files
}

func load(t *testing.T, files fs.FS, opts resnet.Options) (*resnet.Model, tensor.Scope) {
	t.Helper()
	m, err := resnet.Load(files, opts)
	expect.NoError(t, err)
	s := tensor.NewScope()
	t.Cleanup(func() { _, _ = s.Close(), m.Close() })
	return m, s
}

func expected(s tensor.Scope, name string) tensor.Tensor {
	file := expect.Must(safetensors.Open("testdata/expected.safetensors", safetensors.Options{}))
	defer file.Close()
	return file.Tensor(s, name)
}

func wantNear(t *testing.T, s tensor.Scope, got tensor.Tensor, name string, within float64) {
	t.Helper()
	tensortest.Near(t, s, name, got, expected(s, name), within)
}

// wantColourRanking checks the basic model's predictions for colour.png.
func wantColourRanking(t *testing.T, s tensor.Scope, m *resnet.Model, ranked []resnet.Prediction) {
	t.Helper()
	probabilities := make([]float32, len(m.Labels()))
	for i, p := range ranked {
		if probabilities[p.Class] = p.Probability; p.Label != m.Labels()[p.Class] || i > 0 && p.Probability > ranked[i-1].Probability {
			t.Errorf("prediction %d is out of place: %v", i, ranked)
		}
	}
	wantNear(t, s, tensor.From(s, probabilities, 1, len(probabilities)), "probabilities basic", 1e-6)
}

func picture(path string) image.Image {
	return expect.Must(resnet.Decode(bytes.NewReader(expect.Must(os.ReadFile(path)))))
}

func TestLogitsMatchTransformers(t *testing.T) {
	for _, name := range []string{"bottleneck", "basic", "early"} {
		for dt, within := range map[dtype.DType]float64{dtype.Invalid: 1e-5, dtype.F16: 5e-3, dtype.BF16: 5e-2, dtype.I8: 5e-2} {
			m, s := load(t, os.DirFS("testdata/"+name), resnet.Options{Precision: dt})
			wantNear(t, s, m.Logits(s, expected(s, "input")), "logits "+name, within)
		}
	}
}

func TestPixelsMatchPillow(t *testing.T) {
	m, s := load(t, os.DirFS("testdata/bottleneck"), resnet.Options{})
	for _, path := range expect.Must(filepath.Glob("testdata/images/*")) {
		within := 1e-6
		if filepath.Ext(path) == ".jpg" { // decoders may differ by a level or two of 255
			within = 2.5 / 255 / 0.224
		}
		wantNear(t, s, m.Pixels(s, picture(path)), "pixels "+filepath.Base(path), within)
	}
	colour := picture("testdata/images/colour.png")
	for name, object := range map[string]string{"resample 1": `{"resample": 1}`, "resample 2": `{"resample": 2, "size": 10}`} {
		m, s := load(t, edited(preprocessing, object), resnet.Options{})
		wantNear(t, s, m.Pixels(s, colour), name, 1e-6)
	}
	m, s = load(t, edited(preprocessing, `{"size": 384}`), resnet.Options{})
	wantNear(t, s, tensor.SliceStep(s, tensor.SliceStep(s, m.Pixels(s, colour), 2, 0, 384, 48), 3, 0, 384, 48), "warped", 1e-6)
}

func TestClassifyRanksEveryClassOfEachImage(t *testing.T) {
	m, s := load(t, os.DirFS("testdata/basic"), resnet.Options{})
	sliver := image.NewGray(image.Rect(-5, 7, -4, 7+resnet.MaxSide))
	all := expect.Must(m.Classify(t.Context(), append(slices.Repeat([]image.Image{sliver}, 10), picture("testdata/images/colour.png"))...))
	wantColourRanking(t, s, m, all[10])
}

func TestClassifyReportsMisuse(t *testing.T) {
	m, _ := load(t, os.DirFS("testdata/basic"), resnet.Options{})
	dot := image.NewGray(image.Rect(0, 0, 1, 1))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	check := func(ctx context.Context, img image.Image, want error) {
		t.Helper()
		_, err := m.Classify(ctx, img)
		expect.Error(t, err, want)
	}
	check(t.Context(), nil, tensor.ErrArgument)
	check(t.Context(), &image.Gray{}, tensor.ErrShape)
	check(t.Context(), image.Black, tensor.ErrShape) // it is two billion pixels wide
	check(cancelled, dot, context.Canceled)
	expect.NoError(t, m.Close())
	check(t.Context(), dot, resnet.ErrClosed)
}

func TestLoadNamesWhatIsWrong(t *testing.T) {
	for _, tt := range []struct{ file, object, want string }{
		{"config.json", `{"model_type": "vit"}`, `model_type "vit" is not implemented`},
		{"config.json", `{"hidden_act": "gelu"}`, `hidden_act "gelu" is not implemented`},
		{"config.json", `{"depths": [1]}`, "lists of one length"},
		{"config.json", `{"depths": [2, 1000000000]}`, `lacks "resnet.encoder.stages.1.layers.1.`},
		{"config.json", `{"embedding_size": 5}`, "settings call for [5 3 7 7]"},
		{"config.json", `{"id2label": {"1": "bee"}}`, "none for 0"},
		{preprocessing, `{"image_processor_type": "ViTImageProcessor"}`, "ViTImageProcessor"},
		{preprocessing, `{"resample": 0}`, `resample "0" is not implemented`},
		{preprocessing, `{"size": {"height": 8, "width": 8}}`, "shortest_edge"},
		{preprocessing, `{"crop_pct": 0}`, "crop_pct"},
		{preprocessing, `{"image_std": [1, 0, 1]}`, "image_std"},
	} {
		_, err := resnet.Load(edited(tt.file, tt.object), resnet.Options{})
		expect.Error(t, err, nil, tt.want)
	}
}
