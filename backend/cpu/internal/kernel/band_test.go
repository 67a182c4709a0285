//go:build unix

package kernel

import (
	"math"
	"runtime/debug"
	"slices"
	"testing"
	"unsafe"

	"github.com/weft/weft/formula"
)

// A trial is operands that end at a fence: matrices with a gap between their rows, and vectors.
type trial[T Number] struct {
	rows, n, pitch     int
	dst, x, grad       *T
	totals, each       *T // a value for each row
	sums, other, gamma *T // a value for each column
}

// rowKernels returns a call of each kernel that takes rows, by name.
func rowKernels[T Number](k *Set[T]) map[string]func(c trial[T]) {
	b := &k.Band
	calls := map[string]func(c trial[T]){
		"Add":  func(c trial[T]) { k.Map[formula.OpAdd](c.sums, c.other, c.gamma, nil, c.n, 0, nil) },
		"Find": func(c trial[T]) { *c.totals = T(k.Find(c.gamma, c.n, 3) + 100*k.Find(c.gamma, c.n, -1)) },
		"FindDown": func(c trial[T]) {
			clear(unsafe.Slice(c.sums, c.n))
			b.Down[formula.OpMax](c.sums, c.x, c.pitch, c.rows, c.n)
			b.FindDown(c.sums, c.x, c.pitch, c.rows, c.n)
		},
		"rows": func(c trial[T]) { *c.totals = k.Sum(c.gamma, c.n) + 3*k.Max(c.gamma, c.n) + k.Min(c.gamma, c.n) },
	}
	for _, op := range []formula.Op{formula.OpAdd, formula.OpMul, formula.OpMin, formula.OpMax} {
		calls["Along "+op.String()] = func(c trial[T]) { b.Along[op](c.totals, c.x, c.pitch, c.rows, c.n) }
		calls["Down "+op.String()] = func(c trial[T]) { b.Down[op](c.sums, c.x, c.pitch, c.rows, c.n) }
		if b.Running[op] != nil {
			calls["Running "+op.String()] = func(c trial[T]) {
				totals := slices.Repeat([]Total{NoTotal[T](op)}, c.n+MaxLanes)
				for range 2 {
					b.Running[op](&totals[0], c.dst, c.pitch, c.x, c.pitch, c.rows, c.n)
				}
			}
		}
	}
	if isInteger[T]() {
		return calls
	}
	calls["Twist"] = func(c trial[T]) {
		width := min(c.n, F32.Lanes)
		k.Fourier.Twist(startOf(c.x, c.pitch, c.rows-2), c.totals, 1, width, c.pitch, 0)
	}
	calls["SquaresDown"] = func(c trial[T]) { b.SquaresDown(c.sums, c.x, c.pitch, c.rows, c.n, c.gamma) }
	calls["Squares"] = func(c trial[T]) { b.Squares(c.totals, c.x, c.pitch, c.rows, c.n, c.each) }
	calls["Exps"] = func(c trial[T]) { b.Exps(c.totals, c.dst, c.pitch, c.x, c.pitch, c.rows, c.n, c.each, 64) }
	calls["Rescale"] = func(c trial[T]) { b.Rescale(c.dst, c.pitch, c.x, c.pitch, c.rows, c.n, c.each, c.totals, c.each) }
	calls["Normalise"] = func(c trial[T]) {
		b.Normalise(c.dst, c.pitch, c.x, c.pitch, c.rows, c.n, c.each, c.totals, c.gamma, c.other, 0)
	}
	calls["NormSums"] = func(c trial[T]) { k.NormSums(c.totals, c.sums, c.other, c.x, c.grad, c.gamma, c.n, 0, 1, 2) }
	calls["NormSlope"] = func(c trial[T]) { k.NormSlope(c.sums, c.other, c.grad, c.gamma, c.n, 0, 1, 2, 3, 4) }
	return calls
}

func checkRowKernels[T Number](t *testing.T, set *Set[T], within float64) {
	const rows = 3
	twins, size := rowKernels(new(portable[T]())), int(unsafe.Sizeof(T(0)))
	var memory [8][]T
	for i := range memory {
		memory[i] = fenced(t, 500, func(float32) T { return 0 })
	}
	run := func(call func(trial[T]), n int) []T {
		last := func(i, count int) *T {
			values := memory[i][len(memory[i])-count:]
			for at := range values {
				values[at] = T((at*7+i*3)%4 + 1)
			}
			return &values[0]
		}
		whole := rows*(n+1) - 1
		call(trial[T]{rows, n, (n + 1) * size, last(0, whole), last(1, whole), last(2, whole), last(3, rows), last(4, rows), last(5, n), last(6, n), last(7, n)})
		return slices.Concat(memory[:]...)
	}
	for name, call := range rowKernels(set) {
		for n := 1; n <= 6*F32.Lanes; n += 1 + n/F32.Lanes*2 {
			got, want := run(call, n), run(twins[name], n)
			for i, w := range want {
				if got[i] != w && !(math.Abs(float64(got[i]-w)) <= within*math.Abs(float64(w))) {
					t.Fatalf("%s on %d of %T: operand %d has %v, want %v", name, n, w, i/500, got[i], w)
				}
			}
		}
	}
}

func TestRowKernelsAgreeWithTheirTwinsAndStayInBounds(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		checkRowKernels(t, &F32, 1e-6)
		checkRowKernels(t, &F64, 1e-14)
		checkRowKernels(t, &I64, 0)
	})
}
