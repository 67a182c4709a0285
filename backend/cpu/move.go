package cpu

import (
	"math"
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/dtype"
)

// A movement is the copying of a block. Only the source may have a negative stride.
type movement struct {
	dst, src      block
	rows, columns int
}

// move copies rows by columns elements, converting them. Unless the two dtypes
// are the same, one of them is F32, F64 or I64.
func move(dst, src block, rows, columns int) {
	var m movement // a literal would be built elsewhere and copied, which stalls on the stores
	m.dst, m.src, m.rows, m.columns = dst, src, rows, columns
	m.run()
}

func (m *movement) transpose() {
	m.dst, m.src, m.rows, m.columns = m.dst.transposed(), m.src.transposed(), m.columns, m.rows
}

// longCopy is the bytes from which the runtime's copy beats a kernel's.
const longCopy = 1024

func (m *movement) run() {
	if m.rows <= 0 || m.columns <= 0 {
		return
	}
	if m.rows > 1 && (m.columns == 1 || m.dst.down == 1 && m.dst.across > 1) {
		m.transpose()
	}
	dst, src := &m.dst, &m.src
	if m.rows > 1 && dst.down == m.columns*dst.across && src.down == m.columns*src.across {
		m.rows, m.columns = 1, m.rows*m.columns
	}
	if dst.dtype != src.dtype && src.across == 0 && m.columns > 1 {
		// Each value is converted once, and then repeated.
		move(*dst, *src, m.rows, 1)
		*src = block{dst.first, dst.dtype, dst.down, 0}
	}
	size := m.columns * dst.dtype.Size()
	switch {
	case dst.across != 1:
		m.moveRest()
	case dst.dtype == src.dtype && src.across == 1 && (m.rows == 1 || size > longCopy):
		for row := range m.rows {
			copy(unsafe.Slice((*byte)(dst.at(row, 0).first), size), unsafe.Slice((*byte)(src.at(row, 0).first), size))
		}
	case kernel.Movers.Thin != nil && m.moveVectors():
	case !m.copyShortRows():
		m.moveRest()
	}
}

// copyShortRows reports whether it copied contiguous rows of less than a cache line, in pieces that overlap.
func (m *movement) copyShortRows() bool {
	switch size := m.columns * m.dst.dtype.Size(); {
	case m.dst.dtype != m.src.dtype || m.src.across != 1 || size < 4 || size >= 64:
		return false
	case size < 8:
		copyPieces[[4]byte](m, size)
	case size < 16:
		copyPieces[[8]byte](m, size)
	default:
		copyPieces[[16]byte](m, size)
	}
	return true
}

func copyPieces[Piece [4]byte | [8]byte | [16]byte](m *movement, size int) {
	var piece Piece
	dst, src, last := m.dst.first, m.src.first, size-len(piece)
	dstStep, srcStep := m.dst.down*m.dst.dtype.Size(), m.src.down*m.src.dtype.Size()
	for rows := m.rows; ; dst, src = unsafe.Add(dst, dstStep), unsafe.Add(src, srcStep) {
		for at := 0; at < last; at += len(piece) {
			*(*Piece)(unsafe.Add(dst, at)) = *(*Piece)(unsafe.Add(src, at))
		}
		*(*Piece)(unsafe.Add(dst, last)) = *(*Piece)(unsafe.Add(src, last))
		if rows--; rows <= 0 {
			return
		}
	}
}

// moveVectors reports whether kernels did the whole move, to contiguous rows. If not, it leaves the rest in m.
func (m *movement) moveVectors() bool {
	to, from, movers := m.dst.dtype, m.src.dtype, &kernel.Movers
	if to == from && m.src.across == 1 && m.inWords() || to == from && to.Size() == 4 {
		to, from = dtype.F32, dtype.F32 // the kernels move bits
	}
	words := to == dtype.F32 && from == dtype.F32
	switch across := m.src.across; {
	case across == 1:
		return m.moveRows(movers.Convert[to][from])
	case across == 0 && words:
		return m.moveRows(movers.Repeat)
	case across == -1 && words:
		return m.moveRows(movers.Reverse)
	case across == 2 && words && m.columns >= kernel.F32.Lanes:
		return m.moveRows(movers.Alternate)
	case across < 2 || m.src.down != 1 || to != dtype.F32:
		return false
	}
	if words && min(m.rows, m.columns) < kernel.F32.Lanes {
		m.moveThin()
		return false
	}
	return m.moveSquares(movers.Transpose[from])
}

// inWords restates a copy of contiguous rows as one of 32-bit words, if it can.
func (m *movement) inWords() bool {
	size := m.dst.dtype.Size()
	if (m.columns|m.dst.down|m.src.down)*size%4 != 0 || (uintptr(m.dst.first)|uintptr(m.src.first))%4 != 0 {
		return false
	}
	m.columns, m.dst.down, m.src.down = m.columns*size/4, m.dst.down*size/4, m.src.down*size/4
	m.dst.dtype, m.src.dtype = dtype.F32, dtype.F32
	return true
}

func (m *movement) call(mover kernel.Mover, rows, columns int) {
	dst, src := &m.dst, &m.src
	mover(dst.first, dst.down*dst.dtype.Size(), src.first, src.down*src.dtype.Size(), rows, columns)
}

func (m *movement) moveRows(mover kernel.Mover) bool {
	lanes := kernel.F32.Lanes
	if mover == nil {
		return false
	}
	if m.columns >= lanes {
		m.call(mover, m.rows, m.columns)
		return true
	}
	// A vector is longer than a row. What it spills, the next rows overwrite.
	rows := m.rows - spill(m.columns, m.columns)
	if m.src.across == 1 {
		rows = min(rows, m.rows-spill(m.columns, m.src.down))
	}
	// A row that is repeated from the destination itself would be overwritten first.
	if m.dst.down != m.columns || m.src.across < 0 || rows <= 0 || m.src.first == m.dst.first {
		return false
	}
	m.call(mover, rows, lanes)
	m.dst, m.src, m.rows = m.dst.at(rows, 0), m.src.at(rows, 0), m.rows-rows
	return false
}

// spill returns how many of the last runs of a length, a stride apart, a whole vector would reach beyond the end from.
func spill(length, stride int) int {
	if stride <= 0 {
		return math.MaxInt32
	}
	return ceilDiv(kernel.F32.Lanes-length, stride)
}

// moveSquares transposes. What is left at each edge is covered by squares that overlap the rest.
func (m *movement) moveSquares(transpose kernel.Mover) bool {
	lanes := kernel.F32.Lanes
	if transpose == nil || m.rows < lanes || m.columns < lanes {
		return false
	}
	part := func(row, column, rows, columns int) {
		transpose(m.dst.at(row, column).first, 4*m.dst.down, m.src.at(row, column).first, m.src.across*m.src.dtype.Size(), columns, rows)
	}
	rows, columns := m.rows&-lanes, m.columns&-lanes
	if part(0, 0, rows, columns); columns < m.columns {
		part(0, m.columns-lanes, rows, lanes)
	}
	if rows < m.rows {
		move(m.dst.at(m.rows-lanes, 0), m.src.at(m.rows-lanes, 0), lanes, m.columns)
	}
	return true
}

// moveThin transposes a block that has fewer rows than a square, or fewer columns,
// but for its end, which it leaves in m.
func (m *movement) moveThin() {
	lanes, dst, src := kernel.F32.Lanes, m.dst, m.src
	if min(m.rows, m.columns) < 3 {
		return
	}
	if m.rows < lanes {
		if squares := (m.columns - spill(m.rows, src.across)) / lanes; squares > 0 {
			kernel.Movers.Thin(dst.first, 4*dst.down, 4*lanes, src.first, 4*src.across, 4*lanes*src.across, squares, lanes, m.rows)
			m.dst, m.src, m.columns = dst.at(0, squares*lanes), src.at(0, squares*lanes), m.columns-squares*lanes
		}
	} else if squares := (m.rows - spill(m.columns, m.columns)) / lanes; squares > 0 && dst.down == m.columns {
		kernel.Movers.Thin(dst.first, 4*dst.down, 4*lanes*dst.down, src.first, 4*src.across, 4*lanes, squares, m.columns, lanes)
		m.dst, m.src, m.rows = dst.at(squares*lanes, 0), src.at(squares*lanes, 0), m.rows-squares*lanes
	}
}
