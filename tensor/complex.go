package tensor

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/formula"
)

// These take the parts of two numbers, and -1 to conjugate the second or else 1.
var (
	realProduct      = formula.New("complex product", arg0.Mul(arg2).Sub(arg1.Mul(arg3.Mul(param0))))
	imaginaryProduct = formula.New("complex product", arg0.Mul(arg3.Mul(param0)).Add(arg1.Mul(arg2)))
)

// ComplexMul multiplies complex numbers, [..., 2], with broadcasting.
func ComplexMul(s Scope, a, b Tensor) Tensor {
	switch {
	case !s.Check(2, a, b) || !s.sameDType(a.dtype, b.dtype):
		return s.Failed()
	case a.Dim(-1) != 2 || b.Dim(-1) != 2:
		return s.Fail(ErrShape, "complex numbers are [... 2], not %v and %v", a.dims(), b.dims())
	case s.Tracks(a, b):
		return complexMulTaped(s, a, b)
	case a.Len() < b.Len():
		a, b = b, a
	}
	return s.complexMul(a, b, false)
}

func complexMulTaped(s Scope, a, b Tensor) Tensor {
	saved := make([]Tensor, 2)
	for i, pair := range [][2]Tensor{{a, b}, {b, a}} {
		if s.Tracks(pair[0]) {
			saved[i] = pair[1]
		}
	}
	return Custom(s, func(s Scope) (Tensor, []Tensor) { return ComplexMul(s, a, b), saved }, func(s Scope, back *Backward) {
		for i, other := range back.Saved {
			if back.Needs(i) {
				back.Give(i, s.complexMul(back.Grad, other, true))
			}
		}
	}, a, b)
}

func (s Scope) complexMul(a, b Tensor, conjugate bool) Tensor {
	if !s.broadcastAll([]*Tensor{&a, &b}) {
		return s.Failed()
	}
	c := s.Child()
	defer c.Close()
	cos, sin := Slice(c, b, -1, 0, 1), Slice(c, b, -1, 1, 2)
	if a.dtype.IsFloat() { // a product is a rotary embedding of one pair
		if y, done := Fuse(s, backend.Params{Op: backend.RoPE, Interleaved: true, Inverse: conjugate}, a, cos, sin); done {
			return y
		}
	}
	sign := []float64{1}
	if conjugate {
		sign[0] = -1
	}
	parts := []Tensor{Slice(c, a, -1, 0, 1), Slice(c, a, -1, 1, 2), cos, sin}
	return Concat(s, -1, MapWith(c, realProduct, sign, parts...), MapWith(c, imaginaryProduct, sign, parts...))
}
