package cpu

import (
	"cmp"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

// A picture is a box of [groups, channels, images, size...] in memory. Its
// strides count elements. A convolution's weights are one too, whose channels
// are the result's and whose images are the input's channels.
type picture struct {
	first unsafe.Pointer
	dtype dtype.DType
	box
	strides point
	// The cut axis may be dealt into runs of so many elements, which are next apart.
	cut, every, next int
}

// outline makes p an operand's picture without its memory, which it may not have yet.
func (p *picture) outline(o *backend.Operand, groups int) {
	*p = picture{dtype: o.DType}
	p.size.set(o.Shape[2:o.Rank], 1)
	p.strides.set(o.Strides[2:o.Rank], 0)
	p.size[groupAxis], p.size[channelAxis], p.size[imageAxis] = groups, o.Shape[1]/groups, o.Shape[0]
	p.strides[groupAxis], p.strides[channelAxis], p.strides[imageAxis] = p.size[channelAxis]*o.Strides[1], o.Strides[1], o.Strides[0]
}

// show makes p an operand's picture.
func (p *picture) show(o *backend.Operand, groups int) {
	p.outline(o, groups)
	p.first = o.Host()
}

// along returns the elements from the start of an axis to so many steps on.
func (p *picture) along(axis, steps int) int {
	if p.every > 0 && axis == p.cut {
		return steps/p.every*p.next + steps%p.every*p.strides[axis]
	}
	return steps * p.strides[axis]
}

func (p *picture) at(where *point) unsafe.Pointer {
	offset := 0
	for axis, from := range p.from {
		offset += p.along(axis, where[axis]-from)
	}
	return unsafe.Add(p.first, offset*p.dtype.Size())
}

// runsAlong reports whether neighbours along an axis are neighbours in memory.
func (p *picture) runsAlong(axis int) bool { return p.strides[axis] == 1 || p.size[axis] == 1 }

// liesAs reports whether two pictures of one shape have one dtype and the same strides.
func (p *picture) liesAs(q *picture) bool {
	same := p.dtype == q.dtype
	for axis, size := range p.size {
		same = same && (size == 1 || p.strides[axis] == q.strides[axis])
	}
	return same
}

// list fills a table with the offsets, in bytes and in row-major order, of so many points that are steps apart.
func (p *picture) list(table []int, count, steps *point) {
	if len(table) == 0 {
		return
	}
	size, done, axis := p.dtype.Size(), 1, pixelAxis
	if table[0] = 0; p.every > 0 {
		for i := range table[:count[axis]] {
			table[i] = p.along(axis, i*steps[axis]) * size
		}
		done, axis = count[axis], axis-1
	}
	for ; axis >= 0; axis-- {
		if count[axis] > 1 {
			repeatOffsets(table[:done*count[axis]], done, steps[axis]*p.strides[axis]*size)
			done *= count[axis]
		}
	}
}

// repeatOffsets fills a table with its first few entries, each time a stride further on.
func repeatOffsets(table []int, few, stride int) {
	first := table[:few]
	if few < 8 {
		for at, offset := range first {
			for ; at < len(table); at, offset = at+few, offset+stride {
				table[at] = offset
			}
		}
		return
	}
	for at, shift := few, stride; at < len(table); at, shift = at+few, shift+stride {
		next := table[at:][:len(first)]
		for i, offset := range first {
			next[i] = offset + shift
		}
	}
}

// An arrangement is a way to lay a picture out in working memory.
type arrangement struct {
	// order has the axes from the outermost. The runs of the cut axis are one more, called runs.
	order      [axes + 1]int8
	cut, every int
	// tight forbids the gaps that keep strides from crowding a cache.
	tight bool
	// narrow, if it is valid, is the dtype in place of the one that is computed in.
	narrow dtype.DType
}

const runs = axes

// innermost has the arrangement that makes an axis contiguous.
var innermost = [axes]arrangement{
	groupAxis:   {order: [...]int8{runs, channelAxis, imageAxis, windowAxis, lineAxis, pixelAxis, groupAxis}},
	channelAxis: {order: [...]int8{runs, imageAxis, windowAxis, lineAxis, pixelAxis, groupAxis, channelAxis}},
	imageAxis:   {order: [...]int8{runs, groupAxis, channelAxis, windowAxis, lineAxis, pixelAxis, imageAxis}},
	pixelAxis:   {order: [...]int8{groupAxis, channelAxis, imageAxis, windowAxis, lineAxis, pixelAxis, runs}},
}

// inPhases makes an axis contiguous. If that is the last, it is the pixels a step apart that are.
func inPhases(axis, step int) arrangement {
	a := innermost[axis]
	if axis == pixelAxis && step > 1 {
		a.cut, a.every = axis, step
	}
	return a
}

// inPanels cuts the groups or the channels into panels, whose rows are the pixels.
func inPanels(axis, width int) arrangement {
	if axis == pixelAxis {
		return arrangement{order: innermost[axis].order, tight: true}
	}
	return arrangement{order: [...]int8{int8(groupAxis + channelAxis - axis), runs, imageAxis, windowAxis, lineAxis, pixelAxis, int8(axis)}, cut: axis, every: width, tight: true}
}

// crowdedStride is the values between rows, or any multiple, that sends them to too few sets of a cache.
const crowdedStride = 256

// arrange makes p a picture of a box, and returns how many values it takes.
func (p *picture) arrange(dt dtype.DType, b *box, how *arrangement) (values int) {
	p.dtype, p.box, p.cut, p.every, values = cmp.Or(how.narrow, dt), *b, how.cut, how.every, 1
	for i := axes; i >= 0; i-- {
		axis, size, stride := int(how.order[i]), 1, &p.next
		switch {
		case axis != runs:
			if size, stride = b.size[axis], &p.strides[axis]; how.every > 0 && axis == how.cut {
				size = how.every
			}
		case how.every > 0:
			size = ceilDiv(b.size[how.cut], how.every)
		}
		if size > 1 && values%crowdedStride == 0 && !how.tight {
			values += kernel.MaxLanes
		}
		*stride, values = values, values*size
	}
	return values
}

// lies reports whether a kernel that expects an arrangement can read or write a box where it is.
func (p *picture) lies(dt dtype.DType, b *box, how *arrangement) bool {
	inner := how.order[axes]
	if inner == runs {
		inner = pixelAxis
	}
	return p.dtype == cmp.Or(how.narrow, dt) && p.every == how.every && (p.every > 0 || p.runsAlong(int(inner))) && p.contains(b)
}

// blank makes p a picture in working memory, and returns that memory.
func (e *engine[T]) blank(local *pool.Local, p *picture, b *box, how *arrangement) []T {
	values := p.arrange(e.dtype, b, how)
	if how.narrow != dtype.Invalid {
		values = ceilDiv(values, 2)
	}
	memory := pool.Take[T](local, values)
	p.first = unsafe.Pointer(unsafe.SliceData(memory))
	return memory
}

// patch returns a picture that has a box of src, with padding where src has nothing. It is src, or else p.
func (e *engine[T]) patch(local *pool.Local, p, src *picture, b *box, how *arrangement, padding *T) *picture {
	if !how.tight && src.lies(e.dtype, b, how) {
		return src
	}
	switch memory := e.blank(local, p, b, how); {
	case src.contains(b):
	case len(memory) > taskWork/4:
		e.pad(p, b, src, padding)
	case *padding == 0:
		clear(memory)
	default:
		fill(memory, *padding)
	}
	// Only whole vectors of the wide type are transposed quickly, so short lines are turned before they are padded, and any before they are rounded.
	width := src.size[pixelAxis]
	short := width < 2*e.kernels.Lanes && src.strides[lineAxis] == width && b.size[pixelAxis] > width && b.size[lineAxis] > 2
	if src.strides[pixelAxis] == 1 && p.strides[pixelAxis] >= e.kernels.Lanes && how.every == 0 && (short || p.dtype != e.dtype) {
		var bare picture
		defer local.Release(local.Mark())
		inside, dense := *b, *how
		inside.clip(&src.box)
		dense.tight, dense.narrow = true, dtype.Invalid
		e.blank(local, &bare, &inside, &dense)
		copyBox(&bare, src, inside)
		copyBox(p, &bare, inside)
		return p
	}
	copyBox(p, src, *b)
	return p
}

// pad fills the part of a box that src does not have.
func (e *engine[T]) pad(dst *picture, b *box, src *picture, padding *T) {
	b.peel(&src.box, func(slab box) { e.fillBox(dst, slab, padding) })
}

func (e *engine[T]) fillBox(dst *picture, b box, value *T) {
	copyBox(dst, &picture{first: unsafe.Pointer(value), dtype: e.dtype, box: b}, b)
}
