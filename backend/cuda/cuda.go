// Package cuda runs weft on NVIDIA GPUs, as the devices "cuda:0", "cuda:1" and
// so on. Import it for its effect:
//
//	import _ "github.com/weft/weft/backend/cuda"
//
// It needs 64-bit Linux or Windows, a GPU of compute capability 7.5 (Turing) or
// later, and a driver for CUDA 12.0 (release 525) or later. It needs no toolkit:
// the driver compiles each embedded PTX kernel on its first use, and caches the
// result on disk. Devices are numbered as the driver numbers them, so
// CUDA_VISIBLE_DEVICES applies.
//
// From compute capability 8.0, F16 and BF16 use tensor cores. Large matrix products
// use cuBLASLt if it is on the library path, and it is loaded for the first of them.
//
// Work runs in each device's primary context, which other CUDA libraries in the
// process share, so their kernels can use the address of a weft buffer.
//
// A device has the feature "sm_NN" for its compute capability, "tensor-cores" if
// weft uses those, and "managed" if its unified memory migrates. Without that
// feature, as on Windows, unified memory is pinned host memory, because the host
// could not touch managed memory while any kernel ran.
//
// The package imports backend, its internal GPU packages, and dtype.
package cuda

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cuda/internal/cu"
	"github.com/weft/weft/backend/internal/gpu"
)

func init() { backend.Register("cuda", probe) }

func probe() ([]backend.Device, error) {
	version, err := cu.Init()
	if err != nil {
		return nil, err
	}
	var count int32
	if err := cu.DeviceGetCount.Call(uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, err
	}
	devices := make([]backend.Device, count)
	for ordinal := range devices {
		devices[ordinal] = gpu.New(newDriver(ordinal, version))
	}
	return devices, nil
}
