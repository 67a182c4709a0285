package pool

import "github.com/weft/weft/backend/cpu/internal/kernel"

// A habit learns which weights a thread reads after which. A model reads them in the same order for
// every token, and memory would idle between its products, so a thread that waits fetches its next ones.
type habit struct {
	// after is indexed by a hash of the run before. A wrong guess only wastes a wait.
	after [1 << habitBits]run
	last  int
	// coming is what is still to be fetched.
	coming run
}

// A run is memory that need not exist.
type run struct {
	first uintptr
	bytes int
}

const (
	habitBits = 10
	// fetchStep is how much is fetched between two looks for work.
	fetchStep = 1 << 10
)

// Streams says that this thread starts on its share of a job's weights, which have
// so many bytes in all and are read in order. Only a job's first call counts.
func (l *Local) Streams(first uintptr, bytes int) {
	if l.streamed {
		return
	}
	h := &l.habit
	l.streamed, h.after[h.last] = true, run{first, min(bytes/max(int(shared.threads.Load()), 1), kernel.SecondCache/2)}
	h.last = int(uint64(first) * 0x9e3779b97f4a7c15 >> (64 - habitBits))
	h.coming = h.after[h.last]
}

// anticipate is what a thread does while it polls.
func (h *habit) anticipate() {
	if r := &h.coming; r.bytes > 0 {
		kernel.Prefetch(r.first, 0, 1, fetchStep)
		r.first, r.bytes = r.first+fetchStep, r.bytes-fetchStep
	}
}
