package tensor

import (
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

var (
	eqFormula    = formula.New("eq", arg0.Eq(arg1))
	neFormula    = formula.New("ne", arg0.Ne(arg1))
	ltFormula    = formula.New("lt", arg0.Lt(arg1))
	leFormula    = formula.New("le", arg0.Le(arg1))
	gtFormula    = formula.New("gt", arg0.Gt(arg1))
	geFormula    = formula.New("ge", arg0.Ge(arg1))
	andFormula   = formula.New("and", arg0.And(arg1))
	orFormula    = formula.New("or", arg0.Or(arg1))
	xorFormula   = formula.New("xor", arg0.Not().Ne(arg1.Not()))
	notFormula   = formula.New("not", arg0.Not())
	isNaNFormula = formula.New("is nan", arg0.Ne(arg0))
	// An infinity less itself is NaN.
	isFiniteFormula = formula.New("is finite", arg0.Sub(arg0).Not())
)

// Eq returns a == b, as Bool. To compare with a number v, let b be Full(s, a.DType(), v).
func Eq(s Scope, a, b Tensor) Tensor { return Map(s, eqFormula, a, b) }

// Ne returns a != b, as Bool.
func Ne(s Scope, a, b Tensor) Tensor { return Map(s, neFormula, a, b) }

// Lt returns a < b, as Bool.
func Lt(s Scope, a, b Tensor) Tensor { return Map(s, ltFormula, a, b) }

// Le returns a <= b, as Bool.
func Le(s Scope, a, b Tensor) Tensor { return Map(s, leFormula, a, b) }

// Gt returns a > b, as Bool.
func Gt(s Scope, a, b Tensor) Tensor { return Map(s, gtFormula, a, b) }

// Ge returns a >= b, as Bool.
func Ge(s Scope, a, b Tensor) Tensor { return Map(s, geFormula, a, b) }

// And returns, as Bool, where neither a nor b is zero.
func And(s Scope, a, b Tensor) Tensor { return Map(s, andFormula, a, b) }

// Or returns, as Bool, where a or b is not zero.
func Or(s Scope, a, b Tensor) Tensor { return Map(s, orFormula, a, b) }

// Xor returns, as Bool, where just one of a and b is zero.
func Xor(s Scope, a, b Tensor) Tensor { return Map(s, xorFormula, a, b) }

// Not returns, as Bool, where x is zero.
func Not(s Scope, x Tensor) Tensor { return s.unary(notFormula, &x) }

// IsNaN returns, as Bool, where x is NaN.
func IsNaN(s Scope, x Tensor) Tensor { return s.unary(isNaNFormula, &x) }

// IsFinite returns, as Bool, where x is neither NaN nor infinite.
func IsFinite(s Scope, x Tensor) Tensor { return s.unary(isFiniteFormula, &x) }

// MaskedFill returns x with v wherever mask, which is Bool and broadcasts to x, is true.
func MaskedFill(s Scope, x, mask Tensor, v float64) Tensor {
	dev, ok := s.begin(2, &x, &mask)
	if !ok || !s.broadcastTo("mask", &mask, x.layout.Dims()) {
		return s.Failed()
	}
	c := s.Child().On(dev)
	defer c.Close()
	return Where(s, mask, Full(c, x.dtype, v), x)
}

// Tril returns the matrices x [..., M, N] with zeros above a diagonal: 0 is the
// main one, and positive ones are above it.
func Tril(s Scope, x Tensor, diagonal int) Tensor { return s.triangle(x, diagonal, 1) }

// Triu is Tril with zeros below the diagonal.
func Triu(s Scope, x Tensor, diagonal int) Tensor { return s.triangle(x, diagonal, -1) }

var (
	upToEdge  = formula.New("triangle", arg1.Le(arg2).Select(arg0, formula.Const(0)))
	whereKept = formula.New("triangle", arg1.Select(arg0, formula.Const(0)))
)

// triangle keeps the columns up to each row's edge, counting them in a direction, 1 or -1.
func (s Scope) triangle(x Tensor, diagonal, direction int) Tensor {
	dev, ok := s.begin(1, &x)
	if !ok {
		return s.Failed()
	}
	if x.Rank() < 2 {
		return s.Fail(ErrShape, "it needs matrices [... M N], not %v", x.dims())
	}
	c := s.Child().On(dev)
	defer c.Close()
	rows, columns := x.Dim(-2), x.Dim(-1)
	counter := dtype.I64
	if rows+columns < 1<<24 {
		counter = dtype.F32
	}
	count := func(start, n int) Tensor {
		return Generate(c, arange, []float64{float64(direction * start), float64(direction)}, counter, n)
	}
	places, edges := count(0, columns), Unsqueeze(c, count(min(max(diagonal, -rows), columns), rows), 1)
	switch {
	case x.dtype != counter:
	case x.Len() > max(8*rows*columns, worthStraightening): // one mask serves many matrices
		return Map(s, whereKept, x, Map(c, upToEdge, Ones(c, counter), places, edges))
	default:
		return Map(s, upToEdge, x, places, edges)
	}
	return Where(s, Le(c, places, edges), x, Zeros(c, x.dtype))
}
