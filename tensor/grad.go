package tensor

import "slices"

// Watch marks floating tensors whose gradients Grad will be asked for, and skips
// any that is the zero Tensor. From then on, ops on them, on views of their
// memory and on whatever follows from those are recorded on the root scope's
// tape, until Grad consumes it or the root is reset. Other scopes are not
// affected, so any number may watch the same weights at once.
func Watch(s Scope, params ...Tensor) {
	s.into = 0
	for i := range params {
		t := &params[i]
		if _, ok := s.begin(0, t); !ok || !t.IsZero() && !s.watchable(t) {
			return
		}
		tp, key := s.root.startTape(), t.origin()
		if _, marked := tp.markOf(t); !marked && t.Len() > 0 {
			tp.watched[key] = append(tp.watched[key], len(tp.steps))
			tp.write(&step{}, t)
		}
	}
}

func (s Scope) watchable(t *Tensor) bool {
	return s.floating(t.dtype) && (!repeats(&t.layout) ||
		s.reject(ErrArgument, "%v is broadcast, with strides %v: watch the tensor that it repeats, or a Clone", t.dims(), copyOf(t.Strides())))
}

// Tracks reports whether any of the tensors depends on a watched one, so that an
// op on it would be recorded.
func (s Scope) Tracks(tensors ...Tensor) bool {
	for i := 0; s.root != nil && s.root.tape != nil && i < len(tensors); i++ {
		if s.root.tape.tracks(&tensors[i]) {
			return true
		}
	}
	return false
}

// Detach returns a view of x that gradients do not pass through.
func Detach(s Scope, x Tensor) Tensor {
	if _, ok := s.begin(1, &x); !ok {
		return s.Failed()
	}
	x.alias = newAlias()
	return s.view(&x)
}

// Grad returns the gradient of loss, which has one element, by each of the
// watched params. Each has its parameter's shape, dtype and device and memory
// of its own; it is zeros if the loss does not depend on the parameter.
//
// Grad consumes the tape, and frees what that holds as it goes. Afterwards
// nothing is watched, and the parameters may be overwritten.
func Grad(s Scope, loss Tensor, params ...Tensor) []Tensor {
	c := s.Child().On(loss.device)
	defer c.Close()
	if c.Check(1, loss) && c.floating(loss.dtype) && loss.Len() != 1 {
		c.Fail(ErrShape, "the loss must have one element, not %v: reduce it, or use GradFrom", loss.dims())
	}
	if c.Err() == nil && s.root.tape.endsWithWatch() && !s.Tracks(loss) {
		c.Fail(ErrArgument, "the loss was computed before tensor.Watch: watch the parameters first")
	}
	return GradFrom(s, loss, Ones(c, loss.dtype, loss.Shape()...), params...)
}

// endsWithWatch reports whether there is a tape, and nothing has run since a Watch.
func (tp *tape) endsWithWatch() bool {
	return tp != nil && !tp.passed && len(tp.steps) > 0 && tp.steps[len(tp.steps)-1].backward == nil
}

// GradFrom is Grad for any y, given its gradient dy: the gradients of Sum(y dy).
func GradFrom(s Scope, y, dy Tensor, params ...Tensor) []Tensor {
	grads := make([]Tensor, len(params))
	if s.checkGrad(&y, &dy) {
		s.differentiate(grads, y, dy, params)
	}
	if s.Err() != nil {
		for i := range grads {
			grads[i] = s.Failed()
		}
	}
	return grads
}

func (s Scope) checkGrad(y, dy *Tensor) bool {
	_, ok := s.begin(2, y, dy)
	return ok && s.noDestination("it has a result for each parameter") && s.floating(y.dtype) && s.sameDType(y.dtype, dy.dtype) &&
		(dy.hasShape(y.layout.Dims()) || s.reject(ErrShape, "y is %v, but its gradient is %v", y.dims(), dy.dims())) &&
		(s.root.tape != nil || s.reject(ErrArgument, "nothing is watched: call tensor.Watch before the forward pass, and again after each Grad"))
}

func (s Scope) differentiate(grads []Tensor, y, dy Tensor, params []Tensor) {
	s.into = 0
	tp := s.root.pauseTape()
	defer s.root.discard(tp)
	wanted := make(map[int][]int, len(params))
	for i := range params {
		t := &params[i]
		if _, ok := s.begin(0, t); !ok {
			return
		}
		if at, marked := tp.markOf(t); marked {
			wanted[at] = append(wanted[at], i)
		} else if t.Len() > 0 {
			s.Fail(ErrArgument, "parameter %d (%v %v) is not watched: pass it to tensor.Watch first", i, t.dtype, t.dims())
			return
		}
	}
	if tp.tracks(&y) {
		seed := tp.track(&y)
		s.accumulate(tp, seed, dy)
	}
	s.rewind(tp, func(at int, grad Tensor) {
		for _, i := range wanted[at] {
			grads[i] = s.view(new(grad))
		}
	})
	for i, grad := range grads {
		switch t := &params[i]; {
		case s.Err() != nil || t.IsZero():
		case grad.IsZero():
			grads[i] = Zeros(s.On(t.device), t.dtype, t.layout.Dims()...)
		case !grad.isExclusive():
			grads[i] = Clone(s, grad)
			Free(grad)
		}
	}
}

// Custom runs an op that has a gradient of its own. Forward computes its result
// from the operands with nothing recorded, and also returns the tensors that
// backward needs, which the tape keeps. Backward finds them in b.Saved, and calls
// b.Give for each operand that b.Needs; it must not use any other tensor that
// may have been freed. Each function gets a child scope that is closed after it.
func Custom(s Scope, forward func(s Scope) (y Tensor, saved []Tensor), backward func(s Scope, b *Backward), operands ...Tensor) Tensor {
	if forward == nil || backward == nil {
		return s.Fail(ErrArgument, "it needs both a forward and a backward function")
	}
	dev, ok := s.beginAll(0, operands)
	if !ok {
		return s.Failed()
	}
	c := s.Child().On(dev)
	defer c.Close()
	y, saved := c.untaped(forward, operands)
	if !s.Check(1, y) || !c.Check(0, saved...) {
		return s.Failed()
	}
	if s.Tracks(operands...) && y.dtype.IsFloat() && y.Len() > 0 {
		y.alias = newAlias()
		if !c.record(step{backward: backward}, &y, operands, saved) {
			return s.Failed()
		}
	}
	return s.view(&y)
}

// untaped calls forward, and gives its result elements of its own.
func (s Scope) untaped(forward func(Scope) (Tensor, []Tensor), operands []Tensor) (y Tensor, saved []Tensor) {
	defer s.root.resumeTape(s.root.pauseTape())
	y, saved = forward(s)
	if repeats(&y.layout) || slices.ContainsFunc(operands, func(x Tensor) bool { return overlaps(&y, &x) }) {
		y = Clone(s, y)
	}
	return y, saved
}

// record adds a step that has run to the tape.
func (s Scope) record(st step, y *Tensor, operands, saved []Tensor) bool {
	tp := s.root.tape
	for i := range operands {
		tp.read(&st, &operands[i])
	}
	for _, t := range saved {
		if !s.save(tp, &st, t) {
			return false
		}
	}
	tp.write(&st, y)
	return true
}

// recordAs ends an op that paused the tape, which may be nil, while it wrote y. It
// records the op as one step, whose rule saves nothing.
func (s Scope) recordAs(tp *tape, ok bool, st step, y *Tensor, operands ...Tensor) Tensor {
	if s.root.resumeTape(tp); ok && tp != nil && y.Len() > 0 {
		if s.Tracks(operands...) || tp.tracks(y) {
			ok = s.record(st, y, operands, nil)
		} else {
			tp.passed = true
		}
	}
	return s.finish(y, ok)
}
