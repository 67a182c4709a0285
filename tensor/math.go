package tensor

import (
	"math"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

var (
	param0, param1 = formula.Param(0), formula.Param(1)

	signFormula      = formula.New("sign", arg0.Gt(formula.Const(0)).Sub(arg0.Lt(formula.Const(0))))
	floorFormula     = formula.New("floor", arg0.Floor())
	ceilFormula      = formula.New("ceil", arg0.Ceil())
	roundFormula     = formula.New("round", arg0.Round())
	truncFormula     = formula.New("trunc", arg0.Trunc())
	rsqrtFormula     = formula.New("rsqrt", formula.Const(1).Div(arg0.Sqrt()))
	expm1Formula     = formula.New("expm1", arg0.Expm1())
	log1pFormula     = formula.New("log1p", arg0.Log1p())
	erfFormula       = formula.New("erf", arg0.Erf())
	sinFormula       = formula.New("sin", arg0.Sin())
	cosFormula       = formula.New("cos", arg0.Cos())
	squareFormula    = formula.New("square", arg0.Mul(arg0))
	cubeFormula      = formula.New("cube", arg0.Mul(arg0).Mul(arg0))
	powScalarFormula = formula.New("pow scalar", arg0.Pow(param0))
	powFormula       = formula.New("pow", arg0.Pow(arg1))
	remainderFormula = formula.New("remainder", arg0.Rem(arg1))
	atan2Formula     = formula.New("atan2", arg0.Atan2(arg1))
	axpbyFormula     = formula.New("axpby", arg0.Mul(param0).Add(arg1.Mul(param1)))
	atLeastFormula   = formula.New("clamp below", arg0.Max(param0))
	atMostFormula    = formula.New("clamp above", arg0.Min(param0))
	clampFormula     = formula.New("clamp", arg0.Max(param0).Min(param1))
)

// Sign returns 1 where x is positive, -1 where it is negative, and 0 elsewhere.
func Sign(s Scope, x Tensor) Tensor { return s.unary(signFormula, &x) }

// Floor rounds x down.
func Floor(s Scope, x Tensor) Tensor { return s.whole(floorFormula, &x) }

// Ceil rounds x up.
func Ceil(s Scope, x Tensor) Tensor { return s.whole(ceilFormula, &x) }

// Round rounds x to the nearest integer, and ties to the even one. Its gradient
// is zero: see [StraightThrough].
func Round(s Scope, x Tensor) Tensor { return s.whole(roundFormula, &x) }

// Trunc rounds x toward zero.
func Trunc(s Scope, x Tensor) Tensor { return s.whole(truncFormula, &x) }

// Rsqrt returns 1 / √x.
func Rsqrt(s Scope, x Tensor) Tensor { return s.unary(rsqrtFormula, &x) }

// Expm1 returns exp(x) - 1, accurately near zero.
func Expm1(s Scope, x Tensor) Tensor { return s.unary(expm1Formula, &x) }

// Log1p returns log(1 + x), accurately near zero.
func Log1p(s Scope, x Tensor) Tensor { return s.unary(log1pFormula, &x) }

// Erf returns the error function of x.
func Erf(s Scope, x Tensor) Tensor { return s.unary(erfFormula, &x) }

// Sin returns the sine of x.
func Sin(s Scope, x Tensor) Tensor { return s.unary(sinFormula, &x) }

// Cos returns the cosine of x.
func Cos(s Scope, x Tensor) Tensor { return s.unary(cosFormula, &x) }

// Pow returns a to the power b. An integer to a negative power is 0, unless it is 1 or -1.
func Pow(s Scope, a, b Tensor) Tensor { return Map(s, powFormula, a, b) }

// PowScalar returns x to the power p.
func PowScalar(s Scope, x Tensor, p float64) Tensor {
	switch p {
	case 0.5:
		return Sqrt(s, x)
	case 2:
		return s.unary(squareFormula, &x)
	case 3:
		return s.unary(cubeFormula, &x)
	}
	return s.unary(powScalarFormula, &x, p)
}

// Remainder returns a - b floor(a / b), which has the sign of b. An integer
// remainder by 0 is 0.
func Remainder(s Scope, a, b Tensor) Tensor { return Map(s, remainderFormula, a, b) }

// Atan2 returns the angle of the point (x, y), from -π to π.
func Atan2(s Scope, y, x Tensor) Tensor { return Map(s, atan2Formula, y, x) }

// Axpby returns a x + b y. It rounds to 16 bits only once, so terms that nearly
// cancel keep their difference.
func Axpby(s Scope, a float64, x Tensor, b float64, y Tensor) Tensor {
	return MapWith(s, axpbyFormula, []float64{a, b}, x, y)
}

// Clamp returns min(max(x, lo), hi). An infinite bound is no bound.
func Clamp(s Scope, x Tensor, lo, hi float64) Tensor {
	switch below, above := !math.IsInf(lo, -1), !math.IsInf(hi, 1); {
	case math.IsNaN(lo) || math.IsNaN(hi):
		return s.Fail(ErrArgument, "the bounds must be numbers, not %v and %v", lo, hi)
	case below && above:
		return s.unary(clampFormula, &x, lo, hi)
	case below:
		return s.unary(atLeastFormula, &x, lo)
	case above:
		return s.unary(atMostFormula, &x, hi)
	}
	return Clone(s, x)
}

// StraightThrough returns the elements of value, but passes their gradient
// unchanged to x, which has the same shape. It lets training see through a
// rounding:
//
//	y := tensor.StraightThrough(s, x, tensor.Round(s, x))
func StraightThrough(s Scope, x, value Tensor) Tensor {
	if _, ok := s.begin(2, &x, &value); !ok || !s.sameDType(x.dtype, value.dtype) {
		return s.Failed()
	}
	if !x.hasShape(value.layout.Dims()) {
		return s.Fail(ErrShape, "x and the value must have one shape, not %v and %v", x.dims(), value.dims())
	}
	if !s.Tracks(x) {
		return Detach(s, value)
	}
	return Custom(s, func(s Scope) (Tensor, []Tensor) { return Detach(s, value), nil }, passBackward, x)
}

// whole applies a rounding, which leaves integers as they are.
func (s Scope) whole(program *formula.Program, x *Tensor) Tensor {
	if x.dtype.IsInteger() && x.dtype.Wide() == dtype.I64 {
		program = formula.Identity
	}
	return s.unary(program, x)
}
