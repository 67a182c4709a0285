package docs_test

import (
	"errors"
	"fmt"

	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

var unit = formula.New("unit", formula.Arg(0).Div(formula.Arg(1).Sqrt()))

// Normalise scales each row of x [..., D] to a length of one.
func Normalise(s tensor.Scope, x tensor.Tensor) tensor.Tensor {
	if !s.Check(1, x) { // an earlier error, or an operand that is absent or freed
		return s.Failed()
	}
	if x.Rank() == 0 {
		return s.Fail(tensor.ErrShape, "a scalar has no rows")
	}
	c := s.Child() // for the intermediates
	defer c.Close()
	squares := tensor.KeepDims(c, tensor.Sum, tensor.Mul(c, x, x), -1)
	return tensor.Map(s, unit, x, squares) // s gets the result, or has its destination
}

func Example_op() {
	s := tensor.NewScope()
	defer s.Close()
	x := tensor.From(s, []float32{3, 4})
	tensor.Watch(s, x)
	y := Normalise(s, x)
	for _, t := range []tensor.Tensor{y, tensor.Grad(s, tensor.Sum(s, y), x)[0]} {
		values, err := tensor.Read[float32](s, t)
		fmt.Printf("%.3f %v\n", values, err)
	}
	Normalise(s, tensor.Sum(s, x))
	failure, _ := errors.AsType[*tensor.Error](s.Err())
	fmt.Println(failure.Op, errors.Is(failure, tensor.ErrShape))
	// Output:
	// [0.600 0.800] <nil>
	// [0.032 -0.024] <nil>
	// docs_test.Normalise true
}
