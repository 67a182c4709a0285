package engine

import (
	"math"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/backend"
)

// Block is a reference-counted allocation. It is born with one reference, and
// its memory goes back where it came from when the last is released. If a Block
// becomes unreachable first, the garbage collector does the same, eventually.
type Block struct {
	refs atomic.Int32
	mem  *backend.Memory
	unit *Unit

	// home is the stream that allocated the block, and whose cache it returns
	// to. It is nil for wrapped host memory.
	home *Stream
	order

	// class is the block's size class, or uncached.
	class int
	// tenancy is the use of home that the block was last handed out in.
	tenancy uint64
	next    *Block // in a free list
	// below is the next on a stack of small blocks.
	below  *Block
	unused bool

	uses     uint64
	guards   atomic.Int32
	disowned atomic.Bool

	// dispose frees the memory. It must not refer to the Block, or the cleanup would never run.
	dispose func()
	cleanup runtime.Cleanup
}

const uncached = -1

func newBlock(u *Unit, home *Stream, mem *backend.Memory, dispose func()) *Block {
	b := &Block{mem: mem, unit: u, home: home, class: uncached, dispose: dispose}
	b.refs.Store(1)
	if dispose != nil {
		b.cleanup = runtime.AddCleanup(b, reclaim, lostBlock{home, dispose})
	}
	return b
}

type lostBlock struct {
	home    *Stream
	dispose func()
}

func reclaim(lost lostBlock) {
	go func() { // waiting would hold up the program's other cleanups
		if lost.home != nil {
			_ = lost.home.await(math.MaxUint64) // the stream's owner is told
		}
		lost.dispose()
	}()
}

// Wrap returns a CPU block whose memory is data. If data maps a file, file is
// its name, for the error that reports a fault. The function release, which may
// be nil, is called from some goroutine when the block is no longer used, or on an error.
func Wrap(data []byte, file string, release func()) (*Block, error) {
	u, err := CPU.Open()
	if err != nil {
		if release != nil {
			release()
		}
		return nil, err
	}
	host := unsafe.Pointer(unsafe.SliceData(data))
	return newBlock(u, nil, &backend.Memory{Host: host, Address: uint64(uintptr(host)), Size: len(data), File: file}, release), nil
}

// Device returns the device that the block is on.
func (b *Block) Device() Device { return b.unit.Device }

// Memory returns the allocation, which may be larger than was asked for.
func (b *Block) Memory() *backend.Memory { return b.mem }

// Retain adds a reference to a block that has one already.
func (b *Block) Retain() { b.refs.Add(1) }

// Exclusive reports whether the block has one reference, and is not wrapped host memory.
func (b *Block) Exclusive() bool { return b.home != nil && b.refs.Load() == 1 }

// Use tells apart the times that a cached block is handed out.
func (b *Block) Use() uint64 { return b.uses }

// Guard adds n, which may be negative, to Guards.
func (b *Block) Guard(n int) { b.guards.Add(int32(n)) }

// Guards counts the holders that need some of the block's contents to stay as
// they are. It is for writers to consult; streams do not.
func (b *Block) Guards() int { return int(b.guards.Load()) }

// Disowned reports whether the block was a Buffer's, and that has been freed or resized.
func (b *Block) Disowned() bool { return b.disowned.Load() }

// Lingers reports whether the owner of s may go on using the block's memory,
// with no reference, until it next allocates. That is so of a small CPU block from
// its own cache: nobody else can be handed it, and Go's heap keeps it readable.
func (b *Block) Lingers(s *Stream) bool {
	return b.home == s && b.unit.host && uint(b.class) < smallClasses
}

// Release drops a reference.
func (b *Block) Release() {
	// The count of an unused block stays at one, which spares two atomic writes.
	if b.refs.Load() != 1 {
		if b.refs.Add(-1) != 0 {
			return
		}
		b.refs.Store(1)
	}
	b.unused = true
	if b.class == uncached || !b.home.cache.put(b) {
		b.destroy()
	} else if cache := &b.home.cache; cache.closed.Load() {
		cache.close()
	}
}

func (b *Block) destroy() {
	if b.dispose == nil {
		return
	}
	b.cleanup.Stop()
	if b.home != nil {
		_ = b.home.await(b.used.Load()) // the stream's owner is told
	}
	b.dispose()
}
