package engine

import (
	"errors"
	"fmt"
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
)

// Typed is a region of elements of one dtype, as an argument of a kernel.
type Typed struct {
	Region
	DType dtype.DType
	// ReadOnly promises that the kernel does not write to the region.
	ReadOnly bool
}

// Launch queues a user's kernel, whose Args it fills in from Typed regions and numbers.
func (s *Stream) Launch(launch *backend.Launch, args []any) error {
	name := launch.Kernel.Name
	var reads, writes []*Block
	for i, arg := range args {
		encoded, err := s.encode(arg)
		if err != nil {
			return fmt.Errorf("kernel %q: argument %d: %w", name, i, err)
		}
		launch.Args = append(launch.Args, encoded)
		if typed, ok := arg.(Typed); ok && typed.ReadOnly {
			reads = append(reads, typed.Block)
		} else if ok {
			writes = append(writes, typed.Block)
		}
	}
	return s.submit(reads, writes, "kernel "+name, func(q backend.Queue) error {
		if launcher, ok := q.(backend.Launcher); ok {
			return launcher.Launch(launch)
		}
		return fmt.Errorf("launching kernel %q: %w", name, errors.ErrUnsupported)
	})
}

func (s *Stream) encode(arg any) (backend.Arg, error) {
	switch v := arg.(type) {
	case Typed:
		if err := v.Check(); err != nil {
			return backend.Arg{}, err
		}
		if v.Block.Device() != s.Device() {
			return backend.Arg{}, fmt.Errorf("it is on %v, but the kernel runs on %v", v.Block.Device(), s.Device())
		}
		return backend.Arg{Mem: v.Block.mem, Offset: v.Offset, Size: v.Size, DType: v.DType}, nil
	case int32:
		return backend.Arg{DType: dtype.I32, Bits: uint64(uint32(v))}, nil
	case uint32:
		return backend.Arg{DType: dtype.U32, Bits: uint64(v)}, nil
	case int64:
		return backend.Arg{DType: dtype.I64, Bits: uint64(v)}, nil
	case uint64:
		return backend.Arg{DType: dtype.U64, Bits: v}, nil
	case float32:
		return backend.Arg{DType: dtype.F32, Bits: uint64(math.Float32bits(v))}, nil
	case float64:
		return backend.Arg{DType: dtype.F64, Bits: math.Float64bits(v)}, nil
	}
	return backend.Arg{}, fmt.Errorf("it is a %T, not a buffer or a 32 or 64-bit number of a stated size", arg)
}
