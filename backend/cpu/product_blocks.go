package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A Linear with packed weights of a block format first rounds its activations
// to bytes. A few rows then meet the weights as they stream from memory. For
// more, each task expands a panel of weights in the L2 cache, for tiles to read.
const (
	// expandedDepth is the most of k that is expanded at a time.
	expandedDepth = 4096
	// panelColumns is a few tiles, which share each strip of records while it is in the L1 cache.
	panelColumns = 64
	// ownRecords is the most activations that fit a thread's L2 cache beside a panel.
	ownRecords = 400 << 10
)

// A blockProduct is the plan of such a Linear. It is one matrix, since its operands are dense.
type blockProduct struct {
	*product[float32]
	kernels *kernel.Blocks
	// Records are in strips of height rows; the last of a streamed product may have fewer.
	height  int
	streams bool
	// byRows says that consecutive tasks have the same rows, not the same panel.
	byRows bool
	// rounding says that the tasks are those of the first phase.
	rounding bool
	strips   spread
}

func isBlockProduct(in *backend.Instr) bool {
	return in.Op == backend.Linear && in.In[1].Packed && in.In[1].DType.IsCoded()
}

func blockProductNeeds(in *backend.Instr) backend.Needs {
	x, others := &in.In[0], ^backend.In(1)
	needs := backend.Needs{Dense: scattered(in) & others, Wide: others}
	if x.Rank > 2 {
		needs.Dense = others
	}
	rows := in.Out[0].Len() / in.In[1].Shape[0]
	layout, _ := kernel.BlocksOf(in.In[1].DType)
	needs.Scratch = roundUp(rows, kernel.Coded.Rows) * (x.Shape[x.Rank-1] / kernel.RunLength) * layout.RecordSize
	return needs
}

func (b *blockProduct) run(e *engine[float32]) error {
	p, set := &e.product, &kernel.Coded
	p.bind(e)
	w := &e.in.In[1]
	layout, _ := kernel.BlocksOf(w.DType)
	b.product, b.kernels, b.streams = p, layout.Blocks, p.m <= streamPasses*set.StreamRows
	if p.rows = (split{p.m, p.m}); b.streams {
		b.height = ceilDiv(p.m, ceilDiv(p.m, set.StreamRows))
		b.shareStream()
	} else {
		b.height = set.Rows
		b.sharePanels()
	}
	b.rounding, b.strips = true, splitWork(ceilDiv(p.m, b.height), b.height*p.k/2)
	if err := e.parallel(b, b.strips.tasks()); err != nil {
		return err
	}
	b.rounding = false
	return e.parallel(b, p.columns.tasks()*p.rows.tasks())
}

// sharePanels cuts a product of many rows into tasks.
func (b *blockProduct) sharePanels() {
	threads, width := pool.Threads(), panelColumns*min(max(expandedDepth/b.k, 1), 3)
	parts := ceilDiv(8*threads, ceilDiv(b.n, width))
	// If a thread's own rows stay in its cache, that repays expanding every panel.
	if b.byRows = b.m >= 96*threads && b.m*b.k <= ownRecords*threads; b.byRows {
		parts = threads
	}
	if b.columns = (split{b.n, width}); b.k <= expandedDepth {
		b.rows.each = roundUp(max(ceilDiv(b.m, parts), 48), b.height)
	}
}

// records returns the records of the strip that starts at a row, from a place along k, and its height.
func (b *blockProduct) records(row, k int) (first unsafe.Pointer, height int) {
	if height = b.height; b.streams {
		height = min(height, b.m-row)
	}
	return unsafe.Add(b.in.Scratch.Host, (row*b.k+height*k)/kernel.RunLength*b.kernels.RecordSize), height
}

func (b *blockProduct) round(task int) {
	var w productWork[float32]
	for strip, end := b.strips.bounds(task); strip < end; strip++ {
		first, height := b.records(strip*b.height, 0)
		for i := range height {
			row := min(strip*b.height+i, b.m-1) // a tile's spare rows repeat the last
			x := (*float32)(b.at(&w, productLeft, row, 0).first)
			b.kernels.Round(b.k/b.in.In[1].DType.BlockLen(), unsafe.Add(first, i*b.kernels.RecordSize), height*b.kernels.RecordSize, x)
		}
	}
}

// zeroRow can stand for an absent bias, across a tile.
var zeroRow [panelColumns]float32

func (b *blockProduct) Task(task int, local *pool.Local) {
	if b.rounding {
		b.round(task)
		return
	}
	var w productWork[float32]
	panel, part := task/b.rows.tasks(), task%b.rows.tasks()
	if b.streams && kernel.Coded.Halves {
		panel = task/2 + task%2*b.firstHalf()
	} else if !b.streams && b.byRows {
		panel, part = task%b.columns.tasks(), task/b.columns.tasks()
	}
	w.rowLo, w.rowHi = b.rows.bounds(part)
	w.columnLo, w.columnHi = b.columns.bounds(panel)
	tile := kernel.Coded.Rows * len(zeroRow)
	memory := pool.Take[float32](local, 2*tile)
	w.edge = &memory[tile]
	if b.streams {
		local.Streams(uintptr(bandOf(&b.in.In[1], w.columnLo, 0)), b.in.In[1].DType.Bytes(b.n*b.k))
		b.stream(&w)
	} else {
		lines := pool.Take[float32](local, min(b.k, expandedDepth)/kernel.RunLength*kernel.MaxRunLines*b.columns.each)
		b.multiplyPanel(&w, lines, &memory[0], local.Memo == panel)
		local.Memo = panel
	}
	if program := b.in.Program; program != nil {
		var ev evaluator[float32]
		ev.start(b.engine, local, program, nil, epilogueTile)
		w.sums = b.at(&w, productResult, w.rowLo, w.columnLo)
		b.epilogue(&w, &ev)
	}
}

// A target is where a kernel writes c = products + add, with strides in bytes.
type target struct {
	c, add     *float32
	ldc, ldadd int
}

// target returns the place of the results at a row and column. They add to
// what is there, or else to the bias.
func (b *blockProduct) target(w *productWork[float32], row, column int, accumulates bool) target {
	c := b.at(w, productResult, row, column)
	t := target{c: (*float32)(c.first), ldc: 4 * c.down, add: &zeroRow[0]}
	if accumulates {
		t.add, t.ldadd = t.c, t.ldc
	} else if b.bias != nil {
		t.add = advance(b.bias, column)
	}
	return t
}

// from returns the target that starts so many columns on.
func (t target) from(column int) target {
	if t.c = advance(t.c, column); t.add != &zeroRow[0] {
		t.add = advance(t.add, column)
	}
	return t
}

// edgeTarget is the target of a kernel that has more rows or columns than are left.
func (w *productWork[T]) edgeTarget() target {
	return target{c: (*float32)(unsafe.Pointer(w.edge)), ldc: 4 * len(zeroRow), add: &zeroRow[0]}
}

func (b *blockProduct) finishEdge(t target, edge *float32, rows, columns int) {
	b.addRows(b.rowsOf(t.c, t.ldc/4), b.rowsOf(edge, len(zeroRow)), b.rowsOf(t.add, t.ldadd/4), rows, columns)
}

func (b *blockProduct) multiplyPanel(w *productWork[float32], lines []float32, work *float32, expanded bool) {
	weights, lanes, width := &b.in.In[1], kernel.Coded.Lanes, kernel.Coded.Lanes*kernel.Coded.Vectors
	length, columns, perColumn := weights.DType.BlockLen(), w.columnHi-w.columnLo, len(lines)/b.columns.each
	for k := 0; k < b.k; k += expandedDepth {
		blocks := min(expandedDepth, b.k-k) / length
		for at := 0; at < roundUp(columns, width) && !expanded; at += lanes {
			band := bandOf(weights, min(w.columnLo+at, (b.n-1)/lanes*lanes), k/length) // a spare vector repeats the last
			b.kernels.Expand(blocks, unsafe.Pointer(&lines[(at-at%width)*perColumn+at%width]), band)
		}
		// The next panel, which follows in memory, is fetched a part for each strip.
		ahead := uintptr(bandOf(weights, w.columnLo, 0)) + uintptr(weights.DType.Bytes(columns*(b.k+k)))
		part := roundUp(weights.DType.Bytes(columns*blocks*length)/ceilDiv(w.rowHi-w.rowLo, b.height), 64)
		for row := w.rowLo; row < w.rowHi; row, ahead = row+b.height, ahead+uintptr(part) {
			if b.cancelled() { // the call also lets Go preempt a loop that is nearly all assembly
				return
			}
			kernel.Prefetch(ahead, 0, 1, min(part, 8<<10))
			records, _ := b.records(row, k)
			rows := min(b.height, b.m-row)
			if len(b.in.In) > 3 { // for the epilogue
				b.at(w, 3, row, w.columnLo).fetch(rows, columns)
			}
			b.multiplyStrip(w, b.target(w, row, w.columnLo, k > 0), records, lines, work, blocks, rows)
		}
	}
}

func (b *blockProduct) multiplyStrip(w *productWork[float32], t target, records unsafe.Pointer, lines []float32, work *float32, blocks, rows int) {
	tile, width, columns := b.kernels.Tile, kernel.Coded.Lanes*kernel.Coded.Vectors, w.columnHi-w.columnLo
	perColumn, whole := len(lines)/b.columns.each, rows == b.height
	for at := 0; at < columns; at += width {
		if at%fetchColumns == 0 {
			kernel.Prefetch(uintptr(unsafe.Pointer(t.c))+uintptr(4*at), t.ldc, rows, 4*min(fetchColumns, columns-at))
		}
		if final, weights := t.from(at), unsafe.Pointer(&lines[at*perColumn]); whole && at+width <= columns {
			tile(blocks, records, weights, work, final.c, final.ldc, final.add, final.ldadd)
		} else {
			edge := w.edgeTarget()
			tile(blocks, records, weights, work, edge.c, edge.ldc, edge.add, edge.ldadd)
			b.finishEdge(final, w.edge, rows, min(width, columns-at))
		}
	}
}
