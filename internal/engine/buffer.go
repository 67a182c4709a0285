package engine

import (
	"fmt"
	"sync"

	"github.com/weft/weft/backend"
)

// Buffer is part of an allocation that its user frees.
type Buffer struct {
	shared       *allocation
	offset, size int
}

// An allocation is shared by a Buffer and its slices.
type allocation struct {
	device Device
	opts   BufferOptions
	mu     sync.Mutex
	block  *Block // nil once freed
}

// BufferOptions is device.BufferOptions.
type BufferOptions struct {
	Space backend.Space
	Align int
	Dirty bool
}

// NewBuffer allocates size bytes.
func (u *Unit) NewBuffer(size int, opts BufferOptions) (*Buffer, error) {
	a := &allocation{device: u.Device, opts: opts}
	b := &Buffer{shared: a, size: size}
	err := u.borrow(func(s *Stream) (err error) {
		if a.block, err = s.allocDirect(size, opts.Align, opts.Space); err != nil || opts.Dirty {
			return err
		}
		return s.Zero(Region{a.block, 0, size})
	})
	if err != nil {
		b.Free()
		return nil, err
	}
	return b, nil
}

// Size returns the number of bytes.
func (b *Buffer) Size() int {
	if b == nil {
		return 0
	}
	return b.size
}

// Origin returns what the buffer was made with.
func (b *Buffer) Origin() (d Device, opts BufferOptions) {
	if b == nil || b.shared == nil {
		return d, opts
	}
	return b.shared.device, b.shared.opts
}

// Free ends the buffer and every slice that shares its allocation.
func (b *Buffer) Free() {
	if b == nil || b.shared == nil {
		return
	}
	b.shared.mu.Lock()
	block := b.shared.block
	b.shared.block = nil
	b.shared.mu.Unlock()
	if block != nil {
		block.disowned.Store(true)
		block.Release()
	}
}

// Slice returns bytes lo to hi, which the caller has checked.
func (b *Buffer) Slice(lo, hi int) *Buffer {
	if b == nil {
		return nil
	}
	return &Buffer{b.shared, b.offset + lo, hi - lo}
}

// Retain returns the buffer's memory, with a reference that the caller must release.
func (b *Buffer) Retain() (Region, error) {
	if b != nil && b.shared != nil {
		b.shared.mu.Lock()
		defer b.shared.mu.Unlock()
		if block := b.shared.block; block != nil {
			block.Retain()
			return Region{block, b.offset, b.size}, nil
		}
	}
	return Region{}, fmt.Errorf("%w: the buffer was freed or resized", ErrFreed)
}

// Borrow runs f on a stream of the block's device, and waits for the work.
func (b *Block) Borrow(f func(s *Stream) error) error { return b.unit.borrow(f) }
