package main

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

// chains are the commonest small expressions, in prefix order, of the operands
// a to d. A program uses the first that fits, so the longer ones come first.
var chains = []string{
	"Add Mul a b Mul Mul c d c",
	"Div Mul a b Add Sqrt c d",
	"Select Lt a b b Mul b c",
	"Mul Sub a b Sub a b",
	"Add Mul a b Mul c d",
	"Sub Mul a b Mul c d",
	"Add Mul Add a b c d",
	"Add Mul Sub a b c d",
	"Mul Mul Mul a b c d",
	"Select Lt a b c d",
	"Select Le a b c d",
	"Select Eq a b c d",
	"Add Mul a b c",
	"Sub Mul a b c",
	"Sub a Mul b c",
	"Mul Add a b c",
	"Mul Sub a b c",
	"Mul Mul a b c",
	"Sub Sub a b c",
	"Div Mul a b c",
	"Div a Sqrt b",
	"Min Max a b c",
}

// operandOf returns which operand a word of a chain is, or -1 for an op.
func operandOf(word string) int { return slices.Index(operandNames, word) }

func chainKernels(Target) (kernels []kernel) {
	kernels = append(kernels, kernel{slot: "Chains", value: fmt.Sprintf("make([]Chain, %d)", len(chains))})
	for i, chain := range chains {
		shape, nodes := strings.Fields(chain), ""
		op := operation{apply: func(m Machine, in []Vec) Vec {
			e := expression{m, shape, in}
			return e.next()
		}}
		for _, word := range shape {
			if operand := operandOf(word); operand >= 0 {
				op.arity, word = max(op.arity, operand+1), fmt.Sprint("Arg, A: ", operand)
			}
			nodes += "{Op: formula.Op" + word + "}, "
		}
		kernels = append(kernels,
			kernel{slot: fmt.Sprintf("Chains[%d].Shape", i), value: "[]formula.Node{" + nodes + "}"},
			kernel{
				name: "chain" + strings.Join(shape, "_"), slot: fmt.Sprintf("Chains[%d].Run", i), describe: op.describe,
				signature: "dst, a, b, c, d *float32, n, splats int, rows *Rows",
			})
	}
	return kernels
}

// An expression is what is left of a chain, and its operands.
type expression struct {
	Machine
	shape []string
	in    []Vec
}

func (e *expression) operation() operation {
	name := e.shape[0]
	e.shape = e.shape[1:]
	return operations[slices.IndexFunc(operations, func(op operation) bool { return op.name == name })]
}

func (e *expression) next() Vec {
	if operand := operandOf(e.shape[0]); operand >= 0 {
		e.shape = e.shape[1:]
		return e.in[operand]
	}
	op := e.operation()
	if op.name == "Select" {
		test := *e.operation().test
		return e.Select(e.Compare(e.next(), test, e.next()), e.next(), e.next())
	}
	in := make([]Vec, op.arity)
	for i := range in {
		in[i] = e.next()
	}
	return op.apply(e.Machine, in)
}
