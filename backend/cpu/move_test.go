//go:build unix

package cpu

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/fence"
	"github.com/weft/weft/dtype"
)

// A placing gives the strides of a block.
type placing func(rows, columns int) (down, across int)

var (
	destinations = []placing{
		func(_, columns int) (int, int) { return columns, 1 },
		func(_, columns int) (int, int) { return columns + 1, 1 },
		func(rows, _ int) (int, int) { return 1, rows },
	}
	sources = append([]placing{
		func(int, int) (int, int) { return 0, 1 },
		func(int, int) (int, int) { return 1, 0 },
		func(int, int) (int, int) { return 0, 0 },
		func(rows, _ int) (int, int) { return 1, rows + 2 },
		func(_, columns int) (int, int) { return 2*columns + 1, 2 },
		func(_, columns int) (int, int) { return columns, -1 },
	}, destinations...)
)

// atEnd returns a block whose last byte is that of memory.
func atEnd(memory []byte, dt dtype.DType, place placing, rows, columns int) block {
	down, across := place(rows, columns)
	last := (rows-1)*down + (columns-1)*max(across, 0)
	return block{unsafe.Pointer(&memory[len(memory)-dt.Bytes(last+1)]), dt, down, across}
}

// The reference converts one element at a time, as the portable build does.
func TestMovesAgreeWithScalarsAndStayInBounds(t *testing.T) {
	if _, err := devices(); err != nil {
		t.Fatal(err)
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	const size, most = 8 * 10000, 37
	random := rand.New(rand.NewPCG(1, 2))
	values := []float64{0, math.Copysign(0, -1), 0.9, -1.5, 255, 256, -129, 0x1p31, -0x1p31, 0x1.8p32, 0x1p40, 0x1p-140}
	for len(values) < size {
		values = append(values, values[random.IntN(12)], random.NormFloat64()*300)
	}
	input, got, want := fence.Slice[byte](t, size), fence.Slice[byte](t, size), make([]byte, size)
	for from := dtype.F32; from <= dtype.Bool; from++ {
		fill := movement{block{unsafe.Pointer(&input[0]), from, 0, 1}, block{unsafe.Pointer(&values[0]), dtype.F64, 0, 1}, 1, size / from.Size()}
		if fill.moveScalars(); from == dtype.Bool {
			input[size-2], input[size-5] = 2, 255
		}
		for to := dtype.F32; to <= dtype.Bool; to++ {
			trials := 40
			switch {
			case from == dtype.F32 && to == from:
				trials = 2000
			case from != to && from.Wide() != from && to.Wide() != to:
				continue // move does not take it
			}
			for trial := range trials {
				rows, columns := 1+random.IntN(1+random.IntN(most)), 1+random.IntN(most)
				if rows = min(rows, 700/(columns+1)); min(from.Size(), to.Size()) == 2 && trial%4 == 0 {
					rows, columns = 1+random.IntN(3), stagedRun/2+random.IntN(stagedRun)
				}
				if random.IntN(2) == 0 {
					rows, columns = columns, rows
				}
				place := destinations[random.IntN(len(destinations))]
				dst, src := atEnd(got, to, place, rows, columns), atEnd(input, from, sources[random.IntN(len(sources))], rows, columns)
				move(dst, src, rows, columns)
				reference := movement{atEnd(want, to, place, rows, columns), src, rows, columns}
				if reference.moveScalars(); !bytes.Equal(got, want) {
					t.Fatalf("%d by %d from %+v to %+v differs", rows, columns, src, dst)
				}
			}
		}
	}
}
