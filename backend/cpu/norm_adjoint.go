package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/formula"
)

// A normAdjoint is the plan of a NormAdjoint, whose operands are dense and wide.
// Each task sums its own rows' shares of the scale's and the shift's gradients
// in the scratch memory, and those are added in order.
type normAdjoint[T kernel.Number] struct {
	*engine[T]
	split  split
	length int
}

func normAdjointSplit(in *backend.Instr) (rows split, length int) {
	const mostTasks = 64
	length, _ = in.In[0].Last()
	count := in.In[0].Len() / length
	return split{count, balanced(count, max(taskWork/(4*length+256), ceilDiv(count, mostTasks)))}, length
}

func normAdjointNeeds(in *backend.Instr) (backend.Needs, bool) {
	rows, length := normAdjointSplit(in)
	scratch := in.Out[0].DType.Bytes(2 * length * rows.tasks())
	return backend.Needs{Dense: backend.AllOperands, Wide: backend.AllOperands, Scratch: scratch}, length <= rowChunk && oneWidth(in)
}

func (a *normAdjoint[T]) run(e *engine[T]) error {
	a.engine = e
	a.split, a.length = normAdjointSplit(e.in)
	if err := e.parallel(a, a.split.tasks()); err != nil {
		return err
	}
	for i := range 2 {
		total := unsafe.Slice((*T)(e.in.Out[1+i].Host()), a.length)
		clear(total)
		for task := range a.split.tasks() {
			e.kernels.Map[formula.OpAdd](&total[0], &total[0], &a.sums(task)[i*a.length], nil, a.length, 0, nil)
		}
	}
	return nil
}

func (a *normAdjoint[T]) sums(task int) []T {
	return unsafe.Slice(advance((*T)(a.in.Scratch.Host), 2*a.length*task), 2*a.length)
}

func (a *normAdjoint[T]) Task(task int, local *pool.Local) {
	in, k, n := a.in, a.kernels, a.length
	s, sums := &pool.Take[statistics[T]](local, 1)[0], a.sums(task)
	gamma, noGamma := affine(&in.In[1], 0, &s.one, 1)
	clear(sums)
	height, share := max(min(bandSize/n, maxBand), 1), -1/T(n)
	for first, end := a.split.bounds(task); first < end && !a.cancelled(); first += height {
		rows := min(height, end-first)
		rowsOf := func(o *backend.Operand) band[T] { return band[T]{(*T)(element(o, first*n)), a.dtype.Bytes(n)} }
		x, grad, dx := rowsOf(&in.In[0]), rowsOf(&in.In[3]), rowsOf(&in.Out[0])
		s.moments(a.engine, x, rows, n)
		for row := range rows {
			k.NormSums(&s.parts[0], &sums[0], &sums[n], x.row(row), grad.row(row), gamma, n, noGamma, s.centres[row], s.scales[row])
			if !in.Centre {
				s.parts[0] = 0
			}
			k.NormSlope(dx.row(row), x.row(row), grad.row(row), gamma, n, noGamma, s.centres[row], s.scales[row], s.parts[0]*share, s.parts[1]*share)
		}
	}
}
