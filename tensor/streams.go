package tensor

import (
	"slices"

	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/engine"
)

// streams is a root's stream on each device that it has used.
type streams struct {
	open    []*engine.Stream
	devices []device.Device
}

// stream returns the scope's stream on d, or nil after storing an error.
func (s Scope) stream(d device.Device) *engine.Stream {
	all := s.root.streams
	for i, have := range all.devices {
		if have == d {
			return all.open[i]
		}
	}
	opened, err := d.NewStream(s.root.stream)
	if !s.succeeded(err) {
		return nil
	}
	stream := (*engine.Stream)(opened)
	all.open, all.devices = append(all.open, stream), append(all.devices, d)
	return stream
}

func (all *streams) each(f func(*engine.Stream) error) (first error) {
	for _, stream := range all.open {
		if err := f(stream); first == nil {
			first = err
		}
	}
	return first
}

func (all *streams) sync() error { return all.each((*engine.Stream).Sync) }

// reset waits for queued work, and lets go of devices that were shut down, so
// that they are opened again on their next use.
func (all *streams) reset() {
	_ = all.sync() // an error is one from before the reset
	if slices.ContainsFunc(all.open, (*engine.Stream).Lost) {
		_ = all.close()
	}
}

func (all *streams) close() error {
	defer func() { *all = streams{} }()
	return all.each((*engine.Stream).Close)
}

// abandon returns the streams of a root that was never closed.
func (all *streams) abandon() {
	go all.close() //nolint:errcheck // nobody is left to tell
}
