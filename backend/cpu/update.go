package cpu

import (
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// An updating is the plan of an Update.
type updating struct {
	*queue
	kernel *kernel.Update
	values kernel.UpdateValues
	share  spread
}

// updateKernel returns the kernel for an Update's programs and operands, or nil.
func updateKernel(in *backend.Instr) *kernel.Update {
	var texts [backend.MaxUpdates]string
	for i := range in.Out {
		texts[i] = recipeOf(in.Programs[i], true).text
	}
	at, first := slices.IndexFunc(kernel.Updates[:], func(u kernel.Update) bool { return slices.Equal(u.Steps, texts[:len(in.Out)]) }), &in.Out[0]
	if at < 0 || first.DType != dtype.F32 || first.Span() != first.Len() {
		return nil
	}
	for i := range in.In {
		if isStream := i < kernel.Updates[at].Streams; isStream && in.In[i].Strides != first.Strides || !isStream && in.In[i].Span() > 1 {
			return nil
		}
	}
	return &kernel.Updates[at]
}

func (u *updating) run(q *queue) error {
	in := q.in
	u.queue, u.kernel, u.share = q, updateKernel(in), splitWork(ceilDiv(in.Out[0].Len(), kernel.MaxLanes), kernel.MaxLanes*len(in.Out))
	for i := u.kernel.Streams; i < len(in.In); i++ {
		u.values[i] = *(*float32)(in.In[i].Host())
	}
	for i, v := range in.Scalars {
		u.values[formula.MaxArgs+i] = float32(v)
	}
	return q.parallel(u, u.share.tasks())
}

func (u *updating) Task(task int, _ *pool.Local) {
	lo, hi := u.share.bounds(task)
	lo, hi = lo*kernel.MaxLanes, min(hi*kernel.MaxLanes, u.in.Out[0].Len())
	var streams [kernel.ChainOperands]*float32
	for i := range u.kernel.Streams {
		streams[i] = (*float32)(element(&u.in.In[i], lo))
	}
	u.kernel.Run(streams[0], streams[1], streams[2], streams[3], hi-lo, &u.values)
}
