package main

import (
	"fmt"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

func blendKernels(Target) []kernel {
	const signature, shortVectors = "dst *float32, ldd int, src *float32, shift int, table *Tap[float32], rows, n int", 6
	kernels := []kernel{{name: "blend", slot: "F32.Blend", signature: signature, describe: blendLong}}
	for vectors := 1; vectors <= shortVectors; vectors++ {
		kernels = append(kernels, kernel{
			name: fmt.Sprint("blend", vectors), slot: fmt.Sprintf("F32.ShortBlends[%d]", vectors), signature: signature,
			describe: func(m Machine, _ int) { blendShort(m, vectors) },
		})
	}
	return kernels
}

const tapSize, weightAt = 16, 8

// sumTaps stores the weighted sum of some vectors for the row whose head is at tap, and leaves that at its last tap.
func sumTaps(a access, dst, src, tap Int, vectors int) {
	sums := zeros(a, 1, vectors)[0]
	a.While(a.LoadInt(tap.At(0)), tapSize, func() {
		a.Advance(tap, tapSize)
		offset, weight := a.LoadInt(tap.At(0)), a.Broadcast(tap.At(weightAt))
		for v, sum := range sums {
			a.Accumulate(sum, weight, a.load(src.At(v*a.Width()).Plus(offset)))
		}
	})
	for v, sum := range sums {
		a.store(dst.At(v*a.Width()), sum)
	}
}

// eachBlended visits the rows. Each visit must take the table to the row's last tap.
func eachBlended(m Machine, visit func(dst, src, table Int)) {
	dst, ldd, src, table := m.Arg("dst"), m.Arg("ldd"), m.Arg("src"), m.Arg("table")
	m.AdvanceBy(src, m.Arg("shift"))
	m.While(m.Arg("rows"), 1, func() {
		visit(dst, src, table)
		m.Advance(table, tapSize)
		m.AdvanceBy(dst, ldd)
	})
	m.Return()
}

func blendShort(m Machine, vectors int) {
	eachBlended(m, func(dst, src, table Int) { sumTaps(access{m, nil}, dst, src, table, vectors) })
}

func blendLong(m Machine, _ int) {
	const widest = 4
	eachBlended(m, func(dstRow, srcRow, table Int) {
		dst, src, n := m.Copy(dstRow), m.Copy(srcRow), m.Arg("n")
		next := func(a access, vectors int) {
			sumTaps(a, dst, src, m.Copy(table), vectors)
			m.Advance(src, vectors*m.Width())
			m.Advance(dst, vectors*m.Width())
		}
		m.While(n, widest*m.Lanes(), func() { next(access{m, nil}, widest) })
		eachVector(m, n, func(a access) { next(a, 1) })
		m.AdvanceBy(table, m.LoadInt(table.At(0)))
	})
}
