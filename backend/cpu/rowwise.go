package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

const (
	// maxStagedRow is the longest row that is converted in working memory, and
	// maxCrossedRow the longest that is gathered there, with its neighbours.
	maxStagedRow  = 64 << 10
	maxCrossedRow = 4 << 10
	// rowChunk is the most of a row that one kernel call takes.
	rowChunk = 8 << 10
	// bandSize is how many elements of short rows are taken together, and maxBand how many rows.
	bandSize = 2 << 10
	maxBand  = 128
)

// A rowwise is the plan of an instruction that works on whole rows, a band of them
// at a time. Its loop's operands are the input and then the results.
type rowwise[T kernel.Number] struct {
	*engine[T]
	rows   tiling
	share  spread
	length int
	// abreast says that a Softmax puts a row in each lane.
	abreast bool
}

var rowCosts = [backend.NumOps]int{backend.ArgReduce: 1, backend.Norm: 1, backend.Softmax: 2, backend.TopK: 2, backend.Sort: 64}

func rowwiseNeeds(in *backend.Instr) backend.Needs {
	needs := backend.Needs{Dense: backend.In(1) | backend.In(2), Wide: backend.In(1) | backend.In(2)}
	n, _ := in.In[0].Last()
	if n > maxCrossedRow {
		needs.Dense |= scattered(in)
	}
	if in.Op == backend.ArgReduce { // which converts a chunk at a time
		needs.Dense &^= backend.Out(0)
	} else if n > maxStagedRow {
		needs.Wide = backend.AllOperands
	}
	return needs
}

// planRows starts a tiling over the rows of the first input and of the results.
// Its last axis is the one along which the input's rows lie closest together, unless those
// are few and have fewer elements than a tile is worth. Then it is better to gather rows that lie apart.
func planRows(t *tiling, in *backend.Instr, worth int) {
	x, loop := &in.In[0], &t.outer
	loop.Reset(x.Shape[:x.Rank-1])
	loop.Add(x.Strides[:])
	for i := range in.Out {
		loop.Add(in.Out[i].Strides[:])
	}
	loop.Follow(0)
	loop.Simplify()
	t.takePlane()
	if n, _ := x.Last(); n*t.columns < worth && t.columns < kernel.MaxLanes && t.rows >= 2*kernel.MaxLanes {
		t.turn()
	}
}

// rowsOf returns the rows of o, which is operand i of planRows's loop, in the present tile.
func (c *cursor) rowsOf(o *backend.Operand, i int) block {
	_, stride := o.Last()
	return block{element(o, c.offset(i)), o.DType, c.across[i], stride}
}

func (r *rowwise[T]) run(e *engine[T]) error {
	r.engine = e
	n, stride := e.in.In[0].Last()
	r.length = n
	planRows(&r.rows, e.in, 256)
	cost := n*rowCosts[e.in.Op] + 16
	if e.in.Op == backend.TopK {
		k, _ := e.in.Out[0].Last()
		cost += 64 * k
	}
	height := min(bandSize/n, maxBand, taskWork/cost)
	if r.abreast = e.in.Op == backend.Softmax && r.goesAbreast(r.rows.columns); r.abreast {
		height, cost = evenly(r.rows.columns, min(roundUp(abreastSize/n, kernel.MaxLanes), maxBand)), 2*n
	} else if stride != 1 {
		height = roundUp(height+1, kernel.MaxLanes)
	} else {
		height = balanced(r.rows.columns, height)
	}
	r.rows.cut(1, min(height, maxBand))
	r.share = splitWork(r.rows.count(), r.rows.tileSize()*cost+128)
	return e.parallel(r, r.share.tasks())
}

// stagingFor returns room for a tile of an operand's rows, or of n elements of each, if it needs any.
func (e *engine[T]) stagingFor(local *pool.Local, o *backend.Operand, rows, n int) []T {
	if _, stride := o.Last(); o.DType == e.dtype && stride == 1 {
		return nil
	}
	return pool.Take[T](local, rows*n)
}

func (r *rowwise[T]) Task(task int, local *pool.Local) {
	in, n, height := r.in, r.length, r.rows.tileColumns
	switch {
	case in.Op == backend.ArgReduce:
		r.findExtremes(task, local)
		return
	case in.Op == backend.Sort, in.Op == backend.TopK:
		r.order(task, local)
		return
	case r.abreast:
		r.softmaxAbreast(task, local)
		return
	}
	input, output := r.stagingFor(local, &in.In[0], height, n), r.stagingFor(local, &in.Out[0], height, n)
	stats := &pool.Take[statistics[T]](local, 1)[0]
	lo, hi := r.share.bounds(task)
	var at cursor
	for at.seek(&r.rows, lo); lo < hi; lo++ {
		_, rows := at.size()
		dst := at.rowsOf(&in.Out[0], 1)
		x, y := r.load(input, at.rowsOf(&in.In[0], 0), rows, n), r.place(output, dst, n)
		if in.Op == backend.Softmax {
			r.softmax(y, x, rows, stats)
		} else {
			r.norm(y, x, rows, stats)
		}
		r.store(dst, output, rows, n)
		at.next()
	}
}

// chunk returns how many elements of a row of n, from lo, one kernel call takes.
func chunk(lo, n int) int { return min(rowChunk, n-lo) }

// goesOn reports whether a loop over the chunks of a row of n has more to do, from lo.
func (q *queue) goesOn(lo, n int) bool { return lo < n && (lo == 0 || !q.cancelled()) }

// order does a task of Sort or TopK.
func (r *rowwise[T]) order(task int, local *pool.Local) {
	in, n, height, sorts := r.in, r.length, r.rows.tileColumns, r.in.Op == backend.Sort
	places := &in.Out[len(in.Out)-1]
	k, _ := places.Last()
	input, placing := r.stagingFor(local, &in.In[0], height, n), r.i64.stagingFor(local, places, height, k)
	var output []T
	var sorter sorter[T]
	var selector selector[T]
	if sorts {
		output = r.stagingFor(local, &in.Out[0], height, n)
		sorter.start(r.queue, local, n)
	} else {
		selector.start(r.engine, local, height, k, n)
	}
	tile, end := r.share.bounds(task)
	var at cursor
	for at.seek(&r.rows, tile); tile < end; tile++ {
		_, rows := at.size()
		values, positions := at.rowsOf(&in.Out[0], 1), at.rowsOf(places, len(in.Out))
		x, order := r.load(input, at.rowsOf(&in.In[0], 0), rows, n), r.i64.place(placing, positions, k)
		if sorts {
			for row := range rows {
				sorter.sort(unsafe.Slice(r.place(output, values, n).row(row), n), unsafe.Slice(order.row(row), n), unsafe.Slice(x.row(row), n), in.Descending)
			}
			r.store(values, output, rows, n)
		} else {
			selector.choose(order, x, rows)
		}
		r.i64.store(positions, placing, rows, k)
		at.next()
	}
}
