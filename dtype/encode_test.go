package dtype

import (
	"bytes"
	"math"
	"os"
	"slices"
	"testing"
)

// encoded returns values, and the blocks that llama.cpp makes of them, from reference/gguf_fixtures.py.
func encoded(tb testing.TB, d DType) (values []float32, blocks []byte) {
	data, err := os.ReadFile("testdata/encoded_values.bin")
	if err == nil {
		blocks, err = os.ReadFile("testdata/encoded_" + d.String() + ".bin")
	}
	if err != nil {
		tb.Fatal(err)
	}
	values = make([]float32, len(data)/4)
	copy(AsBytes(values), data)
	return values, blocks
}

func TestSmallBlocksAreThoseOfLlamaCpp(t *testing.T) {
	for _, d := range []DType{Q4_0, Q4_1, Q5_0, Q5_1, Q8_0} {
		values, want := encoded(t, d)
		got := bytes.Repeat([]byte{0xFF}, len(want))
		if n := d.Encode(got, values); n != len(values) || !bytes.Equal(got, want) {
			t.Errorf("%v: encoded %d of %d values, or the bytes differ", d, n, len(values))
		}
	}
}

// relativeError is the root mean square error of blocks, as a share of that of zeros.
func relativeError(d DType, blocks []byte, values []float32) float64 {
	decoded := make([]float32, len(values))
	d.Decode(decoded, blocks)
	var wrong, all float64
	for i, v := range values {
		wrong, all = wrong+math.Pow(float64(decoded[i]-v), 2), all+math.Pow(float64(v), 2)
	}
	return math.Sqrt(wrong / all)
}

func TestSearchedBlocksAreAsAccurateAsThoseOfLlamaCpp(t *testing.T) {
	const row = 1024 // each has its own distribution
	for _, d := range []DType{Q4_K, Q5_K, Q6_K} {
		values, theirs := encoded(t, d)
		ours := make([]byte, len(theirs))
		d.Encode(ours, values)
		for i := 0; i < len(values); i += row {
			got, want := relativeError(d, ours[d.Bytes(i):], values[i:i+row]), relativeError(d, theirs[d.Bytes(i):], values[i:i+row])
			t.Logf("%v, row %d: error %.5f, and llama.cpp's %.5f", d, i/row, got, want)
			if !(got <= max(1.02*want, 0x1p-10)) { // a constant row is as exact as an F16
				t.Errorf("%v, row %d is less accurate", d, i/row)
			}
		}
	}
}

func TestEncodeStopsAtTheLastWholeBlock(t *testing.T) {
	for _, tt := range []struct {
		dtype               DType
		values, bytes, want int
	}{{Q4_0, 63, 36, 32}, {Q4_0, 64, 35, 32}, {Q2_K, 256, 84, 0}, {F32, 4, 16, 0}} {
		dst := bytes.Repeat([]byte{7}, tt.bytes)
		n := tt.dtype.Encode(dst, make([]float32, tt.values))
		if n != tt.want || bytes.Count(dst, []byte{7}) != tt.bytes-tt.dtype.Bytes(n) {
			t.Errorf("%v: encoded %d values, want %d and the rest untouched: %v", tt.dtype, n, tt.want, dst)
		}
	}
}

func TestExtremeValuesStayFinite(t *testing.T) {
	for d := range encoders {
		for _, size := range []float32{1e-44, 1e-38, 1e-20, 1e-7, 65504} {
			values, blocks := slices.Repeat([]float32{size, -size, 0, size / 3}, 64), make([]byte, d.Bytes(256))
			d.Encode(blocks, values)
			if e := relativeError(d, blocks, values); math.IsNaN(e) || math.IsInf(e, 0) || size > 1 && e > 0.15 {
				t.Errorf("%v: values of %v have a relative error of %v", d, size, e)
			}
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, d := range []DType{Q4_0, Q8_0, Q4_K, Q6_K} {
		b.Run(d.String(), func(b *testing.B) {
			values, blocks := encoded(b, d)
			b.SetBytes(int64(4 * len(values)))
			for b.Loop() {
				d.Encode(blocks, values)
			}
		})
	}
}

// As in llama.cpp, the first of two opposite extremes gets the lowest level, and zeros of either sign have a scale of -0.
func TestTheFirstExtremeSetsTheSignOfTheScale(t *testing.T) {
	minusZero := float32(math.Copysign(0, -1))
	for _, tt := range []struct{ first, second, scale float32 }{{4, -4, -0.5}, {-4, 4, 0.5}, {2, -4, 0.5}, {minusZero, 0, minusZero}} {
		block := make([]byte, Q4_0.Bytes(32))
		Q4_0.Encode(block, slices.Repeat([]float32{tt.first, tt.second}, 16))
		if got := half(block); math.Float32bits(got) != math.Float32bits(tt.scale) {
			t.Errorf("%v then %v have a scale of %v, want %v", tt.first, tt.second, got, tt.scale)
		}
	}
}
