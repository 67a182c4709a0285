package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/formula"
)

// A single query has too few heads to share among threads, so its keys are cut into parts of at
// least this many. Each leaves its running softmax and its sums in scratch memory, to be merged in order.
const partKeys = 512

func attentionNeeds(in *backend.Instr) backend.Needs {
	needs := backend.Needs{Dense: backend.In(inQueryOffsets) | backend.In(inKeyOffsets)}
	if out, parts := &in.Out[0], in.In[inKeys].Shape[2]/partKeys; in.Op == backend.Attention && out.Shape[2] == 1 && parts > 1 {
		needs.Scratch = out.DType.Wide().Bytes(out.Shape[0] * out.Shape[1] * parts * partLength(out.Shape[3]))
	}
	return needs
}

// partLength returns how many values one head keeps for a part: a Running, and then a row of sums.
func partLength(width int) int { return 2*kernel.MaxLanes + roundUp(width, kernel.MaxLanes) }

// partOf returns what a head, counted through the batch, keeps for a part.
func (a *attention[T]) partOf(head, part int) (*kernel.Running[T], []T) {
	width := a.in.Out[0].Shape[3]
	running := (*kernel.Running[T])(unsafe.Pointer(advance((*T)(a.in.Scratch.Host), (head*a.parts+part)*partLength(width))))
	return running, unsafe.Slice((*T)(unsafe.Pointer(advance(running, 1))), roundUp(width, a.kernels.Lanes))
}

// A merging is the plan of adding up the parts.
type merging[T kernel.Number] struct {
	*attention[T]
	heads spread
}

func (m *merging[T]) run(a *attention[T]) error {
	out := &a.in.Out[0]
	m.attention, m.heads = a, splitWork(out.Shape[0]*out.Shape[1], a.parts*(out.Shape[3]+256))
	return a.parallel(m, m.heads.tasks())
}

func (m *merging[T]) Task(task int, local *pool.Local) {
	out, scale := &m.in.Out[0], &pool.Take[[kernel.MaxLanes]T](local, 1)[0]
	for head, end := m.heads.bounds(task); head < end; head++ {
		total, sums := m.partOf(head, 0)
		for part := 1; part < m.parts; part++ {
			running, more := m.partOf(head, part)
			own, other := total.Merge(running, m.factor)
			m.scaleSums(sums, own, scale)
			m.scaleSums(more, other, scale)
			m.kernels.Map[formula.OpAdd](&sums[0], &sums[0], &more[0], nil, len(sums), 0, nil)
		}
		m.kernels.Settle(1, total, &sums[0], 0, len(sums))
		move(matrixOf(out, head/out.Shape[1], head%out.Shape[1]), m.rowsOf(&sums[0], 0), 1, out.Shape[3])
	}
}

func (m *merging[T]) scaleSums(sums []T, by T, copies *[kernel.MaxLanes]T) {
	if by != 1 {
		splat(copies, by)
		m.kernels.Map[formula.OpMul](&sums[0], &sums[0], &copies[0], nil, len(sums), 0b10, nil)
	}
}
