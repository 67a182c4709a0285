package device

import (
	"github.com/weft/weft/internal/engine"
)

// Stream is an ordered queue of work on one device, for a program that uses
// buffers without tensors; a scope has its own. Work waits for any other stream's
// earlier work on the same memory. A Stream belongs to one goroutine at a time,
// and must not be used after Close.
type Stream engine.Stream

// StreamOptions configures a Stream. The zero value is the usual case.
type StreamOptions struct {
	// Allocator replaces the built-in cache.
	Allocator Allocator
	// Profile receives the time of each piece of work.
	Profile *Profile
	// Cancel, once closed, makes long copies and fills stop with context.Canceled.
	Cancel <-chan struct{}
}

// NewStream returns a stream on d. Streams are pooled, so it is cheap.
func (d Device) NewStream(opts StreamOptions) (*Stream, error) {
	inner := engine.StreamOptions{Cancel: opts.Cancel}
	if opts.Allocator != nil {
		inner.Allocator = adapted{opts.Allocator}
	}
	if opts.Profile != nil {
		inner.Profile = opts.Profile.add
	}
	s, err := engine.Device(d).NewStream(inner)
	return (*Stream)(s), err
}

// Device returns the device that the stream runs on.
func (s *Stream) Device() Device { return Device((*engine.Stream)(s).Device()) }

// Sync waits for the stream's work, and returns the first error that it met
// since the last Sync.
func (s *Stream) Sync() error { return (*engine.Stream)(s).Sync() }

// Close waits for the stream's work, and returns what Sync would.
func (s *Stream) Close() error { return (*engine.Stream)(s).Close() }

// Sync waits for all the work queued on the device, by any scope. On the CPU
// it returns at once.
func (d Device) Sync() error {
	u, err := d.open()
	if err != nil {
		return err
	}
	return u.Drain()
}

// SyncAll waits for the work queued on every device.
func SyncAll() error { return engine.SyncAll() }

// Idle reports, without waiting, whether the device has finished all its work.
// If the backend cannot tell, Idle waits for the work and reports true.
func (d Device) Idle() (bool, error) {
	u, err := d.open()
	if err != nil {
		return false, err
	}
	return u.Idle()
}
