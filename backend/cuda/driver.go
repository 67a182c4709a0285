package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cuda/internal/cu"
	"github.com/weft/weft/backend/internal/ffi"
	"github.com/weft/weft/dtype"
)

// The targets of the built-in PTX: sm_75, and sm_80 for the kernels that use tensor cores.
const minCapability, tensorCoreCapability = 75, 80

// A driver is one GPU. It implements gpu.Driver and gpu.Tuner.
type driver struct {
	device                uintptr // a CUdevice
	version               cu.Version
	info                  backend.Info
	managed               bool
	maxBlock, maxGrid     [3]int
	capability, maxShared int
	library               library
	// polling says that one of the streams is busy waiting.
	polling atomic.Bool

	// mu guards what follows. No call that waits for the GPU is made under it.
	mu      sync.Mutex
	context uintptr // zero until first use
	// The primary context can outlive this driver, so Close frees these one by one.
	memory  map[*backend.Memory]struct{}
	modules []uintptr
	kernels map[*backend.Kernel]*function
	// peers says which devices this one reaches, among those that it has tried.
	peers map[*driver]bool
	// epoch is the event that the device's clock counts from, once there is one.
	epoch uintptr
}

func newDriver(ordinal int, version cu.Version) *driver {
	d := &driver{
		version: version,
		info:    backend.Info{Platform: "CUDA " + version.String(), Compute: dtype.F16},
		memory:  map[*backend.Memory]struct{}{},
		kernels: map[*backend.Kernel]*function{},
		peers:   map[*driver]bool{},
	}
	d.library.driver = d
	d.info.Err = d.describe(ordinal)
	return d
}

// describe reads the device's properties, which needs no context.
func (d *driver) describe(ordinal int) error {
	var device int32
	if err := cu.DeviceGet.Call(uintptr(unsafe.Pointer(&device)), uintptr(ordinal)); err != nil {
		return err
	}
	d.device = uintptr(device)
	var name [256]byte
	err := cu.DeviceGetName.Call(uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), d.device)
	d.info.Product = ffi.Text(name[:])
	attribute := func(which uintptr) int {
		var value int32
		if err == nil {
			err = cu.DeviceGetAttribute.Call(uintptr(unsafe.Pointer(&value)), which, d.device)
		}
		return int(value)
	}

	d.maxBlock = [3]int{attribute(cu.MaxBlockDimX), attribute(cu.MaxBlockDimY), attribute(cu.MaxBlockDimZ)}
	d.maxGrid = [3]int{attribute(cu.MaxGridDimX), attribute(cu.MaxGridDimY), attribute(cu.MaxGridDimZ)}
	if attribute(cu.Integrated) != 0 {
		d.info.Class = backend.Integrated
	}
	major, minor := attribute(cu.ComputeCapabilityMajor), attribute(cu.ComputeCapabilityMinor)
	d.capability, d.maxShared = 10*major+minor, attribute(cu.MaxSharedMemory)
	d.info.Features = []string{"f16", "bf16", fmt.Sprintf("sm_%d%d", major, minor)}
	if d.capability >= tensorCoreCapability {
		d.info.Features = append(d.info.Features, "tensor-cores")
	}
	if d.managed = attribute(cu.ConcurrentManagedAccess) != 0; d.managed {
		d.info.Features = append(d.info.Features, "managed")
	}
	if err == nil && d.capability < minCapability {
		return fmt.Errorf("%q has compute capability %d.%d, and weft needs %d.%d or later: use it through vulkan",
			d.info.Product, major, minor, minCapability/10, minCapability%10)
	}
	return err
}

func (d *driver) Info() backend.Info { return d.info }

// open returns the device's context.
func (d *driver) open() (context uintptr, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.context == 0 {
		err = cu.DevicePrimaryCtxRetain.Call(uintptr(unsafe.Pointer(&d.context)), d.device)
	}
	return d.context, err
}

// inContext runs f on a thread where the device's context is current. A context
// belongs to a thread, and between calls a goroutine can move to another.
func (d *driver) inContext(f func() error) error {
	context, err := d.open()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cu.CtxSetCurrent.Call(context); err != nil {
		return err
	}
	return f()
}

// reaches reports whether d can copy straight from peer, and arranges it if so.
func (d *driver) reaches(peer *driver) bool {
	d.mu.Lock()
	reached, tried := d.peers[peer]
	d.mu.Unlock()
	if tried {
		return reached
	}
	// Whatever goes wrong, such as there being too many peers, the copy is staged instead.
	err := d.inContext(func() error {
		var able int32
		err := cu.DeviceCanAccessPeer.Call(uintptr(unsafe.Pointer(&able)), d.device, peer.device)
		if err != nil || able == 0 {
			return errors.ErrUnsupported
		}
		context, err := peer.open()
		if err != nil {
			return err
		}
		return cu.CtxEnablePeerAccess.Call(context, 0)
	})
	reached = err == nil || errors.Is(err, cu.PeerAccessAlreadyEnabled)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.peers[peer] = reached
	return reached
}

func (d *driver) Close() error {
	if d.context == 0 {
		return nil
	}
	err := d.inContext(func() error {
		d.library.close()
		var errs []error
		for m := range d.memory {
			errs = append(errs, m.Handle.(allocation).release())
		}
		for _, module := range d.modules {
			errs = append(errs, cu.ModuleUnload.Call(module))
		}
		if d.epoch != 0 {
			errs = append(errs, cu.EventDestroy.Call(d.epoch))
		}
		return errors.Join(errs...)
	})
	d.context = 0
	return errors.Join(unlessLost(err), unlessLost(cu.DevicePrimaryCtxRelease.Call(d.device)))
}

// unlessLost drops the failure of a release on a lost device, where every call
// fails, and where the context takes everything with it.
func unlessLost(err error) error {
	if errors.Is(err, backend.ErrLost) {
		return nil
	}
	return err
}
