package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
)

// A value is a tile. Each row is a run of elements, or kernel.MaxLanes copies of one that stands for them all.
type value[T kernel.Number] struct {
	first *T
	pitch int           // elements between rows: 0 if they are all the same
	splat kernel.Splats // 0 or 1
}

// wideRow is the length from which kernels take rows faster one by one than if they are copied into one run.
const wideRow = 64

// An extent is a tile of an operand.
type extent struct {
	first         unsafe.Pointer
	rows, columns int
}

// rebind is bind for an operand whose strides and values stay the same. One that is repeated is often bound already.
func (ev *evaluator[T]) rebind(i int, src block, rows, columns int) {
	if last := &ev.bound[i]; last.first != src.first || last.columns != columns || last.rows < rows {
		last.first, last.rows, last.columns = src.first, rows, columns
		ev.bind(i, src, rows, columns)
	}
}

// bind makes a tile the program's operand i.
func (ev *evaluator[T]) bind(i int, src block, rows, columns int) {
	switch {
	case src.isDense(ev.dtype, rows, columns):
		if last := uintptr(unsafe.Pointer(ev.args[i].first)); last != 0 && ev.streams < len(ev.coming) {
			ev.coming[ev.streams] = 2*uintptr(src.first) - last
			ev.streams++
		}
		ev.args[i] = value[T]{(*T)(src.first), columns, 0}
	case src.across == 0 && (src.down == 0 || rows == 1):
		copies := ev.splat(i)
		if src.dtype == ev.dtype {
			copies[0] = *(*T)(src.first)
		} else {
			move(ev.rowsOf(&copies[0], 0), src, 1, 1)
		}
		splat(copies, copies[0])
		ev.args[i] = value[T]{&copies[0], 0, 1}
	case columns >= wideRow && ev.isBand(src, columns):
		ev.args[i] = value[T]{(*T)(src.first), src.down, 0}
	default:
		arg := value[T]{&ev.slots[(2*ev.recipe.slots+i)*ev.size], columns, 0}
		if columns >= wideRow && src.across == 0 {
			columns, arg.pitch, arg.splat = kernel.MaxLanes, kernel.MaxLanes, 1
		} else if columns >= wideRow && src.down == 0 {
			rows, arg.pitch = 1, 0
		}
		move(ev.rowsOf(arg.first, columns), src, rows, columns)
		ev.args[i] = arg
	}
}
