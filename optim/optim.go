// Package optim updates parameters from their gradients: SGD, Adam and AdamW,
// with clipping, schedules and checkpoints. A step of training is
//
//	tensor.Watch(s, params...)
//	loss := forward(s)
//	opt.Step(s, tensor.Grad(s, loss, params...))
//
// Parameters are updated in place, on their devices and with any strides, and
// nothing waits for the host. Errors go to the scope, as those of ops do.
//
// The package imports tensor, format/safetensors and the floors below them.
package optim

import (
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// Optimizer holds what a method remembers about each parameter. Its memory
// belongs to the scope that it was made in. Parameters that need other settings,
// such as no weight decay, get an Optimizer of their own.
type Optimizer struct {
	params []tensor.Tensor
	rate   Schedule
	method method
	// moments has, for each parameter, a tensor for each of method.moments.
	moments [][]tensor.Tensor
	steps   int
	// factors are the present step's, in both dtypes that updates compute in.
	factors       [3]float64
	singleFactors [3]float32
	// begin is the method advance, bound once so that a step allocates nothing.
	begin func() error
}

// A method is a rule for updates.
type method struct {
	// moments names what it keeps for each parameter, as PyTorch does.
	moments []string
	// factors returns the numbers that change from step to step, which counts from 1.
	factors func(rate float64, step int) [3]float64
	// update overwrites p and its moments. All operands are of one dtype.
	update func(s tensor.Scope, x operands)
}

// operands are those of one parameter's update. Moments that the method lacks are absent.
type operands struct {
	p, grad tensor.Tensor
	moments [2]tensor.Tensor
	// factors are scalars, so that a plan can be fed them.
	factors [3]tensor.Tensor
}

func newOptimizer(s tensor.Scope, params []tensor.Tensor, rate Schedule, m method) *Optimizer {
	if rate == nil {
		s.Fail(tensor.ErrArgument, "the schedule is nil: use optim.Constant for a fixed rate")
	}
	o := &Optimizer{params: slices.Clone(params), rate: rate, method: m, moments: make([][]tensor.Tensor, len(params))}
	o.begin = o.advance
	seen := map[tensor.Tensor]bool{}
	for i, p := range params {
		switch {
		case p.IsZero() || !s.Check(1, p):
			continue
		case !p.DType().IsFloat():
			s.Fail(tensor.ErrDType, "parameter %d must be floating, not %v", i, p.DType())
		case seen[p]:
			s.Fail(tensor.ErrArgument, "parameter %d is listed twice, and would be updated twice", i)
		}
		seen[p] = true
		for range m.moments {
			o.moments[i] = append(o.moments[i], tensor.Zeros(s.On(p.Device()), p.DType().Wide(), p.Shape()...))
		}
	}
	if err := s.Err(); err != nil {
		o.method = method{}
	}
	return o
}

// inRange returns an error unless a setting is from 0 up to, but not including, limit.
func inRange(name string, value, limit float64) error {
	if value >= 0 && value < limit {
		return nil
	}
	rule := fmt.Sprintf("at least 0 and less than %v", limit)
	if math.IsInf(limit, 1) {
		rule = "finite and not negative"
	}
	return rangeError(fmt.Sprintf("%s must be %s, not %v", name, rule, value))
}

// A rangeError is a tensor.ErrArgument.
type rangeError string

func (e rangeError) Error() string { return string(e) }

func (rangeError) Unwrap() error { return tensor.ErrArgument }

// require fails s unless a setting is in range.
func require(s tensor.Scope, name string, value, limit float64) {
	if err := inRange(name, value, limit); err != nil {
		s.Fail(tensor.ErrArgument, "%v", err)
	}
}

var unlimited = math.Inf(1)

// Steps returns how many steps have been taken, including those before a Load.
func (o *Optimizer) Steps() int { return o.steps }

// Step updates each parameter from its gradient, and skips those whose gradient
// is the zero Tensor. A 16-bit parameter is updated in float32 and rounded once.
//
// Within tensor.Capture, each replay is a further step, at its own rate.
func (o *Optimizer) Step(s tensor.Scope, grads []tensor.Tensor) {
	if !o.accepts(s, grads) {
		return
	}
	step := s.Child()
	defer step.Close()
	tensor.Feed[float32](step, nil, o.begin)
	var x operands
	c := step.Child()
	for i, grad := range grads {
		if grad.IsZero() {
			continue
		}
		if wide, first := grad.DType().Wide(), &x.factors[0]; first.DType() != wide || first.Device() != grad.Device() {
			x.factors = o.feedFactors(step.On(grad.Device()), wide)
		}
		// Detached, so that the update is not recorded if the parameter is being watched.
		x.p, x.grad = tensor.Detach(c, o.params[i]), grad
		copy(x.moments[:], o.moments[i])
		o.update(c, x)
		c.Reset()
	}
}

// update applies the method in the dtype of the factors.
func (o *Optimizer) update(s tensor.Scope, x operands) {
	p, wide := x.p, x.factors[0].DType()
	x.p, x.grad = compose.As(s, p, wide), compose.As(s, x.grad, wide)
	if o.method.update(s, x); p.DType() != wide {
		tensor.Cast(s.Into(p), x.p, p.DType())
	}
}

// advance counts a step, and works out its factors.
func (o *Optimizer) advance() error {
	rate := o.rate(o.steps)
	if err := inRange("the learning rate", rate, unlimited); err != nil {
		return err
	}
	o.steps++
	o.factors = o.method.factors(rate, o.steps)
	for i, factor := range o.factors {
		o.singleFactors[i] = float32(factor)
	}
	return nil
}

func (o *Optimizer) feedFactors(s tensor.Scope, dt dtype.DType) (factors [3]tensor.Tensor) {
	var all tensor.Tensor
	if dt == dtype.F64 {
		all = tensor.Feed(s, o.factors[:], nil)
	} else {
		all = tensor.Feed(s, o.singleFactors[:], nil)
	}
	for i := range factors {
		factors[i] = tensor.Select(s, all, 0, i)
	}
	return factors
}

func (o *Optimizer) usable(s tensor.Scope) bool {
	if o == nil || o.method.update == nil {
		s.Fail(tensor.ErrArgument, "the optimiser is not from a call of NewSGD or NewAdam that succeeded")
	}
	return s.Check(0)
}

// accepts checks every gradient before any parameter changes.
func (o *Optimizer) accepts(s tensor.Scope, grads []tensor.Tensor) bool {
	if o.usable(s) && len(grads) != len(o.params) {
		s.Fail(tensor.ErrArgument, "there are %d gradients for %d parameters", len(grads), len(o.params))
	}
	for i := 0; i < len(grads) && s.Err() == nil; i++ {
		switch p, grad := &o.params[i], &grads[i]; {
		case grad.IsZero() || !s.Check(2, *p, *grad):
		case grad.DType() != p.DType():
			s.Fail(tensor.ErrDType, "parameter %d is %v, but its gradient is %v", i, p.DType(), grad.DType())
		case !slices.Equal(grad.Shape(), p.Shape()):
			s.Fail(tensor.ErrShape, "parameter %d is %v, but its gradient is %v", i, slices.Clone(p.Shape()), slices.Clone(grad.Shape()))
		}
	}
	return s.Err() == nil
}
