package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
)

// dotRows is the most rows for which dot products beat transposing b into panels.
const dotRows = 8

// suitsDots reports whether the product is best done as dot products of the
// rows of a with the columns of b, where they lie or as they are decoded.
func (p *productShape) suitsDots(in *backend.Instr) bool {
	b := p.operands[productRight]
	return !in.In[1].Packed && (takesDots(b, p.k) || b.dtype.IsCoded()) && p.k >= 2*kernel.F32.Lanes && (p.m <= dotRows || p.n <= kernel.DotColumns)
}

// takesDots reports whether dot can read the columns of b, which have k values, where they lie.
func takesDots(b block, k int) bool {
	_, converts := formatOf(b.dtype)
	return b.down == 1 && k >= kernel.F32.Lanes && (converts || b.dtype == b.dtype.Wide())
}

func (p *product[T]) runDots() error {
	count, vectors := p.batch.Len(), p.k/p.kernels.Lanes+8
	p.start, p.depth = 0, p.k
	p.rows = split{p.m, max(productTask/(vectors*kernel.DotColumns), dotRows, ceilDiv(p.m, 1<<14))}
	rows := min(p.m, p.rows.each)
	p.columns = split{p.n, roundUp(max(productTask/(vectors*rows), ceilDiv(p.n, 1<<16), 1), kernel.DotColumns)}
	p.group, p.byRows = p.columns.each, false
	tasks := p.rows.tasks() * p.columns.tasks()
	p.matrices = split{count, max(productTask/(vectors*p.m*p.n), ceilDiv(count, max(1<<30/tasks, 1)))}
	return p.parallel(p, tasks*p.matrices.tasks())
}

func (p *product[T]) multiplyDots(w *productWork[T]) {
	s := slab[T]{rows: w.rowHi - w.rowLo, k: p.k, edge: w.edge, a: (*T)(w.left.first), lda: w.left.down, ldc: w.sums.down}
	for column := w.columnLo; column < w.columnHi; column += s.n {
		s.n, s.c, s.add = w.columnHi-column, advance((*T)(w.sums.first), column-w.columnLo), on(p.bias, column)
		if w.decoded == nil {
			p.dot(&s, p.at(w, productRight, 0, column))
		} else {
			s.n = min(s.n, kernel.DotColumns)
			p.dot(&s, p.wideColumns(w, column, s.n, 0, p.k).transposed())
		}
	}
}

// dot does the work of a slab whose b is not in panels. Its add has one row.
func (e *engine[T]) dot(s *slab[T], b block) {
	column := 0
	if s.k <= rowChunk {
		column = e.dotGroups(s, b)
	}
	for column < s.n {
		part, columns := b.at(0, column), kernel.DotColumns
		if s.n-column < columns {
			part.across, columns = 0, 1
		}
		for row := 0; row < s.rows; row += e.kernels.DotRows {
			rows := min(e.kernels.DotRows, s.rows-row)
			var sums [kernel.MaxRows][kernel.DotColumns]T
			e.dotTile(&sums, s, advance(s.a, row*s.lda), part, rows)
			for i := range rows {
				c := unsafe.Slice(advance(s.c, (row+i)*s.ldc+column), columns)
				for j := range c {
					if c[j] = sums[i][j]; s.add != nil {
						c[j] += *advance(s.add, column+j)
					}
				}
			}
		}
		column += columns
	}
}

// dotGroups is dot for whole groups of columns. It returns how many columns that is.
func (e *engine[T]) dotGroups(s *slab[T], b block) int {
	format, _ := formatOf(b.dtype)
	size, columns := e.dtype.Size(), s.n&-kernel.DotColumns
	// The columns of one call stay in the L1 cache for the next rows.
	each := max(8<<10/s.k/kernel.DotColumns/b.dtype.Size(), 1) * kernel.DotColumns
	for column := 0; column < columns; column += each {
		for row := 0; row < s.rows; row += e.kernels.DotRows {
			e.kernels.Dots[format][min(e.kernels.DotRows, s.rows-row)-1](s.k, advance(s.a, row*s.lda), s.lda*size,
				b.at(0, column).first, b.dtype.Bytes(b.across), advance(s.c, row*s.ldc+column), s.ldc*size, min(each, columns-column)/kernel.DotColumns)
		}
	}
	if c := e.rowsOf(s.c, s.ldc); s.add != nil {
		e.addRows(c, c, e.rowsOf(s.add, 0), s.rows, columns)
	}
	return columns
}

func (e *engine[T]) dotTile(sums *[kernel.MaxRows][kernel.DotColumns]T, s *slab[T], a *T, b block, rows int) {
	format, _ := formatOf(b.dtype)
	partial := unsafe.Slice((*[kernel.DotColumns]T)(unsafe.Pointer(s.edge)), rows)
	for lo, n := 0, 0; e.goesOn(lo, s.k); lo += n {
		if n = chunk(lo, s.k); s.k-lo-n < e.kernels.Lanes {
			n = s.k - lo
		}
		e.kernels.Dots[format][rows-1](n, advance(a, lo), e.dtype.Bytes(s.lda), b.at(lo, 0).first, b.dtype.Bytes(b.across), s.edge, e.dtype.Bytes(kernel.DotColumns), 1)
		for i := range partial {
			for j, v := range &partial[i] {
				sums[i][j] += v
			}
		}
	}
}
