package cpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/dtype"
)

// The operands of a product's loop. Those of an epilogue follow, as in the instruction.
const (
	productResult = iota
	productLeft
	productRight
)

const (
	// maxDepth is the most words of k in one pass, unless they are Quads.
	maxDepth = 1024
	// fewRows is the most rows for which reading b costs more than multiplying by it.
	fewRows = 36
	// fewColumns is the most for which each block of b may have its own copy of a.
	fewColumns = 256
	// largeMatrix is the most elements that are taken to stay in the last cache.
	largeMatrix = 2 << 20
)

// A productShape sees a MatMul or a Linear as a batch of products [m, k] by
// [k, n], and has all that is decided about them without regard to threads.
type productShape struct {
	batch   backend.Loop
	m, n, k int
	// transposed says that the matrices are those of cᵀ = bᵀ aᵀ.
	transposed bool
	// operands has the first matrix of each.
	operands [backend.MaxLoopOperands]block
	// format is what the tiles multiply: Native, Pairs or Quads.
	format kernel.Format
	// Each element is summed in order within a pass, and passes depend only on
	// k, so the bits do not depend on how the work is shared.
	passes split
	// copiesLeft says that tiles cannot read a where it lies, and indirect that they cannot write the result.
	copiesLeft, indirect bool
	// prepacks says that all of b is packed first, in scratch memory.
	prepacks bool
}

// productNeeds leaves to dispatch only the copies that tasks would have to repeat.
func productNeeds(in *backend.Instr) (backend.Needs, bool) {
	a, b := &in.In[0], &in.In[1]
	left, right, bias := backend.In(0), backend.In(1), backend.In(2)
	ok := (!b.DType.IsCoded() || b.Strides[1] == 1) && oneWidth(in)
	plain := backend.Needs{Dense: scattered(in) &^ right, Wide: ^right}
	if plain.Dense == 0 && a.DType == a.DType.Wide() && b.Arithmetic == dtype.Invalid && a.Len() <= largeMatrix {
		return plain, ok
	}
	var p productShape
	p.describe(in)
	needs := backend.Needs{Dense: bias, Wide: bias, Scratch: p.sumBytes(a.DType.Wide()) + p.panelBytes(a.DType.Wide())}
	switch {
	case b.Arithmetic == dtype.BF16 && a.DType == dtype.F16:
		needs.Wide |= left
	case b.Packed, p.transposed, !p.copiesLeft && !p.suitsDots(in):
	case p.format == kernel.Pairs:
		needs.Dense |= left
	case p.suitsDots(in) || p.n > fewColumns && !p.prepacks:
		return plain, ok
	}
	return needs, ok
}

func matrixOfOperand(o *backend.Operand, across int) block {
	b := block{dtype: o.DType, across: across}
	if o.Mem != nil && o.Mem.Host != nil {
		b.first = o.Host()
	}
	return b
}

func (p *productShape) describe(in *backend.Instr) {
	if p.transposed = in.Op == backend.MatMul && isBetterTransposed(in); p.transposed {
		out, a, b := transposedOperand(&in.Out[0]), transposedOperand(&in.In[1]), transposedOperand(&in.In[0])
		p.fold(in, &out, &a, &b)
	} else {
		p.fold(in, &in.Out[0], &in.In[0], &in.In[1])
		if p.transposed = in.Op == backend.MatMul && p.isByVector(); p.transposed {
			p.transpose()
		}
	}
	result, left, right := &p.operands[productResult], &p.operands[productLeft], &p.operands[productRight]
	if p.k == 1 {
		left.across = 1
	}
	if p.n == 1 {
		result.across = 1
	}
	wide, packed := left.dtype.Wide(), in.In[1].Packed
	bothBrain := left.dtype == dtype.BF16 && right.dtype == dtype.BF16 && !packed && p.m > dotRows && p.n > kernel.DotColumns
	p.format, p.indirect = kernel.Native, result.dtype != wide || result.across != 1
	p.copiesLeft = p.k > 0 && (left.dtype != wide || left.across != 1)
	depth, multiple := maxDepth, right.dtype.BlockLen()
	switch arithmetic := in.In[1].Arithmetic; {
	case arithmetic == dtype.I8:
		p.format, p.copiesLeft, depth = kernel.Quads, true, p.k
	case arithmetic == dtype.BF16, bothBrain && p.k > 0 && p.k%2 == 0 && kernel.F32.Has(kernel.Pairs):
		p.format, p.copiesLeft, depth, multiple = kernel.Pairs, !holdsPairs(*left), 2*maxDepth, 2
	}
	p.passes = split{p.k, roundUp(max(ceilDiv(p.k, max(ceilDiv(p.k, depth), 1)), 1), multiple)}
	// A large a, or one that must be copied, should not pass over one block of b after another.
	p.prepacks = (p.copiesLeft || p.m*p.k > largeMatrix && p.n > fewColumns) && p.format == kernel.Native && !packed && !right.dtype.IsCoded() &&
		p.batch.Len() == 1 && p.m > 2*fewRows && p.n > fewColumns/4 && p.n <= 2*p.m
}

// isBetterTransposed reports whether a is transposed and b is narrow. Then bᵀ aᵀ is
// a few rows times a matrix that lies as tiles read it.
func isBetterTransposed(in *backend.Instr) bool {
	a, b := &in.In[0], &in.In[1]
	rows, columns := a.Rank-2, a.Rank-1
	m, n := a.Shape[rows], b.Shape[columns]
	return a.Strides[rows] == 1 && a.Strides[columns] > 1 && a.Shape[columns] > 1 && a.DType == b.DType && n <= fewRows && m >= max(4*n, kernel.MaxLanes)
}

// isByVector reports whether many rows meet one column, and all are contiguous. Kernels take
// several columns at once, so they do better with the transpose, which needs no copy.
func (p *productShape) isByVector() bool {
	c, a, b := &p.operands[productResult], &p.operands[productLeft], &p.operands[productRight]
	return p.n == 1 && p.m > fewRows && p.k >= kernel.F32.Lanes && a.across == 1 && b.down == 1 && c.down == 1 &&
		a.dtype == b.dtype && a.dtype == a.dtype.Wide()
}

func (p *productShape) transpose() {
	o, strides := &p.operands, &p.batch.Strides
	o[productResult], o[productLeft], o[productRight] = o[productResult].transposed(), o[productRight].transposed(), o[productLeft].transposed()
	p.m, p.n, strides[productLeft], strides[productRight] = p.n, p.m, strides[productRight], strides[productLeft]
}

func transposedOperand(o *backend.Operand) backend.Operand {
	t, i, j := *o, o.Rank-2, o.Rank-1
	t.Shape[i], t.Shape[j], t.Strides[i], t.Strides[j] = o.Shape[j], o.Shape[i], o.Strides[j], o.Strides[i]
	return t
}

// holdsPairs reports whether tiles can read the rows of a block as Pairs.
func holdsPairs(b block) bool { return b.dtype == dtype.BF16 && b.across == 1 && b.down%2 == 0 }

// fold finds the matrices. Leading axes that share one b join the rows where strides allow.
func (p *productShape) fold(in *backend.Instr, out, a, b *backend.Operand) {
	loop, last := &p.batch, out.Rank-1
	p.n, p.k = out.Shape[last], a.Shape[last]
	loop.Reset(out.Shape[:last])
	add := func(o *backend.Operand, strides []int) {
		p.operands[loop.Operands] = matrixOfOperand(o, o.Strides[o.Rank-1])
		loop.Add(strides)
	}
	var still [backend.MaxRank]int
	copy(still[:], b.Strides[:b.Rank-2])
	add(out, out.Strides[:])
	add(a, a.Strides[:])
	add(b, still[:])
	for i := 3; i < len(in.In); i++ {
		add(&in.In[i], in.In[i].Strides[:])
	}
	loop.Simplify()
	p.m = 1
	if rows := loop.Rank - 1; loop.Strides[productRight][rows] == 0 {
		p.m, loop.Rank = loop.Shape[rows], rows
		for o := range loop.Operands {
			p.operands[o].down = loop.Strides[o][rows]
		}
	}
	right := &p.operands[productRight]
	if right.down = b.Strides[b.Rank-2]; in.Op == backend.Linear {
		*right = right.transposed()
	}
}

// words returns how many lanes hold so many values of k.
func (p *productShape) words(k int) int {
	switch p.format {
	case kernel.Pairs:
		return k / 2
	case kernel.Quads:
		return quadWords(k)
	}
	return k
}

// sumBytes returns the scratch memory for sums that must last from one pass to the next.
func (p *productShape) sumBytes(wide dtype.DType) int {
	if !p.indirect || p.passes.tasks() < 2 {
		return 0
	}
	return wide.Bytes(roundUp(p.batch.Len()*p.m*p.n, kernel.MaxLanes))
}

// panelBytes returns the scratch memory for b, which follows that.
func (p *productShape) panelBytes(wide dtype.DType) int {
	if !p.prepacks {
		return 0
	}
	return wide.Bytes(p.k * roundUp(p.n, kernel.MaxLanes*kernel.MaxVectors))
}
