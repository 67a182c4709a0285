package nn

import (
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

// reluGradient takes the gradient and the result of ReLU.
var reluGradient = formula.New("relu gradient", arg1.Select(arg0, formula.Const(0)))

// convolveTracked is convolve on the tape. It saves no windows, only the operands.
func convolveTracked(s tensor.Scope, params backend.Params, x, w, bias tensor.Tensor, others []tensor.Tensor) tensor.Tensor {
	if then := params.Program; then != nil && then != ReLUFormula || len(others) > 0 {
		// The formula's gradient may read the sums, so they have to be stored.
		c := s.Child()
		defer c.Close()
		operands := []tensor.Tensor{convolve(c, backend.Params{Op: params.Op, Sliding: params.Sliding}, widen(c, x), w, bias)}
		for _, other := range others {
			operands = append(operands, widen(c, other))
		}
		y := as(c, mapInOrder(c, then, operands...), x.DType())
		return tensor.Reshape(s, y, y.Shape()...)
	}
	saved := make([]tensor.Tensor, 3)
	if s.Tracks(w) {
		saved[0] = x
	}
	if s.Tracks(x) {
		saved[1] = w
	}
	forward := func(s tensor.Scope) (tensor.Tensor, []tensor.Tensor) {
		y := convolve(s, params, x, w, bias)
		if params.Program != nil {
			saved[2] = y
		}
		return y, saved
	}
	return tensor.Custom(s, forward, func(s tensor.Scope, b *tensor.Backward) { convBackward(s, b, params) }, x, w, bias)
}

// convBackward rests on Conv and ConvTranspose being each other's adjoints.
func convBackward(s tensor.Scope, b *tensor.Backward, params backend.Params) {
	grad, window := b.Grad, params.Sliding
	if params.Program != nil {
		grad = mapInOrder(s, reluGradient, grad, b.Saved[2])
	}
	if b.Needs(2) {
		b.Give(2, channelSums(s, widen(s, grad)))
	}
	if image, positions := b.Saved[0], grad; b.Needs(1) {
		if params.Op == backend.ConvTranspose {
			image, positions = positions, image
		}
		b.Give(1, convWeights(s, image, positions, window))
	}
	if b.Needs(0) {
		adjoint := backend.Params{Op: backend.Conv + backend.ConvTranspose - params.Op, Sliding: window}
		b.Give(0, convolve(s, adjoint, grad, b.Saved[1], tensor.Tensor{}))
	}
}

// channelSums sums x [N, C, size...] to [C].
func channelSums(s tensor.Scope, x tensor.Tensor) tensor.Tensor {
	if x.Err() != nil || x.Strides()[1] != 1 || x.Len() == 0 {
		return tensor.Sum(s, x, []int{0, 2, 3, 4}[:max(x.Rank()-1, 0)]...)
	}
	// A few channels are too short a run to add quickly, so lines of pixels are added first.
	lines := tensor.Reshape(s, channelsLast(s, x), -1, x.Dim(-1), x.Dim(1))
	return tensor.Sum(s, tensor.Sum(s, lines, 0), 0)
}

// convWeights runs backend.ConvWeights.
func convWeights(s tensor.Scope, x, y tensor.Tensor, w *backend.Sliding) tensor.Tensor {
	if dw, done := tensor.Fuse(s, backend.Params{Op: backend.ConvWeights, Sliding: w}, x, y); done {
		return dw
	}
	// byGroup turns [N, groups rows, positions] into [groups, rows, N positions].
	byGroup := func(t tensor.Tensor, rows int) tensor.Tensor {
		n, positions := t.Dim(0), volume(w, w.Positions)
		return tensor.Reshape(s, tensor.Permute(s, tensor.Reshape(s, t, n, w.Groups, rows, positions), 1, 2, 0, 3), w.Groups, rows, n*positions)
	}
	in := x.Dim(1) / w.Groups
	windows := byGroup(unfold(s, widen(s, x), w, 0), in*volume(w, w.Kernel))
	dw := tensor.MatMul(s, byGroup(widen(s, y), y.Dim(1)/w.Groups), tensor.Transpose(s, windows, 1, 2))
	return tensor.Reshape(s, dw, planes(y.Dim(1), in, w, w.Kernel)...)
}

// mapInOrder is tensor.Map for operands that broadcast to the first, an image.
// If its channels lie last in memory, so do the result's.
func mapInOrder(s tensor.Scope, program *formula.Program, operands ...tensor.Tensor) tensor.Tensor {
	first := operands[0]
	shape := first.Shape()
	if first.Err() != nil || first.Strides()[1] != 1 {
		return tensor.Expand(s, tensor.Map(s, program, operands...), shape...)
	}
	for i, x := range operands {
		operands[i] = channelsLast(s, tensor.Expand(s, x, shape...))
	}
	return channelsSecond(s, tensor.Map(s, program, operands...))
}

// maxPoolTracked is maxPool on the tape. Its result y may be known already.
func maxPoolTracked(s tensor.Scope, x, y tensor.Tensor, w *backend.Sliding) tensor.Tensor {
	forward := func(s tensor.Scope) (tensor.Tensor, []tensor.Tensor) {
		if y.IsZero() {
			y = maxPool(s, x, w)
		}
		return y, []tensor.Tensor{x, y}
	}
	return tensor.Custom(s, forward, func(s tensor.Scope, b *tensor.Backward) {
		x := b.Saved[0]
		dx, done := tensor.Fuse(s, backend.Params{Op: backend.MaxPoolAdjoint, Sliding: w}, x, b.Saved[1], b.Grad)
		if !done {
			taps := unfold(s, x, w, math.Inf(-1))
			first, routed := firstGreatest(s, taps), tensor.Zeros(s, x.DType().Wide(), taps.Shape()...)
			tensor.Scatter(s.Into(routed), routed, 2, first, tensor.Reshape(s, widen(s, b.Grad), first.Shape()...))
			dx = fold(s, routed, x.Dim(1), w)
		}
		b.Give(0, dx)
	}, x)
}
