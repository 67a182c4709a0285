package tensor

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
)

// Fuse offers one of package backend's fused instructions to the operands'
// device. The operands are that instruction's inputs, and trailing ones that are
// absent may be left out; those that it wants shaped like the result or the
// scores are broadcast here.
//
// If done, y is the op's result, which may have failed. If not, the operands
// have been checked, the destination of s is still unused, and the caller
// computes the same result from other ops. That is also so when an operand needs
// a gradient and the instruction has none of its own.
func Fuse(s Scope, params backend.Params, operands ...Tensor) (y Tensor, done bool) {
	return s.fuse(&params, operands, nil)
}

// FuseIndexed is Fuse for an instruction that also gives positions (I64), shaped like its result.
func FuseIndexed(s Scope, params backend.Params, operands ...Tensor) (y, positions Tensor, done bool) {
	if !s.CheckSeveral(0) {
		return s.Failed(), s.Failed(), true
	}
	y, done = s.fuse(&params, operands, &positions)
	return y, s.finish(&positions, y.Err() == nil || !done), done
}

func (s Scope) fuse(params *backend.Params, operands []Tensor, positions *Tensor) (y Tensor, done bool) {
	rule := fusedRules[min(params.Op, backend.NumOps)]
	if rule.inputs == 0 {
		return s.Fail(ErrArgument, "%v is not a fused instruction", params.Op), true
	}
	if (params.Op == backend.MaxPoolIndex) != (positions != nil) {
		return s.Fail(ErrArgument, "%v has another number of results", params.Op), true
	}
	f := fusion{params: *params, count: max(len(operands), rule.inputs)}
	if len(operands) > rule.inputs && params.Program == nil || len(operands) > maxInputs {
		return s.Fail(ErrArgument, "%v takes %d operands, not %d", params.Op, rule.inputs, len(operands)), true
	}
	copy(f.in[:], operands)
	dev, ok := s.beginAll(rule.required, f.in[:f.count])
	if !ok || !s.floating(f.in[0].dtype) || !s.checkFusion(&f) {
		return s.Failed(), true
	}
	if s.root.unfused {
		return Tensor{}, false
	}
	if s.root.tape != nil {
		if y, done, settled := s.fuseTaped(&f); settled {
			return y, done
		}
	}

	fresh := s.destination() == nil
	if !s.peekResult(&y, dev, f.in[0].dtype, f.result.Dims()) || positions != nil && !s.allocate(positions, dev, dtype.I64, f.result.Dims()) {
		return s.Failed(), true
	}
	if fresh && f.headsLast {
		putHeadsLast(&y.layout)
	}
	if fresh && f.channelsLast {
		putChannelsLast(&y.layout)
	}
	if fresh && f.likeInput {
		follow(&y.layout, []*Tensor{&f.in[0]})
	}
	out := y
	if f.params.Op != backend.InverseSpectrum {
		padRank(&out.layout, f.in[0].layout.Rank)
	}
	if last := out.layout.Rank - 1; f.inner {
		swapAxes(&f.in[0].layout, f.params.Axis, last)
		swapAxes(&out.layout, f.params.Axis, last)
		f.params.Axis = last
	}
	var in [maxInputs]*Tensor
	for i := range f.count {
		in[i] = &f.in[i]
	}
	results := []*Tensor{&out, positions}[:1]
	if positions != nil {
		results, positions.layout = results[:2], y.layout
	}
	result := s.dispatch(&f.params, &instruction{out: results, in: in[:f.count]})
	if result == declined {
		if fresh {
			Free(y)
		}
		if positions != nil {
			Free(*positions)
			*positions = Tensor{}
		}
		return Tensor{}, false
	}
	s.served()
	return s.finish(&y, result == issued), true
}

// A fusion is a fused instruction being checked.
type fusion struct {
	params backend.Params
	in     [maxInputs]Tensor
	count  int
	result backend.Layout // only its shape
	// headsLast asks for attention's result to lie in memory as [..., L, H, D],
	// like its queries, so that merging the heads is a view.
	headsLast bool
	// likeInput asks for a result to lie in memory as the first operand does.
	likeInput bool
	// inner says that the instruction works along Axis, which has yet to be made the last.
	inner bool
	// channelsLast asks for an image to lie in memory as [N, size..., C], like the input.
	channelsLast bool
}

func putHeadsLast(l *backend.Layout) {
	heads, queries := l.Rank-3, l.Rank-2
	swapAxes(l, heads, queries)
	l.MakeDense()
	swapAxes(l, heads, queries)
}
