package gpu

import (
	"github.com/weft/weft/backend"
)

// A projection is a Project as kernels/project.kernel sees it.
type projection struct {
	form form
	// The weights and bias of rows a and b are the same, unless it has two matrices.
	weights, biases [2]*backend.Operand
	other           *backend.Operand
	twoMatrices     bool
	teams           split
}

// asProjection reports whether the kernel can run in. A team takes whole rows, so
// it leaves few long ones to Linear, which splits them.
func asProjection(in *backend.Instr) (p projection, ok bool) {
	w, bias, other := &in.In[backend.ProjectWeights], input(in, backend.ProjectBias), input(in, backend.ProjectOther)
	p = projection{weights: [2]*backend.Operand{w, w}, biases: [2]*backend.Operand{bias, bias}, other: other, twoMatrices: other.Rank == 2}
	s := short{y: -1}
	if ok = true; in.Program != nil {
		s, ok = shortForm(in.Program, nil)
	}
	pairs := ceilDiv(w.Shape[0], 2)
	if p.form = s.form; p.twoMatrices {
		ok, pairs = ok && s.x+s.y == 1, w.Shape[0]
		p.weights[1-s.x&1], p.biases[1-s.x&1], p.other = other, input(in, backend.ProjectOtherBias), &absent
	} else {
		ok = ok && s.x == 0 && (s.y == 1) == (other != &absent) && s.y != 0
	}
	for _, o := range p.weights {
		ok = ok && o.Strides[1] == 1 && (single(w.DType) && single(o.DType) || w.DType.BlockLen() >= 32 && o.DType == w.DType)
	}
	for i := range backend.ProjectPosition {
		ok = ok && (in.In[i].Rank == 2 || allSingle(in.In[i:i+1]))
	}
	var rows walk
	rows.Reset([]int{pairs})
	rows.addRepeated(w)
	p.teams = shareSegments(&rows, &axis{size: w.Shape[1]}, 0)
	return p, ok && allSingle(in.Out) && p.teams.segments == 1
}

func (l *lowering) project(in *backend.Instr) {
	pr, _ := asProjection(in)
	p := projectParams{
		count: l.count(in.Out[0].Len()), headSize: 2, spread: 1, partner: 1, pairs: l.divisor(1),
		blockLength: l.divisor(pr.weights[0].DType.BlockLen()), eps: float32(in.Eps), form: pr.form, fault: l.fault(),
	}
	if pr.twoMatrices {
		p.headSize, p.partner = 1, 0
	}
	if h := in.Heads; h != nil {
		p.headSize, p.partner, p.pairs = l.count(h.Size), l.count(h.Size/2), l.divisor(h.Size/2)
		if p.turned, p.firstStored = l.count(h.Turned), l.count(h.FirstStored); in.Interleaved {
			p.spread, p.partner = 2, 1
		}
	}
	cache := &absent
	if len(in.Out) > 1 {
		cache = &in.Out[1]
		p.stored, p.positions, p.positionStride = l.count(cache.Shape[0]), l.count(cache.Shape[1]), byteStride(cache, 1)
	}
	for i, o := range [len(p.view)]*backend.Operand{
		&in.Out[0], &in.In[backend.ProjectX], input(in, backend.ProjectGain), pr.weights[0], pr.weights[1], pr.biases[0], pr.biases[1],
		pr.other, input(in, backend.ProjectCos), input(in, backend.ProjectSin), cache, input(in, backend.ProjectPosition),
	} {
		if o != &absent {
			p.view[i] = view{at: address(o), step: byteStride(o, o.Rank-1), outer: byteStride(o, 0), dtype: uint32(o.DType), size: uint32(o.DType.Size())}
		}
	}
	k := kernelProject
	if pr.weights[0].DType.IsCoded() {
		k = kernelProjectCoded
	}
	launch(l, k, l.teams(&p.teams, &pr.teams), &p)
}
