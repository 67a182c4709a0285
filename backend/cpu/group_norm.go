package cpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

// A groupNorm is the plan of a GroupNorm, which finishes each group while it is in the cache.
type groupNorm[T kernel.Number] struct {
	*engine[T]
	share spread
}

func byPixel(in *backend.Instr) bool {
	return hasChannelsLast(&in.In[0]) && hasChannelsLast(&in.Out[0])
}

func groupNormNeeds(in *backend.Instr) (backend.Needs, bool) {
	x, needs := &in.In[0], backend.Needs{Dense: backend.AllOperands}
	if byPixel(in) {
		channels, bands := pixelBands(x)
		needs = backend.Needs{Dense: backend.In(1) | backend.In(2), Scratch: x.DType.Bytes(2 * x.Shape[0] * bands.tasks() * channels)}
	}
	return needs, x.DType == dtype.F32 || x.DType == dtype.F64
}

func (g *groupNorm[T]) run(e *engine[T]) error {
	shape := &e.in.In[0].Shape
	g.engine, g.share = e, splitWork(shape[0]*shape[1], shape[2]*(shape[3]+16))
	return e.parallel(g, g.share.tasks())
}

func (g *groupNorm[T]) Task(task int, local *pool.Local) {
	in, s := g.in, &pool.Take[statistics[T]](local, 1)[0]
	groups, members, n := in.In[0].Shape[1], in.In[0].Shape[2], in.In[0].Shape[3]
	height := min(max(rowChunk/n, 1), maxBand)
	for group, end := g.share.bounds(task); group < end; group++ {
		x := band[T]{(*T)(element(&in.In[0], group*members*n)), g.dtype.Bytes(n)}
		y := band[T]{(*T)(element(&in.Out[0], group*members*n)), x.pitch}
		s.moments(g.engine, x, 1, members*n)
		centre, scale := s.centres[0], s.scales[0]
		for first := 0; g.goesOn(first, members); first += height {
			rows, channel := min(height, members-first), group%groups*members+first
			for row := range rows {
				s.centres[row], s.scales[row] = centre, scale**(*T)(element(&in.In[1], channel+row))
			}
			for lo := 0; g.goesOn(lo, n); lo += rowChunk {
				g.kernels.Band.Rescale(y.from(lo).row(first), y.pitch, x.from(lo).row(first), x.pitch, rows, chunk(lo, n),
					&s.centres[0], &s.scales[0], (*T)(element(&in.In[2], channel)))
			}
		}
	}
}
