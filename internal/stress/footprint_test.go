package stress

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
)

const mib = 1 << 20

// A footprint is what the process holds between rounds, in bytes. The heap and the
// resident memory are measured with the caches empty. A model keeps plans for the
// shapes that it has met, so weights is what is live once each has been loaded afresh.
type footprint struct{ live, weights, cached, heap, resident, goroutines, files int }

func (k *soak) measure() (s footprint) {
	for _, v := range k.services {
		usage := v.device.Usage() // before the collector can make up for a scope left open
		s.live, s.cached = s.live+usage.Live, s.cached+usage.Cached
		for model := range models {
			expect.NoError(k.t, v.reload(k.t.Context(), model))
		}
		s.weights += v.device.Usage().Live
		expect.NoError(k.t, v.device.Trim(0))
	}
	runtime.GC() // the second collection empties the pools
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	s.heap, s.goroutines = int(stats.HeapAlloc), runtime.NumGoroutine()
	// Where there is no /proc, these stay zero.
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, err = fmt.Sscan(string(statm), new(int), &s.resident)
		expect.NoError(k.t, err)
		s.resident *= os.Getpagesize()
	}
	files, _ := os.ReadDir("/proc/self/fd")
	s.files = len(files)
	return s
}

// grown names what is clearly larger in the last third of the footprints than in the first. That has
// at least two, since a short soak is still warming up.
func grown(history []footprint) (complaints []string) {
	measures := map[string]struct {
		of    func(footprint) int
		slack int
	}{
		"cached memory":   {func(s footprint) int { return s.cached }, 64 * mib},
		"live memory":     {func(s footprint) int { return s.live }, 4 * mib},
		"heap":            {func(s footprint) int { return s.heap }, 16 * mib},
		"resident memory": {func(s footprint) int { return s.resident }, 64 * mib},
		"goroutines":      {func(s footprint) int { return s.goroutines }, 2},
		"open files":      {func(s footprint) int { return s.files }, 0},
	}
	third := len(history) / 3
	for _, name := range slices.Sorted(maps.Keys(measures)) {
		m := measures[name]
		by := func(a, b footprint) int { return m.of(a) - m.of(b) }
		before := m.of(slices.MaxFunc(history[:max(third, 2)], by))
		if after := m.of(slices.MinFunc(history[len(history)-third:], by)); after > before+before/8+m.slack {
			complaints = append(complaints, fmt.Sprintf("%s grew from %d to %d", name, before, after))
		}
	}
	return complaints
}

func TestGrowthIsToldFromNoise(t *testing.T) {
	for name, c := range map[string]struct {
		at   func(round int) footprint
		want string
	}{
		"a steady leak": {func(round int) footprint { return footprint{heap: (10 + 5*round) * mib} }, "heap grew from 26214400 to 52428800"},
		"a late file":   {func(round int) footprint { return footprint{files: 5 + round/8} }, "open files grew from 5 to 6"},
		"warming up":    {func(round int) footprint { return footprint{cached: min(round, 3) * 100 * mib} }, ""},
		"a late spike":  {func(round int) footprint { return footprint{goroutines: 4 + round/11*60} }, ""},
	} {
		var history []footprint
		for round := range 12 {
			history = append(history, c.at(round))
		}
		expect.Equal(t, name, strings.Join(grown(history), "; "), c.want)
	}
}
