package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A product is the plan of a MatMul or a Linear.
type product[T kernel.Number] struct {
	*engine[T]
	productShape
	bias *T
	// packed is all of b, unless tasks pack their own blocks of it.
	packed     panels
	prepacking prepacking[T]
	turned     turnedProduct[T]

	// The present pass covers depth values of k, from start.
	start, depth int
	// A task has a block of the rows and the columns, of one or more matrices.
	// It finishes group columns at a time, of which so many together meet each strip of a.
	rows, columns, matrices split
	group, together         int
	// It takes slice values of k at a time.
	slice int
	// byRows says that consecutive tasks have the same block of a, not of b.
	byRows, dots bool
}

// bind starts the plan of an engine's instruction.
func (p *product[T]) bind(e *engine[T]) {
	p.engine, p.bias, p.packed = e, nil, panels{}
	if p.describe(e.in); e.in.Op == backend.Linear && e.in.In[2].Mem != nil {
		p.bias = (*T)(e.in.In[2].Host())
	}
}

func (p *product[T]) run(e *engine[T]) error {
	p.bind(e)
	if p.dots = !p.copiesLeft && !p.indirect && p.suitsDots(e.in); p.dots {
		return p.runDots()
	}
	if p.suitsTurning() {
		return p.turned.run(p)
	}
	if b := &e.in.In[1]; b.Packed {
		p.packed = packedPanels(b)
	} else if p.prepacks && e.in.Scratch != nil && e.in.Scratch.Size >= p.sumBytes(p.dtype)+p.panelBytes(p.dtype) {
		// There may be no room if dispatch has changed the result's strides.
		if err := p.prepacking.run(p); err != nil {
			return err
		}
	}
	switch p.byRows, p.slice = p.packed.first != nil, p.passes.each; {
	case p.byRows && p.m > fewRows:
		p.shareRows(p.words(p.slice))
	case p.suitsSlices():
		p.shareSlices()
	default:
		p.shareColumns(p.words(p.slice))
	}
	for pass := range max(p.passes.tasks(), 1) {
		start, end := p.passes.bounds(pass)
		p.start, p.depth = start, end-start
		if err := e.parallel(p, p.matrices.tasks()*p.columns.tasks()*p.rows.tasks()); err != nil {
			return err
		}
	}
	return nil
}

// productWork is one block of one matrix.
type productWork[T kernel.Number] struct {
	rowLo, rowHi, columnLo, columnHi int
	offsets                          [backend.MaxLoopOperands]int
	// The present slice covers depth values of k, from start.
	start, depth int
	// left is the block's rows of a in the present pass, as tiles read them.
	// Sums is where they write, from the block's first row and column.
	left, sums block
	edge       *T
	decoded    []float32 // some columns of a b that is not of float32
	decoder    *kernel.Decoder
}

// at returns the present matrix of one of the loop's operands, from a row and column.
func (p *product[T]) at(w *productWork[T], operand, row, column int) block {
	b := p.operands[operand]
	b.first = unsafe.Add(b.first, (w.offsets[operand]+row*b.down+column*b.across)*b.dtype.Size())
	return b
}

func (p *product[T]) Task(task int, local *pool.Local) {
	rowBlocks, columnBlocks := p.rows.tasks(), p.columns.tasks()
	key := task / rowBlocks
	matrices, rows, columns := key/columnBlocks, task%rowBlocks, key%columnBlocks
	if p.byRows {
		key = task / columnBlocks
		rows, columns = key%rowBlocks, task%columnBlocks
	}
	var w productWork[T]
	var left, right, sums []T
	if p.copiesLeft {
		left = pool.Take[T](local, p.leftMemory(p.rows.each))
	}
	if p.packed.first == nil && !p.dots {
		right = pool.Take[T](local, p.panelMemory(min(p.depth, p.slice), p.columns.each))
	}
	if p.operands[productRight].dtype.IsCoded() {
		w.takeDecoder(local, kernel.MaxLanes*p.depth)
	}
	if p.indirect && p.depth == p.k {
		sums = pool.Take[T](local, p.rows.each*p.group)
	}
	w.edge = p.takeEdge(local)
	finishes := p.start+p.depth == p.k && (p.in.Program != nil || p.indirect)
	var ev evaluator[T]
	if finishes && p.in.Program != nil {
		ev.start(p.engine, local, p.in.Program, nil, epilogueTile)
	}
	if p.m <= fewRows && p.packed.first != nil {
		first := p.packed.from(p.words(p.start), columns*p.columns.each/p.panelWidth()).first
		local.Streams(uintptr(first), p.n/p.panelWidth()*p.packed.next)
	}
	w.rowLo, w.rowHi = p.rows.bounds(rows)
	for matrix, end := p.matrices.bounds(matrices); matrix < end; matrix++ {
		p.batch.Offsets(matrix, &w.offsets)
		w.left = p.leftOf(&w, left, p.byRows && local.Memo == key)
		for column, last := p.columns.bounds(columns); column < last; column += p.group {
			w.columnLo, w.columnHi = column, min(column+p.group, last)
			if w.sums = p.sumsOf(&w, sums, matrix); p.dots {
				p.multiplyDots(&w)
			} else {
				p.multiplySlices(&w, right, local.Memo == key)
			}
			if finishes {
				p.epilogue(&w, &ev)
			}
		}
	}
	if p.matrices.each == 1 {
		local.Memo = key
	}
}

func (p *product[T]) sumsOf(w *productWork[T], memory []T, matrix int) block {
	switch {
	case !p.indirect:
		return p.at(w, productResult, w.rowLo, w.columnLo)
	case memory != nil:
		return p.rowsOf(&memory[0], w.columnHi-w.columnLo)
	}
	return p.rowsOf((*T)(p.in.Scratch.Host), p.n).at(matrix*p.m+w.rowLo, w.columnLo)
}

func (p *product[T]) multiplySlices(w *productWork[T], memory []T, packed bool) {
	for at := 0; at < max(p.depth, 1); at += p.slice {
		w.start, w.depth = p.start+at, min(p.slice, p.depth-at)
		p.multiplyBlock(w, p.panelsOf(w, memory, packed))
	}
}

func (p *product[T]) multiplyBlock(w *productWork[T], b panels) {
	full, columns := p.panelWidth(), w.columnHi-w.columnLo
	s := slab[T]{rows: w.rowHi - w.rowLo, k: p.words(w.depth), a: (*T)(w.sums.first), ldc: w.sums.down, edge: w.edge}
	if p.depth > 0 {
		s.a, s.lda = advance((*T)(w.left.first), w.start-p.start), w.left.down
	}
	group := columns
	if p.byRows { // Panels that are not yet in the cache are fetched while those before them are used.
		group, s.gap = p.together, b.next
		s.step = min(ceilDiv(b.down, ceilDiv(s.rows, p.kernels.Rows)), b.down/2)
	}
	for column := 0; column < columns; column += group {
		s.n, s.b, s.c = min(group, columns-column), b.from(0, column/full), advance((*T)(w.sums.first), column)
		s.ahead = uintptr(s.b.first) + uintptr(b.next*ceilDiv(group, full))
		if w.start > 0 {
			s.add, s.ldadd = s.c, s.ldc
		} else if p.bias != nil {
			s.add = advance(p.bias, w.columnLo+column)
		}
		// Short rows lie close together, so the processor fetches them by itself.
		if p.m > fewRows && p.n >= fetchColumns && p.depth > 0 && w.depth == p.depth {
			p.fetchAround(&s, w, column)
		}
		p.multiply(&s)
	}
}

// fetchAround has the cache fetch, while a slab runs, what will be needed after it.
func (p *product[T]) fetchAround(s *slab[T], w *productWork[T], column int) {
	if s.wanted[0] = w.sums.at(0, column).lines(); p.start+p.depth == p.k {
		s.wanted[0] = p.at(w, productResult, w.rowLo, w.columnLo+column).lines()
		if len(p.in.In) > 3 {
			s.wanted[1] = p.at(w, 3, w.rowLo, w.columnLo+column).lines()
		}
	}
	if p.packed.first == nil && w.decoded == nil {
		p.fetchNextBlock(s, w)
	}
}

const epilogueTile = 1024

// epilogue takes a block of sums to the result, through the program if there is one.
func (p *product[T]) epilogue(w *productWork[T], ev *evaluator[T]) {
	width := w.columnHi - w.columnLo
	if p.in.Program == nil {
		move(p.at(w, productResult, w.rowLo, w.columnLo), w.sums, w.rowHi-w.rowLo, width)
		return
	}
	height := max(epilogueTile/width, 1)
	for row := w.rowLo; row < w.rowHi; row += height {
		for column := w.columnLo; column < w.columnHi; column += epilogueTile {
			rows, columns := min(height, w.rowHi-row), min(epilogueTile, w.columnHi-column)
			ev.bind(0, w.sums.at(row-w.rowLo, column-w.columnLo), rows, columns)
			for i := 3; i < len(p.in.In); i++ {
				ev.bind(i-2, p.at(w, i, row, column), rows, columns)
			}
			ev.run(p.at(w, productResult, row, column), rows, columns, 0)
		}
	}
}
