// Package layer pairs the ops of package nn with their parameters, under
// PyTorch's names and with its initial values.
//
// A layer is a struct of tensors, which belong to the scope that made it, and a
// model is any struct of layers. [State] and [Parameters] find the tensors in its
// exported fields, through pointers, interfaces, slices, arrays and maps. A layer
// in an unexported field is an error, unless it is tagged "-". A tensor's
// name is its path, with each field in snake case: Blocks[0].SelfAttn.InProjWeight
// is "blocks.0.self_attn.in_proj_weight". An embedded struct adds nothing to the
// path. A field's tag can change that:
//
//	Head  layer.Linear    `weft:"lm_head"` // another name
//	Words layer.Embedding `weft:",frozen"` // saved, but not trained
//	Cache tensor.Tensor   `weft:"-"`       // neither
//
// To do without a bias, set it to the zero Tensor. Errors go to the scope, as
// those of ops do.
//
// The package imports nn and the floors below it.
package layer

import (
	"math"

	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

// Layer is what a Sequential is made of.
type Layer interface {
	Forward(s tensor.Scope, x tensor.Tensor) tensor.Tensor
}

// Func is a layer with no parameters, such as layer.Func(nn.ReLU).
type Func func(s tensor.Scope, x tensor.Tensor) tensor.Tensor

// Forward calls f.
func (f Func) Forward(s tensor.Scope, x tensor.Tensor) tensor.Tensor {
	if f == nil {
		return s.Fail(tensor.ErrArgument, "the function is nil")
	}
	return f(s, x)
}

// Sequential is layers that each take the result of the one before.
type Sequential []Layer

// Forward runs the layers, and frees each result once the next has been computed.
func (layers Sequential) Forward(s tensor.Scope, x tensor.Tensor) tensor.Tensor {
	operand := s.Child()
	for i, l := range layers {
		if l == nil {
			x = s.Fail(tensor.ErrArgument, "layer %d is nil", i)
			break
		}
		result := s.Child()
		work := result.Child()
		x = work.Keep(l.Forward(work, x))
		_, _ = work.Close(), operand.Close() // the scope keeps the error
		operand = result
	}
	defer operand.Close()
	return tensor.Expand(s, x, x.Shape()...) // a view, or a copy in the destination
}

var centred = formula.New("initial values", formula.Arg(0).Mul(formula.Const(2)).Sub(formula.Const(1)).Mul(formula.Param(0)))

// uniform draws values from -bound to bound.
func uniform(s tensor.Scope, bound float64, shape ...int) tensor.Tensor {
	u := tensor.Uniform(s, shape...)
	return tensor.MapWith(s.Into(u), centred, []float64{bound}, u)
}

// usualBound is PyTorch's for the parameters of a sum of so many terms.
func usualBound(terms int) float64 { return 1 / math.Sqrt(float64(max(terms, 1))) }
