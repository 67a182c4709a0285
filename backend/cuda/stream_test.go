package cuda

import (
	"runtime"
	"sync"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cuda/internal/cu"
	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// A context belongs to a thread, so each step gives the goroutine a chance to move to another.
func TestGoroutinesShareDevices(t *testing.T) {
	for name, devices := range map[string][]device.Device{"one": {cuda0}, "two": {cuda0, cuda1}} {
		t.Run(name, func(t *testing.T) {
			needGPU(t)
			if err := devices[len(devices)-1].Available(); err != nil {
				t.Skip(err)
			}
			k := saxpy(t)
			var group sync.WaitGroup
			for id := range 64 {
				group.Go(func() {
					for round := range 3 {
						s := tensor.NewScope(tensor.WithDevice(devices[(id+round)%len(devices)]), tensor.WithAllocator(device.Direct))
						x := tensor.From(s, ramp(200, float32(id), 1), 200)
						runtime.Gosched()
						y := tensor.Add(s, x, x)
						runtime.GC()
						_ = tensor.Launch(s, k, over(200), uint32(200), x, float32(2), y) // Read reports a failure
						runtime.Gosched()
						got, err := tensor.Read[float32](s, tensor.Clone(s, y))
						runtime.Gosched()
						if closing := s.Close(); err != nil || closing != nil {
							t.Error(err, closing)
						}
						wantValues(t, got, ramp(200, 4*float32(id), 4))
					}
				})
			}
			group.Wait()
		})
	}
}

func TestStandInRefusesAThreadWithoutContext(t *testing.T) {
	s := needStandIn(t)
	expect.NoError(t, cuda0.Available())
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	expect.NoError(t, cu.CtxSetCurrent.Call(0))
	expect.Error(t, cu.MemFree.Call(0), nil, "CUDA_ERROR_INVALID_CONTEXT")
	if n := s.get("misuses"); n != 1 {
		t.Errorf("the stand-in counts %d misuses", n)
	}
	s.call("standinReset", "", 0)
}

// The collector frees a dropped buffer on a thread of its own choosing.
func TestCollectorFreesInContext(t *testing.T) {
	needGPU(t)
	before := cuda0.Usage().Live
	for range 8 {
		must(device.NewBuffer[float32](cuda0, 1000, device.BufferOptions{}))(t)
	}
	expect.AfterCollection(t, "dropped buffers are freed", func() bool { return cuda0.Usage().Live <= before })
}

func TestWorkIsAsynchronous(t *testing.T) {
	needStandIn(t)
	b := newBuffer(t, cuda0, device.Pinned, ramp(4, 0, 1))
	host := must(b.Host())(t)
	s := must(cuda0.NewStream(device.StreamOptions{}))(t)
	expect.NoError(t, s.Launch(saxpy(t), over(4), uint32(4), b, float32(1), b))
	wantValues(t, host, ramp(4, 0, 1))
	// The stand-in finishes work just after a query has found it unfinished.
	if first, second := must(cuda0.Idle())(t), must(cuda0.Idle())(t); first || !second {
		t.Errorf("idle was %v and then %v", first, second)
	}
	wantValues(t, host, ramp(4, 0, 2))
	expect.NoError(t, s.Close())
}

func TestMarkersOutliveTheirEvents(t *testing.T) {
	needGPU(t)
	d := newDriver(0, cu.MinVersion)
	defer func() { expect.NoError(t, d.Close()) }()
	const n = 3 * markerEvents
	m, s := must(d.Alloc(4*n, 64, backend.Pinned))(t), must(d.NewStream())(t)
	var markers []gpu.Marker
	for i := range n {
		m.Bytes()[4*i] = 1
		expect.NoError(t, s.Zero(m, 4*i, 4))
		markers = append(markers, must(s.Mark())(t))
	}
	for i, marker := range markers {
		expect.NoError(t, s.Wait(marker))
		if !must(s.Reached(marker))(t) || m.Bytes()[4*i] != 0 {
			t.Errorf("the work before marker %d is not done", marker)
		}
	}
	expect.NoError(t, s.Close())
}

func TestProfileIsInOrderAcrossSyncs(t *testing.T) {
	needGPU(t)
	var profile device.Profile
	s := tensor.NewScope(tensor.WithDevice(cuda0), tensor.WithProfile(&profile))
	x := tensor.From(s, ramp(4096, 0, 1), 64, 64)
	for _, ops := range []int{3, 1, 5} {
		for range ops {
			tensor.MatMul(s, x, x)
		}
		expect.NoError(t, s.Sync())
	}
	expect.NoError(t, s.Close())
	events := profile.Events()
	if len(events) != 9 {
		t.Fatalf("got %v", events)
	}
	var last device.Event
	for _, e := range events {
		if e.Name != "MatMul" || e.Device != cuda0 || e.Duration <= 0 || e.Start < last.Start+last.Duration {
			t.Errorf("%+v follows %+v", e, last)
		}
		last = e
	}
}

// The driver's own share is that of the real driver, or of the stand-in's queue.
func BenchmarkIssue(b *testing.B) {
	needGPU(b)
	s := tensor.NewScope(tensor.WithDevice(cuda0))
	defer s.Close()
	x := tensor.Ones(s, dtype.F32, 4)
	y := tensor.Add(s, x, x)
	b.ReportAllocs()
	for i := range b.N {
		tensor.Add(s.Into(y), x, x)
		if i%512 == 511 {
			b.StopTimer()
			expect.NoError(b, s.Sync())
			b.StartTimer()
		}
	}
}
