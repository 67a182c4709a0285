package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/formula"
)

// A sweep walks a box of several pictures in step, a matrix at a time. The first is written.
type sweep struct {
	loop   backend.Loop
	blocks [formula.MaxArgs + 1]block
}

// copyBox copies what both pictures have of a box, converting it.
func copyBox(dst, src *picture, b box) {
	var t sweep
	t.each([]*picture{dst, src}, b, 4*taskWork, func(rows, columns int) { move(t.blocks[0], t.blocks[1], rows, columns) })
}

// each sets the blocks to matrices of at most so many elements, and visits them. Pictures that are cut are cut alike.
func (t *sweep) each(pictures []*picture, b box, most int, visit func(rows, columns int)) {
	cut, every, origin := 0, 0, 0
	for _, p := range pictures {
		if b.clip(&p.box); p.every > 0 {
			cut, every, origin = p.cut, p.every, p.from[p.cut]
		}
	}
	if b.size.volume() == 0 {
		return
	}
	// Along the cut axis there may be a part of a run, whole runs, and another part.
	for end := b.end(cut); b.from[cut] < end; {
		var shape [axes + 1]int
		*(*point)(shape[:]) = b.size
		if shape[cut], shape[runs] = end-b.from[cut], 1; every > 0 {
			room := every - (b.from[cut]-origin)%every
			if room == every {
				shape[runs] = max(shape[cut]/every, 1)
			}
			shape[cut] = min(shape[cut], room)
		}
		t.loop.Rank, t.loop.Operands = 0, len(pictures)
		for axis, size := range &shape {
			if size > 1 {
				t.addAxis(pictures, axis, size, cut, every)
			}
		}
		for i, p := range pictures {
			t.blocks[i].first, t.blocks[i].dtype = p.at(&b.from), p.dtype
		}
		t.walk(most, visit)
		b.from[cut] += shape[cut] * shape[runs]
	}
}

// addAxis puts an axis in the loop, in the order of the first picture's memory.
func (t *sweep) addAxis(pictures []*picture, axis, size, cut, every int) {
	loop, at := &t.loop, t.loop.Rank
	loop.Shape[at], loop.Rank = size, at+1
	for i, p := range pictures {
		if axis == runs {
			loop.Strides[i][at] = p.along(cut, every)
		} else {
			loop.Strides[i][at] = p.strides[axis]
		}
	}
	for ; at > 0 && loop.Strides[0][at-1] < loop.Strides[0][at]; at-- {
		loop.Swap(at-1, at)
	}
}

func (t *sweep) walk(most int, visit func(rows, columns int)) {
	loop := &t.loop
	loop.Simplify()
	crossed := pairCrossedAxis(loop)
	if !crossed {
		pairLongestAxis(loop)
	}
	last, rows := loop.Rank-1, 1
	if last > 0 {
		rows = loop.Shape[last-1]
	}
	columns, height, width := loop.Shape[last], rows, loop.Shape[last]
	if crossed && loop.Strides[0][last-1] > 4*loop.Strides[1][last] && rows >= 2*kernel.F32.Lanes && columns >= 4*kernel.F32.Lanes {
		// A transposition writes a little to each row in turn. Those that lie far apart go faster a few at a time.
		height = kernel.F32.Lanes
		width = most / height
	} else if rows*columns > most {
		height = min(max(most/columns&^(kernel.MaxLanes-1), kernel.MaxLanes), rows)
		width = most / height
	}
	var firsts [len(t.blocks)]unsafe.Pointer
	for i := range loop.Operands {
		firsts[i], t.blocks[i].down, t.blocks[i].across = t.blocks[i].first, loop.Strides[i][max(last-1, 0)], loop.Strides[i][last]
	}
	loop.Rank = max(last-1, 0)
	var offsets [backend.MaxLoopOperands]int
	for plane := range loop.Len() {
		loop.Offsets(plane, &offsets)
		for row := 0; row < rows; row += height {
			for column := 0; column < columns; column += width {
				for i := range loop.Operands {
					b := &t.blocks[i]
					b.first = unsafe.Add(firsts[i], (offsets[i]+row*b.down+column*b.across)*b.dtype.Size())
				}
				visit(min(height, rows-row), min(width, columns-column))
			}
		}
	}
}
