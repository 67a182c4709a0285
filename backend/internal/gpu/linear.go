package gpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// linearSupported reports whether Linear can read its operands in place. Coded weights are decoded
// on the fly for a few vectors, and for tensor cores. Otherwise the composite's one pass of Dequantise is cheaper.
func linearSupported(in *backend.Instr) bool {
	x, w := &in.In[0], &in.In[1]
	coded := w.DType.IsCoded() && w.Strides[1] == 1 && (hasFewVectors(in) || fitsHalves(x.DType, w.DType) || narrows(in))
	return single(x.DType) && (single(w.DType) || coded) && input(in, 2).DType != dtype.F64
}

func hasFewVectors(linear *backend.Instr) bool {
	return linear.Out[0].Len() <= fewVectors*linear.In[1].Shape[0]
}

// fitsHalves reports whether coded weights suit tensor cores. Q8_K's scales, which are F32, could overflow F16.
func fitsHalves(x, w dtype.DType) bool { return isHalf(x) && w.BlockLen() >= 32 && w != dtype.Q8_K }

func (l *lowering) linear(in *backend.Instr) {
	out := &in.Out[0]
	x, w, bias := l.factors(in)
	if w.DType.IsCoded() && !hasFewVectors(in) && (!isHalf(x.DType) || !l.tunes(kernelCodedMmaF16.forHalves(x.DType), true)) {
		w = l.temporary(dtype.F32, w.Dims())
		l.dequantise(&w, &in.In[1])
	}
	var p product
	if f, other, ok := epilogueForm(in); ok {
		if p.setLinear(out, &x, &w, &bias, other); in.Program == nil || p.plan().splits == 1 {
			p.form = f
			l.multiply(&p)
			return
		}
	}
	sums := l.temporary(dtype.F32, out.Dims())
	p.setLinear(&sums, &x, &w, &bias, &absent)
	l.multiply(&p)
	l.mapSums(in, &sums)
}

// epilogueForm returns the program that follows a product as a form of the sums and
// another operand, if it is one. Its operands after the first are the inputs after the third.
func epilogueForm(in *backend.Instr) (f form, other *backend.Operand, ok bool) {
	if in.Program == nil {
		return form{}, &absent, true
	}
	s, ok := shortForm(in.Program, in.Scalars)
	if other = &absent; ok && s.y > 0 {
		other = &in.In[2+s.y]
	}
	return s.form, other, ok && s.x == 0 && (s.y < 0 || single(other.DType))
}

// mapSums runs the program that follows a product as a pass of its own.
func (l *lowering) mapSums(in *backend.Instr, sums *backend.Operand) {
	args := [formula.MaxArgs]backend.Operand{*sums}
	n := 1 + copy(args[1:], in.In[min(len(in.In), 3):])
	l.mapProgram(&in.Out[0], in.Program, dtype.F32, args[:n], in.Scalars)
}

// setLinear lays out a product whose bias is a vector, or else shaped like the result.
func (p *product) setLinear(out, x, w, bias, other *backend.Operand) {
	p.over(out.Dims(), out, x)
	if p.addRepeated(w); bias.Rank > 1 {
		p.add(bias)
	} else {
		p.addRepeated(bias)
	}
	p.add(other)
	p.n, p.k, p.form = p.takeLast(), axis{size: w.Shape[1]}, form{}
	p.k.strides[productA], p.n.strides[productA] = p.n.strides[productA], 0
	p.k.strides[productB], p.n.strides[productB] = int(byteStride(w, 1)), int(byteStride(w, 0))
	p.n.strides[productBias] = int(byteStride(bias, max(bias.Rank-1, 0)))
	p.findRows()
}
