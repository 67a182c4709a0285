package cpu

import (
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A convTask is what the boxes of one task share.
type convTask[T kernel.Number] struct {
	windows[T]
	local         *pool.Local
	weights, bias picture
	terms         terms[T]
}

func (c *convolution[T]) Task(task int, local *pool.Local) {
	var patch picture
	cells := c.grid.box(task)
	t := convTask[T]{windows: c.product(), local: local}
	if c.peels {
		c.takeTerms(&t, &cells)
		c.computePeeled(&t, cells)
		return
	}
	// A task that follows one with the same pixels finds its patch and its taps still there.
	pixels, read, x := task/c.grid.pieces(), c.reads(&cells), &c.x
	known := local.Memo == pixels && c.x.size[groupAxis] == 1
	switch local.Memo = pixels; {
	case !known:
		x = c.patch(local, &patch, x, &read, &c.reading, &c.border)
	case !x.lies(c.dtype, &read, &c.reading):
		c.blank(local, &patch, &read, &c.reading)
		x = &patch
	}
	taps := pool.Take[int](local, c.kernel.volume())
	if !known {
		c.listTaps(taps, x)
	}
	c.takeTerms(&t, &cells)
	c.compute(&t, &cells, x, taps)
}

// takeTerms finds the weights and the bias of some cells.
func (c *convolution[T]) takeTerms(t *convTask[T], cells *box) {
	switch c.op {
	case backend.MaxPool, backend.SumPool:
		t.terms.right = &c.scale
	case backend.MaxPoolIndex:
		t.terms.right = c.listSteps(t.local)
	default:
		own := c.weightsOf(cells)
		c.weighing.of(t.local, &t.weights, &own)
		t.terms.right, t.down, t.next = (*T)(t.weights.at(&own.from)), c.dtype.Bytes(t.weights.strides[pixelAxis]), c.dtype.Bytes(t.weights.along(c.lane, c.width))
		if piece := c.whole(cells); c.in.In[2].Mem != nil {
			t.terms.bias = c.biasOf(t.local, &t.bias, &piece, c.lane)
		}
	}
}

// computePeeled copies only what the cells at the image's edges read.
func (c *convolution[T]) computePeeled(t *convTask[T], cells box) {
	taps, mark := pool.Take[int](t.local, c.kernel.volume()), t.local.Mark()
	visit := func(part box) {
		var patch picture
		read := c.reads(&part)
		x := c.patch(t.local, &patch, &c.x, &read, &c.reading, &c.border)
		c.listTaps(taps, x)
		c.compute(t, &part, x, taps)
		t.local.Release(mark)
	}
	core := cells
	if core.clip(&c.core); core.size.volume() > 0 {
		visit(core)
	}
	cells.peel(&c.core, visit)
}

// product returns the product for the lanes that were chosen, without its tables.
func (c *convolution[T]) product() windows[T] {
	w := windows[T]{engine: c.engine, kind: kernel.Lanewise, width: c.width, floor: T(math.Inf(-1))}
	switch {
	case c.op == backend.MaxPoolIndex:
		w.kind = kernel.Place
	case c.op == backend.MaxPool:
		w.kind = kernel.Greatest
	case c.paired:
		w.kind = kernel.Paired
	case c.lane == channelAxis:
		w.kind = kernel.Mixing
	case c.op == backend.SumPool || c.lane == pixelAxis && c.op != backend.ConvWeights:
		w.kind = kernel.Uniform
	}
	return w
}

// listTaps lists the taps of every phase, in the order of the weights.
func (c *convolution[T]) listTaps(taps []int, x *picture) {
	if c.paired { // whose channels come last
		count, steps := ones, ones
		pairs := picture{dtype: x.dtype}
		copy(count[imageAxis:], c.kernel[windowAxis:])
		copy(steps[imageAxis:], c.dilation[windowAxis:])
		copy(pairs.strides[imageAxis:], x.strides[windowAxis:])
		count[pixelAxis], steps[pixelAxis], pairs.strides[pixelAxis] = c.kernel[channelAxis]/2, 2, 1
		pairs.list(taps[:c.depth()], &count, &steps)
		return
	}
	for i := range c.phases {
		ph := &c.phases[i]
		x.list(taps[ph.row:][:ph.taps.volume()], &ph.taps, &ph.sourceStep)
	}
}

// cachedValues is the most of an input that is taken to be in the cores' own caches.
const cachedValues = 256 << 10

// listFresh lists the taps that no earlier window has read, of a window some way on. Tiles cross
// too many lines of an image with channels last for the processor to prefetch them by itself.
func (c *convolution[T]) listFresh(local *pool.Local, cells *box) []int {
	const cellsAhead = 32
	count, ahead := ones, point{pixelAxis: cellsAhead * c.inStep[pixelAxis]}
	if cells.size[lineAxis] > 1 {
		ahead = point{lineAxis: c.inStep[lineAxis]}
	}
	shift := 0
	for axis := windowAxis; axis < axes; axis++ {
		count[axis] = min(c.kernel[axis], c.inStep[axis])
		shift += c.x.along(axis, ahead[axis]+(c.kernel[axis]-count[axis])*c.dilation[axis])
	}
	fresh := pool.Take[int](local, count.volume())
	c.x.list(fresh, &count, &c.dilation)
	for i := range fresh {
		fresh[i] += c.dtype.Bytes(shift)
	}
	return fresh
}

// compute makes the result of some cells from a picture that has what they read.
func (c *convolution[T]) compute(t *convTask[T], cells *box, x *picture, taps []int) {
	var staged, steps picture
	r, read, made := &c.result, c.reads(cells), c.makes(cells)
	sums := &r.out
	if t.floor = r.floor; !r.direct || !sums.lies(c.dtype, &made, &c.writing) {
		sums, t.floor = &staged, r.stagedFloor
		c.blank(t.local, sums, &made, &c.writing)
	}
	if c.op == backend.MaxPoolIndex {
		c.blank(t.local, &steps, &made, &c.writing)
		t.terms.residual = (*T)(steps.first)
	}
	if t.fresh = nil; x == &c.x && c.lane == groupAxis && x.size.volume() > cachedValues {
		t.fresh = c.listFresh(t.local, cells)
	}
	count, inSteps := c.rowsOfTiles(&cells.size, &c.inStep)
	_, outSteps := c.rowsOfTiles(&cells.size, &c.outStep)
	t.reads = x.listRows(takeRows(t.local, count.volume()), &count, &inSteps)
	t.writes = sums.listRows(takeRows(t.local, count.volume()), &count, &outSteps)
	for i := range c.phases {
		ph, from, to, terms := &c.phases[i], read.from, made.from, t.terms
		for axis := windowAxis; axis < axes; axis++ {
			from[axis], to[axis] = from[axis]+ph.source[axis], to[axis]+ph.from[axis]
		}
		terms.left, terms.sums = (*T)(x.at(&from)), (*T)(sums.at(&to))
		if r.adds && sums == &r.out {
			terms.residual = (*T)(r.others[0].at(&to))
		}
		if t.taps = taps[ph.row:][:ph.taps.volume()]; len(t.taps) > 0 {
			terms.right = advance(terms.right, ph.row*t.weights.strides[pixelAxis])
		}
		c.multiply(&t.windows, &terms, &cells.size, x, &t.weights, sums, &t.bias)
	}
	if c.op == backend.MaxPoolIndex {
		c.place(&steps, cells)
	}
	if sums == &staged {
		var f finisher[T]
		f.start(c.engine, t.local, r)
		f.finish(sums)
	}
}

// multiply runs a product for each of so many groups and channels that do not lie in lanes.
func (c *convolution[T]) multiply(w *windows[T], first *terms[T], size *point, left, right, sums, bias *picture) {
	count, columns := *size, size[c.lane]
	if count[c.lane] = 1; c.lane == pixelAxis {
		columns = c.width
	}
	for group := range count[groupAxis] {
		for channel := range count[channelAxis] {
			offset := func(p *picture) int { return group*p.strides[groupAxis] + channel*p.strides[channelAxis] }
			t := first.on(group*left.strides[groupAxis], offset(right), offset(sums), offset(bias))
			if last := columns - c.lanes; c.overlaps && columns%c.lanes != 0 {
				w.run(t, columns-columns%c.lanes)
				w.run(t.on(last, last*right.strides[groupAxis], last, last), c.lanes)
			} else {
				w.run(t, columns)
			}
		}
	}
}
