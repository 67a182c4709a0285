package tensor

import (
	"errors"
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// An adjoint is the gradient of an instruction.
type adjoint struct {
	// keeps returns the operands that backward reads, given the inputs that need
	// gradients. Backward.Saved has a place for each input, and then each result.
	keeps    func(p backend.Params, needs backend.Operands) backend.Operands
	backward func(Scope, *Backward)
}

// adjoints has every primitive that gives floats from floats. Fuse declines a
// fused instruction that is not here, so that its composite is recorded instead.
var adjoints [backend.NumOps]adjoint

func init() { // the rules run ops, which refer to the table
	adjoints = [backend.NumOps]adjoint{
		backend.Map:     {mapKeeps, mapBackward},
		backend.MapSum:  {mapKeeps, mapSumBackward},
		backend.Reduce:  {reduceKeeps, reduceBackward},
		backend.Scan:    {scanKeeps, scanBackward},
		backend.Sort:    {always(backend.Out(1)), sortBackward},
		backend.Gather:  {always(backend.In(1)), gatherBackward},
		backend.Scatter: {always(backend.In(1)), scatterBackward},
		backend.MatMul:  {productKeeps, matMulBackward},
		backend.Unfold:  {always(0), slidingBackward},
		backend.Fold:    {always(0), slidingBackward},
		backend.FFT:     {always(0), fourierBackward},
		backend.Linear:  {linearKeeps, linearBackward},
		backend.Norm:    {always(backend.In(0) | backend.In(1)), normBackward},
		backend.Pack:    {always(0), passBackward},
		backend.Unpack:  {always(0), passBackward},
	}
}

func always(kept backend.Operands) func(backend.Params, backend.Operands) backend.Operands {
	return func(backend.Params, backend.Operands) backend.Operands { return kept }
}

// dispatchTaped is dispatch while the root has a tape.
func (s Scope) dispatchTaped(params *backend.Params, ins *instruction) outcome {
	tp, y := s.root.tape, ins.out[0]
	var operands, saved [maxInputs + maxResults]Tensor
	var needs backend.Operands
	count := len(ins.in)
	for i, t := range ins.in {
		operands[i] = *t
	}
	if params.Op == backend.Scatter { // which also reads its result
		operands[count] = *y
		count++
	}
	for i := range count {
		if y.dtype.IsFloat() && tp.tracks(&operands[i]) {
			needs |= backend.In(i)
		}
	}
	rule := adjoint{always(0), func(Scope, *Backward) {}} // for overwriting with a constant
	if needs != 0 {
		if rule = adjoints[params.Op]; rule.backward == nil {
			s.reject(errors.ErrUnsupported, "%v has no gradient", params.Op)
			return failed
		}
	}
	c := s.Child()
	defer c.Close()
	result := c.dispatchKeeping(params, ins, rule.keeps(*params, needs), saved[:])
	if result != issued || needs == 0 && !tp.tracks(y) {
		tp.passed = true
		return result
	}
	st := step{backward: rule.backward, params: *params, scalars: append([]float64(nil), ins.scalars...)}
	if params.Op == backend.Linear && tp.canRecompute(&saved[0]) {
		st.recomputes, saved[0] = true, Tensor{}
	}
	if !s.record(st, y, operands[:count], saved[:len(ins.in)+len(ins.out)]) {
		return failed
	}
	return issued
}

// dispatchKeeping runs an instruction with nothing recorded, and puts the kept
// operands in saved. It copies any input that the instruction overwrites.
func (s Scope) dispatchKeeping(params *backend.Params, ins *instruction, kept backend.Operands, saved []Tensor) outcome {
	defer s.root.resumeTape(s.root.pauseTape())
	for i, t := range ins.in {
		if kept&backend.In(i) != 0 {
			if saved[i] = *t; !s.detach(&saved[i], ins.out[0]) {
				return failed
			}
		}
	}
	for i, t := range ins.out {
		if kept&backend.Out(i) != 0 {
			saved[len(ins.in)+i] = *t
		}
	}
	return s.dispatch(params, ins)
}

func passBackward(_ Scope, b *Backward) { b.Give(0, b.Grad) }

// mapKeeps returns what the derivatives by the needed operands read.
func mapKeeps(p backend.Params, needs backend.Operands) (kept backend.Operands) {
	for i := range p.Program.Args {
		if needs&backend.In(i) == 0 {
			continue
		}
		for _, st := range p.Program.Derivative(i) {
			for _, source := range st.Operands {
				if source < formula.Result {
					kept |= backend.In(int(source))
				} else if source == formula.Result {
					kept |= backend.Out(0)
				}
			}
		}
	}
	return kept
}

func mapBackward(s Scope, b *Backward) {
	for i := range b.step.operands {
		if d := b.step.params.Program.Derivative(i); b.Needs(i) && d != nil {
			c := s.Child()
			b.Give(i, c.derive(b, d, b.Saved, b.step.operands[i], !slices.ContainsFunc(b.step.operands[i+1:], place.isTracked)))
			_ = c.Close() // the scope keeps the error
		}
	}
}

// derive runs a derivative of the step's formula, whose operands and then result
// are in saved, for the gradient at a place. If it is the last to read b.Grad, it
// may overwrite that.
func (s Scope) derive(b *Backward, d formula.Derivative, saved []Tensor, to place, last bool) Tensor {
	if d[0].Program.IsIdentity() && d[0].Operands[0] == formula.Gradient {
		return b.Grad
	}
	earlier := append(make([]Tensor, 0, 1), make([]Tensor, len(d))...) // one step is usual, and then stays on the stack
	for at, st := range d {
		var in [formula.MaxArgs]*Tensor
		for i, source := range st.Operands {
			switch {
			case source < formula.Result:
				in[i] = &saved[source]
			case source == formula.Result:
				in[i] = &saved[len(saved)-1]
			case source == formula.Gradient:
				in[i] = &b.Grad
			default:
				in[i] = &earlier[source-formula.Earlier]
			}
		}
		params := backend.Params{Op: backend.Map, Program: st.Program, Compute: b.Grad.dtype.Wide()}
		y, scalars := &earlier[at], b.step.scalars[:st.Program.Params]
		switch {
		case at < len(d)-1:
			s.allocate(y, b.Grad.device, params.Compute, b.Grad.layout.Dims())
		case repeats(&to.layout) && !st.Program.Indexed:
			unrepeat(&to.layout)
			ok := s.allocate(y, b.Grad.device, params.Compute, to.layout.Dims())
			return s.finish(y, ok && s.mapSum(y, st.Program, scalars, in[:len(st.Operands)]))
		case last && b.Grad.isExclusive() && to.suits(&b.Grad):
			*y = b.Grad
		default:
			*y = s.blank(to)
		}
		if s.Err() != nil || !s.require(&params, &instruction{scalars: scalars, out: []*Tensor{y}, in: in[:len(st.Operands)]}) {
			return s.Failed()
		}
	}
	return earlier[len(d)-1]
}

func sortBackward(s Scope, b *Backward) {
	b.Give(0, Scatter(s, b.Grad, -1, b.Saved[2], b.Grad)) // every element is replaced
}

func gatherBackward(s Scope, b *Backward) {
	sums := Zeros(s, b.Grad.dtype.Wide(), b.shape(0)...)
	b.Give(0, ScatterAdd(s.Into(sums), sums, b.step.params.Axis, b.Saved[1], s.widen(b.Grad)))
}

// scatterBackward has the source, the index and the earlier contents of the result as operands.
func scatterBackward(s Scope, b *Backward) {
	axis, index, grad := b.step.params.Axis, b.Saved[1], b.Grad
	if b.step.params.Reducer == backend.Sum {
		if b.Needs(0) {
			b.Give(0, Gather(s, grad, axis, index))
		}
		b.Give(2, grad)
		return
	}
	zero := Zeros(s, grad.dtype)
	if b.Needs(0) { // where an index repeats, only the last reached the result
		along := slices.Repeat([]int{1}, index.Rank())
		along[axis] = index.Dim(axis)
		counter := dtype.F32 // which is faster, as far as it counts
		if along[axis] > 1<<24 {
			counter = dtype.I64
		}
		order := Expand(s, Reshape(s, Arange(s, counter, 0, float64(along[axis]), 1), along...), index.Shape()...)
		var marks Tensor // is read only where it is written
		s.allocate(&marks, grad.device, counter, grad.layout.Dims())
		winners := Gather(s, Scatter(s.Into(marks), marks, axis, index, order), axis, index)
		b.Give(0, Where(s, Eq(s, winners, order), Gather(s, grad, axis, index), zero))
	}
	if b.Needs(2) {
		b.Give(2, Scatter(s, grad, axis, index, Expand(s, zero, index.Shape()...)))
	}
}

// slidingBackward runs whichever of Unfold and Fold the step was not.
func slidingBackward(s Scope, b *Backward) {
	params := b.step.params
	params.Op = backend.Unfold + backend.Fold - params.Op
	var dx Tensor
	if s.allocate(&dx, b.Grad.device, b.Grad.dtype, b.shape(0)) &&
		s.require(&params, &instruction{scalars: []float64{0}, out: []*Tensor{&dx}, in: []*Tensor{&b.Grad}}) {
		b.Give(0, dx)
	}
}

func fourierBackward(s Scope, b *Backward) {
	b.Give(0, s.fourier(b.Grad, !b.step.params.Inverse, b.step.params.Scale))
}

// as returns x, which may be absent, in dt, without a copy if it is so already.
func (s Scope) as(x Tensor, dt dtype.DType) Tensor {
	if x.IsZero() || x.dtype == dt {
		return x
	}
	return Cast(s, x, dt)
}

func (s Scope) widen(x Tensor) Tensor { return s.as(x, x.dtype.Wide()) }
