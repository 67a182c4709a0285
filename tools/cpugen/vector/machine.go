// Package vector is the small language that CPU kernels are described in. A
// description calls a Machine, with as many registers as it likes; a target
// turns each call into its own instructions, and registers are assigned last.
//
// Nothing in Machine is particular to x86: vectors have Lanes values, a tail is
// whatever the target uses for a partial vector, and addresses are one or two
// registers and a constant. Another instruction set is another implementation of it.
package vector

// Format is how floats are stored in memory.
type Format int

// The formats, in the order of the kernel package's.
const (
	Single Format = iota
	Half
	Brain
)

// Size returns the bytes in one value.
func (f Format) Size() int {
	if f == Single {
		return 4
	}
	return 2
}

// Mem is an address.
type Mem struct {
	Base   Int
	Offset int
	// Index is added too, unless it is the zero Int.
	Index Int
}

// At returns the address so many bytes past r.
func (r Int) At(offset int) Mem { return Mem{Base: r, Offset: offset} }

// Plus returns the address so many more bytes on.
func (m Mem) Plus(index Int) Mem {
	m.Index = index
	return m
}

// Test is a comparison of floats. Only NotEqual and Unordered hold for NaN.
type Test int

// The tests.
const (
	Equal Test = iota
	NotEqual
	Less
	LessOrEqual
	Unordered
)

// Rounding is a direction to round in.
type Rounding int

// The directions.
const (
	Nearest Rounding = iota // ties to even
	Down
	Up
	TowardZero
)

// Machine writes one function for one instruction set.
type Machine interface {
	Control
	Scalars
	Memory
	Arithmetic
	Shuffles
	Elements
	Bytes
	Pairs
}

// Control is the shape of the function.
type Control interface {
	// Lanes is the values in a vector, and Registers how many vectors there are.
	Lanes() int
	Registers() int
	// While takes step from n, and runs body, for as long as n is at least step.
	While(n Int, step int, body func())
	// IfNotZero and IfAny run body on a condition.
	IfNotZero(r Int, body func())
	IfAny(c Cond, body func(first Int))
	// Interleave mixes the instructions of n independent computations, to hide their latency.
	Interleave(n int, body func(i int))
	// Return ends the function, with the first lane of v or with r as its result.
	Return()
	ReturnFloat(v Vec)
	ReturnInt(r Int)
}

// Scalars works on integers and addresses, in place.
type Scalars interface {
	// Arg loads an argument, and FloatArg loads one into every lane.
	Arg(name string) Int
	FloatArg(name string) Vec
	Number(n int) Int
	Copy(r Int) Int
	Times(r Int, factor int) Int
	// Unless returns n, or 0 if r has the bit set.
	Unless(r Int, bit, n int) Int
	Advance(r Int, by int)
	AdvanceBy(r, by Int)
	// AdvanceArg changes what Arg will load.
	AdvanceArg(name string, by Int)
}

// Memory loads and stores.
type Memory interface {
	Load(from Mem, f Format) Vec
	LoadInt(from Mem) Int
	Store(to Mem, f Format, v Vec)
	// Tail returns the first n lanes, for n below Lanes. LoadTail gives zero
	// in the others, and neither it nor StoreTail touches their memory.
	Tail(n Int) Cond
	LoadTail(from Mem, tail Cond) Vec
	StoreTail(to Mem, tail Cond, v Vec)
	Broadcast(from Mem) Vec
	// StoreFirst stores one lane, and StoreBytes each lane's integer as a signed byte.
	StoreFirst(to Mem, v Vec)
	StoreBytes(to Mem, v Vec)
	// Prefetch asks for a cache line, in the second-level cache. It never faults.
	Prefetch(from Mem)
	// PrefetchNear asks for it in the first-level cache.
	PrefetchNear(from Mem)
}

// Arithmetic works lane by lane. Only Set and Accumulate change a vector.
type Arithmetic interface {
	// Const and Bits must not be changed, and Zero may be.
	Const(v float64) Vec
	Bits(bits uint32) Vec
	Zero() Vec
	Set(dst, src Vec)
	// Accumulate adds a b to sum, and MulAdd returns a b + c, with one rounding.
	Accumulate(sum, a, b Vec)
	MulAdd(a, b, c Vec) Vec
	Add(a, b Vec) Vec
	Sub(a, b Vec) Vec
	Mul(a, b Vec) Vec
	Div(a, b Vec) Vec
	Sqrt(a Vec) Vec
	// Min and Max give NaN if b is NaN. If only a is, they give a or b.
	Min(a, b Vec) Vec
	Max(a, b Vec) Vec
	Round(a Vec, to Rounding) Vec
	// Scale returns a 2ⁿ, for a whole n from -250 to 250, or for Float64 from -2000 to 2000.
	Scale(a, n Vec) Vec
	Compare(a Vec, test Test, b Vec) Cond
	Select(c Cond, yes, no Vec) Vec

	And(a, b Vec) Vec
	Or(a, b Vec) Vec
	Xor(a, b Vec) Vec
	// These take lanes as signed integers.
	AddInts(a, b Vec) Vec
	SubInts(a, b Vec) Vec
	MulInts(a, b Vec) Vec
	MaxInts(a, b Vec) Vec
	ShiftLeft(a Vec, bits int) Vec
	ShiftRight(a Vec, bits int) Vec
	ToInt(a Vec) Vec
	ToFloat(a Vec) Vec
}

// Shuffles works across lanes.
type Shuffles interface {
	// Fold combines the lanes of v, and has the result in each.
	Fold(v Vec, combine func(a, b Vec) Vec) Vec
	// SwapPairs exchanges each even lane with the next.
	SwapPairs(v Vec) Vec
	// StoreSums stores the sum of the lanes of each vector.
	StoreSums(to Mem, v [4]Vec)
	// Transpose takes Lanes rows to Lanes columns.
	Transpose(rows []Vec) []Vec
}

// Bytes multiplies the four bytes of each lane by another vector's, which are
// from -127 to 127, and adds the four products to the lane of a sum.
type Bytes interface {
	// DotSmall takes bytes from 0 to 127. On a target without ShortTallies, it also
	// takes any signed bytes, stored plus the target's SignedBias.
	DotSmall(sum, small, signed Vec)
	// SmallTally starts a sum of what DotSmall would add, for bytes up to most, which needs
	// no Carry. Start, unless it is nil, gives what to begin from. Total ends it.
	SmallTally(most int, start func() Vec) Tally
	// Tally starts a sum of products of levels and signed weights.
	Tally() Tally
	// Carry must follow every TallyRun calls of each tally's Add, or fewer.
	Carry(tallies ...Tally)
}

// TallyRun is how many words of bytes a Tally can add between carries.
const TallyRun = 4

// A Tally sums products of levels from 0 to 255, which are stored less the
// target's LevelBias, and weights from -127 to 127. On a target with ShortTallies,
// each half of a lane has a sum of 16 bits until it is carried, so the positive
// weights that meet there must add up to at most 128, and the negative to at least -128.
type Tally interface {
	Add(levels, weights Vec)
	// Total returns the integers that have been carried.
	Total() Vec
}

// Pairs works on lanes that each hold two bfloat16, on a target that HasPairs.
// It takes subnormal values as zero.
type Pairs interface {
	// DotPairs adds to each lane of sum the two products of a's and b's.
	DotPairs(sum, a, b Vec)
	// StoreBrain is Store in the format Brain, in one step.
	StoreBrain(to Mem, v Vec)
}
