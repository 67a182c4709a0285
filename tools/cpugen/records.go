package main

import . "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms

// A record is one run of one row of activations, rounded to bytes. Then come their
// scale, and a term for each group: minus the sum of its bytes, as a float if the
// format has minimums, and otherwise times the format's zero.
//
// A target with ShortTallies cannot multiply two signed bytes. For signed codes, its
// records have magnitudes, and end with a mask of the signs. Where that complements
// a code, the product falls short by the magnitude, which the term makes up.
const (
	recordScale = runLength
	recordTerms = recordScale + 4
	recordSigns = recordTerms + 8
)

// A coding is a block format on one target.
type coding struct {
	*blockFormat
	bias            int // what the stored codes exceed the weights by
	short, hasSigns bool
	halves          bool // as streamsHalves says
	recordSize      int
}

func (f *blockFormat) on(t Target) coding {
	c := coding{blockFormat: f, bias: f.zero, short: t.ShortTallies(), halves: streamsHalves(t), recordSize: recordSigns}
	if f.signed {
		c.bias, c.hasSigns = t.SignedBias(), c.short
	}
	if c.hasSigns {
		c.recordSize += runLength
	}
	return c
}

// round turns a row of activations into records, with one scale for each block.
func (f coding) round(m Machine, _ int) {
	x, record, stride := m.Arg("x"), m.Arg("records"), m.Arg("stride")
	vectors := runLength / m.Lanes()
	m.While(m.Arg("blocks"), 1, func() {
		// As integers, magnitudes keep their order, and NaN is the greatest.
		peak := m.Const(1e-30)
		for i := range f.runs * vectors {
			peak = m.MaxInts(peak, abs(m, m.Load(x.At(4*m.Lanes()*i), Single)))
		}
		peak = m.Fold(peak, m.MaxInts)
		scale, inverse := m.Mul(peak, m.Const(1.0/127)), m.Div(m.Const(127), peak)
		m.While(m.Number(f.runs), 1, func() {
			m.StoreFirst(record.At(recordScale), scale)
			for group := range f.groups {
				sum := m.Zero()
				for i := group * vectors / f.groups; i < (group+1)*vectors/f.groups; i++ {
					rounded := m.ToInt(m.Mul(m.Load(x.At(4*m.Lanes()*i), Single), inverse))
					term := rounded
					if f.hasSigns {
						signs := m.ShiftRight(rounded, 31)
						m.StoreBytes(record.At(recordSigns+m.Lanes()*i), signs)
						rounded = m.SubInts(m.Xor(rounded, signs), signs)
						term = m.And(rounded, signs)
					}
					m.StoreBytes(record.At(m.Lanes()*i), rounded)
					sum = m.AddInts(sum, term)
				}
				if sum = m.Fold(sum, m.AddInts); f.minimum != nil {
					sum = negate(m, m.ToFloat(sum))
				} else if !f.hasSigns {
					sum = m.MulInts(sum, m.Bits(uint32(-f.bias)))
				}
				m.StoreFirst(record.At(recordTerms+4*group), sum)
			}
			m.Advance(x, 4*runLength)
			m.AdvanceBy(record, stride)
		})
	})
	m.Return()
}

// tally starts the integer sum of a group, for one of the records that lie side by side.
func (f coding) tally(m Machine, records Int, record, group int) Tally {
	if f.minimum != nil {
		return m.SmallTally(f.most, nil)
	}
	return m.SmallTally(f.most, func() Vec { return m.Broadcast(records.At(record*f.recordSize + recordTerms + 4*group)) })
}

// multiplier loads a word of such a record, and returns what adds its products with codes to a sum.
func (f coding) multiplier(m Machine, records Int, record, step int) func(sum Tally, codes Vec) {
	at := record*f.recordSize + 4*step
	activations := m.Broadcast(records.At(at))
	if !f.hasSigns {
		return func(sum Tally, codes Vec) { sum.Add(codes, activations) }
	}
	signs := m.Broadcast(records.At(at + recordSigns))
	return func(sum Tally, codes Vec) { sum.Add(activations, m.Xor(codes, signs)) }
}
