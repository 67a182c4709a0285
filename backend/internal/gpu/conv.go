package gpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
)

// A convolution is a product whose a is an image and whose b is weights, as
// lib/sweep.kernel describes. Its walks carry the image's coordinates as three more
// operands, so that axes can be reordered and merged as those of any other walk are.
type convolution struct {
	// result has the axes group, channel, image and then the windows; terms has
	// the channels that are summed and then the taps. Only result has addresses.
	result, terms walk
	// first is how far into each operand the walks begin.
	first   [convOperands]int
	size    [backend.MaxSpatial]int
	form    form
	reducer backend.Reducer
}

const (
	firstCoordinate = productOther + 1
	convOperands    = firstCoordinate + backend.MaxSpatial

	groupAxis, channelAxis, firstWindowAxis = 0, 1, 3
	firstTapAxis                            = 1

	// mostPhases bounds the launches of a transposed convolution.
	mostPhases = 1024
	// manyWindows is how many windows repay putting the weights in the order that they are read.
	manyWindows = 64
)

func convSupported(in *backend.Instr) bool {
	if in.Op == backend.MaxPool {
		return single(in.In[0].DType)
	}
	w := &in.In[1]
	return single(in.In[0].DType) && (single(w.DType) || w.DType.IsCoded() && w.IsDense()) &&
		input(in, 2).DType != dtype.F64 && (in.Op != backend.ConvTranspose || phases(in.Sliding) <= mostPhases)
}

// conv runs Conv, ConvTranspose, ConvWeights and MaxPool.
func (l *lowering) conv(in *backend.Instr) {
	var c convolution
	out, w, s := &in.Out[0], l.convWeights(in), in.Sliding
	for d := range s.Rank {
		l.count(s.Reach(d, s.Positions[d]) + s.Padding[d] + s.Size[d])
	}
	if f, other, ok := epilogueForm(in); ok {
		if c.set(in, out, &w, other); in.Program == nil || c.whole() {
			c.form = f
			l.slide(&c, in)
			return
		}
	}
	sums := l.temporary(dtype.F32, out.Dims())
	if out.Strides[1] == 1 {
		putInnermost(&sums, 1)
	}
	c.set(in, &sums, &w, &absent)
	l.slide(&c, in)
	l.mapSums(in, &sums)
}

// convWeights returns the weights, decoded, and if it pays with the axis that a thread reads along innermost.
func (l *lowering) convWeights(in *backend.Instr) backend.Operand {
	if in.Op == backend.MaxPool {
		return absent
	}
	x, w, out := &in.In[0], in.In[1], &in.Out[0]
	if w.DType.IsCoded() {
		w = l.temporary(dtype.F32, w.Dims())
		l.dequantise(&w, &in.In[1])
	}
	direct := out.Shape[1] <= fewChannels*in.Sliding.Groups
	if in.Op == backend.ConvWeights || direct && x.Strides[1] != 1 || out.Len() < manyWindows*out.Shape[1] {
		return w
	}
	along := 1
	if direct || in.Op == backend.ConvTranspose {
		along = 0
	}
	if w.Shape[along] < lanes(dtype.F32) || w.Strides[along] == 1 || w.Len() == 0 {
		return w
	}
	ordered := l.temporary(w.DType, w.Dims())
	putInnermost(&ordered, along)
	l.copyBits(&ordered, &w)
	return ordered
}

// putInnermost lays a temporary out so that it is contiguous along an axis.
func putInnermost(o *backend.Operand, inner int) {
	stride := o.Shape[inner]
	for i := o.Rank - 1; i >= 0; i-- {
		if o.Strides[i] = 1; i != inner {
			o.Strides[i], stride = stride, stride*o.Shape[i]
		}
	}
}

// set lays out a convolution whose windows and taps are each one element of the image apart.
func (c *convolution) set(in *backend.Instr, out, w, other *backend.Operand) {
	x, bias, groups := &in.In[0], input(in, 2), in.Sliding.Groups
	stride := func(o *backend.Operand, i int) int { return int(byteStride(o, i)) }
	// The axes of the result and the image that count images, and of the weights that count the result's channels.
	resultImages, images, channels := 0, 0, 0
	c.reducer, c.form = backend.Sum, form{}
	switch in.Op {
	case backend.ConvTranspose:
		channels = 1
	case backend.ConvWeights: // a Conv by y, of images that are x's channels
		resultImages, images, channels = 1, 1, 1
	case backend.MaxPool:
		groups, c.reducer = x.Shape[1], backend.Max
	}
	channel, image, summed := axis{size: out.Shape[1-resultImages] / groups}, axis{size: out.Shape[resultImages]}, axis{size: x.Shape[1-images]}
	channel.strides[productOut], channel.strides[productB] = stride(out, 1-resultImages), stride(w, channels)
	channel.strides[productBias], channel.strides[productOther] = stride(bias, 0), stride(other, 1)
	image.strides[productOut], image.strides[productA], image.strides[productOther] = stride(out, resultImages), stride(x, images), stride(other, 0)
	summed.strides[productA], summed.strides[productB] = stride(x, 1-images), stride(w, 1-channels)

	group := axis{size: groups}
	for o, step := range channel.strides {
		group.strides[o] = step * channel.size
	}
	group.strides[productA] = stride(x, 1) * (x.Shape[1] / groups)
	if in.Op != backend.ConvWeights {
		summed.size /= groups
	}
	if in.Op == backend.ConvTranspose {
		group.strides[productB] = stride(w, 0) * summed.size
	}

	c.result.Reset(nil)
	for _, o := range [convOperands]*backend.Operand{out, x, w, bias, other, &absent, &absent, &absent} {
		c.result.addRepeated(o)
	}
	c.terms = c.result
	c.result.put(&group)
	c.result.put(&channel)
	c.result.put(&image)
	c.terms.put(&summed)
	c.size = [...]int{1, 1, 1}
	for d := range in.Sliding.Rank {
		window, tap := axis{size: out.Shape[2+d]}, axis{size: w.Shape[2+d]}
		if in.Op == backend.MaxPool {
			tap.size = in.Sliding.Kernel[d]
		}
		window.strides[productA], window.strides[firstCoordinate+d] = stride(x, 2+d), 1
		tap.strides = window.strides
		window.strides[productOut], window.strides[productOther], tap.strides[productB] = stride(out, 2+d), stride(other, 2+d), stride(w, 2+d)
		c.result.put(&window)
		c.terms.put(&tap)
		c.size[d] = x.Shape[2+d]
	}
}

// stretch makes some operands start at element first of an axis, and go so many elements at a step.
func (c *convolution) stretch(w *walk, axis, first, step int, operands ...int) {
	for _, o := range operands {
		c.first[o] += first * w.Strides[o][axis]
		w.Strides[o][axis] *= step
	}
}

// slide gives a convolution its windows, and runs it.
func (l *lowering) slide(c *convolution, in *backend.Instr) {
	s := in.Sliding
	if in.Op == backend.ConvTranspose {
		start, most := l.used, l.used
		for i := range phases(s) { // each is done with its scratch memory before the next
			part := *c
			part.takePhase(s, i)
			l.used = start
			l.convolve(&part)
			most = max(most, l.used)
		}
		l.used = most
		return
	}
	hop, dilation := &s.Stride, &s.Dilation
	if in.Op == backend.ConvWeights {
		hop, dilation = dilation, hop
	}
	for d := range s.Rank {
		c.stretch(&c.result, firstWindowAxis+d, -s.Padding[d], hop[d], productA, firstCoordinate+d)
		c.stretch(&c.terms, firstTapAxis+d, 0, dilation[d], productA, firstCoordinate+d)
	}
	l.convolve(c)
}

// phases counts the parts of a transposed convolution's result. Elements that lie whole
// strides apart are reached by the same taps, so they are a plain convolution with no zeros to skip.
func phases(s *backend.Sliding) int {
	n := 1
	for d := range s.Rank {
		n *= min(s.Stride[d], s.Size[d], mostPhases+1)
	}
	return n
}

// takePhase narrows a transposed convolution to one of its phases.
func (c *convolution) takePhase(s *backend.Sliding, phase int) {
	for d := range s.Rank {
		stride, dilation, window, tap := s.Stride[d], s.Dilation[d], firstWindowAxis+d, firstTapAxis+d
		count := min(stride, s.Size[d])
		first := phase % count
		phase /= count

		// Tap t of window p lands on element p stride + t dilation - padding.
		period, firstTap := stride/gcd(stride, dilation), 0
		for firstTap < min(period, s.Kernel[d]) && (first+s.Padding[d]-firstTap*dilation)%stride != 0 {
			firstTap++
		}
		c.result.Shape[window], c.terms.Shape[tap] = ceilDiv(s.Size[d]-first, stride), 0
		if firstTap < period {
			c.terms.Shape[tap] = ceilDiv(s.Kernel[d]-firstTap, period)
		}
		c.stretch(&c.result, window, first, stride, productOut, productOther)
		c.stretch(&c.result, window, (first+s.Padding[d]-firstTap*dilation)/stride, 1, productA, firstCoordinate+d)
		c.stretch(&c.terms, tap, firstTap, period, productB)
		c.stretch(&c.terms, tap, 0, -period*dilation/stride, productA, firstCoordinate+d)
	}
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
