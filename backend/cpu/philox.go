package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

type philox struct {
	*queue
	share spread
}

func (p *philox) run(q *queue) error {
	p.queue, p.share = q, splitWork(q.in.Out[0].Len(), 8)
	return q.parallel(p, p.share.tasks())
}

func (p *philox) Task(task int, local *pool.Local) {
	state := (*[2]uint64)(p.in.In[0].Host())
	lo, hi := p.share.bounds(task)
	first := unsafe.Slice((*float32)(p.in.Out[0].Host()), hi)
	last := unsafe.Slice((*float32)(p.in.Out[len(p.in.Out)-1].Host()), hi)
	pool.Take[kernel.Philox](local, 1)[0].Draw(first[lo:], last[lo:], state[0], state[1]+uint64(lo))
}
