package tensor

import (
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/engine"
)

// A destination waits in its frame for the op that its ticket was given to.
type destination struct {
	ticket uint32
	tensor Tensor
}

// Into returns a handle on the same scope that makes one op write its result
// to dst, and return dst:
//
//	y = tensor.Add(s.Into(y), a, b)
//
// The destination must have the result's shape and dtype, must be writable and
// not broadcast, and may overlap the operands. It keeps its owner. If it is the
// zero Tensor, the op gives an ordinary result. A view op given a destination
// copies. Using the handle for a second op is an error.
func (s Scope) Into(dst Tensor) Scope {
	if s.isOpen() {
		s.root.tickets = max(s.root.tickets+1, 1)
		s.into = s.root.tickets
		s.frame.pending = append(s.frame.pending, destination{s.into, dst})
	}
	return s
}

// pendingAt returns the position of the handle's destination, or -1.
func (s Scope) pendingAt() int {
	at := len(s.frame.pending) - 1
	for at >= 0 && s.frame.pending[at].ticket != s.into {
		at--
	}
	return at
}

// destination returns where the op that began on s must write, or nil.
func (s Scope) destination() *Tensor {
	if s.into == 0 {
		return nil
	}
	if at := s.pendingAt(); at >= 0 && s.frame.pending[at].tensor.hold != nil {
		return &s.frame.pending[at].tensor
	}
	return nil
}

// served uses up the handle's destination.
func (s Scope) served() {
	if s.into == 0 {
		return
	}
	if at := s.pendingAt(); at >= 0 {
		s.frame.pending = slices.Delete(s.frame.pending, at, at+1)
	}
}

// result sets y to the op's destination, which it uses up, or to a new tensor.
func (s Scope) result(y *Tensor, dev device.Device, dt dtype.DType, shape []int) bool {
	defer s.served()
	return s.peekResult(y, dev, dt, shape)
}

// resultLike is result for an op that keeps the shape of its operands. A new tensor lies in memory as they do.
func (s Scope) resultLike(y *Tensor, dev device.Device, dt dtype.DType, operands ...*Tensor) bool {
	var shape []int
	if len(operands) > 0 {
		shape = operands[0].layout.Dims()
	}
	fresh := s.destination() == nil
	if !s.result(y, dev, dt, shape) {
		return false
	}
	if fresh {
		follow(&y.layout, operands)
	}
	return true
}

func (s Scope) peekResult(y *Tensor, dev device.Device, dt dtype.DType, shape []int) bool {
	dst := s.destination()
	switch {
	case dst == nil:
		return s.allocate(y, dev, dt, shape)
	case !dst.hasShape(shape) || dst.dtype != dt:
		return s.reject(ErrDestination, "the destination is %v %v, but the result is %v %v", dst.dtype, dst.dims(), dt, copyOf(shape))
	case dst.readOnly:
		return s.reject(ErrDestination, "the destination is read-only (packed, or mapped from a file): make a Clone to write to")
	case repeats(&dst.layout):
		return s.reject(ErrDestination, "the destination is broadcast: shape %v has strides %v", dst.dims(), dst.Strides())
	case !s.overwritable(dst):
		return false
	}
	*y = *dst
	return true
}

// repeats reports whether one element stands at several positions.
func repeats(l *backend.Layout) bool {
	for axis, size := range l.Dims() {
		if size > 1 && l.Strides[axis] == 0 {
			return l.Len() > 0
		}
	}
	return false
}

// noDestination is for ops that cannot write to one, and says why.
func (s Scope) noDestination(why string) bool {
	defer s.served()
	return s.destination() == nil || s.reject(ErrDestination, "it takes no destination: %s", why)
}

// allocate sets y to a new, dense tensor with any contents.
func (s Scope) allocate(y *Tensor, dev device.Device, dt dtype.DType, shape []int) bool {
	*y = Tensor{device: dev, dtype: dt}
	if !s.shape(y, shape) {
		return false
	}
	stream := s.stream(dev)
	if stream == nil {
		return false
	}
	block, err := stream.Alloc(dt.Bytes(y.layout.Len()))
	if err != nil {
		return s.reject(err, "a result of %v %v: %v", dt, copyOf(shape), err)
	}
	s.adopt(y, block)
	return true
}

// adopt gives y, in the scope, a block that has just been allocated.
func (s Scope) adopt(y *Tensor, block *engine.Block) {
	s.root.own(y, block, s.frame)
	if rec := s.root.recording; rec != nil {
		rec.note(y, true)
	}
}
