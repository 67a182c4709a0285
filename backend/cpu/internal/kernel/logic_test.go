package kernel

import "testing"

func TestLogicTakesAnyByteButZeroForTrue(t *testing.T) {
	var a, b []byte
	for i := range 4*256 + 7 {
		a, b = append(a, byte(i/4*(i%2))), append(b, byte((i/4+100)*(i/2%2)))
	}
	eachSet(t, func(t *testing.T) {
		for bits := range byte(16) {
			got := make([]byte, len(a))
			Logic(got, a, b, [4]byte{bits & 1, bits >> 1 & 1, bits >> 2 & 1, bits >> 3})
			for i := range got {
				if want := bits >> (min(a[i], 1) + 2*min(b[i], 1)) & 1; got[i] != want {
					t.Fatalf("table %04b of %d and %d: got %d", bits, a[i], b[i], got[i])
				}
			}
		}
	})
}
