package main

import . "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms

// A stream is a run of values that a kernel walks through.
type stream struct {
	at Int
	// step is the bytes to the next vector, for an operand that may be a splat.
	step *Int
}

func plain(m Machine, name string) stream { return stream{at: m.Arg(name)} }

// splattable returns the operand that has the given bit of the splats argument.
func splattable(m Machine, name string, bit int) stream {
	step := m.Unless(m.Arg("splats"), bit, m.Width())
	return stream{m.Arg(name), &step}
}

// take loads the next vectors.
func (s stream) take(m Machine, count int) (vectors []Vec) {
	for i := range count {
		if s.step == nil {
			vectors = append(vectors, m.Load(s.at.At(i*m.Width()), Single))
		} else {
			vectors = append(vectors, m.Load(s.at.At(0), Single))
			m.AdvanceBy(s.at, *s.step)
		}
	}
	if s.step == nil {
		m.Advance(s.at, count*m.Width())
	}
	return vectors
}

// prefetcher returns a walk's before, which asks for the memory so many bytes on from the stream.
func (s stream) prefetcher(m Machine, ahead Int) func(in [][]Vec) {
	return func(in [][]Vec) {
		for line := 0; line < len(in)*m.Width(); line += cacheLine {
			m.Prefetch(s.at.At(line).Plus(ahead))
		}
	}
}

// A walk visits n values of its inputs, several vectors at a time, then one, then the tail.
type walk struct {
	inputs []stream
	output *stream
	// visit gets a vector of each input, and returns the output's. Its strand
	// is below the unrolling. In the last visit tail is not nil.
	visit func(strand int, in []Vec, tail *Cond) Vec
	// before, if there is one, sees what the strands have loaded, and may branch.
	before func(in [][]Vec)
}

func (w walk) run(m Machine, unroll int) {
	n := m.Arg("n")
	if unroll > 1 {
		m.While(n, unroll*m.Lanes(), func() { w.whole(m, unroll) })
	}
	m.While(n, m.Lanes(), func() { w.whole(m, 1) })
	m.IfNotZero(n, func() {
		tail := m.Tail(n)
		var in []Vec
		for _, s := range w.inputs {
			in = append(in, m.LoadTail(s.at.At(0), tail))
		}
		if w.before != nil {
			w.before([][]Vec{in})
		}
		if result := w.visit(0, in, &tail); w.output != nil {
			m.StoreTail(w.output.at.At(0), tail, result)
		}
	})
}

func (w walk) whole(m Machine, strands int) {
	in, results := make([][]Vec, strands), make([]Vec, strands)
	for _, s := range w.inputs {
		for i, v := range s.take(m, strands) {
			in[i] = append(in[i], v)
		}
	}
	if w.before != nil {
		w.before(in)
	}
	m.Interleave(strands, func(i int) { results[i] = w.visit(i, in[i], nil) })
	if w.output != nil {
		for i, v := range results {
			m.Store(w.output.at.At(m.Width()*i), Single, v)
		}
		m.Advance(w.output.at, m.Width()*strands)
	}
}
