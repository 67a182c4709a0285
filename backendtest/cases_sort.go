package backendtest

import (
	"fmt"
	"slices"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// sorted checks one of the two results of Sort.
func sorted(name string, axis int, descending, positions bool) opCase {
	return opCase{
		name: "tensor.Sort, " + name, types: numbers, in: operands{arg("m n")}, sizes: rowSizes, match: exact, noDestination: true,
		call: func(s scope, x tensors) tensor.Tensor {
			values, order := tensor.Sort(s, x[0], axis, tensor.SortOptions{Descending: descending})
			if positions {
				return order
			}
			return values
		},
		want: func(x arrays) ref.Array {
			y := ref.Along(x[0], axis, func(row []float64) {
				before := slices.Clone(row)
				for to, from := range ref.Order(before, descending) {
					if row[to] = before[from]; positions {
						row[to] = float64(from)
					}
				}
			})
			if positions {
				return y.As(dtype.I64)
			}
			return y
		},
	}
}

func sortCases() (cases []opCase) {
	for _, c := range []opCase{
		sorted("values", -1, false, false), sorted("positions", -1, false, true),
		sorted("descending values", -1, true, false), sorted("descending positions", -1, true, true),
	} {
		// The zeros of both signs are equal, and so keep their order.
		cases = append(cases, c, c.with("special values and ties", floats, "", arg("2 150").among(nan, -nan, inf, -inf, 0, minusZero, 1, -1)))
	}
	ties := sorted("positions of ties", -1, false, true)
	ties.types, ties.in, ties.large = copied, operands{arg("m n").within(0, 50)}, []string{"m=1 n=20011", "m=131 n=257"}
	columns := sorted("positions along columns", 0, true, true)
	columns.types, columns.in = copied, operands{arg("n 2 m").among(1, 2, 3, 4, 5)}
	cases = append(cases, ties, columns, columns.with("scalar", f32Only, "", arg("")),
		sorted("positions along a middle axis", 1, false, true).with("of tiny planes", copied, "", arg("263 5 3")))

	top := topK(5)
	top.large = []string{"m=2 n=50021", "m=1 n=70001", "m=67 n=1031"}
	return append(cases, top, topK(100).with("most of a row", f32Only, "", arg("2 131")),
		topK(70).with("ties", copied, "", arg("2 2111").among(0, 1, 1, 1, 1, 1, 1, 1)),
		topK(40).with("special values", floats, "", arg("3 1300").edited(sprinkled)),
		topK(3).with("more NaNs than places", floats, "", arg("2 1500").among(nan, inf, 0, 0, 0, 1, 1, 1)),
		topK(7).with("a short row of special values", floats, "", arg("9 29").among(nan, inf, -0x1p63, -inf, -inf, -inf, -inf, -inf, 0, minusZero)),
		topK(9).with("nearly all -Inf", floats, "", arg("2 1500").edited(replacing(1, before(1496), -inf))))
}

// topK checks the positions that TopK finds, from which it gathers its values.
func topK(k int) opCase {
	return opCase{
		name: fmt.Sprint("tensor.TopK, ", k), types: numbers, in: operands{arg("m n")}, sizes: []string{"m=3 n=37", "n=5", "n=300"},
		nonEmpty: "n", fused: true, noDestination: true,
		call: func(s scope, x tensors) tensor.Tensor {
			_, positions := tensor.TopK(s, x[0], -1, k)
			return positions
		},
		want: func(x arrays) ref.Array {
			order, n := sorted("", -1, true, true).want(x), x[0].Shape[1]
			return ref.Generate(dtype.I64, []int{x[0].Shape[0], k}, func(at []int) float64 { return order.Data[at[0]*n+at[1]] })
		},
	}
}
