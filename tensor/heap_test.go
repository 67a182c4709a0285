package tensor_test

import (
	"slices"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func TestWarmOpsTakeNothingFromTheHeap(t *testing.T) {
	if expect.Race {
		t.Skip("the race detector makes pools forget")
	}
	for _, d := range []device.Device{device.CPU, mockdevice.Install(t, "mock", mockdevice.Options{Discard: true}).Device(0)} {
		owner := open(t, d)
		x, y, row, index := counting(owner, 2, 2), counting(owner, 2, 2), counting(owner, 2), tensor.From(owner, []int32{1, 0})
		packed, parts, data := tensor.Pack(owner, x), slices.Repeat([]Tensor{x}, 32), []float32{1, 2}
		for name, op := range map[string]func(s Scope){
			"add":         func(s Scope) { tensor.Add(s, x, x) },
			"broadcast":   func(s Scope) { tensor.Mul(s, x, row) },
			"scale":       func(s Scope) { tensor.Scale(s, x, 2) },
			"into":        func(s Scope) { tensor.Neg(s.Into(y), x) },
			"overlapping": func(s Scope) { tensor.Transpose(s.Into(y), y, 0, 1) },
			"views":       func(s Scope) { tensor.Slice(s, tensor.Expand(s, tensor.Reshape(s, x, 1, -1), 3, 4), 1, 0, 2) },
			"keep":        func(s Scope) { c := s.Child(); c.Keep(tensor.Zeros(c, dtype.F32, 2, 2)); c.Close() },
			"32 operands": func(s Scope) { tensor.Concat(s, 0, parts...) },
			"cast":        func(s Scope) { tensor.Cast(s, x, dtype.BF16) },
			"sum":         func(s Scope) { tensor.Sum(s, x, 0) },
			"argmax":      func(s Scope) { tensor.ArgMax(s, x, 1) },
			"matmul":      func(s Scope) { tensor.MatMul(s, x, x) },
			"embedding":   func(s Scope) { nn.Embedding(s, index, x) },
			"linear":      func(s Scope) { nn.LinearMap(s, x, packed, row, nn.GELUFormula) },
			"softmax":     func(s Scope) { nn.Softmax(s, x, -1) },
			"norm":        func(s Scope) { nn.LayerNorm(s, x, row, row, 1e-5) },
			"attention":   func(s Scope) { nn.Attention(s, x, x, x, nn.AttentionOptions{Causal: true}) },
			"in and out": func(s Scope) {
				if d == device.CPU { // the mock keeps its transfers on the heap
					_ = tensor.ReadInto(s, data, tensor.From(s, data))
				}
			},
		} {
			s := open(t, d)
			allocations := testing.AllocsPerRun(20, func() {
				op(s)
				expect.NoError(t, s.Err())
				s.Reset()
			})
			expect.Equal(t, "allocations of "+name+" on "+d.String(), allocations, 0)
		}
	}
}

func TestAScopeThatFreesAsItGoesDoesNotGrow(t *testing.T) {
	var counts []float64
	for range 5 { // the count is the process's, and earlier tests' cleanups may add to one
		s := open(t, device.CPU)
		x := vector(s, 1)
		counts = append(counts, testing.AllocsPerRun(1, func() {
			for range 10_000 {
				tensor.Free(tensor.Transpose(s, x, 0, 0))
			}
		}))
	}
	expect.Equal(t, "allocations", slices.Min(counts), 0)
}

func BenchmarkAddOfFourElements(b *testing.B) {
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	defer s.Close()
	x, y := counting(s, 4), counting(s, 4)
	b.Run("pooled", func(b *testing.B) {
		c := s.Child()
		for b.Loop() {
			tensor.Add(c, x, x)
			c.Reset()
		}
	})
	b.Run("into", func(b *testing.B) {
		for b.Loop() {
			tensor.Add(s.Into(y), x, x)
		}
	})
}
