package tensor

import (
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/lease"
)

// MaxRank is the most axes that a tensor has.
const MaxRank = backend.MaxRank

// Tensor is a strided view of a device's memory. It is a value: copies of it
// are the same tensor.
//
// The zero Tensor has no device. It stands for an optional operand that is
// absent, and as a destination it gives an ordinary result.
type Tensor struct {
	layout backend.Layout
	hold   *hold
	term   lease.Term
	offset int // in bytes
	// packed describes the whole weight, if the memory is in the layout
	// of Pack. The view's layout then refers to that weight unpacked.
	packed   *packing
	device   device.Device
	dtype    dtype.DType
	readOnly bool
	// alias keeps apart, for gradients, views of the same memory: see Detach.
	alias uint32
}

// A hold is one tensor's reference to its memory, or the error of a failed op.
// Holds are reused, and a Tensor's term tells whether its hold is still its own.
type hold struct {
	lease lease.Word
	block *engine.Block
	err   *Error
	// maker stands for the root that made the hold, which alone changes block.
	maker *streams
}

// Shape returns the size of each axis. The caller may change the slice.
func (t Tensor) Shape() []int { return t.layout.Shape[:t.layout.Rank:t.layout.Rank] }

// Strides returns the distance, in elements, between neighbours along each axis.
func (t Tensor) Strides() []int { return t.layout.Strides[:t.layout.Rank:t.layout.Rank] }

// Rank returns the number of axes.
func (t Tensor) Rank() int { return t.layout.Rank }

// Dim returns the size of an axis, or 0 if there is no such axis.
func (t Tensor) Dim(axis int) int {
	if axis < 0 {
		axis += t.layout.Rank
	}
	if uint(axis) >= uint(t.layout.Rank) {
		return 0
	}
	return t.layout.Shape[axis]
}

// Len returns the number of elements. It is 0 for the zero Tensor and for a failed result.
func (t Tensor) Len() int {
	if t.dtype == dtype.Invalid {
		return 0
	}
	return t.layout.Len()
}

// DType returns the element type.
func (t Tensor) DType() dtype.DType { return t.dtype }

// Device returns the device that holds the elements.
func (t Tensor) Device() device.Device { return t.device }

// IsZero reports whether t is the zero Tensor. The result of a failed op is not.
func (t Tensor) IsZero() bool { return t.hold == nil }

// IsContiguous reports whether the elements lie one after another, in row-major order.
func (t Tensor) IsContiguous() bool { return t.packed == nil && t.layout.IsDense() }

// Err returns the error of the op that failed to make t, or nil.
func (t Tensor) Err() error {
	if t.hold == nil || t.hold.err == nil {
		return nil
	}
	return t.hold.err
}

// dims returns a copy of the shape, for messages: formatting the shape itself
// would move the tensor to the heap even when nothing fails.
func (t *Tensor) dims() []int { return copyOf(t.layout.Dims()) }

func copyOf(sizes []int) []int { return append(make([]int, 0, len(sizes)), sizes...) }

func (t *Tensor) hasShape(shape []int) bool { return slices.Equal(t.layout.Dims(), shape) }

// pin keeps t's memory until unpin, and returns nil if t has been freed.
func (t *Tensor) pin() *engine.Block {
	if t.hold == nil || !t.hold.lease.Pin(t.term) {
		return nil
	}
	return t.hold.block
}

func (h *hold) unpin(block *engine.Block) {
	if h.lease.Unpin() {
		block.Release()
	}
}

// Free releases x before its scope does, or releases a tensor that was kept
// from a root scope. Views of x, and ops that are using it, keep its memory
// until they are done. Freeing a tensor twice, or the zero Tensor, does nothing.
func Free(x Tensor) {
	if block := x.pin(); block != nil {
		x.hold.lease.End()
		x.hold.unpin(block)
	}
}
