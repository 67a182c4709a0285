package backendtest

import (
	"slices"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

// programCases has the formulas of more than one step, and the other kinds of leaf.
func programCases() []opCase {
	x, mask := arg("m n"), arg("m n").of(dtype.Bool)
	small := x.within(-4, 4)
	program := func(name string, dts types, call call, want reference, in ...operand) opCase {
		return opCase{name: name, types: dts, in: in, sizes: oneSize, call: call, want: want}
	}
	withScalar := func(f func(scope, tensor.Tensor, float64) tensor.Tensor, v float64) call {
		return func(s scope, x tensors) tensor.Tensor { return f(s, x[0], v) }
	}
	choose := each(same, func(v []float64) float64 {
		if v[0] != 0 {
			return v[1]
		}
		return v[2]
	})
	where := program("tensor.Where", numbers, call3(tensor.Where), choose, mask, x, x)
	where.sizes, where.match = manySizes, exact

	// An alternating sum that reads every operand and parameter.
	var params []float64
	for i := range formula.MaxParams {
		params = append(params, float64(i%3+1))
	}
	var longest formula.Expr
	for i := range params {
		longest = formula.Arg(i % formula.MaxArgs).Mul(formula.Param(i)).Sub(longest)
	}
	alternating := func(v []float64) (sum float64) {
		for i := range params {
			sum = v[i%formula.MaxArgs]*params[i] - sum
		}
		return sum
	}

	// Values that fill every slot before the first is used.
	crowded := x0
	for i := range formula.MaxSlots - 2 {
		crowded = x0.Add(formula.Const(float64(i))).Sub(crowded)
	}
	crowdedValue := func(v []float64) float64 {
		sum := v[0]
		for i := range formula.MaxSlots - 2 {
			sum = v[0] + float64(i) - sum
		}
		return sum
	}

	// A step of descent with momentum: the second program sees what the first has stored.
	steps := []*formula.Program{formula.New("velocity", x2.Add(x0.Mul(formula.Param(0)))), formula.New("position", x1.Sub(x0.Mul(formula.Arg(3))))}
	update := program("tensor.Update", types{dtype.F32, dtype.F64},
		func(s scope, x tensors) tensor.Tensor {
			c := s.Child()
			velocity, position := tensor.Clone(c, x[0]), tensor.Clone(c, x[1])
			tensor.Update(c, steps, []float64{0.75}, velocity, position, x[2], x[3])
			return tensor.Add(s, velocity, position)
		},
		each(same, func(v []float64) float64 { return v[1] + (v[2]+v[0]*0.75)*(1-v[3]) }), x, x, x, arg(""))
	update.sizes, update.large, update.fused = manySizes[:4], largeSizes[:1], true

	return []opCase{
		update,
		where,
		where.with("special values", floats, "", arg("5 43").of(dtype.Bool), arg("5 43").holding(specials()...), arg("5 43").among(nan, inf, 1)),
		where.with("broadcast", narrow, "", arg("5 1").of(dtype.Bool), arg("37"), arg("")),
		program("formula.Select, on a number", numbers, mapped(x0.Select(x1, x2)), choose, x.among(0, 0, 1, 2, minusZero), x, x),
		program("formula.Select, on NaN", floats, mapped(x0.Select(x1, x2)), choose, x.among(0, nan, 0.25), x, x),
		program("tensor.AddScalar", numbers, withScalar(tensor.AddScalar, -3), each(same, func(v []float64) float64 { return v[0] - 3 }), x),
		program("tensor.AddScalar, beyond 32 bits", types{dtype.I64}, withScalar(tensor.AddScalar, 1<<40+1),
			each(same, func(v []float64) float64 { return v[0] + (1<<40 + 1) }), x),
		program("tensor.Scale", numbers, withScalar(tensor.Scale, 0.3), each(fractional, func(v []float64) float64 { return v[0] * 0.3 }), small),
		program("tensor.Map, a constant with a fraction", numbers, mapped(x0.Mul(formula.Const(0.5))),
			each(fractional, func(v []float64) float64 { return v[0] / 2 }), small),
		program("tensor.Map, a constant beyond 32 bits", types{dtype.I64}, mapped(x0.Sub(formula.Const(1<<40+1))),
			each(same, func(v []float64) float64 { return v[0] - (1<<40 + 1) }), x),
		program("tensor.Map, rounded once", narrow, mapped(x0.Mul(x1).Div(x1)), unchanged, x.within(300, 400), x.within(300, 400)),
		program("tensor.Map, wrapped once", integers, mapped(x0.Mul(x0).Gt(formula.Const(200))),
			each(truth, func(v []float64) float64 { return ref.Truth(v[0]*v[0] > 200) }), x),
		program("tensor.Map, an unused operand", narrow, mapped(x1), func(x arrays) ref.Array { return x[1] }, x, x),
		program("tensor.Map, a gated activation", narrow, mapped(x0.Mul(x0.Sigmoid()).Mul(x1)),
			each(same, func(v []float64) float64 { return silu(v[0]) * v[1] }), small, small),
		program("tensor.Map, with the index", types{dtype.F32, dtype.I32, dtype.F16}, mapped(x0.Add(formula.Index())),
			func(x arrays) ref.Array {
				return ref.Map(ref.Sum, x[0], counting(x[0], func(i float64) float64 { return i }))
			}, small),
		program("tensor.Map, every slot", types{dtype.F32, dtype.I32}, mapped(crowded), each(same, crowdedValue), x.among(-2, 0.25, 1, 3)),
		program("tensor.MapWith, every operand and parameter", types{dtype.F32, dtype.BF16, dtype.I32}, mapped(longest, params...),
			each(same, alternating), slices.Repeat(operands{x}, formula.MaxArgs)...),
	}
}
