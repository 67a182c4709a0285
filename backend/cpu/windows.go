package cpu

import (
	"math"
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

const (
	// windowDepth is the most taps in one pass.
	windowDepth = 1024
	// patience is how many steps of a tile go by between looks for a cancellation.
	patience = 1 << 18
)

// A windows is a product [rows, taps] by [taps, columns] whose left side is
// never formed: an element lies in a picture at its row's offset plus its tap's.
// Every convolution is made of them. For the gradient of the weights the two
// sets of offsets change places, and for pooling there is no right side.
type windows[T kernel.Number] struct {
	*engine[T]
	kind kernel.WindowKind
	// The offsets, in bytes, of the taps, and of the rows in the left side and in the sums.
	taps, reads, writes []int
	// fresh are more taps, for the kinds that do not mix to prefetch.
	fresh []int
	// A tile is width columns. Its part of the right side has rows that are down
	// bytes apart, and is next bytes before the following tile's.
	width, down, next int
	// adds says that there are partial sums already.
	adds  bool
	floor T
	steps int // since the last look
}

// terms are the first elements of a product's operands. A bias has a value for each column, and the last two lie as the sums do.
type terms[T kernel.Number] struct{ left, right, sums, bias, residual, partial *T }

// on returns the terms so many values on.
func (t *terms[T]) on(left, right, sums, bias int) terms[T] {
	return terms[T]{advance(t.left, left), advance(t.right, right), advance(t.sums, sums), on(t.bias, bias), on(t.residual, sums), nil}
}

// on returns p so many values on, unless it is nil.
func on[T any](p *T, n int) *T {
	if p == nil {
		return nil
	}
	return advance(p, n)
}

// takeRows returns a table for listRows.
func takeRows(local *pool.Local, rows int) []int {
	return pool.Take[int](local, rows+kernel.MaxRows)[:rows]
}

// listRows is list for the rows of tiles. One that is taller than the rows that are left repeats the last.
func (p *picture) listRows(table []int, count, steps *point) []int {
	rows := count.volume()
	p.list(table[:rows], count, steps)
	fill(table[rows:rows+kernel.MaxRows], table[rows-1])
	return table[:rows]
}

// run computes so many columns, in whole vectors. It stops short if it is cancelled.
func (w *windows[T]) run(t terms[T], columns int) {
	depth, bias, residual := len(w.taps), t.bias, t.residual
	each := max(depth, 1)
	if depth > windowDepth && w.kind != kernel.Place {
		each = ceilDiv(depth, ceilDiv(depth, windowDepth))
	}
	if w.adds {
		t.partial = t.sums
	}
	for start := 0; start == 0 || start < depth; start += each {
		end, floor := min(start+each, depth), w.floor
		if t.bias, t.residual = bias, residual; end < depth {
			t.bias, t.residual, floor = nil, nil, T(math.Inf(-1))
		}
		w.pass(&t, w.taps[start:end], columns, floor)
		if t.partial = t.sums; end < depth {
			t.right = past(t.right, each*w.down)
		}
	}
}

// pass goes through the rows in strips, and across all the columns with each.
func (w *windows[T]) pass(t *terms[T], taps []int, columns int, floor T) {
	set, rows, k, panels := w.kernels, len(w.reads), len(taps), 1
	if columns > w.width {
		panels = ceilDiv(columns, w.width)
	}
	tall, across := set.Rows, 1
	if w.kind == kernel.Place {
		tall = kernel.PlaceRows
	}
	// A call takes several strips if they are light.
	strips := ceilDiv(rows, tall)
	most, taller, step := max(min(windowDepth/max(k, 1), 4*kernel.MaxRows/tall), 1), strips, 0
	if w.kind <= kernel.Paired {
		// The strips are of even height. While they go by, the weights of the next pass or task are fetched.
		most, across, step = 1, 0, min(ceilDiv(w.down, strips), 64)
		tall = ceilDiv(rows, strips)
		taller = rows - (tall-1)*strips
	} else if panels == 1 {
		most = max(windowDepth/max(k, 1), 1)
	}
	whole, last := w.width/set.Lanes-1, (columns-(panels-1)*w.width-1)/set.Lanes
	ahead := uintptr(unsafe.Pointer(t.right)) + uintptr((panels-1)*w.next+k*w.down)
	fetched := uintptr(step * k)
	if len(w.fresh) > 0 {
		ahead, step = uintptr(unsafe.Pointer(&w.fresh[0])), len(w.fresh)
	}
	for strip, row := 0, 0; strip < strips; strip, row = strip+most, row+most*tall {
		if w.steps += k * panels * most; w.steps > patience {
			if w.cancelled() {
				return
			}
			w.steps = 0
		}
		if strip == taller {
			tall--
		}
		tiles, reads, writes, count := &set.Windows[w.kind][tall-1], &w.reads[row], &w.writes[row], min(most, strips-strip)
		for panel, at, tile := 0, 0, tiles[whole]; panel < panels; panel, at = panel+1, at+w.width {
			if panel == panels-1 {
				tile = tiles[last]
			}
			tile(k, unsafe.SliceData(taps), advance(t.left, at*across), reads, past(t.right, panel*w.next), w.down, advance(t.sums, at), writes,
				on(t.bias, at), on(t.partial, at), on(t.residual, at), floor, count, ahead, step)
			ahead += fetched
		}
	}
}

func past[T any](p *T, bytes int) *T { return (*T)(unsafe.Add(unsafe.Pointer(p), bytes)) }
