package tensor

import (
	"slices"
	"sync/atomic"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/internal/engine"
)

// Plan is the work of a function, from [Capture]. Any scope may replay it, but
// only one at a time.
type Plan struct {
	// native is actions, with runs of them replaced by their devices' recordings.
	actions, native []*action
	feeds           []*feed
	// uses has every tensor whose memory the actions touch, and own those that are the plan's.
	uses []use
	own  []Tensor
	// draws is how far a replay moves the random stream.
	draws   uint64
	failure *Error
	busy    atomic.Bool
}

// A use is a tensor that must be live for a replay. The plan does not keep it so.
type use struct {
	Tensor
	block   *engine.Block
	written bool
	// disowned says that its buffer had been freed even before the capture.
	disowned bool
}

// compile returns the plan of a recording, or nil after storing an error.
func (s Scope) compile(rec *recording) *Plan {
	p := &Plan{feeds: rec.feeds, draws: rec.to - rec.from}
	if !s.findUses(p, rec) {
		return nil
	}
	once, each := splitConstants(rec.actions)
	once = append(once, s.packConstants(each)...)
	p.actions = s.mergeProjections(s.merge(each))

	c := s.Child()
	defer c.Close()
	kept := c.placeConstants(once, p.actions)
	if c.link(once); c.Err() != nil || !c.perform(once) {
		return nil
	}
	var tables, recordings []Tensor
	p.actions, tables = c.gatherFeeds(p.actions)
	if kept = slices.Concat(kept, tables, c.placeTemporaries(p.actions), c.link(p.actions)); c.Err() != nil {
		return nil
	}
	p.native, recordings = c.recordRuns(p.actions)
	// The empty tensor ties even a plan that needs no memory to its scope.
	for _, t := range slices.Concat(kept, recordings, []Tensor{c.reserve(c.dev, 0)}) {
		if t = c.Keep(t); t.Err() != nil {
			return nil
		}
		p.own, p.uses = append(p.own, t), append(p.uses, use{Tensor: t, block: t.hold.block})
	}
	return p
}

// findUses gives p the tensors that outlive the recorded function.
func (s Scope) findUses(p *Plan, rec *recording) bool {
	written := map[*cell]bool{}
	for _, a := range rec.actions {
		for _, c := range a.results() {
			written[c] = true
		}
	}
	for _, c := range rec.cells {
		first := c.tensors[0]
		c.tensors = slices.DeleteFunc(c.tensors, func(t Tensor) bool { return !t.hold.lease.Live(t.term) })
		if !c.made && len(c.tensors) == 0 {
			return s.reject(ErrFreed, "the function used a tensor (%v %v) that it did not make, and that has been freed", first.dtype, first.dims())
		}
		if c.varies = !c.isTemporary(); !c.varies {
			c.block = nil
		}
		for _, t := range c.tensors {
			p.uses = append(p.uses, use{t, c.block, written[c], c.block.Disowned()})
		}
	}
	return true
}

// Replay queues the plan's work in order with the ops of s, and returns s.Err().
// It allocates nothing. If a tensor that the plan uses has been freed, or views a
// device.Buffer that has since been freed or resized, it runs nothing and gives
// [ErrFreed].
func (p *Plan) Replay(s Scope) error {
	switch {
	case !s.ready() || !s.noDestination("a plan writes where its function did") || !s.uncaptured("call the plan's function instead"):
	case p != nil && p.failure != nil:
		s.root.fail(p.failure)
	case p == nil || p.own == nil:
		s.reject(ErrArgument, "the plan is not from tensor.Capture")
	case !p.busy.CompareAndSwap(false, true):
		s.reject(ErrArgument, "the plan is being replayed by another goroutine: capture one for each")
	default:
		defer p.busy.Store(false)
		p.replay(s)
	}
	return s.Err()
}

func (p *Plan) replay(s Scope) {
	pinned := 0
	defer func() {
		for i := range pinned {
			p.uses[i].hold.unpin(p.uses[i].block)
		}
	}()
	for i := range p.uses {
		u := &p.uses[i]
		if u.pin() == nil {
			if i >= len(p.uses)-len(p.own) {
				s.reject(ErrFreed, "the plan was freed, or its scope was closed or reset")
			} else {
				s.reject(ErrFreed, "a tensor of the plan (%v %v) was freed, or its scope was closed or reset", u.dtype, u.dims())
			}
			return
		}
		if pinned++; !s.replayable(u) {
			return
		}
	}
	actions := p.native
	if s.root.stream.Profile != nil {
		actions = p.actions // so that each is timed
	}
	if s.refresh(p.feeds) && s.perform(actions) {
		s.root.drawn += p.draws
	}
}

func (s Scope) replayable(u *use) bool {
	switch {
	case u.block.Disowned() != u.disowned:
		return s.reject(ErrFreed, "a tensor of the plan (%v %v) views a buffer that was freed or resized: capture again", u.dtype, u.dims())
	case s.root.tape != nil && s.root.tape.tracksAny(u.block):
		return s.reject(ErrCapture, "a tensor of the plan (%v %v) needs a gradient, and a replay is not taped", u.dtype, u.dims())
	case u.written && u.block.Guards() != 0:
		return s.reject(ErrDestination, "a result of the plan (%v %v) is needed for a gradient: replay after tensor.Grad", u.dtype, u.dims())
	}
	return true
}

// perform gives linked actions to the scope's streams.
func (s Scope) perform(actions []*action) bool {
	r := s.root
	for _, a := range actions {
		stream := s.stream(a.device)
		if stream == nil || r.cancel != nil && !s.ready() {
			return false
		}
		var err error
		switch instr := &a.instr; {
		case a.native != nil:
			err = stream.Replay(a.native)
		case instr.Op != 0:
			instr.Cancel = r.cancel
			err = stream.Run(instr, a.reads, a.writes)
		case len(instr.In) > 0:
			err = stream.Copy(regionOf(&instr.Out[0], a.writes[0]), regionOf(&instr.In[0], a.reads[0]))
		default:
			err = stream.Upload(regionOf(&instr.Out[0], a.writes[0]), a.data)
		}
		if err != nil {
			return s.succeeded(err)
		}
	}
	return true
}

func regionOf(o *backend.Operand, block *engine.Block) engine.Region {
	return engine.Region{Block: block, Offset: o.Offset, Size: o.DType.Bytes(o.Span())}
}

// Free releases the plan's memory before its scope does. The tensors that its
// function kept are not affected. Freeing twice does nothing.
func (p *Plan) Free() {
	if p != nil {
		for _, t := range p.own {
			Free(t)
		}
	}
}
