package pool

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
)

type jobFunc func(task int, local *Local)

func (f jobFunc) Task(task int, local *Local) { f(task, local) }

func withThreads(t *testing.T, n int) {
	Stop()
	before := runtime.GOMAXPROCS(n)
	cores = n
	t.Cleanup(func() {
		Stop()
		cores = runtime.NumCPU()
		runtime.GOMAXPROCS(before)
	})
}

func hired() []*worker {
	if workers := shared.workers.Load(); workers != nil {
		return *workers
	}
	return nil
}

func TestEachTaskRunsOnceForManyCallers(t *testing.T) {
	withThreads(t, 4)
	var callers sync.WaitGroup
	for range 12 {
		callers.Go(func() {
			var c Caller
			for n := range 150 {
				runs := make([]int, n)
				if err := c.Run(jobFunc(func(task int, _ *Local) { runs[task]++ }), n, nil); err != nil {
					t.Error(err)
				}
				for task, count := range runs {
					if count != 1 {
						t.Errorf("task %d of %d ran %d times", task, n, count)
					}
				}
			}
		})
	}
	callers.Wait()
	if n := len(hired()); n > 3 {
		t.Errorf("there are %d workers for 4 threads", n)
	}
}

func TestNoMoreWorkersAreHiredThanHaveCores(t *testing.T) {
	// In a container, Go takes its threads from the quota, which may be far below the host's cores.
	for _, limit := range []struct{ threads, cores int }{{8, 2}, {2, 8}} {
		withThreads(t, limit.threads)
		cores = limit.cores
		if err := new(Caller).Run(jobFunc(func(int, *Local) {}), 100, nil); err != nil || len(hired()) != 1 {
			t.Errorf("there are %d workers for %+v, and the error %v", len(hired()), limit, err)
		}
	}
}

// together runs a job that ends only once a worker has joined the caller in it.
func together(c *Caller, each func(task int)) error {
	var arrived sync.WaitGroup
	arrived.Add(2)
	return c.Run(jobFunc(func(task int, _ *Local) {
		arrived.Done()
		arrived.Wait()
		each(task)
	}), 2, nil)
}

func TestWorkersParkWhenIdleAndComeBack(t *testing.T) {
	withThreads(t, 2)
	var c Caller
	for range 3 {
		if err := together(&c, func(int) {}); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); !hired()[0].parked.Load(); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("an idle worker is still spinning")
			}
		}
	}
	Stop()
	if len(hired()) != 0 {
		t.Error("Stop left a worker")
	}
	if err := together(&c, func(int) {}); err != nil {
		t.Errorf("after Stop: %v", err)
	}
}

func TestTheCallerOutwaitsASlowWorker(t *testing.T) {
	withThreads(t, 2)
	finished := false
	err := together(new(Caller), func(task int) {
		if task == 1 {
			time.Sleep(20 * spinTime)
			finished = true
		}
	})
	if err != nil || !finished {
		t.Errorf("Run gave %v, with the last task finished: %v", err, finished)
	}
}

func TestAWorkersPanicReachesTheCaller(t *testing.T) {
	withThreads(t, 2)
	var c Caller
	defer func() {
		if cause := recover(); cause != "task 1" {
			t.Errorf("recovered %v", cause)
		}
		if err := together(&c, func(int) {}); err != nil {
			t.Errorf("the next job gave %v", err)
		}
	}()
	_ = together(&c, func(task int) {
		if task == 1 {
			panic("task 1")
		}
	})
}

func TestCancellingSkipsTheRest(t *testing.T) {
	withThreads(t, 1)
	cancel := make(chan struct{})
	var ran atomic.Int32
	err := new(Caller).Run(jobFunc(func(int, *Local) {
		if ran.Add(1) == 3 {
			close(cancel)
		}
	}), 100, cancel)
	if !errors.Is(err, context.Canceled) || ran.Load() != 3 {
		t.Errorf("got %v after %d tasks, want cancellation after 3", err, ran.Load())
	}
}

func TestAMemoVouchesForMemoryWithinOneJob(t *testing.T) {
	withThreads(t, 1)
	var c Caller
	kept := 0
	for job := range 3 {
		_ = c.Run(jobFunc(func(task int, local *Local) {
			first := Take[int](local, 10)
			if uintptr(unsafe.Pointer(&first[0]))%align != 0 {
				t.Error("working memory is not aligned")
			}
			if local.Memo != -1 {
				if kept++; task == 0 || first[9] != local.Memo {
					t.Errorf("task %d has memo %d, and its memory holds %d", task, local.Memo, first[9])
				}
			}
			local.Memo = 100*job + task
			first[9] = local.Memo
			Take[byte](local, 1<<(task/2+4*job)) // this sometimes moves the memory
		}), 20, nil)
	}
	if kept == 0 {
		t.Error("no memo was ever kept")
	}
}
