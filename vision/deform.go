package vision

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// DeformConvOptions configures DeformConv. Each slice has a value for each axis, or one for both, or none for the default.
type DeformConvOptions struct {
	// Stride and Dilation default to 1, and Padding to none.
	Stride, Padding, Dilation []int
	// Mask [N, offsetGroups kH kW, H', W'], if given, multiplies each sample.
	Mask tensor.Tensor
}

// mostPixels is how many float32 can number.
const mostPixels = 1 << 24

// cornerOf takes an offset and a place, down and then across, and an image's height and
// width. It numbers the pixel that they lead to, or one past the last if that is outside.
var cornerOf = func() *formula.Program {
	y, x, height, width, zero := arg(0).Floor().Add(arg(1)), arg(2).Floor().Add(arg(3)), formula.Param(0), formula.Param(1), formula.Const(0)
	inside := y.Ge(zero).And(y.Lt(height)).And(x.Ge(zero)).And(x.Lt(width))
	return formula.New("corner", inside.Select(y.Mul(width).Add(x), height.Mul(width)))
}()

// bilinear takes four corners, the offsets down and across, and a mask.
var bilinear = func() *formula.Program {
	between := func(a, b, offset formula.Expr) formula.Expr { return a.Add(b.Sub(a).Mul(offset.Sub(offset.Floor()))) }
	return formula.New("bilinear", between(between(arg(0), arg(1), arg(5)), between(arg(2), arg(3), arg(5)), arg(4)).Mul(arg(6)))
}()

// DeformConv is torchvision's deform_conv2d: nn.Conv of x [N, in, H, W] with
// w [out, in/groups, kH, kW], plus a bias [out] that may be the zero Tensor, where
// each tap is moved by an offset [N, offsetGroups kH kW 2, H', W'], down and then
// across. Samples are bilinear, and read zero outside the image. The shapes
// give both numbers of groups. An image has at most 2^24 pixels.
func DeformConv(s tensor.Scope, x, offset, w, bias tensor.Tensor, opts DeformConvOptions) tensor.Tensor {
	window := opts.window(s, x, offset, w, bias)
	if window == nil {
		return s.Failed()
	}
	c := s.Child().On(x.Device())
	defer c.Close()
	n, channels, out, rows, columns, wide := x.Dim(0), x.Dim(1), w.Dim(0), offset.Dim(2), offset.Dim(3), x.DType().Wide()
	taps, groups := w.Dim(2)*w.Dim(3), channels/w.Dim(1)
	parts, pixels := offset.Dim(1)/(2*taps), x.Dim(2)*x.Dim(3)

	// A sample is then a row of a table, where each plane ends with a row of zeros.
	table := tensor.Transpose(c, tensor.Reshape(c, compose.Widen(c, x), n*parts, channels/parts, pixels), 1, 2)
	table = tensor.Reshape(c, tensor.Pad(c, table, []int{0, 0, 0, 1}, tensor.PadOptions{}), n*parts*(pixels+1), channels/parts)
	planes := tensor.Reshape(c, tensor.Arange(c, dtype.I64, 0, float64(n*parts*(pixels+1)), float64(pixels+1)), n, parts, 1, 1, 1)
	offsets := tensor.Reshape(c, compose.Widen(c, offset), n, parts, taps, 2, rows, columns)
	mask := tensor.Expand(c, tensor.Ones(c, wide), n, parts, taps, rows, columns)
	if !opts.Mask.IsZero() {
		mask = tensor.Reshape(c, compose.Widen(c, opts.Mask), n, parts, taps, rows, columns)
	}
	tops := compose.Constant(c, places(window, 0), wide, 2, 1, 1, 1, taps, rows, 1)
	lefts := compose.Constant(c, places(window, 1), wide, 2, 1, 1, taps, 1, columns)
	weights := tensor.Permute(c, tensor.Reshape(c, compose.Widen(c, w), groups, out/groups, w.Dim(1), taps), 0, 3, 2, 1)
	weights = tensor.Reshape(c, weights, groups, taps*w.Dim(1), out/groups)

	// Large images go a band of rows at a time, so that the windows are never all in memory.
	var bands []tensor.Tensor
	for lo, each := 0, max(bandSamples/max(n*columns*taps*channels, 1), rows/mostBands, 1); lo < rows && c.Err() == nil; lo += each {
		t, hi := c.Child(), min(lo+each, rows)
		band := func(x tensor.Tensor) tensor.Tensor { return tensor.Slice(t, x, -2, lo, hi) }
		// byPixel turns [... N, parts, taps, rows, columns] into [... N, rows, columns, taps, parts].
		byPixel := func(x tensor.Tensor) tensor.Tensor {
			return tensor.Permute(t, x, []int{0, 1, -5, -2, -1, -3, -4}[7-x.Rank():]...)
		}
		down, across := tensor.Select(t, band(offsets), 3, 0), tensor.Select(t, band(offsets), 3, 1)
		index := tensor.MapWith(t, cornerOf, []float64{float64(x.Dim(2)), float64(x.Dim(3))}, tensor.Detach(t, down), band(tops), tensor.Detach(t, across), lefts)
		corners := tensor.IndexSelect(t, table, 0, byPixel(tensor.Add(t, tensor.Cast(t, index, dtype.I64), planes)))
		var operands []tensor.Tensor
		for corner := range 4 {
			operands = append(operands, tensor.Select(t, tensor.Select(t, corners, 0, corner/2), 0, corner%2))
		}
		for _, v := range []tensor.Tensor{down, across, band(mask)} {
			operands = append(operands, tensor.Unsqueeze(t, tensor.Contiguous(t, byPixel(v)), -1))
		}
		samples := tensor.Reshape(t, tensor.Map(t, bilinear, operands...), n, (hi-lo)*columns, taps, groups, w.Dim(1))
		samples = tensor.Reshape(t, tensor.Permute(t, samples, 0, 3, 1, 2, 4), n, groups, (hi-lo)*columns, taps*w.Dim(1))
		bands = append(bands, tensor.MatMul(c, samples, weights))
		t.Close()
	}
	y := tensor.Concat(c, 2, bands...)
	if !bias.IsZero() {
		y = tensor.Add(c, y, tensor.Reshape(c, compose.Widen(c, bias), groups, 1, out/groups))
	}
	return compose.Round(s, tensor.Reshape(c, tensor.Transpose(c, y, 2, 3), n, out, rows, columns), x.DType())
}

// A band has about bandSamples. Each costs the gradient a pass over the image, so their number is about mostBands at most.
const bandSamples, mostBands = 32 << 10, 8

// places returns [2, taps, positions]: where each tap of each window lies along an axis, and then the places after those.
func places(w *backend.Sliding, axis int) []float64 {
	taps := w.Kernel[0] * w.Kernel[1]
	all := make([]float64, 0, 2*taps*w.Positions[axis])
	for i := range 2 * taps {
		tap := [2]int{i % taps / w.Kernel[1], i % w.Kernel[1]}[axis]
		for position := range w.Positions[axis] {
			all = append(all, float64(position*w.Stride[axis]-w.Padding[axis]+tap*w.Dilation[axis]+i/taps))
		}
	}
	return all
}

// window checks the operands, and returns nil if the op has failed.
func (opts *DeformConvOptions) window(s tensor.Scope, x, offset, w, bias tensor.Tensor) *backend.Sliding {
	if !s.Check(3, x, offset, w, bias, opts.Mask) || !alike(s, x, offset, w, bias, opts.Mask) || !perChannel(s, bias, w.Dim(0)) {
		return nil
	}
	if x.Rank() != 4 || offset.Rank() != 4 || w.Rank() != 4 {
		s.Fail(tensor.ErrShape, "x, the offsets and w must each have 4 axes: %v, %v and %v", x.Shape(), offset.Shape(), w.Shape())
		return nil
	}
	window, err := backend.NewSliding(w.Shape()[2:], opts.Stride, opts.Padding, opts.Dilation)
	if err != nil {
		s.Fail(tensor.ErrArgument, "%v", err)
		return nil
	}
	err = window.Fit(x.Shape()[2:], window.Padding)
	channels, taps := x.Dim(1), w.Dim(2)*w.Dim(3)
	parts := offset.Dim(1) / (2 * taps)
	perTap := func(values int) [4]int {
		return [4]int{x.Dim(0), parts * taps * values, window.Positions[0], window.Positions[1]}
	}
	switch mask := opts.Mask; {
	case err != nil:
		s.Fail(tensor.ErrShape, "%v", err)
	case max(x.Dim(2)*x.Dim(3), window.Positions[0], window.Positions[1]) > mostPixels:
		s.Fail(tensor.ErrShape, "an image has at most 2^24 pixels: %v, and %v windows", x.Shape(), window.Positions[:2])
	case min(channels, w.Dim(1)) == 0 || channels%w.Dim(1) != 0 || w.Dim(0)%(channels/w.Dim(1)) != 0:
		s.Fail(tensor.ErrShape, "x [N in H W] and w [out in/groups kH kW] do not divide into groups: %v and %v", x.Shape(), w.Shape())
	case parts == 0 || channels%parts != 0 || [4]int(offset.Shape()) != perTap(2):
		s.Fail(tensor.ErrShape, "the offsets must be [%d groups·%d %d %d], with groups that divide %d channels, not %v",
			x.Dim(0), 2*taps, window.Positions[0], window.Positions[1], channels, offset.Shape())
	case !mask.IsZero() && (mask.Rank() != 4 || [4]int(mask.Shape()) != perTap(1)):
		s.Fail(tensor.ErrShape, "the mask must be %v, not %v", perTap(1), mask.Shape())
	default:
		return window
	}
	return nil
}
