package kernel

import (
	"math"
	"slices"
	"unsafe"
)

// WindowKind is how a Window combines its taps.
type WindowKind int

// The kinds.
const (
	// Mixing sums each tap, one value, times a row of b: a convolution.
	Mixing WindowKind = iota
	// Paired is Mixing for words of Pairs, in a and in b. It can be used only where those tiles can.
	Paired
	// Lanewise sums each tap, which has a value for each column, times a row of b: a depthwise one.
	Lanewise
	// Uniform sums such taps, each times one value of b: a convolution whose lanes are pixels.
	Uniform
	// Greatest takes the greatest of such taps and of the partial result, or NaN, and ignores b and the other terms.
	Greatest
	// Place is Greatest with no partial result. It also stores, where the residual would be read, the value
	// in b, which is dense and starts with zero, of the first tap that is NaN, or else of the first greatest.
	Place
	windowKinds
)

// PlaceRows is the height of the tiles of Place.
const PlaceRows = 2

// Window is a Tile whose left operand is gathered: row r has its k taps at
// a + aRows[r] + taps[i], and its result at c + cRows[r]. Offsets are in bytes.
// It adds a bias for each column, and a partial sum and a residual that lie as
// c does, any of which may be nil, and stores nothing less than floor. Rows may repeat.
// The first two kinds prefetch as a Tile does. The others go on through the tables for so many strips
// of rows. For them ahead is a table of step more taps, which they only prefetch.
type Window[T Number] func(k int, taps *int, a *T, aRows *int, b *T, ldb int, c *T, cRows *int, bias, partial, residual *T, floor T, strips int, ahead uintptr, step int)

// Route is the adjoint of Greatest for one window of n columns, which are whole
// vectors. It adds each dy to dx at the first tap where x is NaN or equals y.
// The taps of x and of dx have a table each.
type Route[T Number] func(k int, taps, dxTaps *int, x, dx, y, dy *T, n int)

// AddPlaces adds start to each of n results of Place, which are whole vectors.
type AddPlaces[T Number] func(dst *int64, steps *T, n int, start int64)

// Squares is a row of squares, each of whose elements is a run of values. Its strides are in bytes.
type Squares struct {
	First              *float32
	Down, Across, Next int
}

// Transform is the assembly behind Apply.
type Transform func(dst *float32, dstDown, dstAcross, dstNext int, src *float32, srcDown, srcAcross, srcNext, count, n int, work, bias *float32, floor float32) float32

// Apply maps so many squares of runs of n values, which are whole vectors. work has room for 36 vectors.
func (t Transform) Apply(dst, src Squares, count, n int, work, bias *float32, floor float32) (probe float32) {
	return t(dst.First, dst.Down, dst.Across, dst.Next, src.First, src.Down, src.Across, src.Next, count, n, work, bias, floor)
}

// Winograd holds the transforms that turn the convolution of a 6×6 Image into 36 products: with 3×3 Weights
// for a 4×4 Result, or with a 4×4 Gradient for the 3×3 that are Learnt. Those two return NaN if a value
// is not finite, and Result alone reads bias and floor. It is empty without assembly, where Window is faster.
var Winograd struct{ Image, Weights, Gradient, Result, Learnt Transform }

func past[T any](first *T, bytes int) *T { return (*T)(unsafe.Add(unsafe.Pointer(first), bytes)) }

func vectorAt[T Number](first *T, bytes int) *vector[T] {
	return (*vector[T])(unsafe.Add(unsafe.Pointer(first), bytes))
}

func portableWindow[T Number](kind WindowKind, rows int) Window[T] {
	return func(k int, taps *int, a *T, aRows *int, b *T, ldb int, c *T, cRows *int, bias, partial, residual *T, floor T, strips int, _ uintptr, _ int) {
		offsets := unsafe.Slice(taps, k)
		for strip := range strips {
			from, to := unsafe.Slice(aRows, strips*rows)[strip*rows:], unsafe.Slice(cRows, strips*rows)[strip*rows:]
			var sums [portableRows]vector[T]
			if kind == Mixing {
				sums = mixTaps(offsets, a, from[0], from[rows-1], b, ldb)
			}
			for row := range rows {
				switch kind {
				case Mixing:
				case Paired:
					sums[row] = pairTaps[T](offsets, unsafe.Pointer(past(a, from[row])), unsafe.Pointer(b), ldb)
				case Place:
					sums[row], *vectorAt(residual, to[row]) = placeTaps(offsets, a, from[row], b)
					continue
				default:
					sums[row] = laneTaps(kind, offsets, a, from[row], b, ldb)
				}
				if kind == Greatest {
					sums[row].raise(partial, to[row])
					continue
				}
				sums[row].add(partial, to[row])
				sums[row].add(bias, 0)
				sums[row].add(residual, to[row])
			}
			for row := range rows {
				for i, v := range sums[row] {
					vectorAt(c, to[row])[i] = max(v, floor)
				}
			}
		}
	}
}

func pairTaps[T Number](taps []int, a, b unsafe.Pointer, ldb int) (sums vector[T]) {
	for i, tap := range taps {
		for column, w := range wordsOf[pair](b, i, ldb, portableLanes) {
			sums[column] += T(w.dot(*(*pair)(unsafe.Add(a, tap))))
		}
	}
	return sums
}

func placeTaps[T Number](taps []int, a *T, row int, b *T) (values, places vector[T]) {
	values = laneTaps(Greatest, taps, a, row, nil, 0)
	for lane, greatest := range values {
		places[lane] = unsafe.Slice(b, len(taps))[slices.IndexFunc(taps, func(tap int) bool {
			v := vectorAt(a, row+tap)[lane]
			return v == greatest || math.IsNaN(float64(v))
		})]
	}
	return values, places
}

func addPlaces[T Number](dst *int64, steps *T, n int, start int64) {
	places := unsafe.Slice(dst, n)
	for i, step := range unsafe.Slice(steps, n) {
		places[i] = start + int64(step)
	}
}

func (v *vector[T]) add(term *T, bytes int) {
	for i := 0; term != nil && i < len(v); i++ {
		v[i] += vectorAt(term, bytes)[i]
	}
}

func (v *vector[T]) raise(term *T, bytes int) {
	for i := 0; term != nil && i < len(v); i++ {
		v[i] = max(v[i], vectorAt(term, bytes)[i])
	}
}

func mixTaps[T Number](taps []int, a *T, upper, lower int, b *T, ldb int) [portableRows]vector[T] {
	var u0, u1, u2, u3, l0, l1, l2, l3 T
	for i, tap := range taps {
		u, l, w := *past(a, upper+tap), *past(a, lower+tap), vectorAt(b, i*ldb)
		u0, u1, u2, u3 = u0+u*w[0], u1+u*w[1], u2+u*w[2], u3+u*w[3]
		l0, l1, l2, l3 = l0+l*w[0], l1+l*w[1], l2+l*w[2], l3+l*w[3]
	}
	return [portableRows]vector[T]{{u0, u1, u2, u3}, {l0, l1, l2, l3}}
}

func laneTaps[T Number](kind WindowKind, taps []int, a *T, row int, b *T, ldb int) vector[T] {
	var s0, s1, s2, s3 T
	if kind == Greatest {
		s0 = T(math.Inf(-1))
		s1, s2, s3 = s0, s0, s0
	}
	for i, tap := range taps {
		switch x := vectorAt(a, row+tap); kind {
		case Greatest:
			s0, s1, s2, s3 = max(s0, x[0]), max(s1, x[1]), max(s2, x[2]), max(s3, x[3])
		case Uniform:
			w := *past(b, i*ldb)
			s0, s1, s2, s3 = s0+x[0]*w, s1+x[1]*w, s2+x[2]*w, s3+x[3]*w
		default:
			w := vectorAt(b, i*ldb)
			s0, s1, s2, s3 = s0+x[0]*w[0], s1+x[1]*w[1], s2+x[2]*w[2], s3+x[3]*w[3]
		}
	}
	return vector[T]{s0, s1, s2, s3}
}

func route[T Number](k int, taps, dxTaps *int, x, dx, y, dy *T, n int) {
	for i, greatest := range unsafe.Slice(y, n) {
		column := i * int(unsafe.Sizeof(greatest))
		for at, tap := range unsafe.Slice(taps, k) {
			if v := *past(x, tap+column); v == greatest || math.IsNaN(float64(v)) {
				*past(dx, unsafe.Slice(dxTaps, k)[at]+column) += *past(dy, column)
				break
			}
		}
	}
}
