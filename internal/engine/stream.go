package engine

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/backend"
)

// Stream is an ordered queue of work on one device, with a cache of memory. It
// belongs to one goroutine at a time, and must not be used after Close. Each
// root scope has one for each device that it uses.
//
// Work on a block waits for any other stream's earlier work that it conflicts
// with, and keeps the block's memory from being reused until it is done.
type Stream struct {
	unit      *Unit
	cache     cache
	allocator Allocator
	profile   Profile
	cancel    <-chan struct{}
	open      bool

	// mu orders calls to an asynchronous queue, which other streams wait on.
	mu    sync.Mutex
	queue backend.Queue // nil once shut down or retired
	// issued numbers the pieces of work, and all up to done have finished.
	issued, done atomic.Uint64
	// err is the first failure of queued work that the owner has not collected.
	err error
	// guests holds a reference to each block from another home that queued work uses.
	guests map[*Block]access
	// untimed names the profiled work whose times have not been collected.
	untimed []string
}

// StreamOptions configures a Stream. Each field may be nil.
type StreamOptions struct {
	Allocator Allocator
	Profile   Profile
	Cancel    <-chan struct{}
}

// NewStream returns a stream on d, from its pool if it can.
func (d Device) NewStream(opts StreamOptions) (*Stream, error) {
	u, err := d.Open()
	if err != nil {
		return nil, err
	}
	s, err := u.stream()
	if err != nil {
		return nil, err
	}
	s.allocator, s.cancel = opts.Allocator, opts.Cancel
	if err := s.setProfile(opts.Profile); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close waits for the stream's work, and returns what Sync would.
func (s *Stream) Close() error {
	if !s.open {
		return nil
	}
	err := s.Sync()
	if stopping := s.setProfile(nil); err == nil {
		err = stopping
	}
	s.open, s.allocator, s.cancel = false, nil, nil
	s.cache.endTenancy()
	s.unit.park(s)
	return err
}

func (s *Stream) closeQueue() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done.Load() < s.issued.Load() { // no more can be issued, now that the unit is closed
		s.mu.Unlock()
		_ = s.await(math.MaxUint64) // the stream's owner is told
		s.mu.Lock()
	}
	queue := s.queue
	if queue == nil {
		return nil
	}
	s.queue = nil
	return queue.Close()
}

// Device returns the device that the stream runs on.
func (s *Stream) Device() Device { return s.unit.Device }

// Lost reports whether the stream's device has been shut down since the stream was opened.
func (s *Stream) Lost() bool { return s.unit.closed.Load() }

// Alloc returns a block of at least size bytes, with any contents.
func (s *Stream) Alloc(size int) (*Block, error) {
	if s.allocator != nil || uint(size) > maxCached {
		return s.allocUncached(size)
	}
	class, rounded := sizeClass(size)
	if b := s.cache.take(class); b != nil {
		return b, nil
	}
	s.cache.makeRoom(rounded)
	b, err := s.allocDirect(rounded, blockAlign, backend.Local)
	if err == nil {
		s.cache.adopt(b, class)
	} else if errors.Is(err, backend.ErrOutOfMemory) && size < rounded {
		return s.allocDirect(size, blockAlign, backend.Local) // it may fit without the rounding
	}
	return b, err
}

func (s *Stream) allocDirect(size, align int, space backend.Space) (*Block, error) {
	if size < 0 {
		return nil, fmt.Errorf("the size to allocate is negative: %d", size)
	}
	u := s.unit
	mem, err := u.alloc(max(size, 1), align, space)
	if err != nil {
		return nil, err
	}
	return newBlock(u, s, mem, func() { u.free(mem) }), nil
}

// Prepare says whether the device can run in, and what it needs in order to.
func (s *Stream) Prepare(in *backend.Instr) (backend.Needs, bool) {
	if !s.unit.host {
		s.mu.Lock() // Shutdown takes it before closing the device
		defer s.mu.Unlock()
		if s.Lost() {
			return backend.Needs{}, true // Run says why not
		}
	}
	return s.unit.Impl.Prepare(in)
}

// PackedSize returns the bytes that the device packs a weight into, or false if it does not.
func (s *Stream) PackedSize(w *backend.Operand) (size int, ok bool) {
	if packer, packs := s.unit.Impl.(backend.Packer); packs {
		_ = s.unit.Alive(func() error { // the next allocation reports a shutdown
			size, ok = packer.PackedSize(w)
			return nil
		})
	}
	return size, ok
}

// Run queues an instruction that reads and writes the given blocks.
func (s *Stream) Run(in *backend.Instr, reads, writes []*Block) error {
	if s.unit.host && s.profile == nil {
		return s.queue.Run(in)
	}
	return s.submit(reads, writes, in.Name(), func(q backend.Queue) error { return q.Run(in) })
}

// Sync waits for the stream's work, and returns the first error that it met
// since the last Sync.
func (s *Stream) Sync() error {
	if s.unit.host {
		return nil
	}
	_ = s.await(math.MaxUint64) // collected below
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.err
	s.err = nil
	return err
}

func (s *Stream) idle() (bool, error) {
	if s.done.Load() == s.issued.Load() {
		return true, nil
	}
	if !s.mu.TryLock() {
		return false, nil // it is being given work, or waited for
	}
	if idler, ok := s.queue.(backend.Idler); ok {
		defer s.mu.Unlock()
		return idler.Idle()
	}
	s.mu.Unlock()
	return true, s.await(math.MaxUint64)
}
