package tensor

import (
	"slices"

	"github.com/weft/weft/internal/engine"
)

// own gives t a hold on one reference to block, in frame f. With no frame, the
// hold is the caller's.
func (r *root) own(t *Tensor, block *engine.Block, f *frame) {
	if f != nil && len(f.holds) == cap(f.holds) {
		r.sweep(f)
	}
	h := takeSpare(&r.spareHolds)
	if h == nil {
		h = &hold{maker: r.streams}
	}
	h.block, t.hold, t.term = block, h, h.lease.Term()
	if f != nil {
		f.holds = append(f.holds, h)
	}
}

// sweep recycles the holds of tensors that were freed early, so that a scope
// which lives long and frees as it goes does not grow.
func (r *root) sweep(f *frame) {
	f.holds = slices.DeleteFunc(f.holds, r.recycle)
	f.holds = slices.Grow(f.holds, max(len(f.holds), 8))
}

// recycle keeps a hold for reuse if nobody, on any goroutine, can still use it.
func (r *root) recycle(h *hold) bool {
	if !h.lease.Over() {
		return false
	}
	h.lease.Renew()
	r.spare(h)
	return true
}

func (r *root) spare(h *hold) {
	h.block = nil
	r.spareHolds = append(r.spareHolds, h)
}

// empty drops a frame's references, and retires its children.
func (r *root) empty(f *frame) {
	for _, child := range f.children {
		r.retire(child)
	}
	// In reverse, so that the next round is handed the same blocks in the same order.
	for _, h := range slices.Backward(f.holds) {
		if h.lease.Turn() {
			h.block.Release()
			r.spare(h)
			continue
		}
		if h.lease.End() {
			h.block.Release()
		}
		r.recycle(h)
	}
	f.children, f.holds, f.pending = f.children[:0], f.holds[:0], f.pending[:0]
}

// share replaces t's hold with a new one on the same memory, in frame f.
func (s Scope) share(t *Tensor, f *frame) bool {
	block, ok := s.pin(t)
	if !ok {
		return false
	}
	rec := s.root.recording
	if rec != nil {
		rec.note(t, false)
	}
	block.Retain()
	t.hold.unpin(block)
	if s.root.own(t, block, f); rec != nil {
		rec.note(t, false)
	}
	return true
}

// pin is t.pin for an operand that begin has passed, which another goroutine
// may have freed since.
func (s Scope) pin(t *Tensor) (*engine.Block, bool) {
	block := t.pin()
	return block, block != nil || s.reject(ErrFreed, "an operand was freed while the op was starting")
}
