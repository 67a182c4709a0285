package nn

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// RoPEOptions configures RoPE. The zero value pairs features as Hugging Face's Llama does.
type RoPEOptions struct {
	// Interleaved pairs feature 2i with 2i+1, instead of i with i+P.
	Interleaved bool
}

// RoPE applies a rotary position embedding. It turns P pairs (a, b) among the
// first 2P features of x [..., D] into (a cos - b sin, a sin + b cos), and leaves
// the others as they are. The tables cos and sin [..., P], from RoPETables, may
// be of any floating dtype, and broadcast along x's other axes: [L, P] suits
// x [B, H, L, D], and [L, 1, P] suits x [L, H, D].
//
// On the CPU, with x as its own destination, it copies and allocates nothing,
// even if x is a view of some columns of a larger product.
func RoPE(s tensor.Scope, x, cos, sin tensor.Tensor, opts RoPEOptions) tensor.Tensor {
	return rotate(s, backend.Params{Op: backend.RoPE, Interleaved: opts.Interleaved}, x, cos, sin)
}

// rotation takes both members of a pair, the cosine, the sine, whether it is
// the second member that is wanted, and the direction.
var (
	rotation = formula.New("rope", formula.Mask(4).Select(
		arg0.Mul(arg3.Mul(param0)).Add(arg1.Mul(arg2)), arg0.Mul(arg2).Sub(arg1.Mul(arg3.Mul(param0)))))
	position = formula.New("position", formula.Index())
)

func rotate(s tensor.Scope, params backend.Params, x, cos, sin tensor.Tensor) tensor.Tensor {
	if s.Tracks(x, cos, sin) {
		return rotateTaped(s, params, x, cos, sin)
	}
	if y, done := tensor.Fuse(s, params, x, cos, sin); done {
		return y
	}
	c := s.Child().On(x.Device())
	defer c.Close()
	wide, pairs, leading := widen(c, x), cos.Dim(-1), endingIn(nil, x, 1)
	axis, split, direction := -2, []int{2, pairs}, 1.0
	second := tensor.Generate(c, position, nil, dtype.Bool, 2, 1)
	if params.Interleaved {
		axis, split, second = -1, []int{pairs, 2}, tensor.Squeeze(c, second)
	}
	if params.Inverse {
		direction = -1
	}
	members := tensor.Reshape(c, tensor.Slice(c, wide, -1, 0, 2*pairs), slices.Concat(leading, split)...)
	table := func(t tensor.Tensor) tensor.Tensor { return tensor.Unsqueeze(c, as(c, t, x.DType().Wide()), axis) }
	y := tensor.MapWith(c, rotation, []float64{direction},
		tensor.Slice(c, members, axis, 0, 1), tensor.Slice(c, members, axis, 1, 2), table(cos), table(sin), second)
	y = tensor.Reshape(c, y, append(leading, 2*pairs)...)
	if 2*pairs < x.Dim(-1) {
		y = tensor.Concat(c, -1, y, tensor.Slice(c, wide, -1, 2*pairs, x.Dim(-1)))
	}
	return round(s, y, x.DType())
}

// These take the members of a pair, and their gradients.
var (
	byCosine = formula.New("rope cos gradient", arg0.Mul(arg2).Add(arg1.Mul(arg3)))
	bySine   = formula.New("rope sin gradient", arg0.Mul(arg3).Sub(arg1.Mul(arg2)))
)

// rotateTaped turns the gradient the other way, and so keeps x only if the tables are learned.
func rotateTaped(s tensor.Scope, params backend.Params, x, cos, sin tensor.Tensor) tensor.Tensor {
	saved := []tensor.Tensor{cos, sin, {}}
	if s.Tracks(cos, sin) {
		saved[2] = x
	}
	forward := func(s tensor.Scope) (tensor.Tensor, []tensor.Tensor) {
		return rotate(s, params, x, cos, sin), saved
	}
	return tensor.Custom(s, forward, func(s tensor.Scope, b *tensor.Backward) {
		back := params
		back.Inverse = !back.Inverse
		if b.Needs(0) {
			b.Give(0, rotate(s, back, b.Grad, b.Saved[0], b.Saved[1]))
		}
		if b.Saved[2].IsZero() {
			return
		}
		pairs := b.Saved[0].Dim(-1)
		var members []tensor.Tensor
		for _, t := range []tensor.Tensor{widen(s, b.Saved[2]), widen(s, b.Grad)} {
			if params.Interleaved {
				members = append(members, tensor.SliceStep(s, t, -1, 0, 2*pairs, 2), tensor.SliceStep(s, t, -1, 1, 2*pairs, 2))
			} else {
				members = append(members, tensor.Slice(s, t, -1, 0, pairs), tensor.Slice(s, t, -1, pairs, 2*pairs))
			}
		}
		for i, program := range []*formula.Program{byCosine, bySine} {
			if b.Needs(1 + i) {
				b.Give(1+i, tensor.Map(s, program, members...))
			}
		}
	}, x, cos, sin)
}

// RoPETablesOptions configures RoPETables. The zero value has a base of 10000.
type RoPETablesOptions struct {
	// Base gives pair i the frequency Base^(-2i/dim). Zero means 10000.
	Base float64
	// Frequencies, if not empty, has each pair's instead, as for a stretched context.
	Frequencies []float64
}

var (
	cosOfProduct = formula.New("rope cos", arg0.Mul(arg1).Cos())
	sinOfProduct = formula.New("rope sin", arg0.Mul(arg1).Sin())
)

// RoPETables returns the cosine and sine, [..., dim/2], of each of the positions
// [...] times each pair's frequency, for rotating dim features. They are F32,
// whatever the model's dtype, or F64 if the positions are. Positions are
// integers, F32 or F64: 16-bit floats cannot tell late ones apart.
func RoPETables(s tensor.Scope, positions tensor.Tensor, dim int, opts RoPETablesOptions) (cos, sin tensor.Tensor) {
	defer compose.Settle(s, &cos, &sin)
	if !s.CheckSeveral(1, positions) {
		return s.Failed(), s.Failed()
	}
	base, dt := cmp.Or(opts.Base, 10000), dtype.F32
	switch given := positions.DType(); {
	case dim < 0 || dim%2 != 0 || dim > maxRotated:
		s.Fail(tensor.ErrArgument, "the number of features must be even, from 0 to %d, not %d", maxRotated, dim)
	case !(base > 0) || math.IsInf(base, 0):
		s.Fail(tensor.ErrArgument, "the base must be positive and finite, not %v", base)
	case len(opts.Frequencies) > 0 && (len(opts.Frequencies) != dim/2 || opts.Base != 0):
		s.Fail(tensor.ErrArgument, "%d features take either a base or %d frequencies, not base %v and %d", dim, dim/2, opts.Base, len(opts.Frequencies))
	case given == dtype.F64:
		dt = given
	case given != dtype.F32 && given != dtype.I32 && given != dtype.I64:
		s.Fail(tensor.ErrDType, "positions must be i32, i64, f32 or f64, not %v", given)
	}
	if s.Err() != nil {
		return s.Failed(), s.Failed()
	}
	frequencies := opts.Frequencies
	if len(frequencies) == 0 {
		frequencies = make([]float64, dim/2)
		step := -2 * math.Log(base) / float64(dim)
		for i := range frequencies {
			frequencies[i] = math.Exp(step * float64(i))
		}
	}
	c := s.Child().On(positions.Device())
	defer c.Close()
	at, rate := tensor.Unsqueeze(c, as(c, positions, dt), -1), compose.Constant(c, frequencies, dt)
	return tensor.Map(s, cosOfProduct, at, rate), tensor.Map(s, sinOfProduct, at, rate)
}

// maxRotated bounds the frequencies that are worked out on the host.
const maxRotated = 1 << 16
