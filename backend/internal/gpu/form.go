package gpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/formula"
)

// A short program is a form of operands x and y. If y is negative, the form has a scalar instead.
type short struct {
	form
	x, y int
}

func (s *short) other(args []backend.Operand) *backend.Operand {
	if s.y < 0 {
		return &absent
	}
	return &args[s.y]
}

// shortForm recognises the programs that lib/form.kernel runs.
func shortForm(p *formula.Program, scalars []float64) (short, bool) {
	root := &p.Nodes[len(p.Nodes)-1]
	s, ok := binaryForm(p, root, scalars)
	if ok || root.Op != formula.OpMax {
		return s, ok
	}
	if floor := &p.Nodes[root.B]; floor.Op == formula.OpConst && floor.Value == 0 {
		s, ok = binaryForm(p, &p.Nodes[root.A], scalars)
		s.rectify = 1
	}
	return s, ok
}

// binaryForm recognises those with no ReLU after them.
func binaryForm(p *formula.Program, root *formula.Node, scalars []float64) (short, bool) {
	if s, ok := unaryForm(p, root); ok {
		return s, true
	}
	if root.Op != formula.OpAdd && root.Op != formula.OpSub && root.Op != formula.OpMul && root.Op != formula.OpMax {
		return short{}, false
	}
	x, y := &p.Nodes[root.A], &p.Nodes[root.B]
	s, ok := unaryForm(p, x)
	if (!ok || y.Op.Arity() > 0) && root.Op != formula.OpSub {
		x, y = y, x
		s, ok = unaryForm(p, x)
	}
	s.binary = uint32(root.Op)
	switch {
	case y.Op == formula.OpArg:
		s.y = int(y.A)
	case isScalar(y):
		s.scalar = float32(scalarOf(y, scalars))
	default:
		ok = false
	}
	return s, ok
}

// unaryForm recognises an operand, its GELU and its SiLU.
func unaryForm(p *formula.Program, n *formula.Node) (short, bool) {
	s := short{y: -1}
	isSigmoidOf := func(sigmoid, x uint8) bool {
		return p.Nodes[sigmoid].Op == formula.OpSigmoid && p.Nodes[sigmoid].A == x
	}
	switch {
	case n.Op == formula.OpGELU:
		s.unary, n = uint32(formula.OpGELU), &p.Nodes[n.A]
	case n.Op == formula.OpMul && isSigmoidOf(n.B, n.A):
		s.unary, n = formSilu, &p.Nodes[n.A]
	case n.Op == formula.OpMul && isSigmoidOf(n.A, n.B):
		s.unary, n = formSilu, &p.Nodes[n.B]
	}
	s.x = int(n.A)
	return s, n.Op == formula.OpArg
}
