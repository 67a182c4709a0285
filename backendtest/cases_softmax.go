package backendtest

import (
	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func softmaxCases() []opCase {
	return append(softmaxes("nn.Softmax", nn.Softmax, ref.Softmax), softmaxes("nn.LogSoftmax", nn.LogSoftmax, ref.LogSoftmax)...)
}

func softmaxes(name string, op func(scope, tensor.Tensor, int) tensor.Tensor, f func(row []float64)) []opCase {
	along := func(name, axes string, axis int) opCase {
		return opCase{
			// The spread leaves a long row some results well above the tolerance.
			name: name, types: floats, in: operands{arg(axes).within(-20, 20)}, sizes: rowSizes, fused: true,
			call: callAlong(op, axis), want: func(x arrays) ref.Array { return ref.Along(x[0], axis, f) },
		}
	}
	rows := along(name, "m n", -1)
	rows.large = []string{"m=131 n=521", "m=1 n=50021", "m=9001 n=5"}
	middle := along(name+", a middle axis", "2 n m", 1)
	middle.large = []string{"n=47 m=1031", "n=256 m=67", "n=100 m=21", "n=257 m=67"}
	onlyLast := func(at, shape []int, v float64) float64 {
		if at[1] < shape[1]-1-at[0] {
			return -inf
		}
		return v
	}
	return []opCase{
		rows,
		middle,
		middle.with("many tiny planes", floats, "", arg("1031 5 3").within(-20, 20)),
		middle.with("special values", floats, "", arg("2 40 67").edited(sprinkled)),
		rows.with("nearly level", floats, "", arg("2 3 5 37")),
		rows.with("scalar", f32Only, "", arg("")),
		rows.with("special values", floats, "", arg("8 300").edited(sprinkled)),
		rows.with("short rows of special values", floats, "", arg("37 5").among(nan, inf, -inf, -inf, -inf, -inf, 0, 1, 2, 3, -10000, 10000)),
		rows.with("only the last are finite", floats, "", arg("3 1031").edited(onlyLast)),
		rows.with("far above zero", floats, "", arg("3 37").within(9990, 10000)),
		rows.with("far below zero", floats, "", arg("3 37").within(-10000, -9990)),
		rows.with("far apart", floats, "", arg("3 37").within(-30000, 30000)),
	}
}
