package dtype

import (
	"encoding/binary"
	"math"
)

// encoders holds the function that fills one zeroed block, for each type that has one.
var encoders = map[DType]func(block []byte, src []float32){
	Q4_0: encodeQ40, Q4_1: encodeQ41, Q5_0: encodeQ50, Q5_1: encodeQ51, Q8_0: encodeQ80,
	Q4_K: encodeQ4K, Q5_K: encodeQ5K, Q6_K: encodeQ6K,
}

// Encode rounds src to blocks of Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q4_K, Q5_K or Q6_K.
// It encodes as many whole blocks as both slices have room for, and returns the
// number of values, which is 0 for any other type. Scales are F16, so a block
// with a value beyond that type's finite range may decode to anything.
//
// The formats of 32 values get the same bytes as from llama.cpp. Those of 256
// search for their scales, and favour the accuracy of the larger values.
func (d DType) Encode(dst []byte, src []float32) int {
	encode, r := encoders[d], &table[d]
	if encode == nil {
		return 0
	}
	blocks := min(len(src)/r.length, len(dst)/r.size)
	clear(dst[:blocks*r.size])
	for b := range blocks {
		encode(dst[b*r.size:][:r.size], src[b*r.length:][:r.length])
	}
	return blocks * r.length
}

// putHalf stores v as an F16, and returns what was stored.
func putHalf(b []byte, v float32) float32 {
	binary.LittleEndian.PutUint16(b, uint16(ToFloat16(v)))
	return half(b)
}

// putField is the reverse of field, for a plane that starts as zeros. It takes the low bits of q.
func putField(plane []byte, width, run, i uint, q int) {
	perByte := 8 / width
	plane[i/(run*perByte)*run+i%run] |= byte(q&(1<<width-1)) << (i / run % perByte * width)
}

func abs(v float32) float32 { return math.Float32frombits(math.Float32bits(v) &^ (1 << 31)) }

// inverse returns 1/d, or 0 if that is not finite.
func inverse(d float32) float32 {
	if abs(d) < 0x1p-126 {
		return 0
	}
	return 1 / d
}

// extreme returns the first value of the greatest magnitude, or 0. It compares integers, which takes no branch.
func extreme(values []float32) float32 {
	// A key has a magnitude, then the distance from the end, then a sign. No zero beats the first.
	best := uint64(1 << 31)
	for i, v := range values {
		bits := uint64(math.Float32bits(v))
		best = max(best, bits<<33|uint64(len(values)-i)<<1|bits>>31)
	}
	return math.Float32frombits(uint32(best<<31 | best>>33))
}

func bounds(values []float32) (least, greatest float32) {
	least, greatest = values[0], values[0]
	for _, v := range values {
		least, greatest = min(least, v), max(greatest, v)
	}
	return least, greatest
}

// centred rounds to levels either side of zero, and stores d. The sign of d is
// chosen to give the extreme value the lowest level, which has no opposite.
func centred(header []byte, src []float32, levels int) (q [32]int) {
	d := extreme(src) / -float32(levels/2)
	putHalf(header, d)
	scale, middle := inverse(d), float32(levels/2)+0.5
	for i, v := range src {
		q[i] = min(int(float32(v*scale)+middle), levels-1)
	}
	return q
}

// ranged rounds to levels from the least value to the greatest, and stores d and m.
func ranged(header []byte, src []float32, levels int) (q [32]int) {
	least, greatest := bounds(src)
	d := (greatest - least) / float32(levels-1)
	putHalf(header, d)
	putHalf(header[2:], least)
	scale := inverse(d)
	for i, v := range src {
		q[i] = min(int(float32((v-least)*scale)+0.5), levels-1)
	}
	return q
}

func putFourBits(plane []byte, q [32]int) {
	for i := range uint(32) {
		putField(plane, 4, 16, i, q[i])
	}
}

func putFiveBits(planes []byte, q [32]int) {
	for i := range uint(32) {
		putField(planes, 1, 1, i, q[i]>>4)
	}
	putFourBits(planes[4:], q)
}

func encodeQ40(block []byte, src []float32) { putFourBits(block[2:], centred(block, src, 16)) }
func encodeQ41(block []byte, src []float32) { putFourBits(block[4:], ranged(block, src, 16)) }
func encodeQ50(block []byte, src []float32) { putFiveBits(block[2:], centred(block, src, 32)) }
func encodeQ51(block []byte, src []float32) { putFiveBits(block[4:], ranged(block, src, 32)) }

func encodeQ80(block []byte, src []float32) {
	d := abs(extreme(src)) / 127
	putHalf(block, d)
	scale := inverse(d)
	for i, v := range src {
		x := float64(float32(v * scale))
		block[2+i] = byte(int(x + math.Copysign(0.5, x)))
	}
}
