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
	// stackedRow is the length below which rows that make neighbouring results are added whole.
	stackedRow = 512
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
	share   spread // of result tiles by segments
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
		if err := e.parallel(r, r.share.tasks()); err != nil || segments == 1 {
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
	r.stacked = !r.sideways && t.across[0] == 1 && t.outer.Len() == 1 && t.rows > 1 && t.columns < stackedRow &&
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
		t.cut(balanced(t.rows, t.tileRows), balanced(t.columns, t.tileColumns))
	case t.columns*cost < 128:
		t.cutRuns(resultTile / 4)
	default:
		// Wide tiles read long runs, but there must be enough of them to share out.
		pieces := max(ceilDiv(t.columns, resultTile), min(t.columns/256, ceilDiv(4, t.outer.Len()*t.rows*segments)))
		t.cut(1, roundUp(ceilDiv(t.columns, pieces), kernel.MaxLanes))
	}
	r.share = splitWork(t.count()*segments, t.tileSize()*cost)
}

func (r *reduction[T]) Task(task int, local *pool.Local) {
	totals := pool.Take[T](local, r.results.tileSize())
	spare, staging := pool.Take[T](local, resultTile), pool.Take[T](local, max(len(totals), reduceTile))
	divisor := &pool.Take[[kernel.MaxLanes]T](local, 1)[0]
	splat(divisor, r.divisor)
	tiles := r.results.count()
	item, end := r.share.bounds(task)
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
			r.kernels.Map[formula.OpDiv](&results[0], &results[0], &divisor[0], nil, len(results), 0b10, nil)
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
