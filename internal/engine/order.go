package engine

import (
	"fmt"
	"sync/atomic"

	"github.com/weft/weft/backend"
)

// order is what a block records so that streams see each other's work complete.
//
// Nearly all work on a block is by its home stream, which only stamps it. Any
// other stream is a guest: it waits for the home's conflicting work, and holds
// the block until its own is done. A conflict with a guest is rare, and is
// settled by waiting for every stream.
type order struct {
	// used and written number the home's last work on the block, and its last write.
	used, written atomic.Uint64
	// readers counts the guests with queued work, and writers those whose work writes.
	readers, writers atomic.Int32
}

type access uint8

const (
	reading access = iota + 1
	writing
)

// maxGuests bounds the memory that a stream which never waits can keep from its owners.
const maxGuests = 4096

// settle waits until the block can be accessed by s, or by the host if s is nil.
func (b *Block) settle(s *Stream, want access) error {
	if b.unit.closed.Load() {
		return b.unit.errShutDown()
	}
	if b.unit.host {
		return nil
	}
	stamp, guests, conflicts := &b.written, &b.writers, writing
	if want == writing {
		stamp, guests, conflicts = &b.used, &b.readers, reading
	}
	if s != b.home {
		if err := b.home.await(stamp.Load()); err != nil {
			return err
		}
	}
	others := guests.Load()
	if others > 0 && s != nil {
		s.mu.Lock()
		if others = guests.Load(); s.guests[b] >= conflicts {
			others--
		}
		s.mu.Unlock()
	}
	if others > 0 {
		_ = SyncAll() // most of that work is on other blocks, and its owners are told
	}
	return nil
}

// record notes, with s locked, that work number seq accesses the block.
func (b *Block) record(s *Stream, seq uint64, how access) {
	if s == b.home {
		b.used.Store(seq)
		if how == writing {
			b.written.Store(seq)
		}
		return
	}
	had := s.guests[b]
	if had >= how {
		return
	}
	s.guests[b] = how
	if had == 0 {
		b.Retain()
		b.readers.Add(1)
	}
	if how == writing {
		b.writers.Add(1)
	}
}

// submit gives the queue one piece of work. A name makes it appear in profiles.
func (s *Stream) submit(reads, writes []*Block, name string, work func(backend.Queue) error) error {
	if s.unit.host {
		if s.profile != nil && name != "" {
			defer s.profile.timeOnHost(s.unit.Device, name)()
		}
		return work(s.queue)
	}
	for _, b := range reads {
		if err := b.settle(s, reading); err != nil {
			return err
		}
	}
	for _, b := range writes {
		if err := b.settle(s, writing); err != nil {
			return err
		}
	}
	s.mu.Lock()
	if s.Lost() {
		s.mu.Unlock()
		return s.unit.errShutDown()
	}
	seq := s.issued.Add(1)
	for _, b := range reads {
		b.record(s, seq, reading)
	}
	for _, b := range writes {
		b.record(s, seq, writing)
	}
	crowded := len(s.guests) > maxGuests
	err := s.call(name, work)
	if crowded && err == nil {
		err = s.await(seq)
	}
	return err
}

// call runs work on the locked queue, and unlocks it.
func (s *Stream) call(name string, work func(backend.Queue) error) error {
	defer s.mu.Unlock()
	if err := work(s.queue); err != nil {
		return fmt.Errorf("on %v: %w", s.unit.Device, err)
	}
	if s.profile != nil && name != "" {
		s.untimed = append(s.untimed, name)
	}
	return nil
}

// await waits, from any goroutine, until work number seq is done. If it had to
// wait, it returns the error that the owner has yet to collect.
func (s *Stream) await(seq uint64) error {
	if s.done.Load() >= min(seq, s.issued.Load()) {
		return nil
	}
	s.mu.Lock()
	var finished []*Block
	if issued := s.issued.Load(); s.queue != nil && s.done.Load() < min(seq, issued) {
		err := s.queue.Sync()
		if timing := s.collectSpans(); err == nil {
			err = timing
		}
		if err != nil && s.err == nil {
			s.err = fmt.Errorf("in queued work on %v: %w", s.unit.Device, err)
		}
		for b, how := range s.guests {
			if how == writing {
				b.writers.Add(-1)
			}
			b.readers.Add(-1)
			finished = append(finished, b)
		}
		clear(s.guests)
		s.done.Store(issued)
	}
	err := s.err
	s.mu.Unlock()
	for _, b := range finished {
		b.Release() // this may wait for another stream, so it comes after the unlock
	}
	return err
}
