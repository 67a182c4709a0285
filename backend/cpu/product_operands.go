package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

// leftStride returns the words between copied rows of a: an odd number of cache lines, so that they share no set.
func (p *product[T]) leftStride() int {
	return roundUp(p.words(p.depth)+kernel.QuadTrailer, kernel.MaxLanes) | kernel.MaxLanes
}

// leftMemory has room for a copy of so many rows, and for Quads, one more as floats.
func (p *product[T]) leftMemory(rows int) int {
	if p.format == kernel.Quads {
		rows += 4
	}
	return rows * p.leftStride()
}

// leftOf returns the block of a, in words. If that takes a copy, it makes one unless memory holds it already.
func (p *product[T]) leftOf(w *productWork[T], memory []T, copied bool) block {
	if p.depth == 0 {
		return block{}
	}
	src, rows := p.at(w, productLeft, w.rowLo, p.start), w.rowHi-w.rowLo
	if !p.copiesLeft {
		if p.format == kernel.Pairs {
			return p.rowsOf((*T)(src.first), src.down/2)
		}
		return src
	}
	dst := p.rowsOf(&memory[0], p.leftStride())
	switch {
	case copied:
	case p.format == kernel.Quads:
		roundToQuads(dst, src, rows, p.k, (*float32)(dst.at(rows, 0).first))
	case p.format == kernel.Pairs:
		roundToPairs(dst, src, rows, p.depth)
	default:
		move(dst, src, rows, p.depth)
	}
	return dst
}

// roundToPairs fills rows of words from a block of F32 or BF16.
func roundToPairs(words, src block, rows, columns int) {
	dst := block{words.first, dtype.BF16, 2 * words.down, 1}
	if src.dtype == dtype.F32 && src.across == 1 && columns%kernel.F32.Lanes == 0 {
		kernel.Narrow.RoundPairs(dst.first, 4*words.down, src.first, 4*src.down, rows, columns)
	} else {
		move(dst, src, rows, columns)
	}
}

// roundToQuads fills rows of words from a block of floats. Spare has room for a padded row of float32.
func roundToQuads(words, src block, rows, columns int, spare *float32) {
	padded := unsafe.Slice(spare, 4*quadWords(columns))
	clear(padded[columns:])
	for row := range rows {
		x := (*float32)(src.at(row, 0).first)
		if len(padded) > columns || !src.isDense(dtype.F32, 1, columns) {
			move(block{unsafe.Pointer(spare), dtype.F32, 0, 1}, src.at(row, 0), 1, columns)
			x = spare
		}
		kernel.Narrow.RoundQuads((*float32)(words.at(row, 0).first), x, len(padded))
	}
}

// smallBlock is the most elements that b may span and still be read in place by many rows.
const smallBlock = 16 << 10

// panelsOf returns the block of b, packing it unless memory holds it already.
func (p *product[T]) panelsOf(w *productWork[T], memory []T, packed bool) panels {
	if p.packed.first != nil {
		return p.packed.from(p.words(w.start), w.columnLo/p.panelWidth())
	}
	n := w.columnHi - w.columnLo
	b := p.panelsIn(memory, w.depth, n)
	if w.depth == 0 {
		return b
	}
	if w.decoded != nil {
		if !packed {
			p.decodePanels(w, b)
		}
		return b
	}
	src := p.at(w, productRight, w.start, w.columnLo)
	if p.format == kernel.Pairs {
		if !packed {
			p.fillPanels(b, src, w.depth, n)
			p.pairPanels(b, w.depth, n)
		}
		b.format = kernel.Pairs
		return b
	}
	if direct, ok := p.inPlace(src, n); ok && (p.m <= p.kernels.Rows || p.k*src.down <= smallBlock) {
		return direct
	}
	if !packed {
		p.fillPanels(b, src, w.depth, n)
	}
	return b
}

func (w *productWork[T]) takeDecoder(local *pool.Local, values int) {
	w.decoded, w.decoder = pool.Take[float32](local, values), &pool.Take[kernel.Decoder](local, 1)[0]
}

// columnOf returns a place along k in a column of a b that lies by columns, and may be coded.
func (p *product[T]) columnOf(w *productWork[T], column, start int) unsafe.Pointer {
	b := &p.operands[productRight]
	return unsafe.Add(b.first, b.dtype.Bytes(w.offsets[productRight]+column*b.across+start))
}

// wideColumns returns part of some such columns as rows of float32: where they lie, or in w.decoded.
func (p *product[T]) wideColumns(w *productWork[T], column, count, start, depth int) block {
	b := &p.operands[productRight]
	src := block{p.columnOf(w, column, start), b.dtype, b.across, 1}
	if b.dtype == dtype.F32 {
		return src
	}
	dst := block{unsafe.Pointer(&w.decoded[0]), dtype.F32, depth, 1}
	if !b.dtype.IsCoded() {
		move(dst, src, count, depth)
		return dst
	}
	for i := range count {
		w.decoder.Decode(b.dtype, w.decoded[i*depth:][:depth], unsafe.Slice((*byte)(p.columnOf(w, column+i, start)), b.dtype.Bytes(depth)))
	}
	return dst
}

// decodePanels is fillPanels for the weights of a Linear that are coded.
func (p *product[T]) decodePanels(w *productWork[T], dst panels) {
	lanes, full := p.kernels.Lanes, p.panelWidth()
	for at := 0; at < w.columnHi-w.columnLo; at += lanes {
		count, vector := min(lanes, w.columnHi-w.columnLo-at), dst.from(0, at/full)
		vector.first = unsafe.Add(vector.first, 4*(at%full))
		p.fillPanels(vector, p.wideColumns(w, w.columnLo+at, count, p.start, p.depth).transposed(), p.depth, count)
	}
}

// fetchNextBlock has each strip prefetch the part of the next block of b that is
// in proportion to its rows, so that packing it will not wait for memory.
func (p *product[T]) fetchNextBlock(s *slab[T], w *productWork[T]) {
	count, length := p.depth, min(p.columns.each, p.n-w.columnHi)
	if length == 0 {
		return
	}
	b := p.at(w, productRight, p.start, w.columnHi)
	if b.across != 1 {
		b, count, length = b.transposed(), length, count
	}
	if lo, hi := count*w.rowLo/p.m, count*w.rowHi/p.m; lo < hi {
		s.later, s.laterCount, s.laterLength = b.at(lo, 0).lines(), hi-lo, length
	}
}

// A prepacking is the plan of packing all of a product's b, a square at a time.
type prepacking[T kernel.Number] struct {
	*product[T]
	down, across split
}

func (j *prepacking[T]) run(p *product[T]) error {
	const side = 256
	j.product, j.down, j.across = p, split{p.k, side}, split{p.n, side}
	memory := (*T)(unsafe.Add(p.in.Scratch.Host, p.sumBytes(p.dtype)))
	p.packed = p.panelsIn(unsafe.Slice(memory, p.panelMemory(p.k, p.n)), p.k, p.n)
	return p.parallel(j, j.down.tasks()*j.across.tasks())
}

func (j *prepacking[T]) Task(task int, _ *pool.Local) {
	row, rowEnd := j.down.bounds(task / j.across.tasks())
	column, columnEnd := j.across.bounds(task % j.across.tasks())
	j.fillPanels(j.packed.from(row, column/j.panelWidth()), j.operands[productRight].at(row, column), rowEnd-row, columnEnd-column)
}
