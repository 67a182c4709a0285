package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A shuffle is the plan of a copy whose last axes are all short, as those of
// pixels and windows are. It takes those axes together, as a cell, and has a table
// of where each element of a cell comes from.
type shuffle struct {
	*queue
	cells   tiling
	share   spread
	offsets []int
}

// plan reports whether a shuffle suits a copy, whose loop follows the result, operand 0.
func (s *shuffle) plan(loop *backend.Loop) bool {
	const mostOffsets = 2048
	last := loop.Rank - 1
	if last < 2 {
		return false
	}
	// Tiles do better with rows that fill vectors, or that they can transpose or pick every other element of.
	if columns := loop.Shape[last]; columns >= 2*kernel.MaxLanes || columns >= kernel.MaxLanes/2 && loop.Strides[1][last] != 2 {
		return false
	}
	axis, size := last, 1
	for ; axis > 0 && loop.Strides[0][axis] == size && size*loop.Shape[axis] <= min(mostOffsets, loop.Len()/8); axis-- {
		size *= loop.Shape[axis]
	}
	if size < 16 || axis >= last-1 {
		return false
	}
	s.offsets = append(s.offsets[:0], 0)
	for inner := last; inner > axis; inner-- {
		done := len(s.offsets)
		for i := range done * (loop.Shape[inner] - 1) {
			s.offsets = append(s.offsets, s.offsets[i]+loop.Strides[1][inner])
		}
	}
	s.cells.outer = *loop
	s.cells.outer.Rank = axis + 1
	s.cells.takePlane()
	s.cells.cut(1, taskWork/4/size)
	s.share = splitWork(s.cells.count(), 2*size*s.cells.tileSize()+32)
	return true
}

func (s *shuffle) run(q *queue) error {
	s.queue = q
	return q.parallel(s, s.share.tasks())
}

func (s *shuffle) Task(task int, _ *pool.Local) {
	lo, hi := s.share.bounds(task)
	var at cursor
	for at.seek(&s.cells, lo); lo < hi; lo++ {
		_, cells := at.size()
		dst, src := at.block(&s.in.Out[0], 0), at.block(&s.in.In[0], 1)
		pickCells := [...]func(dst, src block, cells int, offsets []int){1: pick[uint8], 2: pick[uint16], 4: pick[uint32], 8: pick[uint64]}
		pickCells[dst.dtype.Size()](dst, src, cells, s.offsets)
		at.next()
	}
}

func pick[T scalar](dst, src block, cells int, offsets []int) {
	for cell := range cells {
		to, from := unsafe.Slice(advance((*T)(dst.first), cell*dst.across), len(offsets)), advance((*T)(src.first), cell*src.across)
		for i, offset := range offsets {
			to[i] = *advance(from, offset)
		}
	}
}
