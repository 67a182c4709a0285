package optim

import (
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

var (
	square     = formula.New("square", arg0.Mul(arg0))
	clipFactor = formula.New("clip factor", param0.Div(arg0.Sqrt().Add(formula.Const(1e-6))).Min(formula.Const(1)))
)

// ClipNorm scales gradients in place so that their Euclidean norm, taken
// together, is at most limit, as torch.nn.utils.clip_grad_norm_ does. It returns
// the norm that they had: a scalar of F32, or of F64 if any of them is.
func ClipNorm(s tensor.Scope, grads []tensor.Tensor, limit float64) tensor.Tensor {
	if !(limit >= 0) {
		return s.Fail(tensor.ErrArgument, "the limit must not be negative: %v", limit)
	}
	c, dt := s.Child(), dtype.F32
	defer c.Close()
	for i, grad := range grads {
		if !grad.IsZero() && c.Check(1, grad) && !grad.DType().IsFloat() {
			return s.Fail(tensor.ErrDType, "gradient %d must be floating, not %v", i, grad.DType())
		}
		if c = c.On(grad.Device()); grad.DType() == dtype.F64 {
			dt = dtype.F64
		}
	}
	squares, each := tensor.Zeros(c, dt), c.Child()
	for _, grad := range grads {
		if !grad.IsZero() {
			sum := tensor.Reshape(each, tensor.MapSum(each, square, nil, compose.As(each, grad, dt)))
			tensor.Add(each.Into(squares), squares, tensor.To(each, sum, squares.Device()))
			each.Reset()
		}
	}
	factor := tensor.MapWith(c, clipFactor, []float64{limit}, squares)
	for _, grad := range grads {
		if !grad.IsZero() {
			tensor.Mul(each.Into(grad), grad, compose.As(each, tensor.To(each, factor, grad.Device()), grad.DType()))
			each.Reset()
		}
	}
	return tensor.Sqrt(s, squares)
}
