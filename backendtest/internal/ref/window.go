package ref

import "slices"

// Window slides along the last axes of an array. Each field has a value for each of them.
type Window struct{ Kernel, Stride, Padding, Dilation []int }

// Taps returns [kernel..., position...] for axes of the given sizes.
func (w Window) Taps(sizes []int) []int {
	shape := slices.Clone(w.Kernel)
	for axis, size := range sizes {
		positions := 0
		for positions*w.Stride[axis]+(w.Kernel[axis]-1)*w.Dilation[axis] < size+2*w.Padding[axis] {
			positions++
		}
		shape = append(shape, positions)
	}
	return shape
}

// element returns the row-major number of what a tap of the window at a position
// reads, in a plane of the given sizes. It is -1 in the padding.
func (w Window) element(sizes, tap, position []int) (i int) {
	for axis, size := range sizes {
		at := position[axis]*w.Stride[axis] - w.Padding[axis] + tap[axis]*w.Dilation[axis]
		if at < 0 || at >= size {
			return -1
		}
		i = i*size + at
	}
	return i
}

// source returns the element of image that is unfolded to [n, c, tap..., position...], or nil in the padding.
func (w Window) source(image Array, at []int) *float64 {
	sizes := image.Shape[2:]
	if i := w.element(sizes, at[2:], at[2+len(sizes):]); i >= 0 {
		return &image.Data[(at[0]*image.Shape[1]+at[1])*Count(sizes)+i]
	}
	return nil
}

// Unfold copies the windows of x [N, C, size...] into [N, C, kernel..., position...].
func Unfold(x Array, w Window, fill float64) Array {
	return Generate(x.DType, slices.Concat(x.Shape[:2], w.Taps(x.Shape[2:])), func(at []int) float64 {
		if from := w.source(x, at); from != nil {
			return *from
		}
		return fill
	})
}

// Fold adds each tap of x into the element of [N, C, size...] that Unfold reads it from.
func Fold(x Array, w Window, sizes []int) Array {
	y := Full(x.DType, slices.Concat(x.Shape[:2], sizes), 0)
	for i, at := range Positions(x.Shape) {
		if to := w.source(y, at); to != nil {
			*to += x.Data[i]
		}
	}
	return y
}

// A Slide is the windows of a convolution or a pooling. Where they start is
// Window's to say, and how many there are is given.
type Slide struct {
	Window
	Size, Positions []int
	Groups          int
}

// each visits every tap of every window that is inside the image, with the
// row-major numbers of the tap, the window and the element.
func (w Slide) each(visit func(tap, position, element int)) {
	for position, p := range Positions(w.Positions) {
		for tap, k := range Positions(w.Kernel) {
			if element := w.element(w.Size, k, p); element >= 0 {
				visit(tap, position, element)
			}
		}
	}
}
