package cpu

import (
	"runtime"
	"sync/atomic"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/hostmem"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A mapped is the Handle of memory from hostmem.
//
// The first write to a huge page can take milliseconds, and the garbage collector
// must wait for a thread that is in a page fault. It does not wait for one in a
// system call, so a queue asks for fresh pages before it writes to them. That is
// not done on allocation, which cannot be cancelled, nor know what will be used.
type mapped struct {
	free func()
	// present has a flag for each huge page that the memory touches, and skew is where it starts in the first.
	present []atomic.Bool
	skew    int
}

func newMapped(m *backend.Memory, free func()) *mapped {
	skew := int(uintptr(m.Host) % hostmem.HugePage)
	return &mapped{free, make([]atomic.Bool, ceilDiv(skew+m.Size, hostmem.HugePage)), skew}
}

// A population is the job of getting fresh pages from the system.
type population struct {
	pages  []freshPage
	taken  atomic.Int64
	cancel <-chan struct{}
}

type freshPage struct {
	data    []byte
	present *atomic.Bool
}

func (p *population) Task(int, *pool.Local) {
	for i := int(p.taken.Add(1)); i <= len(p.pages) && hostmem.Populate(p.pages[i-1].data, p.cancel); i = int(p.taken.Add(1)) {
		p.pages[i-1].present.Store(true)
	}
}

// add notes the fresh pages under size bytes of m, from offset.
func (p *population) add(m *backend.Memory, offset, size int) {
	block, ok := m.Handle.(*mapped)
	if !ok {
		return
	}
	for page := (block.skew + offset) / hostmem.HugePage; page < len(block.present); page++ {
		lo := page*hostmem.HugePage - block.skew
		if lo >= offset+size {
			return
		}
		if present := &block.present[page]; !present.Load() {
			p.pages = append(p.pages, freshPage{m.Bytes()[max(lo, 0):min(lo+hostmem.HugePage, m.Size)], present})
		}
	}
}

// addResults notes the fresh pages that an instruction writes to.
func (p *population) addResults(in *backend.Instr) {
	for i := range in.Out {
		if out := &in.Out[i]; out.Mem != nil && out.Mem.Handle != nil {
			p.addOperand(out)
		}
	}
	if in.Scratch != nil {
		p.add(in.Scratch, 0, in.Scratch.Size)
	}
}

func (p *population) addOperand(out *backend.Operand) {
	// A view that is spread more thinly than this may leave most of its pages untouched.
	const sparse = 16
	if out.Packed || out.DType.IsCoded() {
		p.add(out.Mem, out.Offset, out.Mem.Size-out.Offset)
	} else if span := out.Span(); span/sparse <= out.Len() {
		p.add(out.Mem, out.Offset, span*out.DType.Size())
	}
}

// run gets the pages that have been noted. If it is cancelled, the work that follows says so.
func (p *population) run(caller *pool.Caller, cancel <-chan struct{}) {
	if len(p.pages) == 0 {
		return
	}
	p.cancel = cancel
	p.taken.Store(0)
	// A kernel may hold a core for a whole page, so one is left for the threads that the collector waits for.
	threads := max(min(pool.Threads(), runtime.NumCPU()-1), 1)
	_ = caller.Run(p, min(threads, len(p.pages)), nil) // these tasks cannot fail
	clear(p.pages)
	p.pages = p.pages[:0]
}
