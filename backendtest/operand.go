package backendtest

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
)

// An operand says how to make up one input of a case.
type operand struct {
	axes  string
	dtype dtype.DType // Invalid for the dtype that the case is run in

	lo, hi  float64
	indexes string    // the axis whose positions the values are
	choices []float64 // drawn from at random
	values  []float64 // repeated in order
	edit    func(at, shape []int, v float64) float64

	isWeight, isPlaced, isAbsent bool
}

type operands = []operand

// absent is an optional operand that is left out.
var absent = operand{isAbsent: true}

var (
	nan, inf  = math.NaN(), math.Inf(1)
	minusZero = math.Copysign(0, -1)
)

// arg is an operand with the given axes, such as "m n 2". Its values are random:
// floats from -1 to 1, and integers of up to 25 bits, so that float64 holds
// their products exactly.
func arg(axes string) operand { return operand{axes: axes} }

// of fixes the dtype.
func (o operand) of(dt dtype.DType) operand { o.dtype = dt; return o }

// within bounds the values. An unsigned type takes the part that it can.
func (o operand) within(lo, hi float64) operand { o.lo, o.hi = lo, hi; return o }

// into makes the values positions along a named axis.
func (o operand) into(axis string) operand { o.indexes = axis; return o }

// among draws the values from a few, so that there are ties.
func (o operand) among(choices ...float64) operand { o.choices = choices; return o }

// holding states the values, which repeat to fill the operand.
func (o operand) holding(values ...float64) operand { o.values = values; return o.placed() }

// edited passes each value through f.
func (o operand) edited(f func(at, shape []int, v float64) float64) operand {
	o.edit = f
	return o.placed()
}

// weight says that the operand is also to be given packed.
func (o operand) weight() operand { o.isWeight = true; return o }

// placed says that the case depends on which value is where, so that the operand
// must not be broadcast. Stated and edited values are placed.
func (o operand) placed() operand { o.isPlaced = true; return o }

// replacing is an edit that puts v at the chosen positions along an axis.
func replacing(axis int, chosen func(i int) bool, v float64) func(at, _ []int, old float64) float64 {
	return func(at, _ []int, old float64) float64 {
		if chosen(at[axis]) {
			return v
		}
		return old
	}
}

func from(first int) func(int) bool { return func(i int) bool { return i >= first } }

func before(end int) func(int) bool { return func(i int) bool { return i < end } }

// specials returns the values that elementwise kernels get wrong, with both signs:
// zeros, ties, the edges of exp's range, and numbers too large to have a fraction.
func specials() []float64 {
	values := []float64{nan}
	for _, v := range []float64{0, 1e-20, 1e-4, 0.49999997, 0.5, 1, 1.5, 2, 2.5, 3, 10, 20, 87, 88.5, 89, 105, 1e4, 8388607.5, 1e10, 3e38, inf} {
		values = append(values, v, -v)
	}
	return values
}

// sprinkled puts special values in an operand [8, n]: NaN first, last, twice
// and not at all, infinities of both signs, and rows that are all infinite.
func sprinkled(at, shape []int, v float64) float64 {
	row, i, last := at[0], at[1], shape[1]-1
	switch {
	case row == 0 && i == 0, row == 1 && i == last, row == 2 && (i == last/2 || i == last-1):
		return nan
	case row == 2 && i == last/3, row == 3 && (i == 1 || i == last), row == 5 && i == 3, row == 7:
		return inf
	case row == 4 && (i == 2 || i == last-2), row == 5 && i == last-3, row == 6:
		return -inf
	}
	return v
}

// A sample is the dense storage of an operand, and the values that it holds.
type sample struct {
	ref.Array
	bytes []byte
}

func newSample(dt dtype.DType, shape []int, bytes []byte) sample {
	return sample{ref.Decode(dt, shape, bytes), bytes}
}

func (o operand) sample(dt dtype.DType, sizes axisSizes, rng *rand.Rand) sample {
	if o.isAbsent {
		return sample{}
	}
	if o.dtype != dtype.Invalid {
		dt = o.dtype
	}
	shape := sizes.shape(o.axes)
	if !dt.IsCoded() {
		return newSample(dt, shape, o.array(dt, sizes, rng).Bytes())
	}
	if o.values != nil { // they are the bytes
		return newSample(dt, shape, o.array(dtype.U8, sizes, rng).Bytes())
	}
	var bytes []byte
	blocks := tameBlocks()[dt]
	for range ref.Count(shape) / dt.BlockLen() {
		bytes = append(bytes, blocks[rng.IntN(len(blocks))]...)
	}
	return newSample(dt, shape, bytes)
}

func (o operand) array(dt dtype.DType, sizes axisSizes, rng *rand.Rand) ref.Array {
	shape := sizes.shape(o.axes)
	lo, hi := o.bounds(dt, sizes)
	next := 0
	return ref.Generate(dt, shape, func(at []int) (v float64) {
		switch {
		case o.values != nil:
			v = o.values[next%len(o.values)]
			next++
		case o.choices != nil:
			v = o.choices[rng.IntN(len(o.choices))]
		case dt.IsFloat():
			v = lo + (hi-lo)*rng.Float64()
		default:
			v = math.Floor(lo + (hi+1-lo)*rng.Float64())
		}
		if o.edit != nil {
			v = o.edit(at, shape, v)
		}
		return v
	})
}

func (o operand) bounds(dt dtype.DType, sizes axisSizes) (lo, hi float64) {
	switch lo, hi = o.lo, o.hi; {
	case o.indexes != "":
		return 0, float64(sizes.shape(o.indexes)[0] - 1)
	case dt == dtype.Bool:
		return 0, 1
	case lo == hi && dt.IsFloat():
		return -1, 1
	case lo == hi:
		lo, hi = -1<<25, 1<<25 // a narrower type wraps around, and so fills its range
	}
	if ref.Unsigned(dt) {
		lo = max(lo, 0)
	}
	if !dt.IsFloat() {
		return math.Ceil(lo), math.Floor(hi)
	}
	return lo, hi
}

// codedTypes returns every type that is stored as codes or blocks.
func codedTypes() types {
	return slices.DeleteFunc(dtype.All(), func(dt dtype.DType) bool { return !dt.IsCoded() })
}

// tameBlocks holds some blocks of each coded type whose values are of the order
// of one. They are found among random bytes, so that a new format needs nothing here.
var tameBlocks = sync.OnceValue(func() map[dtype.DType][][]byte {
	const wanted, attempts = 31, 1 << 16
	all := map[dtype.DType][][]byte{}
	random := rand.NewChaCha8([32]byte{})
	for _, dt := range codedTypes() {
		block, values := make([]byte, dt.Size()), make([]float32, dt.BlockLen())
		for try := 0; try < attempts && len(all[dt]) < wanted; try++ {
			_, _ = random.Read(block) // it never fails
			dt.Decode(values, block)
			if peak := max(slices.Max(values), -slices.Min(values)); peak >= 0.125 && peak <= 2 {
				all[dt] = append(all[dt], slices.Clone(block))
			}
		}
	}
	return all
})
