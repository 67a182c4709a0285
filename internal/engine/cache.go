package engine

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

const (
	// Each doubling of size has 1<<classBits classes, so that rounding up wastes at most an eighth.
	classBits = 3
	classes   = 64 << classBits
	// smallClasses covers blocks of up to 4 KiB.
	smallClasses = 32
	// reach is how many larger classes may serve a request.
	reach = 4
	// slack is what a cache may hold beyond twice the recent peak of its use.
	slack = 64 << 20
	// A block of this size that outlives its scope is a weight or a result,
	// unlikely to be asked for again, so it is not cached.
	largeKeepsake = 1 << 20
	// maxCached keeps rounding from overflowing. No device has so much.
	maxCached = 1 << 60
)

// sizeClass returns the class of a request and the size of that class's blocks.
func sizeClass(size int) (class, rounded int) {
	last := max(size, blockAlign) - 1
	shift := max(bits.Len(uint(last))-1-classBits, 6)
	steps := last>>shift + 1
	return (shift-6)<<classBits + steps - 1, steps << shift
}

// A cache holds one stream's free blocks. Its stream runs work in order, so a
// block can be handed out again while work that used it is still queued. The
// lock is the stream's own, and is contended only by trimming and by tensors
// freed from other goroutines.
type cache struct {
	// small has a stack for each class whose ops are too quick to take a lock.
	// Anyone may push or take the whole, but only the stream's owner pops, so
	// a block cannot leave the top and return to it during a pop.
	small [smallClasses]atomic.Pointer[Block]
	// closed says that the stream is retired, and will take no more blocks out.
	closed atomic.Bool

	mu     sync.Mutex
	free   [classes]*Block
	cached int

	// tenancy counts the scopes that have had the stream. The present one has
	// live bytes out, and has had peak; the one before it had lastPeak.
	tenancy              uint64
	live, peak, lastPeak int
}

// take returns a cached block of about the class, or nil.
func (c *cache) take(class int) *Block {
	if class < smallClasses {
		for top := &c.small[class]; ; {
			b := top.Load()
			if b == nil {
				break
			}
			if top.CompareAndSwap(b, b.below) {
				b.handOut()
				return b
			}
		}
	}
	c.mu.Lock()
	for at := class; at <= class+reach; at++ {
		if b := c.free[at]; b != nil {
			c.free[at], b.next = b.next, nil
			c.cached -= b.mem.Size
			c.lend(b)
			c.mu.Unlock()
			return b
		}
	}
	c.mu.Unlock()
	return nil
}

func (c *cache) lend(b *Block) {
	b.handOut()
	if b.class >= smallClasses {
		b.tenancy = c.tenancy
		c.live += b.mem.Size
		c.peak = max(c.peak, c.live)
	}
}

func (b *Block) handOut() {
	b.below, b.unused = nil, false
	b.uses++
}

// adopt makes a new block one of the cache's own.
func (c *cache) adopt(b *Block, class int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b.class = class
	c.lend(b)
}

// put takes a block back, unless it is better destroyed.
func (c *cache) put(b *Block) bool {
	for b.class < smallClasses {
		top := &c.small[b.class]
		if b.below = top.Load(); top.CompareAndSwap(b.below, b) {
			return true
		}
	}
	c.mu.Lock()
	if b.tenancy == c.tenancy {
		c.live -= b.mem.Size
	} else if b.mem.Size >= largeKeepsake {
		c.mu.Unlock()
		return false
	}
	c.list(b)
	c.mu.Unlock()
	return true
}

func (c *cache) list(b *Block) {
	c.free[b.class], b.next = b, c.free[b.class]
	c.cached += b.mem.Size
}

// collect moves the small blocks to the lists, and returns the bytes cached.
func (c *cache) collect() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	for class := range c.small {
		for b := c.small[class].Swap(nil); b != nil; b = b.below {
			c.list(b)
		}
	}
	return c.cached
}

// makeRoom is called before size more bytes are allocated. It keeps a program
// whose shapes keep changing from filling every class.
func (c *cache) makeRoom(size int) {
	c.mu.Lock()
	need := c.live + size
	keep := 2*max(need, c.peak, c.lastPeak) + slack - need
	c.mu.Unlock()
	c.shrink(keep)
}

// shrink destroys blocks, the largest first, until at most keep bytes are
// cached, and returns what is left.
func (c *cache) shrink(keep int) (left int) {
	var doomed *Block
	c.mu.Lock()
	for class := classes - 1; class >= 0 && c.cached > keep; class-- {
		for b := c.free[class]; b != nil && c.cached > keep; b = c.free[class] {
			c.free[class], b.next, doomed = b.next, doomed, b
			c.cached -= b.mem.Size
		}
	}
	left = c.cached
	c.mu.Unlock()
	for ; doomed != nil; doomed = doomed.next {
		doomed.destroy()
	}
	return left
}

// close empties the cache for good: a block that comes home later calls it again.
func (c *cache) close() {
	c.closed.Store(true)
	c.collect()
	c.shrink(0)
}

func (c *cache) endTenancy() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tenancy++
	if c.peak > 0 {
		c.lastPeak = c.peak
	}
	c.live, c.peak = 0, 0
}
