package main

import (
	"math"
	"slices"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

// A reducer combines values.
type reducer struct {
	name, op string // in the kernel package, and in package formula
	elements []Element
	identity float64
	combine  func(m Machine, a, b Vec) Vec
}

var (
	summing  = reducer{"Sum", "Add", numbers, 0, Machine.Add}
	reducers = []reducer{
		summing, {"Prod", "Mul", floats, 1, Machine.Mul},
		{"Max", "Max", numbers, math.Inf(-1), keepingNaN(Machine.Max)}, {"Min", "Min", numbers, math.Inf(1), keepingNaN(Machine.Min)},
	}
)

// start returns a total of nothing, which may be changed.
func (r reducer) start(m Machine) Vec {
	total := m.Zero()
	if r.identity != 0 {
		m.Set(total, m.Const(r.identity))
	}
	return total
}

// A fold reduces a row, with a running total for each strand.
type fold struct {
	reducer
	// term, if there is one, turns a vector of the row into what is combined.
	term   func(x Vec) Vec
	output *stream // of the terms
	before func(in [][]Vec)
}

// of returns the total of a row in every lane.
func (f fold) of(m Machine, x stream, unroll int) Vec {
	totals := make([]Vec, unroll)
	for i := range totals {
		totals[i] = f.start(m)
	}
	visit := func(strand int, in []Vec, tail *Cond) Vec {
		term := in[0]
		if f.term != nil {
			term = f.term(term)
		}
		if tail != nil {
			term = m.Select(*tail, term, m.Const(f.identity))
		}
		m.Set(totals[strand], f.combine(m, totals[strand], term))
		return term
	}
	walk{[]stream{x}, f.output, visit, f.before}.run(m, unroll)
	combine := func(a, b Vec) Vec { return f.combine(m, a, b) }
	for len(totals) > 1 {
		totals = append(totals[2:], combine(totals[0], totals[1]))
	}
	return m.Fold(totals[0], combine)
}

func rowKernels(Target) (kernels []kernel) {
	row := func(name string, elements []Element, signature, result string, describe func(Machine, int)) []kernel {
		return typed(kernel{name: "row" + name, slot: name, signature: signature, result: result, describe: describe}, elements)
	}
	for _, r := range reducers {
		kernels = append(kernels, row(r.name, r.elements, "x *float32, n int", "float32", func(m Machine, unroll int) {
			m.ReturnFloat(fold{reducer: r}.of(m, plain(m, "x"), unroll))
		})...)
	}
	return slices.Concat(kernels,
		row("ExpSum", singles, "dst, x *float32, n int, shift float32", "float32", func(m Machine, unroll int) {
			m.ReturnFloat(exponentials(m, plain(m, "dst"), m.FloatArg("shift")).of(m, plain(m, "x"), unroll))
		}),
		row("Normalise", singles, "dst, x, gamma, beta *float32, n, splats int, centre, scale float32", "", func(m Machine, unroll int) {
			normalise(m, unroll, plain(m, "dst"), plain(m, "x"), m.FloatArg("centre"), m.FloatArg("scale"))
			m.Return()
		}),
		row("NormSums", singles, "sums, dgamma, dbeta, x, grad, gamma *float32, n, splats int, centre, scale float32", "", normSums),
		row("NormSlope", singles, "dst, x, grad, gamma *float32, n, splats int, centre, scale, shift, slope float32", "", normSlope),
		row("Find", floats, "x *float32, n int, v float32", "int", find),
	)
}

// exponentials stores exp(x - shift) as it sums it.
func exponentials(m Machine, dst stream, shift Vec) fold {
	return fold{reducer: summing, output: &dst, term: func(x Vec) Vec { return expNegative(m, m.Sub(x, shift)) }}
}

func normalise(m Machine, unroll int, dst, x stream, centre, scale Vec) {
	inputs := []stream{x, splattable(m, "gamma", 0), splattable(m, "beta", 1)}
	walk{inputs: inputs, output: &dst, visit: func(_ int, in []Vec, _ *Cond) Vec {
		return m.MulAdd(m.Mul(m.Sub(in[0], centre), scale), in[1], in[2])
	}}.run(m, unroll)
}

func normSums(m Machine, _ int) {
	dgamma, dbeta, x, grad, gamma := m.Arg("dgamma"), m.Arg("dbeta"), m.Arg("x"), m.Arg("grad"), splattable(m, "gamma", 0)
	centre, scale, sum, products := m.FloatArg("centre"), m.FloatArg("scale"), m.Zero(), m.Zero()
	eachVector(m, m.Arg("n"), func(v access) {
		g, factor := v.load(grad.At(0)), v.load(gamma.at.At(0))
		product := m.Mul(g, m.Mul(m.Sub(v.load(x.At(0)), centre), scale))
		v.store(dgamma.At(0), m.Add(v.load(dgamma.At(0)), product))
		v.store(dbeta.At(0), m.Add(v.load(dbeta.At(0)), g))
		m.Accumulate(sum, g, factor)
		m.Accumulate(products, product, factor)
		for _, at := range []Int{dgamma, dbeta, x, grad} {
			m.Advance(at, m.Width())
		}
		m.AdvanceBy(gamma.at, *gamma.step)
	})
	sums := m.Arg("sums")
	m.StoreFirst(sums.At(0), m.Fold(sum, m.Add))
	m.StoreFirst(sums.At(m.Element().Size()), m.Fold(products, m.Add))
	m.Return()
}

func normSlope(m Machine, unroll int) {
	centre, scale, shift, slope := m.FloatArg("centre"), m.FloatArg("scale"), m.FloatArg("shift"), m.FloatArg("slope")
	dst, inputs := plain(m, "dst"), []stream{plain(m, "x"), plain(m, "grad"), splattable(m, "gamma", 0)}
	walk{inputs: inputs, output: &dst, visit: func(_ int, in []Vec, _ *Cond) Vec {
		return m.Mul(m.MulAdd(m.Mul(m.Sub(in[0], centre), scale), slope, m.MulAdd(in[1], in[2], shift)), scale)
	}}.run(m, min(unroll, 2))
	m.Return()
}

func find(m Machine, _ int) {
	wanted, passed := m.FloatArg("v"), m.Number(0)
	walk{inputs: []stream{plain(m, "x")}, visit: func(_ int, in []Vec, tail *Cond) Vec {
		x := in[0]
		if tail != nil {
			x = m.Select(*tail, x, m.Const(math.NaN())) // so that n itself is found
		}
		hit := m.Select(m.Compare(x, Equal, wanted), m.Const(math.NaN()), x)
		m.IfAny(m.Compare(hit, Unordered, hit), func(first Int) {
			m.AdvanceBy(first, passed)
			m.ReturnInt(first)
		})
		m.Advance(passed, m.Lanes())
		return x
	}}.run(m, 1)
	m.ReturnInt(passed)
}
