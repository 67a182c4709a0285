package tensor

import (
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/formula"
)

// PadMode says what padding holds.
type PadMode uint8

// The modes, each shown padding "a b c" by two on the left.
const (
	PadConstant  PadMode = iota // v v a b c
	PadReflect                  // c b a b c
	PadReplicate                // a a a b c
	PadCircular                 // b c a b c
)

// PadOptions configures Pad. The zero value pads with zeros.
type PadOptions struct {
	Mode PadMode
	// Value is what PadConstant pads with.
	Value float64
}

// Pad returns x with margins. As in PyTorch, the widths are pairs, before and
// after, that begin with the last axis: {left, right, top, bottom}. A negative
// width crops. A reflected margin must be narrower than its axis, and a circular
// one no wider.
func Pad(s Scope, x Tensor, widths []int, opts PadOptions) Tensor {
	dev, ok := s.begin(1, &x)
	if !ok || !s.plainDType(x.dtype) || !s.checkPad(&x, widths, opts) {
		return s.Failed()
	}
	c := s.Child().On(dev)
	defer c.Close()
	shape := x.Shape()
	var before, after, cutBefore, cutAfter [MaxRank]int
	for i := 0; i < len(widths); i += 2 {
		axis, lo, hi := len(shape)-1-i/2, widths[i], widths[i+1]
		before[axis], after[axis], cutBefore[axis], cutAfter[axis] = max(lo, 0), max(hi, 0), max(-lo, 0), max(-hi, 0)
		shape[axis] += before[axis] + after[axis]
	}
	// within returns y less so much at the two ends of each axis, from the given one on.
	within := func(y Tensor, lo, hi *[MaxRank]int, first int) Tensor {
		for axis := first; axis < len(shape); axis++ {
			if lo[axis]+hi[axis] > 0 {
				y = Slice(c, y, axis, lo[axis], y.Dim(axis)-hi[axis])
			}
		}
		return y
	}
	if before == [MaxRank]int{} && after == before {
		return Cast(s, within(x, &cutBefore, &cutAfter, 0), x.dtype)
	}
	var y Tensor
	if !c.allocate(&y, dev, x.dtype, shape) {
		return s.Failed()
	}
	followResized(&y.layout, x)
	tp := s.root.pauseTape()
	runs := c.wholeRuns(&x)
	for axis, size := range shape {
		if lo, hi := before[axis], size-after[axis]; hi-lo < size {
			m := margins(lo, hi, size, opts.Mode)
			runs[axis] = [3]backend.Run{m[0].run(lo, opts.Mode), runs[axis][0], m[1].run(lo, opts.Mode)}
		}
	}
	if c.remap(&y, &x, opts.Value) == declined {
		Clone(c.Into(within(y, &before, &after, 0)), x)
		for axis, size := range shape { // each margin takes in the corners of those before it
			band := within(y, &before, &after, axis+1)
			c.fillMargins(band, axis, before[axis], size-after[axis], opts)
		}
	}
	var rule step
	if tp != nil {
		rule.backward = padBackward(before, after, opts.Mode)
	}
	if y = c.recordAs(tp, c.Err() == nil, rule, &y, x); cutBefore == [MaxRank]int{} && cutAfter == cutBefore {
		return s.round(y, x.dtype)
	}
	return Cast(s, within(y, &cutBefore, &cutAfter, 0), x.dtype)
}

// padBackward adds the gradient of each margin to that of what it was filled from, and cuts it off.
func padBackward(before, after [MaxRank]int, mode PadMode) func(Scope, *Backward) {
	return func(s Scope, b *Backward) {
		grad := b.Grad
		if mode != PadConstant {
			grad = Cast(s, grad, grad.dtype.Wide())
		}
		for axis := grad.Rank() - 1; axis >= 0; axis-- {
			lo, hi := before[axis], grad.Dim(axis)-after[axis]
			for _, m := range margins(lo, hi, grad.Dim(axis), mode) {
				if m.width <= 0 || mode == PadConstant {
					continue
				}
				part := Slice(s, grad, axis, m.start, m.start+m.width)
				switch mode {
				case PadReflect:
					part = Flip(s, part, axis)
				case PadReplicate:
					part = KeepDims(s, Sum, part, axis)
				}
				source := Slice(s, grad, axis, m.source, m.source+part.Dim(axis))
				Add(s.Into(source), source, part)
			}
			grad = Slice(s, grad, axis, lo, hi)
		}
		b.Give(0, grad)
	}
}

// A margin is a run of positions along an axis, and the first of those that it is filled from.
type margin struct{ start, width, source int }

// run returns the margin in the positions of the unpadded axis, which starts at lo.
func (m margin) run(lo int, mode PadMode) backend.Run {
	switch mode {
	case PadReflect:
		return backend.Run{Len: m.width, From: m.source - lo + m.width - 1, Step: -1}
	case PadReplicate:
		return backend.Run{Len: m.width, From: m.source - lo}
	case PadCircular:
		return backend.Run{Len: m.width, From: m.source - lo, Step: 1}
	}
	return backend.Run{Len: m.width, From: backend.Outside}
}

// margins returns those outside positions lo up to hi.
func margins(lo, hi, size int, mode PadMode) [2]margin {
	return [2]margin{
		{0, lo, [...]int{PadReflect: lo + 1, PadReplicate: lo, PadCircular: hi - lo}[mode]},
		{hi, size - hi, [...]int{PadReflect: 2*hi - 1 - size, PadReplicate: hi - 1, PadCircular: lo}[mode]},
	}
}

func (s Scope) checkPad(x *Tensor, widths []int, opts PadOptions) bool {
	switch {
	case len(widths)%2 != 0 || len(widths) > 2*x.Rank():
		return s.reject(ErrShape, "the widths must be pairs, for no more axes than %v has: %v", x.dims(), copyOf(widths))
	case opts.Mode > PadCircular:
		return s.reject(ErrArgument, "there is no padding mode %d", opts.Mode)
	case x.dtype.IsInteger() && !formula.Whole(math.Trunc(opts.Value)):
		return s.reject(ErrArgument, "%v cannot be held in %v", opts.Value, x.dtype)
	case opts.Mode != PadConstant && opts.Value != 0:
		return s.reject(ErrArgument, "only constant padding takes a value, here %v", opts.Value)
	}
	for i, width := range widths {
		size := x.Dim(-1 - i/2)
		widest := [...]int{maxElements, max(size-1, 0), min(size, 1) * maxElements, size}[opts.Mode]
		if width > widest {
			return s.reject(ErrShape, "in this mode, an axis of size %d takes a margin of at most %d, not %d", size, widest, width)
		}
		if width < -maxElements || i%2 == 1 && size+widths[i-1]+width < 0 {
			return s.reject(ErrShape, "the widths %v crop more than %v has", copyOf(widths), x.dims())
		}
	}
	return true
}

// fillMargins fills y outside positions lo up to hi of an axis.
func (s Scope) fillMargins(y Tensor, axis, lo, hi int, opts PadOptions) {
	for _, m := range margins(lo, hi, y.Dim(axis), opts.Mode) {
		if m.width <= 0 {
			continue
		}
		part := Slice(s, y, axis, m.start, m.start+m.width)
		switch into := s.Into(part); opts.Mode {
		case PadConstant:
			Full(into, y.dtype, opts.Value, part.layout.Dims()...)
		case PadReflect:
			Flip(into, Slice(s, y, axis, m.source, m.source+m.width), axis)
		case PadReplicate:
			Expand(into, Slice(s, y, axis, m.source, m.source+1), part.layout.Dims()...)
		default:
			Slice(into, y, axis, m.source, m.source+m.width)
		}
	}
}
