package main

import . "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms

// For many rows, weights are first expanded to a byte each. A run then has a
// line for each step, then one for each scale and any minimum, and a line has a
// vector from each of a tile's packed blocks.
func (f coding) lines() int {
	if f.minimum != nil {
		return runSteps + f.groups + 1
	}
	return runSteps + f.groups
}

// expand fills one vector of each line.
func (f coding) expand(m Machine, vectors int) {
	w, dst, lineBytes := m.Arg("w"), m.Arg("dst"), 4*m.Lanes()*vectors
	m.While(m.Arg("blocks"), 1, func() {
		for run := range f.runs {
			line := 0
			put := func(v Vec) {
				m.Store(dst.At(line*lineBytes), Single, v)
				line++
			}
			for step := range runSteps {
				put(f.codes(f.at(m, w), run, step))
			}
			b := f.at(m, w)
			for group := range f.groups {
				put(f.scale(b, b.half(0), run*f.groups+group))
			}
			if f.minimum != nil {
				put(f.minimum(b, b.half(1), run))
			}
			m.Advance(dst, f.lines()*lineBytes)
		}
		m.Advance(w, f.at(m, w).size())
	})
	m.Return()
}

// A floatSum is in a register, or else in memory.
type floatSum struct {
	m        Machine
	register Vec
	place    Mem
}

func (s floatSum) get() Vec {
	if s.register == (Vec{}) {
		return s.m.Load(s.place, Single)
	}
	return s.register
}

func (s floatSum) set(v Vec) {
	if s.register == (Vec{}) {
		s.m.Store(s.place, Single, v)
	} else if v != s.register {
		s.m.Set(s.register, v)
	}
}

// A codedTile keeps a group's integer sums in registers, and then adds them to its partial
// sums. A block of several runs takes the activations' scale once, on its way to the totals.
type codedTile struct {
	coding
	m               Machine
	rows, vectors   int
	w, record       Int
	partial, totals []floatSum // by rows
}

func (f coding) tile(m Machine, rows, vectors int) {
	t := codedTile{coding: f, m: m, rows: rows, vectors: vectors, w: m.Arg("w"), record: m.Arg("records")}
	work := m.Arg("work")
	start := func(first int, inRegisters bool) (sums []floatSum) {
		for i := range rows * vectors {
			if sum := (floatSum{m: m, place: work.At((first + i) * m.Width())}); inRegisters {
				sums = append(sums, floatSum{m: m, register: m.Zero()})
			} else {
				sums = append(sums, sum)
				sum.set(m.Zero())
			}
		}
		return sums
	}
	if t.partial = start(0, !f.short); f.runs == 1 {
		t.totals = t.partial
		m.While(m.Arg("blocks"), 1, t.run)
	} else {
		t.totals = start(rows*vectors, false)
		m.While(m.Arg("blocks"), 1, t.block)
	}
	storeResults(m, rows, vectors, func(row, v int) Vec { return t.totals[row*vectors+v].get() })
}

func (t *codedTile) line(i int) (loaded []Vec) {
	for v := range t.vectors {
		loaded = append(loaded, t.m.Load(t.w.At((i*t.vectors+v)*t.m.Width()), Single))
	}
	return loaded
}

func (t *codedTile) ofRow(row, field int) Vec {
	return t.m.Broadcast(t.record.At(row*t.recordSize + field))
}

func (t *codedTile) block() {
	t.m.While(t.m.Number(t.runs), 1, t.run)
	for i, total := range t.totals {
		total.set(t.m.MulAdd(t.ofRow(i/t.vectors-t.rows, recordScale), t.partial[i].get(), total.get()))
		t.partial[i].set(t.m.Zero())
	}
}

func (t *codedTile) run() {
	for group := range t.groups {
		t.addGroup(group, t.sumGroup(group))
	}
	t.m.Advance(t.w, t.lines()*t.vectors*t.m.Width())
	t.m.Advance(t.record, t.rows*t.recordSize)
}

func (t *codedTile) sumGroup(group int) []Tally {
	sums := make([]Tally, len(t.partial))
	for i := range sums {
		sums[i] = t.tally(t.m, t.record, i/t.vectors, group)
	}
	for step := group * runSteps / t.groups; step < (group+1)*runSteps/t.groups; step++ {
		line := t.line(step)
		for row := range t.rows {
			multiply := t.multiplier(t.m, t.record, row, step)
			t.m.Interleave(t.vectors, func(v int) { multiply(sums[row*t.vectors+v], line[v]) })
		}
	}
	return sums
}

func (t *codedTile) addGroup(group int, sums []Tally) {
	m, scales := t.m, t.line(runSteps+group)
	var minimums []Vec
	if t.minimum != nil { // such a format has one group
		minimums = t.line(runSteps + 1)
	}
	for row := range t.rows {
		var ofRow Vec
		if t.runs == 1 {
			ofRow = t.ofRow(row, recordScale)
		} else if minimums != nil {
			ofRow = t.ofRow(row, recordTerms)
		}
		for v, scale := range scales {
			if t.runs == 1 {
				scale = m.Mul(scale, ofRow)
			}
			i := row*t.vectors + v
			products := m.ToFloat(sums[i].Total())
			sum := t.partial[i].get()
			if m.Accumulate(sum, products, scale); minimums != nil {
				m.Accumulate(sum, minimums[v], ofRow)
			}
			t.partial[i].set(sum)
		}
	}
}
