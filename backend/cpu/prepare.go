package cpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
)

func (*processor) Prepare(in *backend.Instr) (needs backend.Needs, ok bool) {
	first, result := backend.In(0), backend.Out(0)
	switch in.Op {
	case backend.Map, backend.Scan, backend.Remap:
	case backend.Gather:
		needs = gatherNeeds(in)
	case backend.GroupNorm:
		return groupNormNeeds(in)
	case backend.ClassLoss:
		return backend.Needs{Dense: result}, suitsClassLoss(in)
	case backend.Update:
		return needs, updateKernel(in) != nil
	case backend.Pack, backend.Unpack:
		if in.In[0].DType.IsCoded() {
			needs.Dense = backend.AllOperands
		}
	case backend.MapSum:
		needs.Scratch = mapSumScratch(in)
	case backend.Reduce:
		needs.Scratch = reduceScratch(in)
	case backend.Softmax:
		return rowwiseNeeds(in), suitsSoftmax(in)
	case backend.ArgReduce, backend.Sort, backend.TopK, backend.Norm:
		return rowwiseNeeds(in), in.Op != backend.Norm || oneWidth(in)
	case backend.Scatter:
		if in.Reducer == backend.Sum {
			needs.Wide = first | result
		}
	case backend.MatMul, backend.Linear:
		if isBlockProduct(in) {
			return blockProductNeeds(in), oneWidth(in)
		}
		return productNeeds(in)
	case backend.Attention, backend.AttentionAdjoint:
		needs = attentionNeeds(in)
	case backend.NormAdjoint:
		return normAdjointNeeds(in)
	case backend.Dequantise, backend.Philox:
		needs.Dense = backend.AllOperands
	case backend.Resample:
		needs = resampleNeeds(in)
	case backend.RoPE:
		return ropeNeeds(in)
	case backend.FFT, backend.Spectrum, backend.InverseSpectrum:
		return fourierNeeds(in)
	case backend.Unfold, backend.Fold:
		needs = slidingNeeds(in)
	case backend.Conv, backend.ConvTranspose, backend.ConvWeights, backend.MaxPool, backend.SumPool, backend.MaxPoolIndex, backend.MaxPoolAdjoint:
		return prepareConv(in)
	default:
		return needs, false
	}
	return needs, true
}

// scattered returns the operands whose rows are not contiguous.
func scattered(in *backend.Instr) (set backend.Operands) {
	for i := range in.In {
		if _, stride := in.In[i].Last(); stride != 1 {
			set |= backend.In(i)
		}
	}
	for i := range in.Out {
		if _, stride := in.Out[i].Last(); stride != 1 {
			set |= backend.Out(i)
		}
	}
	return set
}

// oneWidth reports whether the inputs are all computed on in one type.
func oneWidth(in *backend.Instr) bool {
	for i := range in.In {
		wide := in.In[i].DType.Wide()
		if in.In[i].Arithmetic != dtype.Invalid {
			wide = dtype.F32
		}
		if in.In[i].Mem != nil && wide != in.In[0].DType.Wide() {
			return false
		}
	}
	return true
}
