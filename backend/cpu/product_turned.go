package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

// A turnedProduct is the plan of a product of some rows by a b that lies by
// columns, as weights do that are not packed. It works out cᵀ = bᵀ aᵀ, so that only
// a and c are transposed. The bits are the same either way, so threads may decide.
type turnedProduct[T kernel.Number] struct {
	*product[T]
}

// turnedColumns is the most columns of a task: whole strips of bᵀ, and whole cache lines of c.
const turnedColumns = 48

// suitsTurning counts the values that would be transposed, each of which costs
// about as much as multiplying it by a vector. Those of a and c cost twice that.
func (p *product[T]) suitsTurning() bool {
	b, lanes := &p.operands[productRight], p.kernels.Lanes
	if p.dtype != dtype.F32 || p.format != kernel.Native || p.in.In[1].Packed || b.down != 1 || p.k == 0 || p.n < turnedColumns {
		return false
	}
	height := roundUp(p.m, lanes)
	if height*p.k > 3*blockVectors(lanes)*lanes {
		return false
	}
	copies, idle := ceilDiv(pool.Threads(), p.batch.Len()), max(height, lanes*4/3)-p.m
	return 2*p.m*(copies*p.k+p.n)+idle*p.n*p.k/(lanes+lanes/4) < p.n*p.k
}

func (t *turnedProduct[T]) run(p *product[T]) error {
	t.product, p.indirect = p, true
	if p.columns = (split{p.n, turnedColumns}); p.columns.tasks()*p.batch.Len() < 8*pool.Threads() {
		p.columns.each /= 2
	}
	p.matrices = split{p.batch.Len(), ceilDiv(p.batch.Len(), pool.MaxTasks/p.columns.tasks())}
	return p.parallel(t, p.matrices.tasks()*p.columns.tasks())
}

func (t *turnedProduct[T]) Task(task int, local *pool.Local) {
	stride := roundUp(t.m, t.kernels.Lanes)
	right := t.panelsIn(pool.Take[T](local, t.panelMemory(t.k, t.m)), t.k, t.m)
	sums := t.rowsOf(&pool.Take[T](local, t.columns.each*stride)[0], stride)
	w := productWork[T]{rowHi: t.m, sums: sums.transposed()}
	if t.operands[productRight].dtype != t.dtype {
		w.takeDecoder(local, t.kernels.Rows*t.passes.each)
	}
	var ev evaluator[T]
	if t.in.Program != nil {
		ev.start(t.engine, local, t.in.Program, nil, epilogueTile)
	}
	w.columnLo, w.columnHi = t.columns.bounds(task % t.columns.tasks())
	for matrix, end := t.matrices.bounds(task / t.columns.tasks()); matrix < end; matrix++ {
		if t.batch.Offsets(matrix, &w.offsets); local.Memo != matrix {
			t.fillPanels(right, t.at(&w, productLeft, 0, 0).transposed(), t.k, t.m)
			local.Memo = matrix
		}
		if t.bias != nil {
			move(sums, block{unsafe.Pointer(advance(t.bias, w.columnLo)), t.dtype, 1, 0}, w.columnHi-w.columnLo, stride)
		}
		t.multiplyTurned(&w, sums, right)
		t.epilogue(&w, &ev)
	}
}

func (t *turnedProduct[T]) multiplyTurned(w *productWork[T], sums block, right panels) {
	b := &t.operands[productRight]
	s := slab[T]{n: sums.down, ldc: sums.down, ldadd: sums.down}
	// While tiles use one strip of bᵀ, they fetch the next.
	stripBytes := t.kernels.Rows * b.dtype.Bytes(b.across)
	s.step = min(ceilDiv(stripBytes, t.k*ceilDiv(t.m, t.panelWidth())), 2*t.panelWidth())
	for column := w.columnLo; column < w.columnHi; column += s.rows {
		s.rows = nextRows(w.columnHi-column, t.kernels.Rows)
		s.c, s.add = (*T)(sums.at(column-w.columnLo, 0).first), nil
		s.ahead = uintptr(t.columnOf(w, column, 0)) + uintptr(stripBytes)
		for start := 0; start < t.k; start += s.k {
			s.k, s.b = min(t.passes.each, t.k-start), right.from(start, 0)
			left := t.wideColumns(w, column, s.rows, start, s.k)
			if s.a, s.lda, s.gap = (*T)(left.first), left.down, s.step*s.k; start > 0 || t.bias != nil {
				s.add = s.c
			}
			t.multiply(&s)
			s.ahead += uintptr(s.gap * ceilDiv(t.m, t.panelWidth()))
		}
	}
}
