package ref

import (
	"cmp"
	"math"
	"slices"
)

// Reduce replaces the given axes, or all if there are none, by f of their elements.
func Reduce(a Array, f func(run []float64) float64, axes ...int) Array {
	var kept, reduced, shape []int
	length := 1
	for axis, size := range a.Shape {
		if len(axes) == 0 || slices.Contains(axes, axis) || slices.Contains(axes, axis-len(a.Shape)) {
			reduced, length = append(reduced, axis), length*size
		} else {
			kept, shape = append(kept, axis), append(shape, size)
		}
	}
	runs := a.Permute(append(kept, reduced...)...).Data
	y := Full(a.DType, shape, 0)
	for i := range y.Data {
		y.Data[i] = f(runs[i*length:][:length])
	}
	return y
}

// Along lets f overwrite each row along an axis of a copy of a. A scalar is a row of one.
func Along(a Array, axis int, f func(row []float64)) Array {
	if len(a.Shape) == 0 {
		return Along(a.Reshape(1), 0, f).Reshape()
	}
	rows := a.Transpose(axis, -1)
	for row := range slices.Chunk(rows.Data, max(rows.Dim(-1), 1)) {
		f(row)
	}
	return rows.Transpose(axis, -1)
}

// Sum adds up a run.
func Sum(run []float64) (sum float64) {
	for _, v := range run {
		sum += v
	}
	return sum
}

// Mean averages a run, and is NaN for an empty one.
func Mean(run []float64) float64 { return Sum(run) / float64(len(run)) }

// Prod multiplies a run.
func Prod(run []float64) float64 {
	product := 1.0
	for _, v := range run {
		product *= v
	}
	return product
}

// Max is the greatest of a run, or NaN if it has one.
func Max(run []float64) float64 { return run[int(ArgMax(run))] }

// Min is the least of a run, or NaN if it has one.
func Min(run []float64) float64 { return run[int(ArgMin(run))] }

// ArgMax is the position of the first NaN, or else of the first greatest element.
func ArgMax(run []float64) float64 { return firstExtreme(run, 1) }

// ArgMin is ArgMax for the least element.
func ArgMin(run []float64) float64 { return firstExtreme(run, -1) }

func firstExtreme(run []float64, sign float64) float64 {
	best := 0
	for i, v := range run {
		if math.IsNaN(v) {
			return float64(i)
		}
		if sign*v > sign*run[best] {
			best = i
		}
	}
	return float64(best)
}

// Running returns a function that replaces each element of a row by the total so far.
func Running(total func(run []float64) float64) func(row []float64) {
	return func(row []float64) {
		for i := 1; i < len(row); i++ {
			row[i] = total(row[i-1 : i+1])
		}
	}
}

// Order returns the positions that sort a row stably, with NaN greatest.
func Order(row []float64, descending bool) []int {
	order := make([]int, len(row))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		if descending {
			i, j = j, i
		}
		return cmp.Compare(-row[j], -row[i]) // cmp takes NaN for the least
	})
	return order
}

// LogSoftmax replaces a row by x - log(Σ exp(x)).
func LogSoftmax(row []float64) {
	peak, sum := Max(row), 0.0
	for _, v := range row {
		sum += math.Exp(v - peak)
	}
	for i, v := range row {
		row[i] = v - peak - math.Log(sum)
	}
}

// Softmax replaces a row by exp(x) / Σ exp(x).
func Softmax(row []float64) {
	LogSoftmax(row)
	for i, v := range row {
		row[i] = math.Exp(v)
	}
}

// Norm divides each last-axis row of x, less its mean if centre, by
// sqrt(mean square + eps), and applies an optional scale and shift.
func Norm(x, scale, shift Array, eps float64, centre bool) Array {
	return Along(x, -1, func(row []float64) {
		mean, squares := Mean(row), 0.0
		if !centre {
			mean = 0
		}
		for _, v := range row {
			squares += (v - mean) * (v - mean)
		}
		for i, v := range row {
			row[i] = (v - mean) / math.Sqrt(squares/float64(len(row))+eps)
			if scale.Present() {
				row[i] *= scale.Data[i]
			}
			if shift.Present() {
				row[i] += shift.Data[i]
			}
		}
	})
}
