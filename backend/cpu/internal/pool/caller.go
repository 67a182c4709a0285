package pool

import (
	"context"
	"sync/atomic"
)

// Job is work in numbered tasks, which may run in any order and at once. What
// a task computes must not depend on who runs it.
type Job interface {
	Task(i int, local *Local)
}

// MaxTasks is the most tasks in one job.
const MaxTasks = 1<<31 - 1

// A share is a range of tasks, from the low half of a word up to the high half.
// Its owner takes from the front and others from the back, so that a thread
// tends to get the same data in one job as in the last.
type share struct {
	tasks atomic.Uint64
	_     [56]byte
}

func (s *share) take(front bool) (int, bool) {
	for {
		old := s.tasks.Load()
		lo, hi := uint32(old), uint32(old>>32)
		if lo == hi {
			return 0, false
		}
		task, rest := lo, old+1
		if !front {
			task, rest = hi-1, old-1<<32
		}
		if s.tasks.CompareAndSwap(old, rest) {
			return int(task), true
		}
	}
}

// Caller runs jobs for one goroutine at a time. The zero Caller is ready to use.
//
// A worker may look at a Caller after its job has ended. It reads the job only
// once it has taken a task, and the job cannot end until that task has.
type Caller struct {
	local Local
	_     [64]byte
	// Flush makes tasks on amd64 take subnormal operands and results as zero. No other code sees that mode.
	Flush bool

	job    Job
	round  uint64
	cancel <-chan struct{}
	finish chan struct{}

	post    atomic.Int32 // the place in shared.posted
	parts   atomic.Int32
	aborted atomic.Bool
	panic   atomic.Pointer[any]
	_       [64]byte
	pending atomic.Int64
	asleep  atomic.Bool
	_       [64]byte
	shares  [64]share
}

// Run runs tasks 0 to n-1 and waits for them. Once cancel is closed it skips
// the rest, and returns context.Canceled. A task that lacks working memory
// gives backend.ErrOutOfMemory, and a task's panic is raised here.
func (c *Caller) Run(job Job, n int, cancel <-chan struct{}) error {
	c.round++
	c.cancel = cancel
	if n > 1 {
		return c.runMany(job, n)
	}
	if n == 1 {
		return c.runOne(job)
	}
	return nil
}

func (c *Caller) runOne(job Job) (err error) {
	finished := false
	defer func() {
		if c.local.end(); !finished {
			if cause := recover(); cause != nil {
				err = failure(cause)
			}
		}
	}()
	c.perform(job, 0, &c.local)
	finished = true
	return nil
}

func (c *Caller) runMany(job Job, n int) error {
	if c.finish == nil {
		c.finish = make(chan struct{}, 1)
	}
	c.job = job
	if c.aborted.Load() {
		c.aborted.Store(false)
	}
	c.pending.Store(int64(n))
	// A share for a thread that cannot run would be stolen from the back, against the prefetching.
	threads := Threads()
	running, crowded := min(threads, cores), threads > cores
	if int(shared.threads.Load()) != running || shared.crowded.Load() != crowded {
		shared.crowded.Store(crowded)
		shared.threads.Store(int32(running))
	}
	parts := min(running, n, len(c.shares))
	c.parts.Store(int32(parts))
	for i := range parts {
		c.shares[i].tasks.Store(uint64(n*i/parts) | uint64(n*(i+1)/parts)<<32)
	}

	spare := running - int(shared.callers.Add(1))
	for i := range shared.posted {
		if running > 1 && shared.posted[i].CompareAndSwap(nil, c) {
			c.post.Store(int32(i))
			rouse(max(min(spare, n-1), 0))
			break
		}
	}
	c.work(&c.local, 0)
	shared.callers.Add(-1) // while the line that held its post is still in this core's cache
	c.wait()

	if cause := c.panic.Load(); cause != nil {
		c.panic.Store(nil)
		return failure(*cause)
	}
	if c.aborted.Load() {
		return context.Canceled
	}
	return nil
}

// work runs tasks until there are none left to take.
func (c *Caller) work(local *Local, rank int) {
	parts := int(c.parts.Load())
	for i := range parts {
		s, done := &c.shares[(rank+i)%parts], 0
		for rank == 0 || hasCore(rank) {
			task, ok := s.take(i == 0)
			if !ok {
				break
			}
			c.do(task, local)
			done++
		}
		// Each write takes the count from another core, so a share's tasks are counted off
		// together. Looking at the next share is as slow, and the caller need not wait for that.
		if done > 0 && c.pending.Add(int64(-done)) == 0 && c.asleep.CompareAndSwap(true, false) {
			c.finish <- struct{}{}
		}
	}
	// Only the caller withdraws its post for good: a late worker cannot tell this job from the next.
	if rank == 0 {
		shared.posted[c.post.Load()].CompareAndSwap(c, nil)
	}
}

func (c *Caller) do(task int, local *Local) {
	defer c.catch(local)
	select {
	case <-c.cancel:
		c.aborted.Store(true)
	default:
	}
	if !c.aborted.Load() {
		c.perform(c.job, task, local)
	}
}

func (c *Caller) perform(job Job, task int, local *Local) {
	if c.Flush {
		defer restore(flush())
	}
	local.begin(c)
	job.Task(task, local)
}

func (c *Caller) catch(local *Local) {
	local.end()
	if cause := recover(); cause != nil {
		c.fail(cause)
	}
}

func (c *Caller) fail(cause any) {
	c.panic.CompareAndSwap(nil, &cause)
	c.aborted.Store(true)
}

func (c *Caller) wait() {
	finished := func() bool { return c.pending.Load() == 0 }
	for !c.local.spin(finished) {
		c.asleep.Store(true)
		if finished() && c.asleep.CompareAndSwap(true, false) {
			return
		}
		<-c.finish
	}
}
