package device

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/weft/weft/internal/engine"
)

// Profile collects the time of each instruction, on its device's own clock.
// The zero Profile is ready to use, and many scopes may share one. A GPU's
// times arrive when its work is waited for.
type Profile struct {
	mu     sync.Mutex
	events []Event
}

// Event is one timed instruction. Start counts from a fixed moment of the device's clock.
type Event struct {
	Name            string
	Device          Device
	Start, Duration time.Duration
}

func (p *Profile) add(name string, d engine.Device, start, duration time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.events = append(p.events, Event{name, Device(d), start, duration})
}

// Events returns what has been timed so far.
func (p *Profile) Events() []Event {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.events)
}

// String returns a table of the time spent in each kind of instruction, the longest first.
func (p *Profile) String() string {
	type key struct{ name, device string }
	calls, spent := map[key]int{}, map[key]time.Duration{}
	var total time.Duration
	for _, e := range p.Events() {
		k := key{e.Name, e.Device.String()}
		calls[k]++
		spent[k] += e.Duration
		total += e.Duration
	}
	longest := func(a, b key) int {
		return cmp.Or(cmp.Compare(spent[b], spent[a]), cmp.Compare(a.name, b.name), cmp.Compare(a.device, b.device))
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "op\tdevice\tcalls\ttotal\tmean\tshare")
	for _, k := range slices.SortedFunc(maps.Keys(calls), longest) {
		mean, share := spent[k]/time.Duration(calls[k]), 100*float64(spent[k])/float64(max(total, 1))
		_, _ = fmt.Fprintf(table, "%s\t%s\t%d\t%v\t%v\t%.1f%%\n", k.name, k.device, calls[k], spent[k], mean, share)
	}
	_ = table.Flush() // a Builder never fails
	return text.String()
}

// WriteTrace writes the events in the Trace Event JSON format, which Perfetto
// opens, with a track for each device that starts at its first event.
func (p *Profile) WriteTrace(w io.Writer) error {
	type object = map[string]any
	events := p.Events()
	slices.SortStableFunc(events, func(a, b Event) int { return cmp.Compare(a.Start, b.Start) })
	trace, origin, tracks := []object{}, map[Device]time.Duration{}, map[Device]int{}
	for _, e := range events {
		track, seen := tracks[e.Device]
		if !seen {
			track = len(tracks) + 1
			origin[e.Device], tracks[e.Device] = e.Start, track
			trace = append(trace, object{"ph": "M", "name": "thread_name", "pid": 1, "tid": track, "args": object{"name": e.Device.String()}})
		}
		trace = append(trace, object{
			"ph": "X", "name": e.Name, "pid": 1, "tid": track,
			"ts": float64(e.Start-origin[e.Device]) / 1e3, "dur": float64(e.Duration) / 1e3,
		})
	}
	return json.NewEncoder(w).Encode(object{"traceEvents": trace})
}
