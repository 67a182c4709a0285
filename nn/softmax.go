package nn

import (
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

// Softmax returns exp(x) over its sum along an axis.
func Softmax(s tensor.Scope, x tensor.Tensor, axis int) tensor.Tensor {
	return softmax(s, x, axis, false)
}

// LogSoftmax returns the logarithm of Softmax, without its underflow.
func LogSoftmax(s tensor.Scope, x tensor.Tensor, axis int) tensor.Tensor {
	return softmax(s, x, axis, true)
}

var whereKept = formula.New("mask", formula.Mask(1).Select(arg0, param0))

// MaskedSoftmax is Softmax over the elements where mask, which is Bool and
// broadcasts to x, is true. The others give exactly zero, whatever they hold,
// even if that is all of them. The mask may be the zero Tensor.
func MaskedSoftmax(s tensor.Scope, x, mask tensor.Tensor, axis int) tensor.Tensor {
	if mask.IsZero() || !x.DType().IsFloat() {
		return Softmax(s, x, axis)
	}
	c := s.Child()
	defer c.Close()
	mask = tensor.Expand(c, mask, x.Shape()...)
	if s.Tracks(x) {
		return softmaxTaped(s, x, mask, axis, false)
	}
	y := Softmax(c, tensor.MapWith(c, whereKept, []float64{math.Inf(-1)}, x, mask), axis)
	return tensor.Reshape(s, tensor.MapWith(c.Into(y), whereKept, []float64{0}, y, mask), x.Shape()...)
}

var (
	expBelow = formula.New("softmax exp", arg0.Sub(arg1).Exp())
	logShare = formula.New("log softmax", arg0.Sub(arg1).Sub(arg2))
)

func softmax(s tensor.Scope, x tensor.Tensor, axis int, log bool) tensor.Tensor {
	if s.Tracks(x) {
		return softmaxTaped(s, x, tensor.Tensor{}, axis, log)
	}
	if y, done := tensor.Fuse(s, backend.Params{Op: backend.Softmax, Axis: axis, Log: log}, x); done {
		return y
	}
	if x.Len() == 0 {
		return tensor.Clone(s, x)
	}
	c := s.Child()
	defer c.Close()
	wide := widen(c, x)
	peak := keepAxis(c, tensor.Max(c, wide, axis), x, axis)
	if log {
		sum := tensor.MapSum(c, expBelow, []int{axis}, wide, peak)
		return round(s, tensor.Map(c, logShare, wide, peak, tensor.Log(c, sum)), x.DType())
	}
	exps := tensor.Map(c, expBelow, wide, peak)
	return round(s, tensor.Div(c.Into(exps), exps, keepAxis(c, tensor.Sum(c, exps, axis), x, axis)), x.DType())
}

var (
	// These take the result, its gradient, and a sum along the axis.
	softmaxShare    = formula.New("softmax gradient", arg1.Sub(arg2).Mul(arg0))
	logSoftmaxShare = formula.New("log softmax gradient", arg1.Sub(arg0.Exp().Mul(arg2)))
)

// softmaxTaped keeps only the result, and any mask.
func softmaxTaped(s tensor.Scope, x, mask tensor.Tensor, axis int, log bool) tensor.Tensor {
	forward := func(s tensor.Scope) (y tensor.Tensor, saved []tensor.Tensor) {
		if log {
			y = LogSoftmax(s, x, axis)
		} else {
			y = MaskedSoftmax(s, x, mask, axis)
		}
		return y, []tensor.Tensor{y, mask}
	}
	return tensor.Custom(s, forward, func(s tensor.Scope, b *tensor.Backward) {
		y, mask, grad := widen(s, b.Saved[0]), b.Saved[1], widen(s, b.Grad)
		if log {
			b.Give(0, tensor.Map(s, logSoftmaxShare, y, grad, keepAxis(s, tensor.Sum(s, grad, axis), y, axis)))
			return
		}
		if !mask.IsZero() {
			grad = tensor.MapWith(s, whereKept, []float64{0}, grad, mask)
		}
		b.Give(0, softmaxGradient(s, y, grad, axis))
	}, x)
}

// softmaxGradient takes the gradient of a softmax y to that of its operand.
func softmaxGradient(s tensor.Scope, y, grad tensor.Tensor, axis int) tensor.Tensor {
	return tensor.Map(s, softmaxShare, y, grad, tensor.MapSum(s, product, []int{axis}, y, grad))
}
