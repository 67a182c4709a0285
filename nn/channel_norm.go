package nn

import (
	"cmp"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

// checkChannels requires a floating x [N, C, ...], and vectors that are absent or floating [C].
func checkChannels(s tensor.Scope, x tensor.Tensor, vectors ...tensor.Tensor) bool {
	if x.Rank() < 2 {
		s.Fail(tensor.ErrShape, "x must be [N C ...], not %v", x.Shape())
	}
	floating := func(t tensor.Tensor) {
		if !t.IsZero() && !t.DType().IsFloat() {
			s.Fail(tensor.ErrDType, "it needs floating dtypes, not %v", t.DType())
		}
	}
	floating(x)
	for _, v := range vectors {
		floating(v)
		if !v.IsZero() && (v.Rank() != 1 || v.Len() != x.Dim(1)) {
			s.Fail(tensor.ErrShape, "x %v needs a value for each channel, [%d], not %v", x.Shape(), x.Dim(1), v.Shape())
		}
	}
	return s.Err() == nil
}

// orConstant returns a vector in dt, or a scalar if it is absent.
func orConstant(s tensor.Scope, v tensor.Tensor, dt dtype.DType, constant float64) tensor.Tensor {
	if v.IsZero() {
		return tensor.Full(s, dt, constant)
	}
	return as(s, v, dt)
}

// alongChannels views a vector or a scalar so that it broadcasts along axis 1 of x.
func alongChannels(s tensor.Scope, v, x tensor.Tensor) tensor.Tensor {
	return leading(s, v, max(x.Rank()-1, 1))
}

var scaleShift = formula.New("scale and shift", arg0.Mul(arg1).Add(arg2))

// GroupNorm cuts the channels of x [N, C, ...] into groups, normalises each
// group of each sample as LayerNorm does a row, and then scales and shifts each
// channel. Either of gamma and beta [C] may be the zero Tensor. With C groups it
// is instance normalisation.
func GroupNorm(s tensor.Scope, x, gamma, beta tensor.Tensor, groups int, eps float64) tensor.Tensor {
	if !s.Check(1, x, gamma, beta) || !checkChannels(s, x, gamma, beta) {
		return s.Failed()
	}
	if groups < 1 || x.Dim(1)%groups != 0 {
		return s.Fail(tensor.ErrArgument, "%d channels cannot be cut into %d equal groups", x.Dim(1), groups)
	}
	c := s.Child().On(x.Device())
	defer c.Close()
	y := widen(c, x)
	if gamma.IsZero() && beta.IsZero() || y.Len() == 0 || !(eps >= 0) {
		rows := tensor.Reshape(c, y, x.Dim(0), groups, x.Len()/groups/max(x.Dim(0), 1))
		return round(s, tensor.Reshape(c, LayerNorm(c, rows, tensor.Tensor{}, tensor.Tensor{}, eps), x.Shape()...), x.DType())
	}
	members := x.Dim(1) / groups
	gamma, beta = orConstant(c, gamma, y.DType(), 1), orConstant(c, beta, y.DType(), 0)
	grouped := func(v tensor.Tensor) tensor.Tensor {
		return tensor.Reshape(c, tensor.Expand(c, v, x.Dim(1)), groups, members)
	}
	y = tensor.Reshape(c, y, x.Dim(0), x.Dim(1), -1)
	normed, done := tensor.Fuse(c, backend.Params{Op: backend.GroupNorm, Eps: eps}, tensor.Reshape(c, y, x.Dim(0), groups, members, -1), grouped(gamma), grouped(beta))
	if !done {
		within := standardisation{axes: []int{2}, members: members, eps: eps}
		normed = within.apply(c, y, alongChannels(c, gamma, y), alongChannels(c, beta, y))
	}
	return round(s, tensor.Reshape(c, normed, x.Shape()...), x.DType())
}

// BatchNormOptions configures BatchNorm. The zero value is for inference.
type BatchNormOptions struct {
	// Training normalises by the batch's own mean and biased variance, and
	// moves the running statistics toward that mean and the unbiased variance.
	Training bool
	// Momentum is how far they move. Zero means 0.1.
	Momentum float64
	// Eps is added to the variance. Zero means 1e-5.
	Eps float64
}

var (
	runningAverage = formula.New("batch norm average", arg0.Mul(param0).Add(arg1.Mul(param1)))
	lessProduct    = formula.New("batch norm shift", arg0.Sub(arg1.Mul(arg2)))
)

// BatchNorm returns (x - mean) / sqrt(variance + eps) * gamma + beta for each
// channel of x [N, C, ...]. The other operands are [C], and gamma and beta may
// be the zero Tensor. Training updates the running mean and variance in place,
// and does without them if both are the zero Tensor. If x's channels lie last in
// memory, so do the result's.
func BatchNorm(s tensor.Scope, x, mean, variance, gamma, beta tensor.Tensor, opts BatchNormOptions) tensor.Tensor {
	if !s.Check(1, x, mean, variance, gamma, beta) || !checkChannels(s, x, mean, variance, gamma, beta) {
		return s.Failed()
	}
	opts.Momentum, opts.Eps = cmp.Or(opts.Momentum, 0.1), cmp.Or(opts.Eps, 1e-5)
	switch {
	case !(opts.Eps > 0 && opts.Momentum > 0 && opts.Momentum <= 1):
		return s.Fail(tensor.ErrArgument, "eps (%v) must not be negative, and the momentum (%v) is from 0 to 1", opts.Eps, opts.Momentum)
	case mean.IsZero() != variance.IsZero() || mean.IsZero() && !opts.Training:
		return s.Fail(tensor.ErrArgument, "it needs both a running mean and a running variance, or in training neither")
	case opts.Training && x.Len() > 0 && x.Len() == x.Dim(1):
		return s.Fail(tensor.ErrShape, "training needs more than one value in each channel, not %v", x.Shape())
	}
	c := s.Child().On(x.Device())
	defer c.Close()
	dt := x.DType().Wide()
	gamma, beta = orConstant(c, gamma, dt, 1), orConstant(c, beta, dt, 0)
	y := widen(c, x)
	switch {
	case y.Len() == 0: // which says nothing of the statistics
	case opts.Training:
		y = trainBatchNorm(c, y, mean, variance, alongChannels(c, gamma, x), alongChannels(c, beta, x), opts)
	default:
		scale := tensor.Mul(c, gamma, tensor.MapWith(c, inverseDeviation, []float64{opts.Eps}, as(c, variance, dt)))
		shift := tensor.Map(c, lessProduct, beta, as(c, mean, dt), scale)
		y = tensor.Map(c, scaleShift, y, alongChannels(c, scale, x), alongChannels(c, shift, x))
	}
	return round(s, y, x.DType())
}

func trainBatchNorm(s tensor.Scope, x, runningMean, runningVariance, gamma, beta tensor.Tensor, opts BatchNormOptions) tensor.Tensor {
	count := float64(x.Len() / x.Dim(1))
	across := standardisation{axes: []int{0, 2, 3, 4, 5, 6, 7}[:x.Rank()-1], members: 1, eps: opts.Eps}
	across.observe = func(s tensor.Scope, mean, variance tensor.Tensor) {
		follow(s, runningMean, mean, opts.Momentum, 1)
		follow(s, runningVariance, variance, opts.Momentum, count/(count-1))
	}
	return across.apply(s, x, gamma, beta)
}

// follow moves a running statistic, if there is one, toward a batch's times a correction.
func follow(s tensor.Scope, running, latest tensor.Tensor, momentum, correction float64) {
	if !running.IsZero() {
		moved := tensor.MapWith(s, runningAverage, []float64{1 - momentum, momentum * correction}, as(s, running, latest.DType()), tensor.Reshape(s, latest, -1))
		tensor.Cast(s.Into(running), moved, running.DType())
	}
}
