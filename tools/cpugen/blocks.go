package main

import . "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms

// A packed block holds the blocks of Lanes weight rows, transposed: first each
// 16-bit field of all of them, then each 32-bit word of all of them. A vector
// thus has one field of a block in each lane, and a word of codes has four
// neighbours along k, as the dot-product instructions want.
type packedBlock struct {
	m       Machine
	address Int
	*blockFormat
	// loaded has the fields read through this value, which stay in registers.
	loaded map[int]Vec
	// stored, if there is one, reads the words of a block that is not packed.
	stored func(word int) Vec
}

func (f *blockFormat) at(m Machine, address Int) packedBlock {
	return packedBlock{m, address, f, map[int]Vec{}, nil}
}

func (b packedBlock) load(offset int, format Format) Vec {
	if _, ok := b.loaded[offset]; !ok {
		b.loaded[offset] = b.m.Load(b.address.At(offset*b.m.Lanes()), format)
	}
	return b.loaded[offset]
}

func (b packedBlock) half(i int) Vec { return b.load(2*i, Half) }

func (b packedBlock) word(i int) Vec {
	if b.stored != nil {
		return b.stored(i)
	}
	return b.load(2*b.halves+4*i, Single)
}

func (b packedBlock) size() int { return (2*b.halves + 4*b.words) * b.m.Lanes() }

// field moves the bits of a mask from one place in each lane to another.
func (b packedBlock) field(v Vec, from int, mask uint32, to int) Vec {
	if from > to {
		v = b.m.ShiftRight(v, from-to)
	} else if from < to {
		v = b.m.ShiftLeft(v, to-from)
	}
	return b.m.And(v, b.m.Bits(mask<<to))
}

const (
	everyByte = 0x01010101
	nibbles   = 0x0f * everyByte
	// runLength is the values that share a record of activations, and runSteps their words.
	runLength = 32
	runSteps  = runLength / 4
)

// A blockFormat says that a weight is scale (code - zero) - minimum.
type blockFormat struct {
	name          string
	halves, words int
	// runs is the runs in a block, and groups the scales in a run.
	runs, groups int
	most, zero   int // of the codes
	signed       bool
	codes        func(b packedBlock, run, step int) Vec
	// scale takes the block's first half, and minimum, if there is one, its second.
	scale, minimum func(b packedBlock, factor Vec, group int) Vec
}

func wholeBlock(_ packedBlock, factor Vec, _ int) Vec { return factor }

// halvesOfRun reads 16 bytes whose low nibbles are the first half of a run.
func halvesOfRun(b packedBlock, first, step int) Vec {
	return b.field(b.word(first+step%4), 4*(step/4), nibbles, 0)
}

// pairsOfRuns reads 32 bytes for each two runs, whose low nibbles are the first run.
func pairsOfRuns(b packedBlock, first, run, step int) Vec {
	return b.field(b.word(first+run/2*runSteps+step), 4*(run%2), nibbles, 0)
}

// sixBits reads a scale (which = 0) or minimum (1) of Q4_K and Q5_K.
func sixBits(which int) func(packedBlock, Vec, int) Vec {
	return func(b packedBlock, factor Vec, group int) Vec {
		m, place := b.m, 8*(group%4)
		if group < 4 {
			return m.Mul(factor, m.ToFloat(b.field(b.word(which), place, 63, 0)))
		}
		return m.Mul(factor, m.ToFloat(m.Or(b.field(b.word(2), place+4*which, 15, 0), b.field(b.word(which), place+6, 3, 4))))
	}
}

var blockFormats = []*blockFormat{
	{name: "Q8_0", halves: 1, words: 8, runs: 1, groups: 1, most: 127, signed: true, scale: wholeBlock,
		codes: func(b packedBlock, _, step int) Vec { return b.word(step) }},
	{name: "Q4_0", halves: 1, words: 4, runs: 1, groups: 1, most: 15, zero: 8, scale: wholeBlock,
		codes: func(b packedBlock, _, step int) Vec { return halvesOfRun(b, 0, step) }},
	{name: "Q5_0", halves: 1, words: 5, runs: 1, groups: 1, most: 31, zero: 16, scale: wholeBlock,
		codes: func(b packedBlock, _, step int) Vec {
			// The product puts each of four bits in a byte of its own.
			spread := b.m.MulInts(b.field(b.word(0), 4*step, 15, 0), b.m.Bits(0x00204081<<4))
			return b.m.Or(halvesOfRun(b, 1, step), b.field(spread, 4, everyByte, 4))
		}},
	{name: "Q4_K", halves: 2, words: 35, runs: 8, groups: 1, most: 15, scale: sixBits(0), minimum: sixBits(1),
		codes: func(b packedBlock, run, step int) Vec { return pairsOfRuns(b, 3, run, step) }},
	{name: "Q5_K", halves: 2, words: 43, runs: 8, groups: 1, most: 31, scale: sixBits(0), minimum: sixBits(1),
		codes: func(b packedBlock, run, step int) Vec {
			return b.m.Or(pairsOfRuns(b, 11, run, step), b.field(b.word(3+step), run, everyByte, 4))
		}},
	{name: "Q6_K", halves: 1, words: 52, runs: 8, groups: 2, most: 63, zero: 32,
		codes: func(b packedBlock, run, step int) Vec {
			half, quarter := run/4, run%4
			low := b.field(b.word(16*half+8*(quarter%2)+step), 4*(quarter/2), nibbles, 0)
			return b.m.Or(low, b.field(b.word(32+8*half+step), 2*quarter, 3*everyByte, 4))
		},
		scale: func(b packedBlock, factor Vec, group int) Vec {
			m := b.m
			return m.Mul(factor, m.ToFloat(m.ShiftRight(m.ShiftLeft(b.word(48+group/4), 24-8*(group%4)), 24)))
		}},
}
