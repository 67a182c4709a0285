package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
)

// panels is the right-hand side of a product, [k, n], as tiles read it: in
// strips of a tile's width, whose rows are contiguous. Unless they are Native, they hold whole vectors.
type panels struct {
	first  unsafe.Pointer
	format kernel.Format
	// down is the bytes between the rows of a panel, and next between panels.
	down, next int
}

func (e *engine[T]) panelWidth() int { return e.kernels.Lanes * e.kernels.Vectors }

// from returns the panels that start at a row, and at a column that starts a panel.
func (p panels) from(row, panel int) panels {
	p.first = unsafe.Add(p.first, row*p.down+panel*p.next)
	return p
}

// panelMemory returns how many values the panels of [k, n] take.
func (e *engine[T]) panelMemory(k, n int) int { return max(k, 1) * roundUp(n, e.panelWidth()) }

// panelsIn returns the panels of [k, n] in working memory.
func (e *engine[T]) panelsIn(memory []T, k, n int) panels {
	down := e.dtype.Bytes(min(roundUp(n, e.kernels.Lanes), e.panelWidth()))
	return panels{unsafe.Pointer(&memory[0]), kernel.Native, down, k * down}
}

// dealAhead is about how many values are on their way to the cache while rows are copied to panels.
const dealAhead = 1024

// fillPanels copies src [k, n] into panels in working memory.
func (e *engine[T]) fillPanels(dst panels, src block, k, n int) {
	full, lanes := e.panelWidth(), e.kernels.Lanes
	if format, converts := formatOf(src.dtype); converts && src.across == 1 && n >= full && kernel.Deal[format] != nil {
		lds := src.dtype.Bytes(src.down)
		kernel.Deal[format](dst.first, dst.next, src.first, lds, k, n, lds*ceilDiv(dealAhead, n))
		dst, src, n = dst.from(0, n/full), src.at(0, n-n%full), n%full
	}
	// Rows of the source are read a few at a time and whole, which prefetchers follow.
	band := k
	if src.across == 1 && n > full {
		band = 8
	}
	for row := 0; row < k && n > 0; row += band {
		rows := min(band, k-row)
		for column := 0; column < n; column += full {
			width := min(full, n-column)
			to := e.rowsOf((*T)(dst.from(row, column/full).first), dst.down/e.dtype.Size())
			move(to, src.at(row, column), rows, width)
			// Stale padding could be subnormal, which is slow.
			for i := 0; i < rows && width%lanes != 0; i++ {
				clear(unsafe.Slice((*T)(to.at(i, width).first), lanes-width%lanes))
			}
		}
	}
}

// pairPanels turns panels [k, n] of float32, for an even k, into Pairs where they lie. The floats must be exact in BF16.
func (e *engine[T]) pairPanels(p panels, k, n int) {
	for column, full := 0, e.panelWidth(); column < n; column += full {
		first := p.from(0, column/full).first
		kernel.Narrow.PairRows(first, p.down, first, p.down, k, min(roundUp(n-column, e.kernels.Lanes), full))
	}
}

// inPlace returns src [k, n] as panels without a copy, if tiles can read it so.
func (e *engine[T]) inPlace(src block, n int) (panels, bool) {
	format, converts := formatOf(src.dtype)
	size := src.dtype.Size()
	return panels{src.first, format, src.down * size, e.panelWidth() * size},
		src.across == 1 && (src.dtype == e.dtype || converts && n%e.kernels.Lanes == 0)
}
