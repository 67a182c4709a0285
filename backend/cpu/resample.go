package cpu

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A resampling is the plan of Resample. It takes the planes, or with channels last the
// images, as one tall image, and passes a band of rows at a time through both axes,
// so that what lies between them stays in the cache.
type resampling[T kernel.Number] struct {
	*engine[T]
	down, across blends[T]
	// A row of x has width values and one of the result toWidth, in pixels of so many.
	pixel, width, toWidth int
	// turned says that pixels are too short to fill a vector, so a row is blended in a lane of its own, abreast of others.
	turned, acrossFirst bool
	rows, band, abreast int
	share               spread
}

// blends is one axis's tables, as kernel.Blend takes them. It has no starts if the axis is left alone.
type blends[T kernel.Number] struct {
	taps   []kernel.Tap[T]
	starts []int
	// The axis goes from one size to another, and the offsets are in steps of so many bytes.
	from, to, step int
}

// longestTurned bounds the working memory of turned rows.
const longestTurned = 1 << 16

// pixelsDense reports whether an image lies in memory as [N, H, W, C].
func pixelsDense(o *backend.Operand) bool {
	l := o.Layout
	for _, a := range [...]*[backend.MaxRank]int{&l.Shape, &l.Strides} {
		a[1], a[2], a[3] = a[2], a[3], a[1]
	}
	return l.IsDense()
}

func byPixels(in *backend.Instr) bool {
	x := &in.In[0]
	return x.DType == x.DType.Wide() && pixelsDense(x) && pixelsDense(&in.Out[0])
}

func resampleNeeds(in *backend.Instr) backend.Needs {
	if byPixels(in) {
		return backend.Needs{Dense: backend.AllOperands &^ (backend.In(0) | backend.Out(0))}
	}
	return backend.Needs{Dense: backend.AllOperands, Wide: backend.In(0) | backend.Out(0)}
}

func (b *blends[T]) read(index, weights *backend.Operand, from, to, step int) error {
	b.taps, b.starts, b.from, b.to, b.step = b.taps[:0], b.starts[:0], from, to, step
	if index.Mem == nil {
		return nil
	}
	each := index.Shape[1]
	indices, values := unsafe.Slice((*int32)(index.Host()), to*each), unsafe.Slice((*T)(weights.Host()), to*each)
	taps, starts, n := slices.Grow(b.taps, to*(1+each))[:to*(1+each)], slices.Grow(b.starts, to+1)[:to+1], 0
	for row := range to {
		head := n
		for at := row * each; at < (row+1)*each; at++ {
			if i := int(indices[at]); i < 0 || i >= from {
				return fmt.Errorf("%w: %d, along an axis of size %d", backend.ErrIndex, i, from)
			} else if values[at] != 0 {
				n++
				taps[n].Offset, taps[n].Weight = i*step, values[at]
			}
		}
		starts[row], taps[head].Offset, n = head, (n-head)*kernel.TapSize, n+1
	}
	starts[to] = n
	b.taps, b.starts = taps, starts
	return nil
}

// reach returns the rows of the tall image that rows lo to hi are made from.
func (b *blends[T]) reach(lo, hi int) (top, bottom int) {
	image, row := lo/b.to, lo%b.to
	top = (hi/b.to + 1) * b.from * b.step
	for range hi - lo {
		for _, tap := range b.taps[b.starts[row]+1 : b.starts[row+1]] {
			at := image*b.from*b.step + tap.Offset
			top, bottom = min(top, at), max(bottom, at+b.step)
		}
		if row++; row == b.to {
			image, row = image+1, 0
		}
	}
	return min(top, bottom) / b.step, bottom / b.step
}

func (r *resampling[T]) run(e *engine[T]) error {
	in, x, out := e.in.In, &e.in.In[0], &e.in.Out[0]
	if r.engine, r.pixel = e, 1; byPixels(e.in) {
		r.pixel = x.Shape[1]
	}
	size, lanes := e.dtype.Size(), e.kernels.Lanes
	r.width, r.toWidth = x.Shape[3]*r.pixel, out.Shape[3]*r.pixel
	r.rows = out.Len() / r.toWidth
	r.turned = in[3].Mem != nil && 2*r.pixel < lanes && 2*r.rows >= lanes && max(r.width, r.toWidth) <= longestTurned
	r.acrossFirst = r.turned && out.Shape[2] > x.Shape[2] // turning is the dear part, so it gets the fewer rows

	between, step := r.width, r.pixel*size
	cost := max(r.width*ceilDiv(x.Shape[2], 2*out.Shape[2]), r.toWidth) // of a row of the result
	r.band = max(taskWork/cost, 1)
	if r.turned {
		if r.abreast = lanes; r.rows >= 4*lanes && (r.width+r.toWidth)*lanes <= taskWork {
			r.abreast = 2 * lanes
		}
		r.band, step = roundUp(r.band, r.abreast), step*r.abreast
	}
	if r.acrossFirst {
		between, r.band = r.toWidth, max((max(r.band, 2*r.abreast)-in[1].Shape[1])*out.Shape[2]/x.Shape[2], lanes)
	}
	if err := r.down.read(&in[1], &in[2], x.Shape[2], out.Shape[2], between*size); err != nil {
		return err
	}
	if err := r.across.read(&in[3], &in[4], x.Shape[3], out.Shape[3], step); err != nil {
		return err
	}
	r.share = splitWork(ceilDiv(r.rows, r.band), r.band*cost)
	return e.parallel(r, r.share.tasks())
}

func (r *resampling[T]) Task(task int, local *pool.Local) {
	x, out := (*T)(r.in.In[0].Host()), (*T)(r.in.Out[0].Host())
	var turning, between []T
	if r.turned {
		turning = pool.Take[T](local, (r.width+r.toWidth)*r.abreast)
	}
	room := func(n int) *T {
		if n += kernel.MaxLanes; n > len(between) {
			between = pool.Take[T](local, n)
		}
		return &between[0]
	}
	for band, end := r.share.bounds(task); band < end; band++ {
		lo, hi := band*r.band, min((band+1)*r.band, r.rows)
		to := advance(out, lo*r.toWidth)
		switch {
		case len(r.down.starts) == 0:
			r.blendAcross(to, advance(x, lo*r.width), hi-lo, turning)
		case len(r.across.starts) == 0:
			r.blendDown(to, x, 0, lo, hi)
		case r.acrossFirst:
			top, bottom := r.down.reach(lo, hi)
			rows := min(roundUp(bottom-top, r.kernels.Lanes), r.rows/r.down.to*r.down.from-top) // whole vectors turn fastest
			wide := room(rows * r.toWidth)
			r.blendAcross(wide, advance(x, top*r.width), rows, turning)
			r.blendDown(to, wide, top, lo, hi)
		default:
			short := room((hi - lo) * r.width)
			r.blendDown(short, x, 0, lo, hi)
			r.blendAcross(to, short, hi-lo, turning)
		}
	}
}

// blendDown makes rows lo to hi of the tall image, from rows that start with number top.
func (r *resampling[T]) blendDown(dst, src *T, top, lo, hi int) {
	b := &r.down
	n := b.step / r.dtype.Size()
	for at, image, row := lo, lo/b.to, lo%b.to; at < hi; image, row = image+1, 0 {
		rows := min(b.to-row, hi-at)
		r.blend(b, advance(dst, (at-lo)*n), src, (image*b.from-top)*b.step, row, rows, n)
		at += rows
	}
}

// blend makes some rows of an axis's table, of n values each, in calls that are short however many taps there are.
func (r *resampling[T]) blend(b *blends[T], dst, src *T, shift, row, rows, n int) {
	switch {
	case (b.starts[row+rows]-b.starts[row])*n <= 32*taskWork || rows == 1 && n <= 2*kernel.MaxLanes:
		blend, short := r.kernels.Blend, &r.kernels.ShortBlends
		if vectors := n / r.kernels.Lanes; vectors*r.kernels.Lanes == n && vectors < len(short) && short[vectors] != nil {
			blend = short[vectors]
		}
		blend(dst, b.step, src, shift, &b.taps[b.starts[row]], rows, n)
	case r.cancelled():
	case rows > 1:
		r.blend(b, dst, src, shift, row, rows/2, n)
		r.blend(b, past(dst, rows/2*b.step), src, shift, row+rows/2, rows-rows/2, n)
	default:
		half := roundUp(n/2, kernel.MaxLanes)
		r.blend(b, dst, src, shift, row, 1, half)
		r.blend(b, advance(dst, half), advance(src, half), shift, row, 1, n-half)
	}
}

func (r *resampling[T]) blendAcross(dst, src *T, rows int, turning []T) {
	b := &r.across
	if !r.turned {
		r.blendPixels(dst, src, rows)
		return
	}
	columns, blended := &turning[0], &turning[r.width*r.abreast]
	for row := 0; row < rows; row += r.abreast {
		n := min(rows-row, r.abreast)
		move(r.rowsOf(columns, r.abreast), r.rowsOf(advance(src, row*r.width), r.width).transposed(), r.width, n)
		r.blend(b, blended, columns, 0, 0, b.to, r.pixel*r.abreast)
		move(r.rowsOf(advance(dst, row*r.toWidth), r.toWidth), r.rowsOf(blended, r.abreast).transposed(), n, r.toWidth)
	}
}

// blendPixels takes pixels in whole vectors if src is working memory, which has room past its end.
// What they spill, the next pixels overwrite.
func (r *resampling[T]) blendPixels(dst, src *T, rows int) {
	b, whole, exact := &r.across, roundUp(r.pixel, r.kernels.Lanes), r.across.to
	if len(r.down.starts) > 0 {
		exact = min(ceilDiv(whole, r.pixel)-1, exact)
	}
	for row, spilt := 0, b.to-exact; row < rows; row++ {
		to, from := advance(dst, row*r.toWidth), advance(src, row*r.width)
		if spilt > 0 {
			r.blend(b, to, from, 0, 0, spilt, whole)
		}
		if exact > 0 {
			r.blend(b, advance(to, spilt*r.pixel), from, 0, spilt, exact, r.pixel)
		}
	}
}
