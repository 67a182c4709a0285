package tensor

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/internal/engine"
)

// unmet returns the operands that must be replaced by copies: those that are
// not as the backend needs them, and results that overlap an input.
func unmet(instr *backend.Instr, needs backend.Needs) (staged backend.Operands) {
	if needs.Dense|needs.Wide != 0 {
		if instr.Op == backend.Dequantise {
			needs.Wide &^= backend.In(0) // widening it is this very instruction
		}
		for i := range instr.In {
			staged |= lacking(&instr.In[i], backend.In(i), needs)
		}
		for i := range instr.Out {
			staged |= lacking(&instr.Out[i], backend.Out(i), needs)
		}
	}
	// Only an op's first result can be a destination.
	out := &instr.Out[0]
	for i := range instr.In {
		if in := &instr.In[i]; overlap(out, in) && (!mayBeResult(instr.Op, i) || !sameView(out, in)) {
			staged |= backend.Out(0)
		}
	}
	return staged
}

// mayBeResult reports whether an op's input may be the very same view as its result.
func mayBeResult(op backend.Op, input int) bool {
	return op == backend.Map || (op == backend.RoPE || op == backend.Update) && input == 0
}

func lacking(o *backend.Operand, which backend.Operands, needs backend.Needs) backend.Operands {
	if o.Mem != nil && (needs.Dense&which != 0 && !o.IsDense() || needs.Wide&which != 0 && o.DType != o.DType.Wide()) {
		return which
	}
	return 0
}

// overlap reports whether the spans of two operands meet. Two blocks can wrap
// one Go slice, so host memory is compared by address.
func overlap(a, b *backend.Operand) bool {
	if b.Mem == nil {
		return false
	}
	if a.Mem != b.Mem && !backend.Overlap(a.Mem.Host, a.Mem.Size, b.Mem.Host, b.Mem.Size) {
		return false
	}
	startA, startB := start(a), start(b)
	return startA < startB+uintptr(b.DType.Bytes(b.Span())) && startB < startA+uintptr(a.DType.Bytes(a.Span()))
}

func start(o *backend.Operand) uintptr { return uintptr(o.Mem.Host) + uintptr(o.Offset) }

func sameView(a, b *backend.Operand) bool {
	return start(a) == start(b) && a.DType == b.DType && a.Layout == b.Layout
}

// dispatchStaged runs an instruction on dense copies of the staged operands.
func (s Scope) dispatchStaged(params *backend.Params, ins *instruction, stream *engine.Stream, needs backend.Needs, staged backend.Operands) outcome {
	c := s.Child()
	defer c.Close()
	var copies [maxResults + maxInputs]Tensor
	var operands [maxResults + maxInputs]*Tensor
	results, count := len(ins.out), len(ins.out)+len(ins.in)
	for i := range count {
		t := ins.operand(i)
		operands[i] = t // the built-in copy would send every operand to the heap
		which := backend.Out(i)
		if i >= results {
			which = backend.In(i - results)
		}
		if staged&which == 0 {
			continue
		}
		dt := t.dtype
		if needs.Wide&which != 0 {
			dt = dt.Wide()
		}
		isRead := i >= results || params.Op == backend.Scatter
		if !c.allocate(&copies[i], t.device, dt, t.layout.Dims()) || isRead && !c.convert(&copies[i], t) {
			return failed
		}
		operands[i] = &copies[i]
	}
	rewritten := instruction{ins.scalars, operands[:results], operands[results:count]}
	if !c.assemble(params, &rewritten) {
		return failed
	}
	// The copies have other strides, on which the scratch memory can depend.
	again, _ := stream.Prepare(&c.root.issue.instr)
	if c.commit(&rewritten, stream, max(needs.Scratch, again.Scratch)) == failed {
		return failed
	}
	for i, y := range ins.out {
		if staged&backend.Out(i) != 0 && !c.convert(y, &copies[i]) {
			return failed
		}
	}
	return issued
}

// compare applies a test on operands to two tensors.
func compare(a, b *Tensor, test func(a, b backend.Operand) bool) bool {
	blockA := a.pin()
	if blockA == nil {
		return false
	}
	defer a.hold.unpin(blockA)
	blockB := b.pin()
	if blockB == nil {
		return false
	}
	defer b.hold.unpin(blockB)
	var operandA, operandB backend.Operand
	a.describe(&operandA, blockA.Memory())
	b.describe(&operandB, blockB.Memory())
	return test(operandA, operandB)
}

func isSameView(a, b *Tensor) bool {
	return compare(a, b, func(a, b backend.Operand) bool { return overlap(&a, &b) && sameView(&a, &b) })
}

func overlaps(a, b *Tensor) bool {
	return compare(a, b, func(a, b backend.Operand) bool { return overlap(&a, &b) })
}

// detach replaces x with a copy if it overlaps y, for an op that writes y
// before it has read x.
func (s Scope) detach(x, y *Tensor) bool {
	if !overlaps(x, y) {
		return true
	}
	from := *x
	return s.allocate(x, from.device, from.dtype, from.layout.Dims()) && s.convert(x, &from)
}
