package ref

import (
	"math"
	"slices"

	"github.com/weft/weft/dtype"
)

// Pool gives f the elements of each window that are inside the image, and their places in its plane.
func (w Slide) Pool(x Array, f func(values []float64, places []int) float64) Array {
	places := make([][]int, Count(w.Positions))
	w.each(func(_, position, element int) { places[position] = append(places[position], element) })
	y := Full(x.DType, slices.Concat(x.Shape[:2], w.Positions), 0)
	for i := range y.Data {
		var values []float64
		for _, place := range places[i%len(places)] {
			values = append(values, x.Data[i/len(places)*Count(w.Size)+place])
		}
		y.Data[i] = f(values, places[i%len(places)])
	}
	return y
}

// MaxPool takes the greatest of each window.
func (w Slide) MaxPool(x Array) Array {
	return w.Pool(x, func(values []float64, _ []int) float64 { return Max(append(values, math.Inf(-1))) })
}

// MaxPoolIndex gives the place of each window's greatest, or -1.
func (w Slide) MaxPoolIndex(x Array) Array {
	return w.Pool(x, func(values []float64, places []int) float64 {
		if len(places) == 0 {
			return -1
		}
		return float64(places[int(ArgMax(values))])
	}).As(dtype.I64)
}

// MaxPoolAdjoint adds each element of grad to the place of its window's greatest.
func (w Slide) MaxPoolAdjoint(x, grad Array) Array {
	dx := Full(x.DType, x.Shape, 0)
	for i, place := range w.MaxPoolIndex(x).Data {
		if place >= 0 {
			dx.Data[i/Count(w.Positions)*Count(w.Size)+int(place)] += grad.Data[i]
		}
	}
	return dx
}

// AdaptiveAvgPool averages x [N, C, ...] to the given sizes.
func AdaptiveAvgPool(x Array, size []int) Array {
	return Generate(x.DType, slices.Concat(x.Shape[:2], size), func(at []int) float64 {
		plane := Count(x.Shape[2:])
		part := Array{x.DType, x.Shape[2:], x.Data[(at[0]*x.Shape[1]+at[1])*plane:][:plane]}
		for axis, to := range size {
			n, i := float64(x.Shape[2+axis]), float64(at[2+axis])
			part = part.Slice(axis, int(math.Floor(i*n/float64(to))), int(math.Ceil((i+1)*n/float64(to))), 1)
		}
		return Mean(part.Data)
	})
}
