package backendtest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/tensor"
)

// windowed returns the cases of Unfold and Fold for one window over axes of the given sizes.
func windowed(name string, w tensor.Window, sizes ...int) []opCase {
	full := fullWindow(len(sizes), w.Kernel, w.Stride, w.Padding, w.Dilation)
	image := func(shape []int) operands { return operands{arg("b c " + spelled(shape))} }
	return []opCase{
		{
			name: "tensor.Unfold, " + name, types: floats, in: image(sizes), sizes: []string{"b=2 c=3"}, match: exact,
			call: func(s scope, x tensors) tensor.Tensor { return tensor.Unfold(s, x[0], w) },
			want: func(x arrays) ref.Array { return ref.Unfold(x[0], full, w.Fill) },
		},
		{
			name: "tensor.Fold, " + name, types: floats, in: image(full.Taps(sizes)), sizes: []string{"b=2 c=3"},
			call: func(s scope, x tensors) tensor.Tensor { return tensor.Fold(s, x[0], w, sizes...) },
			want: func(x arrays) ref.Array { return ref.Fold(x[0], full, sizes) },
		},
	}
}

func windowCases() []opCase {
	type window = tensor.Window
	padded := windowed("3 by 3, padded", window{Kernel: []int{3, 3}, Padding: []int{1}}, 5, 9)
	for i := range padded {
		padded[i].large = []string{"b=3 c=67"}
	}
	return slices.Concat(padded,
		windowed("one axis", window{Kernel: []int{4}}, 37),
		windowed("strides that skip", window{Kernel: []int{2}, Stride: []int{5}, Padding: []int{3}, Fill: -inf}, 23),
		windowed("only padding", window{Kernel: []int{2}, Padding: []int{2}, Fill: 0.5}, 0),
		windowed("one position", window{Kernel: []int{3, 4}}, 3, 4),
		windowed("every setting", window{Kernel: []int{2, 3}, Stride: []int{2, 3}, Padding: []int{1, 2}, Dilation: []int{3, 2}, Fill: 7}, 8, 11),
		windowed("three axes", window{Kernel: []int{2, 1, 3}, Stride: []int{1, 2, 2}, Padding: []int{1, 0, 1}, Dilation: []int{2, 1, 1}}, 3, 4, 5),
	)
}

func spelled(sizes []int) string { return strings.Trim(fmt.Sprint(sizes), "[]") }

// perAxis spells out a setting that has one value for all axes, or none.
func perAxis(given []int, usual, rank int) []int {
	if len(given) == 0 {
		given = []int{usual}
	}
	return slices.Repeat(given, rank/len(given))
}

// fullWindow returns a window over so many axes, with the usual value for each setting that is not given.
func fullWindow(rank int, kernel, stride, padding, dilation []int) ref.Window {
	return ref.Window{Kernel: perAxis(kernel, 1, rank), Stride: perAxis(stride, 1, rank), Padding: perAxis(padding, 0, rank), Dilation: perAxis(dilation, 1, rank)}
}
