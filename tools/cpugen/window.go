package main

import (
	"fmt"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

// A windowKind is a way to combine a window's taps, named as in the kernel package.
type windowKind struct {
	name string
	// A kind that mixes reads one value of a for each tap, and has tiles of any height. The others have only one.
	mixes bool
	rows  int
	// results returns a strip's vectors, given the address of each row.
	results func(s strip, a []Int) [][]Vec
}

var windowKinds = []windowKind{
	{"Mixing", true, tileRows, strip.sums},
	{"Paired", true, tileRows, strip.sums},
	{"Lanewise", false, tileRows, strip.sums},
	{"Uniform", false, tileRows, strip.sums},
	{"Greatest", false, tileRows, strip.greatest},
	{"Place", false, 2, strip.places},
}

func windowKernels(t Target) (kernels []kernel) {
	for _, kind := range windowKinds {
		if kind.name == "Paired" && !t.HasPairs() {
			continue
		}
		for rows := kind.rows; rows == kind.rows || rows > 0 && kind.mixes; rows-- {
			for vectors := 1; vectors <= tileVectors(t); vectors++ {
				kernels = append(kernels, kernel{
					name: fmt.Sprintf("window%s%dx%d", kind.name, rows, vectors),
					slot: fmt.Sprintf("F32.Windows[%s][%d][%d]", kind.name, rows-1, vectors-1),
					signature: "k int, taps *int, a *float32, aRows *int, b *float32, ldb int, c *float32, cRows *int, " +
						"bias, partial, residual *float32, floor float32, strips int, ahead uintptr, step int",
					describe: func(m Machine, _ int) { strip{Machine: m, kind: kind, rows: rows, vectors: vectors}.window() },
				})
			}
		}
	}
	return append(kernels,
		kernel{name: "windowRoute", slot: "F32.Route", signature: "k int, taps, dxTaps *int, x, dx, y, dy *float32, n int", describe: route},
		kernel{name: "windowAddPlaces", slot: "F32.AddPlaces", signature: "dst *int64, steps *float32, n int, start int64", describe: addPlaces})
}

// A strip is a tile whose left operand is gathered through tables of offsets.
type strip struct {
	Machine
	kind          windowKind
	rows, vectors int
	// done, if there is one, is the bytes of each table that earlier strips used.
	done Int
}

func (s strip) window() {
	if s.kind.mixes {
		s.describe()
	} else {
		s.done = s.Number(0)
		s.While(s.Arg("strips"), 1, func() {
			s.describe()
			s.Advance(s.done, 8*s.rows)
		})
	}
	s.Return()
}

// table returns the strip's part of a table of rows.
func (s strip) table(name string) Int {
	table := s.Arg(name)
	if s.done != (Int{}) {
		s.AdvanceBy(table, s.done)
	}
	return table
}

// eachOf visits the vectors of a matrix whose rows lie as those of c do, unless it is nil.
func (s strip) eachOf(name string, visit func(row, v int, at Mem)) {
	first := s.Arg(name)
	each := func() {
		table := s.table("cRows")
		for row := range s.rows {
			offset := s.LoadInt(table.At(8 * row))
			for v := range s.vectors {
				visit(row, v, first.At(4*s.Lanes()*v).Plus(offset))
			}
		}
	}
	if name == "c" {
		each()
	} else {
		s.IfNotZero(first, each)
	}
}

func (s strip) describe() {
	for _, name := range []string{"c", "residual"} {
		s.eachOf(name, func(_, v int, at Mem) {
			if 4*s.Lanes()*v%cacheLine == 0 {
				s.Prefetch(at)
			}
		})
	}
	var a []Int
	first, table := s.Arg("a"), s.table("aRows")
	for row := range s.rows {
		a = append(a, s.LoadInt(table.At(8*row)))
		s.AdvanceBy(a[row], first)
	}
	if !s.kind.mixes {
		s.fetchTaps(a)
	}
	results := s.kind.results(s, a)
	s.eachOf("c", func(row, v int, at Mem) { s.Store(at, Single, results[row][v]) })
}

// fetchTaps prefetches what lies at each offset of a table, from each row.
func (s strip) fetchTaps(a []Int) {
	table := s.Arg("ahead")
	s.While(s.Arg("step"), 1, func() {
		offset := s.LoadInt(table.At(0))
		for _, row := range a {
			for line := 0; line < s.vectors*s.Width(); line += cacheLine {
				s.Prefetch(row.At(line).Plus(offset))
			}
		}
		s.Advance(table, 8)
	})
}

// sums multiplies the taps by b, adds the other terms, and applies the floor.
func (s strip) sums(a []Int) [][]Vec {
	sums := zeros(s, s.rows, s.vectors)
	s.multiplyTaps(sums, a)
	add := func(row, v int, at Mem) { s.Set(sums[row][v], s.Add(sums[row][v], s.Load(at, Single))) }
	s.eachOf("partial", add)
	bias := s.Arg("bias")
	s.IfNotZero(bias, func() {
		for v := range s.vectors {
			term := s.Load(bias.At(4*s.Lanes()*v), Single)
			for _, row := range sums {
				s.Set(row[v], s.Add(row[v], term))
			}
		}
	})
	s.eachOf("residual", add)
	floor := s.FloatArg("floor")
	for _, row := range sums {
		for v, sum := range row {
			row[v] = s.Max(floor, sum)
		}
	}
	return sums
}

func (s strip) multiplyTaps(sums [][]Vec, a []Int) {
	taps, b, ldb, ahead, step, k := s.Arg("taps"), s.Arg("b"), s.Arg("ldb"), s.Arg("ahead"), s.Arg("step"), s.Arg("k")
	accumulate := s.Accumulate
	if s.kind.name == "Paired" {
		accumulate = s.DotPairs
	}
	multiply := func(sums [][]Vec, tap Int) {
		var right []Vec
		for v := range s.vectors {
			switch {
			case s.kind.name != "Uniform":
				right = append(right, s.Load(b.At(4*s.Lanes()*v), Single))
			case v == 0:
				right = append(right, s.Broadcast(b.At(0)))
			default:
				right = append(right, right[0])
			}
		}
		s.AdvanceBy(b, ldb)
		for row := range sums {
			var left Vec
			for v, sum := range sums[row] {
				if at := a[row].At(4 * s.Lanes() * v).Plus(tap); !s.kind.mixes {
					left = s.Load(at, Single)
				} else if v == 0 {
					left = s.Broadcast(at)
				}
				accumulate(sum, left, right[v])
			}
		}
		if s.kind.mixes && s.vectors > 1 {
			s.Prefetch(ahead.At(0))
			s.AdvanceBy(ahead, step)
		}
	}
	inTurn := func(sets ...[][]Vec) {
		s.While(k, len(sets), func() {
			for i, sums := range sets {
				multiply(sums, s.LoadInt(taps.At(8*i)))
			}
			s.Advance(taps, 8*len(sets))
		})
	}
	switch {
	case s.kind.mixes && s.vectors == 1: // too few sums to hide their latency
		odd := zeros(s, s.rows, 1)
		inTurn(sums, odd, sums, odd)
		for row := range sums {
			s.Set(sums[row][0], s.Add(sums[row][0], odd[row][0]))
		}
	case s.kind.mixes && s.rows > tileRows-2:
		inTurn(sums, sums, sums, sums)
	}
	inTurn(sums)
}
