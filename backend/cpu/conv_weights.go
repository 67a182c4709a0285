package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A weighing is the plan of laying a convolution's weights out as panels, whose
// rows are in order of phase, then input channel, then tap.
type weighing[T kernel.Number] struct {
	*convolution[T]
	given, laid picture
	// ready says that laid has all the weights. If not, each task lays out its own.
	ready bool
}

// weightsOf returns the box of the weights that some cells need.
func (c *convShape) weightsOf(cells *box) box {
	b := box{size: c.kernel}
	b.size[imageAxis] = c.kernel[channelAxis]
	b.span(groupAxis, cells.from[groupAxis], cells.end(groupAxis))
	b.span(channelAxis, cells.from[channelAxis], cells.end(channelAxis))
	return b
}

// denseWeights returns a picture of all the weights in the order of a Conv's.
func (c *convShape) denseWeights() (p picture) {
	all := c.weightsOf(&box{size: c.grid.size})
	p.arrange(c.wide, &all, &arrangement{order: innermost[pixelAxis].order, tight: true})
	return p
}

// weightsIn returns the picture of an operand that is the weights or their gradient.
func (c *convShape) weightsIn(o *backend.Operand) (p picture) {
	in, out := o.Strides[1], o.Strides[0]
	p.show(o, 1)
	p.box = c.weightsOf(&box{size: c.grid.size})
	if p.strides[groupAxis] = p.size[channelAxis] * out; c.op == backend.ConvTranspose {
		p.strides[groupAxis], in, out = p.size[imageAxis]*out, out, in
	}
	p.strides[channelAxis], p.strides[imageAxis] = out, in
	return p
}

// linesUp reports whether the panels of packed weights are those that tiles need.
func (c *convShape) linesUp() bool {
	return c.lane == channelAxis && (c.grid.size[groupAxis] == 1 || c.grid.size[channelAxis]%c.full == 0)
}

func (c *convShape) reserveWeights(w *backend.Operand) {
	all, how := c.weightsOf(&box{size: c.grid.size}), inPanels(c.lane, c.width)
	if w.Packed && !c.linesUp() {
		c.unpacked = c.reserve(w.Len())
	}
	if !w.Packed || !c.linesUp() || w.DType != c.wide && !c.paired {
		c.weights = c.reserve(new(picture).arrange(c.wide, &all, &how))
	}
}

func (w *weighing[T]) describe(c *convolution[T]) {
	o, how := &c.in.In[1], inPanels(channelAxis, c.full)
	if w.convolution, w.given, w.ready = c, c.weightsIn(o), false; !o.Packed {
		return
	}
	if c.paired { // whose words lie as floats would for half the channels
		w.given.size[imageAxis], w.given.dtype = w.given.size[imageAxis]/2, c.dtype
	}
	if c.linesUp() {
		w.given.arrange(w.given.dtype, &w.given.box, &how)
		w.laid, w.ready = w.given, w.given.dtype == c.dtype
		return
	}
	// Packing knows nothing of groups.
	packed, plain := w.given, w.given
	plain.size[groupAxis], plain.size[channelAxis] = 1, o.Shape[0]
	packed.arrange(o.DType, &plain.box, &how)
	plain.first, plain.dtype = c.scratchAt(c.unpacked), c.dtype
	copyBox(&plain, &packed, plain.box)
	w.given.first, w.given.dtype = plain.first, plain.dtype
}

// run lays out all the weights, if several tasks would each spend long on the same ones.
func (w *weighing[T]) run() error {
	piece, how := w.grid.largest(), inPanels(w.lane, w.width)
	if w.ready || w.overlaps || w.grid.parts.pixels() == 1 || piece[groupAxis]*piece[channelAxis]*w.kernel.volume() <= taskWork/16 {
		return nil
	}
	w.laid.arrange(w.dtype, &w.given.box, &how)
	w.laid.first, w.ready = w.scratchAt(w.weights), true
	return w.parallel(w, w.grid.pieces())
}

func (w *weighing[T]) Task(task int, local *pool.Local) {
	cells := w.grid.box(task)
	w.lay(local, &w.laid, w.weightsOf(&cells))
}

// of makes p a picture that has the panels of a box of the weights.
func (w *weighing[T]) of(local *pool.Local, p *picture, b *box) {
	if w.ready {
		*p = w.laid
		return
	}
	how := inPanels(w.lane, w.width)
	if w.overlaps { // so that a vector can start anywhere
		how.every = b.size[w.lane]
	}
	w.blank(local, p, b, &how)
	w.lay(local, p, *b)
}

// lay copies a box of the weights into panels.
func (w *weighing[T]) lay(local *pool.Local, dst *picture, b box) {
	if w.lane != pixelAxis && !w.overlaps && b.size[w.lane]%w.lanes != 0 {
		// Stale values in the rest of the last vector could be subnormal, which is slow.
		wide, whole := *dst, w.whole(&b)
		wide.size[w.lane] = whole.end(w.lane) - wide.from[w.lane]
		whole.span(w.lane, whole.end(w.lane)-w.lanes, whole.end(w.lane))
		w.fillBox(&wide, whole, &w.zero)
	}
	if w.op == backend.Conv {
		copyBox(dst, &w.given, b)
		return
	}
	var turned picture
	chunks := split{b.size[imageAxis], b.size[imageAxis]}
	if w.lane == channelAxis && w.kernel.pixels() > 1 {
		chunks.each = min(roundUp(max(taskWork*b.size[imageAxis]/b.size.volume(), 1), kernel.MaxLanes), chunks.each)
		b.size[imageAxis] = chunks.each
		how := innermost[imageAxis]
		how.tight = true
		w.blank(local, &turned, &b, &how)
	}
	for chunk, first := 0, b.from[imageAxis]; chunk < chunks.tasks(); chunk++ {
		lo, hi := chunks.bounds(chunk)
		b.span(imageAxis, first+lo, first+hi)
		src := &w.given
		if turned.first != nil { // too few taps lie side by side to be transposed at once
			turned.from = b.from
			copyBox(&turned, src, b)
			src = &turned
		}
		for i := range w.phases {
			w.layPhase(dst, src, &b, &w.phases[i])
		}
	}
}

func (w *weighing[T]) layPhase(dst, src *picture, b *box, ph *phase) {
	if ph.taps.volume() == 0 {
		return
	}
	to, from, corner, stride := *dst, *src, src.from, dst.strides[pixelAxis]
	to.first = unsafe.Add(to.first, w.dtype.Bytes(ph.row*stride))
	for axis := pixelAxis; axis >= windowAxis; axis-- {
		to.size[axis], to.strides[axis], stride = ph.taps[axis], stride, stride*ph.taps[axis]
		corner[axis], from.strides[axis] = ph.tap[axis], src.strides[axis]*ph.tapStep[axis]
	}
	to.strides[imageAxis], from.first = stride, src.at(&corner)
	copyBox(&to, &from, *b)
}
