package hostmem

import (
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Memory is in huge pages, which spare page faults and TLB misses: a small
// model's weights stream from them about a quarter faster. Most blocks are not
// a whole number of those, so blocks share regions, and a huge page goes back
// to the kernel once no block is left in it.
const regionSize = 64 << 20

// An extent is a run of a region's bytes.
type extent struct{ lo, hi int }

type region struct {
	mapping, memory []byte
	free            []extent // in order, and never adjacent
}

var shared struct {
	sync.Mutex
	regions []*region
}

func newRegion(size int) (*region, error) {
	mapping, err := unix.Mmap(-1, 0, size+HugePage, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	memory := mapping[-uintptr(unsafe.Pointer(&mapping[0]))%HugePage:][:size]
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only advice
	return &region{mapping, memory, []extent{{0, size}}}, nil
}

// Map returns size bytes of page-aligned memory, and the function that frees them.
func Map(size int) (data []byte, free func(), err error) {
	if size > regionSize/4 {
		r, err := newRegion(size)
		if err != nil {
			return nil, nil, err
		}
		return r.memory, func() { _ = unix.Munmap(r.mapping) }, nil
	}
	pages := (size + os.Getpagesize() - 1) &^ (os.Getpagesize() - 1)
	shared.Lock()
	defer shared.Unlock()
	for i := 0; ; i++ {
		if i == len(shared.regions) {
			r, err := newRegion(regionSize)
			if err != nil {
				return nil, nil, err
			}
			shared.regions = append(shared.regions, r)
		}
		r := shared.regions[i]
		if taken, ok := r.take(pages); ok {
			return r.memory[taken.lo:][:size:size], func() { r.release(taken) }, nil
		}
	}
}

// Populate gets the pages under data, which starts one, without changing what
// they hold. It gives up, and reports false, once cancel is closed.
func Populate(data []byte, cancel <-chan struct{}) bool {
	for page := range slices.Chunk(data, HugePage) {
		select {
		case <-cancel:
			return false
		default:
			_ = unix.Madvise(page, unix.MADV_POPULATE_WRITE) // before Linux 5.14, pages come as they are used
		}
	}
	return true
}

// take returns the first free run of a size.
func (r *region) take(size int) (extent, bool) {
	at := slices.IndexFunc(r.free, func(e extent) bool { return e.hi-e.lo >= size })
	if at < 0 {
		return extent{}, false
	}
	taken := extent{r.free[at].lo, r.free[at].lo + size}
	if r.free[at].lo = taken.hi; taken.hi == r.free[at].hi {
		r.free = slices.Delete(r.free, at, at+1)
	}
	return taken, true
}

func (r *region) release(e extent) {
	shared.Lock()
	defer shared.Unlock()
	first, _ := slices.BinarySearchFunc(r.free, e.lo, func(other extent, lo int) int { return other.lo - lo })
	end := first
	if end < len(r.free) && r.free[end].lo == e.hi {
		e.hi, end = r.free[end].hi, end+1
	}
	if first > 0 && r.free[first-1].hi == e.lo {
		e.lo, first = r.free[first-1].lo, first-1
	}
	r.free = slices.Replace(r.free, first, end, e)
	if e.hi-e.lo == len(r.memory) {
		shared.regions = slices.DeleteFunc(shared.regions, func(other *region) bool { return other == r })
		_ = unix.Munmap(r.mapping)
	} else if lo, hi := (e.lo+HugePage-1)&^(HugePage-1), e.hi&^(HugePage-1); lo < hi {
		_ = unix.Madvise(r.memory[lo:hi], unix.MADV_DONTNEED)
	}
}
