package engine

import (
	"errors"
	"fmt"
	"os"

	"github.com/weft/weft/backend"
)

// blockAlign is the least alignment of memory: a cache line, and a full vector.
const blockAlign = 64

// Usage returns the bytes that are in use, those that are cached, and the peak of their sum.
func (u *Unit) Usage() (live, cached, peak int) {
	for _, s := range u.allStreams() {
		cached += s.cache.collect()
	}
	return max(int(u.held.Load())-cached, 0), cached, int(u.peak.Load())
}

// ResetPeak starts measuring the peak again.
func (u *Unit) ResetPeak() { u.peak.Store(u.held.Load()) }

// SetBudget limits the bytes held, and returns the previous limit.
func (u *Unit) SetBudget(bytes int) int { return int(u.budget.Swap(int64(bytes))) }

// Trim frees cached memory until at most keep bytes are left.
func (u *Unit) Trim(keep int) {
	keep = max(keep, 0)
	for _, s := range u.allStreams() {
		s.cache.collect()
		keep -= s.cache.shrink(keep)
	}
}

// alloc gets memory from the driver, emptying the caches if that is what it takes.
func (u *Unit) alloc(size, align int, space backend.Space) (*backend.Memory, error) {
	if align < 0 || align&(align-1) != 0 || align > os.Getpagesize() {
		return nil, fmt.Errorf("alignment %d is not a power of two up to the page size, %d", align, os.Getpagesize())
	}
	if space > backend.Unified {
		return nil, fmt.Errorf("unknown memory space %d", space)
	}
	align = max(align, blockAlign)
	m, err := u.charge(size, align, space)
	if errors.Is(err, backend.ErrOutOfMemory) && int64(size) <= u.budget.Load() {
		_ = SyncAll() // queued work holds blocks; its errors stay with its owners
		u.Trim(0)
		m, err = u.charge(size, align, space)
	}
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes on %v, with %d in use: %w", size, u.Device, u.held.Load(), err)
	}
	return m, nil
}

func (u *Unit) charge(size, align int, space backend.Space) (m *backend.Memory, err error) {
	var held int64
	for {
		held = u.held.Load()
		if budget := u.budget.Load(); int64(size) > budget-held {
			return nil, fmt.Errorf("%w: the budget is %d", backend.ErrOutOfMemory, budget)
		}
		if u.held.CompareAndSwap(held, held+int64(size)) {
			break
		}
	}
	err = u.Alive(func() (err error) {
		m, err = u.Impl.Alloc(size, align, space)
		return err
	})
	if err != nil {
		u.held.Add(-int64(size))
		return nil, err
	}
	held += int64(size)
	for peak := u.peak.Load(); peak < held && !u.peak.CompareAndSwap(peak, held); {
		peak = u.peak.Load()
	}
	return m, nil
}

func (u *Unit) free(m *backend.Memory) {
	u.held.Add(-int64(m.Size))
	_ = u.Alive(func() error { // a device that was shut down has freed everything
		u.Impl.Free(m)
		return nil
	})
}
