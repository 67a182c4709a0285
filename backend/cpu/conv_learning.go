package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/formula"
)

// A learning is the plan of ConvWeights. It multiplies the transpose of the
// windows by y, so a task has a box of the weights, and sums over boxes of cells.
type learning[T kernel.Number] struct {
	*convolution[T]
	y, dw    picture
	totaling totaling[T]
}

// sharedTasks is how many tasks the sum is shared to make, if the weights alone make too few.
const sharedTasks = 32

// shareAmong returns how many shares a sum has, up to most, and reserves their memory. Each makes so many tasks.
func (c *convShape) shareAmong(most, tasks int) (shares, offset int) {
	if shares = min(most, ceilDiv(sharedTasks, tasks)); shares > 1 {
		dw := c.weightsOf(&box{size: c.grid.size})
		offset = c.reserve(shares * dw.size.volume())
	}
	return shares, offset
}

func (l *learning[T]) describe(c *convolution[T]) {
	l.convolution, l.dw = c, c.weightsIn(&c.in.Out[0])
	l.y.show(&c.in.In[1], c.x.size[groupAxis])
}

func (l *learning[T]) run(c *convolution[T]) error {
	l.describe(c)
	c.refine()
	if err := c.parallel(l, c.shares*c.grid.pieces()*c.channels.tasks()); err != nil {
		return err
	}
	return l.totaling.run(l, c.shares, c.weights)
}

// partial returns where one of so many shares goes, if they lie at an offset of the scratch memory.
func (l *learning[T]) partial(share, shares, offset int) picture {
	if shares == 1 {
		return l.dw
	}
	p := l.denseWeights()
	p.first = l.scratchAt(offset + l.dtype.Bytes(share*p.size.volume()))
	return p
}

func (l *learning[T]) Task(task int, local *pool.Local) {
	var sums, patch, y picture
	pieces, boxes, w := l.grid.pieces(), l.grid.parts.pixels(), l.product()
	piece, share := task%pieces, task/pieces/l.channels.tasks()
	lo, hi := l.channels.bounds(task / pieces % l.channels.tasks())
	cells, window := l.grid.box(piece), l.kernel
	own := l.weightsOf(&cells)
	own.span(imageAxis, lo, hi)
	window[channelAxis] = hi - lo
	values := l.takeSums(local, &sums, &own)
	rows, how := own.size, inPanels(l.lane, l.width)
	rows[groupAxis], rows[channelAxis] = 1, 1
	w.writes, w.reads = sums.listRows(takeRows(local, rows.volume()), &rows, &ones), takeRows(local, rows.volume())
	for i, mark := share*boxes/l.shares, local.Mark(); i < (share+1)*boxes/l.shares && !l.cancelled(); i++ {
		local.Release(mark)
		cells = l.grid.box(i*pieces + piece)
		read, made := l.reads(&cells), l.makes(&cells)
		read.span(channelAxis, lo, hi)
		x := l.patch(local, &patch, &l.x, &read, &l.reading, &l.zero)
		l.patch(local, &y, &l.y, &made, &how, &l.zero)
		count, steps := l.rowsOfTiles(&cells.size, &l.inStep)
		w.taps, w.down, w.next = pool.Take[int](local, count.volume()), l.dtype.Bytes(l.width), l.dtype.Bytes(y.next)
		x.list(w.taps, &count, &steps)
		x.listRows(w.reads, &window, &l.dilation)
		l.multiply(&w, &terms[T]{left: (*T)(x.at(&read.from)), right: (*T)(y.first), sums: &values[0]}, &cells.size, x, &y, &sums, &sums)
		w.adds = true
	}
	for at := 0; l.lane == pixelAxis && at < len(values); at += l.width {
		values[at] = l.kernels.Sum(&values[at], l.width)
	}
	dst := l.partial(share, l.shares, l.weights)
	copyBox(&dst, &sums, own)
}

// takeSums makes p a picture of some weights. Where lanes hold pixels, each weight has a tile's width of partial sums.
func (l *learning[T]) takeSums(local *pool.Local, p *picture, own *box) []T {
	if l.lane != pixelAxis {
		whole, how := l.whole(own), l.writing
		how.tight = true // gaps would leave rows too short to transpose at the end
		return l.blank(local, p, &whole, &how)
	}
	how := inPanels(pixelAxis, l.width)
	values := pool.Take[T](local, p.arrange(l.dtype, own, &how)*l.width)
	for axis := range p.strides {
		p.strides[axis] *= l.width
	}
	p.first = unsafe.Pointer(&values[0])
	return values
}

// A totaling is the plan of adding the shares up.
type totaling[T kernel.Number] struct {
	*learning[T]
	count int
	total picture
	share spread // of the result's channels, in all groups
}

func (t *totaling[T]) run(l *learning[T], shares, offset int) error {
	if shares == 1 {
		return nil
	}
	t.learning, t.count, t.total = l, shares, l.partial(0, shares, offset)
	columns := t.total.size[groupAxis] * t.total.size[channelAxis]
	for _, p := range [...]*picture{&t.total, &t.dw} {
		p.size[groupAxis], p.size[channelAxis] = 1, columns
	}
	t.share = splitWork(columns, shares*t.kernel.volume()/2)
	return t.parallel(t, t.share.tasks())
}

func (t *totaling[T]) Task(task int, _ *pool.Local) {
	b := t.total.box
	lo, hi := t.share.bounds(task)
	b.span(channelAxis, lo, hi)
	for at, n := 0, b.size.volume(); at < n; at += taskWork {
		sums := advance((*T)(t.total.at(&b.from)), at)
		for share := 1; share < t.count; share++ {
			t.kernels.Map[formula.OpAdd](sums, sums, advance(sums, share*t.total.size.volume()), nil, min(n-at, taskWork), 0, nil)
		}
	}
	copyBox(&t.dw, &t.total, b)
}
