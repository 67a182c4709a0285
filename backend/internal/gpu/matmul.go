package gpu

import "github.com/weft/weft/backend"

// The operands of a product, as lib/product.kernel orders them.
const (
	productOut = iota
	productA
	productB
	productBias
	productOther
)

// A product is a batch of matrix products: its walk is the batch.
type product struct {
	walk
	m, n, k axis
	form    form
}

const (
	// fewVectors is the most rows of a that the matrix-vector kernel takes.
	fewVectors = 8
	// busyBlocks is about as many blocks of tiles as the largest GPUs run at once.
	busyBlocks = 256
	// A split of K is worth its pass from shortSplit, and longer than longSplit loses accuracy.
	shortSplit, longSplit = 256, 1 << 14
)

// findRows takes M out of the batch, merged with any axes that b is the same along.
func (p *product) findRows() {
	p.simplify()
	if p.m = (axis{size: 1}); p.lastStride(productB) == 0 {
		p.m = p.takeLast()
	}
}

func (l *lowering) matMul(out, a, b *backend.Operand) {
	var p product
	last := out.Rank - 1
	p.over(out.Dims(), out, a, b, &absent, &absent)
	p.n = p.takeLast()
	p.k.size = a.Shape[last]
	p.k.strides[productA], p.n.strides[productA] = p.n.strides[productA], 0
	p.k.strides[productB], p.Strides[productB][last-1] = p.Strides[productB][last-1], 0
	p.findRows()
	if p.n.size <= fewVectors && p.n.size < p.m.size {
		// The transposed product has the vectors on the left.
		p.m, p.n = p.n, p.m
		p.operands[productA], p.operands[productB] = p.operands[productB], p.operands[productA]
		p.Strides[productA], p.Strides[productB] = p.Strides[productB], p.Strides[productA]
		for _, x := range [...]*axis{&p.m, &p.n, &p.k} {
			x.strides[productA], x.strides[productB] = x.strides[productB], x.strides[productA]
		}
	}
	l.multiply(&p)
}

// A plan is how a product is shared out: by tiles of a side, or, if that is zero, by teams.
type plan struct {
	side, span, splits int
	teams              split
}

func (p *product) plan() plan {
	if p.m.size <= fewVectors {
		rows := p.walk
		rows.put(&p.n)
		s := shareSegments(&rows, &p.k, productB)
		return plan{splits: s.segments, teams: s}
	}
	return planTiles(p.Len(), p.m.size, p.n.size, p.k.size)
}

func planTiles(batch, m, n, k int) plan {
	tiles := func(side int) int { return batch * ceilDiv(m, side) * ceilDiv(n, side) }
	side := 64
	if min(m, n) > 64 && tiles(128) >= busyBlocks/2 {
		side = 128
	}
	splits := 1
	if tiles(side) < busyBlocks/4 && k >= 4*shortSplit {
		splits = min(busyBlocks/tiles(side), k/shortSplit)
	}
	if tiles(side) < 4*busyBlocks {
		splits = max(splits, ceilDiv(k, longSplit))
	}
	span := roundUp(max(ceilDiv(k, splits), 1), 64)
	return plan{side: side, span: span, splits: max(ceilDiv(k, span), 1)}
}

// multiply runs a product. If K is split, the parts go to scratch memory and are then summed.
func (l *lowering) multiply(p *product) {
	if l.delegate(p) {
		return
	}
	plan := p.plan()
	p.put(&p.m)
	p.put(&p.n)
	parts := l.beginSplits(&p.walk, plan.splits)
	p.n = p.takeLast()
	p.m = p.takeLast()
	l.multiplySplits(p, &plan, parts.stride)
	l.endSplits(&parts, backend.Sum)
}

// splitSums are the parts of a result whose sums are split. Their walk has the result and the first part.
type splitSums struct {
	walk
	count, stride int
}

// beginSplits points the result of a walk at the first of so many parts, if there are several.
func (l *lowering) beginSplits(w *walk, count int) (parts splitSums) {
	if parts.count = count; count > 1 {
		parts.walk = *w
		parts.stride = l.divertSplits(w, count)
		parts.assign(1, w, productOut)
		parts.Operands = 2
	}
	return parts
}

// endSplits combines the parts into the result.
func (l *lowering) endSplits(parts *splitSums, by backend.Reducer) {
	if parts.count > 1 {
		l.reduceRows(&parts.walk, &axis{size: parts.count, strides: [backend.MaxLoopOperands]int{1: parts.stride}}, by, 1)
	}
}

func (l *lowering) multiplySplits(p *product, plan *plan, splitStride int) {
	if plan.side == 0 {
		v := matvecParams{m: uint32(p.m.size), form: p.form, splitStride: uint64(splitStride), pitch: uint64(p.m.strides[productA])}
		steps := p.withDepth(&p.m)
		p.put(&p.n)
		l.describe(&v.rows, v.view[:], &p.walk, &steps)
		k := kernelMatvec
		if p.operands[productB].dtype.IsCoded() {
			k = kernelMatvecCoded
		}
		launch(l, k, l.teams(&v.teams, &plan.teams), &v)
		return
	}
	tile := l.productTile(p, plan)
	across, down := ceilDiv(p.n.size, tile.columns), ceilDiv(p.m.size, tile.rows)
	t := matmulParams{
		m: l.count(p.m.size), n: l.count(p.n.size), k: l.count(p.k.size), span: l.count(plan.span),
		across: l.divisor(across), down: l.divisor(down), splits: l.divisor(plan.splits),
		form: p.form, splitStride: uint64(splitStride),
	}
	for o := range t.pitch {
		t.pitch[o] = uint64(p.m.strides[o])
	}
	t.pitch[productB] = uint64(p.n.strides[productB])
	steps := p.withDepth(&p.n)
	for _, o := range [...]int{productA, productB} {
		t.deep |= flag(uint64(steps.strides[o]) <= t.pitch[o]) << o
	}
	l.describe(&t.rows, t.view[:], &p.walk, &steps)
	launch(l, tile.kernel, p.Len()*across*down*plan.splits, &t)
}

// withDepth returns the strides of K for a and b, and of another axis for the rest.
func (p *product) withDepth(other *axis) axis {
	steps := *other
	steps.strides[productA], steps.strides[productB] = p.k.strides[productA], p.k.strides[productB]
	return steps
}
