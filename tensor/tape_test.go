package tensor_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// slope returns the gradient of the sum of f(x).
func slope(s Scope, x Tensor, f func(Scope, Tensor) Tensor) Tensor {
	tensor.Watch(s, x)
	return tensor.Grad(s, tensor.Sum(s, f(s, x)), x)[0]
}

func TestKinksFollowPyTorch(t *testing.T) {
	x, zero := formula.Arg(0), formula.Const(0)
	mapped := func(e formula.Expr, params ...float64) func(Scope, Tensor) Tensor {
		return func(s Scope, x Tensor) Tensor { return tensor.MapWith(s, formula.New("kink", e), params, x) }
	}
	for name, c := range map[string]struct {
		f    func(Scope, Tensor) Tensor
		want []float32 // at -1, 0, 4 and 4
	}{
		"relu":            {nn.ReLU, []float32{0, 0, 1, 1}},
		"abs":             {tensor.Abs, []float32{-1, 0, 1, 1}},
		"clamp":           {mapped(x.Max(formula.Param(0)).Min(formula.Param(1)), 0, 5), []float32{0, 0, 1, 1}},
		"hardtanh":        {mapped(x.Max(formula.Const(-1)).Min(formula.Const(4))), []float32{0, 1, 0, 0}},
		"maximum":         {func(s Scope, x Tensor) Tensor { return tensor.Maximum(s, x, vector(s, 0)) }, []float32{0, 0.5, 1, 1}},
		"amax":            {func(s Scope, x Tensor) Tensor { return tensor.Max(s, x) }, []float32{0, 0, 0.5, 0.5}},
		"unselected root": {mapped(x.Gt(zero).Select(x.Sqrt(), x.Neg())), []float32{-1, -1, 0.25, 0.25}},
		"zeroth power":    {mapped(x.Pow(zero)), []float32{0, 0, 0, 0}},
		"detached":        {func(s Scope, x Tensor) Tensor { return tensor.Mul(s, x, tensor.Detach(s, x)) }, []float32{-1, 0, 4, 4}},
		"through integers": {func(s Scope, x Tensor) Tensor {
			return tensor.Cast(s, tensor.Cast(s, x, dtype.I32), dtype.F32)
		}, []float32{0, 0, 0, 0}},
		"through 16 bits": {func(s Scope, x Tensor) Tensor {
			narrow := tensor.Cast(s, x, dtype.BF16)
			return tensor.Mul(s, narrow, narrow)
		}, []float32{-2, 0, 8, 8}},
		"straight through": {func(s Scope, x Tensor) Tensor {
			return tensor.Custom(s, func(Scope) (Tensor, []Tensor) { return x, nil },
				func(s Scope, b *tensor.Backward) { b.Give(0, tensor.Scale(s, b.Grad, 3)) }, x)
		}, []float32{3, 3, 3, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(t *testing.T, s Scope) { holds(t, s, slope(s, vector(s, -1, 0, 4, 4), c.f), c.want...) })
		})
	}
}

func TestGradientsByViewsAndIntermediates(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		flat := counting(s, 6)
		a, b := tensor.SliceStep(s, flat, 0, 0, 6, 2), tensor.SliceStep(s, flat, 0, 1, 6, 2)
		unused, empty := vector(s, 1), counting(s, 0)
		tensor.Watch(s, a, b, unused, empty, Tensor{})
		product := tensor.Mul(s, a, b)
		tensor.Watch(s, product)
		grads := tensor.GradFrom(s, tensor.Scale(s, product, 2), vector(s, 1, 10, 100), a, b, product, unused, empty, Tensor{})
		holds(t, s, grads[0], 4, 80, 1200)
		holds(t, s, grads[1], 2, 60, 1000)
		holds(t, s, grads[2], 2, 20, 200)
		holds(t, s, grads[3], 0)
		holds(t, s, grads[4])
		expect.Equal(t, "the gradient of no tensor is none", grads[5].IsZero(), true)
	})
}

func TestEachGradientHasItsOwnMemory(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		a, b, dy := vector(s, 1, 2), vector(s, 3, 4), vector(s, 5, 6)
		tensor.Watch(s, a, b)
		grads := tensor.GradFrom(s, tensor.Add(s, a, b), dy, a, b, a)
		for i, grad := range grads {
			tensor.Scale(s.Into(grad), grad, float64(i+2))
		}
		holds(t, s, tensor.Concat(s, 0, append(grads, dy)...), 10, 12, 15, 18, 20, 24, 5, 6)
	})
}

func TestOverwritingWhatTheTapeNeedsIsAnError(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		owner := open(t, s.Device())
		defer owner.Close()
		w, x := vector(owner, 1, 2), counting(owner, 4)
		forward := func() Tensor {
			tensor.Watch(s, w)
			return tensor.Exp(s, tensor.Mul(s, w, tensor.Slice(s, x, 0, 0, 2)))
		}
		y := forward()
		fails(t, s, tensor.Neg(s.Into(y), y), tensor.ErrDestination, "needed for a gradient", "tape_test.go")
		forward()
		fails(t, s, tensor.Neg(s.Into(tensor.Detach(s, x)), x), tensor.ErrDestination, "needed for a gradient")
		forward()
		other := open(t, s.Device())
		fails(t, other, tensor.Neg(other.Into(x), x), tensor.ErrDestination, "needed for a gradient")

		rest := tensor.Slice(s, x, 0, 2, 4)
		holds(t, s, tensor.Neg(s.Into(rest), rest), -3, -4)
		tensor.Grad(s, tensor.Sum(s, forward()), w)
		holds(t, s, tensor.Neg(s.Into(x), x), -1, -2, 3, 4)
		forward()
		s.Reset()
		holds(t, s, tensor.Neg(s.Into(x), x), 1, 2, -3, -4)
	})
}

func TestTheTapeKeepsOnlyWhatBackwardReads(t *testing.T) {
	const n = 1 << 16
	s := open(t, install(t).Device(0))
	x, frozen := tensor.Ones(s, dtype.F32, n/64, 64), tensor.Ones(s, dtype.F32, 64, 64)
	before := s.Device().Usage().Live
	held := func() int { return (s.Device().Usage().Live - before) / (4 * n) }
	tensor.Watch(s, x)
	c := s.Child()
	y := nn.ReLU(c, tensor.Add(c, nn.Linear(c, tensor.Scale(c, x, 2), frozen, Tensor{}), x))
	loss := c.Keep(tensor.Sum(c, tensor.Exp(c, tensor.Neg(c, y))))
	c.Close()
	expect.Equal(t, "tensors held: the results of relu and exp", held(), 2)
	tensor.Free(tensor.Grad(s, loss, x)[0])
	expect.Equal(t, "tensors held afterwards", held(), 0)
}

func TestAnActivationIsNotKeptBesideItsOperand(t *testing.T) {
	s := open(t, install(t).Device(0))
	x, w := tensor.Ones(s, dtype.F32, 1024, 64), tensor.Ones(s, dtype.F32, 1, 64)
	before := s.Device().Usage().Live
	tensor.Watch(s, x, w)
	c := s.Child()
	nn.Linear(c, nn.GELU(c, x), w, Tensor{})
	expect.NoError(t, c.Close())
	expect.Equal(t, "bytes held", s.Device().Usage().Live-before, 0)
}

func TestReusedMemoryIsNotMistakenForATrackedTensor(t *testing.T) {
	s := open(t, device.CPU)
	x := vector(s, 1, 2)
	tensor.Watch(s, x)
	y := tensor.Neg(s, x)
	expect.Equal(t, "the result is tracked", s.Tracks(y), true)
	tensor.Free(y)
	expect.Equal(t, "its memory's next tensor is tracked", s.Tracks(vector(s, 3, 4)), false)
}

func TestMisusedGradientsAreErrors(t *testing.T) {
	s := open(t, device.CPU)
	custom := func(x Tensor, backward func(Scope, *tensor.Backward)) Tensor {
		return slope(s, x, func(s Scope, x Tensor) Tensor {
			return tensor.Custom(s, func(s Scope) (Tensor, []Tensor) { return tensor.Neg(s, x), nil }, backward, x)
		})
	}
	for _, c := range []struct {
		kind error
		rule string
		call func(x Tensor) Tensor
	}{
		{tensor.ErrArgument, "nothing is watched", func(x Tensor) Tensor { return tensor.Grad(s, tensor.Sum(s, x), x)[0] }},
		{tensor.ErrArgument, "nothing is watched", func(x Tensor) Tensor { slope(s, x, tensor.Exp); return tensor.Grad(s, tensor.Sum(s, x), x)[0] }},
		{tensor.ErrArgument, "computed before tensor.Watch", func(x Tensor) Tensor {
			loss := tensor.Sum(s, x)
			tensor.Watch(s, x)
			return tensor.Grad(s, loss, x)[0]
		}},
		{tensor.ErrArgument, "parameter 1 (f32 [1]) is not watched", func(x Tensor) Tensor {
			tensor.Watch(s, x)
			return tensor.Grad(s, tensor.Sum(s, x), x, vector(s, 1))[0]
		}},
		{tensor.ErrShape, "one element, not [2]", func(x Tensor) Tensor { tensor.Watch(s, x); return tensor.Grad(s, x, x)[0] }},
		{tensor.ErrShape, "its gradient is [1]", func(x Tensor) Tensor { tensor.Watch(s, x); return tensor.GradFrom(s, x, vector(s, 1), x)[0] }},
		{tensor.ErrDType, "floating", func(x Tensor) Tensor { return slope(s, tensor.Cast(s, x, dtype.I32), tensor.Neg) }},
		{tensor.ErrArgument, "is broadcast", func(x Tensor) Tensor { return slope(s, tensor.Expand(s, x, 2, 2), tensor.Neg) }},
		{tensor.ErrArgument, "backward function", func(x Tensor) Tensor { return custom(x, nil) }},
		{tensor.ErrShape, "a gradient of [3] was given for an operand of [2]", func(x Tensor) Tensor {
			return custom(x, func(s Scope, b *tensor.Backward) { b.Give(0, counting(s, 3)) })
		}},
		{tensor.ErrArgument, "a kernel has no gradient", func(x Tensor) Tensor {
			tensor.Watch(s, x)
			_ = tensor.Launch(s, nil, device.Grid{}, x)
			return s.Failed()
		}},
	} {
		fails(t, s, c.call(vector(s, 1, 2)), c.kind, c.rule)
	}
}

// near requires two tensors to agree within a tolerance of the greatest value.
func near(t *testing.T, s Scope, got, want Tensor, tolerance float64) {
	t.Helper()
	a, b := read(t, s, got), read(t, s, tensor.Cast(s, want, dtype.F32))
	expect.Elements(t, got.Shape(), want.Shape()...)
	limit := tolerance * float64(1+max(slices.Max(b), -slices.Min(b)))
	for i := range a {
		if !(math.Abs(float64(a[i]-b[i])) <= limit) {
			t.Fatalf("element %d is %v, want %v", i, a[i], b[i])
		}
	}
}

// The reference is the composite in F64, which the finite differences vouch for.
func TestFusedGradientsMatchTheirCompositesAtSize(t *testing.T) {
	attention := func(queries, keys, depth, width int, opts func(s Scope) nn.AttentionOptions) gradientCase {
		return gradientCase{shapes{{2, queries, 4, depth}, {2, 2, keys, depth}, {2, 2, keys, width}}, func(s Scope, x []Tensor) Tensor {
			return nn.Attention(s, tensor.Transpose(s, x[0], 1, 2), x[1], x[2], opts(s))
		}}
	}
	for name, c := range map[string]gradientCase{
		"attention": attention(37, 70, 20, 67, func(Scope) nn.AttentionOptions { return nn.AttentionOptions{} }),
		"causal":    attention(150, 131, 32, 16, func(Scope) nn.AttentionOptions { return nn.AttentionOptions{Causal: true, Window: 40} }),
		"packed": attention(140, 140, 8, 8, func(s Scope) nn.AttentionOptions {
			return nn.AttentionOptions{Causal: true, Offsets: tensor.From(s, []int32{3, 70, 71, 135})}
		}),
		"masked": attention(130, 33, 16, 5, func(s Scope) nn.AttentionOptions {
			mask := tensor.Generate(s, formula.New("mask", formula.Index().Rem(formula.Const(100))), nil, dtype.F32, 130, 33)
			return nn.AttentionOptions{Mask: tensor.Map(s, formula.New("mask", formula.Arg(0).Lt(formula.Const(40))), mask)}
		}),
		"bias": {shapes{{130, 4}, {9, 4}, {9, 3}, {130, 9}}, func(s Scope, x []Tensor) Tensor {
			return nn.Attention(s, x[0], x[1], x[2], nn.AttentionOptions{Bias: x[3]})
		}},
		"norm": {shapes{{3, 100, 77}, {77}, {77}}, func(s Scope, x []Tensor) Tensor { return nn.LayerNorm(s, x[0], x[1], x[2], 1e-5) }},
		"linear": {shapes{{3, 50, 40}, {70, 40}, {70}}, func(s Scope, x []Tensor) Tensor {
			return nn.LinearMap(s, x[0], x[1], x[2], nn.GELUFormula)
		}},
	} {
		// The values are those that bf16 holds, so that every dtype starts from the same.
		gradients := func(s Scope, dt dtype.DType) []Tensor {
			draw := func(shape []int) Tensor {
				return tensor.Cast(s, tensor.Cast(s, tensor.Normal(s, shape...), dtype.BF16), dt)
			}
			var x []Tensor
			for _, shape := range c.shapes {
				x = append(x, draw(shape))
			}
			tensor.Watch(s, x...)
			y := c.f(s, x)
			return tensor.GradFrom(s, y, draw(y.Shape()), x...)
		}
		want := gradients(open(t, device.CPU, tensor.WithSeed(1), tensor.WithoutFusion()), dtype.F64)
		for dt, tolerance := range map[dtype.DType]float64{dtype.F32: 1e-5, dtype.BF16: 1e-2} {
			t.Run(fmt.Sprint(name, " ", dt), func(t *testing.T) {
				s := open(t, device.CPU, tensor.WithSeed(1))
				for i, grad := range gradients(s, dt) {
					expect.Equal(t, "dtype", grad.DType(), dt)
					near(t, s, grad, want[i], tolerance)
				}
			})
		}
	}
}

func TestWhatAttentionHidesReachesNoGradient(t *testing.T) {
	nan := float32(math.NaN())
	onEach(t, func(t *testing.T, s Scope) {
		// The second query sees no key, and no query sees the second key.
		q, k, v := tensor.From(s, []float32{1, nan}, 2, 1), tensor.From(s, []float32{2, nan}, 2, 1), tensor.From(s, []float32{3, nan}, 2, 1)
		tensor.Watch(s, q, k, v)
		y := nn.Attention(s, q, k, v, nn.AttentionOptions{Mask: tensor.From(s, []bool{true, false, false, false}, 2, 2)})
		holds(t, s, tensor.Concat(s, 0, tensor.Grad(s, tensor.Sum(s, y), q, k, v)...), 0, 0, 0, 0, 1, 0)
	})
}

func TestAttentionsGradientTakesLinearMemory(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		peak := func(length int) int {
			expect.NoError(t, s.Device().Trim(0))
			s.Device().ResetPeak()
			s := open(t, s.Device(), tensor.WithAllocator(device.Direct))
			defer s.Close()
			slope(s, tensor.Normal(s, length, 4), func(s Scope, x Tensor) Tensor {
				return nn.Attention(s, x, x, x, nn.AttentionOptions{Causal: true})
			})
			expect.NoError(t, s.Sync())
			return s.Device().Usage().Peak
		}
		if short, long := peak(256), peak(1024); long > 4*short {
			t.Errorf("four times the length takes %d bytes, up from %d", long, short)
		}
	})
}
