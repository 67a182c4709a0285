package vulkan

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/ebitengine/purego"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/vulkan/internal/vk"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

func TestWorkRunsInOrderAcrossBatches(t *testing.T) {
	const steps, size = 5000, 7 // more batches than may run at once
	d := closing(t, best(t))
	s := openStream(t, d)
	host, local := expect.Must(d.Alloc(64, 64, backend.Pinned)), expect.Must(d.Alloc(size*(steps+1), 64, backend.Local))
	copy(host.Bytes(), "weft ok"+"\x00........")
	expect.NoError(t, s.Copy(local, 0, host, 0, size))
	for i := range steps {
		expect.NoError(t, s.Copy(local, size*(i+1), local, size*i, size))
	}
	expect.NoError(t, s.Copy(host, 9, local, size*steps, size))
	expect.NoError(t, s.Zero(host, 0, 4))
	expect.NoError(t, finish(s))
	if got, want := host.Bytes()[:16], []byte("\x00\x00\x00\x00 ok\x00.weft ok"); !bytes.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBatchesStartShortAndGrow(t *testing.T) {
	d := closing(t, best(t))
	s, m := openStream(t, d), expect.Must(d.Alloc(32<<20, 64, backend.Local))
	submittedAfter := func(commands, size int) (after []int) {
		for i := range commands {
			if expect.NoError(t, s.Zero(m, 0, size)); s.open == nil {
				after = append(after, i+1)
			}
		}
		expect.NoError(t, finish(s))
		return after
	}
	for range 2 { // a wait starts it again
		if got, want := submittedAfter(400, 4), []int{8, 24, 56, 120, 248, 376}; !slices.Equal(got, want) {
			t.Errorf("light work was submitted after commands %v, want %v", got, want)
		}
	}
	if got, want := submittedAfter(2, m.Size), []int{1, 2}; !slices.Equal(got, want) {
		t.Errorf("heavy work was submitted after commands %v, want %v", got, want)
	}
}

func TestAStreamMakesDoWhenItCannotHaveAnotherBatch(t *testing.T) {
	d := closing(t, best(t))
	s, m := openStream(t, d), expect.Must(d.Alloc(4, 64, backend.Pinned))
	expect.NoError(t, s.Zero(m, 0, 4))
	d.fn.CreateDescriptorPool = func(vk.Handle, *vk.DescriptorPoolCreateInfo, vk.Allocator, *vk.Handle) vk.Result {
		return vk.ErrorOutOfDeviceMemory
	}
	for range 100 {
		expect.NoError(t, s.Zero(m, 0, 4))
	}
	expect.NoError(t, finish(s))
	if err := openStream(t, d).Zero(m, 0, 4); !errors.Is(err, backend.ErrOutOfMemory) {
		t.Errorf("a stream with no batch gave %v", err)
	}
}

func TestReachedDoesNotWait(t *testing.T) {
	d := closing(t, best(t))
	s := openStream(t, d)
	if !expect.Must(s.Reached(expect.Must(s.Mark()))) {
		t.Error("an empty stream is busy")
	}
	expect.NoError(t, s.Zero(expect.Must(d.Alloc(4, 64, backend.Local)), 0, 4))
	marker, status := expect.Must(s.Mark()), d.fn.GetFenceStatus
	d.fn.GetFenceStatus = failing(vk.NotReady)
	if expect.Must(s.Reached(marker)) {
		t.Error("unfinished work was reported as done")
	}
	d.fn.GetFenceStatus = status
	for !expect.Must(s.Reached(marker)) {
		time.Sleep(time.Millisecond)
	}
}

func TestStampsSurviveManyBatches(t *testing.T) {
	d := closing(t, best(t))
	s, m := openStream(t, d), expect.Must(d.Alloc(1<<16, 64, backend.Local))
	for range 2 * maxStamps {
		expect.NoError(t, errors.Join(s.Stamp(), s.Zero(m, 0, m.Size), s.Stamp()))
	}
	expect.NoError(t, finish(s))
	times := expect.Must(s.Stamps())
	if len(times) != 4*maxStamps || !slices.IsSorted(times) || times[len(times)-1] == times[0] {
		t.Errorf("got %d times: %v", len(times), times)
	}
	if again := expect.Must(s.Stamps()); len(again) != 0 {
		t.Errorf("%d times were given twice", len(again))
	}
}

func TestTheClockUnwrapsItsCounter(t *testing.T) {
	c := clock{bits: 36, period: 2.5}
	var got []time.Duration
	for _, reading := range []uint64{1<<36 - 100, 1<<36 - 20, 60, 1<<36 - 60, 100} {
		got = append(got, c.at(reading))
	}
	if want := []time.Duration{0, 200, 400, 100, 500}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The other tests rely on the layer's silence, which means something only if it can speak.
func TestValidationNoticesMistakes(t *testing.T) {
	t.Setenv("WEFT_VULKAN_DEBUG", "validate")
	for want, mistake := range map[string]func(*testing.T, *driver, *stream){
		"SYNC-HAZARD-WRITE-AFTER-WRITE": func(t *testing.T, d *driver, s *stream) {
			d.fn.CmdPipelineBarrier = purego.NewCallback(func() uintptr { return 0 })
			m := expect.Must(d.Alloc(4, 64, backend.Local))
			expect.NoError(t, errors.Join(s.Zero(m, 0, 4), s.Zero(m, 0, 4)))
			expect.Error(t, finish(s), nil, "validation layer")
		},
		"VUID-vkDestroyDevice-device": func(t *testing.T, d *driver, _ *stream) {
			_, result := vk.New(d.fn.CreateFence, d.device, &vk.FenceCreateInfo{SType: vk.StructureTypeFenceCreateInfo})
			expect.NoError(t, result.Err("leaking a fence"))
		},
	} {
		t.Run(want, func(t *testing.T) {
			d := best(t)
			s := expect.Must(d.NewStream())
			mistake(t, d, s.(*stream))
			expect.NoError(t, s.Close())
			expect.Error(t, d.Close(), nil, want)
		})
	}
}

// BenchmarkIssue times the host's part of a small op, and leaves out waiting for the device.
func BenchmarkIssue(b *testing.B) {
	s := tensor.NewScope(tensor.WithDevice(install(b, best(b))))
	defer s.Close()
	x := tensor.Ones(s, dtype.F32, 16)
	b.ReportAllocs()
	for i := 1; b.Loop(); i++ {
		if tensor.Maximum(s.Into(x), x, x); i%1024 == 0 {
			b.StopTimer()
			expect.NoError(b, s.Sync())
			b.StartTimer()
		}
	}
}
