package backend_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/backend"
)

func layout(shape, strides []int) *backend.Layout {
	l := &backend.Layout{Rank: len(shape)}
	copy(l.Shape[:], shape)
	copy(l.Strides[:], strides)
	return l
}

func TestLayoutsMeasureThemselves(t *testing.T) {
	for _, c := range []struct {
		name                           string
		shape, strides                 []int
		length, span, last, lastStride int
		dense                          bool
	}{
		{"scalar", nil, nil, 1, 1, 1, 1, true},
		{"rows", []int{2, 3}, []int{3, 1}, 6, 6, 3, 1, true},
		{"transposed", []int{3, 2}, []int{1, 3}, 6, 6, 2, 3, false},
		{"sliced", []int{2, 2}, []int{5, 1}, 4, 7, 2, 1, false},
		{"broadcast", []int{4, 3}, []int{0, 1}, 12, 3, 3, 1, false},
		{"axes of one", []int{1, 3, 1}, []int{99, 1, 7}, 3, 3, 1, 1, true},
		{"empty", []int{3, 0}, []int{9, 4}, 0, 0, 0, 1, true},
		{"past 32 bits", []int{1 << 20, 1 << 20}, []int{1 << 20, 1}, 1 << 40, 1 << 40, 1 << 20, 1, true},
	} {
		l := layout(c.shape, c.strides)
		last, lastStride := l.Last()
		if l.Len() != c.length || l.Span() != c.span || l.IsDense() != c.dense || last != c.last || lastStride != c.lastStride {
			t.Errorf("%s: Len %d, Span %d, IsDense %v, Last %d and %d", c.name, l.Len(), l.Span(), l.IsDense(), last, lastStride)
		}
		if l.IsCrossed() != (c.name == "transposed") {
			t.Errorf("%s: IsCrossed %v", c.name, l.IsCrossed())
		}
		if l.MakeDense(); !l.IsDense() || l.Span() != c.length || !slices.Equal(l.Dims(), c.shape) {
			t.Errorf("%s: MakeDense gave %+v", c.name, l)
		}
	}
}

// nested lists the offsets of two operands as nested for statements would visit them.
func nested(shape, a, b []int) [][2]int {
	visits := [][2]int{{}}
	for axis, size := range shape {
		var next [][2]int
		for _, v := range visits {
			for i := range size {
				next = append(next, [2]int{v[0] + i*a[axis], v[1] + i*b[axis]})
			}
		}
		visits = next
	}
	return visits
}

func walk(loop *backend.Loop) (visits [][2]int) {
	var offsets [backend.MaxLoopOperands]int
	for i := range loop.Len() {
		loop.Offsets(i, &offsets)
		visits = append(visits, [2]int(offsets[:2]))
	}
	return visits
}

func TestLoopsVisitWhatNestedStatementsWould(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var loop backend.Loop // reused, so that stale strides would show
	for range 2000 {
		shape := make([]int, random.IntN(backend.MaxRank+1))
		for axis := range shape {
			shape[axis] = []int{1, 1, 2, 2, 3}[random.IntN(5)] * min(random.IntN(30), 1)
		}
		dense := layout(shape, nil)
		dense.MakeDense()
		a, b := dense.Strides, dense.Strides
		for axis := range shape {
			if random.IntN(4) == 0 {
				b[axis] = random.IntN(7)
			}
		}
		want := nested(shape, a[:], b[:])
		loop.Reset(shape)
		loop.Add(a[:])
		loop.Add(b[:])
		if got := walk(&loop); !slices.Equal(got, want) {
			t.Fatalf("%v by %v: got %v, want %v", shape, b, got, want)
		}
		if loop.Simplify(); !slices.Equal(walk(&loop), want) || loop.Rank < 1 || a == b && len(want) > 0 && loop.Rank != 1 {
			t.Fatalf("%v by %v was simplified to %v", shape, b, loop.Shape[:loop.Rank])
		}
		loop.Follow(1)
		strides := slices.Clone(loop.Strides[1][:loop.Rank])
		slices.Reverse(strides)
		got := walk(&loop)
		slices.SortFunc(got, func(x, y [2]int) int { return x[0] - y[0] })
		if !slices.IsSorted(strides) || !slices.Equal(got, want) {
			t.Fatalf("%v by %v, followed, has strides %v and visits %v", shape, b, strides, got)
		}
	}
}
