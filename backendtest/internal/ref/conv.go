package ref

import "github.com/weft/weft/dtype"

// products visits each term of y = conv(x, weights), with its place in those three.
func (w Slide) products(images, in, out int, visit func(x, weight, y int)) {
	size, positions, taps := Count(w.Size), Count(w.Positions), Count(w.Kernel)
	inGroup, outGroup := in/w.Groups, out/w.Groups
	w.each(func(tap, position, element int) {
		for n := range images {
			for o := range out {
				for c := range inGroup {
					visit((n*in+o/outGroup*inGroup+c)*size+element, (o*inGroup+c)*taps+tap, (n*out+o)*positions+position)
				}
			}
		}
	})
}

func biased(dt dtype.DType, images, channels int, size []int, bias Array) Array {
	return Generate(dt, append([]int{images, channels}, size...), func(at []int) float64 {
		if bias.Present() {
			return bias.Data[at[1]]
		}
		return 0
	})
}

// Conv correlates x [N, C, size...] with weights [O, C/groups, kernel...].
func (w Slide) Conv(x, weights, bias Array) Array {
	y := biased(x.DType, x.Shape[0], weights.Shape[0], w.Positions, bias)
	w.products(x.Shape[0], x.Shape[1], y.Shape[1], func(i, k, o int) { y.Data[o] += x.Data[i] * weights.Data[k] })
	return y
}

// ConvTranspose is the adjoint of Conv in x, plus a bias.
func (w Slide) ConvTranspose(y, weights, bias Array) Array {
	x := biased(y.DType, y.Shape[0], weights.Shape[1]*w.Groups, w.Size, bias)
	w.products(x.Shape[0], x.Shape[1], y.Shape[1], func(i, k, o int) { x.Data[i] += y.Data[o] * weights.Data[k] })
	return x
}

// ConvWeights is the adjoint of Conv in its weights.
func (w Slide) ConvWeights(x, y Array) Array {
	weights := Full(x.DType, append([]int{y.Shape[1], x.Shape[1] / w.Groups}, w.Kernel...), 0)
	w.products(x.Shape[0], x.Shape[1], y.Shape[1], func(i, k, o int) { weights.Data[k] += x.Data[i] * y.Data[o] })
	return weights
}
