package tensor_test

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
	"github.com/weft/weft/tensor"
)

func TestFreedTensorsNeverComeBackWithNewData(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		for _, end := range []func(c Scope, x Tensor){
			func(_ Scope, x Tensor) { tensor.Free(x) },
			func(c Scope, _ Tensor) { c.Close() },
			func(c Scope, _ Tensor) { c.Reset() },
			func(Scope, Tensor) { s.Reset() },
		} {
			c := s.Child()
			x := vector(c.Child(), 1)
			end(c, x)
			expect.Equal(t, "bytes live", s.Device().Usage().Live, 0)
			var later []Tensor
			for range 20 { // these reuse x's memory and its record
				later = append(later, vector(s, 2))
			}
			isFreed(t, x)
			tensor.Free(x)
			holds(t, s, tensor.Sum(s, tensor.Concat(s, 0, later...)), 40)
			fails(t, s, tensor.Neg(s, x), tensor.ErrFreed, "tensor.Neg", "operand 0 (f32 [1])", "freed")
		}
		tensor.Free(Tensor{})
	})
}

func TestAClosedHandleStaysClosed(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		child := s.Child()
		grandchild := child.Child()
		child.Close()
		x := vector(s.Child().Child(), 1) // these reuse the closed scopes' records
		for _, closed := range []Scope{child, grandchild, child.Child()} {
			closed.Reset()
			expect.NoError(t, closed.Close())
		}
		holds(t, s, x, 1)
		fails(t, s, vector(grandchild, 1), tensor.ErrClosed)

		s.Close()
		s.Reset()
		expect.Error(t, vector(s, 1).Err(), tensor.ErrClosed, "tensor.From", "closed")
	})
}

func TestKeepHandsATensorUpOneLevel(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		child := s.Child()
		grandchild := child.Child()
		x := vector(grandchild, 1)
		once := grandchild.Keep(x)
		twice := child.Keep(once)
		mine := s.Keep(twice)
		expect.Equal(t, "the zero Tensor, kept", s.Keep(Tensor{}).IsZero(), true)

		grandchild.Close()
		isFreed(t, x)
		holds(t, s, once, 1)
		child.Close()
		isFreed(t, once)
		holds(t, s, twice, 1)
		s.Close()
		isFreed(t, twice)

		other := open(t, s.Device())
		vector(other, 9)
		holds(t, other, mine, 1)
		other.Close()
		tensor.Free(mine)
		isFreed(t, mine)
	})
}

func TestAViewKeepsMemoryAlive(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		owner := open(t, s.Device())
		view := tensor.Slice(s, counting(owner, 3), 0, 1, 3)
		owner.Reset()
		tensor.Zeros(owner, dtype.F32, 3)
		owner.Close()
		holds(t, s, view, 2, 3)
	})
}

func TestATensorKeepsItsMappingAlive(t *testing.T) {
	var released atomic.Int32
	opts := tensor.WrapOptions{File: "weights", Release: func() { released.Add(1) }}
	s := open(t, device.CPU)
	x := s.Keep(tensor.WrapBytes(s, dtype.AsBytes([]float32{2}), dtype.F32, []int{1}, opts))
	s.Reset()
	holds(t, s, x, 2)
	expect.Equal(t, "releases", released.Load(), 0)
	tensor.Free(x)
	expect.Equal(t, "releases", released.Load(), 1)
	fails(t, s, tensor.WrapBytes(s, make([]byte, 3), dtype.F32, nil, opts), tensor.ErrShape)
	expect.Equal(t, "releases after a failure", released.Load(), 2)
}

func TestClosedScopesReturnMemoryWithoutTheCollector(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	d := mockdevice.Install(t, "mock", mockdevice.Options{Capacity: 256 << 20, Discard: true}).Device(0)
	for range 1000 {
		s := tensor.NewScope(tensor.WithDevice(d))
		tensor.Zeros(s, dtype.U8, 16<<20)
		expect.NoError(t, s.Close())
	}
	expect.Equal(t, "usage", d.Usage(), device.Usage{Cached: 16 << 20, Peak: 16 << 20})
}

func TestQueuedWorkOutlivesItsInputs(t *testing.T) {
	d := install(t).Device(0)
	s := open(t, d)
	for _, drop := range []func(owner Scope, x Tensor){
		func(Scope, Tensor) {},
		func(_ Scope, x Tensor) { tensor.Free(x) },
		func(owner Scope, _ Tensor) { owner.Close() },
	} {
		owner := tensor.NewScope(tensor.WithDevice(d))
		x, other := vector(owner, 1, 2, 3), counting(owner, 3)
		y, view := tensor.Neg(s, x), tensor.Slice(s, other, 0, 2, 3)
		own := vector(s, 1, 2, 3)
		sum := tensor.Add(s, own, y)
		tensor.Free(own)
		drop(owner, x)
		for range 3 {
			runtime.GC()
			expect.NoError(t, d.Trim(0))
		}
		holds(t, s, y, -1, -2, -3)
		holds(t, s, view, 3)
		holds(t, s, sum, 0, 0, 0)
	}
}

func TestTheCollectorReclaimsWhatIsForgotten(t *testing.T) {
	onEach(t, func(t *testing.T, other Scope) {
		d := other.Device()
		func() {
			s := tensor.NewScope(tensor.WithDevice(d))
			x := tensor.Neg(s, s.Keep(counting(s, 300, 300)))
			tensor.Sum(s, tensor.MatMul(s, x, x))
		}()
		expect.AfterCollection(t, "nothing is live", func() bool { return d.Usage().Live == 0 })
	})
}

type countingAllocator struct{ allocs, frees int }

func (a *countingAllocator) Alloc(d device.Device, size int) (*backend.Memory, error) {
	a.allocs++
	return device.Direct.Alloc(d, size)
}

func (a *countingAllocator) Free(d device.Device, m *backend.Memory) {
	a.frees++
	device.Direct.Free(d, m)
}

func TestAScopeCanBringItsOwnAllocator(t *testing.T) {
	onEach(t, func(t *testing.T, usual Scope) {
		var allocator countingAllocator
		s := open(t, usual.Device(), tensor.WithAllocator(&allocator))
		x := vector(s.Child(), 1)
		y := tensor.Neg(s, x)
		tensor.Free(x)
		holds(t, s, y, -1)
		s.Close()
		vector(usual, 1) // gets the same stream
		expect.Equal(t, "calls", allocator, countingAllocator{2, 2})
	})
}

func TestShutdownLosesOnlyTensorsOnGPUs(t *testing.T) {
	s := open(t, install(t).Device(0))
	cpu := open(t, device.CPU)
	onGPU, onCPU := vector(s, 1), vector(cpu, 2)
	expect.NoError(t, device.Shutdown())
	holds(t, cpu, tensor.Neg(cpu, onCPU), -2)

	fresh := open(t, s.Device())
	fails(t, fresh, tensor.Neg(fresh, onGPU), device.ErrLost, "shut down")
	holds(t, fresh, tensor.To(fresh, onCPU, s.Device()), 2)
	fails(t, s, tensor.Neg(s.Into(onGPU), onGPU), device.ErrLost, "shut down")
	holds(t, s, vector(s, 3), 3) // Reset has left the scope ready for more work
}
