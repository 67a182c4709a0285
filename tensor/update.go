package tensor

import (
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/formula"
)

// Update overwrites its first operands, in turn, as a step of an optimiser does.
// Operand i gets programs[i] of the operands as they are by then. A program need
// not take the last operands or parameters. It is a [MapWith] into each, which a
// device may run in one pass over memory. The CPU does so for the steps of package optim.
func Update(s Scope, programs []*formula.Program, params []float64, operands ...Tensor) {
	if _, ok := s.beginAll(len(operands), operands); !ok || !s.noDestination("it writes to its operands") {
		return
	}
	if len(programs) > len(operands) {
		s.reject(ErrArgument, "there are %d programs for %d operands", len(programs), len(operands))
		return
	}
	for _, program := range programs {
		if program == nil {
			s.checkProgram(program, 0, 0)
		}
		if s.Err() != nil || !s.checkProgram(program, min(program.Args, len(operands)), min(program.Params, len(params))) {
			return
		}
	}
	if s.into = 0; s.updateFused(programs, params, operands) != declined {
		return
	}
	for i, program := range programs {
		MapWith(s.Into(operands[i]), program, params[:program.Params], operands[:program.Args]...)
	}
}

// updateFused declines whatever breaks a rule, so that errors come from one place.
func (s Scope) updateFused(programs []*formula.Program, params []float64, operands []Tensor) outcome {
	results := len(programs)
	if results < 2 || results > backend.MaxUpdates || len(operands) > formula.MaxArgs || len(params) > formula.MaxParams ||
		s.root.unfused || s.root.tape != nil || !operands[0].dtype.IsFloat() ||
		slices.ContainsFunc(programs, func(p *formula.Program) bool { return p.Masks != 0 || p.Predicate || p.Indexed }) {
		return declined
	}
	var copies [formula.MaxArgs]Tensor
	var in [formula.MaxArgs]*Tensor
	first := &operands[0]
	for i := range copy(copies[:], operands) {
		t := &copies[i]
		if in[i] = t; t.dtype != first.dtype || t.packed != nil || !broadcast(&t.layout, first.layout.Dims()) {
			return declined
		}
		if i >= results {
			continue
		}
		// A result has the shape of the operands of its own program, so that must read it.
		if t.readOnly || repeats(&t.layout) || !operands[i].hasShape(first.layout.Dims()) || programs[i].Args <= i {
			return declined
		}
		if !s.overwritable(t) {
			return failed
		}
	}
	p := backend.Params{Op: backend.Update, Compute: first.dtype.Wide()}
	copy(p.Programs[:], programs)
	return s.dispatch(&p, &instruction{params, in[:results], in[:len(operands)]})
}

// entangled reports whether the result of an Update overlaps any input but its own.
func entangled(instr *backend.Instr) bool {
	for i := range instr.Out {
		for j := i + 1; j < len(instr.In); j++ {
			if overlap(&instr.Out[i], &instr.In[j]) {
				return true
			}
		}
	}
	return false
}
