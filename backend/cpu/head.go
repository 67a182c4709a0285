package cpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

// A head is the working state of attention for one block of one head's queries.
type head[T kernel.Number] struct {
	scorer[T]
	depth, width int // D and Dv
	// outStride and scoreStride are the lengths of rows, in whole vectors.
	outStride, scoreStride int
	keyBlock               int
	// format is what the tiles multiply: Native or Pairs.
	format kernel.Format

	queryMemory, out []T
	running          []kernel.Running[T]
	scores, pairs    []T // one strip, whose weights replace its scores unless they are Pairs
	shelf            shelf[T]
	edge             *T

	// The block being worked on: its first query, and the keys that it meets.
	first, lo, hi int
	queries       block // in words
	result        block
	// careful says to keep values that are not finite out of the products.
	careful bool
}

func (h *head[T]) start(a *attention[T], local *pool.Local) {
	in := a.in
	rows := min(queryBlock, in.Out[0].Shape[2]*a.together)
	h.scorer.start(a, local)
	h.depth, h.width = in.In[inKeys].Shape[3], in.Out[0].Shape[3]
	h.suit(rows)
	keys := roundUp(min(h.keyBlock, in.In[inKeys].Shape[2]), 2)
	h.outStride, h.scoreStride = roundUp(h.width, a.kernels.Lanes), roundUp(keys, kernel.MaxLanes)+kernel.MaxLanes
	h.queryMemory, h.out = pool.Take[T](local, rows*h.depth+1), pool.Take[T](local, rows*h.outStride)
	h.running, h.scores = pool.Take[kernel.Running[T]](local, rows), pool.Take[T](local, a.kernels.Rows*h.scoreStride)
	if h.format == kernel.Pairs {
		h.pairs = pool.Take[T](local, len(h.scores))
	}
	h.edge = a.takeEdge(local)
	h.takeShelf(local, keys)
}

// suit chooses the method for a block of so many queries. It goes by that block
// alone, so that no bit of a sequence's result depends on those packed beside it.
func (h *head[T]) suit(rows int) {
	h.keyBlock, h.format = keyBlock, kernel.Native
	if rows <= h.kernels.Rows {
		h.keyBlock = shortKeyBlock
	} else if h.in.RoundWeights && h.in.In[inQueries].DType == dtype.BF16 && h.kernels.Has(kernel.Pairs) && h.depth%2 == 0 {
		h.format = kernel.Pairs
	}
}

// matrix returns one head of an operand. If heads go together, its rows are those heads.
func (h *head[T]) matrix(o *backend.Operand, batch, index int, perQuery bool) block {
	if index /= h.in.Out[0].Shape[1] / o.Shape[1]; perQuery && h.together > 1 {
		return headsOf(o, batch, index)
	}
	return matrixOf(o, batch, index)
}

func (h *head[T]) attend(s *sequence, batch, index, first, rows, part int) {
	in, out := h.in, &h.in.Out[0]
	h.sequence, h.first = s, first
	h.lo, _ = h.sees(s, first)
	if _, h.hi = h.sees(s, first+rows-1); h.parts > 1 {
		keys := h.hi - h.lo
		h.lo, h.hi = h.lo+keys*part/h.parts, h.lo+keys*(part+1)/h.parts
	}
	h.suit(rows)
	for i := range h.operands {
		if o := &in.In[i]; o.Mem != nil && o.Len() > 0 {
			h.operands[i] = h.matrix(o, batch, index, i != inKeys && i != inValues)
		}
	}
	h.result = h.matrix(out, batch, index, true).at(first, 0)
	h.findQueries(rows)
	// A hidden value that is not finite would reach the result, but that is rare, and shows.
	h.careful = false
	if h.passAllKeys(rows); h.hides(rows) && !isFinite(h.kernels.Sum(&h.out[0], rows*h.outStride)) {
		h.careful = true
		h.passAllKeys(rows)
	}
	if h.parts > 1 {
		for row := range rows {
			running, sums := h.partOf(batch*out.Shape[1]+index+row, part)
			*running = h.running[row]
			copy(sums, h.out[row*h.outStride:])
		}
		return
	}
	h.kernels.Settle(rows, &h.running[0], &h.out[0], h.dtype.Bytes(h.outStride), h.outStride)
	move(h.result, h.rowsOf(&h.out[0], h.outStride), rows, h.width)
}

// hides reports whether some query of the block may not see a key that it is multiplied by.
func (h *head[T]) hides(rows int) bool {
	return h.adjust != nil || rows > h.together && (h.in.Causal || h.in.Window > 0)
}

func (h *head[T]) passAllKeys(rows int) {
	clear(h.out[:rows*h.outStride])
	kernel.Restart(h.running[:rows])
	lo, hi := h.lo, h.hi
	// A few queries wait on memory, so a block is fetched while the one before is used.
	few := h.keyBlock == shortKeyBlock
	if few {
		h.fetch(lo, hi)
	}
	for start := lo; h.goesOn(lo-start, hi-start); lo += h.keyBlock {
		if few {
			h.fetch(lo+h.keyBlock, hi)
		}
		h.passKeys(rows, lo, min(h.keyBlock, hi-lo))
	}
}

// findQueries copies the block's queries, unless tiles can read them where they lie.
func (h *head[T]) findQueries(rows int) {
	if h.queries = h.rowsOf(&h.queryMemory[0], h.depth); h.depth == 0 {
		return
	}
	switch src := h.operands[inQueries].at(h.first, 0); {
	case h.format == kernel.Pairs:
		roundToPairs(h.queries, src, rows, h.depth)
	case src.dtype == h.dtype && src.across == 1:
		h.queries = src
	default:
		move(h.queries, src, rows, h.depth)
	}
}

// fetch prefetches the keys and values of the block that starts at lo.
func (h *head[T]) fetch(lo, hi int) {
	for i, length := range [...]int{inKeys: h.depth, inValues: h.width} {
		if lo < hi && length > 0 {
			h.operands[i].at(lo, 0).fetch(min(h.keyBlock, hi-lo), length)
		}
	}
}

// fetchNextHead prefetches, for a short sequence, some rows of the result and of
// what the next head will read. Such a head is over before the processor learns its strides.
func (h *head[T]) fetchNextHead(row, height, base int) {
	h.result.at(row, 0).fetch(height, h.width)
	for i, first := range [...]int{inQueries: h.first, inKeys: base, inValues: base} {
		o, b := &h.in.In[i], &h.operands[i]
		if size := b.dtype.Size(); b.across == 1 {
			kernel.Prefetch(uintptr(b.first)+uintptr((o.Strides[1]+(first+row)*b.down)*size), b.down*size, height, o.Shape[3]*size)
		}
	}
}

// passKeys takes the queries past count keys, from base.
func (h *head[T]) passKeys(rows, base, count int) {
	keys, values, tainted := h.loadKeys(base, count)
	full, perWord, weights := h.panelWidth(), 1, h.scores
	if h.format == kernel.Pairs {
		perWord, weights = 2, h.pairs
	}
	scoring := slab[T]{k: h.depth / perWord, lda: h.queries.down, c: &h.scores[0], ldc: h.scoreStride, edge: h.edge}
	mixing := slab[T]{n: h.outStride, a: &weights[0], lda: h.scoreStride, ldc: h.outStride, ldadd: h.outStride}
	short := h.keyBlock != shortKeyBlock && h.sequence.keyHi-h.sequence.keyLo <= queryBlock
	for row, height := 0, 0; row < rows; row += height {
		height = nextRows(rows-row, h.kernels.Rows)
		lo, _ := h.sees(h.sequence, h.first+row)
		_, hi := h.sees(h.sequence, h.first+row+height-1)
		lo, hi = max(lo-base, 0)/full*full, min(hi-base, count)
		if hi <= lo {
			continue
		}
		if short {
			h.fetchNextHead(row, height, base)
		}
		scoring.rows, scoring.n = height, roundUp(hi-lo, h.kernels.Lanes)
		scoring.a, scoring.b = (*T)(h.queries.at(row, 0).first), keys.from(0, lo/full)
		padded := scoring.n
		if h.takesDots() {
			scoring.n = hi - lo
			h.dot(&scoring, h.operands[inKeys].at(base+lo, 0).transposed())
		} else {
			h.multiply(&scoring)
		}
		h.score(&strip[T]{h.scores, h.scoreStride, padded, h.first + row, height, base + lo, base + hi})
		h.kernels.Weigh(height, &h.running[row], &h.scores[0], h.dtype.Bytes(h.scoreStride), padded,
			&h.out[row*h.outStride], h.dtype.Bytes(h.outStride), h.outStride, h.factor)
		if h.format == kernel.Pairs {
			roundToPairs(h.rowsOf(&weights[0], h.scoreStride), h.rowsOf(&h.scores[0], h.scoreStride), height, padded)
		}
		mixing.rows, mixing.k, mixing.b = height, ceilDiv(hi-lo, perWord), values.from(lo/perWord, 0)
		mixing.c, mixing.add = &h.out[row*h.outStride], &h.out[row*h.outStride]
		h.multiply(&mixing)
		for i := 0; tainted && i < height; i++ {
			h.taint(row+i, h.scores[i*h.scoreStride:][:hi-lo], h.operands[inValues].at(base+lo, 0))
		}
	}
}
