package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/weft/weft/backend"
	_ "github.com/weft/weft/backend/cpu" // always present
)

const cpuKind = 1

// A kind is one backend, linked or not.
type kind struct {
	id   uint16
	name string

	mu     sync.Mutex
	probed bool
	units  []*Unit
	err    error
}

// known only grows, so that a Device keeps its meaning. Our own backends come
// first, in the order of listing and of preference.
var known = struct {
	sync.Mutex
	kinds []*kind
}{kinds: []*kind{{id: cpuKind, name: "cpu"}, {id: 2, name: "cuda"}, {id: 3, name: "metal"}, {id: 4, name: "vulkan"}}}

func kinds() []*kind {
	known.Lock()
	defer known.Unlock()
	for _, name := range backend.Kinds() {
		if !slices.ContainsFunc(known.kinds, func(k *kind) bool { return k.name == name }) {
			known.kinds = append(known.kinds, &kind{id: uint16(len(known.kinds) + 1), name: name})
		}
	}
	return known.kinds
}

func kindOf(d Device) *kind {
	known.Lock()
	defer known.Unlock()
	return known.kinds[d.kind-1]
}

// probe returns the kind's devices, looking for them only once.
func (k *kind) probe() ([]*Unit, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.probed {
		return k.units, k.err
	}
	probe := backend.Lookup(k.name)
	if probe == nil {
		return nil, fmt.Errorf("the %s backend is not linked: import _ \"github.com/weft/weft/backend/%s\"", k.name, k.name)
	}
	k.probed = true
	found, err := probe()
	if err != nil {
		k.err = err
		return nil, err
	}
	for i, impl := range found {
		k.units = append(k.units, newUnit(Device{k.id, uint16(i)}, impl))
	}
	if len(found) == 0 {
		k.err = fmt.Errorf("the %s driver found no device", k.name)
	}
	return k.units, k.err
}

func (d Device) unavailable(reason error) error {
	return fmt.Errorf("%w: %v: %w", ErrUnavailable, d, reason)
}

// Find returns the device without checking that it works.
func (d Device) Find() (*Unit, error) {
	if d.kind == 0 {
		return nil, d.unavailable(errors.New("the zero Device names no device"))
	}
	units, err := kindOf(d).probe()
	if err != nil {
		return nil, d.unavailable(err)
	}
	if d.Index() >= len(units) {
		return nil, d.unavailable(fmt.Errorf("the last %s device is %v", d.Kind(), units[len(units)-1].Device))
	}
	return units[d.index], nil
}

// Open returns the device if it works.
func (d Device) Open() (*Unit, error) {
	u, err := d.Find()
	if err != nil {
		return nil, err
	}
	return u, u.verify()
}

// probedUnits returns the devices found so far, without probing for more.
func probedUnits() []*Unit {
	var all []*Unit
	for _, k := range kinds() {
		k.mu.Lock()
		all = append(all, k.units...)
		k.mu.Unlock()
	}
	return all
}

// Probe calls report with each backend's devices, or the reason that it has none.
func Probe(report func(kind string, units []*Unit, err error)) {
	for _, k := range kinds() {
		units, err := k.probe()
		report(k.name, units, err)
	}
}

// BestGPU returns the first GPU that works, in the order of preference.
func BestGPU() (Device, error) {
	var reasons []error
	for _, k := range kinds()[cpuKind:] {
		units, err := k.probe()
		reasons = append(reasons, err)
		byClass := func(a, b *Unit) int { return cmp.Compare(a.Info.Class, b.Info.Class) }
		for _, u := range slices.SortedStableFunc(slices.Values(units), byClass) {
			if u.Info.Class > backend.Integrated {
				err = fmt.Errorf("%v is not a GPU, and is used only when named", u.Device)
			} else if err = u.verify(); err == nil {
				return u.Device, nil
			}
			reasons = append(reasons, err)
		}
	}
	return Device{}, fmt.Errorf("%w: no GPU can be used:\n%w", ErrUnavailable, errors.Join(reasons...))
}
