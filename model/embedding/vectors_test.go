package embedding

import (
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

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
