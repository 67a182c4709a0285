package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/formula"
)

// A sliding is the plan of Unfold or Fold. In its pictures the groups are the
// batch and the images are the planes, which leaves the channels for taps that
// move together. A task has a box of what is written.
type sliding[T kernel.Number] struct {
	*engine[T]
	// windows has the first tap, and the others are tapStrides apart.
	image, windows picture
	tapStrides     point
	settings
	fill T
	grid grid
}

var overlapAdd = formula.New("overlap and add", formula.Arg(0).Add(formula.Arg(1)))

func slidingNeeds(in *backend.Instr) backend.Needs {
	if in.Op == backend.Fold {
		return backend.Needs{Dense: backend.Out(0), Wide: backend.AllOperands}
	}
	return backend.Needs{Dense: backend.AllOperands, Wide: backend.AllOperands}
}

// planesOf returns the picture of an operand's first two axes, and of so many last ones.
func planesOf(o *backend.Operand, rank int) picture {
	p := picture{first: o.Host(), dtype: o.DType}
	p.size.set(o.Shape[o.Rank-rank:o.Rank], 1)
	p.strides.set(o.Strides[o.Rank-rank:o.Rank], 0)
	p.size[groupAxis], p.size[imageAxis], p.strides[groupAxis], p.strides[imageAxis] = o.Shape[0], o.Shape[1], o.Strides[0], o.Strides[1]
	return p
}

func (s *sliding[T]) run(e *engine[T]) error {
	image, windows, written, w := &e.in.In[0], &e.in.Out[0], &s.windows, e.in.Sliding
	if s.engine, s.fill = e, 0; e.in.Op == backend.Fold {
		image, windows, written = windows, image, &s.image
	} else {
		s.fill = T(e.in.Scalars[0])
	}
	s.image, s.windows = planesOf(image, w.Rank), planesOf(windows, w.Rank)
	s.tapStrides.set(windows.Strides[2:2+w.Rank], 0)
	s.setWindows(w)
	// A box of the image is at least a few windows wide, since each that touches it costs a call.
	var margin point
	for axis := windowAxis; axis < axes && e.in.Op == backend.Fold; axis++ {
		margin[axis] = s.stride[axis] - 1
	}
	s.grid = grid{written.size, ones, ones}
	work := max(windows.Len(), image.Len())
	s.grid.limit(groupAxis, 4*taskWork/ceilDiv(work, written.size[groupAxis]))
	for work > 4*taskWork*s.grid.parts.volume() && s.grid.halve(&margin, 8) {
		continue
	}
	return e.parallel(s, s.grid.parts.volume())
}

func (s *sliding[T]) Task(task int, local *pool.Local) {
	own, seen := s.grid.box(task), s.image.box
	var ev evaluator[T]
	if s.in.Op == backend.Fold {
		seen = own
		s.fillBox(&s.image, own, &s.fill)
		ev.start(s.engine, local, overlapAdd, nil, finishTile)
	}
	var tap point
	for tap[windowAxis] = 0; tap[windowAxis] < s.kernel[windowAxis]; tap[windowAxis]++ {
		for tap[lineAxis] = 0; tap[lineAxis] < s.kernel[lineAxis] && !s.cancelled(); tap[lineAxis]++ {
			for tap[pixelAxis] = 0; tap[pixelAxis] < s.kernel[pixelAxis]; {
				tap[pixelAxis] += s.slide(&ev, own, &seen, &tap)
			}
		}
	}
}

// fewTaps is the most that move faster one at a time, since together they make matrices too small to repay a visit.
const fewTaps = 4

// slide moves a tap, and those after it along the last axis that are in the seen part of the image at
// the same positions. No two of those reach one element. It returns how many it moved.
func (s *sliding[T]) slide(ev *evaluator[T], own box, seen *box, tap *point) (taps int) {
	windows, image, corner, offset := s.windows, s.image, point{}, 0
	taps = s.kernel[pixelAxis] - tap[pixelAxis]
	if stride := s.stride[pixelAxis]; stride > 1 && min(taps, stride) <= fewTaps {
		taps = 1
	}
	for axis := windowAxis; axis < axes; axis++ {
		origin, stride := tap[axis]*s.dilation[axis]-s.padding[axis], s.stride[axis]
		// first returns the first position at which the tap has reached an element.
		first := func(element int) int {
			position := ceilSigned(element-origin, stride)
			if axis == pixelAxis {
				taps = min(taps, ceilDiv(element-origin-(position-1)*stride, s.dilation[axis]))
			}
			return min(max(position, 0), windows.size[axis])
		}
		image.span(axis, first(seen.from[axis]), first(seen.end(axis)))
		corner[axis], offset = image.from[axis]*stride+origin, offset+tap[axis]*s.tapStrides[axis]
		image.strides[axis] *= stride
	}
	windows.first = unsafe.Add(windows.first, s.dtype.Bytes(offset))
	windows.size[channelAxis], windows.strides[channelAxis] = taps, s.tapStrides[pixelAxis]
	image.size[channelAxis], image.strides[channelAxis], own.size[channelAxis] = taps, s.dilation[pixelAxis]*s.image.strides[pixelAxis], taps
	if image.size.volume() > 0 {
		image.first = s.image.at(&corner)
	}
	if s.in.Op == backend.Unfold {
		s.pad(&windows, &own, &image, &s.fill)
		copyBox(&windows, &image, own)
		return taps
	}
	var t sweep
	copy(own.from[windowAxis:], image.from[windowAxis:])
	copy(own.size[windowAxis:], image.size[windowAxis:])
	t.each([]*picture{&image, &windows}, own, finishTile, func(rows, columns int) {
		switch dst, src := t.blocks[0], t.blocks[1]; {
		case dst.across == 1 && src.across == 1 && columns >= kernel.MaxLanes:
			s.addRows(dst, dst, src, rows, columns)
		case dst.across > 1:
			for row := range rows {
				addApart((*T)(dst.at(row, 0).first), (*T)(src.at(row, 0).first), dst.across, src.across, columns)
			}
		default:
			ev.bind(0, dst, rows, columns)
			ev.bind(1, src, rows, columns)
			ev.run(dst, rows, columns, 0)
		}
	})
	return taps
}

// addApart adds n values to others that are not neighbours, which is faster than gathering them for a kernel.
//
//go:noinline
func addApart[T kernel.Number](dst, src *T, to, from, n int) {
	for i := range n {
		*advance(dst, i*to) += *advance(src, i*from)
	}
}
