package gpu

import (
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// PackedSize takes the weights that tensor cores multiply by BF16. They stay dense, so any
// kernel reads them as they are: packing only lets their products take F32 activations there.
func (d *device) PackedSize(w *backend.Operand) (int, bool) {
	suits := w.DType == dtype.BF16 && w.Arithmetic != dtype.I8 ||
		w.Arithmetic == dtype.BF16 && fitsHalves(dtype.BF16, w.DType) && w.Strides[1] == 1
	return w.DType.Bytes(w.Len()), suits && d.candidate(brainKernel(w)).check != nil
}

// brainKernel returns a kernel that multiplies BF16 activations by w at any size.
func brainKernel(w *backend.Operand) kernel {
	if w.DType.IsCoded() {
		return kernelCodedMmaBf16
	}
	return kernelMatmulMmaSmallBf16
}

// repack runs Pack and Unpack.
func (l *lowering) repack(out, w backend.Operand) {
	for _, o := range [...]*backend.Operand{&out, &w} {
		if d := o.DType; d.IsCoded() {
			o.DType, o.Shape[1], o.Strides[0] = dtype.U8, d.Bytes(o.Shape[1]), d.Bytes(o.Strides[0])
		}
	}
	l.copyBits(&out, &w)
}

// narrows reports whether a Linear of F32 activations may run on tensor cores, and is large enough to gain by it.
func narrows(linear *backend.Instr) bool {
	return linear.In[0].DType == dtype.F32 && linear.In[1].Packed && !hasFewVectors(linear)
}

// thirds gives each of the three BF16 numbers that add up to an F32, from that and the ones before.
var thirds = func() [3]*formula.Program {
	x, first, second := formula.Arg(0), formula.Arg(1), formula.Arg(2)
	finite, zero := first.Abs().Lt(formula.Const(math.Inf(1))), formula.Const(0)
	return [...]*formula.Program{
		formula.Identity,
		formula.New("second third", finite.Select(x.Sub(first), zero)),
		formula.New("last third", finite.Select(x.Sub(first).Sub(second), zero)),
	}
}()

// factors returns a Linear's activations, weights and bias, with the first as BF16 if tensor cores are to take
// them. Unless the weights allow that rounding, what it loses is multiplied too, and joins the bias.
func (l *lowering) factors(in *backend.Instr) (x, w, bias backend.Operand) {
	x, w, bias = in.In[0], in.In[1], *input(in, 2)
	if !narrows(in) || !l.tunes(brainKernel(&w), true) {
		return x, w, bias
	}
	parts := [1 + len(thirds)]backend.Operand{x}
	takeThird := func(i int) *backend.Operand {
		parts[1+i] = l.temporary(dtype.BF16, x.Dims())
		l.mapProgram(&parts[1+i], thirds[i], dtype.F32, parts[:1+i], nil)
		return &parts[1+i]
	}
	rounded := takeThird(0)
	if w.Arithmetic == dtype.BF16 {
		return *rounded, w, bias
	}
	sums := l.temporary(dtype.F32, in.Out[0].Dims())
	for i := 1; i < len(thirds); i++ {
		var p product
		p.setLinear(&sums, takeThird(i), &w, &bias, &absent)
		l.multiply(&p)
		bias = sums
	}
	return *rounded, w, bias
}
