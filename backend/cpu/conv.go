package cpu

import (
	"math"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A convolution is the plan of the instructions that convShape describes. Its
// own tasks are those of Conv, ConvTranspose, MaxPool, SumPool and MaxPoolIndex.
type convolution[T kernel.Number] struct {
	*engine[T]
	convShape
	// zero and border are what padding is copied from. The second is the input's.
	zero, border    T
	scale           T // of SumPool
	bias            picture
	places, indices picture // of MaxPoolIndex
	phases          []phase
	result          result[T]

	copying  copying[T]
	weighing weighing[T]
	learning learning[T]
	routing  routing[T]
	winograd winograd[T]
}

// scratchAt returns the address of a part of the instruction's scratch memory.
func (c *convolution[T]) scratchAt(offset int) unsafe.Pointer {
	return unsafe.Add(c.in.Scratch.Host, offset)
}

func (c *convolution[T]) run(e *engine[T]) error {
	c.engine = e
	in := e.in
	c.describe(in)
	c.scale = T(in.Scale)
	if c.x.first, c.border = in.In[0].Host(), 0; c.pools() && c.op != backend.SumPool {
		c.border = T(math.Inf(-1))
	}
	if c.op == backend.MaxPoolAdjoint {
		return c.routing.run(c)
	}
	c.listPhases()
	if c.op != backend.ConvWeights {
		c.result.describe(e, c.x.size[groupAxis])
	}
	if c.op == backend.MaxPoolIndex {
		c.describePlaces()
	}
	if c.op == backend.Conv || c.op == backend.ConvTranspose {
		c.describeBias()
		c.weighing.describe(c)
	}
	if c.squares.suit {
		if finite, err := c.winograd.run(c); finite || err != nil {
			return err
		}
	}
	if err := c.copying.run(c); err != nil {
		return err
	}
	if c.op == backend.ConvWeights {
		return c.learning.run(c)
	}
	c.refine()
	if !c.pools() {
		if err := c.weighing.run(); err != nil {
			return err
		}
	}
	return c.parallel(c, c.grid.parts.volume())
}

// describeBias sees the bias as a picture of one line, which is a tile wide.
func (c *convolution[T]) describeBias() {
	c.bias = picture{first: unsafe.Pointer(&c.zero), dtype: c.dtype, box: box{size: ones}}
	size := &c.bias.size
	size[groupAxis], size[channelAxis], size[pixelAxis] = c.grid.size[groupAxis], c.grid.size[channelAxis], c.grid.unit[pixelAxis]
	if o := &c.in.In[2]; o.Mem != nil {
		c.bias.first, c.bias.dtype = o.Host(), o.DType
		c.bias.strides[groupAxis], c.bias.strides[channelAxis] = size[channelAxis]*o.Strides[0], o.Strides[0]
	}
}

// biasOf makes p a picture that has the bias of some groups and channels, with one axis innermost, and returns their first.
func (c *convolution[T]) biasOf(local *pool.Local, p *picture, piece *box, lane int) *T {
	b := box{size: c.bias.size}
	b.span(groupAxis, piece.from[groupAxis], piece.end(groupAxis))
	b.span(channelAxis, piece.from[channelAxis], piece.end(channelAxis))
	*p = *c.patch(local, p, &c.bias, &b, &innermost[lane], &c.zero)
	return (*T)(p.at(&b.from))
}

// refine cuts the boxes further, until they are enough for every thread. That changes no sum's order.
func (c *convolution[T]) refine() {
	g, threads := &c.grid, pool.Threads()
	if c.lane != channelAxis && c.op != backend.ConvWeights {
		work, margin := c.x.size.volume()+g.size.volume()*c.kernel.volume()/4, c.margin()
		for tasks := g.parts.volume(); tasks < 4*threads && tasks%threads != 0 && work > 2*taskWork*tasks; tasks = g.parts.volume() {
			if !g.halve(&margin, 0) {
				return
			}
		}
	}
	for c.lane == channelAxis && g.parts.volume() < 8*threads {
		cells := g.largest()
		rows, columns := cells.pixels(), cells[channelAxis]
		switch work := cells.volume() / c.lanes * max(c.depth(), 8); {
		case work < 4*productTask:
			return
		case columns > c.width && (rows <= 2*fewCells || c.op == backend.ConvWeights):
			g.limit(channelAxis, columns/2)
		case c.op == backend.ConvWeights || rows <= fewCells && g.parts.volume() >= threads || rows < 4*kernel.MaxRows || !g.halve(&point{}, 0):
			return
		}
	}
}

// A phase is the pixels of a transposed convolution's result that are a stride
// apart. The same taps reach them all, so they are an ordinary convolution,
// with no work spent on the zeros between its inputs. Any other has one phase.
type phase struct {
	// from is its first pixel, and row where its weights start in a panel.
	from point
	row  int
	// Its taps are tapStep apart from tap. For the first cell they read the patch from source on.
	taps, tap, tapStep, source, sourceStep point
}

func (c *convolution[T]) listPhases() {
	c.phases = append(c.phases[:0], phase{taps: c.kernel, tapStep: ones, sourceStep: c.dilation})
	if c.paired {
		c.phases[0].taps[channelAxis] /= 2
	}
	if c.op != backend.ConvTranspose {
		return
	}
	for axis := windowAxis; axis < axes; axis++ {
		n, stride := len(c.phases), c.stride[axis]
		for from := range c.outStep[axis] {
			if from > 0 {
				c.phases = append(c.phases, c.phases[:n]...)
			}
			for i := from * n; i < len(c.phases); i++ {
				c.phases[i].from[axis], c.phases[i].taps[axis] = from, 0
			}
		}
		for tap := c.kernel[axis] - 1; tap >= 0; tap-- {
			shift := tap*c.dilation[axis] - c.padding[axis]
			from := (shift%stride + stride) % stride
			source := (from-shift)/stride - c.before[axis]
			for i := 0; i < n && from < c.outStep[axis]; i++ {
				p := &c.phases[from*n+i]
				if p.taps[axis] > 0 {
					p.tapStep[axis], p.sourceStep[axis] = p.tap[axis]-tap, p.source[axis]-source
				}
				p.taps[axis], p.tap[axis], p.source[axis] = p.taps[axis]+1, tap, source
			}
		}
	}
	for i := range c.phases[1:] {
		c.phases[i+1].row = c.phases[i].row + c.phases[i].taps.volume()
	}
}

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

// A copying is the plan of padding the whole input.
type copying[T kernel.Number] struct {
	*convolution[T]
	source picture
	boxes  grid
}

func (j *copying[T]) run(c *convolution[T]) error {
	whole := c.reads(&box{size: c.grid.size})
	if !c.padsFirst || c.x.lies(c.dtype, &whole, &c.reading) {
		return nil
	}
	j.convolution, j.source, j.boxes = c, c.x, grid{whole.size, ones, ones}
	c.x.arrange(c.dtype, &whole, &c.reading)
	c.x.first = c.scratchAt(c.padded)
	for whole.size.volume() > 2*taskWork*j.boxes.parts.volume() && j.boxes.halve(&point{}, 0) {
		continue
	}
	return c.parallel(j, j.boxes.parts.volume())
}

func (j *copying[T]) Task(task int, _ *pool.Local) {
	b := j.boxes.box(task)
	for axis, from := range j.x.from {
		b.from[axis] += from
	}
	j.pad(&j.x, &b, &j.source, &j.border)
	copyBox(&j.x, &j.source, b)
}
