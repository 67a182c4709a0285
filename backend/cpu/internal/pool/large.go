package pool

import (
	"fmt"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/hostmem"
)

// Working memory of this size, such as that for sorting one long row, is mapped
// for its task alone. A failed make would end the process, and Go's heap would keep it.
const largeFrom = 128 << 20

// A shortage is the panic that ends a task which cannot have its working memory.
type shortage struct{ error }

func (l *Local) takeLarge(size int) unsafe.Pointer {
	// The system maps more than it can supply, and then kills the process.
	if free, _, err := hostmem.Available(); err == nil && size > free {
		panic(shortage{fmt.Errorf("%w: the op needs %d bytes of working memory, and %d are free", backend.ErrOutOfMemory, size, free)})
	}
	data, free, err := hostmem.Map(size)
	if err != nil {
		panic(shortage{fmt.Errorf("%w: mapping %d bytes of working memory: %w", backend.ErrOutOfMemory, size, err)})
	}
	l.large, l.moved = append(l.large, free), true
	hostmem.Populate(data, l.caller.cancel) // or the garbage collector would wait for the faults
	return unsafe.Pointer(&data[0])
}

// end is called after each task.
func (l *Local) end() {
	for _, free := range l.large {
		free()
	}
	l.large = l.large[:0]
}

// failure returns the error of a shortage, and raises any other panic again.
func failure(cause any) error {
	if short, ok := cause.(shortage); ok {
		return short.error
	}
	panic(cause)
}
