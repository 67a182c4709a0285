package backendtest

import (
	"slices"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// Sizes of a product of [m, k] and [k, n]. They give single rows and columns,
// whole and ragged tiles, a few rows as in decoding, and several blocks each way.
var (
	productSizes = []string{
		"m=7 k=19 n=21", "m=1 k=1 n=1", "m=1 k=67 n=131", "m=35 k=130 n=1", "m=2 k=3 n=5", "m=4 k=33 n=49",
		"m=8 k=32 n=64", "m=16 k=16 n=16", "m=13 k=1 n=33", "m=29 k=65 n=17", "m=65 k=9 n=67", "m=3 k=1031 n=5",
	}
	largeProducts = []string{"m=131 k=67 n=133", "m=19 k=1100 n=70", "m=1 k=257 n=1031", "m=521 k=18 n=35", "m=15 k=17 n=4200"}
)

var (
	matMul = opCase{
		name: "tensor.MatMul", types: floats, in: operands{arg("m k"), arg("k n")},
		sizes: productSizes, large: largeProducts, terms: "k",
		call: call2(tensor.MatMul), want: func(x arrays) ref.Array { return ref.MatMul(x[0], x[1]) },
	}
	byTranspose = opCase{
		name: "tensor.MatMul, by a transposed weight", types: narrow, in: operands{arg("m k"), arg("n k").weight()},
		sizes: productSizes[:3], terms: "k", fused: true,
		call: func(s scope, x tensors) tensor.Tensor {
			return tensor.MatMul(s, x[0], tensor.Transpose(s.Child(), x[1], 0, 1))
		},
		want: func(x arrays) ref.Array { return ref.Linear(x[0], x[1], ref.Array{}) },
	}
)

func matMulCases() []opCase {
	shaped := func(name, left, right string, sizes ...string) opCase {
		return matMul.but(name, func(c *opCase) { c.in, c.sizes, c.large = operands{arg(left), arg(right)}, sizes, nil })
	}
	narrower := func(dts types, dt dtype.DType) opCase {
		return matMul.but("by "+dt.String(), func(c *opCase) { c.types, c.in[1], c.large = dts, c.in[1].of(dt), c.large[:1] })
	}
	stated := func(name string, dts types, want reference, in ...operand) opCase {
		c := matMul.with(name, dts, "k=1", in...)
		c.want, c.match = want, exact
		return c
	}
	// The contract asks for floats alone.
	whole := func(c opCase) opCase { c.optional = true; return c }
	batched := shaped("batched", "b m k", "b k n", "b=3 m=5 k=7 n=9", "b=2 m=17 k=33 n=35", "b=67 m=2 k=3 n=2")
	batched.large = []string{"b=13 m=33 k=32 n=65"}
	transposedLeft := stated("a transposed left operand", floats, known("3 2", 5, 5, 7, 7, 9, 9), arg("2 3").holding(1, 2, 3, 4, 5, 6), arg("2 2").holding(1))
	transposedLeft.call = func(s scope, x tensors) tensor.Tensor {
		return tensor.MatMul(s, tensor.Transpose(s.Child(), x[0], 0, 1), x[1])
	}
	return []opCase{
		matMul, byTranspose, batched, transposedLeft,
		shaped("aligned rows", "b m k", "b k n", "b=2 m=24 k=64 n=40"),
		shaped("a batch by one matrix", "b m k", "k n", "b=3 m=5 k=7 n=19"),
		shaped("one matrix by a batch", "m k", "b k n", "b=3 m=5 k=7 n=19"),
		shaped("broadcast batches", "a 1 m k", "b k n", "a=2 b=3 m=5 k=7 n=9"),
		shaped("rank 8", "2 1 2 1 2 1 m k", "2 1 2 1 2 k n", "m=2 k=3 n=4"),
		shaped("a vector by matrices", "k", "b k n", "b=2 k=19 n=37"),
		shaped("matrices by a vector", "b m k", "k", "b=2 m=19 k=37", "k=17"),
		shaped("matrices by columns", "b m k", "b k 1", "b=2 m=39 k=37", "k=1031"),
		shaped("two vectors", "k", "k", "k=37", "k=5003"),
		narrower(types{dtype.F32, dtype.F64}, dtype.F16), narrower(f32Only, dtype.BF16),
		whole(matMul.with("integers", slices.Concat(signed, types{dtype.U8}), "m=5 k=37 n=19", arg("m k").within(-128, 127), arg("k n").within(-128, 127))),
		matMul.with("special values", floats, "k=37", arg("8 k").edited(sprinkled), arg("k 19").among(-1, 0.5, 1, 2, 0)),
		matMul.with("subnormal weights", f32Only, "k=37", arg("5 k"), arg("k 19").among(1e-40, 1, -1e-40)),
		stated("edge tiles of a dirty result", floats, known("7 17", 5), arg("7 5").holding(1), arg("5 17").holding(1)),
		stated("a sum beyond the range of f16", f32Only, known("", 5760000), arg("64").holding(300), arg("64").of(dtype.F16).holding(300)),
		stated("partial sums beyond the range of f16", narrow, known("3 5", 0), arg("3 128").holding(256), arg("128 5").edited(
			func(at, _ []int, _ float64) float64 { return float64(256 - 512*(at[0]/64)) })),
		stated("not accumulated in 16 bits", narrow, known("3 5", 4096), arg("3 4096").holding(1), arg("4096 5").holding(1)),
		stated("every bit of f32", f32Only, known("33 33", 1+0x1p-22), arg("33 33").holding(1+0x1p-22), arg("33 33").edited(
			func(at, _ []int, _ float64) float64 { return ref.Truth(at[0] == at[1]) })),
		whole(stated("products of i8 do not saturate", types{dtype.I32}, known("2 2", 516128, -520192, -520192, 524288),
			arg("2 32").edited(func(at, _ []int, _ float64) float64 { return float64(127 - 255*at[0]) }), arg("32 2").holding(127, -128))),
	}
}
