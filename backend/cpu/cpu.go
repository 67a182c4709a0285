// Package cpu is the backend that is always present. Package device links it;
// programs import it only for its [Meter].
//
// It runs every primitive and fused instruction. The innermost loops are in
// internal/kernel; blocking, packing and threading are here, written once for
// float32, float64 and int64.
//
// The environment variable WEFT_CPU_ISA caps the instruction set: portable, avx2
// or avx512 on amd64, and portable or neon on arm64. The package imports backend,
// dtype and formula.
package cpu

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/hostmem"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

func init() { backend.Register("cpu", devices) }

var devices = sync.OnceValues(probe)

func probe() ([]backend.Device, error) {
	isa, err := kernel.Select(os.Getenv("WEFT_CPU_ISA"))
	if err != nil {
		return nil, fmt.Errorf("WEFT_CPU_ISA: %w", err)
	}
	return []backend.Device{&processor{isa}}, nil
}

type processor struct{ isa string }

func (p *processor) Info() backend.Info {
	features := []string{"f64", p.isa}
	if p.isa == "avx512" {
		features = append(features, "avx2")
	}
	return backend.Info{
		Class:    backend.Host,
		Platform: runtime.GOARCH + " " + p.isa,
		Product:  kernel.Product(),
		Compute:  dtype.F32,
		Features: features,
	}
}

// mappedFrom is the size from which memory is mapped, because a failed make cannot be recovered from.
const mappedFrom = 256 << 10

func (*processor) Alloc(size, align int, space backend.Space) (*backend.Memory, error) {
	if space != backend.Local {
		align = os.Getpagesize()
	}
	m := &backend.Memory{Size: size}
	if size >= mappedFrom {
		data, free, err := hostmem.Map(size)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", backend.ErrOutOfMemory, err)
		}
		if kernel.Race { // the race detector sees only Go's heap, so the mapping only showed that there is room
			free()
		} else {
			m.Host = unsafe.Pointer(&data[0])
			m.Handle = newMapped(m, free)
		}
	}
	if m.Host == nil {
		first := unsafe.Pointer(unsafe.SliceData(make([]byte, size+align)))
		m.Host = unsafe.Add(first, -uintptr(first)%uintptr(align))
	}
	m.Address = uint64(uintptr(m.Host))
	return m, nil
}

func (*processor) Free(m *backend.Memory) {
	if block, ok := m.Handle.(*mapped); ok {
		block.free()
	}
}

func (*processor) MemoryInfo() (free, total int, err error) { return hostmem.Available() }

func (*processor) NewQueue() (backend.Queue, error) { return newQueue(), nil }

// Close stops the workers. The processor and its memory stay usable.
func (*processor) Close() error {
	pool.Stop()
	return nil
}
