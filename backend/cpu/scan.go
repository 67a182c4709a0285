package cpu

import (
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

// minAbreast is the fewest rows that are worth a lane each.
const minAbreast = 4

// A scanning is the plan of a Scan. A tile's rows go abreast, one in each lane,
// so that each is still summed in order.
type scanning[T kernel.Number] struct {
	*engine[T]
	rows  tiling
	share spread
	// steps is how far along the rows one kernel call goes.
	steps int
}

func (s *scanning[T]) run(e *engine[T]) error {
	s.engine = e
	t := &s.rows
	n, stride := e.in.In[0].Last()
	planRows(t, e.in, 48)
	switch {
	case t.columns < minAbreast || stride == 1 && n > abreastRow && (e.dtype != dtype.F32 || kernel.Movers.Thin == nil):
		t.cut(1, 1)
	case stride == 1:
		t.cut(1, roundUp(bandSize/n+1, kernel.MaxLanes))
	default: // long runs of neighbours, and enough tiles to share out
		t.cut(1, min(roundUp(max(t.columns/4, 64), kernel.MaxLanes), 512))
	}
	s.steps = min(max(2*bandSize/t.tileColumns&^(kernel.MaxLanes-1), 8), n)
	s.share = splitWork(t.count(), 2*n*max(t.tileColumns, 2)+64)
	return e.parallel(s, s.share.tasks())
}

func (s *scanning[T]) Task(task int, local *pool.Local) {
	in, op := s.in, reducerOps[s.in.Reducer]
	n, _ := in.In[0].Last()
	staging := pool.Take[T](local, s.steps*s.rows.tileColumns)
	totals := pool.Take[kernel.Total](local, roundUp(s.rows.tileColumns, kernel.MaxLanes))
	tile, end := s.share.bounds(task)
	var at cursor
	for at.seek(&s.rows, tile); tile < end; tile++ {
		_, width := at.size()
		running := s.kernels.Band.Running[op]
		if width < minAbreast {
			running = s.kernels.Band.RunningFew[op]
		}
		fill(totals, kernel.NoTotal[T](op))
		src, dst := at.rowsOf(&in.In[0], 0).transposed(), at.rowsOf(&in.Out[0], 1).transposed()
		for lo := 0; s.goesOn(lo, n); lo += s.steps {
			steps := min(s.steps, n-lo)
			x, y := s.load(staging, src.at(lo, 0), steps, width), s.place(staging, dst.at(lo, 0), width)
			running(&totals[0], y.first, y.pitch, x.first, x.pitch, steps, width)
			s.store(dst.at(lo, 0), staging, steps, width)
		}
		at.next()
	}
}
