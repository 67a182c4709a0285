package nn

import (
	"cmp"
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

// ConvOptions configures Conv and ConvTranspose. Each slice has a value for
// each axis of the kernel, or one for all, or none for the default.
type ConvOptions struct {
	// Stride and Dilation default to 1, and Padding, which is zeros, to none.
	Stride, Padding, Dilation []int
	// PaddingAfter is the padding at the end of each axis, and defaults to
	// Padding. A causal convolution has Dilation (k-1) before and 0 after.
	PaddingAfter []int
	// OutputPadding lengthens the end of ConvTranspose's result. It is less
	// than the stride or the dilation.
	OutputPadding []int
	// Groups cuts the channels into parts that do not mix. Zero means 1, and
	// the number of channels makes a depthwise convolution.
	Groups int
	// Then, if not nil, is a formula that follows with no pass over memory and
	// no rounding, as in LinearMap. Its operand 0 is the convolution's result,
	// and With, which broadcast to that, are the others.
	Then *formula.Program
	With []tensor.Tensor
}

// Conv correlates x [N, in, size...] with w [out, in/groups, kernel...] along
// one to three axes, and adds a bias [out] that may be the zero Tensor. It
// gives [N, out, positions...], where along each axis
//
//	positions = (padding + size + paddingAfter - dilation (kernel-1) - 1) / stride + 1.
//
// On the CPU it is fastest for an x whose channels lie last in memory, as after
// Permute of [N, size..., in], and its result then lies so too. The weights may
// be narrower than x, and are fastest when they come from tensor.Pack.
// Weights of 3 by 3 may take Winograd's method, which rounds a few times more.
func Conv(s tensor.Scope, x, w, bias tensor.Tensor, opts ConvOptions) tensor.Tensor {
	window, after := opts.window(s, x, w)
	if window == nil {
		return s.Failed()
	}
	if len(opts.OutputPadding) > 0 {
		return s.Fail(tensor.ErrArgument, "only a transposed convolution has output padding")
	}
	if err := window.Fit(x.Shape()[2:], after); err != nil {
		return s.Fail(tensor.ErrShape, "%v", err)
	}
	if isLinear(window, x, w) {
		return pointwise(s, x, w, bias, opts)
	}
	return convolve(s, backend.Params{Op: backend.Conv, Sliding: window, Program: opts.Then}, x, w, bias, opts.With...)
}

// isLinear reports whether a convolution only mixes the channels of each pixel, and they lie last in memory.
func isLinear(window *backend.Sliding, x, w tensor.Tensor) bool {
	for axis := range window.Rank {
		if window.Kernel[axis] > 1 || window.Stride[axis] > 1 || window.Positions[axis] != window.Size[axis] {
			return false
		}
	}
	return window.Groups == 1 && x.Dim(1) == w.Dim(1) && x.Strides()[1] == 1 && volume(window, window.Size) > 1 && w.IsContiguous() && !w.DType().IsCoded()
}

// pointwise is Conv as a Linear, which spends less on each pixel.
func pointwise(s tensor.Scope, x, w, bias tensor.Tensor, opts ConvOptions) tensor.Tensor {
	c := s.Child()
	defer c.Close()
	shape := slices.Replace(slices.Clone(x.Shape()), 1, 2, w.Dim(0))
	var others []tensor.Tensor
	for _, other := range opts.With {
		others = append(others, channelsLast(c, tensor.Expand(c, other, shape...)))
	}
	y := LinearMap(c, channelsLast(c, x), tensor.Reshape(c, w, w.Dim(0), w.Dim(1)), bias, opts.Then, others...)
	return channelsSecond(s, y)
}

// channelsLast returns a view of x [N, C, size...] as [N, size..., C].
func channelsLast(s tensor.Scope, x tensor.Tensor) tensor.Tensor {
	return tensor.Permute(s, x, append([]int{0, 2, 3, 4}[:max(x.Rank()-1, 0)], 1)...)
}

// channelsSecond is the inverse of channelsLast.
func channelsSecond(s tensor.Scope, x tensor.Tensor) tensor.Tensor {
	return tensor.Permute(s, x, []int{0, -1, 1, 2, 3}[:x.Rank()]...)
}

// ConvTranspose is the adjoint of Conv, for x [N, in, positions...] and
// w [in, out/groups, kernel...], plus a bias [out] that may be the zero Tensor.
// It gives [N, out, size...], where along each axis
//
//	size = (positions-1) stride + dilation (kernel-1) + 1 - padding - paddingAfter + outputPadding.
func ConvTranspose(s tensor.Scope, x, w, bias tensor.Tensor, opts ConvOptions) tensor.Tensor {
	window, after := opts.window(s, x, w)
	if window == nil {
		return s.Failed()
	}
	extra, err := window.PerAxis("output padding", opts.OutputPadding, 0)
	if err != nil {
		return s.Fail(tensor.ErrArgument, "%v", err)
	}
	for axis := range copy(window.Positions[:], x.Shape()[2:]) {
		if most := max(window.Stride[axis], window.Dilation[axis]); extra[axis] >= most {
			return s.Fail(tensor.ErrArgument, "the output padding %d must be less than the stride or the dilation, %d", extra[axis], most)
		}
		window.Size[axis] = window.Reach(axis, window.Positions[axis]) - window.Padding[axis] - after[axis] + extra[axis]
		if window.Positions[axis] < 1 || window.Size[axis] < 1 {
			return s.Fail(tensor.ErrShape, "axis %d of x, of size %d, gives no result once the padding is removed", 2+axis, x.Dim(2+axis))
		}
	}
	return convolve(s, backend.Params{Op: backend.ConvTranspose, Sliding: window, Program: opts.Then}, x, w, bias, opts.With...)
}

// window returns the windows of a convolution, without their sizes, and the
// padding after each axis. It returns nil if the op has failed.
func (opts *ConvOptions) window(s tensor.Scope, x, w tensor.Tensor) (window *backend.Sliding, after [backend.MaxSpatial]int) {
	if !s.Check(2, x, w) {
		return nil, after
	}
	if x.Rank() != w.Rank() || x.Rank() < 3 || x.Rank() > 2+backend.MaxSpatial {
		s.Fail(tensor.ErrShape, "x [N C size...] and w must have one rank, from 3 to 5, not %d and %d", x.Rank(), w.Rank())
		return nil, after
	}
	window, err := backend.NewSliding(w.Shape()[2:], opts.Stride, opts.Padding, opts.Dilation)
	if err == nil {
		if after = window.Padding; len(opts.PaddingAfter) > 0 {
			after, err = window.PerAxis("padding after", opts.PaddingAfter, 0)
		}
	}
	switch {
	case err != nil:
		s.Fail(tensor.ErrArgument, "%v", err)
	case opts.Groups < 0:
		s.Fail(tensor.ErrArgument, "the number of groups is negative: %d", opts.Groups)
	case opts.Then == nil && len(opts.With) > 0:
		s.Fail(tensor.ErrArgument, "With holds operands for Then, which is nil")
	case slices.ContainsFunc(opts.With, tensor.Tensor.IsZero):
		s.Fail(tensor.ErrArgument, "With holds the zero Tensor")
	default:
		window.Groups = cmp.Or(opts.Groups, 1)
		return window, after
	}
	return nil, after
}

// convolve runs a Conv or a ConvTranspose.
func convolve(s tensor.Scope, params backend.Params, x, w, bias tensor.Tensor, others ...tensor.Tensor) tensor.Tensor {
	operands := append(append(make([]tensor.Tensor, 0, 5), x, w, bias), others...)
	if s.Tracks(operands...) {
		return convolveTracked(s, params, x, w, bias, others)
	}
	if y, done := tensor.Fuse(s, params, operands...); done {
		return y
	}
	c := s.Child()
	defer c.Close()
	window, n := params.Sliding, x.Dim(0)
	groups, positions, depth := window.Groups, volume(window, window.Positions), w.Dim(1)*volume(window, window.Kernel)
	y := widen(c, x)
	weights := tensor.Reshape(c, as(c, w, y.DType()), groups, w.Dim(0)/groups, depth)
	if params.Op == backend.Conv {
		y = tensor.MatMul(c, weights, tensor.Reshape(c, unfold(c, y, window, 0), n, groups, depth, positions))
		y = tensor.Reshape(c, y, planes(n, w.Dim(0), window, window.Positions)...)
	} else {
		y = tensor.MatMul(c, tensor.Transpose(c, weights, 1, 2), tensor.Reshape(c, y, n, groups, w.Dim(0)/groups, positions))
		y = fold(c, y, groups*w.Dim(1), window)
	}
	if !bias.IsZero() {
		bias = tensor.Reshape(c, bias, planes(1, bias.Len(), window, [...]int{1, 1, 1})...)
	}
	return round(s, epilogue(c, y, bias, params.Program, others), x.DType())
}
