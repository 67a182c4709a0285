package audio

import (
	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

var (
	arg0, arg1 = formula.Arg(0), formula.Arg(1)
	zero, one  = formula.Const(0), formula.Const(1)
	atOrigin   = arg0.Eq(zero).And(arg1.Eq(zero))

	// hypotenuse rescales the extremes, whose squares would leave float32's range.
	hypotenuse = func() *formula.Program {
		size, up, down := arg0.Abs().Add(arg1.Abs()), formula.Const(0x1p80), formula.Const(0x1p-80)
		scale := size.Gt(formula.Const(0x1p50)).Select(down, size.Lt(formula.Const(0x1p-50)).Select(up, one))
		re, im := arg0.Mul(scale), arg1.Mul(scale)
		return formula.New("magnitude", atOrigin.Select(zero, re.Mul(re).Add(im.Mul(im)).Sqrt().Div(scale)))
	}()
	squaredSize = formula.New("squared magnitude", arg0.Mul(arg0).Add(arg1.Mul(arg1)))
	// Floor keeps the sign of a zero, and has no slope.
	angle    = formula.New("phase", atOrigin.Select(arg1.Floor().Atan2(arg0.Floor()), arg1.Atan2(arg0)))
	abscissa = formula.New("polar real", arg0.Mul(arg1.Cos()))
	ordinate = formula.New("polar imaginary", arg0.Mul(arg1.Sin()))
	// eitherPart is the abscissa at even positions, and the ordinate at odd ones.
	eitherPart = func() *formula.Program {
		half := formula.Index().Mul(formula.Const(0.5))
		return formula.New("polar", arg0.Mul(half.Eq(half.Floor()).Select(arg1.Cos(), arg1.Sin())))
	}()
)

// Magnitude returns the absolute value [...] of complex z [..., 2]. Its gradient at the origin is 0.
func Magnitude(s tensor.Scope, z tensor.Tensor) tensor.Tensor { return mapParts(s, hypotenuse, z) }

// Phase returns the angle [...] of complex z [..., 2], from -π to π. Its gradient at the origin is 0.
func Phase(s tensor.Scope, z tensor.Tensor) tensor.Tensor { return mapParts(s, angle, z) }

func mapParts(s tensor.Scope, program *formula.Program, z tensor.Tensor) tensor.Tensor {
	if !s.Check(1, z) {
		return s.Failed()
	}
	if z.Dim(-1) != 2 {
		return s.Fail(tensor.ErrShape, "complex numbers are [... 2], not %v", z.Shape())
	}
	c := s.Child()
	defer c.Close()
	return tensor.Map(s, program, tensor.Select(c, z, -1, 0), tensor.Select(c, z, -1, 1))
}

const fewNumbers = 64

// Polar returns the complex numbers [..., 2] with a magnitude and a phase, which broadcast to [...].
func Polar(s tensor.Scope, magnitude, phase tensor.Tensor) tensor.Tensor {
	if !s.Check(2, magnitude, phase) {
		return s.Failed()
	}
	c := s.Child()
	defer c.Close()
	// One instruction does twice the arithmetic of four, which only matters if there are many numbers.
	if magnitude.Len() <= fewNumbers && phase.Len() <= fewNumbers {
		return tensor.Map(s, eitherPart, tensor.Unsqueeze(c, magnitude, -1), tensor.Expand(c, tensor.Unsqueeze(c, phase, -1), append(phase.Shape(), 2)...))
	}
	return tensor.Stack(s, -1, tensor.Map(c, abscissa, magnitude, phase), tensor.Map(c, ordinate, magnitude, phase))
}
