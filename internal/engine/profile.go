package engine

import (
	"errors"
	"fmt"
	"time"

	"github.com/weft/weft/backend"
)

// A Profile is told the time of each named piece of work, on its device's own clock.
type Profile func(name string, d Device, start, duration time.Duration)

var hostEpoch = time.Now()

func (p Profile) timeOnHost(d Device, name string) (stop func()) {
	start := time.Since(hostEpoch)
	return func() { p(name, d, start, time.Since(hostEpoch)-start) }
}

func (s *Stream) setProfile(p Profile) error {
	if p == nil && s.profile == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.unit.host && s.queue != nil {
		timer, ok := s.queue.(backend.Timer)
		if !ok {
			return fmt.Errorf("profiling on %v: %w", s.Device(), errors.ErrUnsupported)
		}
		if err := timer.SetTiming(p != nil); err != nil && p != nil {
			return fmt.Errorf("profiling on %v: %w", s.Device(), err)
		}
	}
	s.profile = p
	return nil
}

// collectSpans is called with s locked and its queue drained.
func (s *Stream) collectSpans() error {
	names := s.untimed
	if len(names) == 0 {
		return nil
	}
	s.untimed = names[:0]
	spans, err := s.queue.(backend.Timer).Spans()
	for i, span := range spans[:min(len(spans), len(names))] {
		s.profile(names[i], s.Device(), span.Start, span.End-span.Start)
	}
	return err
}
