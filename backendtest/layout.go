package backendtest

import (
	"bytes"
	"slices"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// A layout is a way to lay a tensor out in a larger run of memory.
type layout uint8

const (
	alone        layout = iota // dense, and the whole of its memory
	dense                      // dense and aligned, between margins
	unaligned                  // dense, one element further on
	transposed                 // the last two axes exchanged
	reversed                   // every axis in the opposite order
	sliced                     // the inside of a larger box
	stepped                    // every second or third position of a larger box
	repeatsFirst               // broadcast along the first axis
	repeatsLast                // broadcast along the last axis
)

// margin is the cells on each side of a tensor: more than a vector's worth.
const margin = 64

// A placement is a layout applied to a shape. It counts in cells, which are
// elements, or blocks if the dtype has them. It finds them on the host, so
// that preparing and inspecting memory relies on no kernel of the device.
type placement struct {
	dtype dtype.DType
	// Along each axis, the tensor is cells positions of a box, step apart from start.
	cells, box, start, step []int
	// order lists the axes from the outermost in memory to the innermost.
	order []int
	// The box begins at cell first, of total.
	first, total int
}

func place(l layout, dt dtype.DType, shape []int) placement {
	rank := len(shape)
	p := placement{dtype: dt, cells: slices.Clone(shape), start: make([]int, rank), step: slices.Repeat([]int{1}, rank)}
	for axis := range rank {
		p.order = append(p.order, axis)
	}
	free := rank // the axes that may be moved or stepped along
	if dt.BlockLen() > 1 {
		free--
		p.cells[free] /= dt.BlockLen()
	}
	switch {
	case l == transposed && free >= 2:
		slices.Reverse(p.order[free-2 : free])
	case l == reversed:
		slices.Reverse(p.order[:free])
	case l == sliced:
		copy(p.start[max(rank-3, 0):], []int{1, 2, 3})
	case l == stepped:
		copy(p.start[max(rank-2, 0):], []int{1, 1})
		copy(p.step[max(free-2, 0):free], []int{2, 3})
	case l == repeatsFirst && free > 0:
		p.step[0] = 0
	case l == repeatsLast && free > 0:
		p.step[free-1] = 0
	}
	for axis, size := range p.cells {
		p.box = append(p.box, 2*p.start[axis]+max(size*p.step[axis], min(size, 1)))
	}
	if l != alone {
		p.first = margin
	}
	if l == unaligned {
		p.first++
	}
	p.total = 2*p.first + ref.Count(p.box)
	return p
}

// each calls f with the bytes of each run of cells, in dense storage and in memory.
func (p placement) each(storage, memory []byte, f func(stored, placed []byte)) {
	size := p.dtype.Size()
	strides, first, stride := make([]int, len(p.cells)), p.first*size, size
	for _, axis := range slices.Backward(p.order) {
		strides[axis] = stride * p.step[axis]
		first += stride * p.start[axis]
		stride *= p.box[axis]
	}
	runs := p.cells
	if last := len(runs) - 1; last >= 0 && strides[last] == size {
		runs, size = runs[:last], size*runs[last]
	}
	for i, at := range ref.Positions(runs) {
		offset := first
		for axis, n := range at {
			offset += n * strides[axis]
		}
		f(storage[i*size:][:size], memory[offset:][:size])
	}
}

// spread copies dense storage to its places in memory.
func (p placement) spread(memory, storage []byte) {
	p.each(storage, memory, func(stored, placed []byte) { copy(placed, stored) })
}

// amidPoison returns all the memory, with dense storage in its places and poison in the rest.
func (p placement) amidPoison(storage []byte) []byte {
	memory := poison(p.dtype, p.total)
	p.spread(memory, storage)
	return memory
}

// collect is the reverse of spread.
func (p placement) collect(memory []byte) []byte {
	storage := make([]byte, ref.Count(p.cells)*p.dtype.Size())
	p.each(storage, memory, func(stored, placed []byte) { copy(stored, placed) })
	return storage
}

// view returns the placed tensor, given a vector of all the memory.
func (p placement) view(s scope, memory tensor.Tensor) tensor.Tensor {
	block, rank := p.dtype.BlockLen(), len(p.cells)
	unit := func(axis int) int {
		if axis == rank-1 {
			return block
		}
		return 1
	}
	box, undo, shape := make([]int, rank), make([]int, rank), make([]int, rank)
	for i, axis := range p.order {
		box[i], undo[axis], shape[axis] = p.box[axis]*unit(axis), i, p.cells[axis]*unit(axis)
	}
	x := tensor.Slice(s, memory, 0, p.first*block, (p.first+ref.Count(p.box))*block)
	x = tensor.Permute(s, tensor.Reshape(s, x, box...), undo...)
	for axis, step := range p.step {
		if start := p.start[axis] * unit(axis); step > 0 {
			x = tensor.SliceStep(s, x, axis, start, start+shape[axis]*step, step)
		}
	}
	return tensor.Expand(s, x, shape...)
}

// poison returns cells that spoil any result they reach: NaN, or an integer
// that is huge, not a truth value, and out of range as an index.
func poison(dt dtype.DType, cells int) []byte {
	if dt.IsInteger() {
		return bytes.Repeat([]byte{0x7f}, cells*dt.Size())
	}
	return bytes.Repeat([]byte{0xff}, cells*dt.Size())
}

// guards returns cells to surround a destination with. They differ from poison,
// so that a kernel which overruns its input and its result together is seen.
func guards(dt dtype.DType, cells int) []byte { return bytes.Repeat([]byte{0x5a}, cells*dt.Size()) }

// upload returns memory as a vector on the scope's device.
func upload(s scope, dt dtype.DType, memory []byte) tensor.Tensor {
	return tensor.FromBytes(s, memory, dt, len(memory)/dt.Size()*dt.BlockLen())
}

func download(s scope, x tensor.Tensor) ([]byte, error) {
	data := make([]byte, x.DType().Bytes(x.Len()))
	return data, tensor.ReadBytes(s, data, x)
}
