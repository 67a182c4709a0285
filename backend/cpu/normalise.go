package cpu

import (
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
)

// statistics has what Softmax and Norm find out about each row of a band.
// Only a row that is alone in its band has more than one chunk.
type statistics[T kernel.Number] struct {
	centres, scales, parts [maxBand]T
	// one and zero are splats: the gamma and beta that change nothing.
	one, zero [kernel.MaxLanes]T
	rows      kernel.Rows
}

// total sets totals to the sums over all chunks of what a kernel call leaves in s.parts.
func (s *statistics[T]) total(q *queue, totals []T, n int, sumChunk func(lo, count int)) {
	var sum float64
	for lo := 0; q.goesOn(lo, n); lo += rowChunk {
		sumChunk(lo, chunk(lo, n))
		sum += float64(s.parts[0])
	}
	copy(totals, s.parts[:])
	totals[0] = T(sum)
}

// moments finds the mean of each row, or zero, and the factor that normalises the rest.
func (s *statistics[T]) moments(e *engine[T], x band[T], rows, n int) {
	centres, scales, share := s.centres[:rows], s.scales[:rows], 1/float64(n)
	if clear(centres); e.in.Centre {
		s.total(e.queue, centres, n, func(lo, count int) { e.along(backend.Sum, s.parts[:rows], x.from(lo), count) })
		for row := range centres {
			centres[row] /= T(n)
		}
	}
	s.total(e.queue, scales, n, func(lo, count int) {
		e.kernels.Band.Squares(&s.parts[0], x.from(lo).first, x.pitch, rows, count, &centres[0])
	})
	for row, squares := range scales {
		scales[row] = T(1 / math.Sqrt(float64(squares)*share+e.in.Eps))
	}
}

// affine returns an optional gamma or beta from an element on, or else the splat that stands for it.
func affine[T kernel.Number](o *backend.Operand, lo int, absent *[kernel.MaxLanes]T, value T) (*T, kernel.Splats) {
	if o.Mem == nil {
		splat(absent, value)
		return &absent[0], 1
	}
	return advance((*T)(o.Host()), lo), 0
}

func (r *rowwise[T]) norm(y, x band[T], rows int, s *statistics[T]) {
	n := r.length
	s.moments(r.engine, x, rows, n)
	for lo := 0; r.goesOn(lo, n); lo += rowChunk {
		gamma, noGamma := affine(&r.in.In[1], lo, &s.one, 1)
		beta, noBeta := affine(&r.in.In[2], lo, &s.zero, 0)
		r.kernels.Band.Normalise(y.from(lo).first, y.pitch, x.from(lo).first, x.pitch, rows, chunk(lo, n),
			&s.centres[0], &s.scales[0], gamma, beta, noGamma|noBeta<<1)
	}
}
