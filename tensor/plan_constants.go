package tensor

import (
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
)

// splitConstants parts the actions that need run only once from those of each
// replay. A constant is a temporary that is computed from nothing but constants,
// and is complete before a replay's actions read it.
func splitConstants(actions []*action) (once, each []*action) {
	for changed := true; changed; {
		once, each, changed = nil, nil, false
		read := map[*cell]bool{}
		for _, a := range actions {
			varies := a.feed != nil || slices.ContainsFunc(a.cells, func(c *cell) bool { return c != nil && c.varies }) ||
				slices.ContainsFunc(a.results(), func(c *cell) bool { return read[c] })
			if !varies {
				once = append(once, a)
				continue
			}
			each = append(each, a)
			for _, c := range a.inputs() {
				read[c] = true
			}
			for _, c := range a.results() {
				changed, c.varies = changed || !c.varies, true
			}
		}
	}
	return once, each
}

// packConstants gives the products with constant weights packed ones, and returns
// the actions that pack them. It leaves block formats, which packing makes less exact,
// and BF16 on a GPU, whose packed copy would sum in another order and be no quicker to read.
func (s Scope) packConstants(actions []*action) (packs []*action) {
	type weight struct {
		cell *cell
		view backend.Operand
	}
	made := map[weight]*action{}
	for at, a := range actions {
		product := a.asLinear()
		if product == nil {
			continue
		}
		w := weight{product.inputs()[1], product.instr.In[1]}
		exact := w.view.DType.IsFloat() && (w.view.DType != dtype.BF16 || w.cell.device == device.CPU)
		if w.cell.varies || w.view.Packed || !exact || w.view.Len() == 0 {
			continue
		}
		pack, known := made[w]
		if !known {
			pack = s.packing(w.cell, w.view)
		}
		if pack == nil {
			continue
		}
		product.instr.In[1], product.inputs()[1] = pack.instr.Out[0], pack.cells[0]
		if s.accepts(product) {
			if actions[at], made[w] = product, pack; !known {
				packs = append(packs, pack)
			}
		}
	}
	return packs
}

// packing returns the action that packs a weight, or nil if its device does not.
func (s Scope) packing(from *cell, w backend.Operand) *action {
	size, packs := s.stream(from.device).PackedSize(&w)
	to := &cell{device: from.device, mem: new(backend.Memory), made: true, size: size}
	out := backend.Operand{Layout: w.Layout, Mem: to.mem, DType: w.DType, Packed: true}
	out.MakeDense()
	a := &action{cells: []*cell{to, from}, device: from.device}
	a.instr.Op, a.instr.Out, a.instr.In = backend.Pack, []backend.Operand{out}, []backend.Operand{w}
	if !packs || !s.accepts(a) {
		return nil
	}
	return a
}

// accepts reports whether a's device runs it with nothing staged, and sets its scratch.
func (s Scope) accepts(a *action) bool {
	needs, ok := s.stream(a.device).Prepare(&a.instr)
	a.scratch = needs.Scratch
	return ok && unmet(&a.instr, needs) == 0
}

// asLinear returns a copy of a as a Linear, or nil unless it is a product of floats with one weight.
func (a *action) asLinear() *action {
	switch {
	case a.instr.Op == backend.Linear:
		return a.clone()
	case a.instr.Op != backend.MatMul || !a.instr.In[0].DType.IsFloat():
		return nil
	}
	linear := a.clone()
	w := &linear.instr.In[1].Layout
	for w.Rank > 2 {
		if w.Shape[0] > 1 && w.Strides[0] != 0 {
			return nil
		}
		removeAxis(w, 0)
	}
	swapAxes(w, 0, 1)
	linear.instr.Op = backend.Linear
	linear.instr.In, linear.cells = append(linear.instr.In, backend.Operand{}), append(linear.cells, nil) // no bias
	return linear
}

func (a *action) clone() *action {
	b := *a
	b.instr.Out, b.instr.In, b.cells = slices.Clone(a.instr.Out), slices.Clone(a.instr.In), slices.Clone(a.cells)
	return &b
}
