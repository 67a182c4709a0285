package tensor

import (
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
)

// fusedRules counts the inputs of each instruction that Fuse offers, and has none for the others.
var fusedRules = [backend.NumOps + 1]struct{ required, inputs int }{
	backend.Linear:    {2, 3},
	backend.Softmax:   {1, 1},
	backend.Norm:      {1, 3},
	backend.Attention: {3, 7},
	backend.Spectrum:  {1, 2},
	backend.RoPE:      {3, 3},

	backend.InverseSpectrum: {1, 1},
	backend.GroupNorm:       {3, 3},
	backend.ClassLoss:       {2, 2},

	backend.Conv:           {2, 3},
	backend.ConvTranspose:  {2, 3},
	backend.ConvWeights:    {2, 2},
	backend.MaxPool:        {1, 1},
	backend.SumPool:        {1, 1},
	backend.MaxPoolIndex:   {1, 1},
	backend.MaxPoolAdjoint: {3, 3},
	backend.Resample:       {1, 5},
}

func (s Scope) checkFusion(f *fusion) bool {
	f.result = f.in[0].layout
	if op := f.params.Op; f.params.Program != nil && op != backend.Linear && op != backend.Conv && op != backend.ConvTranspose {
		return s.reject(ErrArgument, "%v takes no program", f.params.Op)
	}
	switch f.params.Op {
	case backend.Linear:
		return s.checkLinear(f)
	case backend.Norm:
		return s.checkNorm(f)
	case backend.GroupNorm:
		return s.checkGroupNorm(f)
	case backend.ClassLoss:
		return s.checkClassLoss(f)
	case backend.Spectrum:
		return s.checkSpectrum(f)
	case backend.InverseSpectrum:
		return s.checkInverseSpectrum(f)
	case backend.Resample:
		return s.checkResample(f)
	case backend.RoPE:
		return s.checkRoPE(f)
	case backend.Attention:
		return s.checkAttention(f)
	case backend.Conv, backend.ConvTranspose, backend.ConvWeights, backend.MaxPool, backend.SumPool, backend.MaxPoolIndex, backend.MaxPoolAdjoint:
		return s.checkWindows(f)
	}
	if f.params.Op == backend.Softmax {
		if !s.axis(&f.params.Axis, &f.in[0]) {
			return false
		}
		f.inner = f.params.Axis < f.in[0].layout.Rank-1
		f.likeInput = f.inner
	}
	padRank(&f.in[0].layout, 1)
	return true
}

// vector checks an optional operand with one floating value for each feature.
func (s Scope) vector(name string, t *Tensor, size int) bool {
	switch {
	case t.IsZero():
		return true
	case !t.hasShape([]int{size}):
		return s.reject(ErrShape, "the %s must be [%d], not %v", name, size, t.dims())
	}
	return t.dtype.IsFloat() || s.reject(ErrDType, "the %s must be floating, not %v", name, t.dtype)
}

func (s Scope) checkLinear(f *fusion) bool {
	x, w := &f.in[0], &f.in[1]
	if x.layout.Rank == 0 || w.layout.Rank != 2 || x.Dim(-1) != w.layout.Shape[1] {
		return s.reject(ErrShape, "x [... in] and w [out in] do not match: %v and %v", x.dims(), w.dims())
	}
	if !s.weightDType(x.dtype, w) || !s.vector("bias", &f.in[2], w.layout.Shape[0]) {
		return false
	}
	f.result.Shape[f.result.Rank-1] = w.layout.Shape[0]
	return s.checkEpilogue(f)
}

// checkEpilogue checks the formula that follows a product, and broadcasts its operands to the result.
func (s Scope) checkEpilogue(f *fusion) bool {
	x, program := &f.in[0], f.params.Program
	if program == nil {
		return true
	}
	if !s.checkProgram(program, f.count-2, 0) {
		return false
	}
	if program.Masks != 0 || program.Predicate || program.Indexed {
		return s.reject(ErrArgument, "formula %q cannot follow a product: it has a mask or an index, or gives bool", program.Name)
	}
	for i := 3; i < f.count; i++ {
		other := &f.in[i]
		if !s.sameDType(x.dtype, other.dtype) || !s.broadcastTo("operand", other, f.result.Dims()) {
			return false
		}
	}
	return true
}

func (s Scope) broadcastTo(name string, t *Tensor, shape []int) bool {
	return broadcast(&t.layout, shape) || s.reject(ErrShape, "the %s %v does not broadcast to %v", name, t.dims(), copyOf(shape))
}

func (s Scope) checkNorm(f *fusion) bool {
	x := &f.in[0]
	if x.layout.Rank == 0 {
		return s.reject(ErrShape, "a scalar has no axis to normalise")
	}
	return s.checkEps(f) && s.vector("scale", &f.in[1], x.Dim(-1)) && s.vector("shift", &f.in[2], x.Dim(-1))
}

func (s Scope) checkGroupNorm(f *fusion) bool {
	x, gamma, beta := &f.in[0], &f.in[1], &f.in[2]
	if x.layout.Rank != 4 || !gamma.hasShape(x.layout.Shape[1:3]) || !beta.hasShape(x.layout.Shape[1:3]) {
		return s.reject(ErrShape, "x [N G M L] needs a scale and a shift [G M], not %v, %v and %v", x.dims(), gamma.dims(), beta.dims())
	}
	f.params.Centre, f.likeInput = true, true
	return s.checkEps(f) && s.sameDType(x.dtype, gamma.dtype) && s.sameDType(x.dtype, beta.dtype)
}

func (s Scope) checkEps(f *fusion) bool {
	return f.params.Eps >= 0 || s.reject(ErrArgument, "eps must not be negative: %v", f.params.Eps)
}

func (s Scope) checkClassLoss(f *fusion) bool {
	x, classes := &f.in[0], &f.in[1]
	if x.layout.Rank == 0 || x.layout.Len() == 0 || !classes.hasShape(x.layout.Shape[:x.layout.Rank-1]) {
		return s.reject(ErrShape, "x [... C] and the classes [...] must match, and not be empty: %v and %v", x.dims(), classes.dims())
	}
	switch f.params.Reducer {
	case backend.Sum, backend.Mean:
		f.result = backend.Layout{}
	case backend.Replace:
		f.result = classes.layout
	default:
		return s.reject(ErrArgument, "a loss is its terms, their sum or their mean")
	}
	return s.indexDType(classes)
}

func (s Scope) checkRoPE(f *fusion) bool {
	x, cos, sin := &f.in[0], &f.in[1], &f.in[2]
	pairs := cos.Dim(-1)
	if x.layout.Rank == 0 || cos.layout.Rank == 0 || !sin.hasShape(cos.layout.Dims()) || pairs < 1 || 2*pairs > x.Dim(-1) {
		return s.reject(ErrShape, "x [... D] needs cos and sin [... P], with 2P from 2 to D, not %v, %v and %v", x.dims(), cos.dims(), sin.dims())
	}
	f.likeInput = x.Dim(-1) == 2 && x.layout.Strides[x.layout.Rank-1] == 1 // a complex product is elementwise
	tables := x.layout
	tables.Shape[tables.Rank-1] = pairs
	return s.floating(cos.dtype) && s.floating(sin.dtype) && s.broadcastTo("table", cos, tables.Dims()) && s.broadcastTo("table", sin, tables.Dims())
}

func (s Scope) checkAttention(f *fusion) bool {
	q, k, v, mask, bias := &f.in[0], &f.in[1], &f.in[2], &f.in[3], &f.in[4]
	rank := q.layout.Rank
	lq, lk, lv := q.layout, k.layout, v.layout
	fits := rank >= 2 && rank <= 4 && lk.Rank == rank && lv.Rank == rank
	padRank(&lq, 4)
	padRank(&lk, 4)
	padRank(&lv, 4)
	if !fits || lq.Shape[0] != lk.Shape[0] || lq.Shape[3] != lk.Shape[3] || [3]int(lk.Shape[:3]) != [3]int(lv.Shape[:3]) {
		return s.reject(ErrShape, "q [B H Lq D], k [B G Lk D] and v [B G Lk Dv] do not match: %v, %v and %v", q.dims(), k.dims(), v.dims())
	}
	if heads, groups := lq.Shape[1], lk.Shape[1]; heads != groups && (groups == 0 || heads%groups != 0) {
		return s.reject(ErrShape, "%d query heads cannot share %d key heads evenly", heads, groups)
	}
	if p := &f.params; p.Window < 0 || !(p.Softcap >= 0) || math.IsInf(p.Softcap, 0) || math.IsNaN(p.Scale) {
		return s.reject(ErrArgument, "the window (%d) and softcap (%v) must be finite and not negative, and the scale (%v) a number", p.Window, p.Softcap, p.Scale)
	}
	f.result.Shape[rank-1] = lv.Shape[3]
	f.headsLast = rank > 2 && lq.Strides[1] < lq.Strides[2]
	q.layout, k.layout, v.layout = lq, lk, lv
	scores := []int{lq.Shape[0], lq.Shape[1], lq.Shape[2], lk.Shape[2]}
	if !mask.IsZero() && mask.dtype != dtype.Bool {
		return s.reject(ErrDType, "the mask must be bool, not %v: give additive values as the bias", mask.dtype)
	}
	isCache := q.dtype == dtype.F32 && (k.dtype == dtype.F16 || k.dtype == dtype.BF16)
	return (isCache || s.sameDType(q.dtype, k.dtype)) && s.sameDType(k.dtype, v.dtype) &&
		(mask.IsZero() || s.broadcastTo("mask", mask, scores)) &&
		(bias.IsZero() || s.sameDType(q.dtype, bias.dtype) && s.broadcastTo("bias", bias, scores)) &&
		s.checkOffsets(&f.in[5], &f.in[6])
}

func (s Scope) checkOffsets(queries, keys *Tensor) bool {
	switch {
	case queries.IsZero() && keys.IsZero():
		return true
	case queries.dtype != dtype.I32 || keys.dtype != dtype.I32:
		return s.reject(ErrDType, "query and key offsets must both be i32, not %v and %v", queries.dtype, keys.dtype)
	case queries.layout.Rank != 1 || queries.layout.Len() == 0 || !keys.hasShape(queries.layout.Dims()):
		return s.reject(ErrShape, "query and key offsets must both be [segments+1], not %v and %v", queries.dims(), keys.dims())
	}
	return true
}
