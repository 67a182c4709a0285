package backendtest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// A convolution is one arrangement of windows. Its sizes name b images, c
// channels in and o out, and then cg and og in a group.
type convolution struct {
	name         string
	size, kernel []int
	nn.ConvOptions
	channels [][2]int
}

func (v convolution) slide() ref.Slide {
	rank := len(v.size)
	w := ref.Slide{Size: v.size, Groups: cmp.Or(v.Groups, 1)}
	w.Window = fullWindow(rank, v.kernel, v.Stride, v.Padding, v.Dilation)
	padded := slices.Clone(v.size)
	for axis := range v.PaddingAfter {
		padded[axis] += v.PaddingAfter[axis] - w.Padding[axis]
	}
	w.Positions = w.Taps(padded)[rank:]
	return w
}

// base returns what the cases of v share. An element of the result sums k products.
func (v convolution) base(op string) opCase {
	c, groups := opCase{name: op + ", " + v.name, types: floats, terms: "k", fused: true, nonEmpty: "c o cg og k"}, v.slide().Groups
	for _, n := range v.channels {
		k := max(n[0], n[1]) / groups * ref.Count(v.kernel)
		c.sizes = append(c.sizes, fmt.Sprintf("b=2 c=%d o=%d cg=%d og=%d k=%d", n[0], n[1], n[0]/groups, n[1]/groups, k))
	}
	if ref.Count(v.size) > 100 { // only the first size is small
		c.types, c.sizes, c.large = f32Only, c.sizes[:1], c.sizes[1:]
	}
	return c
}

func (v convolution) operands() (image, weights, positions operand) {
	return arg("b c " + spelled(v.size)), arg("o cg " + spelled(v.kernel)).weight(), arg("b o " + spelled(v.slide().Positions))
}

func (v convolution) forward() opCase {
	c, w := v.base("nn.Conv"), v.slide()
	image, weights, _ := v.operands()
	c.in = operands{image, weights, arg("o")}
	c.call = func(s scope, x tensors) tensor.Tensor {
		opts := v.ConvOptions
		opts.With = x[3:]
		return nn.Conv(s, x[0], x[1], x[2], opts)
	}
	c.want = func(x arrays) ref.Array { return w.Conv(x[0], x[1], x[2]) }
	return c
}

// then returns the forward case followed by a formula, of which f is the definition.
func (v convolution) then(name string, program *formula.Program, f func([]float64) float64, others ...operand) opCase {
	v.Then = program
	return v.forward().but(name, func(c *opCase) {
		sums := c.want
		c.in = slices.Concat(c.in, others)
		c.want = func(x arrays) ref.Array { return ref.Map(f, append(arrays{sums(x)}, x[3:]...)...) }
	})
}

// cases returns the convolution and its two adjoints.
func (v convolution) cases() []opCase {
	w, forward, opts := v.slide(), v.forward(), v.ConvOptions
	image, weights, positions := v.operands()
	for axis, size := range v.size {
		after := slices.Concat(v.PaddingAfter, w.Padding)[axis]
		reach := (w.Positions[axis]-1)*w.Stride[axis] + (v.kernel[axis]-1)*w.Dilation[axis] + 1
		opts.OutputPadding = append(opts.OutputPadding, size+w.Padding[axis]+after-reach)
	}
	transpose := v.base("nn.ConvTranspose")
	transpose.in = operands{positions, weights, arg("c")}
	transpose.call = func(s scope, x tensors) tensor.Tensor { return nn.ConvTranspose(s, x[0], x[1], x[2], opts) }
	transpose.want = func(x arrays) ref.Array { return w.ConvTranspose(x[0], x[1], x[2]) }
	byWeights := forward.but("gradient of the weights", func(c *opCase) {
		c.in, c.call = operands{image, weights, absent, positions}, gradientOf(c.call, 1)
		c.terms = fmt.Sprint("b ", ref.Count(w.Positions))
		c.large = append(slices.Clone(c.large), fmt.Sprint("b=", 1+1100/ref.Count(w.Positions))) // a sum that is shared
		c.want = func(x arrays) ref.Array { return w.ConvWeights(x[0], x[3]) }
	})
	return []opCase{forward, channelsLast(forward), transpose, channelsLast(transpose), byWeights, channelsLast(byWeights)}
}

func convCases() (all []opCase) {
	type options = nn.ConvOptions
	few, one := [][2]int{{3, 5}, {16, 32}}, []int{1}
	padded := convolution{"3 by 3", []int{5, 7}, []int{3, 3}, options{Padding: one}, [][2]int{{3, 5}, {1, 1}, {16, 32}, {5, 70}}}
	pointwise := convolution{"pointwise", []int{3, 6}, []int{1, 1}, options{}, [][2]int{{3, 5}, {32, 80}, {1031, 16}}}
	for _, v := range []convolution{
		padded, pointwise,
		{"causal", []int{19}, []int{4}, options{Padding: []int{6}, PaddingAfter: []int{0}, Dilation: []int{2}}, few},
		{"strides that skip", []int{23}, []int{2}, options{Stride: []int{5}, Padding: []int{3}}, few},
		{"every setting", []int{8, 11}, []int{2, 3}, options{Stride: []int{2, 3}, Padding: []int{1, 2}, Dilation: []int{3, 2}, Groups: 3}, [][2]int{{6, 9}, {3, 6}, {6, 72}}},
		{"depthwise", []int{6, 5}, []int{3, 3}, options{Stride: []int{1, 2}, Padding: one, Groups: 19}, [][2]int{{19, 19}}},
		{"depthwise in whole vectors", []int{12}, []int{3}, options{Groups: 80}, [][2]int{{80, 80}}},
		{"three axes", []int{3, 4, 5}, []int{2, 1, 3}, options{Stride: []int{1, 2, 2}, Padding: []int{1, 0, 1}, Dilation: []int{2, 1, 1}}, few},
	} {
		all = append(all, v.cases()...)
	}

	// These are big enough to be shared among threads, and for Winograd's method.
	wide := convolution{"3 by 3, wide", []int{9, 14}, []int{3, 3}, options{Padding: one}, [][2]int{{2, 3}, {40, 80}, {32, 35}}}
	all = append(all, wide.cases()...)
	residual := formula.New("residual", x0.Add(x1).Max(formula.Const(0)))
	rectified := func(v []float64) float64 { return relu(v[0] + v[1]) }
	for _, v := range []convolution{padded, wide, pointwise} {
		_, _, like := v.operands()
		for _, c := range []opCase{
			v.then("ReLU", nn.ReLUFormula, func(v []float64) float64 { return relu(v[0]) }),
			v.then("a residual and ReLU", residual, rectified, like),
			v.then("a gate for each channel", formula.New("gate", x0.Mul(x1.Sigmoid())), func(v []float64) float64 { return v[0] * sigmoid(v[1]) }, arg("o 1 1")),
		} {
			all = append(all, c, channelsLast(c))
		}
	}
	// These fill a GPU's large tiles, and have sums that it splits.
	all = append(all, convolution{"many tiles", []int{16, 16}, []int{1, 2}, options{PaddingAfter: []int{0, 1}, Groups: 32}, [][2]int{{32, 32}, {32, 32 * 65}}}.forward())
	all = append(all, convolution{"long depthwise", []int{300}, []int{3}, options{Groups: 9}, [][2]int{{9, 9}}}.cases()...)
	all = append(all, convolution{"a stride that shares a factor with the dilation", []int{17}, []int{5}, options{Stride: []int{4}, Dilation: []int{2}, Padding: one}, few}.cases()...)
	deep := convolution{"deep", []int{4}, []int{32}, options{Padding: []int{16}}, [][2]int{{2, 3}, {40, 6}}}
	signal, taps, like := deep.operands()
	all = append(all, deep.then("a residual and ReLU", residual, rectified, like),
		deep.forward().with("q8_0 weights", f32Only, "b=2 c=3 cg=3 o=5 k=96", signal, taps.of(dtype.Q8_0), absent))
	strided := convolution{"strided", []int{7, 6}, []int{3, 2}, options{Stride: []int{2}, Then: residual}, few}
	all = append(all, strided.cases()[2].but("a residual and ReLU", func(c *opCase) {
		sums, opts := c.want, strided.ConvOptions
		c.in = append(c.in, arg("b c 7 6"))
		c.call = func(s scope, x tensors) tensor.Tensor {
			opts.With = x[3:]
			return nn.ConvTranspose(s, x[0], x[1], x[2], opts)
		}
		c.want = func(x arrays) ref.Array { return ref.Map(rectified, sums(x), x[3]) }
	}))
	plain := padded.forward()
	image, weights, _ := padded.operands()
	return append(all,
		plain.with("bf16 weights and no bias", f32Only, plain.sizes[3], image, weights.of(dtype.BF16), absent),
		plain.with("special values", floats, plain.sizes[0], image.edited(sprinkled), weights.among(-1, 0.5, 1, 2), absent),
	)
}
