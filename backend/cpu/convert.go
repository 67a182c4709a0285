package cpu

import (
	"sync"
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/dtype"
)

type scalar interface {
	kernel.Number | int8 | uint8 | int16 | uint16 | int32 | uint32 | uint64
}

// stagedRun is the most elements that convertStaged takes.
const stagedRun = 1024

// stagings are not on the stack, since what a kernel is given escapes.
var stagings = sync.Pool{New: func() any { return new([2][stagedRun]uint64) }}

// moveRest does what no kernel can do where it lies. One 16-bit float costs several times more
// to convert than to copy, so those are gathered into runs that a kernel can convert.
func (m *movement) moveRest() {
	to, from := m.dst.dtype, m.src.dtype
	if kernel.Movers.Convert[to][from] == nil || min(to.Size(), from.Size()) != 2 || m.rows*m.columns < 8*kernel.MaxLanes {
		m.moveScalars()
		return
	}
	width := min(m.columns, stagedRun)
	for row, height := 0, stagedRun/width; row < m.rows; row += height {
		for column := 0; column < m.columns; column += width {
			convertStaged(m.dst.at(row, column), m.src.at(row, column), min(height, m.rows-row), min(width, m.columns-column))
		}
	}
}

func convertStaged(dst, src block, rows, columns int) {
	staging := stagings.Get().(*[2][stagedRun]uint64)
	before, after := block{unsafe.Pointer(&staging[0]), src.dtype, columns, 1}, block{unsafe.Pointer(&staging[1]), dst.dtype, columns, 1}
	move(before, src, rows, columns)
	kernel.Movers.Convert[dst.dtype][src.dtype](after.first, 0, before.first, 0, 1, roundUp(rows*columns, kernel.MaxLanes))
	move(dst, after, rows, columns)
	stagings.Put(staging)
}

// moveScalars is move, one element at a time.
func (m *movement) moveScalars() {
	if m.columns < 8 && m.rows > m.columns {
		m.transpose()
	}
	dst, src := m.dst, m.src
	if dst.dtype == src.dtype {
		switch dst.dtype.Size() {
		case 1:
			copyEach[uint8](m)
		case 2:
			copyEach[uint16](m)
		case 4:
			copyEach[uint32](m)
		default:
			copyEach[uint64](m)
		}
		return
	}
	switch {
	case dst.dtype == dtype.F32:
		loadEach[float32](m)
	case dst.dtype == dtype.F64:
		loadEach[float64](m)
	case dst.dtype == dtype.I64:
		loadEach[int64](m)
	case src.dtype == dtype.F32:
		storeEach[float32](m)
	case src.dtype == dtype.F64:
		storeEach[float64](m)
	default:
		storeEach[int64](m)
	}
}

// rowsAt returns the start of a row of each side.
func rowsAt[D, S any](m *movement, row int) (*D, *S) {
	return advance((*D)(m.dst.first), row*m.dst.down), advance((*S)(m.src.first), row*m.src.down)
}

func copyEach[T scalar](m *movement) {
	if m.dst.across != 1 || uint(m.src.across) > 1 || m.columns < 16 {
		convertEach[T, T](m)
		return
	}
	for row := range m.rows {
		if dst, src := rowsAt[T, T](m, row); m.src.across == 1 {
			copy(unsafe.Slice(dst, m.columns), unsafe.Slice(src, m.columns))
		} else {
			fill(unsafe.Slice(dst, m.columns), *src)
		}
	}
}

func fill[T any](dst []T, v T) {
	head := dst[:min(len(dst), 16)]
	for i := range head {
		head[i] = v
	}
	for done := len(head); done < len(dst); {
		done += copy(dst[done:], dst[:done])
	}
}

func convertEach[D, S scalar](m *movement) {
	for row := range m.rows {
		dst, src := rowsAt[D, S](m, row)
		convertRow(dst, src, m.dst.across*int(unsafe.Sizeof(*dst)), m.src.across*int(unsafe.Sizeof(*src)), m.columns)
	}
}

// convertRow takes strides in bytes. It is apart so that its loop stays in registers.
func convertRow[D, S scalar](dst *D, src *S, to, from, n int) {
	d, s := unsafe.Pointer(dst), unsafe.Pointer(src)
	for ; n > 4; n, d, s = n-4, unsafe.Add(d, 4*to), unsafe.Add(s, 4*from) {
		*(*D)(d) = D(*(*S)(s))
		*(*D)(unsafe.Add(d, to)) = D(*(*S)(unsafe.Add(s, from)))
		*(*D)(unsafe.Add(d, 2*to)) = D(*(*S)(unsafe.Add(s, 2*from)))
		*(*D)(unsafe.Add(d, 3*to)) = D(*(*S)(unsafe.Add(s, 3*from)))
	}
	for i := range n {
		*(*D)(unsafe.Add(d, i*to)) = D(*(*S)(unsafe.Add(s, i*from)))
	}
}

func applyEach[D, S any](m *movement, f func(S) D) {
	to, from := m.dst.across, m.src.across
	for row := range m.rows {
		dst, src := rowsAt[D, S](m, row)
		for i := range m.columns {
			*advance(dst, i*to) = f(*advance(src, i*from))
		}
	}
}

// testEach converts to 0 or 1.
func testEach[D, S scalar](m *movement) {
	to, from := m.dst.across, m.src.across
	for row := range m.rows {
		dst, src := rowsAt[D, S](m, row)
		for i := range m.columns {
			var truth uint8
			if *advance(src, i*from) != 0 {
				truth = 1
			}
			*advance(dst, i*to) = D(truth)
		}
	}
}

// truncateEach converts to a narrow integer by way of int64, so that the high
// bits are dropped alike on every processor.
func truncateEach[D, S scalar](m *movement) {
	to, from := m.dst.across, m.src.across
	for row := range m.rows {
		dst, src := rowsAt[D, S](m, row)
		for i := range m.columns {
			*advance(dst, i*to) = D(int64(*advance(src, i*from)))
		}
	}
}

// toUnsigned wraps a negative float as the narrow integers do, where Arm would give zero.
func toUnsigned[T kernel.Number](v T) uint64 {
	if v < 0 {
		return uint64(int64(v))
	}
	return uint64(v)
}

func loadEach[T kernel.Number](m *movement) {
	switch m.src.dtype {
	case dtype.F32:
		convertEach[T, float32](m)
	case dtype.F64:
		convertEach[T, float64](m)
	case dtype.F16:
		applyEach(m, func(v dtype.Float16) T { return T(v.Float32()) })
	case dtype.BF16:
		applyEach(m, func(v dtype.BFloat16) T { return T(v.Float32()) })
	case dtype.I8:
		convertEach[T, int8](m)
	case dtype.U8:
		convertEach[T, uint8](m)
	case dtype.I16:
		convertEach[T, int16](m)
	case dtype.U16:
		convertEach[T, uint16](m)
	case dtype.I32:
		convertEach[T, int32](m)
	case dtype.U32:
		convertEach[T, uint32](m)
	case dtype.I64:
		convertEach[T, int64](m)
	case dtype.U64:
		convertEach[T, uint64](m)
	default:
		testEach[T, uint8](m)
	}
}

func storeEach[T kernel.Number](m *movement) {
	switch m.dst.dtype {
	case dtype.F16:
		applyEach(m, func(v T) dtype.Float16 { return dtype.ToFloat16(float32(v)) })
	case dtype.BF16:
		applyEach(m, func(v T) dtype.BFloat16 { return dtype.ToBFloat16(float32(v)) })
	case dtype.I8, dtype.U8:
		truncateEach[uint8, T](m)
	case dtype.I16, dtype.U16:
		truncateEach[uint16, T](m)
	case dtype.I32, dtype.U32:
		truncateEach[uint32, T](m)
	case dtype.U64:
		applyEach(m, toUnsigned[T])
	default:
		testEach[uint8, T](m)
	}
}
