package kernel

import (
	"math"
	"unsafe"
)

// MaxRadix is the largest factor of a length that one pass of an FFT takes.
const MaxRadix = 13

// Butterflies is one pass of Stockham's FFT, on complex values whose imaginary
// parts lie plane bytes after their real ones.
//
// A run is so many values, in vectors of lanes that start hop bytes apart, and
// runs start span bytes apart. For each j < groups, it transforms the runs
// j of src and those k legs on, for k below its radix, value by value. Result k, times
// twiddle j (radix-1) + k-1 unless k is 0, goes to run j radix + k of dst.
// A pass may be cut into calls, so leg is span times all the groups that it has.
// Meanwhile it may prefetch, from ahead, half as many bytes as it reads.
type Butterflies[T Number] func(dst, src, twiddles *T, groups, run, lanes, hop, plane, span, leg int, ahead uintptr)

// Untangle turns the transform Z of h complex values, with Z[h] a copy of Z[0],
// into bins 0 to h of the transform of the 2h real values that they hold. Twiddle
// k is -i exp(-πi k/h) / 2, and there are h/2 + 1 of them, as pairs says.
//
// Each of the values is width numbers, at most a vector. They lie pitch bytes
// apart, back is -pitch, and last is h pitch.
type Untangle[T Number] func(dst, src, twiddles *T, pairs, width, plane, pitch, back, last int)

// Fourier is the kernels of the FFT.
type Fourier[T Number] struct {
	// Inner is indexed by the radix, and is nil for a radix that has no kernel.
	// Final is its form for one group, which has no twiddles. In their place is a real factor for every result.
	Inner, Final [MaxRadix + 1]Butterflies[T]
	Untangle     Untangle[T]
	// Twist multiplies each of some values, laid out as for Untangle, by its own factor.
	Twist func(x, factors *T, points, width, plane, pitch int)
}

func portableFourier[T Number]() (f Fourier[T]) {
	for _, radix := range []int{1, 2, 3, 4, 5, 7, 11, 13} {
		f.Inner[radix], f.Final[radix] = portableButterflies[T](radix, false), portableButterflies[T](radix, true)
	}
	f.Untangle, f.Twist = untangle[T], twist[T]
	return f
}

type complexOf[T Number] struct{ re, im T }

func (a complexOf[T]) plus(b complexOf[T]) complexOf[T] {
	return complexOf[T]{a.re + b.re, a.im + b.im}
}

func (a complexOf[T]) minus(b complexOf[T]) complexOf[T] {
	return complexOf[T]{a.re - b.re, a.im - b.im}
}

func (a complexOf[T]) times(b complexOf[T]) complexOf[T] {
	return complexOf[T]{a.re*b.re - a.im*b.im, a.re*b.im + a.im*b.re}
}

func (a complexOf[T]) scaled(by T) complexOf[T] { return complexOf[T]{a.re * by, a.im * by} }

func (a complexOf[T]) conjugate() complexOf[T] { return complexOf[T]{a.re, -a.im} }

// turned returns -i a.
func (a complexOf[T]) turned() complexOf[T] { return complexOf[T]{a.im, -a.re} }

func loadSplit[T Number](first *T, offset, plane int) complexOf[T] {
	at := unsafe.Add(unsafe.Pointer(first), offset)
	return complexOf[T]{*(*T)(at), *(*T)(unsafe.Add(at, plane))}
}

func storeSplit[T Number](first *T, offset, plane int, v complexOf[T]) {
	at := unsafe.Add(unsafe.Pointer(first), offset)
	*(*T)(at), *(*T)(unsafe.Add(at, plane)) = v.re, v.im
}

func portableButterflies[T Number](radix int, final bool) Butterflies[T] {
	roots := make([]complexOf[T], radix)
	for k := range roots {
		sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(radix))
		roots[k] = complexOf[T]{T(cos), T(sin)}
	}
	return func(dst, src, twiddles *T, groups, run, lanes, hop, plane, span, leg int, _ uintptr) {
		var factors []complexOf[T]
		if !final {
			factors = unsafe.Slice((*complexOf[T])(unsafe.Pointer(twiddles)), groups*(radix-1))
		}
		var v [MaxRadix]complexOf[T]
		for j := range groups {
			for done, vector := 0, 0; done < run; done, vector = done+lanes, vector+hop {
				for lane := range min(lanes, run-done) {
					offset := vector + lane*int(unsafe.Sizeof(*src))
					for k := range radix {
						v[k] = loadSplit(src, offset+j*span+k*leg, plane)
					}
					transform(v[:radix], roots)
					for k, y := range v[:radix] {
						if final {
							y = y.scaled(*twiddles)
						} else if k > 0 && factors[j*(radix-1)+k-1] != (complexOf[T]{1, 0}) {
							y = y.times(factors[j*(radix-1)+k-1])
						}
						storeSplit(dst, offset+(j*radix+k)*span, plane, y)
					}
				}
			}
		}
	}
}

// transform replaces 2, 4 or an odd number of values with their DFT.
func transform[T Number](v, roots []complexOf[T]) {
	switch radix := len(v); radix {
	case 2:
		v[0], v[1] = v[0].plus(v[1]), v[0].minus(v[1])
	case 4:
		a, b, c, d := v[0].plus(v[2]), v[0].minus(v[2]), v[1].plus(v[3]), v[1].minus(v[3]).turned()
		v[0], v[1], v[2], v[3] = a.plus(c), b.plus(d), a.minus(c), b.minus(d)
	default:
		var sums, differences [MaxRadix/2 + 1]complexOf[T]
		first := v[0]
		for k := 1; k <= radix/2; k++ {
			sums[k], differences[k] = v[k].plus(v[radix-k]), v[k].minus(v[radix-k]).turned()
			v[0] = v[0].plus(sums[k])
		}
		for j := 1; j <= radix/2; j++ {
			even, odd := first, complexOf[T]{}
			for k, turn := 1, j; k <= radix/2; k, turn = k+1, turn+j {
				if turn >= radix {
					turn -= radix
				}
				even, odd = even.plus(sums[k].scaled(roots[turn].re)), odd.plus(differences[k].scaled(roots[turn].im))
			}
			v[j], v[radix-j] = even.plus(odd), even.minus(odd)
		}
	}
}

func untangle[T Number](dst, src, twiddles *T, pairs, width, plane, pitch, back, last int) {
	for k, twiddle := range unsafe.Slice((*complexOf[T])(unsafe.Pointer(twiddles)), pairs) {
		for lane := range width {
			offset := lane * int(unsafe.Sizeof(*src))
			low, high := offset+k*pitch, offset+last+k*back
			a, b := loadSplit(src, low, plane), loadSplit(src, high, plane).conjugate()
			even, odd := complexOf[T]{(a.re + b.re) / 2, (a.im + b.im) / 2}, a.minus(b).times(twiddle)
			storeSplit(dst, high, plane, complexOf[T]{even.re - odd.re, odd.im - even.im})
			storeSplit(dst, low, plane, even.plus(odd))
		}
	}
}

func twist[T Number](x, factors *T, points, width, plane, pitch int) {
	for i, factor := range unsafe.Slice((*complexOf[T])(unsafe.Pointer(factors)), points) {
		for lane := range width {
			offset := i*pitch + lane*int(unsafe.Sizeof(*x))
			storeSplit(x, offset, plane, loadSplit(x, offset, plane).times(factor))
		}
	}
}
