package engine

import (
	"fmt"

	"github.com/weft/weft/backend"
)

// Allocator supplies a stream's memory in place of its cache.
type Allocator interface {
	Alloc(d Device, size int) (*backend.Memory, error)
	Free(d Device, m *backend.Memory)
}

// Direct is the Allocator that asks the driver every time.
type Direct struct{}

// Alloc implements Allocator.
func (Direct) Alloc(d Device, size int) (*backend.Memory, error) {
	u, err := d.Open()
	if err != nil {
		return nil, err
	}
	m, err := u.alloc(max(size, 1), blockAlign, backend.Local)
	if err == nil {
		u.direct.Store(m, nil)
	}
	return m, err
}

// Free ignores memory from before a shutdown, which the device that now has d's name never gave out.
func (Direct) Free(d Device, m *backend.Memory) {
	for _, u := range probedUnits() {
		if u.Device == d {
			if _, ours := u.direct.LoadAndDelete(m); ours {
				u.free(m)
			}
		}
	}
}

func (s *Stream) allocUncached(size int) (*Block, error) {
	allocator, u := s.allocator, s.unit
	if allocator == nil || size < 0 {
		return s.allocDirect(size, blockAlign, backend.Local)
	}
	mem, err := allocator.Alloc(u.Device, max(size, 1))
	switch {
	case err != nil:
		return nil, err
	case s.Lost(): // the allocator has opened the device afresh
		err = u.errShutDown()
	case mem == nil || mem.Size < size:
		err = fmt.Errorf("the allocator returned less than the %d bytes asked for", size)
	default:
		return newBlock(u, s, mem, func() {
			if !u.closed.Load() {
				allocator.Free(u.Device, mem)
			}
		}), nil
	}
	if mem != nil {
		allocator.Free(u.Device, mem)
	}
	return nil, err
}
