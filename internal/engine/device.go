// Package engine is the machinery of package device, which package tensor is
// built on too: the devices that probes found, their streams of work, and
// reference-counted blocks of their memory.
//
// Device, Stream and Buffer of package device are defined as the types of those
// names here, so that a conversion costs nothing and users see only the methods
// meant for them. The tests are that package's.
//
// It imports backend, backend/cpu and dtype.
package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The errors that package device documents.
var (
	ErrUnavailable = errors.New("device unavailable")
	ErrFreed       = errors.New("use after free")
)

// Device is a kind of backend and an index. The zero Device stands for none.
type Device struct {
	kind, index uint16
}

// CPU is the host's processor.
var CPU = Device{kind: cpuKind}

// Parse reads a name, as device.Parse describes.
func Parse(name string) (Device, error) {
	kindName, number, numbered := strings.Cut(strings.ToLower(strings.TrimSpace(name)), ":")
	if kindName == "gpu" && !numbered {
		return BestGPU()
	}
	if kindName == "vk" {
		kindName = "vulkan"
	}
	all := kinds()
	at := slices.IndexFunc(all, func(k *kind) bool { return k.name == kindName })
	if at < 0 {
		return Device{}, fmt.Errorf("device: unknown name %q: use cpu, gpu, cuda[:N], metal[:N] or vulkan[:N]", name)
	}
	d := Device{kind: all[at].id}
	if numbered {
		index, err := strconv.ParseUint(number, 10, 16)
		if err != nil {
			return Device{}, fmt.Errorf("device: bad name %q: the index must be a whole number from 0 to 65535", name)
		}
		d.index = uint16(index)
	}
	return d, nil
}

// Kind returns the name of the device's backend.
func (d Device) Kind() string {
	if d.kind == 0 {
		return "none"
	}
	return kindOf(d).name
}

// Index returns the device's position among those of its kind.
func (d Device) Index() int { return int(d.index) }

// String returns a name that Parse reads back.
func (d Device) String() string {
	if d == CPU || d.kind == 0 {
		return d.Kind()
	}
	return d.Kind() + ":" + strconv.Itoa(d.Index())
}
