package cpu

import (
	"math"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/formula"
)

// A sumPlan cuts the terms of a MapSum into tiles, by their layout alone. Those
// that add to one tile of results make up segments, whose totals go to scratch
// memory if there are several.
type sumPlan struct {
	tiles tiling // operands: the result, then the inputs
	// kept walks the tiles of results, and summed the tiles of terms for each.
	// After the operands, both count a tile's first row and column.
	kept, summed backend.Loop
	// rows and columns are those of a full tile of results, and one if they are summed.
	rows, columns int
	segments      split
	// squares says that the terms are squared distances from a centre for each result, which kernels sum without storing them.
	squares bool
}

// sumTile is the terms in a tile, which stay in the first-level cache.
const sumTile = 2048

func (p *sumPlan) plan(in *backend.Instr) {
	t, out := &p.tiles, &in.Out[0]
	loop, strides, widest := &t.outer, out.Strides, 0
	for axis, size := range out.Dims() {
		if size == 1 {
			strides[axis] = 0
		}
	}
	loop.Reset(in.In[0].Dims())
	loop.Add(strides[:])
	for i := range in.In {
		if loop.Add(in.In[i].Strides[:]); in.In[i].Span() > in.In[widest].Span() {
			widest = i
		}
	}
	if in.In[widest].Span() >= loop.Len() {
		loop.Follow(1 + widest)
	}
	loop.Simplify()
	crossed := t.choosePlane()
	switch p.squares = !crossed && sumsSquares(in, t); {
	case p.squares && t.across[0] != 0:
		t.cut(min(max(4*sumTile/t.columns, 8), 128), evenly(t.columns, sumTile))
	case p.squares:
		t.cut(4*sumTile/t.columns, evenly(t.columns, 2*sumTile))
	case crossed:
		rows := min(max(sumTile/t.columns&^(kernel.MaxLanes-1), kernel.MaxLanes), t.rows)
		t.cut(rows, sumTile/rows)
	default:
		t.cut(sumTile/t.columns, evenly(t.columns, sumTile))
	}

	operands := loop.Operands
	p.kept.Rank, p.kept.Operands, p.summed.Rank, p.summed.Operands = 0, operands+2, 0, operands+2
	add := func(size, down, across int, stride func(operand int) int) {
		l := &p.kept
		if stride(0) == 0 {
			l = &p.summed
		}
		for o := range operands {
			l.Strides[o][l.Rank] = stride(o)
		}
		l.Shape[l.Rank], l.Strides[operands][l.Rank], l.Strides[operands+1][l.Rank] = size, down, across
		l.Rank++
	}
	addRows := func() { add(t.tilesDown, t.tileRows, 0, func(o int) int { return t.tileRows * t.down[o] }) }
	if t.woven {
		addRows()
	}
	for axis, size := range loop.Shape[:loop.Rank] {
		add(size, 0, 0, func(o int) int { return loop.Strides[o][axis] })
	}
	if !t.woven {
		addRows()
	}
	add(t.tilesAcross, 0, t.tileColumns, func(o int) int { return t.tileColumns * t.across[o] })
	p.rows, p.columns = p.results(t.tileRows, t.tileColumns)

	// Two levels of about the same length keep a long sum accurate.
	steps := p.summed.Len()
	p.segments = split{steps, max(int(math.Sqrt(float64(steps))), 16*sumTile/max(t.tileSize(), sumTile))}
	if in.In[0].Len() <= sumTile {
		p.segments.each = steps
	}
}

// sumsSquares reports whether one axis of the tiles is summed, and the terms are squares about a centre that stays the same along it.
func sumsSquares(in *backend.Instr, t *tiling) bool {
	summed := &t.across
	if t.across[0] != 0 {
		summed = &t.down
	}
	text := recipeOf(in.Program, true).text
	return summed[0] == 0 && (text == "mul a a" || text == "mul sub a b sub a b" && summed[2] == 0)
}

// results returns how many rows and columns of results a tile of terms adds to.
func (p *sumPlan) results(rows, columns int) (int, int) {
	if p.tiles.down[0] == 0 {
		rows = 1
	}
	if p.tiles.across[0] == 0 {
		columns = 1
	}
	return rows, columns
}

// size returns the rows and columns of the tile at some offsets.
func (p *sumPlan) size(at *[backend.MaxLoopOperands]int) (rows, columns int) {
	t := &p.tiles
	return min(t.tileRows, t.rows-at[t.outer.Operands]), min(t.tileColumns, t.columns-at[t.outer.Operands+1])
}

func mapSumScratch(in *backend.Instr) int {
	if in.In[0].Len() <= sumTile {
		return 0
	}
	var p sumPlan
	if p.plan(in); p.segments.tasks() == 1 {
		return 0
	}
	return in.Compute.Bytes(p.kept.Len() * p.segments.tasks() * p.rows * p.columns)
}

// A summation runs a MapSum. An item of its work is a segment, or when joining, a tile of results.
type summation[T kernel.Number] struct {
	*engine[T]
	sumPlan
	joining bool
	share   spread
}

func (s *summation[T]) run(e *engine[T]) error {
	s.engine, s.joining = e, false
	s.plan(e.in)
	segments := s.segments.tasks()
	s.share = splitWork(s.kept.Len()*segments, min(s.segments.items, s.segments.each)*(s.tiles.tileSize()*(programCost(e.in.Program)+1)/2+64))
	if err := e.parallel(s, s.share.tasks()); err != nil || segments == 1 {
		return err
	}
	s.joining, s.share = true, splitWork(s.kept.Len(), segments*s.rows*s.columns/2+64)
	return e.parallel(s, s.share.tasks())
}

func (s *summation[T]) Task(task int, local *pool.Local) {
	t, segments, size := &s.tiles, s.segments.tasks(), s.rows*s.columns
	totals := pool.Take[T](local, size)
	partial := func(segment int) *T { return advance((*T)(s.in.Scratch.Host), segment*size) }
	var w sumWorker[T]
	if !s.joining {
		if s.squares {
			w.centres = pool.Take[T](local, max(t.tileRows, s.columns))
			clear(w.centres)
		} else {
			w.start(s.engine, local, s.in.Program, s.in.Scalars, t.tileSize())
		}
		w.terms, w.sums = pool.Take[T](local, roundUp(t.tileSize(), kernel.MaxLanes)), pool.Take[T](local, t.tileRows)
	}
	var origin [backend.MaxLoopOperands]int
	for item, end := s.share.bounds(task); item < end; item++ {
		clear(totals)
		if s.joining {
			s.kept.Offsets(item, &origin)
			s.kernels.Band.Down[formula.OpAdd](&totals[0], partial(item*segments), s.dtype.Bytes(size), segments, size)
		} else {
			s.kept.Offsets(item/segments, &origin)
			for step, last := s.segments.bounds(item % segments); step < last; step++ {
				s.addTile(&w, totals, &origin, step)
			}
			if segments > 1 {
				copy(unsafe.Slice(partial(item), size), totals)
				continue
			}
		}
		out := &s.in.Out[0]
		rows, columns := s.results(s.size(&origin))
		move(block{element(out, origin[0]), out.DType, t.down[0], t.across[0]}, s.rowsOf(&totals[0], columns), rows, columns)
	}
}

// A sumWorker is a task's memory: a tile of terms, and the sum of each of its rows.
type sumWorker[T kernel.Number] struct {
	evaluator[T]
	terms, sums, centres []T
}

func (s *summation[T]) addTile(w *sumWorker[T], totals []T, origin *[backend.MaxLoopOperands]int, step int) {
	t, add := &s.tiles, s.kernels.Band.Down[formula.OpAdd]
	var at [backend.MaxLoopOperands]int
	s.summed.Offsets(step, &at)
	for o := range at {
		at[o] += origin[o]
	}
	rows, columns := s.size(&at)
	operand := func(i int) block {
		return block{element(&s.in.In[i], at[1+i]), s.in.In[i].DType, t.down[1+i], t.across[1+i]}
	}
	if s.squares {
		if last := len(s.in.In) - 1; last > 0 && t.across[0] != 0 {
			move(s.rowsOf(&w.centres[0], 0), operand(last), 1, columns)
		} else if last > 0 {
			move(s.rowsOf(&w.centres[0], 1), operand(last), rows, 1)
		}
		s.addSquares(w, totals, s.load(w.terms, operand(0), rows, columns), rows, columns)
		return
	}
	for i := range s.in.In {
		w.rebind(i, operand(i), rows, columns)
	}
	terms := band[T]{&w.terms[0], s.dtype.Bytes(columns)}
	w.run(s.rowsOf(terms.first, columns), rows, columns, 0)
	switch byRow, byColumn := s.rows > 1, s.columns > 1; {
	case byRow && byColumn:
		add(&totals[0], terms.first, 0, 1, rows*columns)
	case byColumn:
		add(&totals[0], terms.first, terms.pitch, rows, columns)
	case byRow:
		s.along(backend.Sum, w.sums[:rows], terms, columns)
		add(&totals[0], &w.sums[0], 0, 1, rows)
	default:
		totals[0] += s.kernels.Sum(terms.first, rows*columns)
	}
}

func (s *summation[T]) addSquares(w *sumWorker[T], totals []T, x band[T], rows, columns int) {
	k := &s.kernels.Band
	if s.tiles.across[0] != 0 {
		k.SquaresDown(&totals[0], x.first, x.pitch, rows, columns, &w.centres[0])
		return
	}
	if k.Squares(&w.sums[0], x.first, x.pitch, rows, columns, &w.centres[0]); s.rows > 1 {
		k.Down[formula.OpAdd](&totals[0], &w.sums[0], 0, 1, rows)
	} else {
		totals[0] += s.kernels.Sum(&w.sums[0], rows)
	}
}
