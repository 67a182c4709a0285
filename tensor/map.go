package tensor

import (
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// Map computes a formula for each element of its broadcast operands, in one
// pass, and rounds only the result. The operands share a dtype, except those
// that the formula takes as a Mask. So does the result, except that a
// comparison gives Bool, and that integers give F32 if the formula has no
// integer form. If the operands are all transposed alike, the result is too.
func Map(s Scope, program *formula.Program, operands ...Tensor) Tensor {
	return MapWith(s, program, nil, operands...)
}

// MapWith is Map for a formula with parameters. A parameter that is not a whole
// number makes integer operands give F32.
func MapWith(s Scope, program *formula.Program, params []float64, operands ...Tensor) (y Tensor) {
	var copies [formula.MaxArgs]Tensor
	var in [formula.MaxArgs]*Tensor
	if !s.checkProgram(program, len(operands), len(params)) {
		return s.Failed()
	}
	for i := range operands {
		copies[i], in[i] = operands[i], &copies[i]
	}
	s.elementwise(&y, program, params, in[:len(operands)]...)
	return y
}

func (s Scope) checkProgram(program *formula.Program, operands, params int) bool {
	switch {
	case program == nil || program.Err == nil && len(program.Nodes) == 0:
		return s.reject(ErrArgument, "the program is not from formula.New")
	case program.Err != nil:
		return s.reject(ErrArgument, "%v", program.Err)
	case operands != program.Args || params != program.Params:
		return s.reject(ErrArgument, "formula %q takes %d operands and %d parameters, not %d and %d",
			program.Name, program.Args, program.Params, operands, params)
	}
	return true
}

// elementwise sets y to the result of a checked program. It broadcasts the operands in place.
func (s Scope) elementwise(y *Tensor, program *formula.Program, params []float64, in ...*Tensor) {
	if len(in) == 0 || !s.mapAlike(y, program, params, in) {
		s.mapAny(y, program, params, in)
	}
}

func (s Scope) mapAny(y *Tensor, program *formula.Program, params []float64, in []*Tensor) {
	dev, ok := s.begin(len(in), in...)
	p := backend.Params{Op: backend.Map, Program: program}
	var dt dtype.DType
	if ok {
		dt, p.Compute, ok = s.mapTypes(program, params, in)
	}
	if ok && len(in) > 0 {
		ok = s.broadcastAll(in)
	}
	ok = ok && s.resultLike(y, dev, dt, in...)
	if ok && y.layout.Len() >= worthStraightening {
		s = s.Child()
		defer s.Close()
		for _, t := range in {
			ok = ok && s.straighten(t, &y.layout)
		}
	}
	if !ok || !s.require(&p, &instruction{params, []*Tensor{y}, in}) {
		*y = s.Failed()
	}
}

// worthStraightening is the size of result from which one more instruction costs little.
const worthStraightening = 1 << 14

// straighten replaces an operand that is repeated, and is scattered along the result's
// rows, with a copy in the result's order. A kernel would gather it again for each repeat.
func (s Scope) straighten(t *Tensor, result *backend.Layout) bool {
	once, inner := *t, -1
	unrepeat(&once.layout)
	for axis, size := range once.layout.Dims() {
		if size > 1 && (inner < 0 || result.Strides[axis] < result.Strides[inner]) {
			inner = axis
		}
	}
	if inner < 0 || once.layout.Strides[inner] <= 1 || once.layout.Len() == t.layout.Len() {
		return true
	}
	var copied Tensor
	if !s.allocate(&copied, once.device, once.dtype, once.layout.Dims()) {
		return false
	}
	copied.layout.Strides = result.Strides
	copied.layout = compact(&copied.layout)
	ok := s.convert(&copied, &once) && broadcast(&copied.layout, t.layout.Dims())
	*t = copied
	return ok
}

// mapTypes returns the dtype of a program's result, and the one that it computes in.
func (s Scope) mapTypes(program *formula.Program, params []float64, in []*Tensor) (result, compute dtype.DType, ok bool) {
	for i, t := range in {
		switch {
		case program.Masks>>i&1 != 0:
			if t.dtype != dtype.Bool {
				return 0, 0, s.reject(ErrDType, "operand %d is a mask, so it must be bool, not %v", i, t.dtype)
			}
		case result == dtype.Invalid:
			result = t.dtype
		case t.dtype != result:
			return 0, 0, s.sameDType(result, t.dtype)
		}
	}
	if result == dtype.Invalid {
		result = dtype.F32
	}
	if !result.IsFloat() {
		if !s.numeric(result) {
			return 0, 0, false
		}
		if program.Fractional || slices.ContainsFunc(params, func(v float64) bool { return !formula.Whole(v) }) {
			result = dtype.F32
		}
	}
	compute = result.Wide()
	if program.Predicate {
		result = dtype.Bool
	}
	return result, compute, true
}

// broadcastAll gives the tensors one shape.
func (s Scope) broadcastAll(in []*Tensor) bool {
	same := true
	for _, t := range in[1:] {
		same = same && t.hasShape(in[0].layout.Dims())
	}
	if same {
		return true
	}
	var common backend.Layout
	for _, t := range in {
		if before := common; !broadcastShape(&common, t.layout.Dims()) {
			return s.reject(ErrShape, "shapes do not broadcast: %v and %v", copyOf(before.Dims()), t.dims())
		}
	}
	for _, t := range in {
		broadcast(&t.layout, common.Dims())
	}
	return true
}
