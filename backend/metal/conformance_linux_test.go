package metal

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/internal/ffi"
	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/backendtest"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
)

// modelled makes a model the Metal device, with its kernels run by tools/standin.
func modelled(t *testing.T) device.Device {
	library, err := ffi.Open("libmsl.so")
	if err != nil {
		expect.Available(t, "metal", fmt.Errorf("%w: run .ci/metal", err))
	}
	var load func(name string) uintptr
	var run func(kernel uintptr, x, y, threads uint32, params unsafe.Pointer, size uintptr) string
	purego.RegisterFunc(&load, expect.Must(library.Lookup("standinLoad")))
	purego.RegisterFunc(&run, expect.Must(library.Lookup("standinRun")))

	m, objc := start(t, appleGPU)
	m.builtIn = func(name string, grid [3]int, params []byte) {
		fault := run(load(name), uint32(grid[0]), uint32(grid[1]), gpu.Threads, unsafe.Pointer(&params[0]), uintptr(len(params)))
		m.require(fault == "", "kernel %s: %s", name, fault)
	}
	expect.NoError(t, device.Shutdown())
	backend.Register("metal", func() ([]backend.Device, error) { return devicesOf(findDrivers(objc)) })
	t.Cleanup(func() {
		backend.Register("metal", probe)
		expect.NoError(t, device.Shutdown())
	})
	return expect.Must(device.Parse("metal"))
}

// Package msltest runs every op on the kernels. What is left to check here is
// the runtime, and that each family of ops reaches its kernels through this backend.
func TestConformanceOnTheModel(t *testing.T) {
	chosen := regexp.MustCompile(`^runtime/|^capture/[^,]*$|^[a-z]+/[^,]*/f16$`)
	for name, err := range backendtest.Results(modelled(t), chosen) {
		// The model is called in this process, and allocates. TestIssuingWorkDoesNotAllocate does without it.
		if err != nil && !errors.Is(err, backendtest.ErrSkipped) && !strings.Contains(name, "no heap allocation") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
