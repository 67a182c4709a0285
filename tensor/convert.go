package tensor

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/engine"
)

// finish returns an op's result.
func (s Scope) finish(y *Tensor, ok bool) Tensor {
	if !ok {
		return s.Failed()
	}
	return *y
}

// Cast returns a copy of x with elements of type dt. Floats round to nearest
// even, and toward zero into an integer. A coded tensor is decoded. Between plain
// dtypes, the copy of a transposed tensor is transposed too.
func Cast(s Scope, x Tensor, dt dtype.DType) Tensor {
	if x.dtype.IsCoded() || dt.IsCoded() {
		return s.denseCopy(&x, dt)
	}
	var y Tensor
	dev, ok := s.begin(1, &x)
	return s.finish(&y, ok && s.validDType(dt) && s.resultLike(&y, dev, dt, &x) && s.convert(&y, &x))
}

func (s Scope) denseCopy(x *Tensor, dt dtype.DType) Tensor {
	var y Tensor
	dev, ok := s.begin(1, x)
	return s.finish(&y, ok && s.validDType(dt) && s.result(&y, dev, dt, x.layout.Dims()) && s.convert(&y, x))
}

// Clone returns a contiguous, writable copy of x. With a destination, it is
// assignment: tensor.Clone(s.Into(dst), src).
func Clone(s Scope, x Tensor) Tensor { return s.denseCopy(&x, x.dtype) }

// Contiguous returns a view of x if it is contiguous, and otherwise a Clone.
func Contiguous(s Scope, x Tensor) Tensor {
	if x.IsContiguous() {
		return Reshape(s, x, x.layout.Dims()...)
	}
	return Clone(s, x)
}

// densify replaces x with a contiguous copy, unless it is contiguous.
func (s Scope) densify(x *Tensor) bool {
	if x.IsContiguous() {
		return true
	}
	from := *x
	return s.allocate(x, from.device, from.dtype, from.layout.Dims()) && s.convert(x, &from)
}

// convert stores x in y, which has its shape and device.
func (s Scope) convert(y, x *Tensor) bool {
	if x.dtype.IsCoded() || y.dtype.IsCoded() {
		return s.convertCoded(*y, *x)
	}
	compute := x.dtype.Wide()
	if x.dtype == dtype.U64 && y.dtype.IsFloat() {
		compute = dtype.F64 // an int64 would lose the top bit's meaning
	}
	if x.dtype.Size() <= 2 && y.dtype.Wide() == dtype.F32 {
		compute = dtype.F32 // it holds every short integer, and has vector kernels
	}
	return s.run(&backend.Params{Op: backend.Map, Program: formula.Identity, Compute: compute}, y, x)
}

// To returns x on dev: a copy, or a view if x is there already.
func To(s Scope, x Tensor, dev device.Device) Tensor {
	c := s.Child()
	defer c.Close()
	if _, ok := c.begin(1, &x); !ok || !s.succeeded(dev.Available()) || !s.place(&dev) {
		return s.Failed()
	}
	if x.device == dev {
		return s.view(&x)
	}
	var y Tensor
	ok := c.densify(&x) && c.allocate(&y, dev, x.dtype, x.layout.Dims()) && c.withRegion(&x, func(src engine.Region) error {
		return c.stream(dev).Copy(y.region(y.hold.block), src)
	})
	if rec := s.root.recording; ok && rec != nil {
		rec.transfer(&y, nil, &x)
	}
	if !ok || s.Tracks(x) && !s.record(step{backward: passBackward}, &y, []Tensor{x}, nil) {
		return s.Failed()
	}
	return s.view(&y)
}

// region returns the bytes that t spans.
func (t *Tensor) region(block *engine.Block) engine.Region {
	span := t.layout.Span()
	return engine.Region{Block: block, Offset: t.offset, Size: t.dtype.Bytes(span)}
}

// withRegion calls f with t's memory pinned.
func (s Scope) withRegion(t *Tensor, f func(engine.Region) error) bool {
	block, ok := s.pin(t)
	if !ok {
		return false
	}
	defer t.hold.unpin(block)
	return s.succeeded(f(t.region(block)))
}
