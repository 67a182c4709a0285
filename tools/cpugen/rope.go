package main

import . "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms

func ropeKernels(Target) (kernels []kernel) {
	add := func(name string, row func(rotation)) {
		kernels = append(kernels, kernel{
			name: "turn" + name, slot: "F32.Turns." + name, describe: func(m Machine, _ int) { eachRotation(m, row) },
			signature: "dst *float32, ldd int, x *float32, ldx int, cos *float32, ldc int, sin *float32, lds, rows, n int, direction float32",
		})
	}
	add("Halves", rotation.halves)
	add("Neighbours", rotation.neighbours)
	add("Complex", rotation.complex)
	return kernels
}

// A rotation is one row's pairs, and how to turn them.
type rotation struct {
	Machine
	dst, x, cos, sin, n Int
	// direction is in every lane, and signs has it negated in the even ones.
	direction, signs Vec
}

func eachRotation(m Machine, row func(rotation)) {
	dst, x, cos, sin, direction := m.Arg("dst"), m.Arg("x"), m.Arg("cos"), m.Arg("sin"), m.FloatArg("direction")
	signs, _ := m.Zip(m.Sub(m.Zero(), direction), direction)
	m.While(m.Arg("rows"), 1, func() {
		row(rotation{m, m.Copy(dst), m.Copy(x), m.Copy(cos), m.Copy(sin), m.Arg("n"), direction, signs})
		m.AdvanceBy(dst, m.Arg("ldd"))
		m.AdvanceBy(x, m.Arg("ldx"))
		m.AdvanceBy(cos, m.Arg("ldc"))
		m.AdvanceBy(sin, m.Arg("lds"))
	})
	m.Return()
}

// step moves addresses on by a vector.
func (r rotation) step(addresses ...Int) {
	for _, at := range addresses {
		r.Advance(at, r.Width())
	}
}

// doubled returns 2 n.
func (r rotation) doubled(n Int) Int {
	twice := r.Copy(n)
	r.AdvanceBy(twice, n)
	return twice
}

func (r rotation) halves() {
	half := r.doubled(r.doubled(r.n))
	eachVector(r, r.n, func(v access) {
		a, b := v.load(r.x.At(0)), v.load(r.x.At(0).Plus(half))
		cos, sin := v.load(r.cos.At(0)), r.Mul(v.load(r.sin.At(0)), r.direction)
		v.store(r.dst.At(0), r.Sub(r.Mul(a, cos), r.Mul(b, sin)))
		v.store(r.dst.At(0).Plus(half), r.MulAdd(a, sin, r.Mul(b, cos)))
		r.step(r.dst, r.x, r.cos, r.sin)
	})
}

// turn does a vector of neighbours, given each pair's cosine and sine in both its lanes.
func (r rotation) turn(v access, cos, sin Vec) {
	x := v.load(r.x.At(0))
	v.store(r.dst.At(0), r.MulAdd(x, cos, r.Mul(r.SwapPairs(x), r.Mul(sin, r.signs))))
	r.step(r.dst, r.x)
}

func (r rotation) neighbours() {
	eachVector(r, r.n, func(v access) {
		cos, sin := v.load(r.cos.At(0)), v.load(r.sin.At(0))
		cos, nextCos := r.Zip(cos, cos)
		sin, nextSin := r.Zip(sin, sin)
		if v.tail == nil {
			r.turn(v, cos, sin)
			r.turn(v, nextCos, nextSin)
			r.step(r.cos, r.sin)
			return
		}
		eachVector(r, r.doubled(r.n), func(v access) {
			r.turn(v, cos, sin)
			r.Set(cos, nextCos)
			r.Set(sin, nextSin)
		})
	})
}

func (r rotation) complex() {
	even := r.Compare(r.signs, NotEqual, r.direction)
	eachVector(r, r.doubled(r.n), func(v access) {
		factors := v.load(r.cos.At(0))
		swapped := r.SwapPairs(factors)
		r.turn(v, r.Select(even, factors, swapped), r.Select(even, swapped, factors))
		r.step(r.cos)
	})
}
