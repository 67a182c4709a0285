package device

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/internal/engine"
)

// Kernel is a user's own kernel: PTX, SPIR-V, MSL, a Go function, or several of them.
type Kernel = backend.Kernel

// Call is what a Kernel's Go function is given for each block of the grid.
type Call = backend.Call

// Grid sizes a launch: Blocks blocks, each of Threads threads. A size left at zero is 1.
type Grid struct{ Blocks, Threads [3]int }

// Launch queues a user's kernel. Each argument is a *Buffer on the stream's
// device, or an int32, uint32, int64, uint64, float32 or float64. Nothing checks
// that the kernel stays within its buffers.
func (s *Stream) Launch(kernel *Kernel, grid Grid, args ...any) error {
	if kernel == nil {
		return errors.New("the kernel is nil")
	}
	launch := &backend.Launch{Kernel: kernel}
	for axis := range 3 {
		if min(grid.Blocks[axis], grid.Threads[axis]) < 0 || max(grid.Blocks[axis], grid.Threads[axis]) > math.MaxInt32 {
			return fmt.Errorf("kernel %q: grid sizes must be from 0 to 2^31-1: %v", kernel.Name, grid)
		}
		launch.Grid[axis], launch.Block[axis] = max(grid.Blocks[axis], 1), max(grid.Threads[axis], 1)
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if buffer, ok := arg.(interface{ retain() (engine.Typed, error) }); ok {
			typed, err := buffer.retain()
			if err != nil {
				return fmt.Errorf("kernel %q: argument %d: %w", kernel.Name, i, err)
			}
			defer typed.Block.Release()
			args[i] = typed
		}
	}
	return (*engine.Stream)(s).Launch(launch, args)
}
