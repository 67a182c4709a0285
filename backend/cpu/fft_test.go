package cpu_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"testing"

	"github.com/weft/weft/tensor"
)

// These lengths take several calls for each pass, a chirp, or both, which is too long for a whole reference.
func TestRealTransformsOfAnyLengthGiveTheirSumsAndInvert(t *testing.T) {
	for _, size := range [][2]int{{1, 3 << 15}, {1, 2 * 9001}, {2, 9001}, {1, 16875}, {9, 19}, {9, 45}, {9, 2 * 23}, {5, 1}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			s, rows, n := newScope(t), size[0], size[1]
			x := tensor.Normal(s, rows, n)
			spectrum := tensor.RFFT(s, x)
			values, bins := read(t, s, x), read(t, s, tensor.Select(s, spectrum, 0, rows-1))
			for _, k := range []int{0, n / 7, n / 3, n / 2} {
				var want complex128
				for j, v := range values[(rows-1)*n:] {
					want += cmplx.Rect(float64(v), -2*math.Pi*float64(j*k%n)/float64(n))
				}
				if got := complex(float64(bins[2*k]), float64(bins[2*k+1])); !(cmplx.Abs(got-want) <= 3e-6*math.Sqrt(float64(n))) {
					t.Errorf("bin %d is %v, want %v", k, got, want)
				}
			}
			for i, got := range read(t, s, tensor.IRFFT(s, spectrum, n)) {
				if !(math.Abs(float64(got-values[i])) <= 1e-5) {
					t.Fatalf("value %d comes back as %v, not %v", i, got, values[i])
				}
			}
		})
	}
}

// A product of two factors has one in an inner pass and one in the final pass.
func TestEveryPairOfRadicesGivesTheSums(t *testing.T) {
	radices := []int{2, 3, 4, 5, 7, 8, 11, 13}
	for i, p := range radices {
		for _, q := range radices[i:] {
			for _, rows := range []int{1, 19} {
				s, n := newScope(t), p*q
				z := tensor.Normal(s, rows, n, 2)
				values, bins := read(t, s, z), read(t, s, tensor.FFT(s, z))
				for at := range rows * n {
					var want complex128
					for j, row := 0, values[at/n*n*2:]; j < n; j++ {
						want += complex(float64(row[2*j]), float64(row[2*j+1])) * cmplx.Rect(1, -2*math.Pi*float64(j*at%n)/float64(n))
					}
					if got := complex(float64(bins[2*at]), float64(bins[2*at+1])); !(cmplx.Abs(got-want) <= 1e-6*math.Sqrt(float64(n))) {
						t.Fatalf("%d rows of %d by %d points: bin %d is %v, want %v", rows, p, q, at, got, want)
					}
				}
			}
		}
	}
}
