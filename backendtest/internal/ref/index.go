package ref

import "slices"

// Gather picks, at each position of index, the element of x that it names along an axis.
func Gather(x Array, axis int, index Array) Array {
	if len(x.Shape) == 0 {
		return x
	}
	return Generate(x.DType, index.Shape, func(at []int) float64 {
		return x.At(with(at, x.Axis(axis), int(index.At(at...)))...)
	})
}

// IndexSelect replaces an axis of x by the axes of index.
func IndexSelect(x Array, axis int, index Array) Array {
	end := axis + len(index.Shape)
	return Generate(x.DType, slices.Concat(x.Shape[:axis], index.Shape, x.Shape[axis+1:]), func(at []int) float64 {
		return x.At(slices.Concat(at[:axis], []int{int(index.At(at[axis:end]...))}, at[end:])...)
	})
}

// Scatter returns x with elements of src stored, or added, where index says, in row-major order.
func Scatter(x Array, axis int, index, src Array, add bool) Array {
	if len(x.Shape) == 0 {
		return Scatter(x.Reshape(1), 0, index.Reshape(1), src.Reshape(1), add).Reshape()
	}
	y := Array{x.DType, x.Shape, slices.Clone(x.Data)}
	for i, at := range Positions(index.Shape) {
		to := &y.Data[y.offset(with(at, x.Axis(axis), int(index.Data[i])))]
		if add {
			*to += src.At(at...)
		} else {
			*to = src.At(at...)
		}
	}
	return y
}
