package cpu_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// weighings each sum 256 products, of an x of 16n by 256 and weights of 256 by 256.
var weighings = map[string]func(s tensor.Scope, x, w tensor.Tensor) tensor.Tensor{
	"product": tensor.MatMul,
	"linear":  func(s tensor.Scope, x, w tensor.Tensor) tensor.Tensor { return nn.Linear(s, x, w, tensor.Tensor{}) },
	"convolution": func(s tensor.Scope, x, w tensor.Tensor) tensor.Tensor {
		return nn.Conv(s, tensor.Reshape(s, x, -1, 64, 8, 8), tensor.Reshape(s, w, 256, 64, 2, 2), tensor.Tensor{}, nn.ConvOptions{})
	},
}

// eachMode calls f as on a processor that is quick with subnormals and, on amd64, as on one that is slow.
func eachMode(f func(flushing bool)) {
	defer func(slow bool) { kernel.SlowSubnormals = slow }(kernel.SlowSubnormals)
	for _, kernel.SlowSubnormals = range slices.Compact([]bool{false, runtime.GOARCH == "amd64"}) {
		f(kernel.SlowSubnormals)
	}
}

func TestOnlyProductsFlushSubnormalsAndOnlyWhereTheyAreSlow(t *testing.T) {
	s := newScope(t)
	x, w := tensor.Ones(s, dtype.F32, 16, 256), tensor.Full(s, dtype.F32, 0x1p-140, 256, 256)
	all := func(what string, y tensor.Tensor, want float32) {
		t.Helper()
		expect.Equal(t, what, fmt.Sprint(slices.Compact(read(t, s, y))), fmt.Sprint([]float32{want}))
	}
	eachMode(func(flushing bool) {
		want := float32(0x1p-132)
		if flushing {
			want = 0
		}
		for name, weigh := range weighings {
			all(name, weigh(s, x, w), want)
			all("a sum after a "+name, tensor.Add(s, w, w), 0x1p-139)
		}
		halves := tensor.Full(s, dtype.F16, 0x1p-24, 256, 256)
		all("a product with subnormal halves", tensor.MatMul(s, x, halves), 0x1p-16)
		doubles := tensor.MatMul(s, tensor.Ones(s, dtype.F64, 4, 4), tensor.Full(s, dtype.F64, 0x1p-1030, 4, 4))
		all("a product of doubles", tensor.Cast(s, tensor.Scale(s, doubles, 0x1p1000), dtype.F32), 0x1p-28)
	})
}

// BenchmarkSubnormalWeights should take under twice as long with weights of 1e-40 as with ones,
// in the mode that this processor is given.
func BenchmarkSubnormalWeights(b *testing.B) {
	s := newScope(b)
	x := tensor.Normal(s, 256, 256)
	b.Log("this processor is given flushing:", kernel.SlowSubnormals)
	for name, weigh := range weighings {
		eachMode(func(flushing bool) {
			for _, v := range []float64{1, 1e-40} {
				w := tensor.Full(s, dtype.F32, v, 256, 256)
				b.Run(fmt.Sprintf("%s/flushing=%v/%v", name, flushing, v), func(b *testing.B) {
					for c := s.Child(); b.Loop(); c.Reset() {
						weigh(c, x, w)
					}
				})
			}
		})
	}
	expect.NoError(b, s.Err())
}
