// Package pool runs the tasks of a job on the calling goroutine and on one
// shared set of workers, sized from GOMAXPROCS. Workers spin briefly between
// jobs, then park. Running a job allocates nothing.
//
// The package imports backend, hostmem and kernel.
package pool

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// spinTime is how long a thread polls before it parks. It spans the gap between
// the ops of a model, since waking a thread takes longer than a small op.
const spinTime = 150 * time.Microsecond

// cores caps the threads that run at once, whatever GOMAXPROCS says. More would
// spin on the cores that those with tasks are waiting for.
var cores = runtime.NumCPU()

var shared struct {
	// posted holds the callers that want help. It shares a cache line with the counts, which change with it.
	posted [6]atomic.Pointer[Caller]
	// callers counts the goroutines inside a parallel job, each of which has a
	// core already. Workers take only the cores that are left.
	callers atomic.Int32
	threads atomic.Int32
	crowded atomic.Bool // GOMAXPROCS is above the number of cores
	_       [64]byte

	mu      sync.Mutex
	workers atomic.Pointer[[]*worker]
}

type worker struct {
	Local
	rank    int // from 1; the caller is 0
	parked  atomic.Bool
	wake    chan struct{}
	stopped atomic.Bool
	exited  chan struct{}
}

// Threads returns how many goroutines can work on one job.
func Threads() int { return runtime.GOMAXPROCS(0) }

// rouse makes sure that the first n workers exist and are awake.
func rouse(n int) {
	workers := shared.workers.Load()
	if workers == nil || len(*workers) < n {
		workers = hire(n)
	}
	for _, w := range (*workers)[:n] {
		w.unpark()
	}
}

func hire(n int) *[]*worker {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	var workers []*worker
	if old := shared.workers.Load(); old != nil {
		workers = append(workers, *old...)
	}
	for len(workers) < n {
		w := &worker{rank: len(workers) + 1, wake: make(chan struct{}, 1), exited: make(chan struct{})}
		workers = append(workers, w)
		go w.serve()
	}
	shared.workers.Store(&workers)
	return &workers
}

// Stop ends the workers. Running jobs finish on their callers, and the next job hires new workers.
func Stop() {
	shared.mu.Lock()
	workers := shared.workers.Swap(nil)
	shared.mu.Unlock()
	if workers == nil {
		return
	}
	for _, w := range *workers {
		w.stopped.Store(true)
		w.unpark()
		<-w.exited
	}
}

func (w *worker) unpark() {
	if w.parked.Load() && w.parked.CompareAndSwap(true, false) {
		w.wake <- struct{}{}
	}
}

func (w *worker) serve() {
	defer close(w.exited)
	debug.SetPanicOnFault(true) // so that a fault in a mapped file reaches the caller
	ready := func() bool { return w.stopped.Load() || w.find() != nil }
	for !w.stopped.Load() {
		if c := w.find(); c != nil {
			c.work(&w.Local, w.rank)
			w.habit.anticipate()
		} else if !w.spin(ready) {
			w.parked.Store(true)
			if ready() {
				w.unpark()
			}
			<-w.wake
		}
	}
}

// hasCore reports whether the worker of this rank would have a core to itself.
func hasCore(rank int) bool { return rank+int(shared.callers.Load()) <= int(shared.threads.Load()) }

func (w *worker) find() *Caller {
	for i := range shared.posted {
		if c := shared.posted[(i+w.rank-1)%len(shared.posted)].Load(); c != nil && hasCore(w.rank) {
			return c
		}
	}
	return nil
}

// spin polls until ready, for at most spinTime. It lets other goroutines run meanwhile.
func (l *Local) spin(ready func() bool) bool {
	var start time.Time
	for {
		for range 512 {
			if ready() {
				return true
			}
			l.habit.anticipate()
		}
		if start.IsZero() {
			start = time.Now()
		} else if time.Since(start) > spinTime {
			return false
		}
		// With more Ps than cores they have one already, and yielding would wake its thread to compete for ours.
		if !shared.crowded.Load() {
			runtime.Gosched()
		}
	}
}
