package nn

import (
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

// CrossEntropyOptions configures CrossEntropy. The zero value is PyTorch's default.
type CrossEntropyOptions struct {
	// Axis holds the classes. Zero means axis 1, or a vector's only axis, and
	// -1 suits a language model's [B, T, classes].
	Axis int
	// IgnoreIndex, such as new(0), is the target whose terms are zero and are
	// not counted in the mean. Nil means -100.
	IgnoreIndex *int
	// Mask (Bool), which broadcasts to the logits, removes the classes where it
	// is false. A target probability there is ignored, and a target class there
	// has an infinite loss.
	Mask      tensor.Tensor
	Reduction Reduction
}

const usualIgnoreIndex = -100

var (
	isCounted   = formula.New("cross-entropy counted", arg0.Ne(param0))
	countedOnly = formula.New("cross-entropy class", arg0.Ne(param0).Select(arg0, zero))
	negateKept  = formula.New("cross-entropy term", formula.Mask(1).Select(arg0.Neg(), zero))
	keptOrZero  = formula.New("cross-entropy kept", formula.Mask(1).Select(arg0, zero))
	expTimes    = formula.New("cross-entropy gradient", formula.Mask(2).Select(arg0.Exp().Mul(arg1), zero))
	surprise    = formula.New("cross-entropy surprise", arg0.Eq(minusInf).Select(arg1, formula.Const(1)).Select(arg0.Mul(arg1).Neg(), zero))
)

// CrossEntropy reduces -Σ p log softmax(logits), for logits [N, classes, ...]
// or [classes]. The target is either the probabilities p, like the logits, or
// the class of each term (I32 or I64), shaped like the logits without their
// classes. A class out of range is ErrIndex, and the mean of no terms is NaN.
func CrossEntropy(s tensor.Scope, logits, target tensor.Tensor, opts CrossEntropyOptions) tensor.Tensor {
	if !s.Check(2, logits, target, opts.Mask) || !opts.check(s, logits, target) {
		return s.Failed()
	}
	c := s.Child()
	defer c.Close()
	z, mask := widen(c, logits), opts.Mask
	if !mask.IsZero() {
		mask = tensor.Expand(c, mask, logits.Shape()...)
		z = tensor.Map(c, hide, z, mask)
	}
	if target.DType().IsFloat() {
		logs := LogSoftmax(c, z, opts.Axis)
		if !mask.IsZero() {
			logs = tensor.Map(c, keptOrZero, logs, mask)
		}
		terms := tensor.Squeeze(c, tensor.MapSum(c, surprise, []int{opts.Axis}, logs, widen(c, target)), opts.Axis)
		return round(s, opts.Reduction.apply(c, terms), logits.DType())
	}

	pick := picking{axis: opts.Axis, ignored: usualIgnoreIndex, reduction: opts.Reduction}
	if opts.IgnoreIndex != nil {
		pick.ignored = *opts.IgnoreIndex
	}
	return round(s, pick.loss(c, z, target), logits.DType())
}

// check also settles the axis.
func (opts *CrossEntropyOptions) check(s tensor.Scope, logits, target tensor.Tensor) bool {
	rank := logits.Rank()
	if opts.Axis == 0 {
		opts.Axis = min(1, rank-1)
	}
	if opts.Axis < -rank || opts.Axis >= rank {
		s.Fail(tensor.ErrShape, "the logits %v have no axis %d to hold the classes", logits.Shape(), opts.Axis)
		return false
	}
	opts.Axis = (opts.Axis + rank) % rank
	switch dt := target.DType(); {
	case dt.IsFloat() && opts.IgnoreIndex != nil:
		s.Fail(tensor.ErrArgument, "only a target of classes can have an index to ignore")
	case dt.IsFloat():
		return checkTarget(s, logits, target)
	case !logits.DType().IsFloat() || dt != dtype.I32 && dt != dtype.I64:
		s.Fail(tensor.ErrDType, "the logits must be floating and the classes i32 or i64, not %v and %v", logits.DType(), dt)
	case !slices.Equal(slices.Delete(logits.Shape(), opts.Axis, opts.Axis+1), target.Shape()):
		s.Fail(tensor.ErrShape, "the classes %v must be shaped like the logits %v without axis %d", target.Shape(), logits.Shape(), opts.Axis)
	}
	return s.Err() == nil
}

// A picking is the cross-entropy with a target of classes.
type picking struct {
	axis, ignored int
	reduction     Reduction
}

// loss has a gradient of its own, softmax(z) less one at the class, which takes one pass.
func (p picking) loss(s tensor.Scope, z, target tensor.Tensor) tensor.Tensor {
	if !s.Tracks(z) {
		return p.reduce(s, LogSoftmax(s, z, p.axis), target)
	}
	forward := func(s tensor.Scope) (tensor.Tensor, []tensor.Tensor) {
		logs := LogSoftmax(s, z, p.axis)
		return p.reduce(s, logs, target), []tensor.Tensor{logs, target}
	}
	return tensor.Custom(s, forward, func(s tensor.Scope, b *tensor.Backward) {
		logs, grad := b.Saved[0], b.Grad
		class, counted := p.split(s, b.Saved[1])
		switch p.reduction {
		case ReduceMean:
			grad = overCounted(s, grad, counted)
		case ReduceNone:
			grad = tensor.Unsqueeze(s, grad, p.axis)
		}
		dz := tensor.Map(s, expTimes, logs, grad, counted)
		b.Give(0, tensor.ScatterAdd(s.Into(dz), dz, p.axis, class, tensor.Map(s, negateKept, grad, counted)))
	}, z)
}

// split returns a valid class for each term, and whether the term is counted. Both have the axis of the classes.
func (p picking) split(s tensor.Scope, target tensor.Tensor) (class, counted tensor.Tensor) {
	ignored := []float64{float64(p.ignored)}
	target = tensor.Unsqueeze(s, target, p.axis)
	return tensor.MapWith(s, countedOnly, ignored, target), tensor.MapWith(s, isCounted, ignored, target)
}

func overCounted(s tensor.Scope, x, counted tensor.Tensor) tensor.Tensor {
	return tensor.Div(s, x, tensor.Cast(s, tensor.Sum(s, counted), x.DType()))
}

func (p picking) reduce(s tensor.Scope, logs, target tensor.Tensor) tensor.Tensor {
	if p.reduction <= ReduceNone && logs.Len() > 0 {
		order := slices.Delete([]int{0, 1, 2, 3, 4, 5, 6, 7}[:logs.Rank()], p.axis, p.axis+1)
		params := backend.Params{Op: backend.ClassLoss, Ignore: p.ignored, Reducer: [...]backend.Reducer{backend.Mean, backend.Sum, backend.Replace}[p.reduction]}
		if loss, done := tensor.Fuse(s, params, tensor.Permute(s, logs, append(order, p.axis)...), target); done {
			return loss
		}
	}
	class, counted := p.split(s, target)
	terms := tensor.Squeeze(s, tensor.Map(s, negateKept, tensor.Gather(s, logs, p.axis, class), counted), p.axis)
	if p.reduction == ReduceMean {
		return overCounted(s, tensor.Sum(s, terms), counted)
	}
	return p.reduction.apply(s, terms)
}
