package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// shelfBytes is the most that a thread keeps of packed keys and values.
const shelfBytes = 2 << 20

// A shelf keeps blocks of keys and values in panels from one task to the next,
// which is usually of the same group. Blocks beyond its room all use the last place.
type shelf[T kernel.Number] struct {
	labels             []label
	keys, values       []T
	keyRoom, valueRoom int // of one place
}

// A label says what is in a place on a shelf.
type label struct {
	keys, values uintptr
	count        int
	format       kernel.Format
}

// shelves reports whether blocks of queries meet the same blocks of keys.
func (a *attention[T]) shelves() bool { return a.in.Out[0].Shape[2] > 1 && a.in.Window == 0 }

func (h *head[T]) takeShelf(local *pool.Local, keys int) {
	s, places := &h.shelf, 1
	s.keyRoom, s.valueRoom = h.panelMemory(h.depth, keys+1), h.panelMemory(keys, h.width)
	if h.keyBlock != shortKeyBlock && h.shelves() {
		places = max(min(ceilDiv(h.in.In[inKeys].Shape[2], h.keyBlock), shelfBytes/h.dtype.Bytes(s.keyRoom+s.valueRoom+1)), 1)
	}
	s.labels, s.keys, s.values = pool.Take[label](local, places), pool.Take[T](local, places*s.keyRoom), pool.Take[T](local, places*s.valueRoom)
	if local.Memo < 0 {
		clear(s.labels)
	}
	local.Memo = 0
}

// takesDots reports whether the queries are so few that they meet the keys where those lie.
func (h *head[T]) takesDots() bool {
	return h.keyBlock == shortKeyBlock && takesDots(h.operands[inKeys].transposed(), h.depth)
}

// loadKeys returns count keys, from base, and their values, and reports whether it purged any.
func (h *head[T]) loadKeys(base, count int) (keys, values panels, tainted bool) {
	s, keyRows, valueRows := &h.shelf, h.operands[inKeys].at(base, 0), h.operands[inValues].at(base, 0)
	place, kept := 0, h.keyBlock != shortKeyBlock && !h.careful && h.shelves()
	if kept { // for later queries too, which see more
		place, count = min((base-h.sequence.keyLo)/h.keyBlock, len(s.labels)-1), min(h.keyBlock, h.sequence.keyHi-base)
	}
	rows, valueMemory := count, s.values[place*s.valueRoom:][:s.valueRoom]
	if h.format == kernel.Pairs {
		rows = roundUp(count, 2) // the last may need a row of zeros to pair with
	}
	keys, values = h.panelsIn(s.keys[place*s.keyRoom:], h.depth, count), h.panelsIn(valueMemory, rows, h.width)
	keys.format, values.format = h.format, h.format
	wanted := label{uintptr(keyRows.first), uintptr(valueRows.first), count, h.format}
	if !kept {
		wanted = label{}
	} else if s.labels[place] == wanted {
		return keys, values, false
	}
	if s.labels[place] = wanted; h.depth > 0 && !h.takesDots() {
		h.fillPanels(keys, keyRows.transposed(), h.depth, count)
	}
	if direct, ok := h.inPlace(valueRows, h.outStride); ok && h.width == h.outStride && !h.careful && h.keyBlock == shortKeyBlock {
		return keys, direct, false
	}
	if rows > count {
		clear(valueMemory[:h.panelMemory(rows, h.width)])
	}
	h.fillPanels(values, valueRows, count, h.width)
	if tainted = h.careful && h.purge(values, count, h.width); h.format == kernel.Pairs {
		h.pairPanels(keys, h.depth, count)
		h.pairPanels(values, rows, h.width)
	}
	return keys, values, tainted
}

// purge zeroes the values that are not finite, which a weight of zero would not
// keep out of the result, and reports whether there were any.
func (a *attention[T]) purge(values panels, rows, columns int) (found bool) {
	full, stride := a.panelWidth(), values.down/a.dtype.Size()
	for column := 0; column < columns; column += full {
		panel := unsafe.Slice((*T)(values.from(0, column/full).first), rows*stride)
		if sum := a.kernels.Sum(&panel[0], len(panel)); isFinite(sum) {
			continue
		}
		for i, v := range panel {
			if !isFinite(v) {
				panel[i], found = 0, true
			}
		}
	}
	return found
}

// taint adds the values that purge removed, for the keys that a query does see.
func (h *head[T]) taint(row int, weights []T, values block) {
	for key, weight := range weights {
		for column := 0; weight != 0 && column < h.width; column++ {
			move(h.rowsOf(h.edge, 0), values.at(key, column), 1, 1)
			if v := *h.edge; !isFinite(v) {
				h.out[row*h.outStride+column] += v
			}
		}
	}
}

func isFinite[T kernel.Number](v T) bool { return v*0 == 0 }
