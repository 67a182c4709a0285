package tensor

import (
	"slices"

	"github.com/weft/weft/backend"
)

// Stack joins tensors of one shape along a new axis, at the given place in the result.
func Stack(s Scope, axis int, parts ...Tensor) Tensor {
	if _, ok := s.beginAll(len(parts), parts); !ok {
		return s.Failed()
	}
	c := s.Child()
	defer c.Close()
	raised := make([]Tensor, len(parts))
	for i, part := range parts {
		if !part.hasShape(parts[0].layout.Dims()) {
			return s.Fail(ErrShape, "shapes differ: %v and %v", parts[0].dims(), part.dims())
		}
		raised[i] = Unsqueeze(c, part, axis)
	}
	return Concat(s, axis, raised...)
}

// Split returns views of consecutive parts of x along an axis. Their sizes must
// add up to the axis's. There is a result for each size, even if the op fails.
func Split(s Scope, x Tensor, axis int, sizes ...int) []Tensor {
	parts := make([]Tensor, len(sizes))
	if _, ok := s.begin(1, &x); ok && s.noDestination("it has a result for each size") && s.axis(&axis, &x) {
		s.into = 0
		s.split(parts, x, axis, sizes)
	}
	for i := range parts {
		parts[i] = s.finish(&parts[i], s.Err() == nil)
	}
	return parts
}

func (s Scope) split(parts []Tensor, x Tensor, axis int, sizes []int) {
	at, whole := 0, x.Dim(axis)
	for i, size := range sizes {
		if size < 0 || size > whole-at {
			at = -1
			break
		}
		parts[i] = Slice(s, x, axis, at, at+size)
		at += size
	}
	if at != whole {
		s.Fail(ErrShape, "the sizes %v do not add up to axis %d of %v", copyOf(sizes), axis, x.dims())
	}
}

// Flip returns a copy of x in reverse order along each of the axes.
func Flip(s Scope, x Tensor, axes ...int) Tensor {
	dev, ok := s.begin(1, &x)
	if !ok {
		return s.Failed()
	}
	set, ok := s.axisSet(axes, &x)
	for axis, size := range x.layout.Dims() {
		if size <= 1 {
			set &^= 1 << axis
		}
	}
	if set &= 1<<x.layout.Rank - 1; !ok || set == 0 {
		return Clone(s, x)
	}
	c := s.Child().On(dev)
	defer c.Close()
	tp := s.root.pauseTape()
	y, ok := c.flip(x, int(set))
	return s.round(c.recordAs(tp, ok, step{backward: flipBackward, params: backend.Params{Axes: int(set)}}, &y, x), x.dtype)
}

// flip reverses the axes that have a bit in set.
func (s Scope) flip(x Tensor, set int) (y Tensor, ok bool) {
	if !x.dtype.IsCoded() {
		if !s.resultLike(&y, x.device, x.dtype, &x) {
			return y, false
		}
		runs := s.wholeRuns(&x)
		for axis, size := range x.layout.Dims() {
			if set>>axis&1 != 0 {
				runs[axis][0] = backend.Run{Len: size, From: size - 1, Step: -1}
			}
		}
		if result := s.remap(&y, &x, 0); result != declined {
			return y, result == issued
		}
		Free(y)
	}
	y, ok = x, true
	for axis := range x.layout.Rank {
		if set>>axis&1 != 0 && ok {
			y, ok = s.reverse(y, axis)
		}
	}
	return y, ok
}

// wholeRuns sets the runs of the next remap to those that copy x, and returns them.
func (s Scope) wholeRuns(x *Tensor) *backend.Runs {
	runs := &s.root.issue.runs
	for axis, size := range x.layout.Dims() {
		runs[axis] = [3]backend.Run{{Len: size, Step: 1}}
	}
	return runs
}

// remap offers the instruction of that name.
func (s Scope) remap(y, x *Tensor, constant float64) outcome {
	if s.root.unfused {
		return declined
	}
	return s.dispatch(&backend.Params{Op: backend.Remap, Runs: &s.root.issue.runs}, &instruction{[]float64{constant}, []*Tensor{y}, []*Tensor{x}})
}

// reverse flips x along an axis. The copy lies in memory as x does.
func (s Scope) reverse(x Tensor, axis int) (y Tensor, ok bool) {
	size := x.layout.Shape[axis]
	index := s.count(size-1, -1, size)
	if x.dtype.IsCoded() {
		y = IndexSelect(s, x, axis, index)
		return y, y.Err() == nil
	}
	index.layout = backend.Layout{Rank: x.layout.Rank, Shape: x.layout.Shape}
	index.layout.Strides[axis] = 1
	ok = index.Err() == nil && s.resultLike(&y, x.device, x.dtype, &x) && s.run(&backend.Params{Op: backend.Gather, Axis: axis}, &y, &x, &index)
	return y, ok
}

func flipBackward(s Scope, b *Backward) {
	axes := make([]int, 0, MaxRank)
	for axis := range MaxRank {
		if b.step.params.Axes>>axis&1 != 0 {
			axes = append(axes, axis)
		}
	}
	b.Give(0, Flip(s, b.Grad, axes...))
}

// Roll moves x along an axis by shift positions, and what leaves one end enters at the other.
func Roll(s Scope, x Tensor, axis, shift int) Tensor {
	if _, ok := s.begin(1, &x); !ok || !s.axis(&axis, &x) {
		return s.Failed()
	}
	size := x.Dim(axis)
	if size == 0 {
		return Clone(s, x)
	}
	cut := (size - shift%size) % size
	if s.Tracks(x) {
		return rollTaped(s, x, axis, cut)
	}
	c := s.Child()
	defer c.Close()
	return Concat(s, axis, Slice(c, x, axis, cut, size), Slice(c, x, axis, 0, cut))
}

// rollTaped rolls the gradient back, where that of two slices would be cleared and added to.
func rollTaped(s Scope, x Tensor, axis, cut int) Tensor {
	return Custom(s, func(s Scope) (Tensor, []Tensor) { return Roll(s, x, axis, -cut), nil },
		func(s Scope, b *Backward) { b.Give(0, Roll(s, b.Grad, axis, cut)) }, x)
}

// Repeat returns x laid end to end so many times along each axis. Further counts,
// at the front, add axes. Unlike [Expand], it copies.
func Repeat(s Scope, x Tensor, counts ...int) Tensor {
	if _, ok := s.begin(1, &x); !ok {
		return s.Failed()
	}
	if len(counts) < x.Rank() || len(counts) > MaxRank {
		return s.Fail(ErrShape, "%v needs from %d to %d counts, not %v", x.dims(), x.Rank(), MaxRank, copyOf(counts))
	}
	padRank(&x.layout, len(counts))
	c := s.Child()
	defer c.Close()
	// Each repeated axis gets a broadcast one before it. One copy serves as many as there is room for.
	shape := x.Shape()
	for axis, count := range slices.Backward(counts) {
		if count == 1 {
			continue
		}
		full := x.Rank() == MaxRank
		if x = c.repeat(x, shape, axis, count, 0); full {
			x = Reshape(c, x, shape...)
		}
	}
	return Reshape(s, Clone(c, x), shape...)
}

// RepeatInterleave returns x with each position along an axis repeated count times in a row.
func RepeatInterleave(s Scope, x Tensor, axis, count int) Tensor {
	if _, ok := s.begin(1, &x); !ok || !s.axis(&axis, &x) {
		return s.Failed()
	}
	padRank(&x.layout, 1)
	c := s.Child()
	defer c.Close()
	shape := x.Shape()
	x = c.repeat(x, shape, axis, count, 1)
	return Contiguous(s, Reshape(c, Clone(c, x), shape...))
}

// repeat returns x with a broadcast axis of count repeats, just before (0) or after (1) the given one,
// and multiplies that entry of shape. The later axes of x may be split.
func (s Scope) repeat(x Tensor, shape []int, axis, count, after int) Tensor {
	if _, ok := s.begin(1, &x); !ok {
		return s.Failed()
	}
	if count < 0 || count > maxElements/max(shape[axis], 1) {
		return s.Fail(ErrArgument, "axis %d of %v cannot be repeated %d times", axis, copyOf(shape), count)
	}
	at := axis + after
	if x.Rank() == MaxRank { // make room
		before := backend.Layout{Rank: at, Shape: x.layout.Shape}
		x, at = Reshape(s, x, before.Len(), x.Len()/max(before.Len(), 1)), 1
	}
	shape[axis] *= count
	return Expand(s, Unsqueeze(s, x, at), slices.Insert(x.Shape(), min(at, x.Rank()), count)...)
}
