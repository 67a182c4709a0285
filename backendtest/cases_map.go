package backendtest

import (
	"math"
	"slices"
	"strconv"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// pairs returns two operands that hold every pair of the values.
func pairs(values []float64) operands {
	axes := strconv.Itoa(len(values)) + " " + strconv.Itoa(len(values))
	return operands{
		arg(axes).edited(func(at, _ []int, _ float64) float64 { return values[at[0]] }),
		arg(axes).holding(values...),
	}
}

// A resultType gives the dtype of an elementwise result from that of its operands.
type resultType func(dtype.DType) dtype.DType

func same(dt dtype.DType) dtype.DType { return dt }

func truth(dtype.DType) dtype.DType { return dtype.Bool }

func fractional(dt dtype.DType) dtype.DType {
	if dt.IsFloat() {
		return dt
	}
	return dtype.F32
}

// each is the reference of an elementwise op.
func each(result resultType, f func(x []float64) float64) reference {
	return func(x arrays) ref.Array {
		y := ref.Map(f, x...)
		return y.As(result(y.DType))
	}
}

// A function is an elementwise op of one or two operands, with its definition.
type function struct {
	name   string
	call   call
	result resultType
	unary  func(x float64) float64
	binary func(x, y float64) float64
	// lo and hi bound the random operands.
	lo, hi float64
	match  match
	// finite leaves out what is -Inf in any dtype, since the definition multiplies it by zero.
	finite bool
}

var x0, x1, x2 = formula.Arg(0), formula.Arg(1), formula.Arg(2)

// mapped calls tensor.Map, or tensor.MapWith if there are parameters.
func mapped(e formula.Expr, params ...float64) call {
	program := formula.New("test", e)
	if len(params) == 0 {
		return func(s scope, x tensors) tensor.Tensor { return tensor.Map(s, program, x...) }
	}
	return func(s scope, x tensors) tensor.Tensor { return tensor.MapWith(s, program, params, x...) }
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func gelu(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 }

func geluTanh(x float64) float64 {
	return x * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) / 2
}

func silu(x float64) float64 { return x * sigmoid(x) }

func relu(x float64) float64 { return max(x, 0) }

// remainder is PyTorch's: the exact one, moved to the sign of y.
func remainder(x, y float64) float64 {
	r := math.Mod(x, y)
	if r != 0 && (r < 0) != (y < 0) {
		return r + y
	}
	return r
}

func comparison(name string, e formula.Expr, f func(x, y float64) bool) function {
	return function{name: "formula." + name, call: mapped(e), result: truth, binary: func(x, y float64) float64 { return ref.Truth(f(x, y)) }, lo: -2, hi: 2}
}

// functions has a row for each formula.Op on one or two values, through its
// public op if it has one, and for each activation.
func functions() []function {
	return []function{
		{name: "tensor.Neg", call: call1(tensor.Neg), result: same, unary: func(x float64) float64 { return -x }, match: exact},
		{name: "tensor.Abs", call: call1(tensor.Abs), result: same, unary: math.Abs, match: exact},
		{name: "formula.Floor", call: mapped(x0.Floor()), result: same, unary: math.Floor, lo: -9, hi: 9, match: exact},
		{name: "formula.Ceil", call: mapped(x0.Ceil()), result: same, unary: math.Ceil, lo: -9, hi: 9, match: exact},
		{name: "formula.Round", call: mapped(x0.Round()), result: same, unary: math.RoundToEven, lo: -9, hi: 9, match: exact},
		{name: "formula.Trunc", call: mapped(x0.Trunc()), result: same, unary: math.Trunc, lo: -9, hi: 9, match: exact},
		{name: "tensor.Sqrt", call: call1(tensor.Sqrt), result: fractional, unary: math.Sqrt, lo: 0, hi: 100},
		{name: "tensor.Exp", call: call1(tensor.Exp), result: fractional, unary: math.Exp, lo: -10, hi: 10},
		{name: "formula.Expm1", call: mapped(x0.Expm1()), result: fractional, unary: math.Expm1, lo: -3, hi: 3, match: relative},
		{name: "tensor.Log", call: call1(tensor.Log), result: fractional, unary: math.Log, lo: 0, hi: 20},
		{name: "formula.Log1p", call: mapped(x0.Log1p()), result: fractional, unary: math.Log1p, lo: -0.9, hi: 3, match: relative},
		{name: "formula.Sin", call: mapped(x0.Sin()), result: fractional, unary: math.Sin, lo: -100, hi: 100},
		{name: "formula.Cos", call: mapped(x0.Cos()), result: fractional, unary: math.Cos, lo: -100, hi: 100},
		{name: "tensor.Tanh", call: call1(tensor.Tanh), result: fractional, unary: math.Tanh, lo: -6, hi: 6},
		{name: "formula.Erf", call: mapped(x0.Erf()), result: fractional, unary: math.Erf, lo: -4, hi: 4},
		{name: "formula.Sigmoid", call: mapped(x0.Sigmoid()), result: fractional, unary: sigmoid, lo: -12, hi: 12},
		{name: "nn.GELU", call: call1(nn.GELU), result: fractional, unary: gelu, lo: -6, hi: 6, finite: true},
		{name: "nn.GELUTanh", call: call1(nn.GELUTanh), result: fractional, unary: geluTanh, lo: -6, hi: 6, finite: true},
		{name: "nn.SiLU", call: call1(nn.SiLU), result: fractional, unary: silu, lo: -12, hi: 12, finite: true},
		{name: "nn.ReLU", call: call1(nn.ReLU), result: same, unary: relu},
		{name: "formula.Not", call: mapped(x0.Not()), result: truth, unary: func(x float64) float64 { return ref.Truth(x == 0) }, lo: -1, hi: 1},

		{name: "tensor.Add", call: call2(tensor.Add), result: same, binary: func(x, y float64) float64 { return x + y }},
		{name: "tensor.Sub", call: call2(tensor.Sub), result: same, binary: func(x, y float64) float64 { return x - y }},
		{name: "tensor.Mul", call: call2(tensor.Mul), result: same, binary: func(x, y float64) float64 { return x * y }},
		{name: "tensor.Div", call: call2(tensor.Div), result: fractional, binary: func(x, y float64) float64 { return x / y }, lo: -9, hi: 9},
		{name: "tensor.Minimum", call: call2(tensor.Minimum), result: same, binary: func(x, y float64) float64 { return ref.Min([]float64{x, y}) }},
		{name: "tensor.Maximum", call: call2(tensor.Maximum), result: same, binary: func(x, y float64) float64 { return ref.Max([]float64{x, y}) }},
		{name: "formula.Rem", call: mapped(x0.Rem(x1)), result: same, binary: remainder, lo: -9, hi: 9},
		{name: "formula.Pow", call: mapped(x0.Pow(x1)), result: same, binary: math.Pow, lo: 0, hi: 7},
		{name: "formula.Atan2", call: mapped(x0.Atan2(x1)), result: fractional, binary: math.Atan2, lo: -3, hi: 3},
		comparison("Eq", x0.Eq(x1), func(x, y float64) bool { return x == y }),
		comparison("Ne", x0.Ne(x1), func(x, y float64) bool { return x != y }),
		comparison("Lt", x0.Lt(x1), func(x, y float64) bool { return x < y }),
		comparison("Le", x0.Le(x1), func(x, y float64) bool { return x <= y }),
		comparison("Gt", x0.Gt(x1), func(x, y float64) bool { return x > y }),
		comparison("Ge", x0.Ge(x1), func(x, y float64) bool { return x >= y }),
		comparison("And", x0.And(x1), func(x, y float64) bool { return x != 0 && y != 0 }),
		comparison("Or", x0.Or(x1), func(x, y float64) bool { return x != 0 || y != 0 }),
	}
}

// apply is the function on operands of a dtype. Where a float would be infinite
// or NaN, as in a remainder by zero, an integer is 0.
func (f function) apply(dt dtype.DType, x []float64) (y float64) {
	if f.unary != nil {
		y = f.unary(x[0])
	} else {
		y = f.binary(x[0], x[1])
	}
	if !f.result(dt).IsFloat() && (math.IsNaN(y) || math.IsInf(y, 0)) {
		return 0
	}
	return y
}

// cases returns the function on random operands, then on special ones.
func (f function) cases() []opCase {
	x := arg("m n").within(f.lo, f.hi)
	c := opCase{
		name: f.name, types: numbers, in: operands{x}, sizes: []string{"m=3 n=37", "m=1 n=1031"}, match: f.match, call: f.call,
		want: func(x arrays) ref.Array {
			return each(f.result, func(v []float64) float64 { return f.apply(x[0].DType, v) })(x)
		},
	}
	if f.result(dtype.I32) == dtype.F32 { // integers share the kernels of F32, so one type is enough
		c.types = slices.Concat(floats, types{dtype.I32})
	}
	values := slices.DeleteFunc(specials(), func(v float64) bool { return f.finite && v < -65504 })
	special := operands{arg("2 67").holding(values...)}
	if f.binary != nil {
		c.in, special = operands{x, x}, pairs(values)
	}
	return []opCase{c, c.with("special values", floats, "", special...)}
}

func mapCases() (cases []opCase) {
	for _, f := range functions() {
		cases = append(cases, f.cases()...)
	}
	named := func(name string) opCase {
		return cases[slices.IndexFunc(cases, func(c opCase) bool { return c.name == name })]
	}
	manyOf := func(name string) opCase {
		return named(name).but("many sizes", func(c *opCase) { c.sizes, c.large = manySizes, largeSizes })
	}
	add := named("tensor.Add")
	return slices.Concat(cases, programCases(), []opCase{
		manyOf("tensor.Add"), manyOf("nn.GELU"),
		named("formula.And").with("many truths", types{dtype.Bool}, "", arg("9 131"), arg("9 131")),
		named("formula.Lt").with("many truths and a column", types{dtype.Bool}, "", arg("9 131"), arg("9 1")),
		named("formula.Not").with("many truths", types{dtype.Bool}, "", arg("1031")),
		add.with("long rows", narrow, "", arg("19 261"), arg("19 261")),
		add.with("scalars", copied, "", arg(""), arg("")),
		add.with("a matrix and a scalar", narrow, "", arg("5 37"), arg("")),
		add.with("a matrix and a row", narrow, "", arg("5 37"), arg("37")),
		add.with("a column and a row", narrow, "", arg("5 1"), arg("1 37")),
		add.with("a long axis and two short ones", f32Only, "", arg("9001 1 2"), arg("3 2")),
		add.with("a long axis among short ones", f32Only, "", arg("2 3001 1 3"), arg("2 1 2 3")),
		add.with("rank 8", copied, "", arg("2 1 2 1 3 1 2 3"), arg("3 1 2 1 2 2 1")),
		named("tensor.Exp").with("across its range", f32Only, "", arg("4099").within(-104, 89)),
		named("formula.Sin").with("rotary angles", narrow, "", arg("1031").within(-60000, 60000)),
		named("formula.Cos").with("rotary angles", narrow, "", arg("1031").within(-60000, 60000)),
		named("formula.Expm1").with("near zero", floats, "", arg("257").within(-0.02, 0.02)),
		named("formula.Log1p").with("near zero", floats, "", arg("257").within(-0.02, 0.02)),
		named("formula.Pow").with("negative integers", signed, "", pairs([]float64{-3, -2, -1, 0, 1, 2, 3, 7})...),
		named("formula.Pow").with("large results", f32Only, "", arg("257").within(0.1, 30), arg("257").within(-20, 20)),
		named("formula.Rem").with("large integers", signed, "", arg("257"), arg("257").within(-100, 100)),
	})
}
