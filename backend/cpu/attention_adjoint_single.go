package cpu

import "unsafe"

// A single query does too little with each key to repay transposing it. Its heads go
// together, as one strip that reads the keys and values where they lie, and their
// gradients dK = dSᵀ Q and dV = Pᵀ G are written straight to the results.

// passSingle reports whether it did a group so. If not, it may have left anything in the results.
func (g *groupAdjoint[T]) passSingle(batch, group int, keys, values block) bool {
	in, rows := g.in, g.in.In[inQueries].Shape[1]/g.in.In[inKeys].Shape[1]
	dKeys, dValues := matrixOf(&in.Out[1], batch, group), matrixOf(&in.Out[2], batch, group)
	keyRows, direct := g.inPlace(keys, g.depth)
	if in.In[inQueries].Shape[2] > 1 || rows > g.kernels.Rows || !direct || !takesDots(values.transposed(), min(g.depth, g.width)) || dKeys.across != 1 || dValues.across != 1 {
		return false
	}
	g.sequence = &g.sequences[0]
	p := strip[T]{values: g.weights, stride: g.stride, height: rows}
	if p.lo, p.hi = g.sees(g.sequence, 0); p.lo == p.hi {
		return false
	}
	p.padded = roundUp(p.hi-p.lo, g.kernels.Lanes)
	d := p
	d.values = g.dScores
	g.findHead(batch, group*rows, headsOf)
	move(g.rowsOf(&g.queries[0], g.depth), g.operands[inQueries], rows, g.depth)
	move(g.rowsOf(&g.grads[0], g.width), headsOf(&in.In[inGradient], batch, group*rows), rows, g.width)

	s := slab[T]{rows: rows, n: p.hi - p.lo, ldc: g.stride, edge: g.edge}
	s.k, s.a, s.lda, s.c = g.depth, &g.queries[0], g.depth, &p.values[0]
	g.dot(&s, keys.at(p.lo, 0).transposed())
	s.k, s.a, s.lda, s.c = g.width, &g.grads[0], g.width, &d.values[0]
	g.dot(&s, values.at(p.lo, 0).transposed())
	g.weigh(&p, &d, 0)
	g.multiply(&slab[T]{rows: rows, n: g.depth, k: s.n, a: &d.values[0], lda: g.stride, b: keyRows.from(p.lo, 0), c: &g.dQueries[0], ldc: g.depth, edge: g.edge})
	// A key or value that is not finite would show here, and it may be one that is masked.
	if !isFinite(g.kernels.Sum(&g.dQueries[0], rows*g.depth)) {
		return false
	}
	move(headsOf(&in.Out[0], batch, group*rows), g.rowsOf(&g.dQueries[0], g.depth), rows, g.depth)
	g.spread(dKeys, &d, g.queries, g.depth)
	g.spread(dValues, &p, g.grads, g.width)
	return true
}

// spread stores in dst [keys, size] the transpose of a strip times right [height, size], and zeros for other keys.
func (g *groupAdjoint[T]) spread(dst block, t *strip[T], right []T, size int) {
	zero := block{unsafe.Pointer(&zeroRow), g.dtype, 0, 0}
	move(dst, zero, t.lo, size)
	if t.hi < g.keys {
		move(dst.at(t.hi, 0), zero, g.keys-t.hi, size)
	}
	b, _ := g.inPlace(g.rowsOf(&right[0], size), size)
	for key := 0; key < t.hi-t.lo; key += adjointBlock {
		count := min(adjointBlock, t.hi-t.lo-key)
		move(g.rowsOf(&g.turned[0], t.height), g.rowsOf(&t.values[key], t.stride).transposed(), count, t.height)
		g.multiply(&slab[T]{rows: count, n: size, k: t.height, a: &g.turned[0], lda: t.height, b: b, c: (*T)(dst.at(t.lo+key, 0).first), ldc: dst.down, edge: g.edge})
	}
}
