package backendtest

import (
	"fmt"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// index is an operand of positions along the axis n.
func index(axes string, dt dtype.DType) operand { return arg(axes).of(dt).into("n") }

var (
	indexSizes = []string{"m=3 n=7 k=11", "m=1 n=1 k=1", "m=67 n=3 k=2", "m=2 n=300 k=65", "m=1 n=2 k=130"}
	largeIndex = []string{"m=131 n=257 k=521"}

	embedding = opCase{
		name: "nn.Embedding", types: floats, in: operands{index("2 k", dtype.I32), arg("n m").weight()},
		sizes: indexSizes, large: largeIndex, nonEmpty: "n", match: exact,
		call: call2(nn.Embedding), want: func(x arrays) ref.Array { return ref.IndexSelect(x[1], 0, x[0]) },
	}
)

func gather(name string, dts types, axis int, in ...operand) opCase {
	return opCase{
		name: "tensor.Gather, " + name, types: dts, in: in, sizes: indexSizes, nonEmpty: "n", match: exact,
		call: func(s scope, x tensors) tensor.Tensor { return tensor.Gather(s, x[0], axis, x[1]) },
		want: func(x arrays) ref.Array { return ref.Gather(x[0], axis, x[1]) },
	}
}

func indexSelect(name string, dts types, axis int, in ...operand) opCase {
	return opCase{
		name: "tensor.IndexSelect, " + name, types: dts, in: in, sizes: indexSizes, nonEmpty: "n", match: exact,
		call: func(s scope, x tensors) tensor.Tensor { return tensor.IndexSelect(s, x[0], axis, x[1]) },
		want: func(x arrays) ref.Array { return ref.IndexSelect(x[0], axis, x[1]) },
	}
}

func scatter(name string, dts types, axis int, in ...operand) opCase {
	return opCase{
		name: "tensor.Scatter, " + name, types: dts, in: in, sizes: indexSizes, nonEmpty: "n", match: exact,
		call: func(s scope, x tensors) tensor.Tensor { return tensor.Scatter(s, x[0], axis, x[1], x[2]) },
		want: func(x arrays) ref.Array { return ref.Scatter(x[0], axis, x[1], x[2], false) },
	}
}

func scatterAdd(name string, dts types, axis int, in ...operand) opCase {
	return opCase{
		name: "tensor.ScatterAdd, " + name, types: dts, in: in, sizes: indexSizes, nonEmpty: "n", terms: "k",
		call: func(s scope, x tensors) tensor.Tensor { return tensor.ScatterAdd(s, x[0], axis, x[1], x[2]) },
		want: func(x arrays) ref.Array { return ref.Scatter(x[0], axis, x[1], x[2], true) },
	}
}

func indexCases() (cases []opCase) {
	rows := operands{arg("m n"), index("m k", dtype.I64), arg("m k")}
	columns := operands{arg("n m"), index("k m", dtype.I32), arg("k m")}
	// The index is smaller than the others along every other axis.
	middle := operands{arg("3 n 5"), index("2 k 4", dtype.I64), arg("4 k 6")}
	scalars := operands{arg(""), arg("").of(dtype.I64).holding(0), arg("")}
	for _, op := range []struct {
		build func(string, types, int, ...operand) opCase
		types types
		count int
	}{{gather, plain, 2}, {scatter, plain, 3}, {scatterAdd, numbers, 3}} {
		alongRows, alongColumns := op.build("rows", op.types, -1, rows[:op.count]...), op.build("columns", copied, 0, columns[:op.count]...)
		alongRows.large, alongColumns.large = largeIndex, largeIndex
		cropped := op.build("a smaller index", f32Only, 1, middle[:op.count]...)
		cropped.sizes = []string{"n=7 k=11"}
		cases = append(cases, alongRows, alongColumns, cropped, alongRows.with("scalars", f32Only, "k=1", scalars[:op.count]...))
		cases = append(cases, outOfRange(alongRows, 1)...)
	}
	// These count down, up, not at all, and up again, as a flip or a padding does.
	inRuns := operands{arg("m n"), index("k", dtype.I64).edited(func(at, _ []int, _ float64) float64 {
		return float64([]int{24 - at[0], at[0] - 17, 40, at[0] - 60}[at[0]/20])
	}), arg("m k")}
	cases = append(cases, indexSelect("the last axis", nil, 1).with("in runs", copied, "m=9 n=41 k=77", inRuns[:2]...))
	bySlices := func(name string, op func(scope, tensor.Tensor, int, tensor.Tensor, tensor.Tensor) tensor.Tensor, byElements opCase) opCase {
		byElements.name = name
		c := byElements.with("in runs", copied, "m=9 n=41 k=77", inRuns...)
		c.call = func(s scope, x tensors) tensor.Tensor { return op(s, x[0], 1, x[1], x[2]) }
		c.want = func(x arrays) ref.Array {
			return byElements.want(arrays{x[0], ref.Generate(dtype.I64, x[2].Shape, func(at []int) float64 { return x[1].Data[at[1]] }), x[2]})
		}
		return c
	}
	cases = append(cases, bySlices("tensor.IndexCopy", tensor.IndexCopy, scatter("", nil, 1)), bySlices("tensor.IndexAdd", tensor.IndexAdd, scatterAdd("", nil, 1)))
	selected := indexSelect("rows", plain, 0, arg("n m"), index("k", dtype.I64))
	return append(append(cases, outOfRange(embedding, 0)...),
		selected, embedding,
		selected.with("by a scalar", f32Only, "n=7", arg("n 5"), index("", dtype.I32)),
		indexSelect("the last axis, by a matrix", copied, 1, arg("m n"), index("2 k", dtype.I32)),
		indexSelect("a middle axis", copied, 1, arg("2 n m"), index("k", dtype.I32)),
		gather("rows", nil, 1).with("special values", floats, "n=43", arg("2 n").holding(specials()...), index("2 200", dtype.I32)),
		scatterAdd("rows", nil, 1).with("not accumulated in 16 bits", narrow, "k=3000",
			arg("1 2").holding(0), arg("1 k").of(dtype.I32).holding(1), arg("1 k").holding(1)),
	)
}

// outOfRange returns variations on a case, in which the last element of the index
// operand is just past the axis, negative, or in range only in its low 32 bits.
func outOfRange(c opCase, operand int) (cases []opCase) {
	for _, bad := range []struct {
		dt dtype.DType
		at float64
	}{{dtype.I32, 7}, {dtype.I64, 7}, {dtype.I32, -1}, {dtype.I64, -1}, {dtype.I32, 1<<31 - 1}, {dtype.I64, 1<<32 + 1}} {
		wrong := c.with(fmt.Sprintf("%v index %.0f of 7", bad.dt, bad.at), f32Only, "m=3 n=7 k=11", c.in...)
		wrong.fails, wrong.in[operand] = tensor.ErrIndex, c.in[operand].of(bad.dt).edited(func(at, shape []int, v float64) float64 {
			if at[0] == shape[0]-1 && at[1] == shape[1]-1 {
				return bad.at
			}
			return v
		})
		cases = append(cases, wrong)
	}
	return cases
}
