package nn

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/internal/resample"
	"github.com/weft/weft/tensor"
)

// ResizeMode says how Resize finds values between elements.
type ResizeMode uint8

// The modes.
const (
	// ResizeNearest copies the element where the new one begins.
	ResizeNearest ResizeMode = iota
	// ResizeNearestExact copies the element under the new one's centre.
	ResizeNearestExact
	// ResizeLinear is PyTorch's linear, bilinear and trilinear.
	ResizeLinear
	// ResizeCubic is PyTorch's bicubic, along any number of axes.
	ResizeCubic
)

// maxResized bounds the axes of Resize, which works out its weights on the host.
const maxResized = 1 << 26

// ResizeOptions configures Resize. It needs a Size or a Scale, which has a value for each axis, or one for all.
type ResizeOptions struct {
	Size []int
	// Scale multiplies the size, which is then rounded down.
	Scale []float64
	Mode  ResizeMode
	// AlignCorners lines up the centres of the first and last elements, instead of their outer edges.
	AlignCorners bool
	// Antialias widens the filter when shrinking, as Pillow does, so that every element counts.
	Antialias bool
	// Cubic is the coefficient of Keys' filter, from -1 to 0. Zero means -0.75, or with Antialias -0.5.
	Cubic float64
}

// Resize is PyTorch's interpolate: it resamples x [N, C, size...] along one to three
// axes, each of 1 to 2^26 elements. The nearest modes take any plain dtype.
// If the channels of an image lie last in memory, so do the result's.
func Resize(s tensor.Scope, x tensor.Tensor, opts ResizeOptions) tensor.Tensor {
	if !s.Check(1, x) || !opts.check(s, x) {
		return s.Failed()
	}
	rank := x.Rank() - 2
	var sizes [backend.MaxSpatial]int
	var steps [backend.MaxSpatial]float64
	for axis := range rank {
		if sizes[axis], steps[axis] = opts.measure(axis, x.Dim(2+axis)); min(sizes[axis], x.Dim(2+axis)) < 1 || max(sizes[axis], x.Dim(2+axis)) > maxResized {
			return s.Fail(tensor.ErrShape, "the sizes before and after must be from 1 to 2^26: %v with size %v and scale %v", x.Shape(), slices.Clone(opts.Size), slices.Clone(opts.Scale))
		}
	}
	var tables [backend.MaxSpatial]*tapTable
	for axis := range rank {
		tables[axis] = opts.table(x.Dim(2+axis), sizes[axis], steps[axis])
	}
	if x.DType().IsFloat() {
		return resampledAxes(s, x, tables[:rank])
	}
	c := s.Child()
	defer c.Close()
	for axis, t := range tables[:rank] {
		x = tensor.IndexSelect(c, x, 2+axis, tensor.From(c.On(x.Device()), t.index))
	}
	return round(s, x, x.DType())
}

func (opts *ResizeOptions) check(s tensor.Scope, x tensor.Tensor) bool {
	given, interpolates := len(opts.Size)+len(opts.Scale), opts.Mode >= ResizeLinear
	switch {
	case x.Rank() < 3 || x.Rank() > 2+backend.MaxSpatial:
		s.Fail(tensor.ErrShape, "x must be [N C size...], with 1 to 3 sizes, not %v", x.Shape())
	case given != 1 && given != x.Rank()-2 || len(opts.Size) > 0 && len(opts.Scale) > 0:
		s.Fail(tensor.ErrArgument, "give a size or a scale, with 1 or %d values, not %v and %v", x.Rank()-2, slices.Clone(opts.Size), slices.Clone(opts.Scale))
	case opts.Mode > ResizeCubic:
		s.Fail(tensor.ErrArgument, "there is no mode %d", opts.Mode)
	case x.DType().IsCoded() || interpolates && !x.DType().IsFloat():
		s.Fail(tensor.ErrDType, "it needs a floating dtype, or for the nearest modes any plain one, not %v", x.DType())
	case !interpolates && (opts.AlignCorners || opts.Antialias):
		s.Fail(tensor.ErrArgument, "only the linear and cubic modes align corners or antialias")
	case opts.AlignCorners && opts.Antialias:
		s.Fail(tensor.ErrArgument, "antialiasing is defined only for corners that are not aligned")
	case opts.Cubic != 0 && (opts.Mode != ResizeCubic || !(opts.Cubic >= -1 && opts.Cubic < 0)):
		s.Fail(tensor.ErrArgument, "a cubic coefficient is from -1 to 0, and for the cubic mode: %v", opts.Cubic)
	default:
		return true
	}
	return false
}

// measure returns the new size of an axis, and how many old elements apart the new ones are.
func (opts *ResizeOptions) measure(axis, from int) (to int, step float64) {
	if len(opts.Size) > 0 {
		to = opts.Size[axis%len(opts.Size)]
		step = float64(from) / float64(to)
	} else if scale := opts.Scale[axis%len(opts.Scale)]; scale > 0 {
		to, step = int(min(float64(from)*scale, maxResized+1)), 1/scale
	}
	if opts.AlignCorners {
		step = float64(from-1) / float64(max(to-1, 1))
	}
	return to, step
}

// table returns the taps of one axis.
func (opts *ResizeOptions) table(from, to int, step float64) *tapTable {
	filter := resample.Linear
	if opts.Mode == ResizeCubic && opts.Antialias {
		filter = resample.Cubic(cmp.Or(opts.Cubic, -0.5))
	} else if opts.Mode == ResizeCubic {
		filter = resample.Cubic(cmp.Or(opts.Cubic, -0.75))
	}
	switch {
	case opts.Mode < ResizeLinear:
		return nearestTaps(from, to, step, opts.Mode == ResizeNearestExact)
	case opts.Antialias:
		return averagingTaps(from, to, step, filter)
	}
	t := newTapTable(from, to, 2*int(filter.Radius))
	for i := range to {
		at := (float64(i)+0.5)*step - 0.5
		if opts.AlignCorners {
			at = float64(i) * step
		}
		first := int(math.Floor(at)) + 1 - t.taps/2
		if past := at - float64(first); opts.Mode == ResizeLinear && first >= 0 && first+1 < from { // as below, but sooner
			t.set(i, 0, first, 1-past)
			t.set(i, 1, first+1, past)
			continue
		}
		for tap := range t.taps { // the edges are repeated outward
			t.set(i, tap, min(max(first+tap, 0), from-1), filter.Weight(at-float64(first+tap)))
		}
	}
	return t
}

func nearestTaps(from, to int, step float64, centred bool) *tapTable {
	t := newTapTable(from, to, 1)
	for i := range to {
		at := float64(i)
		if centred {
			at += 0.5
		}
		// Where an edge falls exactly between elements, PyTorch's float32 decides which is taken.
		if at *= float64(float32(step)); max(from, to) < 1<<23 {
			at = float64(float32(at))
		}
		t.set(i, 0, min(int(at), from-1), 1)
	}
	return t
}

func averagingTaps(from, to int, step float64, filter resample.Filter) *tapTable {
	t := newTapTable(from, to, min(int(2*filter.Radius*max(step, 1))+2, from))
	buffer := make([]float64, 0, t.taps)
	for i := range to {
		first, weights := filter.Average(buffer, from, step, i)
		for tap, w := range weights {
			t.set(i, tap, first+tap, w)
		}
	}
	return t
}
