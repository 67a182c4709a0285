package device

import (
	"errors"
	"fmt"

	"github.com/weft/weft/backend"
)

// Space says who can address an allocation.
type Space = backend.Space

// The spaces. On the CPU, pinned and unified memory are plain page-aligned memory.
const (
	Local   = backend.Local   // the device's own memory
	Pinned  = backend.Pinned  // page-aligned host memory that the device can reach
	Unified = backend.Unified // memory that follows whichever side uses it
)

// Usage counts the bytes that weft has allocated on a device. Mapped files and
// wrapped Go slices are not counted.
type Usage struct {
	// Live is in use, and Cached is kept for reuse.
	Live, Cached int
	// Peak is the most that Live and Cached have come to together.
	Peak int
}

// Usage returns the device's memory accounts. They are zero if it is absent.
func (d Device) Usage() Usage {
	u, err := d.find()
	if err != nil {
		return Usage{}
	}
	live, cached, peak := u.Usage()
	return Usage{live, cached, peak}
}

// ResetPeak starts measuring Usage.Peak again from now.
func (d Device) ResetPeak() {
	if u, err := d.find(); err == nil {
		u.ResetPeak()
	}
}

// Memory returns the free and total bytes of the device, as its driver counts
// them. If the backend cannot say, the error matches errors.ErrUnsupported.
func (d Device) Memory() (free, total int, err error) {
	u, err := d.open()
	if err != nil {
		return 0, 0, err
	}
	reporter, ok := u.Impl.(backend.MemoryReporter)
	if !ok {
		return 0, 0, fmt.Errorf("%v does not report its memory: %w", d, errors.ErrUnsupported)
	}
	err = u.Alive(func() (err error) {
		free, total, err = reporter.MemoryInfo()
		return err
	})
	return free, total, err
}

// Trim gives cached memory back to the driver until at most keep bytes are cached.
func (d Device) Trim(keep int) error {
	u, err := d.open()
	if err == nil {
		u.Trim(keep)
	}
	return err
}

// SetBudget limits the bytes that weft may hold on the device, and returns the
// previous limit. The CPU starts with the lesser of its RAM and its cgroup's
// limit, and other devices with no limit but their driver's.
func (d Device) SetBudget(bytes int) (previous int, err error) {
	if bytes < 0 {
		return 0, fmt.Errorf("device: the budget for %v is negative: %d", d, bytes)
	}
	u, err := d.open()
	if err != nil {
		return 0, err
	}
	return u.SetBudget(bytes), nil
}
