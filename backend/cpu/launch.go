package cpu

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

// A userKernel runs a Go function for each block of a grid.
type userKernel struct {
	run   func(backend.Call)
	call  backend.Call
	split split
}

func (q runner) Launch(l *backend.Launch) (err error) {
	if l.Kernel.Go == nil {
		return fmt.Errorf("kernel %q has no Go form: %w", l.Kernel.Name, errors.ErrUnsupported)
	}
	if l.Grid[0]*l.Grid[1] > math.MaxInt/l.Grid[2]/2 {
		return fmt.Errorf("kernel %q: the grid %v has too many blocks", l.Kernel.Name, l.Grid)
	}
	blocks := l.Grid[0] * l.Grid[1] * l.Grid[2]
	job := &userKernel{l.Kernel.Go, backend.Call{Grid: l.Grid, Block: l.Block}, split{blocks, ceilDiv(blocks, 16*pool.Threads())}}
	for _, arg := range l.Args {
		job.call.Args = append(job.call.Args, goValue(arg))
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kernel %q panicked: %v", l.Kernel.Name, cause)
		}
	}()
	return q.caller.Run(job, job.split.tasks(), nil)
}

func (k *userKernel) Task(task int, _ *pool.Local) {
	call := k.call
	for i, end := k.split.bounds(task); i < end; i++ {
		call.Index = [3]int{i % call.Grid[0], i / call.Grid[0] % call.Grid[1], i / call.Grid[0] / call.Grid[1]}
		k.run(call)
	}
}

var goValues = map[dtype.DType]func(backend.Arg) any{
	dtype.F32: valueOf[float32], dtype.F64: valueOf[float64], dtype.F16: valueOf[dtype.Float16], dtype.BF16: valueOf[dtype.BFloat16],
	dtype.I8: valueOf[int8], dtype.I16: valueOf[int16], dtype.I32: valueOf[int32], dtype.I64: valueOf[int64],
	dtype.U16: valueOf[uint16], dtype.U32: valueOf[uint32], dtype.U64: valueOf[uint64], dtype.Bool: valueOf[bool],
}

func goValue(arg backend.Arg) any {
	if of, ok := goValues[arg.DType]; ok {
		return of(arg)
	}
	return valueOf[uint8](arg) // coded types too
}

func valueOf[T dtype.Element](arg backend.Arg) any {
	switch {
	case arg.Mem == nil:
		return *(*T)(unsafe.Pointer(&arg.Bits))
	case arg.Size == 0:
		return []T{}
	}
	return unsafe.Slice((*T)(unsafe.Add(arg.Mem.Host, arg.Offset)), arg.Size/dtype.Of[T]().Size())
}
