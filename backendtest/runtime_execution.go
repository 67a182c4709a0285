package backendtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

const busyLen, busySteps = 4096, 24

// busy queues a chain of ops, and returns a vector that will hold start + busySteps.
func busy(s scope, start float64) tensor.Tensor {
	x := tensor.Full(s, dtype.F32, start, busyLen)
	for range busySteps {
		tensor.AddScalar(s.Into(x), x, 1)
	}
	return x
}

func isAll(r *rig, s scope, x tensor.Tensor, v float32) {
	holds(r, s, x, slices.Repeat([]float32{v}, busyLen)...)
}

var executionScenarios = []scenario{
	{"runtime/a scope's work runs in order, through reused memory", func(r *rig) {
		s := r.scope()
		x := tensor.Zeros(s, dtype.F32, busyLen)
		for range 600 { // more than a driver takes in one batch
			next := tensor.AddScalar(s, x, 1)
			tensor.Free(x)
			x = next
		}
		isAll(r, s, x, 600)
	}},
	{"runtime/another scope sees a tensor complete", func(r *rig) {
		writer, reader := r.scope(), r.scope()
		isAll(r, reader, tensor.Neg(reader, busy(writer, 1)), -1-busySteps)
	}},
	{"runtime/overwriting a tensor waits for another scope's reads and writes", func(r *rig) {
		owner, other := r.scope(), r.scope()
		x := tensor.Ones(owner, dtype.F32, busyLen)
		sum := tensor.Add(other, busy(other, 0), x)
		tensor.Scale(owner.Into(x), x, 3)
		tensor.Add(other.Into(x), x, sum)
		isAll(r, owner, tensor.Neg(owner, x), -4-busySteps)
	}},
	{"runtime/queued work keeps operands that are freed", func(r *rig) {
		owner, other := r.scope(), r.scope()
		x := busy(owner, 0)
		view := tensor.Reshape(other, busy(owner, 1), 2, -1)
		sum := tensor.Add(other, busy(other, 0), x)
		owner.Reset()
		runtime.GC()
		for range 3 {
			tensor.Full(owner, dtype.F32, nan, busyLen)
		}
		r.must(owner.Sync())
		isAll(r, other, sum, 2*busySteps)
		isAll(r, other, view, 1+busySteps)
		r.refused("using a freed tensor", tensor.Neg(other, x).Err(), tensor.ErrFreed)
	}},
	{"runtime/goroutines share the device and its weights", shareAmongGoroutines},
	{"runtime/an index out of range fails its own scope alone", func(r *rig) {
		pick := func(s scope, i int32) tensor.Tensor {
			return tensor.Gather(s, tensor.From(s, []float32{5, 6}), 0, tensor.From(s, []int32{i}))
		}
		wrong, right := r.scope(), r.scope()
		pick(wrong, 2)
		holds[float32](r, right, pick(right, 1), 6)
		r.refused("index 2 of 2", wrong.Sync(), tensor.ErrIndex)
		wrong.Reset()
		holds[float32](r, wrong, pick(wrong, 0), 5)
	}},
	{"runtime/a cancelled scope stops, and the device works afterwards", func(r *rig) {
		ctx, cancel := context.WithCancel(context.Background())
		s := r.scope(tensor.WithContext(ctx))
		x := busy(s, 0)
		cancel()
		tensor.Neg(s, x)
		r.refused("an op after cancelling", s.Close(), context.Canceled)
		r.works()
	}},
	{"runtime/the device is idle after each kind of sync", func(r *rig) {
		s := r.scope()
		for _, wait := range []func() error{s.Sync, r.device.Sync, device.SyncAll} {
			x := busy(s, 0)
			_, err := r.device.Idle()
			r.must(err)
			r.must(wait())
			idle, err := r.device.Idle()
			r.must(err)
			r.require(idle, "the device is busy after waiting for it")
			isAll(r, s, x, busySteps)
		}
	}},
	{"runtime/a kernel runs in order, or is refused for lack of a form", launchInGo},
	{"runtime/profiling times each instruction", profile},
	{"runtime/issuing an op makes no heap allocation", issueWithoutAllocating},
	{"runtime/the device works again after shutting down", func(r *rig) {
		s := r.scope()
		x := busy(s, 0)
		r.must(device.Shutdown())
		r.must(device.Shutdown())
		if r.device == device.CPU {
			isAll(r, s, x, busySteps)
		} else {
			_, err := tensor.Read[float32](s, x)
			r.refused("reading a tensor from before", err, device.ErrLost)
		}
		r.works()
	}},
}

func shareAmongGoroutines(r *rig) {
	const goroutines, rounds, width = 64, 2, 24
	s := r.scope()
	w := tensor.Pack(s, tensor.Ones(s, dtype.F32, width, width))
	errs := make([]error, goroutines)
	var group sync.WaitGroup
	for g := range goroutines {
		group.Go(func() {
			for round := 0; round < rounds && errs[g] == nil; round++ {
				own := tensor.NewScope(tensor.WithDevice(r.device))
				x := tensor.From(own, slices.Repeat([]float32{float32(g)}, width))
				runtime.Gosched() // to resume on another thread
				y := nn.Linear(own, x, w, x)
				if g%16 == 0 {
					runtime.GC()
				}
				got, _ := tensor.Item[float32](own, tensor.Sum(own, y)) // Close returns the error too
				if errs[g] = own.Close(); errs[g] == nil && got != float32(g*(width+1)*width) {
					errs[g] = fmt.Errorf("goroutine %d got %v, want %d", g, got, g*(width+1)*width)
				}
			}
		})
	}
	group.Wait()
	r.must(errors.Join(errs...))
	holds(r, s, w, slices.Repeat([]float32{1}, width*width)...)
}

// launchInGo gives the device a kernel that has only a Go function. Each backend
// tests its own form of kernel itself.
func launchInGo(r *rig) {
	const block = 64
	kernel := &device.Kernel{Name: "scale", Go: func(call device.Call) {
		x := call.Args[0].([]float32)[call.Index[0]*call.Block[0]:][:call.Block[0]]
		for i := range x {
			x[i] *= call.Args[1].(float32)
		}
	}}
	s := r.scope()
	x := busy(s, 0)
	grid := device.Grid{Blocks: [3]int{busyLen / block}, Threads: [3]int{block}}
	if err := tensor.Launch(s, kernel, grid, x, float32(2)); err == nil || r.device == device.CPU {
		isAll(r, s, tensor.AddScalar(s, x, 1), 2*busySteps+1)
	} else {
		r.refused("a kernel with only a Go form", err, errors.ErrUnsupported)
	}
	r.works()
}

func profile(r *rig) {
	var p device.Profile
	s := r.scope(tensor.WithProfile(&p))
	x := tensor.From(s, make([]float32, 64*64), 64, 64)
	tensor.Exp(s, tensor.MatMul(s, x, x))
	r.optional(s.Sync())
	tensor.Neg(s, x)
	r.must(s.Close())
	r.works() // on the same stream, with no profile

	var names []string
	events := p.Events()
	for i, e := range events {
		names = append(names, e.Name)
		r.require(e.Device == r.device && e.Duration >= 0 && e.Start >= events[max(i-1, 0)].Start, "the events are %v", events)
		r.require(strings.Contains(p.String(), e.Name), "the table lacks %s:\n%v", e.Name, &p)
	}
	equal(r, names, []string{"MatMul", "exp", "neg"})
	r.require(events[2].Start+events[2].Duration > events[0].Start, "no time passed: %v", events)

	var trace bytes.Buffer
	var parsed struct{ TraceEvents []struct{ Name string } }
	r.must(p.WriteTrace(&trace))
	r.must(json.Unmarshal(trace.Bytes(), &parsed))
	r.require(len(parsed.TraceEvents) >= len(events), "the trace has %d events", len(parsed.TraceEvents))
}

func issueWithoutAllocating(r *rig) {
	s := r.scope()
	x, y := tensor.Ones(s, dtype.F32, 4, 4), tensor.Ones(s, dtype.F32, 4, 4)
	w, index, row := tensor.Pack(s, x), tensor.Zeros(s, dtype.I32, 4, 4), tensor.Ones(s, dtype.F32, 4)
	parts := slices.Repeat(tensors{row}, 32)
	// An op that the device declines to fuse is left at that: composites may allocate.
	fuse := func(op backend.Op, operands ...tensor.Tensor) func(scope) {
		return func(s scope) { tensor.Fuse(s, backend.Params{Op: op, Scale: 1}, operands...) }
	}
	for _, op := range []struct {
		name  string
		issue func(s scope)
	}{
		{"Add", func(s scope) { tensor.Add(s, x, row) }},
		{"Add into a destination", func(s scope) { tensor.Add(s.Into(y), x, y) }},
		{"Scale of a view", func(s scope) { tensor.Scale(s, tensor.Transpose(s, x, 0, 1), 2) }},
		{"Concat of 32", func(s scope) { tensor.Concat(s, 0, parts...) }},
		{"Sum", func(s scope) { tensor.Sum(s, x, 1) }},
		{"Gather", func(s scope) { tensor.Gather(s, x, 0, index) }},
		{"MatMul", func(s scope) { tensor.MatMul(s, x, x) }},
		{"Linear", fuse(backend.Linear, x, w, row)},
		{"Softmax", func(s scope) { tensor.Fuse(s, backend.Params{Op: backend.Softmax, Axis: -1}, x) }},
		{"Softmax of columns", fuse(backend.Softmax, x)},
		{"Norm", fuse(backend.Norm, x, row)},
		{"Attention", fuse(backend.Attention, x, x, x)},
	} {
		r.allocationFree(s, op.name, func() {
			c := s.Child()
			op.issue(c)
			c.Close()
		})
	}
}

// allocationFree requires that f, which issues work in s, makes no heap allocation.
// It has several tries, since the first fills the caches and other goroutines may allocate.
func (r *rig) allocationFree(s scope, what string, f func()) {
	const tries, calls = 4, 32
	var before, after runtime.MemStats
	for range tries {
		runtime.ReadMemStats(&before)
		for range calls {
			f()
		}
		runtime.ReadMemStats(&after)
		r.must(s.Sync())
		if after.Mallocs-before.Mallocs < calls/2 {
			return
		}
	}
	r.stop(fmt.Errorf("%d of %s made %d allocations", calls, what, after.Mallocs-before.Mallocs))
}
