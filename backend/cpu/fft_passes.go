package cpu

import (
	"math"
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
)

// A transformer computes the FFT of a number of complex points, and keeps its
// tables while that stays the same. It runs Stockham's algorithm, which needs no
// reordering pass. A length with a large prime factor becomes a circular
// convolution with a chirp, of a padded length that has none (Bluestein's algorithm).
type transformer[T kernel.Number] struct {
	*engine[T]
	points, padded int
	passes         []fourierPass[T]
	// chirp is empty if there is no padding. The filter is the transform of its conjugate.
	chirp, filter []T
	untangling    [2][]T // for a Spectrum, and for its inverse
	// scale multiplies the result, and one any other transform on the way to it.
	scale, one T
}

type fourierPass[T kernel.Number] struct {
	radix, groups int
	twiddles      []T
}

// radices are in the order of preference. The first few are the fastest.
var radices = []int{8, 4, 2, 3, 5, 7, 11, kernel.MaxRadix}

func isProductOf(n int, factors []int) bool {
	for _, factor := range factors {
		for n%factor == 0 {
			n /= factor
		}
	}
	return n == 1
}

// roots returns n complex numbers of a size, or fewer if the instruction is cancelled. Angles are in half turns.
func (t *transformer[T]) roots(n int, size float64, angle func(i int) float64) []T {
	values := make([]T, 0, 2*n)
	for i := 0; i < n && (i%rowChunk != 0 || t.goesOn(i, n)); i++ {
		sin, cos := math.Sincos(math.Pi * angle(i))
		values = append(values, T(size*cos), T(size*sin))
	}
	return values
}

// prepare makes the tables, and reports whether it got to finish.
func (t *transformer[T]) prepare(e *engine[T], points int, untangles bool) bool {
	if points != t.points {
		*t = transformer[T]{engine: e, points: points, padded: points, one: 1}
		if !isProductOf(points, radices) {
			for t.padded = roundUp(2*points-1, 16); !isProductOf(t.padded, radices[:5]); {
				t.padded += 16
			}
		}
		if t.factor(); t.padded > points && t.failure.Load() == nil {
			t.makeChirp()
		}
	}
	for i, sign := range [2]float64{-1, 1} {
		if untangles && t.untangling[i] == nil {
			t.untangling[i] = t.roots(points/2+1, 0.5, func(k int) float64 { return sign * (float64(k)/float64(points) + 0.5) })
		}
	}
	if t.failure.Load() != nil {
		t.points = 0
	}
	return t.points > 0
}

func (t *transformer[T]) factor() {
	n := t.padded
	if n == 1 { // which is only scaled
		t.passes = []fourierPass[T]{{radix: 1, groups: 1}}
	}
	for _, radix := range radices {
		for ; n%radix == 0 && t.kernels.Fourier.Inner[radix] != nil; n /= radix {
			twiddles := t.roots(n/radix*(radix-1), 1, func(i int) float64 { return -2 * float64(i/(radix-1)*(i%(radix-1)+1)) / float64(n) })
			t.passes = append(t.passes, fourierPass[T]{radix, n / radix, twiddles})
		}
	}
}

func (t *transformer[T]) makeChirp() {
	n, m := t.points, t.padded
	t.chirp = t.roots(n, 1, func(j int) float64 { return -float64(j*j%(2*n)) / float64(n) })
	w := workspace[T]{values: make([]T, 2*m), spare: make([]T, 2*m), width: 1, pitch: 1, plane: m}
	for j := range len(t.chirp) / 2 {
		for _, at := range [2]int{j, (m - j) % m} {
			w.values[at], w.values[m+at] = t.chirp[2*j]/T(m), -t.chirp[2*j+1]/T(m)
		}
	}
	t.runPasses(&w, false, &t.one)
	for j := range m {
		w.spare[2*j], w.spare[2*j+1] = w.values[j], w.values[m+j]
	}
	t.filter = w.spare
}

// A workspace holds the points of some transforms, and as much again for a pass to write.
type workspace[T kernel.Number] struct {
	values, spare []T
	// width is how many transforms there are. The real parts of successive
	// points are pitch numbers apart, and the imaginary parts are plane after them.
	width, pitch, plane int
	// wanted is memory that will be needed next. Passes keep to the cache, so they fetch it as they go.
	wanted [2]region
}

// A region is so many bytes of memory.
type region struct {
	first uintptr
	bytes int
}

// fetch returns the address from which a kernel is to prefetch so many bytes.
func (w *workspace[T]) fetch(bytes int) uintptr {
	for i := range w.wanted {
		if next := w.wanted[i]; next.bytes > 0 {
			w.wanted[i] = region{next.first + uintptr(bytes), next.bytes - bytes}
			return next.first
		}
	}
	return uintptr(unsafe.Pointer(&w.values[0]))
}

// parts returns where a kernel finds the first real part, and the bytes from there to the imaginary one.
// With the two exchanged, a transform is its own inverse.
func (w *workspace[T]) parts(exchanged bool) (first, plane int) {
	if plane = w.plane * int(unsafe.Sizeof(T(0))); exchanged {
		return w.plane, -plane
	}
	return 0, plane
}

// erase sets the points from lo to hi to zero.
func (w *workspace[T]) erase(lo, hi int) {
	for ; lo < hi; lo += rowChunk {
		span := (chunk(lo, hi)-1)*w.pitch + w.width
		clear(w.values[lo*w.pitch:][:span])
		clear(w.values[lo*w.pitch+w.plane:][:span])
	}
}

// transform leaves its result in w.values.
func (t *transformer[T]) transform(w *workspace[T], inverse bool) {
	if t.chirp == nil {
		t.runPasses(w, inverse, &t.scale)
		return
	}
	t.twist(w, t.chirp, inverse)
	w.erase(t.points, t.padded)
	t.runPasses(w, inverse, &t.one)
	t.twist(w, t.filter, inverse)
	t.runPasses(w, !inverse, &t.scale)
	t.twist(w, t.chirp, inverse)
}

func (t *transformer[T]) twist(w *workspace[T], factors []T, exchanged bool) {
	first, plane := w.parts(exchanged)
	for lo, n := 0, len(factors)/2; t.goesOn(lo, n); lo += rowChunk {
		t.kernels.Fourier.Twist(&w.values[first+lo*w.pitch], &factors[2*lo], chunk(lo, n), w.width, plane, t.dtype.Bytes(w.pitch))
	}
}

func (t *transformer[T]) runPasses(w *workspace[T], inverse bool, scale *T) {
	k, lanes, size := &t.kernels.Fourier, t.kernels.Lanes, t.dtype.Size()
	first, plane := w.parts(inverse)
	stride := 1
	for i := 0; i < len(t.passes) && t.failure.Load() == nil; i++ {
		// One call takes several groups, or a part of one.
		pass, span, most := &t.passes[i], stride*w.pitch, max(rowChunk/stride, 1)
		for group := 0; t.goesOn(group, pass.groups); group += most {
			butterflies, twiddles, groups := k.Final[pass.radix], scale, min(most, pass.groups-group)
			if pass.groups > 1 {
				butterflies, twiddles = k.Inner[pass.radix], &pass.twiddles[2*group*(pass.radix-1)]
			}
			for lo := 0; t.goesOn(lo, stride); lo += rowChunk {
				at, run := first+lo*w.pitch, chunk(lo, stride)*w.width
				butterflies(&w.spare[at+group*pass.radix*span], &w.values[at+group*span], twiddles, groups, run,
					lanes, lanes/w.width*w.pitch*size, plane, span*size, pass.groups*span*size, w.fetch(groups*run*pass.radix*size))
			}
		}
		w.values, w.spare, stride = w.spare, w.values, stride*pass.radix
	}
}

// untangle goes between the transform of real values and that of half as many complex ones.
func (t *transformer[T]) untangle(w *workspace[T], twiddles []T) {
	_, plane := w.parts(false)
	pitch := t.dtype.Bytes(w.pitch)
	for lo, n := 0, len(twiddles)/2; t.goesOn(lo, n); lo += rowChunk {
		t.kernels.Fourier.Untangle(&w.spare[lo*w.pitch], &w.values[lo*w.pitch], &twiddles[2*lo], chunk(lo, n), w.width, plane, pitch, -pitch, (t.points-2*lo)*pitch)
	}
	w.values, w.spare = w.spare, w.values
}
