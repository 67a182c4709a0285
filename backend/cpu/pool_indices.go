package cpu

import (
	"math"

	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

// MaxPoolIndex is a pooling whose kernel also gives the greatest tap's step: its
// place in the plane less the first tap's. That is a float, and exact below maxStep.
const maxStep = 1 << 24

// placeStrides returns how far apart in a plane of the input its neighbours along each axis are.
func (c *convShape) placeStrides() (strides point) {
	for axis, stride := pixelAxis, 1; axis >= windowAxis; axis-- {
		strides[axis], stride = stride, stride*c.x.size[axis]
	}
	return strides
}

// lastStep returns the step of the last tap.
func (c *convShape) lastStep() (step float64) {
	for axis, stride := range c.placeStrides() {
		step += float64(c.reach[axis]-1) * float64(stride)
	}
	return step
}

// describePlaces makes c.places a picture whose offsets are the places in a plane.
func (c *convolution[T]) describePlaces() {
	c.places = picture{dtype: dtype.U8, box: c.x.box, strides: c.placeStrides()}
	c.indices.show(&c.in.Out[1], c.x.size[groupAxis])
	c.result.direct = false // so that steps can lie as the values do
}

// listSteps returns the step of each tap.
func (c *convolution[T]) listSteps(local *pool.Local) *T {
	offsets, steps := pool.Take[int](local, c.kernel.volume()), pool.Take[T](local, c.kernel.volume())
	c.places.list(offsets, &c.kernel, &c.dilation)
	for i, offset := range offsets {
		steps[i] = T(offset)
	}
	return &steps[0]
}

// nowhere is so far below zero that no sum of places rises to it.
const nowhere = math.MinInt / axes

// firstInside returns the place along an axis of a cell's first tap, and of its first inside the image.
func (c *convolution[T]) firstInside(axis, cell int) (start, first int) {
	start = cell*c.stride[axis] - c.padding[axis]
	if first = start; start < 0 {
		first += roundUp(-start, c.dilation[axis])
	}
	if first >= min(start+c.reach[axis], c.places.size[axis]) {
		return start * c.places.strides[axis], nowhere
	}
	return start * c.places.strides[axis], first * c.places.strides[axis]
}

// place stores the indices for some cells, given their steps.
func (c *convolution[T]) place(steps *picture, cells *box) {
	out, at, groups := &c.indices, cells.from, cells.size[groupAxis]
	for line := range cells.size.pixels() / cells.size[pixelAxis] {
		lineStart, lineFirst := 0, 0
		for axis := lineAxis; axis >= windowAxis; axis-- {
			at[axis], line = cells.from[axis]+line%cells.size[axis], line/cells.size[axis]
			start, first := c.firstInside(axis, at[axis])
			lineStart, lineFirst = lineStart+start, lineFirst+first
		}
		at[imageAxis] = cells.from[imageAxis] + line
		dst, src := (*int64)(out.at(&at)), (*T)(steps.at(&at))
		for i := range cells.size[pixelAxis] {
			start, first := c.firstInside(pixelAxis, at[pixelAxis]+i)
			c.placeRun(advance(dst, i*out.strides[pixelAxis]), out.strides[groupAxis], advance(src, i*steps.strides[pixelAxis]), steps.strides[groupAxis],
				groups, int64(lineStart+start), int64(max(lineFirst+first, -1)))
		}
	}
}

// placeRun adds n steps to a start. Where every tap is -Inf the step is zero, but the answer is the first inside the image.
func (c *convolution[T]) placeRun(dst *int64, dstStride int, steps *T, stride, n int, start, first int64) {
	done := 0
	if start == first && dstStride == 1 && stride == 1 {
		done = n & -c.lanes
		c.kernels.AddPlaces(dst, steps, done, start)
	}
	for i := done; i < n; i++ {
		place := start + int64(*advance(steps, i*stride))
		if place == start {
			place = first
		}
		*advance(dst, i*dstStride) = place
	}
}
