package nn

import (
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

var (
	int8Scale = formula.New("int8 scale", arg0.Div(formula.Const(127)))
	int8Level = formula.New("int8 level", arg1.Select(arg0.Div(arg1).Round().Max(formula.Const(-127)).Min(formula.Const(127)), formula.Const(0)))
	rescale   = formula.New("int8 rescale", arg0.Mul(arg1))
	// The bias comes after the scale, so it cannot be Linear's own.
	rescaleAndBias = formula.New("int8 rescale and bias", arg0.Mul(arg1).Add(arg2))
)

// QuantizeInt8 returns weights w [out, ...] as I8 levels from -127 to 127, and a
// scale [out] for each row: its greatest magnitude over 127. The scale is F32, or
// F64 if w is. A row of zeros has the scale 0. Neither result has a gradient.
func QuantizeInt8(s tensor.Scope, w tensor.Tensor) (q, scale tensor.Tensor) {
	switch {
	case !s.CheckSeveral(1, w):
	case w.Rank() < 2:
		s.Fail(tensor.ErrShape, "weights [out in ...] have at least two axes, not %v", w.Shape())
	case !w.DType().Wide().IsFloat():
		s.Fail(tensor.ErrDType, "it needs floating weights, not %v", w.DType())
	}
	if s.Err() != nil {
		return s.Failed(), s.Failed()
	}
	c := s.Child()
	defer c.Close()
	w = widen(c, tensor.Detach(c, w))
	scale = tensor.Map(c, int8Scale, tensor.Max(c, tensor.Abs(c, w), []int{1, 2, 3, 4, 5, 6, 7}[:max(w.Rank(), 1)-1]...))
	q = tensor.Cast(c, tensor.Map(c, int8Level, w, leading(c, scale, w.Rank())), dtype.I8)
	return c.Keep(q), c.Keep(scale)
}

// DequantizeInt8 returns the weights that levels q [out, ...] (I8) and a scale
// [out] stand for, in the scale's dtype.
func DequantizeInt8(s tensor.Scope, q, scale tensor.Tensor) tensor.Tensor {
	if !checkInt8(s, q, scale) {
		return s.Failed()
	}
	c := s.Child()
	defer c.Close()
	levels := tensor.Cast(c, q, scale.DType())
	return round(s, tensor.Mul(c.Into(levels), levels, leading(c, scale, q.Rank())), scale.DType())
}

// LinearInt8 is Linear with the weights that q [out, in] and a scale [out] stand
// for. It multiplies by the levels, which is exact, and scales each sum.
//
// With a q from tensor.PackFor(s, q, dtype.I8), it multiplies bytes instead, which
// is faster, and rounds as PackFor says.
func LinearInt8(s tensor.Scope, x, q, scale, bias tensor.Tensor) tensor.Tensor {
	if !s.Check(3, x, q, scale, bias) || !checkInt8(s, q, scale) {
		return s.Failed()
	}
	if !bias.IsZero() && (bias.Rank() != 1 || bias.Len() != scale.Len()) {
		return s.Fail(tensor.ErrShape, "the bias must be [%d], not %v", scale.Len(), bias.Shape())
	}
	c := s.Child()
	defer c.Close()
	wide := widen(c, x)
	then, others := rescale, []tensor.Tensor{as(c, scale, wide.DType()), as(c, bias, wide.DType())}[:1]
	if !bias.IsZero() {
		then, others = rescaleAndBias, others[:2]
	}
	if q.Arithmetic() != dtype.I8 {
		q = tensor.Cast(c, q, dtype.BF16) // which holds every level, in half the memory of F32
	}
	return round(s, LinearMap(c, wide, q, tensor.Tensor{}, then, others...), x.DType())
}

func checkInt8(s tensor.Scope, q, scale tensor.Tensor) bool {
	switch {
	case !s.Check(2, q, scale):
	case q.DType() != dtype.I8 || !scale.DType().IsFloat():
		s.Fail(tensor.ErrDType, "the levels must be i8 and the scale floating, not %v and %v", q.DType(), scale.DType())
	case q.Rank() == 0 || scale.Rank() != 1 || scale.Len() != q.Dim(0):
		s.Fail(tensor.ErrShape, "the levels [out ...] and the scale [out] do not match: %v and %v", q.Shape(), scale.Shape())
	}
	return s.Err() == nil
}
