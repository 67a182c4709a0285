package cpu

import (
	"math"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/formula"
)

// adjustments take products to scores, and are indexed by a bit for each of the softcap, the bias and the mask.
// The operands are the products, then the bias and the mask if present. The parameters are the scale and the softcap.
var adjustments = func() (programs [8]*formula.Program) {
	hidden := formula.Const(math.Inf(-1))
	for which := range programs {
		score, next := formula.Arg(0).Mul(formula.Param(0)), 1
		if which&1 != 0 {
			score = score.Div(formula.Param(1)).Tanh().Mul(formula.Param(1))
		}
		if bias := formula.Arg(next); which&2 != 0 {
			score, next = bias.Eq(hidden).Select(hidden, score.Add(bias)), next+1
		}
		if which&4 != 0 {
			score = formula.Mask(next).Select(score, hidden)
		}
		programs[which] = formula.New("attention", score)
	}
	return programs
}()

// chooseAdjustment finds none if the softmax can apply the scale, and there is nothing else to do.
func (a *attention[T]) chooseAdjustment() {
	in, which := a.in, 0
	for bit, present := range [...]bool{in.Softcap > 0, in.In[inBias].Mem != nil, in.In[inMask].Mem != nil} {
		if present {
			which |= 1 << bit
		}
	}
	if a.adjust, a.factor = adjustments[which], 1; which == 0 && in.Scale > 1e-20 && in.Scale < 1e20 {
		a.adjust, a.factor = nil, T(in.Scale)
	}
}

// A scorer readies strips of one head's products for the softmax.
type scorer[T kernel.Number] struct {
	*attention[T]
	sequence *sequence
	operands [inBias + 1]block
	adjuster evaluator[T]
}

const adjustTile = 1024

func (s *scorer[T]) start(a *attention[T], local *pool.Local) {
	if s.attention = a; a.adjust != nil {
		s.adjuster.start(a.engine, local, a.adjust, []float64{a.in.Scale, a.in.Softcap}, adjustTile)
	}
}

// A strip is the products of some queries with some keys, whose rows are filled out to whole vectors.
type strip[T kernel.Number] struct {
	values         []T
	stride, padded int
	query, height  int
	lo, hi         int // the keys
}

func (t *strip[T]) row(i int) []T { return t.values[i*t.stride:][:t.padded] }

// seen returns the part of a strip's row that its query may see by position.
func (s *scorer[T]) seen(t *strip[T], row int) (lo, hi int) {
	lo, hi = s.sees(s.sequence, t.query+row)
	return min(max(lo, t.lo), t.hi) - t.lo, min(max(hi, t.lo), t.hi) - t.lo
}

// score turns products into scores, which are -Inf for hidden keys and for padding.
func (s *scorer[T]) score(t *strip[T]) {
	if s.adjust != nil {
		s.adjustScores(t)
	}
	s.outside(t, T(math.Inf(-1)))
}

// outside sets all that the strip's queries do not see by position.
func (s *scorer[T]) outside(t *strip[T], to T) {
	lo, _ := s.seen(t, t.height-1)
	if _, hi := s.seen(t, 0); lo == 0 && hi == t.padded {
		return
	}
	for i := range t.height {
		row := t.row(i)
		lo, hi := s.seen(t, i)
		for j := range row[:lo] {
			row[j] = to
		}
		for j := hi; j < len(row); j++ {
			row[j] = to
		}
	}
}

// adjustScores takes short rows together, which repays copying them.
func (s *scorer[T]) adjustScores(t *strip[T]) {
	height, width := 1, t.hi-t.lo
	if width <= adjustTile/kernel.MaxRows {
		height = t.height
	}
	for row := 0; row < t.height; row += height {
		for column := 0; column < width; column += adjustTile {
			scores, columns, next := s.rowsOf(&t.row(row)[column], t.stride), min(adjustTile, width-column), 1
			s.adjuster.bind(0, scores, height, columns)
			for _, i := range [...]int{inBias, inMask} {
				if s.in.In[i].Mem != nil {
					s.adjuster.bind(next, s.operands[i].at(t.query+row, t.lo+column), height, columns)
					next++
				}
			}
			s.adjuster.run(scores, height, columns, 0)
		}
	}
}
