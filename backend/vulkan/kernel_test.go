package vulkan

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

func line(blocks, threads int) device.Grid {
	return device.Grid{Blocks: [3]int{blocks}, Threads: [3]int{threads}}
}

func TestAUsersKernelRunsInOrderWithOps(t *testing.T) {
	const n = 100
	s := tensor.NewScope(tensor.WithDevice(install(t, best(t))))
	defer s.Close()
	axpy, x := kernel(t, "axpy"), tensor.Arange(s, dtype.F32, 0, n+1, 1)
	y := tensor.Neg(s, x)
	for _, threads := range []int{1, 7, 128} {
		expect.NoError(t, tensor.Launch(s, axpy, line(n/threads+1, threads), float32(2), tensor.Slice(s, x, 0, 1, n+1), y, uint32(n)))
	}
	for i, got := range expect.Must(tensor.Read[float32](s, tensor.Neg(s, y))) {
		if want := float32(i - 6*(i+1)); i < n && got != want || i == n && got != n {
			t.Fatalf("element %d is %v", i, got)
		}
	}
}

func TestAUsersKernelMayUseWhatTheDeviceOffers(t *testing.T) {
	d := install(t, best(t))
	if !d.Has("shader-f64") {
		expect.Available(t, "vulkan", fmt.Errorf("%v has no doubles", d))
	}
	s := tensor.NewScope(tensor.WithDevice(d))
	defer s.Close()
	results := tensor.Zeros(s, dtype.I32, 2, 2)
	expect.NoError(t, tensor.Launch(s, kernel(t, "varied"), line(2, 64), results, 1.0, int64(3)))
	var want [2]int32
	for i := range int32(128) {
		want[i/64] += i*i + i%3
	}
	if got := expect.Must(tensor.Read[int32](s, results)); got[0] != want[0] || got[2] != want[1] || !d.Has(fmt.Sprint("subgroup", got[1])) {
		t.Errorf("got %v, want the sums %v on a device with %v", got, want, d.Features())
	}
}

func TestABadKernelIsAnErrorThatTheDeviceSurvives(t *testing.T) {
	d := install(t, posing(t, func(a *adapter) { a.features.v10.Features.ShaderFloat64 = 0 })...)
	axpy := kernel(t, "axpy")
	for _, c := range []struct {
		kernel *backend.Kernel
		grid   device.Grid
		want   string
	}{
		{&backend.Kernel{Name: "elsewhere", PTX: ".version 8.0"}, line(1, 1), "no SPIR-V"},
		{&backend.Kernel{Name: "source", SPIRV: expect.Must(os.ReadFile("testdata/axpy.comp"))}, line(1, 1), "not little-endian SPIR-V"},
		{&backend.Kernel{Name: "half", SPIRV: axpy.SPIRV[:800]}, line(1, 1), "invalid SPIR-V"},
		{kernel(t, "bound"), line(1, 1), "binds a descriptor"},
		{kernel(t, "atomic64"), line(1, 1), "capability 12"},
		{kernel(t, "varied"), line(1, 64), "shaderFloat64, which the device lacks"},
		{kernel(t, "greedy"), line(1, 256), "1048576 bytes of shared memory"},
		{kernel(t, "greedy"), device.Grid{Threads: [3]int{1, 2}}, "its workgroup is [1 1 1]"},
		{axpy, line(1, 1<<20), "block of [1048576 1 1]"},
		{axpy, device.Grid{Blocks: [3]int{1, 1, 1<<31 - 1}}, "grid of [1 1 2147483647]"},
		{axpy, line(1, 1), "28 bytes, but the arguments come to 4"},
	} {
		s := tensor.NewScope(tensor.WithDevice(d))
		expect.Error(t, tensor.Launch(s, c.kernel, c.grid, float32(1)), nil, c.kernel.Name, c.want)
		s.Close()
	}
	expect.NoError(t, square(d))
}

// A crash would end the test. Some damage leaves a module that only the validation layer minds.
func TestDamagedSPIRVDoesNotCrashTheDriver(t *testing.T) {
	t.Setenv("WEFT_VULKAN_DEBUG", "")
	d, random := closing(t, best(t)), rand.New(rand.NewPCG(1, 2))
	if !strings.Contains(d.info.Platform, "llvmpipe") {
		expect.Available(t, "vulkan", fmt.Errorf("%s is not a driver to experiment on", d.info.Platform))
	}
	const tries = 4000
	original, refused := kernel(t, "varied").SPIRV, 0
	for range tries {
		code := slices.Clone(original)
		word := code[4*random.IntN(len(code)/4):]
		old := binary.LittleEndian.Uint32(word)
		binary.LittleEndian.PutUint32(word, []uint32{old ^ 1<<random.IntN(32), old ^ 1<<random.IntN(8), old + 1, old - 1, 0}[random.IntN(5)])
		if _, err := d.Compile(&backend.Kernel{SPIRV: code}, [3]int{64, 1, 1}); err != nil {
			refused++
		}
	}
	if refused < tries/2 || refused == tries {
		t.Errorf("%d of %d were refused, though most damage matters, and some is only to names", refused, tries)
	}
}
