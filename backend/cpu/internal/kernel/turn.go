package kernel

import "unsafe"

// Turn takes each of n pairs (a, b), in so many rows of x, to (a c - b s, a s + b c), where c is its
// cosine and s is direction times its sine. Rows are so many bytes apart. It may work in place.
type Turn[T Number] func(dst *T, ldd int, x *T, ldx int, cos *T, ldc int, sin *T, lds, rows, n int, direction T)

// Turns has a Turn for each way that pairs lie.
type Turns[T Number] struct {
	// Halves pairs value i with i+n, and Neighbours 2i with 2i+1.
	Halves, Neighbours Turn[T]
	// Complex is Neighbours for one table, in which each sine is just after its cosine.
	Complex Turn[T]
}

func portableTurns[T Number]() Turns[T] {
	return Turns[T]{portableTurn[T](1, 1), portableTurn[T](2, 1), portableTurn[T](2, 2)}
}

// portableTurn returns the Turn whose pairs start a step apart, as do the values of its tables.
func portableTurn[T Number](step, tableStep int) Turn[T] {
	return func(dst *T, ldd int, x *T, ldx int, cos *T, ldc int, sin *T, lds, rows, n int, direction T) {
		partner, entries := 1, (n-1)*tableStep+1
		if step == 1 {
			partner = n
		}
		for row := range rows {
			to, from := unsafe.Slice(past(dst, row*ldd), 2*n), unsafe.Slice(past(x, row*ldx), 2*n)
			cosines, sines := unsafe.Slice(past(cos, row*ldc), entries), unsafe.Slice(past(sin, row*lds), entries)
			for i := range n {
				a, b, c, s := from[i*step], from[i*step+partner], cosines[i*tableStep], sines[i*tableStep]*direction
				to[i*step], to[i*step+partner] = a*c-b*s, a*s+b*c
			}
		}
	}
}
