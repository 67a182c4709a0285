package backendtest

import (
	"fmt"
	"slices"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

// Sizes of "m n", for ops that work along the rows: one thread's worth, a
// subgroup's, a block's, and rows that must be split.
var (
	rowSizes  = []string{"m=5 n=37", "m=1 n=1", "m=67 n=3", "n=16", "n=64", "m=3 n=129", "m=2 n=1031"}
	largeRows = []string{"m=263 n=521", "m=1 n=140003", "m=20011 n=5"}
)

// total is the dtype of sums and products.
func total(dt dtype.DType) dtype.DType {
	if dt.IsFloat() {
		return dt
	}
	return dtype.I64
}

func position(dtype.DType) dtype.DType { return dtype.I64 }

// A reduction is an op that replaces axes by one value.
type reduction struct {
	name   string
	op     func(s scope, x tensor.Tensor, axes ...int) tensor.Tensor
	f      func(run []float64) float64
	types  types
	result resultType
	values operand
	// extreme says that it picks an element, so that it is exact and needs one.
	extreme bool
}

// over is the reduction of some axes, given by name and by number, of an operand.
func (r reduction) over(shape, reduced string, sizes []string, axes ...int) opCase {
	x := r.values
	x.axes = shape
	c := opCase{
		name: fmt.Sprintf("%s, %s of %s", r.name, reduced, shape), types: r.types, in: operands{x}, sizes: sizes,
		call: func(s scope, x tensors) tensor.Tensor { return r.op(s, x[0], axes...) },
		want: func(x arrays) ref.Array { return ref.Reduce(x[0], r.f, axes...).As(r.result(x[0].DType)) },
	}
	if r.extreme {
		c.nonEmpty, c.match = reduced, exact
	} else if r.name != "tensor.Mean" {
		c.terms = reduced
	}
	return c
}

func (r reduction) cases() []opCase {
	rows, columns := r.over("m n", "n", rowSizes, -1), r.over("n m", "n", rowSizes, 0)
	rows.name, columns.name = r.name, r.name+", columns"
	rows.large, columns.large, columns.types = largeRows, largeRows[:1], r.types[:3]
	few := r
	few.types = r.types[:2]
	cases := []opCase{
		rows, columns,
		rows.with("special values", floats, "n=300", arg("8 n").within(0.97, 1.03).edited(sprinkled)),
		rows.with("scalar", few.types, "n=1", arg("")),
		few.over("a n b", "n", []string{"a=3 n=19 b=5", "n=3 b=67", "a=2 n=301 b=3", "a=1 n=2101 b=16"}, 1),
	}
	if r.result(dtype.F32) == dtype.I64 {
		return cases
	}
	return append(cases,
		few.over("n k", "n k", []string{"n=5 k=7", "n=33 k=65"}),
		few.over("n a k b", "n k", []string{"n=3 a=2 k=5 b=7", "k=67 b=2"}, 0, -2),
		few.over("n a k", "n k", []string{"n=5 a=7 k=19", "n=259 a=3 k=5", "n=3 a=11 k=401", "n=2 a=3 k=521"}, 0, 2),
		few.over("a n k", "n k", []string{"a=3 n=5 k=7"}, 2, 1))
}

func oneAxis(op func(scope, tensor.Tensor, int) tensor.Tensor) func(scope, tensor.Tensor, ...int) tensor.Tensor {
	return func(s scope, x tensor.Tensor, axes ...int) tensor.Tensor { return op(s, x, axes[0]) }
}

func scanCase(name string, op func(scope, tensor.Tensor, int) tensor.Tensor, f func([]float64) float64, axis int, dts types, x operand) opCase {
	return opCase{
		name: name, types: dts, in: operands{x}, sizes: rowSizes, terms: "n", call: callAlong(op, axis),
		want: func(x arrays) ref.Array { return ref.Along(x[0], axis, ref.Running(f)).As(total(x[0].DType)) },
	}
}

func reduceCases() (cases []opCase) {
	// Products of long rows stay of the order of one.
	nearOne := arg("m n").within(0.99, 1.01)
	factors := arg("m n").among(1, 1, 1, 2, 3)
	ties := arg("m n").among(-3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7)
	wholes := slices.Concat(integers, types{dtype.Bool})
	sum := reduction{"tensor.Sum", tensor.Sum, ref.Sum, numbers, total, arg(""), false}
	mean := reduction{"tensor.Mean", tensor.Mean, ref.Mean, floats, same, arg("").within(-1, 3), false}
	prod := reduction{"tensor.Prod", tensor.Prod, ref.Prod, floats, total, nearOne, false}
	greatest := reduction{"tensor.Max", tensor.Max, ref.Max, numbers, same, arg(""), true}
	least := reduction{"tensor.Min", tensor.Min, ref.Min, numbers, same, arg(""), true}
	argMax := reduction{"tensor.ArgMax", oneAxis(tensor.ArgMax), ref.ArgMax, numbers, position, arg(""), true}
	argMin := reduction{"tensor.ArgMin", oneAxis(tensor.ArgMin), ref.ArgMin, numbers, position, arg(""), true}
	rows := map[string]opCase{}
	for _, r := range []reduction{sum, mean, prod, greatest, least, argMax, argMin} {
		all := r.cases()
		cases, rows[r.name] = append(cases, all...), all[0]
	}
	late := arg("8 n").edited(sprinkled)
	for _, r := range []reduction{argMax, argMin} {
		cases = append(cases,
			rows[r.name].but("ties", func(c *opCase) { c.in[0], c.large = ties, largeRows[1:2] }),
			r.over("m n 3", "n", []string{"m=1031 n=5"}, 1),
			rows[r.name].with("special values in short rows", floats, "", arg("41 5").among(nan, inf, -inf, 0, minusZero, 1, 1, 2)),
			rows[r.name].but("NaN in late blocks", func(c *opCase) {
				c.types, c.in[0], c.sizes, c.large = f32Only, late, []string{"n=37"}, []string{"n=20011"}
			}))
	}

	cumSum := scanCase("tensor.CumSum", tensor.CumSum, ref.Sum, -1, numbers, arg("m n"))
	cumSum.large = []string{"m=263 n=521", "m=1 n=70001"}
	cumProd := scanCase("tensor.CumProd", tensor.CumProd, ref.Prod, -1, floats, nearOne)
	return append(cases,
		rows[prod.name].with("integers", wholes, "m=5 n=23", factors),
		rows[greatest.name].with("all negative", slices.Concat(floats, signed), "m=5 n=37", arg("m n").within(-100, -1)),
		rows[least.name].with("all positive", numbers, "m=5 n=37", arg("m n").within(1, 100)),
		rows[sum.name].with("not accumulated in 16 bits", narrow, "n=5000", arg("2 n").holding(1)),
		rows[mean.name].with("a sum beyond the range of f16", narrow, "n=1000", arg("2 n").within(500, 700)),
		// One float32 accumulator loses several times the tolerance here.
		rows[sum.name].but("not added in order", func(c *opCase) {
			c.types, c.in[0], c.terms = f32Only, arg("m n").within(0, 1), ""
			c.sizes, c.large = oneSize, []string{"m=2 n=150001"}
		}),
		cumSum, cumProd,
		scanCase("tensor.CumSum, columns", tensor.CumSum, ref.Sum, 0, copied, arg("n m")),
		scanCase("tensor.CumProd, columns", tensor.CumProd, ref.Prod, 0, f32Only, arg("n 2 m").within(0.99, 1.01)),
		scanCase("tensor.CumSum, the middle axis", tensor.CumSum, ref.Sum, -2, copied, arg("")).with("of tiny planes", copied, "m=263 n=5", arg("3 m n 3")),
		cumSum.with("special values", floats, "n=300", late),
		cumSum.with("not accumulated in 16 bits", narrow, "n=5000", arg("n").holding(1)),
		cumSum.with("scalar", copied, "n=1", arg("")),
		cumProd.with("integers", wholes, "m=5 n=23", factors),
	)
}

// mapSumCases add up squared differences, from an operand that is broadcast.
func mapSumCases() []opCase {
	program := formula.New("squared difference", x0.Sub(x1).Mul(x0.Sub(x1)))
	over := func(name, shape, other, summed string, axes ...int) opCase {
		return opCase{
			name: "tensor.MapSum" + name, types: floats, in: operands{arg(shape), arg(other)}, sizes: rowSizes, terms: summed, fused: true,
			call: func(s scope, x tensors) tensor.Tensor { return tensor.MapSum(s, program, axes, x...) },
			want: func(x arrays) ref.Array {
				terms := ref.Map(func(v []float64) float64 { return (v[0] - v[1]) * (v[0] - v[1]) }, x...)
				sums := ref.Reduce(terms, ref.Sum, axes...).As(x[0].DType)
				sums.Shape = slices.Clone(terms.Shape)
				for axis := range sums.Shape {
					if axes == nil || slices.Contains(axes, axis) {
						sums.Shape[axis] = 1
					}
				}
				return sums
			},
		}
	}
	cases := []opCase{
		over("", "m n", "m 1", "n", 1), over(", columns", "m n", "n", "m", 0), over(", everything", "m n", "m n", "m n"),
		over(", around an axis", "m 3 n", "3 1", "m n", 0, 2), over(", the first axis of three", "17 m n", "m 1", "17", 0),
	}
	for i := range cases[:3] {
		cases[i].large = largeRows
	}
	for _, c := range []opCase{over(", a short axis", "m 1 2", "3 2", "3", 1), over(", past two short axes", "m 1 2", "3 2", "m", 0)} {
		c.sizes, c.large = []string{"m=37"}, []string{"m=9001"}
		cases = append(cases, c)
	}
	for i := range cases[1:] {
		cases[1+i].types = f32Only
	}
	return cases
}
