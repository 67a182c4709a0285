package main

import (
	"fmt"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

// formats names each Format as the kernel package does.
var formats = []string{Single: "Native", Half: "Half", Brain: "Brain"}

const (
	tileRows   = 6
	dotColumns = 4
	cacheLine  = 64
)

// tileVectors is the widest tile whose sums, with a row of b and one value of a, fit the registers.
func tileVectors(t Target) int { return (t.Registers() - 1) / (tileRows + 1) }

// dotRows is likewise the tallest block of dot products.
func dotRows(t Target) int { return min((t.Registers()-1)/(dotColumns+1), 4) }

// tileKernels returns a kernel of the type Tile for each size, for a table of them.
func tileKernels(t Target, name, table string, describe func(m Machine, size tileSize)) (kernels []kernel) {
	for rows := 1; rows <= tileRows; rows++ {
		for vectors := 1; vectors <= tileVectors(t); vectors++ {
			size := tileSize{rows, vectors, 1}
			if vectors == tileVectors(t) || rows == tileRows {
				size.unroll = 4
			}
			kernels = append(kernels, kernel{
				name:      fmt.Sprintf("tile%s%dx%d", name, rows, vectors),
				slot:      fmt.Sprintf("F32.%s[%d][%d]", table, rows-1, vectors-1),
				signature: "k int, a *float32, lda int, b unsafe.Pointer, ldb int, c *float32, ldc int, add *float32, ldadd int, ahead uintptr, step int",
				describe:  func(m Machine, _ int) { describe(m, size) },
			})
		}
	}
	return kernels
}

// A tileSize has how many steps of k are taken at a time, too.
type tileSize struct{ rows, vectors, unroll int }

func matrixKernels(t Target) []kernel {
	kernels := tileKernels(t, "Edge", "Edges", func(m Machine, size tileSize) {
		size.unroll = 1
		tile{tileSize: size, accumulate: m.Accumulate, tail: new(m.Tail(m.Arg("step")))}.describe(m)
	})
	for format, formatName := range formats {
		kernels = append(kernels, tileKernels(t, formatName, "Tiles["+formatName+"]", func(m Machine, size tileSize) {
			tile{tileSize: size, format: Format(format), accumulate: m.Accumulate}.describe(m)
		})...)
		kernels = append(kernels, kernel{
			name: "deal" + formatName, slot: "Deal[" + formatName + "]", signature: "dst unsafe.Pointer, next int, src unsafe.Pointer, lds, rows, columns, ahead int",
			describe: func(m Machine, _ int) { deal(m, Format(format), tileVectors(t)) },
		})
		for rows := 1; rows <= dotRows(t); rows++ {
			kernels = append(kernels, kernel{
				name:      fmt.Sprintf("dot%s%d", formatName, rows),
				slot:      fmt.Sprintf("F32.Dots[%s][%d]", formatName, rows-1),
				signature: "k int, a *float32, lda int, b unsafe.Pointer, ldb int, c *float32, ldc, groups int",
				describe:  func(m Machine, _ int) { dots(m, Format(format), rows) },
			})
		}
	}
	return kernels
}

// rowPointers returns the address of each of a matrix argument's first rows.
func rowPointers(m Machine, name string, rows int) []Int {
	return rowsFrom(m, m.Arg(name), m.Arg("ld"+name), rows)
}

func rowsFrom(m Machine, first, stride Int, rows int) []Int {
	pointers := []Int{first}
	for len(pointers) < rows {
		next := m.Copy(pointers[len(pointers)-1])
		m.AdvanceBy(next, stride)
		pointers = append(pointers, next)
	}
	return pointers
}

func zeros(m Machine, rows, columns int) [][]Vec {
	sums := make([][]Vec, rows)
	for row := range sums {
		for range columns {
			sums[row] = append(sums[row], m.Zero())
		}
	}
	return sums
}

// A tile keeps its block of c in registers, and for each k adds the outer product
// of a column of a and a row of b.
type tile struct {
	tileSize
	format     Format // of b
	accumulate func(sum, a, b Vec)
	// tail, if there is one, is all that the last vector has. Then nothing is prefetched.
	tail *Cond
}

// access returns how a vector of a row is loaded and stored.
func (t tile) access(m Machine, v int) access {
	if v < t.vectors-1 {
		return access{m, nil}
	}
	return access{m, t.tail}
}

func (t tile) describe(m Machine) {
	a, b, ldb := rowPointers(m, "a", t.rows), m.Arg("b"), m.Arg("ldb")
	ahead, step, k := m.Arg("ahead"), m.Arg("step"), m.Arg("k")
	sums, vectorBytes := zeros(m, t.rows, t.vectors), m.Lanes()*t.format.Size()
	outerProducts := func(count int) {
		for i := range count {
			var right []Vec
			for v := range t.vectors {
				if at := b.At(v * vectorBytes); t.format == Single {
					right = append(right, t.access(m, v).load(at))
				} else {
					right = append(right, m.Load(at, t.format))
				}
			}
			m.AdvanceBy(b, ldb)
			for row := range t.rows {
				left := m.Broadcast(a[row].At(4 * i))
				for v := range t.vectors {
					t.accumulate(sums[row][v], left, right[v])
				}
			}
			if t.tail == nil {
				prefetchSteps(m, ahead, step, 1, t.vectors*vectorBytes)
			}
		}
		for _, row := range a {
			m.Advance(row, 4*count)
		}
	}
	if t.unroll > 1 {
		m.While(k, t.unroll, func() { outerProducts(t.unroll) })
	}
	m.While(k, 1, func() { outerProducts(1) })
	t.finish(m, sums)
}

// prefetchSteps prefetches for so many values of k. The step is at most half a row of b.
func prefetchSteps(m Machine, ahead, step Int, count, rowBytes int) {
	for line := 0; line < count*rowBytes/2; line += cacheLine {
		m.Prefetch(ahead.At(line))
	}
	for range count {
		m.AdvanceBy(ahead, step)
	}
}

// finish sets c = sums + add.
func (t tile) finish(m Machine, sums [][]Vec) {
	eachVector := func(name string, at Int, visit func(a access, sum Vec, at Mem)) {
		stride := m.Arg("ld" + name)
		for _, row := range sums {
			for v, sum := range row {
				visit(t.access(m, v), sum, at.At(4*m.Lanes()*v))
			}
			m.AdvanceBy(at, stride)
		}
	}
	add := m.Arg("add")
	m.IfNotZero(add, func() {
		eachVector("add", add, func(a access, sum Vec, at Mem) { m.Set(sum, m.Add(sum, a.load(at))) })
	})
	eachVector("c", m.Arg("c"), func(a access, sum Vec, at Mem) { a.store(at, sum) })
	m.Return()
}

// dots keeps a vector of partial sums for each pair of rows.
func dots(m Machine, format Format, rows int) {
	group, results := m.Arg("b"), m.Arg("c")
	m.While(m.Arg("groups"), 1, func() {
		a, b := rowPointers(m, "a", rows), rowsFrom(m, m.Copy(group), m.Arg("ldb"), dotColumns)
		sums, k := zeros(m, rows, dotColumns), m.Arg("k")
		m.While(k, m.Lanes(), func() {
			var left []Vec
			for _, row := range a {
				left = append(left, m.Load(row.At(0), Single))
				m.Advance(row, 4*m.Lanes())
			}
			for column, at := range b {
				right := m.Load(at.At(0), format)
				m.Advance(at, format.Size()*m.Lanes())
				for row := range rows {
					m.Accumulate(sums[row][column], left[row], right)
				}
			}
		})
		m.IfNotZero(k, func() { dotEnds(m, format, sums, a, b, k) })
		for row, c := range rowsFrom(m, m.Copy(results), m.Arg("ldc"), rows) {
			m.StoreSums(c.At(0), [dotColumns]Vec(sums[row]))
		}
		m.Advance(results, 4*dotColumns)
		ldb := m.Arg("ldb")
		for range dotColumns {
			m.AdvanceBy(group, ldb)
		}
	})
	m.Return()
}

// dotEnds adds the last few products, from vectors that overlap those before them.
func dotEnds(m Machine, format Format, sums [][]Vec, a, b []Int, few Int) {
	m.Advance(few, -m.Lanes())
	for _, at := range a {
		m.AdvanceBy(at, m.Times(few, 4))
	}
	for _, at := range b {
		m.AdvanceBy(at, m.Times(few, format.Size()))
	}
	counted := m.Tail(m.Times(few, -1))
	for row := range sums {
		for column, sum := range sums[row] {
			m.Set(sum, m.Select(counted, sum, m.MulAdd(m.Load(a[row].At(0), Single), m.Load(b[column].At(0), format), sum)))
		}
	}
}

// deal reads rows whole, which prefetchers follow, and gives each panel its part of them.
func deal(m Machine, from Format, vectors int) {
	dstRow, next, srcRow, lds := m.Arg("dst"), m.Arg("next"), m.Arg("src"), m.Arg("lds")
	m.While(m.Arg("rows"), 1, func() {
		dst, src, ahead := m.Copy(dstRow), m.Copy(srcRow), m.Arg("ahead")
		m.AdvanceBy(ahead, src)
		m.While(m.Arg("columns"), vectors*m.Lanes(), func() {
			for v := range vectors {
				m.Store(dst.At(4*m.Lanes()*v), Single, m.Load(src.At(from.Size()*m.Lanes()*v), from))
			}
			for line := 0; line < from.Size()*m.Lanes()*vectors; line += cacheLine {
				m.Prefetch(ahead.At(line))
			}
			m.Advance(src, from.Size()*m.Lanes()*vectors)
			m.Advance(ahead, from.Size()*m.Lanes()*vectors)
			m.AdvanceBy(dst, next)
		})
		m.AdvanceBy(srcRow, lds)
		m.Advance(dstRow, 4*m.Lanes()*vectors)
	})
	m.Return()
}
