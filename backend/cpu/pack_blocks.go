package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

// A weight of a block format is packed in bands of kernel.Coded.Lanes rows.
// Each block of a band has every field of those rows' blocks side by side, so
// the weight takes no more memory than it did. The last band is padded with zeros.

// A blockPack is the plan of Pack or Unpack for a block format.
type blockPack struct {
	*queue
	packed, plain *backend.Operand
	share         spread // of bands
}

func (p *blockPack) run(q *queue) error {
	p.queue, p.packed, p.plain = q, &q.in.Out[0], &q.in.In[0]
	if q.in.Op == backend.Unpack {
		p.packed, p.plain = p.plain, p.packed
	}
	p.share = splitWork(ceilDiv(p.plain.Shape[0], kernel.Coded.Lanes), kernel.Coded.Lanes*p.plain.Shape[1]/8)
	return q.parallel(p, p.share.tasks())
}

// bandOf returns a block of the band of a packed weight that starts at a row.
func bandOf(w *backend.Operand, row, block int) unsafe.Pointer {
	return unsafe.Add(w.Host(), row*w.DType.Bytes(w.Shape[1])+block*w.DType.Size()*kernel.Coded.Lanes)
}

func (p *blockPack) Task(task int, _ *pool.Local) {
	dt, lanes := p.plain.DType, kernel.Coded.Lanes
	layout, _ := kernel.BlocksOf(dt)
	rowBytes, words := dt.Bytes(p.plain.Shape[1]), (dt.Size()-2*layout.Halves)/4
	var bias uint32
	if dt == dtype.Q8_0 {
		bias = uint32(kernel.Coded.SignedBias) * 0x01010101 // 128 or 0, so that adding it is an exclusive or
	}
	unpacks := p.in.Op == backend.Unpack
	for band, end := p.share.bounds(task); band < end; band++ {
		rows := min(lanes, p.plain.Shape[0]-band*lanes)
		if rows < lanes && !unpacks {
			clear(unsafe.Slice((*byte)(bandOf(p.packed, band*lanes, 0)), lanes*rowBytes))
		}
		for block := range rowBytes / dt.Size() {
			packed := bandOf(p.packed, band*lanes, block)
			plain := unsafe.Add(p.plain.Host(), band*lanes*rowBytes+block*dt.Size())
			interleave(unsafe.Slice((*uint16)(packed), layout.Halves*lanes), unsafe.Add(plain, layout.HalvesAt), rowBytes, rows, 0, unpacks)
			packed = unsafe.Add(packed, 2*layout.Halves*lanes)
			interleave(unsafe.Slice((*uint32)(packed), words*lanes), unsafe.Add(plain, layout.WordsAt), rowBytes, rows, bias, unpacks)
		}
	}
}

// interleave moves the fields of some rows to a lane each of packed, or back.
// The fields need not be aligned, which every supported processor allows.
func interleave[T uint16 | uint32](packed []T, plain unsafe.Pointer, rowBytes, rows int, bias T, back bool) {
	lanes := kernel.Coded.Lanes
	for field := 0; len(packed) > 0; field, packed = field+1, packed[lanes:] {
		first, line := unsafe.Pointer(advance((*T)(plain), field)), packed[:rows]
		if back {
			for row, v := range line {
				*(*T)(unsafe.Add(first, row*rowBytes)) = v ^ bias
			}
			continue
		}
		for row := range line {
			line[row] = *(*T)(unsafe.Add(first, row*rowBytes)) ^ bias
		}
	}
}
