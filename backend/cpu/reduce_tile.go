package cpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/formula"
)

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
			if r.isBand(src, columns) {
				most = len(parts)
			}
			for i := 0; i < len(parts); i += most {
				count := min(most, len(parts)-i)
				r.along(how, parts[i:][:count], r.load(staging, src.at(i, 0), count, columns), columns)
			}
		}
		if tile > lo {
			r.kernels.Map[reducerOps[how]](&totals[0], &totals[0], &parts[0], nil, len(totals), 0, nil)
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
	e.kernels.Band.Along[reducerOps[how]](&totals[0], x.first, x.pitch, len(totals), n)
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
