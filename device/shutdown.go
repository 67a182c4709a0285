package device

import (
	"sync"

	"github.com/weft/weft/internal/engine"
)

var shuttingDown sync.RWMutex

// Shutdown stops the CPU's workers, empties every cache and releases every GPU.
// It may be called at any time and more than once, and devices are opened
// again on their next use. Tensors on the CPU stay valid; those on other
// devices give ErrLost from then on.
func Shutdown() error {
	shuttingDown.Lock()
	defer shuttingDown.Unlock()
	defer automatic.Store(nil)
	return engine.Shutdown()
}
