package tensor

import (
	"slices"

	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/engine"
)

// Launch queues a user's own kernel on the device of its tensor arguments, in
// order with the scope's ops, and returns s.Err(). Tensors must be contiguous,
// and the kernel may write to those that are not read-only. Other arguments are
// as for device.Stream.Launch.
func Launch(s Scope, kernel *device.Kernel, grid device.Grid, args ...any) error {
	operands := make([]Tensor, len(args))
	for i, arg := range args {
		operands[i], _ = arg.(Tensor)
	}
	dev, ok := s.beginAll(0, operands)
	if !ok || !s.noDestination("a kernel writes to its arguments") || !s.uncaptured("launch a kernel between replays") {
		return s.Err()
	}
	if s.Tracks(operands...) {
		return s.Fail(ErrArgument, "a kernel has no gradient: launch it inside tensor.Custom, or Detach its arguments").Err()
	}
	args = slices.Clone(args)
	for i := range operands {
		t := &operands[i]
		if t.IsZero() {
			continue
		}
		if !t.IsContiguous() {
			return s.Fail(ErrShape, "argument %d is not contiguous", i).Err()
		}
		block, ok := s.pin(t)
		if !ok {
			return s.Err()
		}
		defer t.hold.unpin(block)
		args[i] = engine.Typed{Region: t.region(block), DType: t.dtype, ReadOnly: t.readOnly}
	}
	if stream := s.stream(dev); stream != nil {
		s.succeeded((*device.Stream)(stream).Launch(kernel, grid, args...))
	}
	return s.Err()
}
