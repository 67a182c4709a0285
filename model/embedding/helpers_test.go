package embedding

import (
	"encoding/json"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
	"github.com/weft/weft/tensor"

	_ "github.com/weft/weft/backend/all" // for WEFT_DEVICE
)

// All of testdata comes from reference/embedding_fixtures.py.

// changes maps a file's name to an object to merge into it, with null removing
// a setting; to a list that replaces it; or to null, which removes it.
type changes map[string]any

var tinyCases = sample.Read[struct {
	Texts    []string
	Variants map[string]changes
}]("testdata/variants.json")

// tiny returns the files of a small model with random weights.
func tiny(edits changes) fstest.MapFS {
	files := sample.Folder("testdata/tiny")
	for name, edit := range edits {
		if settings, ok := edit.(map[string]any); ok {
			merged := sample.Parse[map[string]any](files[name].Data)
			for key, value := range settings {
				if merged[key] = value; value == nil {
					delete(merged, key)
				}
			}
			edit = merged
		}
		if delete(files, name); edit != nil {
			files[name] = &fstest.MapFile{Data: expect.Must(json.Marshal(edit))}
		}
	}
	return files
}

// withWeights returns the tiny model with each tensor passed through edit, which may rename it.
func withWeights(tb testing.TB, edit func(s tensor.Scope, name string, x tensor.Tensor) (string, tensor.Tensor)) fstest.MapFS {
	files := tiny(nil)
	f := expect.Must(safetensors.OpenModel(files, safetensors.Options{}))
	defer f.Close()
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	defer s.Close()
	tensors := map[string]tensor.Tensor{}
	for _, name := range f.Names() {
		name, x := edit(s, name, f.Tensor(s, name))
		tensors[name] = x
	}
	files["model.safetensors"] = saved(tb, s, tensors)
	return files
}

func saved(tb testing.TB, s tensor.Scope, tensors map[string]tensor.Tensor) *fstest.MapFile {
	name := tb.TempDir() + "/model.safetensors"
	expect.Must(0, safetensors.Save(s, name, tensors, nil))
	return &fstest.MapFile{Data: expect.Must(os.ReadFile(name))}
}

func mustLoad(tb testing.TB, fsys fs.FS, opts Options) *Model {
	tb.Helper()
	m, err := Load(fsys, opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { m.Close() })
	return m
}

// expected returns the rows of a tensor of a fixture, multiplied by scale.
func expected(file, name string, scale float64) [][]float32 {
	f := expect.Must(safetensors.Open("testdata/"+file, safetensors.Options{}))
	defer f.Close()
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	defer s.Close()
	x := tensor.Scale(s, tensor.Cast(s, f.Tensor(s, name), dtype.F32), scale)
	return slices.Collect(slices.Chunk(expect.Must(tensor.Read[float32](s, x)), x.Dim(1)))
}

func tinyVectors(variant string) [][]float32 { return expected("variants.safetensors", variant, 1) }

// distance returns the greatest difference between elements. It is NaN if one
// is, or if the shapes differ.
func distance(a, b [][]float32) float64 {
	if !slices.EqualFunc(a, b, func(a, b []float32) bool { return len(a) == len(b) }) {
		return math.NaN()
	}
	worst := 0.0
	for i := range a {
		for j := range a[i] {
			worst = max(worst, math.Abs(float64(a[i][j])-float64(b[i][j])))
		}
	}
	return worst
}

func TestDistanceIsNotBlindToNaNOrShape(t *testing.T) {
	zeros := [][]float32{{0, 0}}
	for _, other := range [][][]float32{{{float32(math.NaN()), 0}}, {{0, 1}}, {{0}}, nil} {
		if distance(zeros, other) < 1 || distance(other, zeros) < 1 {
			t.Errorf("%v is near %v", other, zeros)
		}
	}
}

func wantVectors(t *testing.T, m *Model, texts []string, want [][]float32, tolerance float64) [][]float32 {
	t.Helper()
	got, err := m.Embed(t.Context(), texts...)
	if d := distance(got, want); err != nil || math.IsNaN(d) || d > tolerance || m.Dim() != len(want[0]) {
		t.Errorf("on %v, vectors of %d are off by %.3g, want %d within %.3g; error: %v", m.Device(), m.Dim(), d, len(want[0]), tolerance, err)
	}
	return got
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}
