package nn

import (
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// PoolOptions describes the windows of a pooling op on x [N, C, size...], which
// has one to three axes of size. Each slice has a value for each of those, or
// one for all. Only Kernel is required.
type PoolOptions struct {
	// Stride defaults to Kernel, Dilation to 1, and Padding to none.
	Kernel, Stride, Padding, Dilation []int
	// Ceil keeps a last window that runs past the padding, unless it starts past the image.
	Ceil bool
	// ExcludePadding makes AvgPool divide by the number of taps inside the image.
	ExcludePadding bool
}

// window returns the windows on x, or nil if the op has failed.
func (opts *PoolOptions) window(s tensor.Scope, x tensor.Tensor) *backend.Sliding {
	if !checkImage(s, x) {
		return nil
	}
	if len(opts.Kernel) == 0 {
		s.Fail(tensor.ErrArgument, "the options must give a kernel")
		return nil
	}
	rank, stride := x.Rank()-2, opts.Stride
	if len(stride) == 0 {
		stride = opts.Kernel
	}
	var window *backend.Sliding
	kernel, err := (&backend.Sliding{Rank: rank}).PerAxis("kernel", opts.Kernel, 1)
	if err == nil {
		window, err = backend.NewSliding(kernel[:rank], stride, opts.Padding, opts.Dilation)
	}
	if err != nil {
		s.Fail(tensor.ErrArgument, "%v", err)
		return nil
	}
	after := window.Padding
	for axis := 0; opts.Ceil && axis < rank; axis++ {
		after[axis] = max(after[axis], min(after[axis]+window.Stride[axis], window.Reach(axis, 1))-1)
	}
	if err := window.Fit(x.Shape()[2:], after); err != nil {
		s.Fail(tensor.ErrShape, "%v", err)
		return nil
	}
	return window
}

func checkImage(s tensor.Scope, x tensor.Tensor) bool {
	switch {
	case !s.Check(1, x):
	case x.Rank() < 3 || x.Rank() > 2+backend.MaxSpatial:
		s.Fail(tensor.ErrShape, "x must be [N C size...], of rank 3 to 5, not %d", x.Rank())
	case !x.DType().IsFloat():
		s.Fail(tensor.ErrDType, "it needs a floating dtype, not %v", x.DType())
	default:
		return true
	}
	return false
}

// MaxPool returns the greatest element of each window, or NaN if it holds one.
// Padding counts as -Inf. The gradient goes to the first greatest element.
func MaxPool(s tensor.Scope, x tensor.Tensor, opts PoolOptions) tensor.Tensor {
	window := opts.window(s, x)
	if window == nil {
		return s.Failed()
	}
	if s.Tracks(x) {
		return maxPoolTracked(s, x, tensor.Tensor{}, window)
	}
	return maxPool(s, x, window)
}

// firstGreatest returns the position of the greatest along axis 2, which it keeps.
func firstGreatest(s tensor.Scope, taps tensor.Tensor) tensor.Tensor {
	return tensor.Unsqueeze(s, tensor.ArgMax(s, taps, 2), 2)
}

func maxPool(s tensor.Scope, x tensor.Tensor, window *backend.Sliding) tensor.Tensor {
	if y, done := tensor.Fuse(s, backend.Params{Op: backend.MaxPool, Sliding: window}, x); done {
		return y
	}
	c := s.Child()
	defer c.Close()
	taps := unfold(c, x, window, math.Inf(-1))
	y := tensor.Gather(c, taps, 2, firstGreatest(c, taps))
	return tensor.Reshape(s, y, planes(x.Dim(0), x.Dim(1), window, window.Positions)...)
}

var (
	// isGreatest takes a tap, its window's greatest, and whether the tap is inside the image.
	isGreatest = formula.New("max pool hit", formula.Mask(2).Select(arg0.Eq(arg1).Or(arg0.Ne(arg0)), formula.Const(0)).Ne(formula.Const(0)))
	// nextPlace takes a tap's place along the axes so far, its step and its
	// window's start along the next axis, and that axis's size. Padding is at -1.
	nextPlace = func() *formula.Program {
		at := arg1.Add(arg2)
		inside := arg0.Ge(formula.Const(0)).And(at.Ge(formula.Const(0))).And(at.Lt(param0))
		return formula.New("max pool place", inside.Select(arg0.Mul(param0).Add(at), formula.Const(-1)))
	}()
	isInside = formula.New("max pool inside", arg0.Ge(formula.Const(0)))
)

// MaxPoolWithIndices is MaxPool, and also returns where each result comes from: the
// row-major position (I64) in its plane of x of the first NaN, or else of the
// first greatest element. A window that is all padding gives -1.
func MaxPoolWithIndices(s tensor.Scope, x tensor.Tensor, opts PoolOptions) (y, indices tensor.Tensor) {
	defer compose.Settle(s, &y, &indices)
	if !s.CheckSeveral(1, x) {
		return y, indices
	}
	window := opts.window(s, x)
	if window == nil {
		return y, indices
	}
	if !s.Tracks(x) {
		return maxPoolWithIndices(s, x, window)
	}
	c := s.Child()
	defer c.Close()
	y, indices = maxPoolWithIndices(c, tensor.Detach(c, x), window)
	return maxPoolTracked(s, x, y, window), c.Keep(indices)
}

func maxPoolWithIndices(s tensor.Scope, x tensor.Tensor, window *backend.Sliding) (y, indices tensor.Tensor) {
	if y, indices, done := tensor.FuseIndexed(s, backend.Params{Op: backend.MaxPoolIndex, Sliding: window}, x); done {
		return y, indices
	}
	c := s.Child().On(x.Device())
	defer c.Close()
	y = maxPool(s, x, window)
	taps, places := unfold(c, x, window, math.Inf(-1)), tapPlaces(c, window)
	hits := tensor.Map(c, isGreatest, taps, tensor.Reshape(c, y, x.Dim(0), x.Dim(1), 1, volume(window, window.Positions)), tensor.Map(c, isInside, places))
	indices = tensor.Gather(c, tensor.Expand(c, places, taps.Shape()...), 2, firstGreatest(c, hits))
	return y, tensor.Reshape(s, indices, y.Shape()...)
}

// tapPlaces returns the place in a plane of each tap of each window, as [taps, positions].
func tapPlaces(s tensor.Scope, w *backend.Sliding) tensor.Tensor {
	along := func(axis, count, start, step int) tensor.Tensor {
		shape := [2 * backend.MaxSpatial]int{1, 1, 1, 1, 1, 1}
		shape[axis] = count
		return tensor.Reshape(s, tensor.Arange(s, dtype.I64, float64(start), float64(start+count*step), float64(step)), shape[:2*w.Rank]...)
	}
	places := tensor.Zeros(s, dtype.I64)
	for axis := range w.Rank {
		steps, starts := along(axis, w.Kernel[axis], 0, w.Dilation[axis]), along(w.Rank+axis, w.Positions[axis], -w.Padding[axis], w.Stride[axis])
		places = tensor.MapWith(s, nextPlace, []float64{float64(w.Size[axis])}, places, steps, starts)
	}
	return tensor.Reshape(s, places, volume(w, w.Kernel), volume(w, w.Positions))
}

// AvgPool returns the mean of each window. Padding counts as zeros, unless ExcludePadding is set.
func AvgPool(s tensor.Scope, x tensor.Tensor, opts PoolOptions) tensor.Tensor {
	window := opts.window(s, x)
	if window == nil {
		return s.Failed()
	}
	if !opts.Ceil && !opts.ExcludePadding {
		return sumPool(s, x, window, 1/float64(volume(window, window.Kernel)))
	}
	c := s.Child().On(x.Device())
	defer c.Close()
	counted := *window
	for axis := 0; !opts.ExcludePadding && axis < window.Rank; axis++ {
		counted.Size[axis], counted.Padding[axis] = window.Size[axis]+2*window.Padding[axis], 0
	}
	counts := sumPool(c, tensor.Ones(c, x.DType().Wide(), planes(1, 1, window, counted.Size)...), &counted, 1)
	return round(s, tensor.Div(c, sumPool(c, widen(c, x), window, 1), counts), x.DType())
}

// sumPool returns the sum of each window, times a scale.
func sumPool(s tensor.Scope, x tensor.Tensor, window *backend.Sliding, scale float64) tensor.Tensor {
	if y, done := tensor.Fuse(s, backend.Params{Op: backend.SumPool, Sliding: window, Scale: scale}, x); done {
		return y
	}
	// It is a depthwise convolution, whose every weight is the same.
	c := s.Child().On(x.Device())
	defer c.Close()
	w := *window
	w.Groups = max(x.Dim(1), 1)
	params, weights := backend.Params{Op: backend.Conv, Sliding: &w}, tensor.Full(c, x.DType().Wide(), scale, planes(x.Dim(1), min(x.Dim(1), 1), &w, w.Kernel)...)
	if x.DType() == weights.DType() {
		return convolve(s, params, x, weights, tensor.Tensor{})
	}
	return tensor.Cast(s, convolve(c, params, widen(c, x), weights, tensor.Tensor{}), x.DType())
}

// maxAdaptive bounds AdaptiveAvgPool's sizes, since it lists each window's elements on the host.
const maxAdaptive = 1 << 24

// AdaptiveAvgPool averages x [N, C, n...] to [N, C, size...]. Along each axis,
// result i is the mean of the elements from floor(i n/size) up to
// ceil((i+1) n/size). There is a size, from 1 to 2^24, for each axis or for all.
func AdaptiveAvgPool(s tensor.Scope, x tensor.Tensor, size ...int) tensor.Tensor {
	if !checkImage(s, x) {
		return s.Failed()
	}
	w := backend.Sliding{Rank: x.Rank() - 2}
	to, err := w.PerAxis("size", size, 1)
	if err != nil {
		return s.Fail(tensor.ErrArgument, "%v", err)
	}
	for axis := range w.Rank {
		if n := x.Dim(2 + axis); n < 1 || len(size) == 0 || to[axis] > 1 && max(n, to[axis]) > maxAdaptive {
			return s.Fail(tensor.ErrShape, "axis %d and the size given for it must both be from 1 to 2^24: it has %d elements", 2+axis, n)
		}
	}
	c := s.Child().On(x.Device())
	defer c.Close()
	if volume(&w, to) == 1 {
		return tensor.Reshape(s, tensor.Mean(c, x, []int{2, 3, 4}[:w.Rank]...), planes(x.Dim(0), x.Dim(1), &w, to)...)
	}
	var tables [backend.MaxSpatial]*tapTable
	y := x
	for axis := range w.Rank {
		if to[axis] == 1 && x.Dim(2+axis) > 1 { // which may be too long to list
			y = tensor.Unsqueeze(c, tensor.Mean(c, widen(c, y), 2+axis), 2+axis)
		}
		tables[axis] = adaptiveTaps(max(y.Dim(2+axis), 1), to[axis])
	}
	if y.DType() == x.DType() {
		return resampledAxes(s, y, tables[:w.Rank])
	}
	return round(s, resampledAxes(c, y, tables[:w.Rank]), x.DType())
}

func adaptiveTaps(from, to int) *tapTable {
	t := newTapTable(from, to, min(from/to+2, from))
	for i := range to {
		lo, hi := i*from/to, ((i+1)*from+to-1)/to
		for tap := range hi - lo {
			t.set(i, tap, lo+tap, 1/float64(hi-lo))
		}
	}
	return t
}
