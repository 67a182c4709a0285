package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

var tiny = float32(1e-38)

func flushed() bool { return tiny/100 == 0 }

func TestOnlyTheTasksOfAJobFlushSubnormals(t *testing.T) {
	withThreads(t, 4)
	var done atomic.Bool
	var others sync.WaitGroup
	for range 8 {
		others.Go(func() {
			for ; !done.Load(); runtime.Gosched() {
				if flushed() {
					t.Error("another goroutine flushed")
					return
				}
			}
		})
	}
	defer others.Wait()
	defer done.Store(true)
	var c Caller
	for _, tasks := range []int{1, 16} {
		for _, c.Flush = range []bool{true, false} {
			err := c.Run(jobFunc(func(int, *Local) {
				runtime.Gosched() // as if it were preempted
				if flushed() != c.Flush {
					t.Errorf("Flush is %v, but not so in one of %d tasks", c.Flush, tasks)
				}
			}), tasks, nil)
			if err != nil || flushed() {
				t.Errorf("after the job, the error is %v and flushing is %v", err, flushed())
			}
		}
	}
}

func TestAPanicEndsTheFlushing(t *testing.T) {
	defer func() {
		if cause := recover(); cause == nil || flushed() {
			t.Errorf("the panic is %v and flushing is %v", cause, flushed())
		}
	}()
	_ = (&Caller{Flush: true}).Run(jobFunc(func(int, *Local) { panic("a fault") }), 1, nil)
}

// BenchmarkFlush is what flushing adds to each task.
func BenchmarkFlush(b *testing.B) {
	for b.Loop() {
		restore(flush())
	}
}
