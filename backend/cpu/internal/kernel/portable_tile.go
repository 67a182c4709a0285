package kernel

import (
	"unsafe"

	"github.com/weft/weft/dtype"
)

// The portable tile is 2 by 4, which the compiler keeps in registers.
const (
	portableRows  = 2
	portableLanes = 4
)

type vector[T Number] [portableLanes]T

func widen[T Number](format Format, b unsafe.Pointer, to *vector[T]) *vector[T] {
	for i, bits := range (*[portableLanes]uint16)(b) {
		if format == Half {
			to[i] = T(dtype.Float16(bits).Float32())
		} else {
			to[i] = T(dtype.BFloat16(bits).Float32())
		}
	}
	return to
}

func rowOf[T Number](first *T, row, stride, n int) []T {
	return unsafe.Slice((*T)(unsafe.Add(unsafe.Pointer(first), row*stride)), n)
}

func portableTile[T Number](format Format, rows int) Tile[T] {
	return func(k int, a *T, lda int, b unsafe.Pointer, ldb int, c *T, ldc int, add *T, ldadd int, _ uintptr, _ int) {
		sums := multiplyTile(format, rowOf(a, 0, 0, k), rowOf(a, rows-1, lda, k), b, ldb)
		finishTile(sums[:rows], portableLanes, c, ldc, add, ldadd)
	}
}

// finishTile sets the first columns of c to sums + add.
func finishTile[T Number](sums []vector[T], width int, c *T, ldc int, add *T, ldadd int) {
	for row := range sums {
		if add != nil {
			for i, v := range rowOf(add, row, ldadd, width) {
				sums[row][i] += v
			}
		}
		copy(rowOf(c, row, ldc, width), sums[row][:])
	}
}

func portableEdge[T Number](rows int) Tile[T] {
	return func(k int, a *T, lda int, b unsafe.Pointer, ldb int, c *T, ldc int, add *T, ldadd int, _ uintptr, width int) {
		var sums [portableRows]vector[T]
		for row := range rows {
			for i, x := range rowOf(a, row, lda, k) {
				for column, w := range rowOf((*T)(b), i, ldb, width) {
					sums[row][column] += x * w
				}
			}
		}
		finishTile(sums[:rows], width, c, ldc, add, ldadd)
	}
}

func multiplyTile[T Number](format Format, upper, lower []T, b unsafe.Pointer, ldb int) [portableRows]vector[T] {
	var u0, u1, u2, u3, l0, l1, l2, l3 T
	var widened vector[T]
	lower = lower[:len(upper)]
	for i, u := range upper {
		var w *vector[T]
		if at := unsafe.Add(b, i*ldb); format == Native {
			w = (*vector[T])(at)
		} else {
			w = widen(format, at, &widened)
		}
		l := lower[i]
		u0, u1, u2, u3 = u0+u*w[0], u1+u*w[1], u2+u*w[2], u3+u*w[3]
		l0, l1, l2, l3 = l0+l*w[0], l1+l*w[1], l2+l*w[2], l3+l*w[3]
	}
	return [portableRows]vector[T]{{u0, u1, u2, u3}, {l0, l1, l2, l3}}
}

func portableDot[T Number](format Format) Dot[T] {
	return func(k int, a *T, _ int, b unsafe.Pointer, ldb int, c *T, _, groups int) {
		for column := range groups * DotColumns {
			unsafe.Slice(c, column+1)[column] = dot(format, unsafe.Slice(a, k), unsafe.Add(b, column*ldb))
		}
	}
}

func dot[T Number](format Format, a []T, b unsafe.Pointer) T {
	var s0, s1, s2, s3 T
	var widened vector[T]
	for done := 0; done < len(a); done += portableLanes {
		i := min(done, len(a)-portableLanes) // the last vector may overlap the one before
		var w *vector[T]
		if format == Native {
			w = (*vector[T])(unsafe.Add(b, uintptr(i)*unsafe.Sizeof(s0)))
		} else {
			w = widen(format, unsafe.Add(b, 2*i), &widened)
		}
		x := (*vector[T])(a[i:])
		if i == done {
			s0, s1, s2, s3 = s0+x[0]*w[0], s1+x[1]*w[1], s2+x[2]*w[2], s3+x[3]*w[3]
			continue
		}
		for lane := done - i; lane < portableLanes; lane++ {
			s0 += x[lane] * w[lane]
		}
	}
	return (s0 + s1) + (s2 + s3)
}
