package cpu_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// Each op runs first on NaNs of a larger size, which stay in the threads' working memory and in the cache.
func TestWhatAnEarlierOpLeftNeverReachesAResult(t *testing.T) {
	s := newScope(t)
	for name, op := range map[string]func(s tensor.Scope, fill func(shape ...int) tensor.Tensor) tensor.Tensor{
		"product": func(s tensor.Scope, fill func(...int) tensor.Tensor) tensor.Tensor {
			return tensor.MatMul(s, fill(7, 5), fill(5, 17))
		},
		"packed": func(s tensor.Scope, fill func(...int) tensor.Tensor) tensor.Tensor {
			return nn.Linear(s, fill(7, 5), tensor.Pack(s, fill(17, 5)), tensor.Tensor{})
		},
		"convolution": func(s tensor.Scope, fill func(...int) tensor.Tensor) tensor.Tensor {
			return nn.Conv(s, fill(1, 5, 7), fill(17, 5, 1), tensor.Tensor{}, nn.ConvOptions{})
		},
		"attention": func(s tensor.Scope, fill func(...int) tensor.Tensor) tensor.Tensor {
			return nn.Attention(s, fill(1, 7, 5), fill(1, 4, 5), tensor.Scale(s, fill(1, 4, 17), 5), nn.AttentionOptions{})
		},
	} {
		filling := func(v float64, more int) func(...int) tensor.Tensor {
			return func(shape ...int) tensor.Tensor {
				for i := range shape {
					shape[i] += more
				}
				return tensor.Full(s, dtype.F32, v, shape...)
			}
		}
		for _, more := range []int{31, 0} {
			op(s, filling(math.NaN(), more))
			expect.NoError(t, s.Err())
			s.Reset()
		}
		if got := read(t, s, op(s, filling(1, 0))); !slices.Equal(got, slices.Repeat([]float32{5}, 7*17)) {
			t.Errorf("%s gave %v, want all 5", name, got)
		}
	}
}

// BenchmarkThreadsPerCore should take under a fifth longer with two threads to a core than with one, and under twice as long with four.
func BenchmarkThreadsPerCore(b *testing.B) {
	s := newScope(b)
	x, w := tensor.Normal(s, 1, 1024), tensor.Pack(s, tensor.Normal(s, 1024, 1024))
	for _, crowd := range []int{1, 2, 4} {
		b.Run(fmt.Sprint(crowd), func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(crowd * runtime.NumCPU()))
			for c := s.Child(); b.Loop(); c.Reset() {
				nn.Linear(c, x, w, tensor.Tensor{})
			}
		})
	}
	expect.NoError(b, s.Err())
}
