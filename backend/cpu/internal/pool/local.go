package pool

import (
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/hostmem"
)

// Local is the working memory of whichever goroutine runs a task.
type Local struct {
	// Memo is -1, unless the last task that ran here was of the same job and
	// set it. Then memory taken in the same order still holds what that task left.
	Memo int

	caller *Caller
	round  uint64
	memory []byte
	used   int
	moved  bool
	large  []func() // each frees a mapping

	streamed bool // in this job
	habit    habit
}

const align = 64

func (l *Local) begin(c *Caller) {
	if l.caller != c || l.round != c.round {
		l.caller, l.round, l.streamed, l.Memo = c, c.round, false, -1
	} else if l.moved {
		l.Memo = -1
	}
	l.used, l.moved = 0, false
}

// Take returns n values with any contents, aligned to a cache line, that last
// until the end of the task. T must hold no pointers.
func Take[T any](l *Local, n int) []T {
	var one T
	size := (n*int(unsafe.Sizeof(one)) + align) &^ (align - 1)
	if l.used+size > len(l.memory) {
		if size >= largeFrom {
			return unsafe.Slice((*T)(l.takeLarge(size)), n)
		}
		l.grow(size)
	}
	first := &l.memory[l.used]
	l.used += size
	return unsafe.Slice((*T)(unsafe.Pointer(first)), n)
}

// Mark returns a place to Release to.
func (l *Local) Mark() int { return l.used }

// Release gives back what was taken since a Mark.
func (l *Local) Release(mark int) { l.used = mark }

// grow leaves what was taken before where it is, and keeps its place empty, so
// that the next task finds room for everything.
func (l *Local) grow(size int) {
	memory := make([]byte, (l.used+size)*3/2+align)
	if len(memory) >= hostmem.HugePage {
		hostmem.Populate(memory, l.caller.cancel) // or the garbage collector would wait for the faults of a long clear
	}
	l.memory, l.moved = memory[-uintptr(unsafe.Pointer(&memory[0]))%align:], true
}
