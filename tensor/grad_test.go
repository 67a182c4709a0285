package tensor_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

type shapes = [][]int

// A gradientCase is a function of F64 operands, whose values lie from 0.5 to 1.5.
type gradientCase struct {
	shapes shapes
	f      func(s Scope, x []Tensor) Tensor
}

func of1(f func(Scope, Tensor) Tensor, shape ...int) gradientCase {
	return gradientCase{shapes{shape}, func(s Scope, x []Tensor) Tensor { return f(s, x[0]) }}
}

func of2(f func(Scope, Tensor, Tensor) Tensor, a, b []int) gradientCase {
	return gradientCase{shapes{a, b}, func(s Scope, x []Tensor) Tensor { return f(s, x[0], x[1]) }}
}

func ofFormula(e formula.Expr) gradientCase {
	program := formula.New("case", e)
	c := gradientCase{f: func(s Scope, x []Tensor) Tensor { return tensor.Map(s, program, x...) }}
	for i := range program.Args {
		c.shapes = append(c.shapes, shapes{{2, 3}, {3}, {2, 1}}[i%3])
	}
	return c
}

func ofLinear(e formula.Expr) gradientCase {
	program := formula.New("case", e)
	return gradientCase{shapes{{2, 3, 4}, {5, 4}, {5}, {2, 3, 5}, {5}}[:2+program.Args], func(s Scope, x []Tensor) Tensor {
		return nn.LinearMap(s, tensor.AddScalar(s, x[0], -1.2), x[1], x[2], program, x[3:]...)
	}}
}

func ofAttention(queries, keys int, options func(s Scope, bias Tensor) nn.AttentionOptions) gradientCase {
	return gradientCase{shapes{{2, 4, queries, 3}, {2, 2, keys, 3}, {2, 2, keys, 2}, {4, 1, keys}}, func(s Scope, x []Tensor) Tensor {
		return nn.Attention(s, x[0], x[1], x[2], options(s, x[3]))
	}}
}

func formulaCases() map[string]gradientCase {
	a, b, c := formula.Arg(0), formula.Arg(1), formula.Arg(2)
	centred := a.Sub(formula.Const(1))
	// Its derivatives read more operands, and have more steps, than one program can.
	long := a
	for i := range 14 {
		long = long.Mul(formula.Arg(i % formula.MaxArgs)).Add(a).Sin()
	}
	cases := map[string]gradientCase{}
	for name, e := range map[string]formula.Expr{
		"neg": a.Neg(), "abs": centred.Abs(), "floor": a.Floor().Add(a.Round()).Mul(a), "sqrt": a.Sqrt(), "exp": a.Exp(), "expm1": a.Expm1(),
		"log": a.Log(), "log1p": a.Log1p(), "sin": a.Sin(), "cos": a.Cos(), "tanh": a.Tanh(), "erf": a.Erf(), "sigmoid": a.Sigmoid(),
		"gelu": centred.GELU(), "add": a.Add(b), "sub": a.Sub(b), "mul": a.Mul(b), "div": a.Div(b), "min": a.Min(b), "max": a.Max(b),
		"rem": a.Rem(b), "pow": a.Pow(b), "atan2": a.Atan2(b), "select": a.Lt(b).Select(c.Exp(), a.Mul(b)), "square": a.Mul(a),
		"relu": centred.Max(formula.Const(0)), "nested": a.Exp().Tanh().Pow(a).Div(a), "indexed": a.Mul(formula.Index()), "long": long,
	} {
		cases["formula "+name] = ofFormula(e)
	}
	for name, e := range map[string]formula.Expr{
		"relu": a.Max(formula.Const(0)), "gelu": a.GELU(), "residual": a.Add(b), "gate": a.Sigmoid().Mul(b).Add(c), "others": a.Add(b.Mul(c)),
	} {
		cases["linear then "+name] = ofLinear(e)
	}
	return cases
}

func viewCases() map[string]gradientCase {
	return map[string]gradientCase{
		"identity":  of1(func(_ Scope, x Tensor) Tensor { return x }, 3),
		"transpose": of1(func(s Scope, x Tensor) Tensor { return tensor.Exp(s, tensor.Permute(s, x, 2, 0, 1)) }, 2, 3, 4),
		"reshape":   of1(func(s Scope, x Tensor) Tensor { return tensor.Reshape(s, tensor.Transpose(s, x, 0, 1), 2, 6) }, 3, 4),
		"expand":    of1(func(s Scope, x Tensor) Tensor { return tensor.Expand(s, x, 2, 3, 4) }, 3, 1),
		"slices": of1(func(s Scope, x Tensor) Tensor {
			return tensor.Mul(s, tensor.SliceStep(s, x, 1, 0, 5, 2), tensor.Select(s, tensor.Slice(s, x, 1, 1, 4), 0, 1))
		}, 2, 5),
		"concat": of2(func(s Scope, a, b Tensor) Tensor { return tensor.Exp(s, tensor.Concat(s, 1, a, b, a)) }, []int{2, 2}, []int{2, 3}),
		"concat with a constant": of2(func(s Scope, a, b Tensor) Tensor {
			return tensor.Concat(s, 0, a, tensor.Ones(s, dtype.F64, 2), b)
		}, []int{2}, []int{3}),
		"keep": of1(func(s Scope, x Tensor) Tensor {
			c := s.Child()
			defer c.Close()
			return c.Keep(tensor.Mul(c, tensor.Exp(c, x), tensor.Log(c, x)))
		}, 3),
		"shared sum": of2(func(s Scope, a, b Tensor) Tensor {
			square, slice := tensor.Mul(s, a, a), tensor.Slice(s, b, 0, 1, 2)
			return tensor.Add(s, tensor.Add(s, tensor.Add(s, tensor.Exp(s, slice), square), b), a)
		}, []int{3}, []int{3}),
		"there and back": of1(func(s Scope, x Tensor) Tensor {
			return tensor.To(s, tensor.Exp(s, tensor.To(s, tensor.Transpose(s, x, 0, 1), device.CPU)), x.Device())
		}, 2, 3),
		"into a slice": of2(func(s Scope, a, b Tensor) Tensor {
			padded := tensor.Zeros(s, dtype.F64, 3, 4)
			tensor.Clone(s.Into(tensor.Slice(s, padded, 1, 0, 3)), a)
			tensor.Neg(s.Into(tensor.Select(s, padded, 0, 1)), b)
			tensor.Ones(s.Into(tensor.Select(s, padded, 1, 0)), dtype.F64, 3)
			return tensor.Exp(s, padded)
		}, []int{3, 3}, []int{4}),
		"in place": of2(func(s Scope, a, b Tensor) Tensor {
			y := tensor.Clone(s, a)
			tensor.Mul(s.Into(y), y, b)
			tensor.Transpose(s.Into(y), y, 0, 1)
			tensor.MatMul(s.Into(y), y, y)
			return tensor.Add(s.Into(y), y, a)
		}, []int{3, 3}, []int{3}),
		"custom": of2(func(s Scope, a, b Tensor) Tensor {
			return tensor.Custom(s, func(s Scope) (Tensor, []Tensor) { return tensor.Mul(s, a, b), []Tensor{a, b} }, func(s Scope, g *tensor.Backward) {
				g.Give(0, tensor.Mul(s, g.Grad, g.Saved[1]))
				g.Give(1, tensor.Mul(s, g.Grad, g.Saved[0]))
			}, a, b)
		}, []int{2, 1}, []int{3}),
	}
}

func primitiveCases() map[string]gradientCase {
	index := func(s Scope) Tensor { return tensor.From(s, []int32{2, 0, 2, 1, 1, 3}, 2, 3) }
	noughts := func(s Scope, x Tensor) Tensor { // exact zeros, whose gradients still count
		at := tensor.From(s, []float64{0, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0}, 3, 4)
		return tensor.Sub(s, x, tensor.Mul(s, at, tensor.From(s, drawn(0, 12), 3, 4)))
	}
	window := tensor.Window{Kernel: []int{2, 2}, Padding: []int{1}, Stride: []int{2, 1}, Fill: 3}
	return map[string]gradientCase{
		"sum":              of1(func(s Scope, x Tensor) Tensor { return tensor.Sum(s, x, 0, 2) }, 2, 3, 4),
		"sum of a scalar":  of1(func(s Scope, x Tensor) Tensor { return tensor.CumSum(s, tensor.Max(s, tensor.Sum(s, x)), 0) }),
		"sum of repeats":   of1(func(s Scope, x Tensor) Tensor { return tensor.Sum(s, tensor.Expand(s, x, 3, 2), 0) }, 2),
		"mean":             of1(func(s Scope, x Tensor) Tensor { return tensor.Mean(s, x, 1) }, 2, 3),
		"extremes":         of1(func(s Scope, x Tensor) Tensor { return tensor.Mul(s, tensor.Max(s, x, 0), tensor.Min(s, x)) }, 3, 4),
		"product":          of1(func(s Scope, x Tensor) Tensor { return tensor.Prod(s, noughts(s, x), 1) }, 3, 4),
		"running sum":      of1(func(s Scope, x Tensor) Tensor { return tensor.CumSum(s, x, 0) }, 3, 4),
		"running product":  of1(func(s Scope, x Tensor) Tensor { return tensor.CumProd(s, noughts(s, x), 1) }, 3, 4),
		"sort":             of1(func(s Scope, x Tensor) Tensor { y, _ := tensor.Sort(s, x, 0, tensor.SortOptions{}); return y }, 4, 3),
		"gather":           of1(func(s Scope, x Tensor) Tensor { return tensor.Gather(s, x, 1, index(s)) }, 3, 4),
		"index select":     of1(func(s Scope, x Tensor) Tensor { return tensor.IndexSelect(s, x, 1, index(s)) }, 2, 4, 2),
		"scatter":          of2(func(s Scope, x, y Tensor) Tensor { return tensor.Scatter(s, x, 1, index(s), y) }, []int{3, 4}, []int{2, 4}),
		"scatter add":      of2(func(s Scope, x, y Tensor) Tensor { return tensor.ScatterAdd(s, x, 1, index(s), y) }, []int{3, 4}, []int{2, 4}),
		"matmul":           of2(tensor.MatMul, []int{2, 3}, []int{3, 4}),
		"matmul batches":   of2(tensor.MatMul, []int{2, 1, 2, 3}, []int{3, 3, 4}),
		"matmul one right": of2(tensor.MatMul, []int{2, 2, 3}, []int{3, 4}),
		"matmul vectors":   of2(tensor.MatMul, []int{3}, []int{3}),
		"matmul by column": of2(tensor.MatMul, []int{2, 2, 3}, []int{3}),
		"matmul packed": of2(func(s Scope, a, w Tensor) Tensor {
			return tensor.MatMul(s, a, tensor.Transpose(s, tensor.Pack(s, w), 0, 1))
		}, []int{2, 3}, []int{4, 3}),
		"unfold":  of1(func(s Scope, x Tensor) Tensor { return tensor.Unfold(s, x, window) }, 1, 2, 3, 3),
		"fold":    of1(func(s Scope, x Tensor) Tensor { return tensor.Fold(s, x, window, 3, 3) }, 1, 1, 2, 2, 2, 4),
		"fft":     of1(tensor.FFT, 2, 4, 2),
		"ifft":    of1(tensor.IFFT, 5, 2),
		"softmax": of1(func(s Scope, x Tensor) Tensor { return tensor.Mul(s, nn.Softmax(s, x, -1), nn.Softmax(s, x, 0)) }, 3, 4),
		"log softmax": of1(func(s Scope, x Tensor) Tensor {
			return tensor.Mul(s, nn.LogSoftmax(s, x, -1), nn.LogSoftmax(s, x, 0))
		}, 3, 4),
		"linear of an activation": of2(func(s Scope, x, w Tensor) Tensor {
			y := nn.Linear(s, nn.GELU(s, x), w, Tensor{})
			y = tensor.Add(s, nn.GELU(s, y), nn.Linear(s, x, w, Tensor{})) // the step before is not this factor
			return nn.Linear(s, tensor.Mul(s, y, tensor.Select(s, x, 0, 0)), w, Tensor{})
		}, []int{3, 2}, []int{2, 2}),
		"linear widening": of2(func(s Scope, x, w Tensor) Tensor { return nn.Linear(s, x, w, Tensor{}) }, []int{9, 2}, []int{5, 2}),
		"linear":          of2(func(s Scope, x, w Tensor) Tensor { return nn.Linear(s, x, w, Tensor{}) }, []int{3}, []int{2, 3}),
		"rms norm":        of2(func(s Scope, x, w Tensor) Tensor { return nn.RMSNorm(s, x, w, 0.1) }, []int{2, 3, 4}, []int{4}),
		"plain norm":      of1(func(s Scope, x Tensor) Tensor { return nn.LayerNorm(s, x, Tensor{}, Tensor{}, 0.1) }, 4),
		"layer norm": {shapes{{4, 3}, {4}, {4}}, func(s Scope, x []Tensor) Tensor {
			return nn.LayerNorm(s, tensor.Transpose(s, x[0], 0, 1), x[1], x[2], 0.1)
		}},
		"attention":        ofAttention(3, 5, func(Scope, Tensor) nn.AttentionOptions { return nn.AttentionOptions{} }),
		"attention causal": ofAttention(5, 3, func(Scope, Tensor) nn.AttentionOptions { return nn.AttentionOptions{Causal: true, Window: 2} }),
		"attention bias":   ofAttention(3, 4, func(_ Scope, bias Tensor) nn.AttentionOptions { return nn.AttentionOptions{Bias: bias, Softcap: 2} }),
		"attention masked": ofAttention(3, 2, func(s Scope, _ Tensor) nn.AttentionOptions {
			return nn.AttentionOptions{Mask: tensor.From(s, []bool{true, true, false, false, false, true}, 3, 2), Bias: tensor.From(s, []float64{1, 0})}
		}),
		"attention on cuts": of1(func(s Scope, x Tensor) Tensor {
			cut := func(at int) Tensor { return tensor.Slice(s, x, 1, at, at+2) }
			return tensor.Mul(s, nn.Attention(s, cut(0), cut(1), cut(2), nn.AttentionOptions{}), nn.Attention(s, cut(0), cut(2), cut(4), nn.AttentionOptions{}))
		}, 3, 6),
		"attention packed": ofAttention(6, 6, func(s Scope, _ Tensor) nn.AttentionOptions {
			return nn.AttentionOptions{Offsets: tensor.From(s, []int32{1, 3, 3, 5})}
		}),
	}
}

// drawn returns the values of operand i.
func drawn(i, n int) []float64 {
	random, values := rand.New(rand.NewPCG(7, uint64(i))), make([]float64, n)
	for j := range values {
		values[j] = 0.5 + random.Float64()
	}
	return values
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	for _, cases := range []map[string]gradientCase{formulaCases(), viewCases(), primitiveCases()} {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				var values [][]float64
				for i, shape := range c.shapes {
					n := 1
					for _, size := range shape {
						n *= size
					}
					values = append(values, drawn(i, n))
				}
				want := c.differences(t, values)
				onEach(t, func(t *testing.T, s Scope) { c.check(t, s, values, want) })
			})
		}
	}
}

// loss weighs each element of the result differently.
func (c gradientCase) loss(s Scope, x []Tensor) Tensor {
	y := c.f(s, x)
	return tensor.Sum(s, tensor.Mul(s, y, tensor.Reshape(s, tensor.From(s, drawn(-1, y.Len())), y.Shape()...)))
}

func (c gradientCase) operands(s Scope, values [][]float64) (x []Tensor) {
	for i, shape := range c.shapes {
		x = append(x, tensor.Reshape(s, tensor.From(s, values[i]), shape...))
	}
	return x
}

func (c gradientCase) differences(t *testing.T, values [][]float64) [][]float64 {
	const h = 1e-6
	s, slopes := open(t, device.CPU), make([][]float64, len(values))
	defer s.Close()
	for i := range values {
		for j, v := range values[i] {
			at := func(moved float64) float64 {
				values[i][j] = moved
				loss, err := tensor.Item[float64](s, c.loss(s, c.operands(s, values)))
				expect.NoError(t, err)
				s.Reset()
				values[i][j] = v
				return loss
			}
			slopes[i] = append(slopes[i], (at(v+h)-at(v-h))/(2*h))
		}
	}
	return slopes
}

// check watches all the operands, and then each alone, since that changes what the tape keeps.
func (c gradientCase) check(t *testing.T, s Scope, values, want [][]float64) {
	for only := -1; only < len(values); only++ {
		x := c.operands(s, values)
		watched, slopes := x, want
		if only >= 0 {
			watched, slopes = x[only:only+1], want[only:]
		}
		tensor.Watch(s, watched...)
		for i, grad := range tensor.Grad(s, c.loss(s, x), watched...) {
			got, err := tensor.Read[float64](s, grad)
			expect.NoError(t, err)
			expect.Elements(t, grad.Shape(), watched[i].Shape()...)
			for j, v := range got {
				if !(math.Abs(v-slopes[i][j]) <= 1e-6*(1+math.Abs(v))) {
					t.Fatalf("watching %d, gradient %d is %v, want %v", only, i, got, slopes[i])
				}
			}
		}
		s.Reset()
	}
}
