package cpu

import (
	"fmt"
	"sort"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/formula"
)

// Attention takes a block of queries past one block of keys at a time, with an
// online softmax, so that its memory does not grow with the sequence. Only one
// strip of scores exists at a time, in the L1 cache.
const (
	queryBlock = 192
	keyBlock   = 512
	// shortKeyBlock keeps keys in the L1 cache, for one strip of queries that reads them once.
	shortKeyBlock = 128
)

// The inputs of Attention.
const (
	inQueries = iota
	inKeys
	inValues
	inMask
	inBias
	inQueryOffsets
	inKeyOffsets
)

// A sequence is a run of queries with the run of keys that they may see.
type sequence struct {
	queryLo, queryHi, keyLo, keyHi int
	// firstBlock counts the blocks of queries in earlier sequences.
	firstBlock int
}

type attention[T kernel.Number] struct {
	*engine[T]
	sequences []sequence
	blocks    int
	share     spread // of batch by heads by blocks by parts
	// together is how many heads make one block. With a single query, as in
	// decoding, those that share their keys do, and the keys are read once.
	together int
	// parts is how many the keys of a single query are cut into.
	parts   int
	merging merging[T]
	// adjust takes products to scores, unless the softmax's factor does.
	adjust *formula.Program
	factor T
}

// describe finds the instruction's sequences, and what adjusts its scores.
func (a *attention[T]) describe(e *engine[T]) error {
	a.engine, a.together = e, 1
	a.chooseAdjustment()
	return a.cutSequences()
}

func (a *attention[T]) run(e *engine[T]) error {
	if err := a.describe(e); err != nil {
		return err
	}
	out, keys := &e.in.Out[0], &e.in.In[inKeys]
	scores := ceilDiv(out.Shape[2], a.blocks) * ceilDiv(keys.Shape[2], len(a.sequences))
	if a.parts = 1; out.Shape[2] == 1 {
		lo, hi := a.sees(&a.sequences[0], 0)
		a.parts = max((hi-lo)/partKeys, 1)
		scores = (hi - lo) / a.parts
		if heads := out.Shape[1] / keys.Shape[1]; heads <= queryBlock {
			a.together = heads
		}
	}
	cost := scores*max(a.together, 16*a.blocks/out.Shape[2], 1)*(keys.Shape[3]+out.Shape[3]+32)/8 + 1024
	a.share = splitWork(out.Shape[0]*out.Shape[1]/a.together*a.blocks*a.parts, cost)
	if err := e.parallel(a, a.share.tasks()); err != nil || a.parts == 1 {
		return err
	}
	return a.merging.run(a)
}

func (a *attention[T]) cutSequences() error {
	in := a.in
	queries, keys := in.In[inQueries].Shape[2], in.In[inKeys].Shape[2]
	a.sequences, a.blocks = a.sequences[:0], 0
	add := func(s sequence) {
		if s.firstBlock = a.blocks; s.queryHi > s.queryLo {
			a.sequences = append(a.sequences, s)
			a.blocks += ceilDiv(s.queryHi-s.queryLo, queryBlock)
		}
	}
	if in.In[inQueryOffsets].Mem == nil {
		add(sequence{queryHi: queries, keyHi: keys})
		return nil
	}
	count := in.In[inQueryOffsets].Len()
	queryEdges := unsafe.Slice((*int32)(in.In[inQueryOffsets].Host()), count)
	keyEdges := unsafe.Slice((*int32)(in.In[inKeyOffsets].Host()), count)
	query, key := 0, 0
	for i := range count {
		s := sequence{queryLo: query, queryHi: int(queryEdges[i]), keyLo: key, keyHi: int(keyEdges[i])}
		if s.queryHi < query || s.queryHi > queries || s.keyHi < key || s.keyHi > keys {
			return fmt.Errorf("%w: offset %d is %d of %d queries and %d of %d keys, and must not fall", backend.ErrIndex, i, s.queryHi, queries, s.keyHi, keys)
		}
		if query, key = s.queryHi, s.keyHi; i == 0 {
			s.keyHi = 0 // queries before the first sequence see nothing
		}
		add(s)
	}
	add(sequence{queryLo: query, queryHi: queries})
	return nil
}

// sees returns the keys that a query may see by its position.
func (a *attention[T]) sees(s *sequence, query int) (lo, hi int) {
	lo, hi = s.keyLo, s.keyHi
	place := query - s.queryHi + s.keyHi
	if a.together > 1 { // rows are then heads of the one query
		place = s.keyHi - 1
	}
	if a.in.Causal {
		hi = min(hi, place+1)
	}
	if window := a.in.Window; window > 0 && window <= place {
		lo = max(lo, place+1-window)
	}
	return lo, max(hi, lo)
}

func (a *attention[T]) Task(task int, local *pool.Local) {
	var h head[T]
	h.start(a, local)
	heads := a.in.Out[0].Shape[1] / a.together
	for i, end := a.share.bounds(task); i < end; i++ {
		// Heads vary fastest where they share cache lines, in packed sequences.
		item := i / a.parts
		block, matrix := item%a.blocks, item/a.blocks
		if len(a.sequences) > 1 {
			block, matrix = item/heads%a.blocks, item/heads/a.blocks*heads+item%heads
		}
		s := &a.sequences[sort.Search(len(a.sequences), func(i int) bool { return a.sequences[i].firstBlock > block })-1]
		first := s.queryLo + (block-s.firstBlock)*queryBlock
		h.attend(s, matrix/heads, matrix%heads*a.together, first, min(queryBlock, s.queryHi-first)*a.together, i%a.parts)
	}
}

// matrixOf returns one matrix of an operand with four axes.
func matrixOf(o *backend.Operand, batch, head int) block {
	return block{element(o, batch*o.Strides[0]+head*o.Strides[1]), o.DType, o.Strides[2], o.Strides[3]}
}

// headsOf is matrixOf for an operand with one query, whose rows are its heads from the one given.
func headsOf(o *backend.Operand, batch, head int) block {
	b := matrixOf(o, batch, head)
	b.down = o.Strides[1]
	return b
}
