package gpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
)

// maxUnsorted is the most updates to a row that scatter compares with each other instead of sorting.
const maxUnsorted = 32

func (l *lowering) scatter(out, x, index *backend.Operand, along int, by backend.Reducer) {
	if x.Len() == 0 {
		return
	}
	var order backend.Operand
	if index.Shape[along] > maxUnsorted {
		order = l.orderOf(index, along)
	}
	var w walk
	w.over(x.Dims(), out, x, index, &order)
	updates := w.take(along)
	w.Follow(0)
	w.simplify()
	p := scatterParams{
		count: l.count(x.Len()), extent: l.count(updates.size), sum: flag(by == backend.Sum),
		lanes: l.divisor(w.Len()), fault: l.fault(), limit: uint64(out.Shape[along]),
	}
	l.describe(&p.rows, p.view[:], &w, &updates)
	launch(l, kernelScatter.forType(x.DType), ceilDiv(x.Len(), Threads), &p)
}

// orderOf returns the positions that sort index along an axis. Rows that are broadcast are sorted once.
func (l *lowering) orderOf(index *backend.Operand, along int) backend.Operand {
	rows, last := *index, index.Rank-1
	swapAxes(&rows, along, last)
	for i := range last {
		if rows.Strides[i] == 0 {
			rows.Shape[i] = 1
		}
	}
	order := l.temporary(dtype.I64, rows.Dims())
	l.sort(&absent, &order, &rows, false)
	for i := range last {
		if rows.Shape[i] == 1 {
			order.Strides[i] = 0
		}
	}
	swapAxes(&order, along, last)
	return order
}

func swapAxes(o *backend.Operand, i, j int) {
	o.Shape[i], o.Shape[j] = o.Shape[j], o.Shape[i]
	o.Strides[i], o.Strides[j] = o.Strides[j], o.Strides[i]
}
