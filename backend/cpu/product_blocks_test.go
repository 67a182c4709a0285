package cpu_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// q8 returns Q8_0 weights with a scale of one.
func q8(s tensor.Scope, rows, columns int, code func(row, column int) int8) tensor.Tensor {
	var data []byte
	for i := range rows * columns {
		if i%32 == 0 {
			data = binary.LittleEndian.AppendUint16(data, uint16(dtype.ToFloat16(1)))
		}
		data = append(data, byte(code(i/columns, i%columns)))
	}
	return tensor.FromBytes(s, data, dtype.Q8_0, rows, columns)
}

func scrambled(row, column int) int8 { return int8((row*131 + column) * 2654435761 >> 11) }

// Blocks of one repeated byte have each format's greatest and least codes, and activations of ±127 are exact as bytes.
func TestProductsOfExtremeBytesDoNotSaturate(t *testing.T) {
	const k = 256
	s := newScope(t)
	for dt, halves := range map[dtype.DType][]int{
		dtype.Q8_0: {0}, dtype.Q4_0: {0}, dtype.Q5_0: {0}, dtype.Q4_K: {0, 2}, dtype.Q5_K: {0, 2}, dtype.Q6_K: {208},
	} {
		var data []byte
		for _, code := range []byte{0x7f, 0x80, 0x81, 0xff} {
			block := bytes.Repeat([]byte{code}, dt.Size())
			for _, at := range halves {
				binary.LittleEndian.PutUint16(block[at:], uint16(dtype.ToFloat16(1)))
			}
			data = append(data, bytes.Repeat(block, k/dt.BlockLen())...)
		}
		w, tolerance := tensor.FromBytes(s, data, dt, 4, k), 1e-6
		if _, inBytes := kernel.BlocksOf(dt); !inBytes {
			tolerance = k * 0x1p-24 // each addition of floats rounds
		}
		for _, rows := range []int{1, 18} {
			for _, value := range []float64{127, -127} {
				x := tensor.Full(s, dtype.F32, value, rows, k)
				t.Run(fmt.Sprint(dt, rows, value), func(t *testing.T) {
					wantProduct(t, s, nn.Linear(s, x, tensor.Pack(s, w), none), x, w, none, tolerance)
				})
			}
		}
	}
}

func TestRoundedActivationsStayWithinHalfAStep(t *testing.T) {
	const k = 96
	s := newScope(t)
	for rows, n := range map[int]int{2: 1400, 31: 20} { // a few rows take the columns in several tasks, out of order
		w := tensor.Pack(s, q8(s, n, k, scrambled))
		x := tensor.Mul(s, tensor.Normal(s, rows, k), tensor.Exp(s, tensor.Normal(s, k)))
		values := read(t, s, x)
		for i, got := range read(t, s, nn.Linear(s, x, w, tensor.Tensor{})) {
			row := values[i/n*k:][:k]
			var want, bound float64
			for j, v := range row {
				block, weight := row[j/32*32:][:32], float64(scrambled(i%n, j))
				want += float64(v) * weight
				bound += math.Abs(weight) * float64(max(slices.Max(block), -slices.Min(block))) / 254
			}
			// Independent roundings come nowhere near their worst case.
			if !(math.Abs(float64(got)-want) <= bound/2) {
				t.Fatalf("element %d of %d rows is %v, want %v within %v", i, rows, got, want, bound/2)
			}
		}
	}
}

func TestNaNActivationsAreNotRoundedAway(t *testing.T) {
	s := newScope(t)
	w := tensor.Pack(s, q8(s, 3, 64, scrambled))
	for _, rows := range []int{2, 30} {
		x := make([]float32, rows*64)
		x[64+37] = float32(math.NaN())
		for i, got := range read(t, s, nn.Linear(s, tensor.From(s, x, rows, 64), w, tensor.Tensor{})) {
			if isNaN := math.IsNaN(float64(got)); isNaN != (i/3 == 1) {
				t.Fatalf("element %d of %d rows is %v", i, rows, got)
			}
		}
	}
}
