package kernel

import (
	"slices"
	"testing"
)

// The reference is the scalar form, which the conformance suite holds to published vectors.
func TestPhiloxGivesOneStreamAtAnyLength(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		var p Philox
		for _, counter := range []uint64{0, 1<<31 - 20, 1<<32 - 40, 7<<32 + 5} {
			first, second, alone := make([]float32, 101), make([]float32, 101), make([]float32, 101)
			p.Draw(first, second, 0x0123456789abcdef, counter)
			if p.Draw(alone, alone, 0x0123456789abcdef, counter); !slices.Equal(alone, first) {
				t.Errorf("from %#x, one result is not the first of two", counter)
			}
			for i := range first {
				if a, b := p.block(counter + uint64(i)); first[i]*0x1p24 != float32(a>>8) || second[i]*0x1p24 != float32(b>>8) {
					t.Fatalf("block %d from %#x is wrong", i, counter)
				}
			}
		}
	})
}
