package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

type dequantise struct {
	*queue
	share spread // of blocks
}

func (d *dequantise) run(q *queue) error {
	src := &q.in.In[0]
	length := src.DType.BlockLen()
	d.queue, d.share = q, splitWork(src.Len()/length, length)
	return q.parallel(d, d.share.tasks())
}

func (d *dequantise) Task(task int, local *pool.Local) {
	src, out := &d.in.In[0], &d.in.Out[0]
	lo, hi := d.share.bounds(task)
	length, size := src.DType.BlockLen(), src.DType.Size()
	n, dst := (hi-lo)*length, block{element(out, lo*length), out.DType, 0, 1}
	staging := d.f32.stagingFor(local, out, 1, n)
	values := unsafe.Slice(d.f32.place(staging, dst, n).first, n)
	pool.Take[kernel.Decoder](local, 1)[0].Decode(src.DType, values, src.Mem.Bytes()[src.Offset:][lo*size:hi*size])
	d.f32.store(dst, staging, 1, n)
}
