package cpu

import (
	"math"
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/pool"
)

// findExtremes does a task of ArgReduce. It finds each row's extreme, and then looks for it.
func (r *rowwise[T]) findExtremes(task int, local *pool.Local) {
	in, n, height := r.in, r.length, r.rows.tileColumns
	staging, extremes := pool.Take[T](local, height*chunk(0, n)), pool.Take[T](local, height)
	tile, end := r.share.bounds(task)
	var at cursor
	for at.seek(&r.rows, tile); tile < end; tile++ {
		_, rows := at.size()
		src, dst := at.rowsOf(&in.In[0], 0), at.block(&in.Out[0], 1)
		switch {
		case n > rowChunk:
			*(*int)(dst.first) = r.findInLongRow(staging, src)
		case n <= abreastRow && rows >= 2*minAbreast: // a row in each lane
			x := r.load(staging, src.transposed(), n, rows)
			copy(extremes, unsafe.Slice(x.first, rows))
			r.kernels.Band.Down[reducerOps[in.Reducer]](&extremes[0], x.first, x.pitch, n, rows)
			r.kernels.Band.FindDown(&extremes[0], x.first, x.pitch, n, rows)
			move(dst, r.rowsOf(&extremes[0], 0), 1, rows)
		default:
			x := r.load(staging, src, rows, n)
			r.along(in.Reducer, extremes[:rows], x, n)
			for row, extreme := range extremes[:rows] {
				*advance((*int)(dst.first), row*dst.across) = r.kernels.Find(x.row(row), n, extreme)
			}
		}
		at.next()
	}
}

// findInLongRow converts a chunk at a time, so that a row may be of any length, and searches only the best.
func (r *rowwise[T]) findInLongRow(staging []T, row block) int {
	n, how := r.length, r.in.Reducer
	var best T
	start := 0
	for lo := 0; r.goesOn(lo, n) && !math.IsNaN(float64(best)); lo += rowChunk {
		count := chunk(lo, n)
		if v := r.reducer(how)(r.dense(staging, row.at(0, lo), 1, count), count); lo == 0 || combine(how, best, v) != best {
			best, start = v, lo
		}
	}
	count := chunk(start, n)
	return start + r.kernels.Find(r.dense(staging, row.at(0, start), 1, count), count, best)
}
