package cpu

import (
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

const (
	// streamPasses is the most passes over the weights that are faster than expanding them.
	streamPasses = 4
	// streamTask is the fewest bytes of weights worth a task.
	streamTask = 64 << 10
	// streamLead is how many bytes prefetching is ahead at the least.
	streamLead = 2 << 10
)

// shareStream cuts the weights into tasks. Memory idles between those, so they are
// long, except that halves are prefetched a task ahead, which the cache must hold.
func (b *blockProduct) shareStream() {
	rowBytes, size := b.in.In[1].DType.Bytes(b.k), streamTask
	if !kernel.Coded.Halves {
		size = min(max(b.n*rowBytes/(4*pool.Threads()), size), 16*size)
	}
	b.columns = split{b.n, roundUp(ceilDiv(size, rowBytes), kernel.Coded.Lanes)}
}

// firstHalf counts the tasks of the first half of the weights. If kernel.Coded.Halves,
// tasks take turns between the halves, and both are prefetched at half the pace.
func (b *blockProduct) firstHalf() int { return ceilDiv(b.columns.tasks(), 2) }

// farStreams returns where prefetching is in each half, at a column of the task that starts at lo.
func (b *blockProduct) farStreams(lo, column int) (first, second uintptr) {
	weights, each := &b.in.In[1], b.columns.each
	half, done, rowBytes := b.firstHalf()*each, column-lo, weights.DType.Bytes(b.k)
	if lo >= half {
		lo, done = lo-half, done+each
	}
	at := uintptr(weights.Host()) + uintptr((lo+done/2)*rowBytes+streamLead)
	return at + uintptr(each/2*rowBytes), at + uintptr(half*rowBytes)
}

func (b *blockProduct) stream(w *productWork[float32]) {
	weights, lanes := &b.in.In[1], kernel.Coded.Lanes
	blocks := b.k / weights.DType.BlockLen()
	for column := w.columnLo; column < w.columnHi; column += lanes {
		band, whole := bandOf(weights, column, 0), column+lanes <= b.n
		var first, second uintptr
		if kernel.Coded.Halves {
			first, second = b.farStreams(w.columnLo, column)
		}
		for row := 0; row < b.m; row += b.height {
			records, rows := b.records(row, 0)
			final := b.target(w, row, column, false)
			t := final
			if !whole {
				t = w.edgeTarget()
			}
			b.kernels.Stream[rows-1](blocks, records, band, first, second, t.c, t.ldc, t.add, t.ldadd)
			if !whole {
				b.finishEdge(final, w.edge, rows, b.n-column)
			}
		}
	}
}
