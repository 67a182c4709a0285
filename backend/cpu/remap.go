package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

// A remapping is the plan of a Remap. An axis of one run is only a stride of the input.
// Each of the others is counted by an operand of the loop, after the result and the input.
type remapping struct {
	*queue
	tiles    tiling
	share    spread
	origin   int // in the input
	counted  [backend.MaxRank]int
	constant uint64
}

const firstCounter = 2

func (r *remapping) run(q *queue) error {
	r.queue, r.origin = q, 0
	in, t := q.in, &r.tiles
	out, loop := &in.Out[0], &t.outer
	loop.Reset(out.Dims())
	loop.Add(out.Strides[:])
	loop.Add(in.In[0].Strides[:])
	for axis, size := range out.Dims() {
		stride := &loop.Strides[1][axis]
		if run := in.Runs[axis][0]; run.Len == size && run.From != backend.Outside {
			r.origin, *stride = r.origin+run.From**stride, run.Step**stride
			continue
		}
		var counter [backend.MaxRank]int
		counter[axis], *stride, r.counted[loop.Operands-firstCounter] = 1, 0, axis
		loop.Add(counter[:])
	}
	if len(in.Scalars) > 0 {
		move(block{unsafe.Pointer(&r.constant), out.DType, 1, 1}, block{unsafe.Pointer(&in.Scalars[0]), dtype.F64, 1, 1}, 1, 1)
	}
	loop.Follow(0)
	loop.Simplify()
	// A tile stays in the cache while its margins are filled in, and so do those that it is woven with.
	if t.takeLongPlane(); t.woven {
		t.cutEvenly(taskWork / 8)
	} else {
		t.cutEvenly(taskWork)
	}
	r.share = splitWork(t.count(), t.tileSize()/2+128)
	return q.parallel(r, r.share.tasks())
}

// A stretch is the part of a run that a tile has. Its offset and stride are in the input, and a negative offset is the constant.
type stretch struct{ at, length, offset, stride int }

// stretches cuts so many positions of a counted axis, from lo on.
func (r *remapping) stretches(parts []stretch, counter, lo, length int) []stretch {
	axis := r.counted[counter-firstCounter]
	stride, start := r.in.In[0].Strides[axis], -lo
	for i := range r.in.Runs[axis] {
		run := &r.in.Runs[axis][i]
		if at, end := max(start, 0), min(start+run.Len, length); at < end {
			offset := (run.From + (at-start)*run.Step) * stride
			if run.From == backend.Outside {
				offset = -1
			}
			parts = append(parts, stretch{at, end - at, offset, run.Step * stride})
		}
		start += run.Len
	}
	return parts
}

// A stencil is how to fill a tile, which serves that place in every plane. Parts
// that are too small to be worth a move of their own are listed element by element.
type stencil struct {
	parts  [9][2]stretch // down and across
	count  int
	copies [][2]int // offsets in the result and the input
	fills  []int
}

func (r *remapping) cut(s *stencil, at *cursor) {
	t := &r.tiles
	rows, columns := at.size()
	down, across := append(make([]stretch, 0, 3), stretch{0, rows, 0, t.down[1]}), append(make([]stretch, 0, 3), stretch{0, columns, 0, t.across[1]})
	for counter := firstCounter; counter < t.outer.Operands; counter++ {
		if t.across[counter] != 0 {
			across = r.stretches(across[:0], counter, at.column, columns)
		} else if t.down[counter] != 0 {
			down = r.stretches(down[:0], counter, at.row, rows)
		}
	}
	s.count, s.copies, s.fills = 0, s.copies[:0], s.fills[:0]
	for _, band := range down {
		for _, strip := range across {
			size := band.length * strip.length
			if t.outer.Len() < 4 || t.tilesDown*t.tilesAcross > 1 || size > listedPart || size > 32 && strip.length >= kernel.MaxLanes/2 {
				s.parts[s.count], s.count = [2]stretch{band, strip}, s.count+1
				continue
			}
			for row := range band.length {
				for column := range strip.length {
					if to := (band.at+row)*t.down[0] + (strip.at+column)*t.across[0]; band.offset < 0 || strip.offset < 0 {
						s.fills = append(s.fills, to)
					} else {
						s.copies = append(s.copies, [2]int{to, band.offset + row*band.stride + strip.offset + column*strip.stride})
					}
				}
			}
		}
	}
}

// listedPart is the most elements of a part that a stencil lists.
const listedPart = 128

func (r *remapping) Task(task int, local *pool.Local) {
	t, src, dt := &r.tiles, &r.in.In[0], r.in.Out[0].DType
	var s stencil
	s.copies, s.fills = pool.Take[[2]int](local, len(s.parts)*listedPart), pool.Take[int](local, len(s.parts)*listedPart)
	constant := block{first: unsafe.Pointer(&r.constant), dtype: dt}
	applyLists := [...]func(dst, src, constant unsafe.Pointer, copies [][2]int, fills []int){
		1: applyLists[uint8], 2: applyLists[uint16], 4: applyLists[uint32], 8: applyLists[uint64],
	}[dt.Size()]
	lo, hi := r.share.bounds(task)
	var at cursor
	at.seek(t, lo)
	for tile := lo; tile < hi; tile++ {
		if tile == lo || t.tilesDown*t.tilesAcross > 1 {
			r.cut(&s, &at)
		}
		dst := at.block(&r.in.Out[0], 0)
		if origin, inside := r.locate(&at); !inside {
			rows, columns := at.size()
			move(dst, constant, rows, columns)
		} else {
			for i := range s.count {
				band, strip, from := &s.parts[i][0], &s.parts[i][1], constant
				if band.offset >= 0 && strip.offset >= 0 {
					from = block{element(src, origin+band.offset+strip.offset), dt, band.stride, strip.stride}
				}
				move(dst.at(band.at, strip.at), from, band.length, strip.length)
			}
			if len(s.copies)+len(s.fills) > 0 {
				applyLists(dst.first, element(src, origin), constant.first, s.copies, s.fills)
			}
		}
		at.next()
	}
}

// locate returns where a tile starts in the input, apart from its own counted axes, and whether it reads the input at all.
func (r *remapping) locate(at *cursor) (origin int, inside bool) {
	origin, inside = r.origin+at.offset(1), r.in.In[0].Len() > 0
	for counter := firstCounter; counter < at.outer.Operands; counter++ {
		if at.across[counter]|at.down[counter] == 0 {
			offset := r.stretches(make([]stretch, 0, 1), counter, at.offsets[counter], 1)[0].offset
			origin, inside = origin+offset, inside && offset >= 0
		}
	}
	return origin, inside
}

func applyLists[T scalar](dst, src, constant unsafe.Pointer, copies [][2]int, fills []int) {
	for i := range copies {
		*advance((*T)(dst), copies[i][0]) = *advance((*T)(src), copies[i][1])
	}
	v := *(*T)(constant)
	for _, to := range fills {
		*advance((*T)(dst), to) = v
	}
}
