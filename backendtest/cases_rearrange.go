package backendtest

import (
	"fmt"
	"slices"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/tensor"
)

// Sizes of "b m n": few planes and many, narrow and wide, and then more than a tile or a task has.
var (
	planeSizes  = []string{"b=2 m=4 n=5", "b=9", "b=5 m=19 n=37", "b=4 m=70 n=4"}
	largePlanes = []string{"b=3 m=131 n=263", "b=1 m=4 n=20011", "b=1201 m=5 n=9", "b=1201 m=4 n=4"}
)

func rearrangeCases() []opCase {
	moves := func(name string, call call, want reference) opCase {
		return opCase{
			name: name, types: copied, in: operands{arg("b m n")}, sizes: planeSizes, large: largePlanes,
			call: call, want: want, match: exact, fused: true,
		}
	}
	flip := func(axes ...int) opCase {
		return moves(fmt.Sprint("tensor.Flip, axes ", axes), func(s scope, x tensors) tensor.Tensor { return tensor.Flip(s, x[0], axes...) },
			func(x arrays) ref.Array {
				return ref.Generate(x[0].DType, x[0].Shape, func(at []int) float64 {
					at = slices.Clone(at)
					for _, axis := range axes {
						at[axis] = x[0].Shape[axis] - 1 - at[axis]
					}
					return x[0].At(at...)
				})
			})
	}
	pad := func(name string, opts tensor.PadOptions, source func(i, size int) int, widths ...int) opCase {
		c := moves("tensor.Pad, "+name, func(s scope, x tensors) tensor.Tensor { return tensor.Pad(s, x[0], widths, opts) },
			func(x arrays) ref.Array { return padded(x[0], widths, opts.Value, source) })
		if opts.Mode != tensor.PadConstant {
			c.nonEmpty, c.types = "b m n", f32Only
		}
		return c
	}
	return []opCase{
		flip(0, 2), flip(1),
		pad("constant", tensor.PadOptions{Value: 7}, func(i, _ int) int { return i }, 1, 9, 2, 0, 0, 1),
		pad("reflect", tensor.PadOptions{Mode: tensor.PadReflect}, func(i, size int) int { return min(max(i, -i), 2*(size-1)-i) }, 3, 1, 2, 3),
		pad("replicate", tensor.PadOptions{Mode: tensor.PadReplicate}, func(i, size int) int { return min(max(i, 0), size-1) }, 9, 2, 0, 1, 2, 1),
		pad("circular", tensor.PadOptions{Mode: tensor.PadCircular}, func(i, size int) int { return (i + size) % size }, 0, 0, 4, 1, 1, 0),
	}
}

// padded reads each position where source says, or the value if that is outside x.
func padded(x ref.Array, widths []int, value float64, source func(i, size int) int) ref.Array {
	shape, before := slices.Clone(x.Shape), make([]int, len(x.Shape))
	for i := 0; i < len(widths); i += 2 {
		axis := len(shape) - 1 - i/2
		shape[axis], before[axis] = shape[axis]+widths[i]+widths[i+1], widths[i]
	}
	from := make([]int, len(shape))
	return ref.Generate(x.DType, shape, func(at []int) float64 {
		for axis, size := range x.Shape {
			if from[axis] = source(at[axis]-before[axis], size); from[axis] < 0 || from[axis] >= size {
				return value
			}
		}
		return x.At(from...)
	})
}
