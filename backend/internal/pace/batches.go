package pace

import (
	"cmp"
	"slices"

	"github.com/weft/weft/backend/internal/gpu"
)

// MaxRunning is how many batches the host may be ahead of the device.
const MaxRunning = 32

// Batches follows the work of one stream, which gets its Wait and Reached by embedding it.
type Batches[B any] struct {
	pacer
	// running holds the batches that follow the first finished ones, in order.
	running  []B
	finished gpu.Marker

	finish func(b B, wait bool) (over bool, err error)
	health func() error
}

// Follow returns Batches for a new stream. Its finish reports whether a batch is over, even
// by failing, and if so releases it, after blocking if wait is set. Its health is the device's error.
func Follow[B any](finish func(b B, wait bool) (over bool, err error), health func() error) Batches[B] {
	return Batches[B]{running: make([]B, 0, MaxRunning), finished: 1, finish: finish, health: health} // markers are positive
}

// Submitted notes that the batch that was being recorded has started.
func (s *Batches[B]) Submitted(b B) {
	s.running = append(s.running, b)
	s.pacer = pacer{doubled: min(s.doubled+1, doublings)}
}

// Running counts the batches that are not known to be over.
func (s *Batches[B]) Running() int { return len(s.running) }

// End returns the marker that follows the last batch.
func (s *Batches[B]) End() gpu.Marker { return s.finished + gpu.Marker(len(s.running)) }

// WaitForOldest waits for one of the running batches.
func (s *Batches[B]) WaitForOldest() error { return s.reach(s.finished+1, true) }

// Wait is gpu.Stream's.
func (s *Batches[B]) Wait(m gpu.Marker) error {
	err := s.reach(m, true)
	if len(s.running) == 0 {
		s.doubled = 0 // the device is waiting for work
	}
	return cmp.Or(err, s.health())
}

// Reached is gpu.Stream's.
func (s *Batches[B]) Reached(m gpu.Marker) (bool, error) {
	err := s.reach(m, false)
	return s.finished >= m, cmp.Or(err, s.health())
}

// reach goes on past a failure, because the caller frees memory once it returns.
func (s *Batches[B]) reach(m gpu.Marker, wait bool) (first error) {
	for s.finished < m {
		over, err := s.finish(s.running[0], wait)
		if first = cmp.Or(first, err); over {
			s.running = slices.Delete(s.running, 0, 1)
			s.finished++
		} else if !wait {
			break
		}
	}
	return first
}
