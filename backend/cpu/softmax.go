package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/formula"
)

const (
	// abreastRow is the longest row that is better taken in one lane than along a vector,
	// and abreastCrossedRow the same for rows that already lie side by side.
	abreastRow        = 32
	abreastCrossedRow = 256
	// abreastSize is how many elements of such rows are taken together.
	abreastSize = 8 << 10
)

// goesAbreast reports whether rows, of which so many lie along one axis, are better taken one in each lane.
func (r *rowwise[T]) goesAbreast(rows int) bool {
	if r.length <= abreastRow {
		return rows >= r.kernels.Lanes
	}
	return r.length <= abreastCrossedRow && r.in.Out[0].IsCrossed() && rows >= min(r.length/2, 64)
}

// suitsSoftmax leaves long crossed rows to the composite, whose passes follow memory.
func suitsSoftmax(in *backend.Instr) bool {
	n, _ := in.In[0].Last()
	return n <= abreastCrossedRow || !in.Out[0].IsCrossed()
}

func (r *rowwise[T]) softmax(y, x band[T], rows int, s *statistics[T]) {
	k, n := r.kernels, r.length
	peaks, scales, offsets := s.centres[:rows], s.scales[:rows], s.parts[:rows]
	r.along(backend.Max, peaks, x, chunk(0, n))
	for lo := rowChunk; r.goesOn(lo, n); lo += rowChunk {
		peaks[0] = max(peaks[0], k.Max(x.from(lo).first, chunk(lo, n)))
	}
	s.total(r.queue, scales, n, func(lo, count int) {
		k.Band.Exps(&s.parts[0], y.from(lo).first, y.pitch, x.from(lo).first, x.pitch, rows, count, &peaks[0], rows*x.pitch)
	})
	if r.in.Log {
		k.Map[formula.OpLog](&offsets[0], &scales[0], nil, nil, rows, 0, nil)
		for row := range scales {
			scales[row], offsets[row] = 1, -offsets[row]
		}
	} else {
		x = y
		for row, sum := range scales {
			peaks[row], scales[row], offsets[row] = 0, 1/sum, 0
		}
	}
	for lo := 0; r.goesOn(lo, n); lo += rowChunk {
		k.Band.Rescale(y.from(lo).first, y.pitch, x.from(lo).first, x.pitch, rows, chunk(lo, n), &peaks[0], &scales[0], &offsets[0])
	}
}

// softmaxAbreast does a task of Softmax with a row in each lane, which spares short ones their folds across lanes.
func (r *rowwise[T]) softmaxAbreast(task int, local *pool.Local) {
	in, k, n, size := r.in, r.kernels, r.length, r.length*r.rows.tileColumns
	staging, exps, s := pool.Take[T](local, size), &pool.Take[T](local, size)[0], &pool.Take[statistics[T]](local, 1)[0]
	lo, hi := r.share.bounds(task)
	var at cursor
	for at.seek(&r.rows, lo); lo < hi; lo++ {
		_, width := at.size()
		// apply combines each step along the rows with a value for each row.
		apply := func(op formula.Op, dst, x band[T], values []T) {
			s.rows = kernel.Rows{More: n - 1}
			s.rows.Pitches[0], s.rows.Pitches[1] = dst.pitch, x.pitch
			k.Map[op](dst.first, x.first, &values[0], nil, width, 0, &s.rows)
		}
		dst, peaks, sums := at.rowsOf(&in.Out[0], 1).transposed(), s.centres[:width], s.scales[:width]
		x, y := r.load(staging, at.rowsOf(&in.In[0], 0).transposed(), n, width), r.place(staging, dst, width)
		below := band[T]{&staging[0], r.dtype.Bytes(width)}
		copy(peaks, unsafe.Slice(x.first, width))
		k.Band.Down[formula.OpMax](&peaks[0], x.first, x.pitch, n, width)
		apply(formula.OpSub, below, x, peaks)
		k.Map[formula.OpExp](exps, below.first, nil, nil, n*width, 0, nil)
		clear(sums)
		if k.Band.Down[formula.OpAdd](&sums[0], exps, below.pitch, n, width); in.Log {
			k.Map[formula.OpLog](&sums[0], &sums[0], nil, nil, width, 0, nil)
			apply(formula.OpSub, y, below, sums)
		} else {
			apply(formula.OpDiv, y, band[T]{exps, below.pitch}, sums)
		}
		r.store(dst, staging, n, width)
		at.next()
	}
}
