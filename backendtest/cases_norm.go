package backendtest

import (
	"fmt"
	"math"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func layerNorm(eps float64) opCase {
	return opCase{
		name: "nn.LayerNorm", types: floats, in: operands{arg("m n"), arg("n"), arg("n")},
		sizes: rowSizes, large: []string{"m=131 n=768", "m=2 n=20011"}, fused: true,
		call: func(s scope, x tensors) tensor.Tensor { return nn.LayerNorm(s, x[0], x[1], x[2], eps) },
		want: func(x arrays) ref.Array { return ref.Norm(x[0], x[1], x[2], eps, true) },
	}
}

func rmsNorm(eps float64) opCase {
	c := layerNorm(eps)
	c.name, c.in = "nn.RMSNorm", operands{arg("m n"), arg("n"), absent}
	c.call = func(s scope, x tensors) tensor.Tensor { return nn.RMSNorm(s, x[0], x[1], eps) }
	c.want = func(x arrays) ref.Array { return ref.Norm(x[0], x[1], x[2], eps, false) }
	return c
}

func groupNorm() opCase {
	const groups, eps = 3, 1e-2
	return opCase{
		name: "nn.GroupNorm", types: narrow, in: operands{arg("b 6 n"), arg("6"), arg("6")},
		sizes: []string{"b=2 n=37", "n=1", "b=1 n=129"}, large: []string{"b=5 n=1031", "b=1 n=9001"}, fused: true,
		call: func(s scope, x tensors) tensor.Tensor { return nn.GroupNorm(s, x[0], x[1], x[2], groups, eps) },
		want: func(x arrays) ref.Array {
			rows := x[0].Reshape(x[0].Dim(0)*groups, 6/groups*x[0].Dim(2))
			normed := ref.Norm(rows, ref.Array{}, ref.Array{}, eps, true).Reshape(x[0].Shape...)
			return ref.Map(func(v []float64) float64 { return v[0]*v[1] + v[2] }, normed, x[1].Reshape(6, 1), x[2].Reshape(6, 1))
		},
	}
}

// pixelNorm is groupNorm for channels that lie last.
func pixelNorm() opCase {
	c := groupNorm()
	norm, want := c.call, c.want
	c.name, c.in[0] = "nn.GroupNorm, channels last", arg("b n 6")
	c.call = func(s scope, x tensors) tensor.Tensor {
		return norm(s, tensors{tensor.Transpose(s.Child(), x[0], 1, 2), x[1], x[2]})
	}
	c.want = func(x arrays) ref.Array { return want(arrays{x[0].Transpose(1, 2), x[1], x[2]}) }
	return c
}

func normalize(axis int) opCase {
	const eps = 1e-12
	return opCase{
		name: fmt.Sprint("nn.Normalize, axis ", axis), types: floats, in: operands{arg("m n")}, sizes: rowSizes,
		call: func(s scope, x tensors) tensor.Tensor { return nn.Normalize(s, x[0], axis, eps) },
		want: func(x arrays) ref.Array {
			return ref.Along(x[0], axis, func(row []float64) {
				length := max(math.Sqrt(ref.Dot(row, row)), eps)
				for i := range row {
					row[i] /= length
				}
			})
		},
	}
}

func normCases() (cases []opCase) {
	const size = "m=5 n=37"
	x, vector := arg("m n"), arg("n")
	for _, norm := range []func(eps float64) opCase{layerNorm, rmsNorm} {
		// An eps this large keeps a row of equal values, as broadcasting gives,
		// from magnifying the rounding of its mean.
		c := norm(1e-2)
		shift := c.in[2]
		cases = append(cases, c,
			c.with("no scale or shift", floats, size, x, absent, absent),
			c.with("f32 parameters", types{dtype.F16, dtype.BF16}, size, x, vector.of(dtype.F32), shift.of(dtype.F32)),
			c.with("16-bit parameters", f32Only, size, x, vector.of(dtype.F16), shift.of(dtype.BF16)),
			c.with("a vector", narrow, size, vector, vector, shift),
			c.with("batches", narrow, size, arg("2 3 m n"), vector, shift),
			c.with("special values", floats, "n=300", arg("8 n").edited(sprinkled), vector, shift),
			norm(1e-12).with("a tiny eps", floats, size, x.placed(), vector, shift),
			norm(1e-5).with("zeros", floats, size, x.holding(0), vector, shift),
			norm(1e-5).with("squares beyond the range of f16", narrow, size, x.within(-3000, 3000).placed(), vector, shift),
		)
	}
	// The mean of the squares less the square of the mean is far out here.
	centred := layerNorm(1e-5).with("variance from centred values", f32Only, "m=3 n=1024", x.within(99, 101).placed(), absent, absent)
	centred.terms = "n"
	return append(cases, centred, groupNorm(), pixelNorm(),
		layerNorm(1e-2).with("only a shift", floats, size, x, absent, vector),
		layerNorm(1e-2).with("only a scale", floats, size, x, vector, absent),
		normalize(-1), normalize(0),
		normalize(-1).with("zeros", floats, size, x.holding(0)),
		normalize(-1).with("squares beyond the range of f16", narrow, size, x.within(-3000, 3000)),
	)
}
