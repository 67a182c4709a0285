package main

import (
	"fmt"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

func moverKernels(Target) (kernels []kernel) {
	add := func(name, slot string, describe func(m Machine)) {
		kernels = append(kernels, kernel{
			name: "move" + name, slot: "Movers." + slot, describe: func(m Machine, _ int) { describe(m) },
			signature: "dst unsafe.Pointer, ldd int, src unsafe.Pointer, lds, rows, columns int",
		})
	}
	for _, c := range conversions() {
		add(c.from.name+"To"+c.to.name, fmt.Sprintf("Convert[dtype.%s][dtype.%s]", c.to.name, c.from.name), func(m Machine) {
			moveRows(m, c.to.size*m.Lanes(), c.from.size*m.Lanes(), func(dst, src Int) { c.apply(m, dst, src) })
		})
	}
	for _, from := range []storage{f32, f16, bf16, truths} {
		add("Transpose"+from.name, fmt.Sprintf("Transpose[dtype.%s]", from.name), func(m Machine) { transpose(m, from) })
	}
	for _, s := range strides {
		add(s.name, s.name, func(m Machine) {
			moveRows(m, m.Width(), s.stride*m.Width(), func(dst, src Int) { m.Store(dst.At(0), Single, s.load(m, src)) })
		})
	}
	return append(kernels,
		kernel{
			name: "moveThin", slot: "Movers.Thin", describe: transposeThin,
			signature: "dst unsafe.Pointer, ldd, dstStep int, src unsafe.Pointer, lds, srcStep, squares, loads, stores int",
		},
		kernel{name: "prefetch", slot: "Prefetch", signature: "first uintptr, stride, rows, bytes int", describe: prefetch})
}

// strides load a vector of values that lie so many apart, and touch nothing beyond the last.
var strides = []struct {
	name   string
	stride int
	load   func(m Machine, at Int) Vec
}{
	{"Repeat", 0, func(m Machine, at Int) Vec { return m.Broadcast(at.At(0)) }},
	{"Reverse", -1, func(m Machine, at Int) Vec { return m.Reverse(m.Load(at.At(4-m.Width()), Single)) }},
	{"Alternate", 2, func(m Machine, at Int) Vec {
		even, _ := m.Unzip(m.Load(at.At(0), Single), m.SwapPairs(m.Load(at.At(m.Width()-4), Single)))
		return even
	}},
}

func prefetch(m Machine, _ int) {
	row, stride := m.Arg("first"), m.Arg("stride")
	m.While(m.Arg("rows"), 1, func() {
		line, bytes := m.Copy(row), m.Arg("bytes")
		m.Advance(bytes, cacheLine-1)
		m.While(bytes, cacheLine, func() {
			m.Prefetch(line.At(0))
			m.Advance(line, cacheLine)
		})
		m.AdvanceBy(row, stride)
	})
	m.Return()
}

// moveRows visits each vector of a block, of which a row's last may overlap the one before. The steps are the bytes from one to the next.
func moveRows(m Machine, dstStep, srcStep int, visit func(dst, src Int)) {
	dstRow, ldd, srcRow, lds, last := m.Arg("dst"), m.Arg("ldd"), m.Arg("src"), m.Arg("lds"), m.Arg("columns")
	m.Advance(last, -m.Lanes())
	dstLast, srcLast := m.Times(last, dstStep/m.Lanes()), m.Times(last, srcStep/m.Lanes())
	ahead := m.Times(lds, 4) // a processor does not foresee rows that are apart, or go backward
	m.While(m.Arg("rows"), 1, func() {
		dst, src, left := m.Copy(dstRow), m.Copy(srcRow), m.Arg("columns")
		m.Advance(left, -1)
		m.While(left, m.Lanes(), func() {
			visit(dst, src)
			m.Prefetch(src.At(0).Plus(ahead))
			m.Advance(src, srcStep)
			m.Advance(dst, dstStep)
		})
		dst, src = m.Copy(dstRow), m.Copy(srcRow)
		m.AdvanceBy(dst, dstLast)
		m.AdvanceBy(src, srcLast)
		visit(dst, src)
		m.AdvanceBy(srcRow, lds)
		m.AdvanceBy(dstRow, ldd)
	})
	m.Return()
}

// transpose reads a band of Lanes rows from end to end, a square at a time.
func transpose(m Machine, from storage) {
	dstBand, ldd, srcBand, lds := m.Arg("dst"), m.Arg("ldd"), m.Arg("src"), m.Arg("lds")
	// No processor prefetches across so many rows by itself.
	ahead := m.Copy(lds)
	for range 5 {
		m.AdvanceBy(ahead, ahead)
	}
	m.While(m.Arg("rows"), m.Lanes(), func() {
		dst, square := m.Copy(dstBand), m.Copy(srcBand)
		m.While(m.Arg("columns"), m.Lanes(), func() {
			var rows []Vec
			src := m.Copy(square)
			for range m.Lanes() {
				rows = append(rows, from.load(m, src))
				m.Prefetch(src.At(0).Plus(ahead))
				m.AdvanceBy(src, lds)
			}
			for _, column := range m.Transpose(rows) {
				m.Store(dst.At(0), Single, column)
				m.AdvanceBy(dst, ldd)
			}
			m.Advance(square, m.Lanes()*from.size)
		})
		for range m.Lanes() {
			m.AdvanceBy(srcBand, lds)
		}
		m.Advance(dstBand, 4*m.Lanes())
	})
	m.Return()
}

// transposeThin takes squares of which only the first rows are loaded, or only the first columns stored.
func transposeThin(m Machine, _ int) {
	dstSquare, ldd, srcSquare, lds := m.Arg("dst"), m.Arg("ldd"), m.Arg("src"), m.Arg("lds")
	m.While(m.Arg("squares"), 1, func() {
		rows, src, dst := make([]Vec, m.Lanes()), m.Copy(srcSquare), m.Copy(dstSquare)
		for i := range rows {
			rows[i] = m.Zero()
		}
		eachOfFirst(m, m.Arg("loads"), rows, func(row Vec) {
			m.Set(row, m.Load(src.At(0), Single))
			m.AdvanceBy(src, lds)
		})
		eachOfFirst(m, m.Arg("stores"), m.Transpose(rows), func(column Vec) {
			m.Store(dst.At(0), Single, column)
			m.AdvanceBy(dst, ldd)
		})
		m.AdvanceBy(srcSquare, m.Arg("srcStep"))
		m.AdvanceBy(dstSquare, m.Arg("dstStep"))
	})
	m.Return()
}

// eachOfFirst visits the first count vectors, and at least one.
func eachOfFirst(m Machine, count Int, vectors []Vec, visit func(Vec)) {
	if visit(vectors[0]); len(vectors) > 1 {
		m.Advance(count, -1)
		m.IfNotZero(count, func() { eachOfFirst(m, count, vectors[1:], visit) })
	}
}
