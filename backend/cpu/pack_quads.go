package cpu

import (
	"math"
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// quadWords returns the words of Quads that hold k values, padded with zeros.
func quadWords(k int) int { return roundUp(ceilDiv(k, 4), kernel.F32.Lanes) }

// A quadColumn is one row of a weight, as floats and as a column of a panel of Quads.
type quadColumn struct {
	values []float32 // padded
	first  *[4]int8
	down   int // words
	factor *[kernel.MaxLanes]float32
}

func (c quadColumn) word(i int) *[4]int8 { return advance(c.first, i*c.down) }

func (c quadColumn) trailer(i int) *float32 {
	return (*float32)(unsafe.Pointer(c.word(len(c.values)/4 + i)))
}

// quadPanel packs or unpacks one panel.
func (p *pack) quadPanel(local *pool.Local, plain block, packed panels, k, width int) {
	c := quadColumn{values: pool.Take[float32](local, 4*quadWords(k)), down: packedWidth()}
	c.factor = &pool.Take[[kernel.MaxLanes]float32](local, 1)[0]
	row := block{unsafe.Pointer(&c.values[0]), dtype.F32, 0, 1}
	for column := range c.down {
		c.first = advance((*[4]int8)(packed.first), column)
		if !p.unpacks() {
			if clear(c.values); column < width {
				move(row, plain.at(0, column).transposed(), 1, k)
			}
			c.round(plain.dtype == dtype.I8)
		} else if column < width {
			c.restore(plain.dtype == dtype.I8)
			move(plain.at(0, column).transposed(), row, 1, k)
		}
	}
}

// A quadRun is the weights that share a sum of 16 bits, if the kernel has such sums.
type quadRun [2]*[kernel.ShortRun]float32

// runs yields each of them.
func (c quadColumn) runs(yield func(quadRun) bool) {
	lanes := kernel.F32.Lanes
	for first := 0; first < len(c.values); first += 2 * lanes {
		for at := first; at < first+lanes; at += kernel.ShortRun {
			if !yield(quadRun{(*[kernel.ShortRun]float32)(c.values[at:]), (*[kernel.ShortRun]float32)(c.values[at+lanes:])}) {
				return
			}
		}
	}
}

// load returns the greater of the totals of a run's positive and negative weights, and the total of all.
func (r quadRun) load() (greater, sum float32) {
	var sizes float32
	for i, a := range r[0] {
		sum, sizes = sum+(a+r[1][i]), sizes+(magnitude(a)+magnitude(r[1][i]))
	}
	return (sizes + magnitude(sum)) / 2, sum
}

func magnitude(v float32) float32 { return math.Float32frombits(math.Float32bits(v) &^ (1 << 31)) }

// relieve takes one from a run's largest weights until it is within its limit, which rounding can take it past.
func (r quadRun) relieve() {
	for load, sum := r.load(); load > kernel.ShortLimit; load, sum = r.load() {
		sign, largest := float32(math.Copysign(1, float64(sum))), &r[0][0]
		for _, half := range r {
			for i := range half {
				if half[i]*sign > *largest*sign {
					largest = &half[i]
				}
			}
		}
		*largest -= sign
	}
}

// scale returns the least step that the kernel allows. Whole numbers are kept if they can be.
func (c quadColumn) scale(whole bool) float32 {
	n := len(c.values)
	scale := max(kernel.F32.Max(&c.values[0], n), -kernel.F32.Min(&c.values[0], n)) / 127
	if whole {
		scale = max(scale, 1)
	}
	if kernel.Narrow.ShortSums {
		for run := range c.runs {
			if load, _ := run.load(); load > scale*kernel.ShortLimit {
				scale = load / kernel.ShortLimit
			}
		}
	}
	return scale
}

func (c quadColumn) round(whole bool) {
	set, first, n, scale := &kernel.F32, &c.values[0], len(c.values), c.scale(whole)
	if splat(c.factor, 1/max(scale, 1e-36)); !isFinite(scale) {
		scale = float32(math.NaN())
		clear(c.values)
	} else {
		set.Map[formula.OpMul](first, first, &c.factor[0], nil, n, 0b10, nil)
		set.Map[formula.OpRound](first, first, nil, nil, n, 0, nil)
	}
	if kernel.Narrow.ShortSums {
		for run := range c.runs {
			run.relieve()
		}
	}
	for word, lanes := 0, set.Lanes; 4*word < n; word += lanes {
		v := c.values[4*word:][:4*lanes]
		for i := range lanes {
			*c.word(word + i) = [4]int8{int8(v[i]), int8(v[i+lanes]), int8(v[i+2*lanes]), int8(v[i+3*lanes])}
		}
	}
	*c.trailer(0), *c.trailer(1) = scale, set.Sum(first, n)
}

func (c quadColumn) restore(whole bool) {
	lanes, scale := kernel.F32.Lanes, *c.trailer(0)
	for i := range c.values {
		c.values[i] = scale * float32(c.word(i/(4*lanes)*lanes + i%lanes)[i/lanes%4])
		if whole {
			c.values[i] = min(max(float32(math.Round(float64(c.values[i]))), math.MinInt8), math.MaxInt8)
		}
	}
}
