package ref

import (
	"math"
	"slices"
)

// DFT is the discrete Fourier transform of x [..., n, 2], or its inverse.
func DFT(x Array, inverse bool) Array {
	n := x.Dim(-2)
	sign, scale := -1.0, complex(1, 0)
	if inverse {
		sign, scale = 1, complex(1/float64(n), 0)
	}
	roots := make([]complex128, n)
	for j := range roots {
		sin, cos := math.Sincos(sign * 2 * math.Pi * float64(j) / float64(n))
		roots[j] = complex(cos, sin) * scale
	}
	y := Array{DType: x.DType, Shape: x.Shape}
	for row := range slices.Chunk(x.Data, 2*n) {
		for k := range n {
			var sum complex128
			for j := range uint32(n) {
				sum += complex(row[2*j], row[2*j+1]) * roots[j*uint32(k)%uint32(n)]
			}
			y.Data = append(y.Data, real(sum), imag(sum))
		}
	}
	return y
}

// Spectrum returns bins 0 to n/2 of the DFT of a real x [..., n].
func Spectrum(x Array) Array {
	z := Array{x.DType, append(slices.Clone(x.Shape), 2), make([]float64, 2*len(x.Data))}
	for i, v := range x.Data {
		z.Data[2*i] = v
	}
	return DFT(z, false).Slice(len(x.Shape)-1, 0, x.Dim(-1)/2+1, 1)
}
