package device

import (
	"fmt"
	"os"
	"sync/atomic"

	"github.com/weft/weft/internal/engine"
)

// chosen is what SetDefault was given, and automatic remembers the best device.
var chosen, automatic atomic.Pointer[Device]

// Default returns the device of a new scope: the one given to SetDefault, or
// else the one that the WEFT_DEVICE environment variable names, or else the
// best present. That is CUDA, then Metal, then Vulkan (discrete before
// integrated), then the CPU; a software device is used only when named. A name
// that is wrong or unavailable is an error, never a reason to use another device.
func Default() (Device, error) {
	if d := chosen.Load(); d != nil {
		return *d, d.Available()
	}
	if name := os.Getenv("WEFT_DEVICE"); name != "" {
		d, err := Parse(name)
		if err == nil {
			err = d.Available()
		}
		if err != nil {
			return Device{}, fmt.Errorf("WEFT_DEVICE: %w", err)
		}
		return d, nil
	}
	if d := automatic.Load(); d != nil {
		return *d, nil
	}
	shuttingDown.RLock() // a GPU that is being shut down must not be passed over for good
	defer shuttingDown.RUnlock()
	d := CPU
	if gpu, err := engine.BestGPU(); err == nil {
		d = Device(gpu)
	} else if err := d.Available(); err != nil {
		return Device{}, err
	}
	automatic.Store(&d)
	return d, nil
}

// SetDefault makes d the default for scopes created from now on, if it is
// available. The zero Device restores the usual choice.
func SetDefault(d Device) error {
	if d == (Device{}) {
		chosen.Store(nil)
		return nil
	}
	if err := d.Available(); err != nil {
		return err
	}
	chosen.Store(&d)
	return nil
}
