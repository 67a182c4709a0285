package cpu

import (
	"math/bits"
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A slab is work for tiles: c [rows, n] = a [rows, k] b + add. They take it a strip of rows at a time.
type slab[T kernel.Number] struct {
	rows, n, k int
	a, c, add  *T // add may be nil
	// lda, ldc and ldadd are the values between rows.
	lda, ldc, ldadd int
	b               panels
	// edge has room for a full tile.
	edge *T

	// Unless step is zero, the first panel's tiles prefetch from ahead on, by step
	// bytes for each k. Those of each next panel start gap bytes further.
	ahead     uintptr
	step, gap int
	// wanted has matrices of c's shape that will soon be read or written, and may be
	// far from the cache. Each tile's part of them is fetched while it runs.
	wanted [2]lines
	// The strips share the fetching of so many lines of later, of such a length.
	later                   lines
	laterCount, laterLength int
}

// lines are contiguous rows to prefetch, which need not exist. The zero value is none.
type lines struct {
	first        uintptr
	stride, size int // of a row and of an element, in bytes
}

func (b block) lines() lines {
	if size := b.dtype.Size(); b.across == 1 {
		return lines{uintptr(b.first), b.down * size, size}
	}
	return lines{}
}

func (l *lines) fetch(row, column, rows, columns int) {
	if l.size != 0 {
		kernel.Prefetch(l.first+uintptr(row*l.stride+column*l.size), l.stride, rows, columns*l.size)
	}
}

// fetch asks the cache for a block, if its rows are contiguous.
func (b block) fetch(rows, columns int) {
	l := b.lines()
	l.fetch(0, 0, rows, columns)
}

func (e *engine[T]) takeEdge(local *pool.Local) *T {
	return &pool.Take[T](local, e.kernels.Rows*e.panelWidth())[0]
}

// nextRows returns how many of the rows that are left go in the next strip.
// Strips are of even height, since a thin one wastes most of each load.
func nextRows(left, most int) int {
	switch {
	case left <= most:
		return left
	case left <= 2*most:
		return (left + 1) / 2
	case left <= 3*most:
		return (left + 2) / 3
	case left <= 4*most:
		return (left + 3) / 4
	}
	return most
}

// fetchColumns is how much of each wanted row is asked for at a time. More would stall the tile.
const fetchColumns = 64

// multiply keeps to its own frame between whole tiles. A tile pushes all else
// out of the L1 cache, so following pointers to it would delay the next.
func (e *engine[T]) multiply(work *slab[T]) {
	s, size := *work, int(unsafe.Sizeof(*work.c))
	most, vectors, full := e.kernels.Rows, e.kernels.Vectors, e.panelWidth()
	lda, ldc, ldadd := s.lda*size, s.ldc*size, s.ldadd*size
	if s.step == 0 {
		s.ahead, s.gap = uintptr(s.b.first), s.b.next
	}
	each, unbroken := 0, 0
	if s.laterCount > 0 {
		each = ceilDiv(s.laterCount*most, s.rows)
	}
	var tile kernel.Tile[T]
	for row, height, later := 0, 0, 0; row < s.rows; row += height {
		if next := nextRows(s.rows-row, most); next != height {
			height, tile = next, e.kernels.Tiles[s.b.format][next-1][vectors-1]
		}
		if later < s.laterCount {
			s.later.fetch(later, 0, min(each, s.laterCount-later), s.laterLength)
		}
		a := (*T)(unsafe.Add(unsafe.Pointer(s.a), row*lda))
		for column, panel := 0, 0; column < s.n; column, panel = column+full, panel+1 {
			b, ahead := unsafe.Add(s.b.first, panel*s.b.next), s.ahead+uintptr(panel*s.gap)
			c, add := (*T)(unsafe.Add(unsafe.Pointer(s.c), row*ldc+column*size)), s.add
			if add != nil {
				add = (*T)(unsafe.Add(unsafe.Pointer(add), row*ldadd+column*size))
			}
			if s.wanted[0].size|s.wanted[1].size != 0 && column%fetchColumns == 0 {
				s.wanted[0].fetch(row, column, height, min(s.n-column, fetchColumns))
				s.wanted[1].fetch(row, column, height, min(s.n-column, fetchColumns))
			}
			if column+full <= s.n {
				tile(s.k, a, lda, b, s.b.down, c, ldc, add, ldadd, ahead, s.step)
			} else {
				e.multiplyLast(work, a, b, c, add, height, s.n-column, ahead)
			}
		}
		s.ahead, later = s.ahead+uintptr(s.step*s.k), later+each
		// Go can preempt this loop only at a call, so it makes one every few tens of microseconds.
		if unbroken += s.k * s.n; unbroken > 1<<18 {
			if unbroken = 0; e.cancelled() {
				return
			}
		}
	}
}

// multiplyLast is a strip's last tile, of less than the full width.
func (e *engine[T]) multiplyLast(s *slab[T], a *T, b unsafe.Pointer, c, add *T, height, width int, ahead uintptr) {
	size, lanes, full := int(unsafe.Sizeof(*c)), e.kernels.Lanes, e.panelWidth()
	last, tail := (width-1)>>bits.TrailingZeros(uint(lanes)), width&(lanes-1)
	tile := e.kernels.Tiles[s.b.format][height-1][last]
	switch {
	case tail == 0:
		tile(s.k, a, s.lda*size, b, s.b.down, c, s.ldc*size, add, s.ldadd*size, ahead, s.step)
	case s.b.format == kernel.Native:
		e.kernels.Edges[height-1][last](s.k, a, s.lda*size, b, s.b.down, c, s.ldc*size, add, s.ldadd*size, 0, tail)
	default: // the tile goes to working memory first
		tile(s.k, a, s.lda*size, b, s.b.down, s.edge, full*size, nil, 0, ahead, s.step)
		if dst, sums := e.rowsOf(c, s.ldc), e.rowsOf(s.edge, full); add == nil {
			move(dst, sums, height, width)
		} else {
			e.addRows(dst, sums, e.rowsOf(add, s.ldadd), height, width)
		}
	}
}
