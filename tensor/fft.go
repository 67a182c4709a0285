package tensor

import (
	"math"
	"math/bits"

	"github.com/weft/weft/backend"
)

// FFT returns the discrete Fourier transform of x [..., n, 2], whose last axis
// holds the real and imaginary parts (F32 or F64). Any n takes O(n log n).
func FFT(s Scope, x Tensor) Tensor { return s.fourier(x, false, 1) }

// IFFT is the inverse of FFT, and so divides by n.
func IFFT(s Scope, x Tensor) Tensor { return s.fourier(x, true, 1/float64(x.Dim(-2))) }

// fourier transforms, and multiplies by a scale.
func (s Scope) fourier(x Tensor, inverse bool, scale float64) Tensor {
	dev, ok := s.begin(1, &x)
	switch {
	case !ok || !s.complexParts(x.dtype):
		return s.Failed()
	case x.Dim(-1) != 2 || x.Dim(-2) < 1:
		return s.Fail(ErrShape, "x must be [... n 2] with n at least 1, not %v", x.dims())
	}
	var y Tensor
	if !s.result(&y, dev, x.dtype, x.layout.Dims()) {
		return s.Failed()
	}
	params := backend.Params{Op: backend.FFT, Inverse: inverse, Scale: scale}
	ins := instruction{out: []*Tensor{&y}, in: []*Tensor{&x}}
	if n := x.Dim(-2); n&(n-1) == 0 && scale == 1 {
		return s.finish(&y, s.require(&params, &ins))
	}
	result := s.dispatch(&params, &ins)
	if result != declined {
		return s.finish(&y, result == issued)
	}
	c, tp := s.Child().On(dev), s.root.pauseTape()
	defer c.Close()
	if scale == 1 {
		c.bluestein(y, x, inverse)
	} else {
		Scale(c.Into(y), c.fourier(x, inverse, 1), scale)
	}
	return s.recordAs(tp, s.Err() == nil, step{backward: fourierBackward, params: params}, &y, x)
}

// bluestein stores in y a transform of any length as a circular convolution with a
// chirp, of a length that is a power of two.
func (s Scope) bluestein(y, x Tensor, inverse bool) {
	n := x.Dim(-2)
	m := 1 << bits.Len(uint(2*n-2))
	shape := x.dims()
	shape[len(shape)-2] = m
	padded := Zeros(s, x.dtype, shape...)
	if s.Err() != nil {
		return // before asking Go's heap for as much
	}
	sign := -1.0
	if inverse {
		sign = 1
	}
	chirp, filter := make([]float64, 2*n), make([]float64, 2*m)
	for j, square := 0, 0; j < n; j, square = j+1, (square+2*j+1)%(2*n) {
		sin, cos := math.Sincos(sign * math.Pi * float64(square) / float64(n))
		chirp[2*j], chirp[2*j+1] = cos, sin
		for _, at := range []int{j, (m - j) % m} {
			filter[2*at], filter[2*at+1] = cos/float64(m), -sin/float64(m)
		}
	}
	constant := func(values []float64) Tensor {
		return To(s, Cast(s, Wrap(s, values, len(values)/2, 2), x.dtype), x.device)
	}
	weights := constant(chirp)
	ComplexMul(s.Into(Slice(s, padded, -2, 0, n)), x, weights)
	spectrum := s.fourier(padded, false, 1)
	ComplexMul(s.Into(spectrum), spectrum, s.fourier(constant(filter), false, 1))
	ComplexMul(s.Into(y), Slice(s, s.Into(padded).fourier(spectrum, true, 1), -2, 0, n), weights)
}
