package main

import (
	"math"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

// search goes through the taps for the greatest of each lane. Keeping NaN would take most of the time, so
// it first only adds the values up, and goes again with care if that gives NaN. Before each
// value is taken, look sees it, the tap's element of b, and whether this is the careful turn.
func (s strip) search(a []Int, greatest [][]Vec, look func(row, v int, value Vec, b Mem, careful bool)) {
	probes := zeros(s, 1, 2)[0]
	turn := func(careful bool) {
		for _, row := range greatest {
			for _, v := range row {
				s.Set(v, s.Const(math.Inf(-1)))
			}
		}
		taps, b := s.Arg("taps"), s.Arg("b")
		s.While(s.Arg("k"), 1, func() {
			tap := s.LoadInt(taps.At(0))
			for row := range s.rows {
				var total Vec
				for v, so := range greatest[row] {
					value := s.Load(a[row].At(4*s.Lanes()*v).Plus(tap), Single)
					if look(row, v, value, b.At(0), careful); careful {
						raise(s, so, value)
						continue
					}
					if s.Set(so, s.Max(so, value)); v == 0 {
						total = value
					} else {
						total = s.Add(total, value)
					}
				}
				if !careful {
					s.Set(probes[row%2], s.Add(probes[row%2], total))
				}
			}
			s.Advance(taps, 8)
			s.Advance(b, 4)
		})
	}
	turn(false)
	s.IfAny(s.Compare(probes[0], Unordered, probes[1]), func(Int) { turn(true) })
}

func raise(m Machine, greatest, v Vec) { m.Set(greatest, keepingNaN(Machine.Max)(m, greatest, v)) }

func (s strip) greatest(a []Int) [][]Vec {
	greatest := zeros(s, s.rows, s.vectors)
	s.search(a, greatest, func(int, int, Vec, Mem, bool) {})
	s.eachOf("partial", func(row, v int, at Mem) { raise(s, greatest[row][v], s.Load(at, Single)) })
	return greatest
}

// places is greatest, and stores the places too. It needs no fresh start for the careful turn, which names some tap wherever the first did.
func (s strip) places(a []Int) [][]Vec {
	var place Vec
	greatest, places := zeros(s, s.rows, s.vectors), zeros(s, s.rows, s.vectors)
	s.search(a, greatest, func(row, v int, value Vec, b Mem, careful bool) {
		if row+v == 0 {
			place = s.Broadcast(b)
		}
		so, found := greatest[row][v], places[row][v]
		next := s.Select(s.Compare(so, Less, value), place, found)
		if careful {
			next = s.Select(s.Compare(so, Unordered, so), found, s.Select(s.Compare(value, Unordered, value), place, next))
		}
		s.Set(found, next)
	})
	s.eachOf("residual", func(row, v int, at Mem) { s.Store(at, Single, places[row][v]) })
	return greatest
}

// addPlaces makes 64-bit integers of whole floats that are not negative, and adds a start to them.
func addPlaces(m Machine, _ int) {
	dst, steps, zero := m.Arg("dst"), m.Arg("steps"), m.Zero()
	m.Use(Int64)
	start := m.FloatArg("start")
	m.Use(Float32)
	m.While(m.Arg("n"), m.Lanes(), func() {
		first, second := m.Zip(m.ToInt(m.Load(steps.At(0), Single)), zero)
		m.Use(Int64)
		m.Store(dst.At(0), Single, m.Add(first, start))
		m.Store(dst.At(m.Width()), Single, m.Add(second, start))
		m.Use(Float32)
		m.Advance(steps, m.Width())
		m.Advance(dst, 2*m.Width())
	})
	m.Return()
}

// route gives each lane of dy to the first tap that holds the lane's greatest, and leaves zero for the rest.
func route(m Machine, _ int) {
	x, dx, y, dy := m.Arg("x"), m.Arg("dx"), m.Arg("y"), m.Arg("dy")
	m.While(m.Arg("n"), m.Lanes(), func() {
		greatest, left, taps, dxTaps := m.Load(y.At(0), Single), m.Load(dy.At(0), Single), m.Arg("taps"), m.Arg("dxTaps")
		m.While(m.Arg("k"), 1, func() {
			value, to := m.Load(x.At(0).Plus(m.LoadInt(taps.At(0))), Single), dx.At(0).Plus(m.LoadInt(dxTaps.At(0)))
			m.Advance(taps, 8)
			m.Advance(dxTaps, 8)
			given := m.Select(m.Compare(value, Unordered, value), left, m.Select(m.Compare(value, Equal, greatest), left, m.Const(0)))
			m.Store(to, Single, m.Add(m.Load(to, Single), given))
			m.Set(left, m.Xor(left, given))
		})
		for _, at := range []Int{x, dx, y, dy} {
			m.Advance(at, 4*m.Lanes())
		}
	})
	m.Return()
}
