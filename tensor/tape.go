package tensor

import (
	"slices"
	"sync/atomic"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/engine"
)

// A tape records the instructions that depend on watched tensors.
//
// It follows memory, not tensors. Each run of memory that holds such values is
// a variable, and its gradient is a run of the same length, of which a tensor's
// gradient is the same view. So views cost nothing and need no rules, and a
// write through one view is seen by the gradient of any other.
type tape struct {
	steps     []step
	variables map[storage][]*variable
	// watched gives the steps at which the watched views that begin somewhere were marked.
	watched map[origin][]int
	// guarded lists the saved tensors in each block, which must not be overwritten.
	guarded map[*engine.Block][]span
	// passed says that an instruction has run, unrecorded, since the last step.
	passed bool
	// frame holds the saved tensors and the gradients of variables.
	frame frame

	// The steps' slices are cut from these, which are reused.
	places []place
	saved  []Tensor
	// made is every variable of this use of the tape, and beyond its length, spare ones.
	made     []*variable
	backward Backward
}

// A storage is one use of a block, as tensors with one alias see it.
type storage struct {
	block *engine.Block
	use   uint64
	alias uint32
	dtype dtype.DType
}

// An origin is where a view begins.
type origin struct {
	storage
	offset int
}

// A span is a run of a block's bytes.
type span struct{ lo, hi int }

func (a span) meets(b span) bool { return a.lo < b.hi && b.lo < a.hi }

func (t *Tensor) span() span { return span{t.offset, t.offset + t.dtype.Bytes(t.layout.Span())} }

// A variable spans every recorded access that meets it.
type variable struct {
	span
	device device.Device
	dtype  dtype.DType
	// first is the earliest step that touches it.
	first int
	// merged is the variable that it has become part of, or nil.
	merged *variable
	// grad starts at the gradient of byte lo. It is the zero Tensor while all of that is zero.
	grad Tensor
	// piece is the gradient at one place that is not whole, while the rest is zero and
	// grad is absent. It spares a slice, or a view with gaps, the clearing of all the run.
	piece   Tensor
	pieceAt place
}

// A place is a view of a variable, or of none if the tensor needs no gradient.
type place struct {
	of     *variable
	offset int
	layout backend.Layout
}

// A step is one recorded op.
type step struct {
	backward func(Scope, *Backward)
	result   place
	operands []place
	saved    []Tensor
	// overwrites says that earlier steps touched the result's memory.
	overwrites bool
	// recomputes says that operand 0 is not saved, but comes from the step before.
	recomputes bool

	params  backend.Params
	scalars []float64
}

var aliases atomic.Uint32

// newAlias returns a Tensor.alias that no other tensor in use has.
func newAlias() uint32 { return aliases.Add(2) + 1 }

// storage returns what t views. It has no block if t is absent or freed.
func (t *Tensor) storage() storage {
	block := t.pin()
	if block == nil {
		return storage{}
	}
	defer t.hold.unpin(block)
	return storage{block, block.Use(), t.alias, t.dtype}
}

func (t *Tensor) origin() origin { return origin{t.storage(), t.offset} }

// markOf returns the step at which t was watched, if it was.
func (tp *tape) markOf(t *Tensor) (at int, marked bool) {
	for _, at := range tp.watched[t.origin()] {
		if tp.steps[at].result.layout == t.layout {
			return at, true
		}
	}
	return 0, false
}

// newVariable returns a zero variable.
func (tp *tape) newVariable() *variable {
	at := len(tp.made)
	if tp.made = slices.Grow(tp.made, 1)[:at+1]; tp.made[at] == nil {
		tp.made[at] = new(variable)
	}
	return tp.made[at]
}

// tracks reports whether any of t's memory depends on a watched tensor.
func (tp *tape) tracks(t *Tensor) bool {
	if !t.dtype.IsFloat() || t.layout.Len() == 0 {
		return false
	}
	within := t.span()
	return slices.ContainsFunc(tp.variables[t.storage()], func(v *variable) bool { return v.meets(within) })
}

// tracksAny reports whether any of a block's memory depends on a watched tensor.
func (tp *tape) tracksAny(block *engine.Block) bool {
	for key := range tp.variables {
		if key.block == block && key.use == block.Use() {
			return true
		}
	}
	return false
}

// track returns t's place, in a variable that takes in all those that t meets.
func (tp *tape) track(t *Tensor) place {
	key, within := t.storage(), t.span()
	var whole *variable
	others := slices.DeleteFunc(tp.variables[key], func(v *variable) bool {
		if !v.meets(within) {
			return false
		}
		if whole == nil {
			whole = v
		} else {
			v.merged = whole
		}
		whole.span = span{min(whole.lo, v.lo, within.lo), max(whole.hi, v.hi, within.hi)}
		whole.first = min(whole.first, v.first)
		return true
	})
	if whole == nil {
		whole = tp.newVariable()
		whole.span, whole.device, whole.dtype, whole.first = within, t.device, t.dtype, len(tp.steps)
	}
	tp.variables[key] = append(others, whole)
	return place{whole, t.offset, t.layout}
}

// read adds the place of an operand to the step being recorded.
func (tp *tape) read(st *step, t *Tensor) {
	p := place{layout: t.layout}
	if tp.tracks(t) {
		p = tp.track(t)
	}
	tp.places = append(tp.places, p)
	st.operands = tp.places[len(tp.places)-len(st.operands)-1:]
}

// write ends the step being recorded, with its result.
func (tp *tape) write(st *step, y *Tensor) {
	st.overwrites = tp.tracks(y)
	st.result = tp.track(y)
	tp.steps, tp.passed = append(tp.steps, *st), false
}

// save adds t, which may be absent, to the tensors that the step being recorded keeps.
func (s Scope) save(tp *tape, st *step, t Tensor) bool {
	if !t.IsZero() {
		if !s.share(&t, &tp.frame) {
			return false
		}
		if block := t.hold.block; !t.readOnly {
			block.Guard(1)
			tp.guarded[block] = append(tp.guarded[block], t.span())
		}
	}
	tp.saved = append(tp.saved, t)
	st.saved = tp.saved[len(tp.saved)-len(st.saved)-1:]
	return true
}

// release frees a step's saved tensors. Steps are released last to first.
func (tp *tape) release(st *step) {
	for _, t := range st.saved {
		if block := t.storage().block; block != nil && !t.readOnly {
			block.Guard(-1)
			tp.guarded[block] = tp.guarded[block][:len(tp.guarded[block])-1]
		}
		Free(t)
	}
}

// overwritable reports whether dst is clear of every tensor that a tape has saved.
func (s Scope) overwritable(dst *Tensor) bool {
	block := dst.storage().block
	if block == nil || block.Guards() == 0 {
		return true
	}
	var ours []span
	if tp := s.root.tape; tp != nil {
		ours = tp.guarded[block]
	}
	return len(ours) == block.Guards() && !slices.ContainsFunc(ours, dst.span().meets) ||
		s.reject(ErrDestination, "the destination (%v %v) is needed for a gradient: write to it after tensor.Grad, or to another tensor",
			dst.dtype, dst.dims())
}

// startTape gives the root a tape, if it has none.
func (r *root) startTape() *tape {
	if r.tape == nil {
		r.tape, r.spareTape = r.spareTape, nil
	}
	if r.tape == nil {
		r.tape = &tape{variables: map[storage][]*variable{}, watched: map[origin][]int{}, guarded: map[*engine.Block][]span{}}
	}
	return r.tape
}

// pauseTape stops recording, and returns the tape for resumeTape.
func (r *root) pauseTape() *tape {
	tp := r.tape
	r.tape = nil
	return tp
}

// resumeTape drops the root's tape, if it has one, and goes on with tp, which may be nil.
func (r *root) resumeTape(tp *tape) {
	if r.tape != nil {
		r.discard(r.tape)
	}
	r.tape = tp
}

// discard frees what a tape holds, and keeps it for the next.
func (r *root) discard(tp *tape) {
	for block, spans := range tp.guarded {
		block.Guard(-len(spans))
	}
	r.empty(&tp.frame)
	clear(tp.variables)
	clear(tp.watched)
	clear(tp.guarded)
	clear(tp.steps)
	clear(tp.places)
	for _, v := range tp.made {
		*v = variable{}
	}
	tp.steps, tp.places, tp.saved, tp.made = tp.steps[:0], tp.places[:0], tp.saved[:0], tp.made[:0]
	r.spareTape = tp
}
