package cuda

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/weft/weft/backend/internal/ffi"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// must ends one test, where expect.Must would end a run on a real GPU.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		expect.NoError(t, err)
		return value
	}
}

func wantValues(t testing.TB, got, want []float32) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got[:min(len(got), 12)], want[:min(len(want), 12)])
	}
}

// ramp returns start, start + step, and so on.
func ramp(n int, start, step float32) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = start + step*float32(i)
	}
	return values
}

var cuda0, cuda1 = expect.Must(device.Parse("cuda:0")), expect.Must(device.Parse("cuda:1"))

// needGPU skips the test unless a GPU or the stand-in is there, or CUDA is required.
func needGPU(t testing.TB) {
	t.Helper()
	if s := findStandIn(); s != nil {
		s.watch(t)
	} else {
		expect.NoError(t, device.Shutdown()) // which forgets the last test's settings and counts
	}
	expect.Available(t, "cuda", cuda0.Available())
}

// standIn steers the stand-in for libcuda in tools/standin.
type standIn struct{ library ffi.Library }

func findStandIn() *standIn {
	library, err := ffi.Open("libcuda.so.1")
	if err != nil {
		return nil
	}
	if _, err := library.Lookup("standinSet"); err != nil {
		return nil
	}
	return &standIn{library}
}

// needStandIn skips a test that no real driver can serve. The devices are not yet probed.
func needStandIn(t testing.TB) *standIn {
	t.Helper()
	s := findStandIn()
	if s == nil && os.Getenv("WEFT_TEST_CUDA_INCLUDE") != "" {
		t.Fatal("the stand-in is not on the library path")
	} else if s == nil {
		t.Skip("needs the stand-in: run .ci/cuda")
	}
	s.watch(t)
	return s
}

// watch starts the test afresh, and fails it if it misuses the driver or if a shutdown leaves anything behind.
func (s *standIn) watch(t testing.TB) {
	t.Setenv("WEFT_DEVICE", "")
	expect.NoError(t, device.Shutdown())
	t.Cleanup(func() {
		defer s.call("standinReset", "", 0)
		expect.NoError(t, device.Shutdown())
		for _, counter := range []string{"misuses", "leaks", "contexts"} {
			if n := s.get(counter); n != 0 {
				t.Errorf("the stand-in counts %d %s", n, counter)
			}
		}
	})
}

func (s *standIn) call(function, key string, value int) int {
	address, _ := s.library.Lookup(function) // a zero address panics below
	text := ffi.CString(key)
	var pinner runtime.Pinner
	pinner.Pin(text)
	defer pinner.Unpin()
	return int(new(ffi.Caller).Call(address, uintptr(unsafe.Pointer(text)), uintptr(value)))
}

func (s *standIn) set(setting string, value int)  { s.call("standinSet", setting, value) }
func (s *standIn) get(counter string) int         { return s.call("standinGet", counter, 0) }
func (s *standIn) fail(symbol string, result int) { s.call("standinFail", symbol, result) }

// wantWorking checks that d can add.
func wantWorking(t testing.TB, d device.Device) {
	t.Helper()
	s := tensor.NewScope(tensor.WithDevice(d))
	defer s.Close()
	x := tensor.From(s, ramp(5, 0, 1), 5)
	wantValues(t, must(tensor.Read[float32](s, tensor.Add(s, x, x)))(t), ramp(5, 0, 2))
}

func newBuffer(t testing.TB, d device.Device, space device.Space, values []float32) *device.Buffer[float32] {
	t.Helper()
	b := must(device.NewBuffer[float32](d, len(values), device.BufferOptions{Space: space}))(t)
	t.Cleanup(b.Free)
	expect.NoError(t, b.Write(values))
	return b
}

func read(t testing.TB, b *device.Buffer[float32]) []float32 {
	t.Helper()
	values := make([]float32, b.Len())
	expect.NoError(t, b.Read(values))
	return values
}

func saxpy(t testing.TB) *device.Kernel {
	return &device.Kernel{Name: "saxpy", PTX: string(must(os.ReadFile("testdata/saxpy.ptx"))(t))}
}

// over returns a grid with a thread for each of n elements.
func over(n int) device.Grid {
	return device.Grid{Blocks: [3]int{(n + 63) / 64}, Threads: [3]int{64}}
}

// launch runs a kernel on cuda:0, and waits for it.
func launch(t testing.TB, k *device.Kernel, grid device.Grid, args ...any) error {
	s := must(cuda0.NewStream(device.StreamOptions{}))(t)
	return errors.Join(s.Launch(k, grid, args...), s.Close())
}
