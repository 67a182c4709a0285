package optim

import (
	"cmp"
	"math"

	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

// AdamOptions configures NewAdam. The zero value has torch.optim.Adam's defaults.
type AdamOptions struct {
	// Betas are how much of the means of the gradient and of its square each
	// step keeps. Two zeros mean 0.9 and 0.999.
	Betas [2]float64
	// Eps is added to the divisor. Zero means 1e-8.
	Eps float64
	// WeightDecay makes it torch.optim.AdamW, whose default is 0.01.
	WeightDecay float64
}

// adam updates the two means and the parameter, which are followed by the gradient and the factors.
var adam = []*formula.Program{
	formula.New("adam mean", arg0.Add(arg3.Sub(arg0).Mul(param0))),
	formula.New("adam mean square", arg1.Mul(param1).Add(arg3.Mul(formula.Param(2)).Mul(arg3))),
	formula.New("adam", arg2.Mul(formula.Arg(4)).Sub(arg0.Mul(formula.Arg(5)).Div(arg1.Sqrt().Add(formula.Arg(6))))),
}

// NewAdam returns Adam, or with weight decay AdamW. At step t, from 1,
//
//	m = β₁ m + (1-β₁) grad
//	v = β₂ v + (1-β₂) grad²
//	p = p (1 - rate decay) - rate m/(1-β₁ᵗ) / (sqrt(v/(1-β₂ᵗ)) + eps)
func NewAdam(s tensor.Scope, params []tensor.Tensor, rate Schedule, opts AdamOptions) *Optimizer {
	opts.Betas, opts.Eps = cmp.Or(opts.Betas, [2]float64{0.9, 0.999}), cmp.Or(opts.Eps, 1e-8)
	require(s, "each beta", opts.Betas[0], 1)
	require(s, "each beta", opts.Betas[1], 1)
	require(s, "eps", opts.Eps, unlimited)
	require(s, "the weight decay", opts.WeightDecay, unlimited)
	return newOptimizer(s, params, rate, method{[]string{"exp_avg", "exp_avg_sq"}, opts.factors, opts.update})
}

// factors has both corrections in the size of the step and in eps.
func (opts AdamOptions) factors(rate float64, step int) [3]float64 {
	root := math.Sqrt(1 - math.Pow(opts.Betas[1], float64(step)))
	size := rate * root / (1 - math.Pow(opts.Betas[0], float64(step)))
	return [3]float64{1 - rate*opts.WeightDecay, size, opts.Eps * root}
}

func (opts AdamOptions) update(s tensor.Scope, x operands) {
	beta1, beta2 := opts.Betas[0], opts.Betas[1]
	tensor.Update(s, adam, []float64{1 - beta1, beta2, 1 - beta2}, x.moments[0], x.moments[1], x.p, x.grad, x.factors[0], x.factors[1], x.factors[2])
}
