//go:build unix

package kernel

import (
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/fence"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

func native(v float32) float32 { return v }

// counting goes from 1 to 251, which every format holds exactly, and starts again.
func counting(i int) float32 { return float32(i%251 + 1) }

// fenced returns n counting values, in memory that faults just past the last.
func fenced[T any](t *testing.T, n int, convert func(float32) T) []T {
	values := fence.Slice[T](t, n)
	for i := range values {
		values[i] = convert(counting(i))
	}
	return values
}

func TestTailsStopAtTheLastValue(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		for n := 1; n <= 5*F32.Lanes; n++ {
			x, squares := fenced(t, n, native), fenced(t, n, native)
			F32.Map[formula.OpMul](&squares[0], &x[0], &x[0], nil, n, 0, nil)
			got := []float32{F32.Sum(&squares[0], n), F32.Min(&x[0], n), float32(F32.Find(&x[0], n, x[n-1])), float32(F32.Find(&x[0], n, 0))}
			if want := []float32{float32(n * (n + 1) * (2*n + 1) / 6), 1, float32(n - 1), float32(n)}; !slices.Equal(got, want) {
				t.Errorf("of %d values: got %v, want %v", n, got, want)
			}
		}
	})
}

// A tile may load several values of a row of a at once.
func TestTilesStopAtTheLastValue(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		checkTiles(t, Native, native)
		checkTiles(t, Half, dtype.ToFloat16)
		checkTiles(t, Brain, dtype.ToBFloat16)
	})
}

// products returns a b for counting values, where a is [rows, k] and b has the given strides.
func products(rows, k, n, down, across int) []float32 {
	want := make([]float32, rows*n)
	for i := range want {
		for j := range k {
			want[i] += counting(i/n*k+j) * counting(j*down+i%n*across)
		}
	}
	return want
}

func checkTiles[T any](t *testing.T, format Format, convert func(float32) T) {
	for rows := 1; rows <= F32.Rows; rows++ {
		for vectors := 1; vectors <= F32.Vectors; vectors++ {
			for k := 1; k <= 9; k++ {
				n := vectors * F32.Lanes
				a, b, got := fenced(t, rows*k, native), fenced(t, k*n, convert), fenced(t, rows*n, native)
				F32.Tiles[format][rows-1][vectors-1](k, &a[0], 4*k, unsafe.Pointer(&b[0]), n*int(unsafe.Sizeof(b[0])), &got[0], 4*n, nil, 0, 0, 0)
				if want := products(rows, k, n, n, 1); !slices.Equal(got, want) {
					t.Fatalf("[%d %d] x [%d %d] of %T: got %v, want %v", rows, k, k, n, b[0], got, want)
				}
			}
		}
	}
}

func TestDotsCountEachValueOnceAndStopAtTheLast(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		checkDots(t, Native, native)
		checkDots(t, Half, dtype.ToFloat16)
		checkDots(t, Brain, dtype.ToBFloat16)
	})
}

func checkDots[T any](t *testing.T, format Format, convert func(float32) T) {
	const n = 2 * DotColumns
	for rows := 1; rows <= F32.DotRows; rows++ {
		for k := F32.Lanes; k <= 2*F32.Lanes+1; k++ {
			a, b, got, want := fenced(t, rows*k, native), fenced(t, n*k, convert), fenced(t, rows*n, native), products(rows, k, n, 1, k)
			b[F32.Lanes-1] = convert(float32(math.Inf(1))) // where the last vector overlaps
			F32.Dots[format][rows-1](k, &a[0], 4*k, unsafe.Pointer(&b[0]), k*int(unsafe.Sizeof(b[0])), &got[0], 4*n, n/DotColumns)
			for row := range rows {
				want[row*n] = float32(math.Inf(1))
			}
			if !slices.Equal(got, want) {
				t.Fatalf("[%d %d] x [%d %d] of %T: got %v, want %v", rows, k, k, n, b[0], got, want)
			}
		}
	}
}

func TestDecodingGivesTheBitsOfTheDTypeAndStaysInBounds(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		for _, dt := range []dtype.DType{dtype.Q8_0, dtype.Q4_0, dtype.Q5_0, dtype.Q4_K, dtype.Q5_K, dtype.Q6_K} {
			const blocks = 131
			src, got, want := fence.Slice[byte](t, blocks*dt.Size()), fence.Slice[float32](t, blocks*dt.BlockLen()), make([]float32, blocks*dt.BlockLen())
			_, _ = rand.NewChaCha8([32]byte{}).Read(src)
			new(Decoder).Decode(dt, got, src)
			dt.Decode(want, src)
			for i, w := range want {
				if math.Float32bits(got[i]) != math.Float32bits(w) && (!isNaN(got[i]) || !isNaN(w)) {
					t.Fatalf("value %d of %v is %v, want %v", i, dt, got[i], w)
				}
			}
		}
	})
}
