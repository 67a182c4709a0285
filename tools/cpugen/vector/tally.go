package vector

import "math"

// A longTally is a sum in a register, which is never carried.
type longTally struct {
	m   Bytes
	sum Vec
}

func (t longTally) Add(levels, weights Vec) { t.m.DotSmall(t.sum, levels, weights) }
func (t longTally) Total() Vec              { return t.sum }

func startLong(m Machine, start func() Vec) Tally {
	if start == nil {
		start = m.Zero
	}
	return longTally{m, start()}
}

func (n *neon) SmallTally(_ int, start func() Vec) Tally { return startLong(n, start) }

func (*neon) LevelBias() int     { return 128 }
func (*neon) ShortTallies() bool { return false }
func (n *neon) Tally() Tally     { return longTally{n, n.Zero()} }
func (*neon) Carry(...Tally)     {}

func (*x86) LevelBias() int       { return 0 }
func (x *x86) ShortTallies() bool { return !x.wide }

// A shortTally is AVX2's. It sums in 16 bits, and widens them only when they are
// carried, which saves multiplications. Its total is then in the frame, for want of registers.
type shortTally struct {
	x     *x86
	total Mem // or the zero Mem, before it is needed
	run   Vec // or the zero Vec, if all has been carried
}

// spill returns room in the frame for a vector.
func (x *x86) spill() Mem {
	if n := len(x.spare) - 1; n >= 0 {
		slot := x.spare[n]
		x.spare = x.spare[:n]
		return slot
	}
	size := 4 * x.lanes
	if x.locals == 0 {
		x.hoist(func() {
			x.locals, x.tallies = size, x.integer("LEAQ", "32(SP)")
			x.emit("ANDQ", -size, x.tallies)
		})
	}
	x.locals += size
	return x.tallies.At(x.locals - 2*size)
}

func (x *x86) Tally() Tally {
	if x.wide {
		return startLong(x, nil)
	}
	t := &shortTally{x: x, total: x.spill()}
	x.Store(t.total, Single, x.Zero())
	return t
}

func (t *shortTally) Add(levels, weights Vec) {
	pairs := t.x.vector("VPMADDUBSW", weights, levels)
	if t.run != (Vec{}) {
		pairs = t.x.vector("VPADDW", pairs, t.run)
	}
	t.run = pairs
}

func (t *shortTally) Total() Vec { return t.x.Load(t.total, Single) }

// widen ends the run, and returns it with any total.
func (t *shortTally) widen(ones Vec) Vec {
	sum := t.x.vector("VPMADDWD", ones, t.run)
	if t.run = (Vec{}); t.total != (Mem{}) {
		return t.x.vector("VPADDD", t.total, sum)
	}
	return sum
}

const halvesOfOne = 0x00010001

func (x *x86) Carry(tallies ...Tally) {
	if x.wide {
		return
	}
	ones := x.Bits(halvesOfOne)
	for _, tally := range tallies {
		t := tally.(*shortTally)
		x.Store(t.total, Single, t.widen(ones))
	}
}

// A smallTally is a shortTally that carries whenever its run is full.
type smallTally struct {
	shortTally
	start       func() Vec
	count, room int // words in the run
}

func (x *x86) SmallTally(most int, start func() Vec) Tally {
	if x.wide {
		return startLong(x, start)
	}
	x.keep(halvesOfOne)
	if room := math.MaxInt16 / (2 * 127 * most); room > 1 {
		return &smallTally{shortTally: shortTally{x: x}, start: start, room: room}
	}
	return startLong(x, start)
}

func (t *smallTally) Add(small, signed Vec) {
	if x := t.x; t.count == t.room {
		sum := t.widen(x.Bits(halvesOfOne))
		if t.count = 0; t.total == (Mem{}) {
			t.total = x.spill()
		}
		x.Store(t.total, Single, sum)
	}
	t.shortTally.Add(small, signed)
	t.count++
}

func (t *smallTally) Total() Vec {
	x := t.x
	sum := t.widen(x.Bits(halvesOfOne))
	if t.total != (Mem{}) {
		x.spare = append(x.spare, t.total)
	}
	if t.start != nil {
		return x.AddInts(sum, t.start())
	}
	return sum
}
