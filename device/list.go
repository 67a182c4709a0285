package device

import (
	"slices"

	"github.com/weft/weft/internal/engine"
)

// Backend is what a probe found.
type Backend struct {
	Kind string
	// Devices includes any that fail Available.
	Devices []Device
	// Err is why there are none.
	Err error
}

// Backends probes every backend, and reports on those that are not linked too.
func Backends() []Backend {
	var all []Backend
	engine.Probe(func(kind string, units []*engine.Unit, err error) {
		b := Backend{Kind: kind, Err: err}
		for _, u := range units {
			b.Devices = append(b.Devices, Device(u.Device))
		}
		all = append(all, b)
	})
	return all
}

// List returns the devices that can be used: the CPU, then each CUDA, Metal and
// Vulkan device, then those of third parties.
func List() []Device {
	var all []Device
	for _, b := range Backends() {
		all = append(all, b.Devices...)
	}
	return slices.DeleteFunc(all, func(d Device) bool { return d.Available() != nil })
}
