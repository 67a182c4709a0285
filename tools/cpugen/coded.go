package main

import (
	"fmt"
	"strconv"
	"strings"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

const (
	codedVectors = 2 // the width of a tile of bytes
)

// codedRows is the height of a tile of bytes. Each of its sums has a register for integers,
// and one for floats, unless the target's tallies are short: it then has too few.
func codedRows(t Target) int {
	if t.ShortTallies() {
		return (t.Registers() - 8) / codedVectors
	}
	return (t.Registers() - 8) / (2 * codedVectors)
}

func streamRows(t Target) int { return t.Registers() / 8 }

// streamsHalves says whether weights are read from two far-apart places. Zen 3 reads two streams faster
// than one. That takes two prefetches for each line, which cost Zen 5 an eighth of its bandwidth.
func streamsHalves(t Target) bool { return t.Name() == AVX2().Name() }

func codedKernels(t Target) []kernel {
	kernels := []kernel{
		{slot: "Coded.Lanes", value: strconv.Itoa(t.Lanes())},
		{slot: "Coded.Rows", value: strconv.Itoa(codedRows(t))},
		{slot: "Coded.StreamRows", value: strconv.Itoa(streamRows(t))},
		{slot: "Coded.Halves", value: strconv.FormatBool(streamsHalves(t))},
		{slot: "Coded.Vectors", value: strconv.Itoa(codedVectors)},
		{slot: "Coded.SignedBias", value: strconv.Itoa(t.SignedBias())},
		{name: "peakInt8", slot: "PeakInt8", signature: "n int", describe: func(m Machine, _ int) {
			peak(m, m.DotSmall, m.Bits(0x1d2b073a), m.Bits(0x61e3970d))
		}},
	}
	const output = "c *float32, ldc int, add *float32, ldadd int"
	for _, format := range blockFormats {
		f := format.on(t)
		field := "Coded." + strings.ReplaceAll(f.name, "_", "")
		kernels = append(kernels, kernel{slot: field + ".RecordSize", value: strconv.Itoa(f.recordSize)})
		add := func(name, slot, signature string, describe func(m Machine, unroll int)) {
			kernels = append(kernels, kernel{
				name: name + strings.ReplaceAll(f.name, "_", ""), slot: field + "." + slot,
				signature: signature, describe: describe,
			})
		}
		add("round", "Round", "blocks int, records unsafe.Pointer, stride int, x *float32", f.round)
		add("expand", "Expand", "blocks int, dst, w unsafe.Pointer", func(m Machine, _ int) { f.expand(m, codedVectors) })
		add("tile", "Tile", "blocks int, records, w unsafe.Pointer, work, "+output, func(m Machine, _ int) { f.tile(m, codedRows(t), codedVectors) })
		for rows := 1; rows <= streamRows(t); rows++ {
			add(fmt.Sprint("stream", rows), fmt.Sprintf("Stream[%d]", rows-1), "blocks int, records, w unsafe.Pointer, first, second uintptr, "+output, func(m Machine, unroll int) { f.stream(m, rows, unroll) })
		}
	}
	return kernels
}

// storeResults writes c = results + add.
func storeResults(m Machine, rows, vectors int, result func(row, v int) Vec) {
	c, ldc, add, ldadd := m.Arg("c"), m.Arg("ldc"), m.Arg("add"), m.Arg("ldadd")
	for row := range rows {
		for v := range vectors {
			m.Store(c.At(4*m.Lanes()*v), Single, m.Add(result(row, v), m.Load(add.At(4*m.Lanes()*v), Single)))
		}
		m.AdvanceBy(c, ldc)
		m.AdvanceBy(add, ldadd)
	}
	m.Return()
}

// prefetch is called for each line of a block. It brings a later line of w into the L1 cache
// and, for halves, one of the two far streams, which each move at half the pace, into the L2.
func (f coding) prefetch(m Machine, w Int, far []Int, line int) {
	if !f.halves {
		m.PrefetchNear(w.At(line + 8<<10))
		return
	}
	m.PrefetchNear(w.At(line + 2<<10))
	if line%(2*cacheLine) == 0 {
		m.Prefetch(far[0].At(line / 2))
		m.Prefetch(far[1].At(line / 2))
	}
}

// stream multiplies a few rows by packed blocks as it reads them from memory.
// It works on a bundle of runs at once, so that their sums wait for each other
// less, and share the words that they read.
func (f coding) stream(m Machine, rows, bundle int) {
	w, record, totals := m.Arg("w"), m.Arg("records"), zeros(m, 1, rows)[0]
	var far []Int
	if f.halves {
		far = []Int{m.Arg("first"), m.Arg("second")}
	}
	block := func() packedBlock { return f.at(m, w) }
	bundle = min(bundle, f.runs, 2*f.groups) // so many runs share a word
	m.While(m.Arg("blocks"), 1, func() {
		size, line, partial := block().size(), 0, zeros(m, 1, rows)[0]
		for first := 0; first < f.runs; first += bundle {
			for group := range f.groups {
				// There is a sum for each run of the bundle and each row, in the order of their records.
				sums := make([]Tally, bundle*rows)
				for i := range sums {
					sums[i] = f.tally(m, record, first*rows+i, group)
				}
				for step := group * runSteps / f.groups; step < (group+1)*runSteps/f.groups; step++ {
					for ; line < size*(first*runSteps+bundle*(step+1))/(f.runs*runSteps); line += cacheLine {
						f.prefetch(m, w, far, line)
					}
					b := block()
					for run := range bundle {
						codes := f.codes(b, first+run, step)
						for i := run * rows; i < (run+1)*rows; i++ {
							f.multiplier(m, record, first*rows+i, step)(sums[i], codes)
						}
					}
				}
				b := block()
				for run := first; run < first+bundle; run++ {
					scale := f.scale(b, b.half(0), run*f.groups+group)
					for row := range rows {
						m.Accumulate(partial[row], m.ToFloat(sums[(run-first)*rows+row].Total()), scale)
					}
					if f.minimum != nil {
						minimum := f.minimum(b, b.half(1), run)
						for row := range rows {
							m.Accumulate(partial[row], minimum, m.Broadcast(record.At((run*rows+row)*f.recordSize+recordTerms)))
						}
					}
				}
			}
		}
		for row := range rows {
			m.Accumulate(totals[row], partial[row], m.Broadcast(record.At(row*f.recordSize+recordScale)))
		}
		m.Advance(record, f.runs*rows*f.recordSize)
		m.Advance(w, size)
		for _, at := range far {
			m.Advance(at, size/2)
		}
	})
	storeResults(m, rows, 1, func(row, _ int) Vec { return totals[row] })
}
