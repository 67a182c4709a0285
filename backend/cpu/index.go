package cpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// indexLoop starts a loop over shape with the plain side, the indexed side,
// which stays still along the axis, and the index.
func indexLoop(t *tiling, shape []int, plain, indexed, index *backend.Operand, axis int) {
	still := indexed.Strides
	still[axis] = 0
	t.outer.Reset(shape)
	t.outer.Add(plain.Strides[:])
	t.outer.Add(still[:])
	t.outer.Add(index.Strides[:])
	t.outer.Follow(0)
	t.outer.Simplify()
	t.takePlane()
}

func (c *cursor) sheet(plain, indexed, index *backend.Operand, axis int) sheet {
	rows, columns := c.size()
	return sheet{c.block(plain, 0), c.block(indexed, 1), c.block(index, 2), rows, columns, indexed.Shape[axis], indexed.Strides[axis], 0, indexed.Shape[axis]}
}

// stripWidth returns how many columns to take at a time, when each element may
// be in any row of the indexed side, so that those rows stay in the cache.
func stripWidth(indexed *backend.Operand, axis int) int {
	return max(256<<10/max(indexed.DType.Bytes(indexed.Shape[axis]), 1)&^(kernel.MaxLanes-1), 2*kernel.MaxLanes)
}

type gather struct {
	*queue
	sheets tiling
	share  spread
}

// gatherNeeds has a large source transposed first, if much of each row is picked
// from and its elements lie apart. Each pick would otherwise take a line of the cache.
func gatherNeeds(in *backend.Instr) (needs backend.Needs) {
	x, out := &in.In[0], &in.Out[0]
	if _, stride := x.Last(); in.Axis == x.Rank-1 && stride >= kernel.MaxLanes && out.Len() > taskWork && x.Len() <= 4*out.Len() && in.In[1].Span() > out.Len()/2 {
		needs.Dense = backend.In(0)
	}
	return needs
}

func (g *gather) run(q *queue) error {
	g.queue = q
	in, t := q.in, &g.sheets
	indexLoop(t, in.Out[0].Dims(), &in.Out[0], &in.In[0], &in.In[1], in.Axis)
	switch {
	case t.across[2] == 0: // whole runs are copied
		t.cut(taskWork/min(t.columns, sheetSize), sheetSize)
		g.share = splitWork(t.count(), t.tileSize()/2+64)
		return q.parallel(g, g.share.tasks())
	case t.across[1] != 0:
		width := min(stripWidth(&in.In[0], in.Axis), t.columns)
		t.cut(16*sheetSize/width, width)
	default:
		t.cut(sheetSize/t.columns, sheetSize)
	}
	g.share = splitWork(t.count(), 2*t.tileSize()+64)
	return q.parallel(g, g.share.tasks())
}

func (g *gather) Task(task int, _ *pool.Local) {
	in := g.in
	lo, hi := g.share.bounds(task)
	var at cursor
	for at.seek(&g.sheets, lo); lo < hi; lo++ {
		s := at.sheet(&in.Out[0], &in.In[0], &in.In[1], in.Axis)
		g.report(&s, copySheet[gathering](&s))
		at.next()
	}
}

// A scatter shares out the other axes, so that one task makes all the updates
// of an element, in order.
type scatter[T kernel.Number] struct {
	*engine[T]
	others tiling
	share  spread
	// along says that the rows of sheets run along the indexed axis, instead of across it.
	along bool
	// owners, if there are several, each take the updates of a range of the result's rows.
	owners spread
}

func (s *scatter[T]) run(e *engine[T]) error {
	s.engine = e
	in, t := e.in, &s.others
	src := &in.In[0]
	if src.Len() == 0 {
		return nil
	}
	others, steps := src.Shape, src.Shape[in.Axis]
	others[in.Axis] = 1
	indexLoop(t, others[:src.Rank], src, &in.Out[0], &in.In[1], in.Axis)
	// The width does not change the order of an element's updates, so it may follow the threads.
	width := roundUp(max(t.columns/ceilDiv(pool.Threads(), t.outer.Len()*t.rows), taskWork/steps)+1, 2*kernel.MaxLanes)
	s.owners = spread{in.Out[0].Shape[in.Axis], 1}
	if s.along = t.columns < 4 || src.Strides[in.Axis] == 1 && steps > 1; s.along {
		width = sheetSize / steps
	} else if t.across[2] != 0 {
		width = min(width, stripWidth(&in.Out[0], in.Axis))
	} else if s.suitsOwners(steps) {
		t.cut(1, evenly(t.columns, sheetSize))
		s.share, s.owners.parts = spread{t.count(), 1}, pool.Threads()
		return e.parallel(s, s.owners.parts)
	}
	t.cut(1, min(width, sheetSize))
	s.share = splitWork(t.count(), 2*t.tileSize()*steps+64)
	return e.parallel(s, s.share.tasks())
}

// suitsOwners reports whether whole rows go to one table that is about as large as they are. Other ops
// share that out by rows, and moving half of each between cores would cost more than the updates.
func (s *scatter[T]) suitsOwners(steps int) bool {
	t := &s.others
	return t.across[0] == 1 && t.across[1] == 1 && t.outer.Len()*t.rows == 1 && t.columns >= wideRow &&
		2*s.owners.items >= steps && steps*t.columns > 2*taskWork
}

func (s *scatter[T]) Task(task int, _ *pool.Local) {
	in := s.in
	src, index, axis := &in.In[0], &in.In[1], in.Axis
	steps := src.Shape[axis]
	lo, hi := s.share.bounds(task)
	first, end := s.owners.bounds(task)
	var at cursor
	for at.seek(&s.others, lo); lo < hi; lo++ {
		whole := at.sheet(src, &in.Out[0], index, axis)
		whole.plain.down, whole.indexed.down, whole.index.down = src.Strides[axis], 0, index.Strides[axis]
		whole.first, whole.end = first, end
		most := sheetSize
		if !s.along {
			most = 16 * sheetSize / whole.columns
		}
		for step := 0; s.goesOn(step, steps); step += most {
			part := whole
			part.plain, part.index, part.rows = whole.plain.at(step, 0), whole.index.at(step, 0), min(most, steps-step)
			if s.along {
				part.transpose()
			}
			if in.Reducer == backend.Sum {
				s.report(&part, addSheet(s.engine, &part))
			} else {
				s.report(&part, copySheet[replacing](&part))
			}
		}
		at.next()
	}
}
