package cpu_test

import (
	"math"
	"math/cmplx"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// Long rows go in parts, so that they can be interrupted.

func TestALongTransformGivesTheSumsOfItsDefinition(t *testing.T) {
	s := newScope(t)
	for _, n := range []int{1 << 17, 8 * 9 * 25 * 49} {
		x := tensor.Normal(s, n, 2)
		in, out := read(t, s, x), read(t, s, tensor.FFT(s, x))
		for k := 1; k < n; k += n/7 + 3 {
			var want complex128
			for i := range n {
				want += complex(float64(in[2*i]), float64(in[2*i+1])) * cmplx.Rect(1, -2*math.Pi*float64(i*k%n)/float64(n))
			}
			if got := complex(float64(out[2*k]), float64(out[2*k+1])); !(cmplx.Abs(got-want) < 1e-2) {
				t.Fatalf("bin %d of %d is %v, want %v", k, n, got, want)
			}
		}
	}
}

func TestALongScatterAddsEveryValueOnce(t *testing.T) {
	const n, bins = 20011, 7
	s := newScope(t)
	index, values, want := make([]int32, n), make([]float32, n), [bins]float32{}
	for i := range index {
		index[i], values[i] = int32(i*i%bins), float32(i%13)
		want[index[i]] += values[i]
	}
	got := read(t, s, tensor.ScatterAdd(s, tensor.Zeros(s, dtype.F32, bins), 0, tensor.From(s, index), tensor.From(s, values)))
	if [bins]float32(got) != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Threads each own some rows of the table, which is wider than one call takes.
func TestScatteredRowsArriveOnceAndInOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for name, c := range map[string]struct{ rows, steps, width int }{
		"two calls":                   {11, 20, 4097},
		"a last call with one column": {2, 3, 255*4080 + 1},
	} {
		s := newScope(t)
		index, values := make([]int32, c.steps), make([]float32, c.steps*c.width)
		sums, lasts := make([]float32, c.rows*c.width), make([]float32, c.rows*c.width)
		for i := range values {
			step := i / c.width
			index[step], values[i] = int32(step*step%c.rows), float32(i%101)
			at := int(index[step])*c.width + i%c.width
			sums[at], lasts[at] = sums[at]+values[i], values[i]
		}
		table, at, src := tensor.Zeros(s, dtype.F32, c.rows, c.width), tensor.From(s, index), tensor.From(s, values, c.steps, c.width)
		expect.Equal(t, name+": the sums are right", slices.Equal(read(t, s, tensor.IndexAdd(s, table, 0, at, src)), sums), true)
		expect.Equal(t, name+": the last rows won", slices.Equal(read(t, s, tensor.IndexCopy(s, table, 0, at, src)), lasts), true)
	}
}

func TestALongRangeHasEveryStep(t *testing.T) {
	const n, start, step = 100_003, 1 << 40, -7
	s := newScope(t)
	got := expect.Must(tensor.Read[int64](s, tensor.Arange(s, dtype.I64, start, start+n*step, step)))
	expect.Equal(t, "the length", len(got), n)
	for i, v := range got {
		if want := start + int64(i)*step; v != want {
			t.Fatalf("value %d is %d, want %d", i, v, want)
		}
	}
}
