package cpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/formula"
)

const (
	// inGradient follows the inputs of Attention.
	inGradient = inKeyOffsets + 1
	// adjointBlock is how many queries have all their scores in memory at once.
	adjointBlock = 48
)

// An attentionAdjoint is the plan of an AttentionAdjoint. One task has all of a
// group of keys and values, so that their gradients are summed in order.
type attentionAdjoint[T kernel.Number] struct {
	attention[T]
}

func (a *attentionAdjoint[T]) run(e *engine[T]) error {
	if err := a.describe(e); err != nil {
		return err
	}
	q, k := &e.in.In[inQueries], &e.in.In[inKeys]
	if q.Shape[2] == 1 {
		a.together = q.Shape[1] / k.Shape[1]
	}
	a.share = splitWork(k.Shape[0]*k.Shape[1], q.Shape[2]*k.Shape[2]*(k.Shape[3]+16)/2+1024)
	return e.parallel(a, a.share.tasks())
}

// A groupAdjoint is the working state for one group. With weights P, scores S
// and the result's gradient G, it computes for each block of queries
//
//	dP = G Vᵀ,  dS = scale P (dP - Σ P dP),  dQ = dS K,  dKᵀ += Qᵀ dS,  dVᵀ += Gᵀ P.
//
// The last two are transposed so that only the small blocks Q and G have to be.
type groupAdjoint[T kernel.Number] struct {
	scorer[T]
	keys, depth, width int // Lk, D and Dv
	stride             int // of the rows that have a value for each key

	keysT, valuesT, keyRows panels
	dKeysT, dValuesT        []T
	queries, grads, turned  []T // Q, G, and the transpose of either
	weights, dScores        []T
	dQueries, slopes        []T
	running                 []kernel.Running[T]
	edge                    *T
	capper                  evaluator[T]
}

func (a *attentionAdjoint[T]) Task(task int, local *pool.Local) {
	in := a.in
	k, v := &in.In[inKeys], &in.In[inValues]
	g := groupAdjoint[T]{keys: k.Shape[2], depth: k.Shape[3], width: v.Shape[3]}
	g.scorer.start(&a.attention, local)
	g.start(local)
	groups := k.Shape[1]
	heads := in.In[inQueries].Shape[1] / groups
	for item, end := a.share.bounds(task); item < end; item++ {
		batch, group := item/groups, item%groups
		keys, values := matrixOf(k, batch, group), matrixOf(v, batch, group)
		if g.passSingle(batch, group, keys, values) {
			continue
		}
		g.load(keys, values)
		for head := group * heads; head < (group+1)*heads; head++ {
			g.passHead(batch, head)
		}
		g.store(matrixOf(&in.Out[1], batch, group), g.dKeysT, g.depth)
		g.store(matrixOf(&in.Out[2], batch, group), g.dValuesT, g.width)
	}
}

func (g *groupAdjoint[T]) start(local *pool.Local) {
	take := func(n int) []T { return pool.Take[T](local, n) }
	panels := func(k, n int) panels { return g.panelsIn(take(g.panelMemory(k, n)), k, n) }
	g.stride = roundUp(g.keys, kernel.MaxLanes) + kernel.MaxLanes
	g.keysT, g.valuesT, g.keyRows = panels(g.depth, g.keys), panels(g.width, g.keys), panels(g.keys, g.depth)
	g.dKeysT, g.dValuesT = take(g.depth*g.stride), take(g.width*g.stride)
	g.queries, g.grads, g.turned = take(adjointBlock*g.depth), take(adjointBlock*g.width), take(adjointBlock*max(g.depth, g.width, g.kernels.Rows))
	g.weights, g.dScores, g.dQueries = take(adjointBlock*g.stride), take(adjointBlock*g.stride), take(adjointBlock*g.depth)
	g.running, g.edge = pool.Take[kernel.Running[T]](local, g.kernels.Rows), g.takeEdge(local)
	if g.in.Softcap > 0 {
		g.slopes = take(g.stride * g.kernels.Rows)
		g.capper.start(g.engine, local, capSlope, []float64{g.in.Scale / g.in.Softcap}, g.stride)
	}
}

// capSlope is the derivative of the softcap, at a product. It is finite even for a hidden key that is not.
var capSlope = func() *formula.Program {
	capped := formula.Arg(0).Mul(formula.Param(0)).Tanh()
	return formula.New("softcap slope", capped.Eq(capped).Select(formula.Const(1).Sub(capped.Mul(capped)), formula.Const(0)))
}()

func (g *groupAdjoint[T]) load(keys, values block) {
	g.fillPanels(g.keysT, keys.transposed(), g.depth, g.keys)
	g.fillPanels(g.valuesT, values.transposed(), g.width, g.keys)
	g.fillPanels(g.keyRows, keys, g.keys, g.depth)
	g.purge(g.valuesT, g.width, g.keys)
	g.purge(g.keyRows, g.keys, g.depth)
	clear(g.dKeysT)
	clear(g.dValuesT)
}

// store transposes a gradient, a few keys at a time so that each line of dst is visited once.
func (g *groupAdjoint[T]) store(dst block, total []T, size int) {
	const keys = 64
	for key := 0; key < g.keys; key += keys {
		move(dst.at(key, 0), g.rowsOf(&total[key], g.stride).transposed(), min(keys, g.keys-key), size)
	}
}

// findHead finds the operands that have a row for each query.
func (g *groupAdjoint[T]) findHead(batch, head int, view func(o *backend.Operand, batch, head int) block) {
	for _, i := range [...]int{inQueries, inBias, inMask} {
		if o := &g.in.In[i]; o.Mem != nil {
			g.operands[i] = view(o, batch, head)
		}
	}
}

func (g *groupAdjoint[T]) passHead(batch, head int) {
	g.findHead(batch, head, matrixOf)
	grads, dQueries := matrixOf(&g.in.In[inGradient], batch, head), matrixOf(&g.in.Out[0], batch, head)
	for i := range g.sequences {
		g.sequence = &g.sequences[i]
		for first, end := g.sequence.queryLo, g.sequence.queryHi; first < end && !g.cancelled(); first += adjointBlock {
			rows := min(adjointBlock, end-first)
			move(g.rowsOf(&g.queries[0], g.depth), g.operands[inQueries].at(first, 0), rows, g.depth)
			move(g.rowsOf(&g.grads[0], g.width), grads.at(first, 0), rows, g.width)
			g.pass(first, rows)
			move(dQueries.at(first, 0), g.rowsOf(&g.dQueries[0], g.depth), rows, g.depth)
		}
	}
}

// span returns the keys that any of some queries sees, from the start of a panel.
func (g *groupAdjoint[T]) span(first, rows int) (lo, hi int) {
	lo, _ = g.sees(g.sequence, first)
	_, hi = g.sees(g.sequence, first+rows-1)
	return lo / g.panelWidth() * g.panelWidth(), hi
}

// pass takes a block of queries past their keys. A strip of them stays in the L1 cache until it has its dQ.
func (g *groupAdjoint[T]) pass(first, rows int) {
	lo, hi := g.span(first, rows)
	end := roundUp(hi, g.kernels.Lanes)
	for row, height := 0, 0; row < rows; row += height {
		height = nextRows(rows-row, g.kernels.Rows)
		p := strip[T]{stride: g.stride, query: first + row, height: height}
		p.lo, p.hi = g.span(p.query, height)
		p.values, p.padded = g.weights[row*g.stride+p.lo:], roundUp(p.hi-p.lo, g.kernels.Lanes)
		if p.padded == 0 {
			clear(g.dQueries[row*g.depth:][:height*g.depth])
			g.forget(row, height)
		} else {
			g.passStrip(&p, row)
		}
		for i := row; i < row+height; i++ {
			for _, values := range [...][]T{g.weights[i*g.stride:], g.dScores[i*g.stride:]} {
				clear(values[lo:p.lo])
				clear(values[p.lo+p.padded : end])
			}
		}
	}
	g.addTurned(g.dKeysT[lo:], g.queries, g.dScores[lo:], rows, g.depth, end-lo)
	g.addTurned(g.dValuesT[lo:], g.grads, g.weights[lo:], rows, g.width, end-lo)
}

// passStrip finds P, dS and dQ for the strip that starts at a row of the block.
func (g *groupAdjoint[T]) passStrip(p *strip[T], row int) {
	d, panel := *p, p.lo/g.panelWidth()
	d.values = g.dScores[row*g.stride+p.lo:]
	s := slab[T]{rows: p.height, n: p.padded, ldc: g.stride, edge: g.edge}
	s.k, s.a, s.lda, s.b, s.c = g.depth, &g.queries[row*g.depth], g.depth, g.keysT.from(0, panel), &p.values[0]
	g.multiply(&s)
	s.k, s.a, s.lda, s.b, s.c = g.width, &g.grads[row*g.width], g.width, g.valuesT.from(0, panel), &d.values[0]
	g.multiply(&s)
	g.weigh(p, &d, row)
	s.n, s.ldc = g.depth, g.depth
	s.k, s.a, s.lda, s.b, s.c = p.hi-p.lo, &d.values[0], g.stride, g.keyRows.from(p.lo, 0), &g.dQueries[row*g.depth]
	g.multiply(&s)
}

// addTurned adds to total [size, count] the transpose of left [rows, size] times right [rows, count].
func (g *groupAdjoint[T]) addTurned(total, left, right []T, rows, size, count int) {
	move(g.rowsOf(&g.turned[0], rows), g.rowsOf(&left[0], size).transposed(), size, rows)
	b, _ := g.inPlace(g.rowsOf(&right[0], g.stride), count)
	g.multiply(&slab[T]{rows: size, n: count, k: rows, a: &g.turned[0], lda: rows, b: b, c: &total[0], ldc: g.stride, add: &total[0], ldadd: g.stride, edge: g.edge})
}

// weigh turns a strip's products into P, and its dP into dS. It starts at a row of the block.
func (g *groupAdjoint[T]) weigh(p, d *strip[T], row int) {
	k, stride := g.kernels, g.dtype.Bytes(g.stride)
	for i := 0; i < p.height && g.slopes != nil; i++ {
		g.capper.args[0].first = &p.row(i)[0]
		g.capper.run(g.rowsOf(&g.slopes[i*g.stride], 0), 1, p.padded, 0)
	}
	g.score(p)
	kernel.Restart(g.running[:p.height])
	k.Weigh(p.height, &g.running[0], &p.values[0], stride, p.padded, &p.values[0], 0, 0, g.factor)
	g.outside(d, 0)
	k.Unweigh(p.height, &g.running[0], &p.values[0], &d.values[0], stride, p.padded, T(g.in.Scale))
	for i := range p.height {
		if dScores := d.row(i); g.running[i].IsEmpty() {
			clear(dScores)
			g.forget(row+i, 1)
		} else if g.slopes != nil {
			k.Map[formula.OpMul](&dScores[0], &dScores[0], &g.slopes[i*g.stride], nil, p.padded, 0, nil)
		}
	}
	// Only a NaN could have spread to what is hidden, and it would be in the first dS of its row.
	for i := range p.height {
		if !isFinite(d.row(i)[0]) {
			g.outside(p, 0)
			g.outside(d, 0)
			break
		}
	}
}

// forget zeroes queries that see no key, and their gradients, so that not even a NaN of their own may count.
func (g *groupAdjoint[T]) forget(row, count int) {
	clear(g.queries[row*g.depth:][:count*g.depth])
	clear(g.grads[row*g.width:][:count*g.width])
}
