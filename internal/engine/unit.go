package engine

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/backend"
)

// A Unit is a device that a probe found, with its streams and its accounts.
type Unit struct {
	Device Device
	Impl   backend.Device
	Info   backend.Info
	// host says that work is done on return, so that nothing needs ordering.
	host   bool
	verify func() error

	// life is held for reading around calls to impl, so that shutdown waits for them.
	life   sync.RWMutex
	closed atomic.Bool

	held, peak, budget atomic.Int64
	// direct holds, as keys, the memory that Direct has handed out.
	direct sync.Map

	pool
}

func newUnit(d Device, impl backend.Device) *Unit {
	u := &Unit{Device: d, Impl: impl, Info: impl.Info()}
	u.host = d == CPU && u.Info.Class == backend.Host // only the CPU outlives Shutdown
	u.budget.Store(math.MaxInt64)
	// The host promises more memory than it has, so it needs a budget to fail by.
	if reporter, ok := impl.(backend.MemoryReporter); ok && u.host {
		if _, total, err := reporter.MemoryInfo(); err == nil {
			u.budget.Store(int64(total))
		}
	}
	u.verify = sync.OnceValue(func() error {
		err := u.Info.Err
		if verifier, ok := impl.(backend.Verifier); ok && err == nil {
			err = u.Alive(verifier.Verify)
		}
		if err != nil {
			return d.unavailable(err)
		}
		return nil
	})
	return u
}

func (u *Unit) errShutDown() error {
	return fmt.Errorf("%w: %v was shut down", backend.ErrLost, u.Device)
}

// Alive calls f unless the device has been shut down.
func (u *Unit) Alive(f func() error) error {
	u.life.RLock()
	defer u.life.RUnlock()
	if u.closed.Load() {
		return u.errShutDown()
	}
	return f()
}

// Drain waits for the work of every stream. Errors stay with the streams' owners.
func (u *Unit) Drain() error {
	if u.host {
		return nil
	}
	var first error
	for _, s := range u.allStreams() {
		if err := s.await(math.MaxUint64); first == nil {
			first = err
		}
	}
	return first
}

// stop finishes the device's work and refuses more, unless it is the CPU.
func (u *Unit) stop() error {
	_ = u.Drain() // the streams' owners are told
	u.Trim(0)
	if u.Device == CPU {
		return nil
	}
	u.life.Lock()
	u.closed.Store(true)
	u.life.Unlock()
	var errs []error
	for _, s := range u.allStreams() {
		errs = append(errs, s.closeQueue())
	}
	return errors.Join(errs...)
}

// SyncAll waits for the work queued on every device.
func SyncAll() error {
	var errs []error
	for _, u := range probedUnits() {
		errs = append(errs, u.Drain())
	}
	return errors.Join(errs...)
}

// Idle reports whether every stream has finished its work.
func (u *Unit) Idle() (bool, error) {
	for _, s := range u.allStreams() {
		if idle, err := s.idle(); err != nil || !idle {
			return false, err
		}
	}
	return true, nil
}
