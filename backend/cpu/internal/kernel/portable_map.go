package kernel

import (
	"math"
	"unsafe"

	"github.com/weft/weft/formula"
)

// An operand is a run of values, or one value repeated.
type operand[T Number] struct {
	first *T
	step  int // in bytes
}

func operandOf[T Number](x *T, splats Splats) operand[T] {
	return operand[T]{x, (^splats & 1) * int(unsafe.Sizeof(*x))}
}

func (o operand[T]) at(i int) T { return *(*T)(unsafe.Add(unsafe.Pointer(o.first), i*o.step)) }

func isInteger[T Number]() bool { return T(1)/2 == 0 }

var functions = [formula.NumOps]func(float64) float64{
	formula.OpFloor: math.Floor, formula.OpCeil: math.Ceil, formula.OpRound: math.RoundToEven, formula.OpTrunc: math.Trunc,
	formula.OpAbs: math.Abs, formula.OpSqrt: math.Sqrt, formula.OpExp: math.Exp, formula.OpExpm1: math.Expm1,
	formula.OpLog: math.Log, formula.OpLog1p: math.Log1p, formula.OpSin: math.Sin, formula.OpCos: math.Cos,
	formula.OpTanh: math.Tanh, formula.OpErf: math.Erf,
	formula.OpSigmoid: func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
	formula.OpGELU:    func(x float64) float64 { return x / 2 * math.Erfc(-x/math.Sqrt2) },
}

func portableMap[T Number](op formula.Op) Map[T] {
	return eachRow(op, func(dst, a, b, c *T, n int, splats Splats) {
		switch op.Arity() {
		case 1:
			unary(op, unsafe.Slice(dst, n), operandOf(a, splats))
		case 2:
			pairwise(op, unsafe.Slice(dst, n), operandOf(a, splats), operandOf(b, splats>>1))
		default:
			choose(dst, a, b, c, n, splats)
		}
	})
}

// eachRow makes a Map of what does one row of it. That gets nil for the operands that op lacks.
func eachRow[T Number](op formula.Op, one func(dst, a, b, c *T, n int, splats Splats)) Map[T] {
	used := 1 + op.Arity()
	return func(dst, a, b, c *T, n int, splats Splats, rows *Rows) {
		at := [...]*T{dst, a, b, c}
		clear(at[used:])
		for row := 0; ; row++ {
			if one(at[0], at[1], at[2], at[3], n, splats); rows == nil || row == rows.More {
				return
			}
			for i := range used {
				at[i] = startOf(at[i], rows.Pitches[i], 1)
			}
		}
	}
}

func unary[T Number](op formula.Op, dst []T, a operand[T]) {
	switch f := functions[op]; {
	case op == formula.OpNeg:
		for i := range dst {
			dst[i] = -a.at(i)
		}
	case !isInteger[T]():
		for i := range dst {
			dst[i] = T(f(float64(a.at(i))))
		}
	case op == formula.OpAbs:
		for i := range dst {
			dst[i] = max(a.at(i), -a.at(i))
		}
	default: // rounding
		for i := range dst {
			dst[i] = a.at(i)
		}
	}
}

func pairwise[T Number](op formula.Op, dst []T, a, b operand[T]) {
	switch op {
	case formula.OpAdd:
		for i := range dst {
			dst[i] = a.at(i) + b.at(i)
		}
	case formula.OpSub:
		for i := range dst {
			dst[i] = a.at(i) - b.at(i)
		}
	case formula.OpMul:
		for i := range dst {
			dst[i] = a.at(i) * b.at(i)
		}
	case formula.OpDiv:
		for i := range dst {
			dst[i] = a.at(i) / b.at(i)
		}
	case formula.OpMin:
		for i := range dst {
			dst[i] = min(a.at(i), b.at(i))
		}
	case formula.OpMax:
		for i := range dst {
			dst[i] = max(a.at(i), b.at(i))
		}
	case formula.OpEq, formula.OpNe, formula.OpLt, formula.OpLe:
		for i := range dst {
			dst[i] = compare(op, a.at(i), b.at(i))
		}
	case formula.OpRem:
		for i := range dst {
			dst[i] = remainder(a.at(i), b.at(i))
		}
	default:
		for i := range dst {
			dst[i] = slowBinary(op, a.at(i), b.at(i))
		}
	}
}

func compare[T Number](op formula.Op, a, b T) T {
	if op == formula.OpEq && a == b || op == formula.OpNe && a != b || op == formula.OpLt && a < b || op == formula.OpLe && a <= b {
		return 1
	}
	return 0
}

func slowBinary[T Number](op formula.Op, a, b T) T {
	switch {
	case op == formula.OpAtan2:
		return T(math.Atan2(float64(a), float64(b)))
	case isInteger[T]():
		return T(integerPower(int64(a), int64(b)))
	}
	return T(math.Pow(float64(a), float64(b)))
}

func remainder[T Number](a, b T) T {
	if isInteger[T]() {
		return T(integerRemainder(int64(a), int64(b)))
	}
	rest := T(math.Mod(float64(a), float64(b)))
	if rest != 0 && (rest < 0) != (b < 0) {
		rest += b
	}
	return rest
}

// integerRemainder has no branch on the signs, which could not be predicted.
func integerRemainder(a, b int64) int64 {
	if b == 0 {
		return 0
	}
	rest := a % b
	return rest + b&(((rest^b)&(rest|-rest))>>63)
}

func integerPower(base, exponent int64) int64 {
	if exponent < 0 {
		if base != 1 && base != -1 {
			return 0
		}
		exponent &= 1
	}
	result := int64(1)
	for ; exponent > 0; base, exponent = base*base, exponent>>1 {
		if exponent&1 != 0 {
			result *= base
		}
	}
	return result
}

func choose[T Number](dst, a, b, c *T, n int, splats Splats) {
	out := unsafe.Slice(dst, n)
	test, yes, no := operandOf(a, splats), operandOf(b, splats>>1), operandOf(c, splats>>2)
	for i := range out {
		if test.at(i) != 0 {
			out[i] = yes.at(i)
		} else {
			out[i] = no.at(i)
		}
	}
}
