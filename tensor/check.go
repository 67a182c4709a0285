package tensor

import (
	"math/bits"
	"strconv"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
)

const maxElements = backend.MaxElements

// Check is how an op written outside this package begins. It reports whether
// the op may go on: the scope is open and has no error, the first required
// operands are not the zero Tensor, and every other operand, with the
// destination, is live and on one device. If not, the op returns s.Failed().
func (s Scope) Check(required int, operands ...Tensor) bool {
	_, ok := s.beginAll(required, operands)
	return ok
}

// CheckSeveral is Check for an op with several results, which refuses a destination.
func (s Scope) CheckSeveral(required int, operands ...Tensor) bool {
	return s.Check(required, operands...) && s.noDestination("it has several results")
}

// begin is Check, and returns the device that the op runs on.
func (s Scope) begin(required int, operands ...*Tensor) (dev device.Device, ok bool) {
	if !s.ready() {
		return dev, false
	}
	for i, t := range operands {
		if !s.admit(&dev, t, i, i < required) {
			return dev, false
		}
	}
	return dev, s.place(&dev)
}

func (s Scope) beginAll(required int, operands []Tensor) (dev device.Device, ok bool) {
	ok = s.ready()
	for i := 0; ok && i < len(operands); i++ {
		ok = s.admit(&dev, &operands[i], i, i < required)
	}
	return dev, ok && s.place(&dev)
}

func (s Scope) ready() bool {
	r := s.root
	switch {
	case r == nil || r.failure != nil:
		return false
	case s.frame.term != s.term:
		return s.reject(ErrClosed, "the scope is closed")
	case r.cancel != nil:
		return s.succeeded(r.ctx.Err())
	}
	return true
}

// destinationOperand is the position that messages give to a destination.
const destinationOperand = -1

// admit checks one operand. The first that has a device sets dev.
func (s Scope) admit(dev *device.Device, t *Tensor, position int, required bool) bool {
	h := t.hold
	switch {
	case h == nil:
		return !required || s.reject(ErrArgument, "%v is the zero Tensor", operandName(position))
	case h.err != nil:
		s.root.fail(h.err)
		return false
	case !h.lease.Live(t.term):
		return s.reject(ErrFreed, "%v (%v %v) is used after it was freed, or its scope was closed or reset",
			operandName(position), t.dtype, t.dims())
	case *dev == device.Device{}:
		*dev = t.device
	case *dev != t.device:
		return s.reject(ErrDevice, "%v is on %v, but the op runs on %v: move it with tensor.To", operandName(position), t.device, *dev)
	}
	return true
}

// place checks the destination, and settles the device if no operand has.
func (s Scope) place(dev *device.Device) bool {
	if s.into != 0 {
		at := s.pendingAt()
		if at < 0 {
			return s.reject(ErrDestination, "a handle from Into serves one op, and this one has been used")
		}
		if !s.admit(dev, &s.frame.pending[at].tensor, destinationOperand, false) {
			return false
		}
	}
	if *dev == (device.Device{}) {
		*dev = s.dev
	}
	return *dev != device.Device{} || s.resolveDefault(dev)
}

// shape gives t a dense layout, if the shape is legal for its dtype.
func (s Scope) shape(t *Tensor, shape []int) bool {
	if len(shape) > MaxRank {
		return s.reject(ErrShape, "a tensor has at most %d axes: %v", MaxRank, copyOf(shape))
	}
	l := backend.Layout{Rank: len(shape)}
	count := uint64(1)
	for axis := len(shape) - 1; axis >= 0; axis-- {
		size := shape[axis]
		if size < 0 {
			return s.reject(ErrShape, "a size is negative: %v", copyOf(shape))
		}
		l.Shape[axis], l.Strides[axis] = size, int(count)
		var carry uint64
		if carry, count = bits.Mul64(count, uint64(max(size, 1))); carry != 0 || count > maxElements {
			return s.reject(ErrOutOfMemory, "out of memory: %v has more than 2^59 elements", copyOf(shape))
		}
	}
	if length := t.dtype.BlockLen(); length > 1 && (l.Rank == 0 || l.Shape[l.Rank-1]%length != 0) {
		return s.reject(ErrShape, "the last axis of a %v tensor is a multiple of %d: %v", t.dtype, length, copyOf(shape))
	}
	t.layout = l
	return true
}

// axis turns a negative axis of t into a positive one. As in PyTorch, a scalar
// counts as having one axis.
func (s Scope) axis(axis *int, t *Tensor) bool {
	rank := max(t.layout.Rank, 1)
	if *axis < -rank || *axis >= rank {
		return s.reject(ErrShape, "there is no axis %d in %v", *axis, t.dims())
	}
	if *axis < 0 {
		*axis += rank
	}
	return true
}

func (s Scope) validDType(dt dtype.DType) bool {
	return dt.Valid() || s.reject(ErrDType, "dtype %d is not one of package dtype's", uint8(dt))
}

// plainDType requires a dtype that ops can write.
func (s Scope) plainDType(dt dtype.DType) bool {
	return s.validDType(dt) && (!dt.IsCoded() || s.reject(ErrDType, "%v is storage for weights: Cast it to a floating dtype to compute on it", dt))
}

// numeric requires a dtype that ops can do arithmetic in.
func (s Scope) numeric(dt dtype.DType) bool {
	return s.plainDType(dt) && (dt != dtype.U64 || s.reject(ErrDType, "u64 can be copied and cast, but not computed on: Cast it to i64 or f64"))
}

func (s Scope) floating(dt dtype.DType) bool {
	return dt.IsFloat() || s.reject(ErrDType, "it needs a floating dtype, not %v", dt)
}

func (s Scope) sameDType(a, b dtype.DType) bool {
	return a == b || s.reject(ErrDType, "dtypes differ: %v and %v: convert one with tensor.Cast", a, b)
}

type operandName int

func (position operandName) String() string {
	if position == destinationOperand {
		return "the destination"
	}
	return "operand " + strconv.Itoa(int(position))
}
