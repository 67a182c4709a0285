package engine

import (
	"errors"
	"slices"
)

// Shutdown stops and closes every device. Two calls must not overlap.
func Shutdown() error {
	var errs []error
	var stopped []*Unit
	for _, k := range kinds() {
		k.mu.Lock()
		units := k.units
		k.mu.Unlock()
		// SyncAll must still find the devices while they have work.
		for _, u := range units {
			stopped, errs = append(stopped, u), append(errs, u.stop())
		}
		k.mu.Lock()
		if len(k.units) == len(units) && (k.id != cpuKind || k.err != nil) { // or it was first probed just now
			k.probed, k.units, k.err = false, nil, nil
		}
		k.mu.Unlock()
	}
	// No memory goes until all work has stopped, since a copy may read a peer's.
	for _, u := range slices.Backward(stopped) {
		errs = append(errs, u.Impl.Close())
	}
	return errors.Join(errs...)
}
