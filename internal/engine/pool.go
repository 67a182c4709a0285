package engine

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// restPeriod is how long a stream lies unused before it is retired, to within a
// factor of two. A burst of requests would otherwise hold its memory for good.
const restPeriod = 30 * time.Second

// A pool holds the streams of a device.
type pool struct {
	mu      sync.Mutex
	streams []*Stream // all of them, in use or not
	// idle is a stack. Its first untouched streams have been there since the last sweep.
	idle      []*Stream
	untouched int
	sweeping  bool // a timer will call Sweep
}

func (u *Unit) allStreams() []*Stream {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.streams)
}

// stream returns the stream that was used last, or else a new one.
func (u *Unit) stream() (s *Stream, err error) {
	u.mu.Lock()
	if last := len(u.idle) - 1; last >= 0 {
		s, u.idle[last] = u.idle[last], nil
		u.idle, u.untouched = u.idle[:last], min(u.untouched, last)
	}
	u.mu.Unlock()
	if s == nil {
		s = &Stream{unit: u, guests: map[*Block]access{}}
		err = u.Alive(func() (err error) {
			if s.queue, err = u.Impl.NewQueue(); err != nil {
				return fmt.Errorf("opening a queue on %v: %w", u.Device, err)
			}
			u.mu.Lock()
			defer u.mu.Unlock()
			u.streams = append(u.streams, s)
			return nil
		})
	}
	s.open = true
	return s, err
}

// borrow runs f on a stream of its own, and waits for the work.
func (u *Unit) borrow(f func(s *Stream) error) error {
	s, err := u.stream()
	if err != nil {
		return err
	}
	err = f(s)
	if closing := s.Close(); err == nil {
		err = closing
	}
	return err
}

// park takes back a stream whose work is done.
func (u *Unit) park(s *Stream) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.idle = append(u.idle, s)
	u.scheduleSweep()
}

func (u *Unit) scheduleSweep() {
	if !u.sweeping && len(u.idle) > 0 {
		u.sweeping = true
		time.AfterFunc(restPeriod, func() {
			u.Sweep()
			u.mu.Lock()
			defer u.mu.Unlock()
			u.sweeping = false
			u.scheduleSweep()
		})
	}
}

// Sweep retires the streams that nobody has used since the last sweep. That gives
// back their caches, and the staging and working memory of their queues.
func (u *Unit) Sweep() {
	u.mu.Lock()
	resting := slices.Clone(u.idle[:u.untouched])
	u.idle = slices.Delete(u.idle, 0, u.untouched)
	u.untouched = len(u.idle)
	u.mu.Unlock()
	retired := map[*Stream]bool{}
	for _, s := range resting {
		s.cache.close()
		// Shutdown closes the queues that are still listed, and nobody is left to hear of a failure.
		_ = u.Alive(func() error {
			retired[s] = true
			return s.closeQueue()
		})
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.streams = slices.DeleteFunc(u.streams, func(s *Stream) bool { return retired[s] })
}
