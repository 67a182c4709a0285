package vulkan

import (
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/vulkan/internal/vk"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

func TestSmallAllocationsShareTheDrivers(t *testing.T) {
	d := closing(t, best(t))
	var all []*backend.Memory
	for i := range 20000 {
		all = append(all, expect.Must(d.Alloc(1+i%5000, 64, backend.Local)))
	}
	if d.allocator.count > 20 {
		t.Errorf("%d allocations took %d of the driver's", len(all), d.allocator.count)
	}
	slices.SortFunc(all, func(a, b *backend.Memory) int { return int(a.Address - b.Address) })
	for i, m := range all {
		if i > 0 && all[i-1].Address+uint64(all[i-1].Size) > m.Address {
			t.Fatalf("%+v overlaps %+v", all[i-1], m)
		}
		d.Free(m)
	}
	if d.allocator.count != 0 {
		t.Errorf("%d chunks are left", d.allocator.count)
	}
}

func TestFreeingALargeAllocationGivesItsMemoryBack(t *testing.T) {
	d := closing(t, best(t))
	large := expect.Must(d.Alloc(4*dedicated, 4096, backend.Local))
	expect.Must(d.Alloc(1, 64, backend.Local))
	d.Free(large)
	if held := slices.Max(d.allocator.held[:]); held > 2*minChunk {
		t.Errorf("one byte holds %d", held)
	}
}

func TestMemoryIsAlignedInEverySpace(t *testing.T) {
	d, page := closing(t, best(t)), os.Getpagesize()
	for _, size := range []int{1, 300, dedicated - 1, dedicated + 1} {
		for align := 64; align <= page; align *= 4 {
			if m := expect.Must(d.Alloc(size, align, backend.Local)); m.Address%uint64(align) != 0 || m.Size != size {
				t.Errorf("%d bytes aligned to %d: %+v", size, align, m)
			}
		}
		for _, space := range []backend.Space{backend.Pinned, backend.Unified} {
			if m := expect.Must(d.Alloc(size, 64, space)); m.Host == nil || uintptr(m.Host)%uintptr(page) != 0 || m.Address%16 != 0 {
				t.Errorf("%d bytes in space %d: %+v", size, space, m)
			}
		}
	}
}

func TestStagingHidesTheDevicesMemory(t *testing.T) {
	t.Setenv("WEFT_VULKAN_DEBUG", os.Getenv("WEFT_VULKAN_DEBUG")+",staging")
	if m := expect.Must(closing(t, best(t)).Alloc(64, 64, backend.Local)); m.Host != nil {
		t.Error("the host can address it")
	}
}

func TestRunningOutIsAnErrorThatTheDeviceSurvives(t *testing.T) {
	for name, c := range map[string]struct {
		limit func(*adapter)
		want  string
	}{
		"heap":  {holding(40 << 20), "the heap has"},
		"count": {func(a *adapter) { a.properties.Limits.MaxMemoryAllocationCount = 2 }, "allows 2 allocations"},
	} {
		t.Run(name, func(t *testing.T) {
			d := closing(t, posing(t, c.limit)[0])
			last, err := d.Alloc(dedicated, 64, backend.Local)
			for i := 0; err == nil && i < 10; i++ {
				_, err = d.Alloc(dedicated, 64, backend.Local)
			}
			expect.Error(t, err, backend.ErrOutOfMemory, c.want)
			d.Free(last)
			expect.Must(d.Alloc(dedicated, 64, backend.Local))
		})
	}
}

func TestNoBufferPassesTheDriversLimit(t *testing.T) {
	d := closing(t, posing(t, func(a *adapter) { a.buffers.MaxBufferSize = 2 * dedicated })[0])
	_, err := d.Alloc(2*dedicated, 64, backend.Local)
	expect.Error(t, err, nil, "largest allocation")
	expect.Must(d.Alloc(dedicated, 64, backend.Local))
}

func TestAShortDriverIsAskedForTheExactSize(t *testing.T) {
	d := closing(t, best(t))
	expect.NoError(t, d.open())
	allocate := d.fn.AllocateMemory
	d.fn.AllocateMemory = func(device vk.Handle, info *vk.MemoryAllocateInfo, _ vk.Allocator, memory *vk.Handle) vk.Result {
		if info.AllocationSize > 1<<20 {
			*memory = 0xdead // the specification leaves it undefined
			return vk.ErrorOutOfDeviceMemory
		}
		return allocate(device, info, nil, memory)
	}
	expect.Must(d.Alloc(512<<10, 64, backend.Local))
	for _, size := range []int{2 << 20, 1 << 50, 1<<63 - 1} {
		if _, err := d.Alloc(size, 64, backend.Local); !errors.Is(err, backend.ErrOutOfMemory) {
			t.Errorf("%d bytes: got %v", size, err)
		}
	}
}

func TestFreeMemoryFallsByWhatIsHeld(t *testing.T) {
	d := closing(t, posing(t, func(a *adapter) { a.extensions = nil })[0]) // other programs would disturb a budget
	before, total, err := d.MemoryInfo()
	expect.NoError(t, err)
	expect.Must(d.Alloc(64<<20, 64, backend.Local))
	after, _, err := d.MemoryInfo()
	expect.NoError(t, err)
	if used := before - after; before != total || used < 64<<20 || used > 65<<20 {
		t.Errorf("of %d bytes, %d were free and then %d", total, before, after)
	}
}

func TestEachSpaceGetsTheRightTypeOfMemory(t *testing.T) {
	const deviceCoherent = 0xc0
	for name, c := range map[string]struct {
		deviceType             uint32
		types                  []uint32
		local, pinned, unified []int
	}{
		"discrete, with a window on its memory": {
			vk.PhysicalDeviceTypeDiscreteGPU, []uint32{0, onDevice, coherent, cached, onDevice | coherent},
			[]int{1, 4}, []int{3, 2, 4}, []int{4, 3, 2},
		},
		"integrated, with a small heap of its own and types that need a feature": {
			integratedGPU, []uint32{onDevice, coherent, onDevice | coherent, cached, onDevice | deviceCoherent, cached | deviceCoherent},
			[]int{0, 2, 1, 3}, []int{3, 1, 2}, []int{2, 3, 1},
		},
		"integrated, with one heap": {
			integratedGPU, []uint32{onDevice, onDevice | coherent, onDevice | cached},
			[]int{2, 0, 1}, []int{2, 1}, []int{2, 1},
		},
	} {
		a := new(adapter)
		a.properties.DeviceType, a.memory.MemoryTypeCount = c.deviceType, uint32(len(c.types))
		for i, flags := range c.types {
			a.memory.MemoryTypes[i].PropertyFlags = flags
		}
		for space, want := range [][]int{c.local, c.pinned, c.unified} {
			if got := a.memoryTypes(backend.Space(space)); !slices.Equal(got, want) {
				t.Errorf("%s: space %d has types %v, want %v", name, space, got, want)
			}
		}
	}
}

func TestWorkPassesBetweenTwoDevices(t *testing.T) {
	const n = 1<<20 + 3 // more than is staged at once
	first := install(t, posing(t, as(vk.PhysicalDeviceTypeDiscreteGPU), as(integratedGPU))...)
	second := expect.Must(device.Parse("vulkan:1"))
	s := tensor.NewScope(tensor.WithDevice(first))
	defer s.Close()
	x := tensor.Arange(s, dtype.I32, 0, n, 1)
	y := tensor.Neg(s, tensor.To(s, x, second))
	for i, got := range expect.Must(tensor.Read[int32](s, tensor.Sub(s, x, tensor.To(s, y, first)))) {
		if got != int32(2*i) {
			t.Fatalf("element %d is %d", i, got)
		}
	}
	expect.Error(t, tensor.Add(s, x, y).Err(), nil, "vulkan:0", "vulkan:1")
}

func TestAThousandScopesFitASmallDeviceWithoutTheCollector(t *testing.T) {
	d := install(t, posing(t, holding(256<<20))...)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	values := make([]int32, 4<<20)
	for i := range int32(1000) {
		s := tensor.NewScope(tensor.WithDevice(d))
		values[len(values)-1] = i
		if got := expect.Must(tensor.Item[int32](s, tensor.Select(s, tensor.From(s, values), 0, -1))); got != i {
			t.Fatalf("scope %d read %d", i, got)
		}
		expect.NoError(t, s.Close())
	}
	if usage := d.Usage(); usage.Live != 0 || usage.Peak > 32<<20 {
		t.Errorf("the device has %+v", usage)
	}
}
