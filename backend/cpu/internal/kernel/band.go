package kernel

import (
	"math"
	"unsafe"

	"github.com/weft/weft/formula"
)

// Band is the kernels that take several rows of n values at once. Strides are in
// bytes between rows, and every other array has a value for each row unless it says otherwise.
type Band[T Number] struct {
	// Along stores the total of each row, and Down combines that of each column with
	// what it holds. They are indexed by the op that combines: Add, Mul, Min or Max.
	Along, Down [formula.NumOps]func(totals, x *T, ldx, rows, n int)
	// FindDown replaces a value for each column with the first row that has it or NaN, of which there is one.
	FindDown func(values, x *T, ldx, rows, n int)
	// Running is Down that stores every step, for Add and Mul. There are totals
	// for a whole number of vectors. RunningFew is the form for less than one.
	Running, RunningFew [formula.NumOps]func(totals *Total, dst *T, ldd int, x *T, ldx, rows, n int)
	// Squares stores the sum of (x - centre)² along each row. SquaresDown has a centre for each column, and adds to its total.
	Squares, SquaresDown func(totals, x *T, ldx, rows, n int, centres *T)
	// Exps is ExpSum for each row. It prefetches from so many bytes ahead of x.
	Exps func(totals, dst *T, ldd int, x *T, ldx, rows, n int, shifts *T, ahead int)
	// Rescale sets dst = (x - centre) scale + offset.
	Rescale func(dst *T, ldd int, x *T, ldx, rows, n int, centres, scales, offsets *T)
	// Normalise is Set.Normalise for each row, with the same gamma and beta.
	Normalise func(dst *T, ldd int, x *T, ldx, rows, n int, centres, scales, gamma, beta *T, splats Splats)
}

// Total is the bits of a running total: a float64 for both floating types, as
// PyTorch has it on the CPU, or an int64.
type Total uint64

// NoTotal returns the running total of no values of T, under Add or Mul.
func NoTotal[T Number](op formula.Op) Total {
	switch {
	case isInteger[T]() && op == formula.OpAdd:
		return 0
	case isInteger[T]():
		return 1
	case op == formula.OpAdd:
		return 1 << 63 // minus zero, which keeps the sign of a first zero
	}
	return Total(math.Float64bits(1))
}

func startOf[T Number](first *T, stride, row int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(first), row*stride))
}

func portableBand[T Number]() Band[T] {
	b := Band[T]{FindDown: findDown[T], Squares: squares[T], SquaresDown: squaresDown[T], Exps: exps[T], Rescale: rescale[T], Normalise: normaliseRows[T]}
	for op, reduce := range map[formula.Op]func(*T, int) T{formula.OpAdd: sum[T], formula.OpMul: prod[T], formula.OpMin: least[T], formula.OpMax: greatest[T]} {
		b.Along[op] = func(totals, x *T, ldx, rows, n int) {
			for row := range rows {
				unsafe.Slice(totals, rows)[row] = reduce(startOf(x, ldx, row), n)
			}
		}
		b.Down[op] = func(totals, x *T, ldx, rows, n int) {
			var room [128]T
			for lo := 0; lo < n; lo += len(room) {
				part := room[:min(len(room), n-lo)]
				rowAt := func(row int) []T { return unsafe.Slice(startOf(x, ldx, row), n)[lo:] }
				copy(part, rowAt(0))
				for row := 1; row < rows; row++ {
					pairwise(op, part, operandOf(&part[0], 0), operandOf(&rowAt(row)[0], 0))
				}
				total := unsafe.Slice(totals, n)[lo:][:len(part)]
				pairwise(op, total, operandOf(&total[0], 0), operandOf(&part[0], 0))
			}
		}
	}
	for _, op := range []formula.Op{formula.OpAdd, formula.OpMul} {
		if b.Running[op] = running[float64, T](op); isInteger[T]() {
			b.Running[op] = running[int64, T](op)
		}
	}
	b.RunningFew = b.Running
	return b
}

func running[Wide, T Number](op formula.Op) func(*Total, *T, int, *T, int, int, int) {
	return func(totals *Total, dst *T, ldd int, x *T, ldx, rows, n int) {
		wide := unsafe.Slice((*Wide)(unsafe.Pointer(totals)), n)
		for i, total := range wide {
			wide[i] = runDown(total, &unsafe.Slice(dst, n)[i], ldd, &unsafe.Slice(x, n)[i], ldx, rows, op == formula.OpAdd)
		}
	}
}

// runDown takes one column. It is apart so that its loop stays in registers.
//
//go:noinline
func runDown[Wide, T Number](total Wide, dst *T, ldd int, x *T, ldx, rows int, adds bool) Wide {
	for to, from := unsafe.Pointer(dst), unsafe.Pointer(x); ; to, from = unsafe.Add(to, ldd), unsafe.Add(from, ldx) {
		if v := Wide(*(*T)(from)); adds {
			total += v
		} else {
			total *= v
		}
		*(*T)(to) = T(total)
		if rows--; rows == 0 {
			return total
		}
	}
}

func findDown[T Number](values, x *T, ldx, rows, n int) {
	for i, wanted := range unsafe.Slice(values, n) {
		for row := rows - 1; row >= 0; row-- {
			if v := unsafe.Slice(startOf(x, ldx, row), n)[i]; v == wanted || isNaN(v) {
				unsafe.Slice(values, n)[i] = T(row)
			}
		}
	}
}

func squaresDown[T Number](totals, x *T, ldx, rows, n int, centres *T) {
	for i, centre := range unsafe.Slice(centres, n) {
		var sum T
		for row := range rows {
			distance := unsafe.Slice(startOf(x, ldx, row), n)[i] - centre
			sum += distance * distance
		}
		unsafe.Slice(totals, n)[i] += sum
	}
}

func squares[T Number](totals, x *T, ldx, rows, n int, centres *T) {
	for row, centre := range unsafe.Slice(centres, rows) {
		var total float64
		for _, v := range unsafe.Slice(startOf(x, ldx, row), n) {
			total += float64(v-centre) * float64(v-centre)
		}
		unsafe.Slice(totals, rows)[row] = T(total)
	}
}

func exps[T Number](totals, dst *T, ldd int, x *T, ldx, rows, n int, shifts *T, _ int) {
	for row, shift := range unsafe.Slice(shifts, rows) {
		unsafe.Slice(totals, rows)[row] = expSum(startOf(dst, ldd, row), startOf(x, ldx, row), n, shift)
	}
}

func rescale[T Number](dst *T, ldd int, x *T, ldx, rows, n int, centres, scales, offsets *T) {
	for row, centre := range unsafe.Slice(centres, rows) {
		one := T(1)
		normalise(startOf(dst, ldd, row), startOf(x, ldx, row), &one, &unsafe.Slice(offsets, rows)[row], n, 0b11, centre, unsafe.Slice(scales, rows)[row])
	}
}

func normaliseRows[T Number](dst *T, ldd int, x *T, ldx, rows, n int, centres, scales, gamma, beta *T, splats Splats) {
	for row, centre := range unsafe.Slice(centres, rows) {
		normalise(startOf(dst, ldd, row), startOf(x, ldx, row), gamma, beta, n, splats, centre, unsafe.Slice(scales, rows)[row])
	}
}
