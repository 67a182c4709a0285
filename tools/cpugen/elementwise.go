package main

import (
	"fmt"
	"strings"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

// An operation is one of package formula's, by its name there.
type operation struct {
	name     string
	elements []Element
	arity    int
	apply    func(m Machine, in []Vec) Vec
	// refuses, if there is one, finds the lanes that apply would get wrong.
	refuses func(m Machine, in []Vec) Cond
	// long says that the operation has enough independent work in one vector.
	long bool
	// test is that of a comparison.
	test *Test
}

func unary(name string, elements []Element, f func(Machine, Vec) Vec) operation {
	return operation{name: name, elements: elements, arity: 1, apply: func(m Machine, in []Vec) Vec { return f(m, in[0]) }}
}

func binary(name string, elements []Element, f func(Machine, Vec, Vec) Vec) operation {
	return operation{name: name, elements: elements, arity: 2, apply: func(m Machine, in []Vec) Vec { return f(m, in[0], in[1]) }}
}

func rounding(name string, to Rounding) operation {
	return unary(name, floats, func(m Machine, x Vec) Vec { return m.Round(x, to) })
}

func comparison(name string, test Test) operation {
	op := binary(name, numbers, func(m Machine, a, b Vec) Vec { return m.Select(m.Compare(a, test, b), m.Const(1), m.Const(0)) })
	op.test = &test
	return op
}

func (op operation) unless(refuses func(m Machine, in []Vec) Cond) operation {
	op.refuses = refuses
	return op
}

func (op operation) lengthy() operation {
	op.long = true
	return op
}

// keepingNaN makes Min or Max give NaN if either operand is.
func keepingNaN(extreme func(Machine, Vec, Vec) Vec) func(Machine, Vec, Vec) Vec {
	return func(m Machine, a, b Vec) Vec {
		if m.Element() == Int64 {
			return extreme(m, a, b)
		}
		return m.Select(m.Compare(a, Unordered, a), a, extreme(m, a, b))
	}
}

func choose(m Machine, in []Vec) Vec {
	return m.Select(m.Compare(in[0], Equal, m.Const(0)), in[2], in[1])
}

var operations = []operation{
	unary("Neg", numbers, negate), unary("Abs", numbers, abs), unary("Sqrt", floats, Machine.Sqrt),
	rounding("Floor", Down), rounding("Ceil", Up), rounding("Round", Nearest), rounding("Trunc", TowardZero),
	unary("Exp", floats, exp), unary("Expm1", singles, expm1), unary("Log", floats, log), unary("Log1p", singles, log1p),
	unary("Sin", singles, sin).unless(wideAngle), unary("Cos", singles, cos).unless(wideAngle),
	unary("Tanh", floats, tanh), unary("Erf", singles, erf), unary("Sigmoid", floats, sigmoid), unary("GELU", singles, gelu),
	binary("Add", numbers, Machine.Add), binary("Sub", numbers, Machine.Sub), binary("Mul", numbers, Machine.Mul), binary("Div", floats, Machine.Div),
	binary("Min", numbers, keepingNaN(Machine.Min)), binary("Max", numbers, keepingNaN(Machine.Max)),
	binary("Rem", floats, remainder).unless(longQuotient).lengthy(), binary("Pow", singles, pow).lengthy(), binary("Atan2", singles, atan2).lengthy(),
	comparison("Eq", Equal), comparison("Ne", NotEqual), comparison("Lt", Less), comparison("Le", LessOrEqual),
	{name: "Select", elements: numbers, arity: 3, apply: choose},
}

func mapKernels(Target) (kernels []kernel) {
	for _, op := range operations {
		k := kernel{name: "map" + op.name, signature: "dst, a, b, c *float32, n, splats int", describe: op.describe, threes: true}
		if k.slot = fmt.Sprintf("Map[formula.Op%s]", op.name); op.refuses != nil {
			k.slot, k.result, k.describe = "partial"+k.slot, "int", op.describePartial
		} else {
			k.signature += ", rows *Rows"
		}
		kernels = append(kernels, typed(k, op.elements)...)
	}
	return append(kernels, kernel{
		name: "logic", slot: "logicVectors", result: "int", describe: logic,
		signature: "dst, a, b *byte, n int, ofOne, ofA, ofB, ofBoth float32",
	})
}

// logic works on the four bytes of each lane at once.
func logic(m Machine, _ int) {
	dst, a, b, n := m.Arg("dst"), plain(m, "a"), plain(m, "b"), m.Arg("n")
	ofOne, ofA, ofB, ofBoth := m.FloatArg("ofOne"), m.FloatArg("ofA"), m.FloatArg("ofB"), m.FloatArg("ofBoth")
	low := m.Bits(0x7f7f7f7f)
	// Only the lowest bit of each byte is right, and the factors clear the others.
	truth := func(s stream) Vec {
		v := s.take(m, 1)[0]
		return m.ShiftRight(m.Or(m.AddInts(m.And(v, low), low), v), 7)
	}
	m.While(n, m.Width(), func() {
		p, q := truth(a), truth(b)
		m.Store(dst.At(0), Single, m.Xor(m.Xor(ofOne, m.And(p, ofA)), m.And(q, m.Xor(ofB, m.And(p, ofBoth)))))
		m.Advance(dst, m.Width())
	})
	m.ReturnInt(n)
}

// operandNames are those of a program's operands, and then of its first parameters.
var operandNames = strings.Fields("a b c d e f g p q r")

// describe runs the operation along each row. The arguments keep where the row starts, since registers are short.
func (op operation) describe(m Machine, unroll int) {
	left := m.Number(1)
	m.IfNotZero(m.Arg("rows"), func() { m.AdvanceBy(left, m.LoadInt(m.Arg("rows").At(0))) })
	m.While(left, 1, func() {
		op.walk(m).run(m, op.unrolled(unroll))
		m.IfNotZero(left, func() {
			rows := m.Arg("rows")
			for i, name := range append([]string{"dst"}, operandNames[:op.arity]...) {
				m.AdvanceArg(name, m.LoadInt(rows.At(8+8*i)))
			}
		})
	})
	m.Return()
}

// describePartial stops before the first vectors that the operation refuses, and returns how many values it did.
func (op operation) describePartial(m Machine, unroll int) {
	w := op.walk(m)
	done, prefetch := m.Number(0), w.before
	w.before = func(in [][]Vec) {
		for _, strand := range in {
			m.IfAny(op.refuses(m, strand), func(Int) { m.ReturnInt(done) })
		}
		m.Advance(done, len(in)*m.Lanes())
		prefetch(in)
	}
	w.run(m, op.unrolled(unroll))
	m.ReturnInt(m.Arg("n"))
}

func (op operation) walk(m Machine) walk {
	dst := plain(m, "dst")
	w := walk{output: &dst, visit: func(_ int, in []Vec, _ *Cond) Vec { return op.apply(m, in) }}
	for i, name := range operandNames[:op.arity] {
		w.inputs = append(w.inputs, splattable(m, name, i))
	}
	w.before = dst.prefetcher(m, m.Arg("splats"))
	return w
}

func (op operation) unrolled(most int) int {
	if op.long {
		return min(most, 2)
	}
	return most
}
