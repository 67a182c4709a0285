// Package device names the processors that tensors live on, chooses the
// default one, and manages their memory and their queues of work.
//
// The CPU is always present. A GPU backend is linked by a blank import, such
// as that of backend/all, and is probed the first time that it is asked for.
//
// Most programs need only [Parse], [List] and [Default]. [Buffer] is typed
// device memory without a shape.
//
// The package imports backend, dtype and, through its engine, backend/cpu.
package device

import (
	"slices"
	"strings"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/engine"
)

// Errors that this package's errors can be matched against.
var (
	// ErrUnavailable says that a device is not there, or cannot be used.
	ErrUnavailable = engine.ErrUnavailable
	// ErrOutOfMemory says that an allocation failed even with the caches emptied.
	ErrOutOfMemory = backend.ErrOutOfMemory
	// ErrLost says that a device failed or was shut down while in use.
	ErrLost = backend.ErrLost
	// ErrFreed says that memory was used after it was freed.
	ErrFreed = engine.ErrFreed
)

// Device is a kind of backend and an index. It is only a name: devices compare
// with ==, and the zero Device stands for none.
type Device engine.Device

// CPU is the host's processor.
var CPU = Device(engine.CPU)

// Parse reads a name, in any letter case: "cpu", or "cuda", "metal", "vulkan",
// "vk" or a third party's kind, with an optional ":N". It does not check that
// the device exists, except that "gpu" resolves to the best GPU present.
func Parse(name string) (Device, error) {
	d, err := engine.Parse(name)
	return Device(d), err
}

// Kind returns the name of the device's backend, such as "cuda".
func (d Device) Kind() string { return engine.Device(d).Kind() }

// Index returns the device's position among those of its kind.
func (d Device) Index() int { return engine.Device(d).Index() }

// String returns a name that Parse reads back, such as "cpu" or "cuda:0".
func (d Device) String() string { return engine.Device(d).String() }

// MarshalText returns the device's name, or nothing for the zero Device.
func (d Device) MarshalText() ([]byte, error) {
	if d == (Device{}) {
		return nil, nil
	}
	return []byte(d.String()), nil
}

// UnmarshalText is Parse for flags and configuration files. No text means the zero Device.
func (d *Device) UnmarshalText(text []byte) (err error) {
	if *d = (Device{}); len(text) > 0 {
		*d, err = Parse(string(text))
	}
	return err
}

func (d Device) find() (*engine.Unit, error) { return engine.Device(d).Find() }
func (d Device) open() (*engine.Unit, error) { return engine.Device(d).Open() }

// Available returns nil if the device can be used, and otherwise the reason,
// which matches ErrUnavailable.
func (d Device) Available() error {
	_, err := d.open()
	return err
}

func (d Device) info() backend.Info {
	u, err := d.find()
	if err != nil {
		return backend.Info{}
	}
	return u.Info
}

// Platform names the device's driver or instruction set. It is empty if the device is absent.
func (d Device) Platform() string { return d.info().Platform }

// Product names the hardware. It is empty if the backend does not say.
func (d Device) Product() string { return d.info().Product }

// ComputeDType returns the floating-point type that the device is fastest in:
// F32 on the CPU and F16 on a GPU.
func (d Device) ComputeDType() dtype.DType { return d.info().Compute }

// Features lists the device's optional abilities, such as "f64" or "avx512".
func (d Device) Features() []string { return slices.Clone(d.info().Features) }

// Has reports whether Features holds name, in any letter case.
func (d Device) Has(name string) bool {
	return slices.Contains(d.info().Features, strings.ToLower(name))
}

// TunedKernel reports on a kernel that stands in for a portable one on some hardware.
type TunedKernel = backend.TunedKernel

// TunedKernels lists those that suit the device, with the reason for any that is not
// used. It checks each that has not yet been, for which a driver may take seconds.
func (d Device) TunedKernels() (kernels []TunedKernel, err error) {
	u, err := d.open()
	if err != nil {
		return nil, err
	}
	if tuner, ok := u.Impl.(backend.Tuner); ok {
		err = u.Alive(func() error {
			kernels = tuner.TunedKernels()
			return nil
		})
	}
	return kernels, err
}
