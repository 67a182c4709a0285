package main

import (
	"fmt"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

// bandKernels take several rows in one call, which lets the processor overlap the ends of short ones.
func bandKernels(Target) (kernels []kernel) {
	const (
		source = "x *float32, ldx, rows, n int"
		result = "dst *float32, ldd int, " + source
	)
	add := func(name, op string, elements []Element, signature string, describe func(Machine, int)) {
		k := kernel{name: "band" + name + op, slot: "Band." + name, signature: signature, describe: describe}
		if op != "" {
			k.slot += fmt.Sprintf("[formula.Op%s]", op)
		}
		kernels = append(kernels, typed(k, elements)...)
	}
	for _, r := range reducers {
		add("Along", r.op, r.elements, "totals *float32, "+source, r.along)
		add("Down", r.op, r.elements, "totals *float32, "+source, r.down)
		if r.op == "Add" || r.op == "Mul" {
			add("Running", r.op, singles, "totals *Total, "+result, r.running)
		}
	}
	add("FindDown", "", singles, "values, "+source, findDown)
	add("Squares", "", floats, "totals, "+source+", centres *float32", bandSquares)
	add("SquaresDown", "", floats, "totals, "+source+", centres *float32", squaresDown)
	add("Exps", "", floats, "totals, "+result+", shifts *float32, ahead int", bandExps)
	add("Rescale", "", floats, result+", centres, scales, offsets *float32", bandRescale)
	add("Normalise", "", floats, result+", centres, scales, gamma, beta *float32, splats int", bandNormalise)
	return kernels
}

// A band walks the rows of some matrices, and through arrays that have a value for each.
type band struct {
	Machine
	at map[string]Int
}

// eachRow visits the rows of the named arguments, and returns.
func eachRow(m Machine, names []string, visit func(band)) {
	b := band{m, map[string]Int{}}
	for _, name := range names {
		b.at[name] = m.Arg(name)
	}
	m.While(m.Arg("rows"), 1, func() {
		visit(b)
		for _, name := range names {
			if stride, ok := map[string]string{"x": "ldx", "dst": "ldd"}[name]; ok {
				m.AdvanceBy(b.at[name], m.Arg(stride))
			} else {
				m.Advance(b.at[name], m.Element().Size())
			}
		}
	})
	m.Return()
}

func (b band) row(name string) stream { return stream{at: b.Copy(b.at[name])} }
func (b band) value(name string) Vec  { return b.Broadcast(b.at[name].At(0)) }

func (b band) total(f fold, x stream, unroll int) {
	b.StoreFirst(b.at["totals"].At(0), f.of(b.Machine, x, unroll))
}

func (r reducer) along(m Machine, unroll int) {
	eachRow(m, []string{"totals", "x"}, func(b band) { b.total(fold{reducer: r}, b.row("x"), unroll) })
}

func bandSquares(m Machine, unroll int) {
	eachRow(m, []string{"totals", "x", "centres"}, func(b band) {
		centre := b.value("centres")
		b.total(fold{reducer: summing, term: func(x Vec) Vec {
			distance := m.Sub(x, centre)
			return m.Mul(distance, distance)
		}}, b.row("x"), unroll)
	})
}

func bandExps(m Machine, unroll int) {
	ahead := m.Arg("ahead")
	eachRow(m, []string{"totals", "dst", "x", "shifts"}, func(b band) {
		x, f := b.row("x"), exponentials(m, b.row("dst"), b.value("shifts"))
		f.before = x.prefetcher(m, ahead)
		b.total(f, x, unroll)
	})
}

func bandRescale(m Machine, unroll int) {
	eachRow(m, []string{"dst", "x", "centres", "scales", "offsets"}, func(b band) {
		centre, scale, offset := b.value("centres"), b.value("scales"), b.value("offsets")
		walk{inputs: []stream{b.row("x")}, output: new(b.row("dst")), visit: func(_ int, in []Vec, _ *Cond) Vec {
			return m.MulAdd(m.Sub(in[0], centre), scale, offset)
		}}.run(m, unroll)
	})
}

func bandNormalise(m Machine, unroll int) {
	eachRow(m, []string{"dst", "x", "centres", "scales"}, func(b band) {
		normalise(m, unroll, b.row("dst"), b.row("x"), b.value("centres"), b.value("scales"))
	})
}

func (r reducer) down(m Machine, unroll int) {
	r.downBy(m, unroll, func(access) func(sum, x Vec) {
		return func(sum, x Vec) { m.Set(sum, r.combine(m, sum, x)) }
	})
}

func squaresDown(m Machine, unroll int) {
	centres := m.Arg("centres")
	summing.downBy(m, unroll, func(a access) func(sum, x Vec) {
		centre := a.load(centres.At(0))
		m.Advance(centres, m.Width())
		return func(sum, x Vec) {
			distance := m.Sub(x, centre)
			m.Accumulate(sum, distance, distance)
		}
	})
}

// downBy keeps the totals of a strip of columns in registers. For each vector of columns in turn, adder returns what takes in a row.
func (r reducer) downBy(m Machine, unroll int, adder func(access) func(sum, x Vec)) {
	totals, top, ldx, n := m.Arg("totals"), m.Arg("x"), m.Arg("ldx"), m.Arg("n")
	strip := func(a access, vectors int) {
		sums, adders, at := make([]Vec, vectors), make([]func(sum, x Vec), vectors), m.Copy(top)
		for i := range sums {
			sums[i], adders[i] = r.start(m), adder(a)
		}
		m.While(m.Arg("rows"), 1, func() {
			for i, sum := range sums {
				adders[i](sum, a.load(at.At(i*m.Width())))
			}
			m.AdvanceBy(at, ldx)
		})
		for i, sum := range sums {
			a.store(totals.At(i*m.Width()), r.combine(m, a.load(totals.At(i*m.Width())), sum))
		}
		m.Advance(totals, vectors*m.Width())
		m.Advance(top, vectors*m.Width())
	}
	m.While(n, unroll*m.Lanes(), func() { strip(access{m, nil}, unroll) })
	eachVector(m, n, func(a access) { strip(a, 1) })
	m.Return()
}

func findDown(m Machine, _ int) {
	values, top, ldx := m.Arg("values"), m.Arg("x"), m.Arg("ldx")
	eachVector(m, m.Arg("n"), func(a access) {
		// A lane counts the rows for as long as it has found nothing.
		wanted, row, step, at := a.load(values.At(0)), m.Zero(), m.Zero(), m.Copy(top)
		m.Set(step, m.Const(1))
		m.While(m.Arg("rows"), 1, func() {
			x := a.load(at.At(0))
			miss := m.Select(m.Compare(x, Unordered, x), m.Const(0), m.Select(m.Compare(x, Equal, wanted), m.Const(0), m.Const(1)))
			m.Set(step, m.And(step, miss))
			m.Set(row, m.Add(row, step))
			m.AdvanceBy(at, ldx)
		})
		a.store(values.At(0), row)
		m.Advance(values, m.Width())
		m.Advance(top, m.Width())
	})
	m.Return()
}

// running keeps its totals in float64.
func (r reducer) running(m Machine, _ int) {
	totals, dstTop, ldd, top, ldx := m.Arg("totals"), m.Arg("dst"), m.Arg("ldd"), m.Arg("x"), m.Arg("ldx")
	eachVector(m, m.Arg("n"), func(a access) {
		dst, x := m.Copy(dstTop), m.Copy(top)
		left, right := m.Load(totals.At(0), Single), m.Load(totals.At(m.Width()), Single)
		m.While(m.Arg("rows"), 1, func() {
			first, second := m.Widen(a.load(x.At(0)))
			m.Use(Float64)
			m.Set(left, r.combine(m, left, first))
			m.Set(right, r.combine(m, right, second))
			m.Use(Float32)
			a.store(dst.At(0), m.Narrow(left, right))
			m.AdvanceBy(x, ldx)
			m.AdvanceBy(dst, ldd)
		})
		m.Store(totals.At(0), Single, left)
		m.Store(totals.At(m.Width()), Single, right)
		m.Advance(totals, 2*m.Width())
		m.Advance(dstTop, m.Width())
		m.Advance(top, m.Width())
	})
	m.Return()
}
