package cpu

import (
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A routing is the plan of MaxPoolAdjoint. A task has the pixels from the start of each of its
// windows to the next's. Windows may overlap, so it also goes through the earlier ones that reach those.
type routing[T kernel.Number] struct {
	*convolution[T]
	y, g, dx picture
}

func (r *routing[T]) run(c *convolution[T]) error {
	in, groups := c.in, c.x.size[groupAxis]
	r.convolution = c
	r.y.show(&in.In[1], groups)
	r.g.show(&in.In[2], groups)
	r.dx.show(&in.Out[0], groups)
	return c.parallel(r, c.grid.parts.volume())
}

func (r *routing[T]) Task(task int, local *pool.Local) {
	cells := r.grid.box(task)
	own, margin := cells, r.margin()
	for axis := windowAxis; axis < axes; axis++ {
		step, end := r.inStep[axis], r.dx.size[axis]
		if cells.end(axis) < r.grid.size[axis] {
			end = cells.end(axis)*step + r.before[axis]
		}
		own.span(axis, cells.from[axis]*step+r.before[axis], end)
		cells.span(axis, max(cells.from[axis]-margin[axis], 0), cells.end(axis))
	}
	var patches [4]picture
	read, made := r.reads(&cells), r.makes(&cells)
	x, dx := r.patch(local, &patches[0], &r.x, &read, &r.reading, &r.border), &patches[1]
	y, g := r.patch(local, &patches[2], &r.y, &made, &r.writing, &r.zero), r.patch(local, &patches[3], &r.g, &made, &r.writing, &r.zero)
	clear(r.blank(local, dx, &read, &r.reading))

	taps := r.kernel.volume()
	xTaps, dxTaps := pool.Take[int](local, taps), pool.Take[int](local, taps)
	x.list(xTaps, &r.kernel, &r.dilation)
	dx.list(dxTaps, &r.kernel, &r.dilation)
	// A call has one run along the lanes.
	count, run := made.size, made.size[r.lane]
	count[r.lane] = 1
	rows := func(p *picture, from, steps *point) (*T, []int) {
		table := pool.Take[int](local, count.volume())
		p.list(table, &count, steps)
		return (*T)(p.at(from)), table
	}
	values, valueRows := rows(x, &read.from, &r.inStep)
	sums, sumRows := rows(dx, &read.from, &r.inStep)
	greatest, greatestRows := rows(y, &made.from, &ones)
	given, givenRows := rows(g, &made.from, &ones)
	most, size := max(4*taskWork/taps, 1)*r.lanes, r.dtype.Size()
	for i := range valueRows {
		for at := 0; at < run; at += most {
			if taps > 64 && r.cancelled() {
				return
			}
			r.kernels.Route(taps, &xTaps[0], &dxTaps[0], past(values, valueRows[i]+at*size), past(sums, sumRows[i]+at*size),
				past(greatest, greatestRows[i]+at*size), past(given, givenRows[i]+at*size), min(run-at, most))
		}
	}
	copyBox(&r.dx, dx, own)
	r.pad(&r.dx, &own, dx, &r.zero) // the pixels that no window reaches
}
