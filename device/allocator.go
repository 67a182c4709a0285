package device

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/internal/engine"
)

// Allocator supplies the memory of a scope's tensors in place of the built-in
// cache. It usually gets that memory from Direct. Its methods may be called
// from any goroutine.
type Allocator interface {
	// Alloc returns at least size bytes of d's own memory, aligned to 64.
	Alloc(d Device, size int) (*backend.Memory, error)
	// Free is called once no queued work uses m.
	Free(d Device, m *backend.Memory)
}

// Direct is the Allocator that asks the driver every time, and caches nothing.
var Direct Allocator = direct{}

type direct struct{}

func (direct) Alloc(d Device, size int) (*backend.Memory, error) {
	return engine.Direct{}.Alloc(engine.Device(d), size)
}

func (direct) Free(d Device, m *backend.Memory) { engine.Direct{}.Free(engine.Device(d), m) }

// adapted is an Allocator as the engine calls it.
type adapted struct{ Allocator }

func (a adapted) Alloc(d engine.Device, size int) (*backend.Memory, error) {
	return a.Allocator.Alloc(Device(d), size)
}

func (a adapted) Free(d engine.Device, m *backend.Memory) { a.Allocator.Free(Device(d), m) }
