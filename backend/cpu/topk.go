package cpu

import (
	"math"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A selector finds the k greatest of each of some rows.
type selector[T kernel.Number] struct {
	*engine[T]
	k, n int
	// spare and peaks are for rows that are short enough to knock out.
	spare, peaks []T
	podium       podium[T]
}

func (s *selector[T]) start(e *engine[T], local *pool.Local, rows, k, n int) {
	s.engine, s.k, s.n = e, k, n
	if s.podium.start(e, local, k, n); k*n <= rowChunk && s.podium.block > 0 {
		s.spare, s.peaks = pool.Take[T](local, rows*n), pool.Take[T](local, rows)
	}
}

// knockedOut is what overwrites a value that has been taken.
const knockedOut = math.MinInt64

func (s *selector[T]) choose(positions band[int64], x band[T], rows int) {
	if s.spare != nil {
		s.knockOut(positions, x, rows)
	}
	for row := range rows {
		if s.spare == nil || s.peaks[row] <= knockedOut {
			s.podium.choose(unsafe.Slice(positions.row(row), s.k), unsafe.Slice(x.row(row), s.n))
		}
	}
}

// knockOut takes the greatest of each short row again and again, the rows in turn so that their latencies
// overlap. It leaves the last of each in peaks, and a row is wrong if that got down to knockedOut.
func (s *selector[T]) knockOut(positions band[int64], x band[T], rows int) {
	left := band[T]{&s.spare[0], s.dtype.Bytes(s.n)}
	for row := range rows {
		copy(s.spare[row*s.n:], unsafe.Slice(x.row(row), s.n))
	}
	for i := range s.k {
		s.along(backend.Max, s.peaks[:rows], left, s.n)
		for row, peak := range s.peaks[:rows] {
			at := s.kernels.Find(left.row(row), s.n, peak)
			*advance(positions.row(row), i), s.spare[row*s.n+at] = int64(at), knockedOut
		}
	}
}

// A podium finds the k greatest of a row. It takes the maximum of each block with
// the vector unit. The k-th greatest of those is a floor for the answer, and only
// the few elements that reach it are sorted.
type podium[T kernel.Number] struct {
	*engine[T]
	block              int // or 0, if too few are left out and the whole row is sorted
	maxima, candidates []T
	places             []int64 // of the candidates in the row

	sorter sorter[T]
	sorted []T
	order  []int64
}

func (p *podium[T]) start(e *engine[T], local *pool.Local, k, n int) {
	p.engine = e
	most := n
	if k <= n/4 {
		// Each block costs a place in a sort, and about k of them are read again, one element at a time.
		if p.block = min(int(6*math.Sqrt(float64(n/k))), n/(2*k), rowChunk); p.block > kernel.MaxLanes {
			p.block &^= kernel.MaxLanes - 1
		}
		// Fewer than k blocks have elements above the floor, and k of those on it are enough.
		blocks, candidates := ceilDiv(n, p.block), k*(p.block+1)
		p.maxima, p.candidates, p.places = pool.Take[T](local, blocks), pool.Take[T](local, candidates), pool.Take[int64](local, candidates)
		most = max(candidates, blocks)
	}
	p.sorted, p.order = pool.Take[T](local, most), pool.Take[int64](local, most)
	p.sorter.start(e.queue, local, most)
}

func (p *podium[T]) choose(positions []int64, x []T) {
	if p.block == 0 {
		p.rank(x)
		copy(positions, p.order)
		return
	}
	whole, most := len(x)/p.block, rowChunk/p.block
	for i := 0; p.goesOn(i, whole); i += most {
		p.along(backend.Max, p.maxima[i:min(i+most, whole)], band[T]{&x[i*p.block], p.dtype.Bytes(p.block)}, p.block)
	}
	if rest := x[whole*p.block:]; len(rest) > 0 {
		p.maxima[whole] = p.kernels.Max(&rest[0], len(rest))
	}
	if !p.rank(p.maxima) {
		return
	}
	floor, ties, found := p.sorted[len(positions)-1], len(positions), 0
	onlyNaN := math.IsNaN(float64(floor)) // NaN is greatest, but compares with nothing
	for i, peak := range p.maxima {
		if peak < floor {
			continue
		}
		lo := i * p.block
		for j, v := range x[lo:min(lo+p.block, len(x))] {
			if v < floor || onlyNaN && !math.IsNaN(float64(v)) {
				continue
			}
			if v == floor || onlyNaN {
				if ties--; ties < 0 {
					continue
				}
			}
			p.candidates[found], p.places[found] = v, int64(lo+j)
			found++
		}
	}
	if !p.rank(p.candidates[:found]) {
		return
	}
	for i := range positions {
		positions[i] = p.places[p.order[i]]
	}
}

// rank sorts x, greatest first, into sorted and order, unless the instruction has been cancelled.
func (p *podium[T]) rank(x []T) (done bool) {
	p.sorter.sort(p.sorted, p.order, x, true)
	return p.failure.Load() == nil
}
