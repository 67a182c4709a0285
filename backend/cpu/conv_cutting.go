package cpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// cutPieces decides how many groups and channels a task has.
func (c *convShape) cutPieces() {
	g, depth := &c.grid, c.depth()
	// Memory is read and written in longer runs if a task has many of the channels that lie side by side.
	side := 64
	if c.interleaved() {
		side = 256
	}
	switch c.lane {
	case groupAxis:
		if !c.interleaved() {
			side = c.groupsInPatch()
		}
		g.limit(groupAxis, side)
	case pixelAxis:
		g.limit(groupAxis, c.groupsInPatch())
	default:
		most := min(blockVectors(c.lanes)*c.lanes/depth, side)
		if c.op == backend.ConvWeights {
			most = 128
		}
		g.limit(channelAxis, most)
		g.limit(groupAxis, most/roundUp(g.size[channelAxis], c.width))
	}
	if c.op == backend.ConvWeights {
		piece := g.largest()
		sums := piece[groupAxis] * piece[channelAxis] * c.kernel.pixels() * g.unit[pixelAxis]
		c.channels.each = ceilDiv(c.channels.items, ceilDiv(c.channels.items, max(patchValues/2/sums, 1)))
	}
}

// groupsInPatch returns how many groups of one whole image make a patch.
func (c *convShape) groupsInPatch() int {
	read := c.reads(&box{size: c.grid.size}).size
	return patchValues / 4 * read[imageAxis] / (read[channelAxis] * read.pixels())
}

// margin returns how many earlier cells read some of what a cell does.
func (c *convShape) margin() (cells point) {
	for axis := windowAxis; axis < axes; axis++ {
		cells[axis] = (c.reach[axis] - 1) / c.inStep[axis]
	}
	return cells
}

// cutPixels halves the boxes until their patches fit the cache. It returns the most values that one then reads and makes.
func (c *convShape) cutPixels() (read, made int) {
	margin, budget, least := c.margin(), patchValues, 1
	switch {
	case c.lane == channelAxis:
		budget, least = deepPatch, 0
	case c.peels && c.op == backend.MaxPoolIndex: // whose results pass through the cache
		budget = deepPatch
	case c.peels:
		budget = largePatch
	}
	for {
		cells := c.grid.largest()
		read, made = 1, 1
		for axis := range axes {
			n := c.computed(axis, cells[axis])
			read, made = read*((n-1)*c.inStep[axis]+c.reach[axis]), made*n*c.outStep[axis]
		}
		n, patch := cells.pixels(), read/c.reach[channelAxis]*c.channels.each
		fits := patch+made <= budget
		if c.lane == channelAxis || c.padsFirst {
			n /= c.grid.unit[pixelAxis]
			fits = n <= fewCells || n <= manyCells && (fits || c.padsFirst)
		} else if n < 2*kernel.MaxRows*c.grid.unit[pixelAxis] {
			fits = true // half would not fill a tile
		}
		if !fits && c.grid.halve(&margin, least) {
			continue
		}
		if c.padsFirst || patch <= largePatch || c.op == backend.MaxPoolAdjoint {
			return read, made
		}
		c.padsFirst, c.peels, least = true, false, 0
	}
}

// refine cuts the boxes further, until they are enough for every thread. That changes no sum's order.
func (c *convShape) refine() {
	g, threads := &c.grid, pool.Threads()
	if c.lane != channelAxis && c.op != backend.ConvWeights {
		work, margin := c.x.size.volume()+g.size.volume()*c.kernel.volume()/4, c.margin()
		for tasks := g.parts.volume(); tasks < 4*threads && tasks%threads != 0 && work > 2*taskWork*tasks; tasks = g.parts.volume() {
			if !g.halve(&margin, 0) {
				return
			}
		}
	}
	for c.lane == channelAxis && g.parts.volume() < 8*threads {
		cells := g.largest()
		rows, columns := cells.pixels(), cells[channelAxis]
		switch work := cells.volume() / c.lanes * max(c.depth(), 8); {
		case work < 4*productTask:
			return
		case columns > c.width && (rows <= 2*fewCells || c.op == backend.ConvWeights):
			g.limit(channelAxis, columns/2)
		case c.op == backend.ConvWeights || rows <= fewCells && g.parts.volume() >= threads || rows < 4*kernel.MaxRows || !g.halve(&point{}, 0):
			return
		}
	}
}
