package cuda

import (
	"fmt"
	"os"
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

var spaces = map[string]device.Space{"local": device.Local, "pinned": device.Pinned, "unified": device.Unified}

func TestBuffersAreAlignedAsAsked(t *testing.T) {
	needGPU(t)
	for align := 64; align <= os.Getpagesize(); align *= 2 {
		b := must(device.NewBuffer[uint8](cuda0, 13, device.BufferOptions{Align: align}))(t)
		if address := must(b.Address())(t); address%uint64(align) != 0 {
			t.Errorf("%#x is not a multiple of %d", address, align)
		}
		b.Free()
	}
}

func wantSharedWithHost(t *testing.T, space device.Space) {
	b := newBuffer(t, cuda0, space, make([]float32, 100))
	host := must(b.Host())(t)
	if at := uintptr(unsafe.Pointer(&host[0])); at%uintptr(os.Getpagesize()) != 0 {
		t.Errorf("%#x is not on a page", at)
	}
	copy(host, ramp(100, 0, 1))
	expect.NoError(t, launch(t, saxpy(t), over(100), uint32(100), must(b.Address())(t), float32(2), b))
	wantValues(t, host, ramp(100, 0, 3))
}

func TestHostAndKernelsShareMemory(t *testing.T) {
	for _, name := range []string{"pinned", "unified"} {
		t.Run(name, func(t *testing.T) {
			needGPU(t)
			wantSharedWithHost(t, spaces[name])
		})
	}
	t.Run("unified as on Windows", func(t *testing.T) {
		needStandIn(t).set("managed", 0)
		wantSharedWithHost(t, device.Unified)
		if cuda0.Has("managed") {
			t.Error("the device claims managed memory")
		}
	})
}

func wantCopies(t *testing.T, to, from device.Device) {
	for _, dstSpace := range spaces {
		for _, srcSpace := range spaces {
			src, dst := newBuffer(t, from, srcSpace, ramp(8, 1, 1)), newBuffer(t, to, dstSpace, make([]float32, 6))
			expect.NoError(t, must(dst.Slice(1, 4))(t).Copy(must(src.Slice(3, 6))(t)))
			wantValues(t, read(t, dst), []float32{0, 4, 5, 6, 0, 0})
		}
	}
}

func TestCopiesWorkBetweenAnyTwoSpaces(t *testing.T) {
	needGPU(t)
	wantCopies(t, cuda0, cuda0)
	if cuda1.Available() == nil {
		wantCopies(t, cuda0, cuda1)
	}
}

func TestPeerCopiesAreDirectWhereAllowed(t *testing.T) {
	for _, c := range []struct {
		name    string
		arrange func(*standIn)
		direct  int
	}{
		{"peers", func(*standIn) {}, 18},
		{"no path between them", func(s *standIn) { s.set("peers", 0) }, 0},
		{"too many peers", func(s *standIn) { s.fail("cuCtxEnablePeerAccess", 711) }, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := needStandIn(t)
			c.arrange(s)
			wantCopies(t, cuda0, cuda1)
			wantCopies(t, cuda1, cuda0)
			if got := s.get("peerCopies"); got != c.direct {
				t.Errorf("%d copies were direct, want %d", got, c.direct)
			}
		})
	}
}

func TestPeerCopySeesQueuedWork(t *testing.T) {
	needStandIn(t)
	s := tensor.NewScope(tensor.WithDevice(cuda0))
	defer s.Close()
	x := tensor.From(s, ramp(300, 0, 1), 300)
	for _, d := range []device.Device{cuda1, cuda0, cuda1} {
		x = tensor.To(s, tensor.Add(s, x, x), d)
	}
	wantValues(t, must(tensor.Read[float32](s, x))(t), ramp(300, 0, 8))
}

func TestRunningOutIsAnErrorThatTheDeviceSurvives(t *testing.T) {
	needGPU(t)
	_, total, err := cuda0.Memory()
	expect.NoError(t, err)
	s := tensor.NewScope(tensor.WithDevice(cuda0))
	tensor.Zeros(s, dtype.U8, total+1)
	expect.Error(t, s.Close(), device.ErrOutOfMemory, "cuda:0", fmt.Sprint(total+1))
	wantWorking(t, cuda0)
	wantWorking(t, device.CPU)
}

func TestCacheGivesMemoryBack(t *testing.T) {
	needStandIn(t).set("memory", 64<<20)
	use := func(size int) (free int) {
		s := tensor.NewScope(tensor.WithDevice(cuda0))
		tensor.From(s, make([]uint8, size), size)
		expect.NoError(t, s.Close())
		free, total, err := cuda0.Memory()
		if err != nil || total != 64<<20 {
			t.Fatalf("the total is %d: %v", total, err)
		}
		return free
	}
	if free := use(24 << 20); free > 40<<20 || cuda0.Usage().Cached < 24<<20 {
		t.Errorf("after a use of 24 MiB, %d bytes are free, with %+v", free, cuda0.Usage())
	}
	use(48 << 20) // fits only once the cache is emptied
	expect.NoError(t, cuda0.Trim(0))
	if free := use(0); free < 63<<20 {
		t.Errorf("after trimming, only %d bytes are free", free)
	}
}

func TestScopesFitWithoutTheCollector(t *testing.T) {
	needStandIn(t).set("memory", 256<<20)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	values := make([]float32, 4<<20)
	for i := range 1000 {
		s := tensor.NewScope(tensor.WithDevice(cuda0))
		values[len(values)-1] = float32(i)
		last := tensor.Select(s, tensor.From(s, values, len(values)), 0, -1)
		wantValues(t, must(tensor.Read[float32](s, tensor.Neg(s, last)))(t), []float32{-float32(i)})
		expect.NoError(t, s.Close())
	}
	if usage := cuda0.Usage(); usage.Live != 0 || usage.Peak < 16<<20 || usage.Peak > 32<<20 {
		t.Errorf("the device has %+v", usage)
	}
}
