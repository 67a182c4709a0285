package cpu

import (
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/formula"
)

// A long reduction is cut into segments, by its shape alone. Their results go
// to scratch memory and are reduced in turn, which keeps sums accurate and the
// same at any number of threads.
const (
	reduceTile = 4096 // elements in one kernel call
	// A segment has at most so many elements of a row, and so many steps of any kind.
	segmentSize  = 16 * reduceTile
	segmentSteps = 256
	// resultTile is the most results that are computed side by side.
	resultTile = 2048
	// foldedRow is the most elements of short rows that are taken as one.
	foldedRow = 128
)

// A reduction is the plan of one pass of a Reduce.
type reduction[T kernel.Number] struct {
	*engine[T]
	src, dst backend.Operand
	results  tiling // operands: dst, src
	elements tiling // the elements of one result; operand: src
	// sideways says that vectors run across results, instead of along each one's elements.
	sideways bool
	// stacked says that each result has short rows, which lie end to end with those of its neighbours.
	stacked bool
	// fold is how many steps are taken as one row, if a few results lie side by side with no gaps.
	fold int
	// steps cuts a result's tiles, or if sideways its elements, into segments.
	steps   split
	split   split // of result tiles by segments
	divisor T
}

func reduceScratch(in *backend.Instr) int {
	results := in.Out[0].Len()
	each := in.In[0].Len() / results
	if each <= segmentSteps {
		return 0
	}
	return 8 * results * (each/(segmentSteps/2) + 8)
}

func (r *reduction[T]) run(e *engine[T]) error {
	r.engine = e
	in := e.in
	out := &in.Out[0]
	r.src = in.In[0]
	count, scratch := r.src.Len()/out.Len(), 0
	for {
		r.planElements(out.Rank)
		segments := max(r.steps.tasks(), 1)
		r.dst, r.divisor = *out, 1
		if segments > 1 {
			r.dst = backend.Operand{Layout: out.Layout, Mem: in.Scratch, Offset: scratch, DType: e.dtype}
			r.dst.MakeDense()
			scratch += e.dtype.Bytes(out.Len() * segments)
		} else if in.Reducer == backend.Mean {
			r.divisor = T(count)
		}
		r.planResults(segments)
		if err := e.parallel(r, r.split.tasks()); err != nil || segments == 1 {
			return err
		}
		r.src = r.dst
		r.src.Shape[out.Rank], r.src.Strides[out.Rank] = segments, out.Len()
		r.src.Rank++
	}
}

func (r *reduction[T]) planElements(kept int) {
	t, src := &r.elements, &r.src
	t.outer.Reset(src.Dims()[kept:])
	t.outer.Add(src.Strides[kept:])
	t.outer.Follow(0)
	t.outer.Simplify()
	count := t.outer.Len()
	t.takePlane()
	r.sideways = count < 3 || count < 16 && (t.across[0] != 1 || t.rows > 1)
	r.fold = 1
	for axis := range kept {
		if size := src.Shape[axis]; src.Strides[axis] == 1 && size >= 2 && t.across[0] != 1 {
			if r.sideways = true; t.across[0] == size && size <= foldedRow/8 && t.columns >= 2*foldedRow/size {
				r.fold = foldedRow / size &^ 7
			}
		}
	}
	r.stacked = !r.sideways && t.across[0] == 1 && t.outer.Len() == 1 && t.rows > 1 && t.columns < longRow &&
		slices.Contains(src.Strides[:kept], t.columns)
	switch {
	case r.sideways:
		t.cut(1, 1)
		r.steps = split{count, segmentSteps * r.fold}
	case r.stacked:
		t.cut(1, t.columns)
		r.steps = split{t.rows, segmentSteps}
	default:
		t.cutRuns(reduceTile)
		r.steps = split{t.count(), min(segmentSize/t.tileSize(), segmentSteps)}
	}
}

func (r *reduction[T]) planResults(segments int) {
	t := &r.results
	t.outer.Reset(r.dst.Dims())
	t.outer.Add(r.dst.Strides[:])
	t.outer.Add(r.src.Strides[:])
	t.outer.Follow(1)
	t.outer.Simplify()
	t.takePlane()
	cost := min(r.steps.items, r.steps.each)*r.elements.tileSize()/2 + 8
	if r.sideways {
		cost = min(r.steps.items, r.steps.each)/2 + 1
	}
	switch {
	case r.stacked && t.across[1] == r.elements.columns:
		t.cut(1, resultTile/r.elements.columns)
	case !r.sideways:
		t.cutRuns(min(max(taskWork/cost, 1), resultTile))
	case t.columns*cost < 128:
		t.cutRuns(resultTile / 4)
	default:
		// Wide tiles read long runs, but there must be enough of them to share out.
		pieces := max(ceilDiv(t.columns, resultTile), min(t.columns/256, ceilDiv(4, t.outer.Len()*t.rows*segments)))
		t.cut(1, roundUp(ceilDiv(t.columns, pieces), kernel.MaxLanes))
	}
	r.split = splitWork(t.count()*segments, t.tileSize()*cost)
}

func (r *reduction[T]) Task(task int, local *pool.Local) {
	totals := pool.Take[T](local, r.results.tileSize())
	spare, staging := pool.Take[T](local, resultTile), pool.Take[T](local, max(len(totals), reduceTile))
	divisor := &pool.Take[[kernel.MaxLanes]T](local, 1)[0]
	splat(divisor, r.divisor)
	tiles := r.results.count()
	item, end := r.split.bounds(task)
	segment, tile := item/tiles, item%tiles
	var at cursor
	for at.seek(&r.results, tile); item < end; item++ {
		rows, columns := at.size()
		results := totals[:rows*columns]
		lo, hi := r.steps.bounds(segment)
		switch src := at.block(&r.src, 1); {
		case lo == hi:
			fill(results, r.identity())
		case r.sideways:
			r.reduceSideways(results, spare, staging, src, columns, lo, hi)
		case r.stacked && src.across == r.elements.columns:
			r.reduceStacked(results, spare, staging, src, lo, hi)
		default:
			for row := range rows {
				r.reduceAlong(results[row*columns:][:columns], spare, staging, src.at(row, 0), lo, hi)
			}
		}
		if r.divisor != 1 {
			r.kernels.Map[formula.OpDiv](&results[0], &results[0], &divisor[0], nil, len(results), 0b10)
		}
		move(at.block(&r.dst, 0).shifted(segment*r.dst.Len()), r.rowsOf(&results[0], columns), rows, columns)
		at.next()
		if tile++; tile == tiles {
			segment, tile = segment+1, 0
			at.seek(&r.results, 0)
		}
	}
}

func (r *reduction[T]) identity() T {
	if r.in.Reducer == backend.Prod {
		return 1
	}
	return 0
}

// reduceAlong computes a row of results, whose elements start at the first row of origins.
// It takes a tile of every result before the next of any.
func (r *reduction[T]) reduceAlong(totals, spare, staging []T, origins block, lo, hi int) {
	t, how, parts := &r.elements, r.in.Reducer, totals
	var at cursor
	at.seek(t, lo)
	for tile := lo; tile < hi; tile++ {
		rows, columns := at.size()
		first := origins.shifted(at.offset(0)).first
		if rows > 1 {
			for i := range parts {
				src := block{first, origins.dtype, t.down[0], t.across[0]}.shifted(i * origins.across)
				parts[i] = r.reducer(how)(r.dense(staging, src, rows, columns), rows*columns)
			}
		} else {
			src, most := block{first, origins.dtype, origins.across, t.across[0]}, len(staging)/columns
			for i := 0; i < len(parts); i += most {
				count := min(most, len(parts)-i)
				r.along(how, parts[i:][:count], r.load(staging, src.at(i, 0), count, columns), columns)
			}
		}
		if tile > lo {
			r.kernels.Map[reducerOps[how]](&totals[0], &totals[0], &parts[0], nil, len(totals), 0)
		}
		parts = spare[:len(totals)]
		at.next()
	}
}

// reduceStacked combines the rows of all its results at once, and only then reduces the one that each is left with.
func (r *reduction[T]) reduceStacked(totals, spare, staging []T, origin block, lo, hi int) {
	t := &r.elements
	origin.down, origin.across = t.down[0], 1
	wide := spare[:len(totals)*t.columns]
	move(r.rowsOf(&wide[0], 0), origin.at(lo, 0), 1, len(wide))
	r.reduceDown(wide, staging, origin.shifted(min(lo+1, hi-1)*origin.down), hi-lo-1)
	r.along(r.in.Reducer, totals, band[T]{&wide[0], r.dtype.Bytes(t.columns)}, t.columns)
}

// along reduces a row of n values for each total.
func (e *engine[T]) along(how backend.Reducer, totals []T, x band[T], n int) {
	if n < longRow {
		e.kernels.Band.Along[reducerOps[how]](&totals[0], x.first, x.pitch, len(totals), n)
		return
	}
	for row := range totals {
		totals[row] = e.reducer(how)(x.row(row), n)
	}
}

var reducerOps = [...]formula.Op{
	backend.Sum: formula.OpAdd, backend.Mean: formula.OpAdd, backend.Prod: formula.OpMul,
	backend.Max: formula.OpMax, backend.Min: formula.OpMin,
}

func (r *reduction[T]) reduceSideways(totals, spare, staging []T, origin block, columns, lo, hi int) {
	t, rows, down := &r.elements, len(totals)/columns, r.kernels.Band.Down[reducerOps[r.in.Reducer]]
	var at cursor
	for step := lo; step < hi; {
		at.seek(t, step)
		src, steps := origin.shifted(at.offset(0)), min(hi-step, t.columns-at.column)
		switch {
		case step == lo:
			move(r.rowsOf(&totals[0], columns), src, rows, columns)
			steps = 1
		case rows > 1:
			down(&totals[0], r.dense(staging, src, rows, columns), 0, 1, len(totals))
			steps = 1
		case r.fold > 1 && steps >= 2*r.fold && src.across == 1 && t.across[0] == columns:
			wide := spare[:r.fold*columns]
			src.down, steps = len(wide), steps-steps%r.fold
			move(r.rowsOf(&wide[0], 0), src, 1, len(wide))
			r.reduceDown(wide, staging, src.at(1, 0), steps/r.fold-1)
			down(&totals[0], &wide[0], r.dtype.Bytes(columns), r.fold, columns)
		default:
			src.down = t.across[0]
			r.reduceDown(totals, staging, src, steps)
		}
		step += steps
	}
}

// reduceDown combines so many rows of src with the totals.
func (r *reduction[T]) reduceDown(totals, staging []T, src block, rows int) {
	columns := len(totals)
	most := min(len(staging)/columns, 32) // which also sums in blocks
	if r.isBand(src, columns) {
		most = max(most, 8) // as many streams as a processor prefetches well
	}
	for row := 0; row < rows; row += most {
		count := min(most, rows-row)
		x := r.load(staging, src.at(row, 0), count, columns)
		r.kernels.Band.Down[reducerOps[r.in.Reducer]](&totals[0], x.first, x.pitch, count, columns)
	}
}

func (e *engine[T]) reducer(how backend.Reducer) func(*T, int) T {
	switch how {
	case backend.Prod:
		return e.kernels.Prod
	case backend.Max:
		return e.kernels.Max
	case backend.Min:
		return e.kernels.Min
	}
	return e.kernels.Sum
}

func combine[T kernel.Number](how backend.Reducer, a, b T) T {
	switch how {
	case backend.Prod:
		return a * b
	case backend.Max:
		return max(a, b)
	case backend.Min:
		return min(a, b)
	}
	return a + b
}
