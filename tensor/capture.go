package tensor

import (
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/lease"
)

// Capture runs f once, in a child of s, and returns a plan that repeats its ops.
//
// The plan's inputs are the tensors that f uses but did not make: overwrite them
// between replays. Its results are those that f writes with [Scope.Into] or keeps
// with [Scope.Keep], and each replay overwrites them. Random draws go on along the
// stream of the scope that replays, and [Feed] takes new values from the host. All
// else is fixed as f had it: shapes, the bounds of slices, Go's control flow, and
// any number or slice that f gave an op.
//
// What a replay could not repeat is [ErrCapture]: reading to the host, wrapping
// memory, launching a kernel, setting the random state, another Capture or
// Replay, and a Watch and Grad that are not both within f.
//
// The plan's memory belongs to s. If Capture fails, replaying gives its error.
func Capture(s Scope, f func(s Scope)) *Plan {
	dev, ok := s.begin(0)
	ok = ok && s.noDestination("a plan writes where its function does") && s.uncaptured("captures do not nest") &&
		(f != nil || s.reject(ErrArgument, "the function is nil")) &&
		(s.root.tape == nil || s.reject(ErrCapture, "tensors are being watched, and a replay is not taped: Watch inside the function"))
	if ok {
		s.into = 0
		if rec := s.transcribe(f); rec != nil {
			if p := s.On(dev).compile(rec); p != nil {
				return p
			}
		}
	}
	return &Plan{failure: s.Failed().hold.err}
}

// Capturing reports whether the scope's ops are being recorded by [Capture]. An op
// that keeps state on the host, which a replay would not move on, must then use
// [Feed] or fail with [ErrCapture].
func (s Scope) Capturing() bool { return s.root != nil && s.root.recording != nil }

// uncaptured is for what cannot be replayed, and says why.
func (s Scope) uncaptured(why string) bool {
	return !s.Capturing() || s.reject(ErrCapture, "it cannot be captured: %s", why)
}

// A recording is the work that a root has given its streams during a Capture.
//
// Like the tape it follows memory, not tensors, so views need no rules. It holds
// no references, so the function reuses memory just as it would otherwise.
type recording struct {
	actions []*action
	feeds   []*feed
	cells   []*cell
	byUse   map[storage]*cell
	seen    map[handle]bool
	// from and to are the positions of the random stream.
	from, to uint64
}

// A handle is what copies of a tensor share, and Free ends.
type handle struct {
	hold *hold
	term lease.Term
}

// A cell is one use of a block.
type cell struct {
	device device.Device
	// mem stands for the cell in operands, until the plan is linked.
	mem *backend.Memory
	// tensors are those that were seen to view the cell; at the end, those that are still live.
	tensors []Tensor
	// made says that the function allocated it.
	made bool
	// size is how far operands reach into it.
	size int
	// varies says that its contents can differ from one replay to the next.
	varies bool
	// last is the position of the last action that uses it.
	last int

	// Its bytes start at base in block.
	block *engine.Block
	base  int
}

// isTemporary reports whether nothing but the plan can see the cell.
func (c *cell) isTemporary() bool { return c.made && len(c.tensors) == 0 }

// An action is an instruction. With no Op, it is a copy of its input from
// another device or, with no input, an upload of data.
type action struct {
	instr backend.Instr
	// cells has that of each result and then each input, or nil if that is absent.
	cells   []*cell
	scratch int
	data    []byte
	feed    *feed // or nil, if data stays as it is
	// native, if not nil, is a run of instructions that the action stands for.
	native *engine.Recording

	device        device.Device
	reads, writes []*engine.Block
}

func (a *action) results() []*cell { return a.cells[:len(a.instr.Out)] }

func (a *action) inputs() []*cell { return a.cells[len(a.instr.Out):] }

// transcribe runs f, and returns nil if that failed.
func (s Scope) transcribe(f func(Scope)) *recording {
	r, c := s.root, s.Child()
	rec := &recording{byUse: map[storage]*cell{}, seen: map[handle]bool{}, from: r.drawn}
	r.recording = rec
	defer func() { r.recording = nil }()
	defer c.Close()
	f(c)
	if !c.ready() {
		return nil
	}
	if r.tape != nil {
		s.reject(ErrCapture, "the function watches tensors, and a replay is not taped: call Grad inside it too")
		return nil
	}
	rec.to = r.drawn
	return rec
}

// note returns the cell that t views, or nil if it is absent. If made, t has just been allocated.
func (rec *recording) note(t *Tensor, made bool) *cell {
	if t.hold == nil {
		return nil
	}
	key := t.storage()
	key.alias, key.dtype = 0, dtype.Invalid
	c := rec.byUse[key]
	if c == nil {
		c = &cell{device: t.device, made: made, block: key.block, mem: new(backend.Memory)}
		if !made && key.block != nil { // two blocks can wrap one slice, which their addresses show
			c.mem = key.block.Memory()
		}
		rec.byUse[key], rec.cells = c, append(rec.cells, c)
	}
	if handle := (handle{t.hold, t.term}); !rec.seen[handle] {
		rec.seen[handle], c.tensors = true, append(c.tensors, *t)
	}
	return c
}

// add records an action, and makes its operands from the tensors of ins.
func (rec *recording) add(a *action, ins *instruction) {
	operands := make([]backend.Operand, len(ins.out)+len(ins.in))
	for i := range operands {
		t := ins.operand(i)
		c := rec.note(t, false)
		if a.cells = append(a.cells, c); c == nil {
			continue
		}
		t.describe(&operands[i], c.mem)
		if c.size = max(c.size, t.span().hi); t.packed != nil && c.block != nil {
			c.size = c.block.Memory().Size
		}
	}
	a.instr.Out, a.instr.In, a.device = operands[:len(ins.out)], operands[len(ins.out):], ins.out[0].device
	rec.actions = append(rec.actions, a)
}

// instruction records the one that the root has assembled from ins.
func (rec *recording) instruction(instr *backend.Instr, ins *instruction, scratch int) {
	a := &action{instr: backend.Instr{Params: instr.Params, Scalars: slices.Clone(instr.Scalars)}, scratch: scratch}
	if instr.Sliding != nil {
		a.instr.Sliding = new(*instr.Sliding)
	}
	if instr.Runs != nil {
		a.instr.Runs = new(*instr.Runs)
	}
	rec.add(a, ins)
}

// transfer records that the dense y was filled with data, or else from the dense x.
func (rec *recording) transfer(y *Tensor, data []byte, x ...*Tensor) {
	if y.layout.Len() > 0 {
		rec.add(&action{data: append([]byte(nil), data...)}, &instruction{out: []*Tensor{y}, in: x})
	}
}
