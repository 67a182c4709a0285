package tensor

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// RFFT returns bins 0 to n/2 of the FFT of a real x [..., n] (F32 or F64), as
// [..., n/2+1, 2]. The other bins are their conjugates.
func RFFT(s Scope, x Tensor) Tensor {
	n := x.Dim(-1)
	if s.Tracks(x) {
		return rfftTaped(s, x)
	}
	if y, done := Fuse(s, backend.Params{Op: backend.Spectrum, Window: n}, x); done {
		return y
	}
	c := s.Child().On(x.device)
	defer c.Close()
	z := Zeros(c, x.dtype, append(x.dims(), 2)...)
	Clone(c.Into(Select(c, z, -1, 0)), x)
	return Clone(s, Slice(c, c.fourier(z, false, 1), -2, 0, n/2+1))
}

// rfftTaped has the inverse for a gradient, less its weights.
func rfftTaped(s Scope, x Tensor) Tensor {
	n := x.Dim(-1)
	return Custom(s, func(s Scope) (Tensor, []Tensor) { return RFFT(s, x), nil }, func(s Scope, b *Backward) {
		b.Give(0, IRFFT(s, Div(s, b.Grad, s.binWeights(n, b.Grad.dtype)), n))
	}, x)
}

func irfftTaped(s Scope, x Tensor, n int) Tensor {
	return Custom(s, func(s Scope) (Tensor, []Tensor) { return IRFFT(s, x, n), nil }, func(s Scope, b *Backward) {
		bins := RFFT(s, b.Grad)
		b.Give(0, Mul(s.Into(bins), bins, s.binWeights(n, bins.dtype)))
	}, x)
}

// binWeights returns [n/2+1, 2], the weight of each bin in IRFFT.
func (s Scope) binWeights(n int, dt dtype.DType) Tensor {
	return Contiguous(s, Expand(s, Generate(s, mirrored, []float64{float64(n)}, dt, n/2+1, 1), n/2+1, 2))
}

// mirrored counts the bins that a bin stands for, itself and its conjugate, over n.
var mirrored = formula.New("irfft weights", formula.Index().Eq(formula.Const(0)).Or(formula.Index().Add(formula.Index()).Eq(formula.Param(0))).
	Select(formula.Const(1), formula.Const(2)).Div(formula.Param(0)))

// IRFFT is the inverse of RFFT: it takes x [..., n/2+1, 2] to [..., n]. The
// imaginary parts of bin 0, and of the last bin if n is even, are ignored.
func IRFFT(s Scope, x Tensor, n int) Tensor {
	if s.Tracks(x) {
		return irfftTaped(s, x, n)
	}
	if y, done := Fuse(s, backend.Params{Op: backend.InverseSpectrum, Window: n}, x); done {
		return y
	}
	c := s.Child().On(x.device)
	defer c.Close()
	shape := x.dims()
	shape[len(shape)-2] = n
	z := Zeros(c, x.dtype, shape...)
	Mul(c.Into(Slice(c, z, -2, 0, n/2+1)), x, c.binWeights(n, x.dtype))
	return Clone(s, Select(c, c.fourier(z, true, 1), -1, 0))
}

func (s Scope) complexParts(dt dtype.DType) bool {
	return dt == dtype.F32 || dt == dtype.F64 || s.reject(ErrDType, "complex numbers are pairs of f32 or f64, not %v", dt)
}

func (s Scope) checkSpectrum(f *fusion) bool {
	x, window, n, hop := &f.in[0], &f.in[1], f.params.Window, f.params.Hop
	if !s.complexParts(x.dtype) || !window.IsZero() && !s.sameDType(x.dtype, window.dtype) {
		return false
	}
	if x.layout.Rank == 0 || n < 1 || n > x.Dim(-1) || hop < 0 {
		return s.reject(ErrShape, "x %v has no frames of %d samples, %d apart", x.dims(), n, hop)
	}
	shape := append(make([]int, 0, MaxRank+2), x.layout.Shape[:x.layout.Rank-1]...)
	if hop > 0 {
		shape = append(shape, (x.Dim(-1)-n)/hop+1)
	}
	var y Tensor
	ok := s.vector("window", window, n) && s.shape(&y, append(shape, n/2+1, 2))
	f.result = y.layout
	return ok
}

func (s Scope) checkInverseSpectrum(f *fusion) bool {
	x, n := &f.in[0], f.params.Window
	if n < 1 || x.layout.Rank < 2 || x.Dim(-1) != 2 || x.Dim(-2) != n/2+1 {
		return s.reject(ErrShape, "x must be [... n/2+1 2] for an n of at least 1, not %v for %d", x.dims(), n)
	}
	removeAxis(&f.result, f.result.Rank-1)
	f.result.Shape[f.result.Rank-1] = n
	return s.complexParts(x.dtype)
}
