package backendtest

import (
	"slices"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func poolCase(name string, size []int, f call, want func(x ref.Array) ref.Array) opCase {
	return opCase{
		name: name, types: floats, in: operands{arg("b c " + spelled(size))}, sizes: []string{"b=2 c=3", "c=32", "c=67"}, fused: true,
		call: f, want: func(x arrays) ref.Array { return want(x[0]) },
	}
}

// pooled returns the cases of one arrangement of windows, of which there are so many along each axis.
func pooled(name string, opts nn.PoolOptions, size, positions []int) []opCase {
	stride := opts.Stride
	if stride == nil {
		stride = opts.Kernel
	}
	w := ref.Slide{Size: size, Positions: positions}
	w.Window = fullWindow(len(size), opts.Kernel, stride, opts.Padding, opts.Dilation)
	with := func(op func(scope, tensor.Tensor, nn.PoolOptions) tensor.Tensor) call {
		return func(s scope, x tensors) tensor.Tensor { return op(s, x[0], opts) }
	}
	greatest := poolCase("nn.MaxPool, "+name, size, with(nn.MaxPool), w.MaxPool)
	greatest.match, greatest.large = exact, []string{"b=5 c=200"}
	index := poolCase("nn.MaxPoolWithIndices, "+name, size, func(s scope, x tensors) tensor.Tensor {
		_, indices := nn.MaxPoolWithIndices(s, x[0], opts)
		return indices
	}, w.MaxPoolIndex)
	index.noDestination = true
	index.in[0] = index.in[0].among(-inf, -inf, 1, 2, 2, 3, nan)
	mean := poolCase("nn.AvgPool, "+name, size, with(nn.AvgPool), func(x ref.Array) ref.Array {
		return w.Pool(x, func(values []float64, _ []int) float64 {
			if opts.ExcludePadding {
				return ref.Mean(values)
			}
			return ref.Sum(values) / float64(ref.Count(w.Kernel))
		})
	})
	gradient := greatest.but("gradient with ties", func(c *opCase) {
		c.types, c.match, c.call = types{dtype.F32, dtype.F64, dtype.F16}, near, gradientOf(c.call, 0)
		c.in = operands{c.in[0].among(-1, 0, 1, 2, 2, 2, nan), arg("b c " + spelled(positions))}
		c.want = func(x arrays) ref.Array { return w.MaxPoolAdjoint(x[0], x[1]) }
	})
	special := greatest.with("special values", narrow, "b=2 c=19", index.in[0])
	return []opCase{greatest, channelsLast(greatest), special, index, channelsLast(index), mean, channelsLast(mean), gradient, channelsLast(gradient)}
}

func poolCases() []opCase {
	type options = nn.PoolOptions
	one, two := []int{1}, []int{2}
	adaptive := func(name string, size, to []int) opCase {
		return poolCase("nn.AdaptiveAvgPool, "+name, size,
			func(s scope, x tensors) tensor.Tensor { return nn.AdaptiveAvgPool(s, x[0], to...) },
			func(x ref.Array) ref.Array { return ref.AdaptiveAvgPool(x, perAxis(to, 1, len(size))) })
	}
	return slices.Concat(
		pooled("halving", options{Kernel: two}, []int{6, 4}, []int{3, 2}),
		pooled("a row left over", options{Kernel: two}, []int{5, 4}, []int{2, 2}),
		pooled("overlapping", options{Kernel: []int{3}, Stride: two, Padding: one}, []int{7, 6}, []int{4, 3}),
		pooled("a last partial window", options{Kernel: []int{3}, Stride: two, Ceil: true, ExcludePadding: true}, []int{20}, []int{10}),
		pooled("windows of padding", options{Kernel: two, Padding: []int{3}}, []int{4}, []int{5}),
		pooled("three axes", options{Kernel: []int{2, 1, 2}, Stride: one, Dilation: []int{1, 1, 2}}, []int{3, 2, 5}, []int{2, 2, 3}),
		[]opCase{
			adaptive("to one", []int{5, 7}, one),
			adaptive("evenly", []int{6, 4}, two),
			adaptive("unevenly", []int{7, 3}, []int{3, 5}),
			adaptive("three axes", []int{3, 5, 4}, []int{1, 2, 3}),
		})
}
