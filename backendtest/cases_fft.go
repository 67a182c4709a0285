package backendtest

import (
	"github.com/weft/weft/audio"
	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// complexes are the dtypes that transforms take.
var complexes = types{dtype.F32, dtype.F64}

func fftCases() []opCase {
	transform := func(name string, op func(scope, tensor.Tensor) tensor.Tensor, inverse bool, sizes ...string) opCase {
		c := opCase{
			name: name, types: complexes, in: operands{arg("m n 2")}, sizes: sizes, nonEmpty: "n",
			call: call1(op), want: func(x arrays) ref.Array { return ref.DFT(x[0], inverse) },
		}
		if !inverse { // the inverse is a mean, not a sum
			c.terms = "n"
		}
		return c
	}
	powers := []string{"m=3 n=16", "n=1", "n=2", "n=4", "m=67 n=8", "n=32", "n=128", "m=1 n=512", "m=21 n=64"}
	others := []string{"m=3 n=7", "n=3", "n=12", "m=1 n=97", "m=1 n=400", "m=18 n=30", "m=5 n=49", "m=4 n=143", "m=19 n=37"}
	forward := transform("tensor.FFT", tensor.FFT, false, powers...)
	forward.large = []string{"m=1 n=8192", "m=300 n=64"}
	return append(spectrumCases(), []opCase{
		forward,
		forward.with("no batch", complexes, "n=8", arg("n 2")),
		forward.with("two batch axes", complexes, "n=8", arg("2 3 n 2")),
		transform("tensor.FFT, other lengths", tensor.FFT, false, others...),
		transform("tensor.IFFT", tensor.IFFT, true, powers...),
		transform("tensor.IFFT, other lengths", tensor.IFFT, true, others...),
		{
			name: "tensor.ComplexMul", types: floats, in: operands{arg("m n 2"), arg("n 2")}, sizes: oneSize,
			call: call2(tensor.ComplexMul),
			want: func(x arrays) ref.Array {
				return ref.Generate(x[0].DType, x[0].Shape, func(at []int) float64 {
					number := func(a ref.Array) complex128 { return complex(a.At(at[0], at[1], 0), a.At(at[0], at[1], 1)) }
					product := number(x[0]) * number(x[1])
					return []float64{real(product), imag(product)}[at[2]]
				})
			},
		},
	}...)
}

func spectrumCases() []opCase {
	rfft := opCase{
		name: "tensor.RFFT", types: complexes, in: operands{arg("m n")}, nonEmpty: "n", terms: "n", fused: true,
		sizes: []string{"m=3 n=16", "n=1", "n=2", "n=6", "n=9", "n=34", "m=19 n=64", "m=4 n=42", "m=17 n=400", "m=18 n=15", "m=9 n=19", "m=5 n=46"},
		large: []string{"m=70 n=512", "m=17 n=1024", "m=1 n=6000"},
		call:  call1(tensor.RFFT), want: func(x arrays) ref.Array { return ref.Spectrum(x[0]) },
	}
	const hop = 3
	stft := opCase{
		name: "audio.STFT", types: complexes, in: operands{arg("m l"), arg("n")}, nonEmpty: "l n", terms: "n", fused: true,
		sizes: []string{"m=2 l=70 n=12", "l=12", "l=17", "m=1 l=140 n=80", "n=7"},
		call: func(s scope, x tensors) tensor.Tensor {
			return audio.STFT(s, x[0], x[1].Len(), audio.STFTOptions{Hop: hop, Window: x[1], Uncentred: true})
		},
		want: func(x arrays) ref.Array {
			n := x[1].Dim(0)
			return ref.Spectrum(ref.Generate(x[0].DType, []int{x[0].Dim(0), (x[0].Dim(1)-n)/hop + 1, n}, func(at []int) float64 {
				return x[0].At(at[0], at[1]*hop+at[2]) * x[1].At(at[2])
			}))
		},
	}
	return []opCase{rfft, rfft.with("no batch", complexes, "n=8", arg("n")), stft}
}
