package cpu

import (
	"fmt"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// A sheet is a block of indexed moves, which are made in row-major order. Each element
// of plain pairs with that of indexed, moved along its axis by that of index.
type sheet struct {
	plain, indexed, index block
	rows, columns         int
	// size and stride are those of the indexed axis.
	size, stride int
	// Whole rows are moved only if their index is from first up to end.
	first, end int
}

// sheetSize is the most elements of a sheet whose rows run along the axis of a Scatter.
const sheetSize = 4096

func (s *sheet) transpose() {
	s.plain, s.indexed, s.index = s.plain.transposed(), s.indexed.transposed(), s.index.transposed()
	s.rows, s.columns = s.columns, s.rows
}

func (s *sheet) indexAt(row, column int) int {
	offset := row*s.index.down + column*s.index.across
	if s.index.dtype == dtype.I32 {
		return int(*advance((*int32)(s.index.first), offset))
	}
	return *advance((*int)(s.index.first), offset)
}

// report fails the instruction with a sheet's first bad index, unless it was done.
func (q *queue) report(s *sheet, done bool) {
	for i := 0; !done && i < s.rows*s.columns; i++ {
		if index := s.indexAt(i/s.columns, i%s.columns); uint(index) >= uint(s.size) {
			q.fail("%w", badIndex(index, s.size))
			return
		}
	}
}

func badIndex(index, size int) error {
	return fmt.Errorf("%w: %d, along an axis of size %d", backend.ErrIndex, index, size)
}

// The directions differ in size, so that each has its own compiled loops, with no test in them.
type (
	gathering [0]byte
	replacing [1]byte
	adding    [2]byte

	direction interface{ gathering | replacing | adding }
)

func is[A, B direction]() bool { return unsafe.Sizeof(*new(A)) == unsafe.Sizeof(*new(B)) }

// copySheet and addSheet report whether every index was inside its axis.
func copySheet[D gathering | replacing](s *sheet) bool {
	size := s.plain.dtype.Size()
	switch {
	case s.goesByRows(32 / size):
		return s.eachRow(func(dst, src unsafe.Pointer) {
			if !is[D, gathering]() {
				dst, src = src, dst
			}
			copy(unsafe.Slice((*byte)(dst), s.columns*size), unsafe.Slice((*byte)(src), s.columns*size))
		})
	case size == 1:
		return transferEach[D, uint8](s)
	case size == 2:
		return transferEach[D, uint16](s)
	case size == 4:
		return transferEach[D, uint32](s)
	}
	return transferEach[D, uint64](s)
}

func addSheet[T kernel.Number](e *engine[T], s *sheet) bool {
	if add := e.kernels.Map[formula.OpAdd]; s.goesByRows(kernel.MaxLanes) {
		return s.eachRow(func(src, dst unsafe.Pointer) { add((*T)(dst), (*T)(dst), (*T)(src), nil, s.columns, 0, nil) })
	}
	return transferEach[adding, T](s)
}

// goesByRows reports whether each row has one index and is contiguous on both sides, and either
// has the least columns that repay a call, or must be skipped if it is another task's.
func (s *sheet) goesByRows(least int) bool {
	return s.index.across == 0 && s.plain.across == 1 && s.indexed.across == 1 && (s.columns >= least || s.end-s.first < s.size)
}

func (s *sheet) eachRow(visit func(plain, indexed unsafe.Pointer)) bool {
	size := s.plain.dtype.Size()
	for row := range s.rows {
		index := s.indexAt(row, 0)
		if uint(index) >= uint(s.size) {
			return false
		}
		if index >= s.first && index < s.end {
			visit(unsafe.Add(s.plain.first, row*s.plain.down*size), unsafe.Add(s.indexed.first, (row*s.indexed.down+index*s.stride)*size))
		}
	}
	return true
}

func transferEach[D direction, T scalar](s *sheet) bool {
	if s.columns < 6 && s.rows > 2*s.columns { // which keeps the order of each element's updates
		s.transpose()
	}
	if s.index.dtype == dtype.I32 {
		return transferBy[D, T, int32](s)
	}
	return transferBy[D, T, int64](s)
}

func transferBy[D direction, T scalar, I int32 | int64](s *sheet) bool {
	size, indexSize := int(unsafe.Sizeof(T(0))), int(unsafe.Sizeof(I(0)))
	along := s.plain.across == 1 && s.index.across == 1 && s.indexed.across == 0 && s.stride == 1
	for row := range s.rows {
		plain, indexed := unsafe.Add(s.plain.first, row*s.plain.down*size), unsafe.Add(s.indexed.first, row*s.indexed.down*size)
		index := unsafe.Add(s.index.first, row*s.index.down*indexSize)
		if along {
			if !transferAlong[D](unsafe.Slice((*T)(plain), s.columns), unsafe.Slice((*T)(indexed), s.size), unsafe.Slice((*I)(index), s.columns)) {
				return false
			}
		} else if !transferRow[D, T, I](plain, indexed, index, s.plain.across*size, s.indexed.across*size, s.index.across*indexSize, s.stride*size, s.size, s.columns) {
			return false
		}
	}
	return true
}

func transferOne[D direction, T scalar](plain, indexed *T) {
	switch unsafe.Sizeof(*new(D)) {
	case unsafe.Sizeof(gathering{}):
		*plain = *indexed
	case unsafe.Sizeof(replacing{}):
		*indexed = *plain
	default:
		*indexed += *plain
	}
}

// transferAlong is transferRow where the indexed axis is the row, and nothing has gaps.
//
//go:noinline
func transferAlong[D direction, T scalar, I int32 | int64](plain, indexed []T, index []I) bool {
	plain, size, i := plain[:len(index)], uint(len(indexed)), 0
	for ; i < len(index)-3; i += 4 {
		a, b, c, d := uint(index[i]), uint(index[i+1]), uint(index[i+2]), uint(index[i+3])
		if a >= size || b >= size || c >= size || d >= size {
			return false
		}
		transferOne[D](&plain[i], &indexed[a])
		transferOne[D](&plain[i+1], &indexed[b])
		transferOne[D](&plain[i+2], &indexed[c])
		transferOne[D](&plain[i+3], &indexed[d])
	}
	for ; i < len(index); i++ {
		if uint(index[i]) >= size {
			return false
		}
		transferOne[D](&plain[i], &indexed[index[i]])
	}
	return true
}

// transferRow takes steps in bytes. It is apart so that its loop stays in registers.
//
//go:noinline
func transferRow[D direction, T scalar, I int32 | int64](plain, indexed, index unsafe.Pointer, plainStep, indexedStep, indexStep, stride, size, n int) bool {
	for {
		at := int(*(*I)(index))
		if uint(at) >= uint(size) {
			return false
		}
		transferOne[D]((*T)(plain), (*T)(unsafe.Add(indexed, at*stride)))
		if n--; n == 0 {
			return true
		}
		plain, indexed, index = unsafe.Add(plain, plainStep), unsafe.Add(indexed, indexedStep), unsafe.Add(index, indexStep)
	}
}
