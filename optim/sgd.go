package optim

import (
	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

// SGDOptions configures NewSGD. The zero value is plain gradient descent.
type SGDOptions struct {
	Momentum float64
	// WeightDecay times the parameter is added to the gradient.
	WeightDecay float64
}

var (
	arg0, arg1, arg2, arg3 = formula.Arg(0), formula.Arg(1), formula.Arg(2), formula.Arg(3)
	param0, param1         = formula.Param(0), formula.Param(1)

	descend        = formula.New("sgd", arg0.Sub(arg1.Mul(arg2)))
	descendDecayed = formula.New("sgd", arg0.Sub(arg1.Add(arg0.Mul(param0)).Mul(arg2)))

	// These update the velocity and the parameter, which are followed by the gradient and the rate.
	coast        = formula.New("sgd", arg1.Sub(arg0.Mul(arg3)))
	glide        = []*formula.Program{formula.New("sgd momentum", arg2.Add(arg0.Mul(param0))), coast}
	glideDecayed = []*formula.Program{formula.New("sgd momentum", arg2.Add(arg1.Mul(param1)).Add(arg0.Mul(param0))), coast}
)

// NewSGD returns stochastic gradient descent, as torch.optim.SGD:
//
//	v = momentum v + grad
//	p = p - rate v
func NewSGD(s tensor.Scope, params []tensor.Tensor, rate Schedule, opts SGDOptions) *Optimizer {
	require(s, "the momentum", opts.Momentum, unlimited)
	require(s, "the weight decay", opts.WeightDecay, unlimited)
	m := method{factors: func(rate float64, _ int) [3]float64 { return [3]float64{rate} }, update: opts.update}
	if opts.Momentum != 0 {
		m.moments = []string{"momentum_buffer"}
	}
	return newOptimizer(s, params, rate, m)
}

func (opts SGDOptions) update(s tensor.Scope, x operands) {
	p, v, rate := x.p, x.moments[0], x.factors[0]
	switch {
	case opts.Momentum != 0 && opts.WeightDecay != 0:
		tensor.Update(s, glideDecayed, []float64{opts.Momentum, opts.WeightDecay}, v, p, x.grad, rate)
	case opts.Momentum != 0:
		tensor.Update(s, glide, []float64{opts.Momentum}, v, p, x.grad, rate)
	case opts.WeightDecay != 0:
		tensor.MapWith(s.Into(p), descendDecayed, []float64{opts.WeightDecay}, p, x.grad, rate)
	default:
		tensor.Map(s.Into(p), descend, p, x.grad, rate)
	}
}
