package tensor

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/engine"
)

// mapAlike is elementwise for the commonest case, in which there is nothing to
// broadcast, convert, stage or record: the operands, and any destination, are
// floats of one dtype, device and layout, with no gaps. On a small tensor the
// general path takes several times as long as the work.
//
// It reports false, having changed nothing, for any other case. That includes
// every broken rule, so errors come from one place.
func (s *Scope) mapAlike(y *Tensor, program *formula.Program, params []float64, in []*Tensor) bool {
	r, first := s.root, in[0]
	if r == nil || r.failure != nil || r.tape != nil || r.recording != nil || s.frame.term != s.term ||
		program.Masks != 0 || program.Predicate || !first.dtype.IsFloat() || len(r.streams.open) == 0 || r.streams.devices[0] != first.device ||
		r.cancel != nil && r.ctx.Err() != nil {
		return false
	}
	count := first.layout.Len()
	if count == 0 || first.packed != nil || !isCompact(&first.layout) {
		return false
	}
	for _, t := range in[1:] {
		if !t.isLike(first) {
			return false
		}
	}
	var dst *Tensor
	if s.into != 0 {
		if dst = s.destination(); dst == nil || dst.readOnly || !dst.isLike(first) {
			return false
		}
	}

	issue, stream := &r.issue, r.streams.open[0]
	instr, out := &issue.instr, &issue.operands[0]
	issue.holds[0], issue.pinned = nil, 1
	for i, t := range in {
		block, pinned := r.borrow(t, stream)
		if block == nil {
			return issue.abandon()
		}
		issue.holds[1+i], issue.blocks[1+i], issue.pinned = pinned, block, 2+i
		t.describe(&issue.operands[1+i], block.Memory())
	}
	instr.Params = backend.Params{Op: backend.Map, Program: program, Compute: first.dtype.Wide()}
	instr.Out, instr.In = issue.operands[:1], issue.operands[1:1+len(in)]
	instr.Scalars, instr.Scratch, instr.Cancel = issue.scalars[:copy(issue.scalars[:], params)], nil, r.cancel
	first.describe(out, nil)
	out.Offset = 0
	if dst != nil {
		block, pinned := r.borrow(dst, stream)
		if block == nil {
			return issue.abandon()
		}
		issue.holds[0], issue.blocks[0], out.Mem, out.Offset = pinned, block, block.Memory(), dst.offset
		if block.Guards() != 0 || unmet(instr, backend.Needs{}) != 0 {
			return issue.abandon()
		}
	}
	needs, ok := stream.Prepare(instr)
	if !ok {
		return issue.abandon()
	}

	if dst != nil {
		*y = *dst
		s.served()
	} else {
		block, err := stream.Alloc(first.dtype.Bytes(count))
		if err != nil {
			return issue.abandon()
		}
		y.layout, y.device, y.dtype = first.layout, first.device, first.dtype
		r.own(y, block, s.frame)
		issue.blocks[0], out.Mem = block, block.Memory() // nobody else has it, so it needs no pin
		for _, t := range in {
			if !t.hold.lease.Live(t.term) { // then that may be its block
				Free(*y)
				*y = Tensor{}
				return issue.abandon()
			}
		}
	}
	if s.submit(stream, needs.Scratch) == failed {
		*y = s.Failed()
	}
	return true
}

// borrow returns t's block, or nil if t has been freed, and the hold that it had
// to pin. Pinning takes two atomic writes, which the root's own small tensors on
// the CPU can do without: see engine.Block.Lingers.
func (r *root) borrow(t *Tensor, stream *engine.Stream) (block *engine.Block, pinned *hold) {
	if h := t.hold; h != nil && h.maker == r.streams && h.lease.Live(t.term) && h.block.Lingers(stream) {
		return h.block, nil
	}
	return t.pin(), t.hold
}

func (t *Tensor) isLike(other *Tensor) bool {
	a, b := &t.layout, &other.layout
	if t.dtype != other.dtype || t.device != other.device || t.packed != nil || a.Rank != b.Rank {
		return false
	}
	for axis, size := range a.Dims() {
		if size != b.Shape[axis] || a.Strides[axis] != b.Strides[axis] {
			return false
		}
	}
	return true
}

func (issue *issue) abandon() bool {
	issue.unpin()
	return false
}
