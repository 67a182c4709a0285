package kernel

import (
	"math"
	"unsafe"
)

// Running is the state of a softmax that meets its row a part at a time.
type Running[T Number] struct {
	peak [MaxLanes]T // copies of the greatest score
	sums [MaxLanes]T // parts of the sum of the weights
}

// Restart sets rows to have seen no scores. Their peaks are finite, so that a score of -Inf has no weight.
func Restart[T Number](rows []Running[T]) {
	lowest := -math.MaxFloat64
	if unsafe.Sizeof(*new(T)) == 4 {
		lowest = -math.MaxFloat32
	}
	var fresh Running[T]
	for i := range fresh.peak {
		fresh.peak[i] = T(lowest)
	}
	for i := range rows {
		rows[i] = fresh
	}
}

// IsEmpty reports whether no score has had any weight.
func (r *Running[T]) IsEmpty() bool { return r.sums == [MaxLanes]T{} }

// Merge takes in another part of the row. It returns what the weights of each part must be multiplied by.
func (r *Running[T]) Merge(part *Running[T], factor T) (own, other T) {
	own, other = 1, 1
	if rise := float64((part.peak[0] - r.peak[0]) * factor); rise > 0 {
		own, r.peak = T(math.Exp(-rise)), part.peak
	} else {
		other = T(math.Exp(rise))
	}
	for i, sum := range &part.sums {
		r.sums[i] = r.sums[i]*own + sum*other
	}
	return own, other
}

func weigh[T Number](rows int, running *Running[T], scores *T, lds, n int, out *T, ldout, width int, factor T) {
	for row := range rows {
		r, values := &unsafe.Slice(running, rows)[row], rowOf(scores, row, lds, n)
		peak := max(r.peak[0], greatest(&values[0], n))
		shrink := math.Exp(float64((r.peak[0] - peak) * factor))
		scaleRow(out, row, ldout, width, T(shrink))
		total := float64(r.sums[0]) * shrink
		for i, v := range values {
			values[i] = T(2 * math.Exp(float64((v-peak)*factor)))
			total += float64(values[i])
		}
		r.peak[0], r.sums[0] = peak, T(total)
	}
}

func settle[T Number](rows int, running *Running[T], out *T, ldout, width int) {
	for row, r := range unsafe.Slice(running, rows) {
		scaleRow(out, row, ldout, width, 1/max(r.sums[0], 1))
	}
}

func unweigh[T Number](rows int, running *Running[T], p, d *T, ld, n int, factor T) {
	settle(rows, running, p, ld, n)
	for row := range rows {
		weights, grads, mean := rowOf(p, row, ld, n), rowOf(d, row, ld, n), 0.0
		for i, w := range weights {
			mean += float64(w) * float64(grads[i])
		}
		for i, w := range weights {
			grads[i] = factor * w * (grads[i] - T(mean))
		}
	}
}

func scaleRow[T Number](first *T, row, stride, n int, by T) {
	values := rowOf(first, row, stride, n)
	for i := range values {
		values[i] *= by
	}
}
