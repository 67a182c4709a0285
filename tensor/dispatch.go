package tensor

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/engine"
)

const (
	maxInputs  = 2 + formula.MaxArgs // Linear with the longest epilogue
	maxResults = 3
)

// An issue is the instruction that a root is putting together. It lives in the
// root because what is passed to a backend escapes to the heap.
type issue struct {
	*handover
	random [2]int64 // the key and counter of a draw
	// The first pinned of holds and blocks are the results, then the inputs that are present.
	holds  [maxResults + maxInputs]*hold
	blocks [maxResults + maxInputs]*engine.Block
	pinned int
}

// A handover is the part of an issue that a backend sees. It is apart from the
// root, or a queue's stale pointer would keep a forgotten scope from being collected.
type handover struct {
	instr    backend.Instr
	operands [maxResults + maxInputs]backend.Operand
	scalars  [formula.MaxParams]float64
	runs     backend.Runs
}

// An instruction is backend.Instr in terms of tensors, which have been checked
// against the rules of its op. Its Params travel beside it: they reach the heap,
// and escape analysis would send the tensors of the same struct there too.
type instruction struct {
	scalars []float64
	out, in []*Tensor
}

// operand counts the results, then the inputs.
func (ins *instruction) operand(i int) *Tensor {
	if i < len(ins.out) {
		return ins.out[i]
	}
	return ins.in[i-len(ins.out)]
}

type outcome uint8

const (
	failed outcome = iota
	declined
	issued
)

// run issues a primitive.
func (s Scope) run(params *backend.Params, y *Tensor, in ...*Tensor) bool {
	return s.require(params, &instruction{out: []*Tensor{y}, in: in})
}

// require issues an instruction that has no composite to fall back on.
func (s Scope) require(params *backend.Params, ins *instruction) bool {
	switch s.dispatch(params, ins) {
	case issued:
		return true
	case declined:
		var types []string
		for _, t := range ins.in {
			types = append(types, t.dtype.String())
		}
		from := ""
		if len(types) > 0 {
			from = fmt.Sprintf(" from %s", strings.Join(types, ", "))
		}
		y := ins.out[0]
		return s.reject(errors.ErrUnsupported, "%v cannot run %v to give %v%s", y.device, params.Op, y.dtype, from)
	}
	return false
}

// dispatch is the one path from an op to a backend.
func (s Scope) dispatch(params *backend.Params, ins *instruction) outcome {
	if ins.out[0].layout.Len() == 0 {
		return issued
	}
	if s.root.tape != nil {
		return s.dispatchTaped(params, ins)
	}
	for i, t := range ins.in {
		if t.packed != nil && !ins.takesPacked(params, i) {
			return s.dispatchUnpacked(params, ins)
		}
	}
	stream := s.stream(ins.out[0].device)
	if stream == nil || !s.assemble(params, ins) {
		return failed
	}
	issue := &s.root.issue
	needs, ok := stream.Prepare(&issue.instr)
	if !ok || params.Op == backend.Update && entangled(&issue.instr) {
		issue.unpin()
		return declined
	}
	if staged := unmet(&issue.instr, needs); staged != 0 {
		issue.unpin()
		return s.dispatchStaged(params, ins, stream, needs, staged)
	}
	return s.commit(ins, stream, needs.Scratch)
}

// commit submits the instruction that was assembled from ins, and records it for a Capture.
func (s Scope) commit(ins *instruction, stream *engine.Stream, scratchSize int) outcome {
	if rec := s.root.recording; rec != nil {
		rec.instruction(&s.root.issue.instr, ins, scratchSize)
	}
	return s.submit(stream, scratchSize)
}

// assemble pins the operands and writes the root's instruction.
func (s Scope) assemble(params *backend.Params, ins *instruction) bool {
	issue := &s.root.issue
	results, count := len(ins.out), len(ins.out)+len(ins.in)
	for i := range count {
		t, operand := ins.operand(i), &issue.operands[i]
		if t.hold == nil {
			*operand = backend.Operand{}
			continue
		}
		block, ok := s.pin(t)
		if !ok {
			issue.unpin()
			return false
		}
		issue.holds[issue.pinned], issue.blocks[issue.pinned] = t.hold, block
		issue.pinned++
		t.describe(operand, block.Memory())
	}
	instr := &issue.instr
	instr.Params = *params
	instr.Out, instr.In = issue.operands[:results], issue.operands[results:count]
	instr.Scalars = issue.scalars[:copy(issue.scalars[:], ins.scalars)]
	instr.Scratch, instr.Cancel = nil, s.root.cancel
	return true
}

func (t *Tensor) describe(operand *backend.Operand, mem *backend.Memory) {
	operand.Layout, operand.Mem, operand.Offset = t.layout, mem, t.offset
	operand.DType, operand.Packed, operand.Arithmetic = t.dtype, t.packed != nil, t.arithmetic()
}

func (issue *issue) unpin() {
	for i, h := range issue.holds[:issue.pinned] {
		if h != nil {
			h.unpin(issue.blocks[i])
		}
	}
	issue.pinned = 0
}

// submit runs the assembled instruction, and unpins its operands.
func (s Scope) submit(stream *engine.Stream, scratchSize int) outcome {
	issue := &s.root.issue
	defer issue.unpin() // also if a user's code panics under the backend
	results := len(issue.instr.Out)
	reads, writes := issue.blocks[results:issue.pinned], issue.blocks[:results]
	if scratchSize > 0 {
		scratch, err := stream.Alloc(scratchSize)
		if !s.succeeded(err) {
			return failed
		}
		defer scratch.Release()
		issue.instr.Scratch = scratch.Memory()
		writes = append(append(make([]*engine.Block, 0, maxResults+1), writes...), scratch)
	}
	if !s.succeeded(stream.Run(&issue.instr, reads, writes)) {
		return failed
	}
	return issued
}
