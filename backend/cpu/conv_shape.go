package cpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/dtype"
)

// A convShape is what the shapes and strides of a convolution or a pooling decide. The work is a
// grid of cells, each a position of the window, and a task has a box of them. It copies what
// that reads into a patch that stays in the cache, unless kernels can read it where it lies.
type convShape struct {
	op          backend.Op
	wide        dtype.DType
	lanes, full int // the values in a vector, and in a tile's row

	// x is the first input. A window has kernel taps, among which count the channels of a group.
	x picture
	settings
	// Cell i reads reach pixels from i inStep + before, and makes outStep pixels from i outStep.
	inStep, outStep, before, reach point
	grid                           grid

	// lane is the axis along which a vector runs, and width how far along it a tile goes.
	lane, width int
	// reading is how kernels need the input to lie, and writing the result.
	reading, writing arrangement
	// paired says that the weights were packed for products in bfloat16, of two channels at a time.
	paired bool
	// peels says that the core cells, which need no padding and are most, read the input where it lies.
	// overlaps says that then the last vector of groups starts early, instead of running past their end.
	peels, overlaps bool
	core            box
	// padsFirst says that patches would be too large, so all of x is copied beforehand.
	padsFirst bool

	// The gradient of the weights also cuts the input's channels, and its sum into shares.
	channels split
	shares   int
	squares  squareShape

	// The offsets in scratch memory, and its size.
	padded, unpacked, weights, scratch int
}

const (
	// A task has about patchValues if little is done with it, or else up to deepPatch. Beyond
	// largePatch the input is padded as a whole, and a task that needs more than hugePatch is declined.
	patchValues, deepPatch, largePatch, hugePatch = 64 << 10, 128 << 10, 256 << 10, 16 << 20
	// A product has from fewCells to manyCells rows, where the image allows.
	fewCells, manyCells = 64, 256
	// maxPhases bounds a transposed convolution's stride, and maxSearched a window whose greatest tap is sought in one call.
	maxPhases, maxSearched = 4 << 10, 32 << 10
)

// prepareConv is Prepare for the instructions that convShape describes.
func prepareConv(in *backend.Instr) (needs backend.Needs, ok bool) {
	x := &in.In[0]
	if in.Op == backend.Conv || in.Op == backend.ConvTranspose {
		if in.In[1].DType.IsCoded() || !oneWidth(in) {
			return needs, false
		}
	}
	// Windows that are mostly padding, or far apart, are cheaper to unfold than their image is to copy.
	w, covered, used, empty := in.Sliding, 1.0, 1.0, x.Len() == 0
	for axis := range w.Rank {
		covered *= float64(w.Reach(axis, w.Positions[axis]) + w.Padding[axis])
		empty = empty || w.Size[axis] == 0 || w.Positions[axis] == 0
		used *= float64(w.Size[axis]) + float64(w.Positions[axis])*float64(w.Kernel[axis])
	}
	if empty || covered > 64*used || covered*float64(x.Shape[0])*float64(x.Shape[1]) > 1<<50 {
		return needs, false
	}
	var c convShape
	ok = c.describe(in)
	needs.Scratch = c.scratch
	return needs, ok
}

// vectorOf returns the values in a vector and in a panel's row, for a floating type that is computed in.
func vectorOf(wide dtype.DType) (lanes, panel int) {
	if wide == dtype.F64 {
		return kernel.F64.Lanes, kernel.F64.Lanes * kernel.F64.Vectors
	}
	return kernel.F32.Lanes, packedWidth()
}

func (c *convShape) reserve(values int) (offset int) {
	offset, c.scratch = c.scratch, c.scratch+roundUp(c.wide.Bytes(values), 64)
	return offset
}

func (c *convShape) pools() bool {
	return c.op == backend.MaxPool || c.op == backend.SumPool || c.op == backend.MaxPoolIndex || c.op == backend.MaxPoolAdjoint
}

// depth returns the rows of the weights' panels.
func (c *convShape) depth() int {
	if c.paired {
		return c.kernel.volume() / 2
	}
	return c.kernel.volume()
}

// interleaved reports whether the input's channels lie last in memory.
func (c *convShape) interleaved() bool { return c.x.strides[channelAxis] == 1 }

// describe reports whether the work is within bounds. It must not look at the number of threads
// or at the result's strides: either may change once the scratch memory has been asked for.
func (c *convShape) describe(in *backend.Instr) bool {
	c.measure(in)
	c.chooseLane()
	c.findCore()
	c.cutPieces()
	read, made := c.cutPixels()
	if c.padsFirst {
		whole := c.reads(&box{size: c.grid.size})
		c.padded, read = c.reserve(new(picture).arrange(c.wide, &whole, &c.reading)), 1
	}
	need := max(read, made, c.kernel.volume()*c.width)
	switch c.op {
	case backend.Conv, backend.ConvTranspose:
		c.reserveWeights(&in.In[1])
	case backend.ConvWeights:
		c.shares, c.weights = c.shareAmong(ceilDiv(c.grid.parts.pixels(), 2), c.grid.pieces()*c.channels.tasks())
	}
	c.planSquares()
	searches := c.op == backend.MaxPoolIndex || c.op == backend.MaxPoolAdjoint
	return need <= hugePatch && c.outStep.volume() <= maxPhases && (!searches || c.kernel.volume() <= maxSearched) &&
		(c.op != backend.MaxPoolIndex || c.lastStep() < maxStep)
}

func (c *convShape) measure(in *backend.Instr) {
	w, x := in.Sliding, &in.In[0]
	*c = convShape{}
	c.op, c.wide, c.outStep, c.grid.unit, c.grid.parts = in.Op, x.DType.Wide(), ones, ones, ones
	c.grid.size.set(w.Positions[:w.Rank], 1)
	c.setWindows(w)
	c.lanes, c.full = vectorOf(c.wide)
	c.paired = c.op == backend.Conv && in.In[1].Arithmetic == dtype.BF16
	groups, columns, cells := w.Groups, in.Out[0].Shape[1], &c.grid.size
	if c.pools() {
		groups = x.Shape[1]
	} else if c.op == backend.ConvWeights {
		columns = in.Out[0].Shape[0]
	}
	c.x.outline(x, groups)
	c.inStep = c.stride
	cells[groupAxis], cells[channelAxis], cells[imageAxis] = groups, columns/groups, x.Shape[0]
	c.kernel[channelAxis], c.inStep[channelAxis] = c.x.size[channelAxis], 0
	c.channels = split{c.kernel[channelAxis], c.kernel[channelAxis]}
	for axis := range axes {
		c.before[axis], c.reach[axis] = -c.padding[axis], (c.kernel[axis]-1)*c.dilation[axis]+1
	}
	if c.op != backend.ConvTranspose {
		return
	}
	var size point
	size.set(w.Size[:w.Rank], 1)
	for axis := windowAxis; axis < axes; axis++ {
		stride, first := c.stride[axis], c.padding[axis]+1-c.reach[axis]
		c.inStep[axis], c.outStep[axis], cells[axis] = 1, min(stride, size[axis]), ceilDiv(size[axis], stride)
		c.before[axis] = ceilSigned(first, stride)
		c.reach[axis] = max((c.outStep[axis]-1+c.padding[axis])/stride-c.before[axis]+1, 1)
	}
}

// chooseLane fills vectors with the result's channels if a group has enough, or else with groups or with the pixels of a line.
func (c *convShape) chooseLane() {
	cells, made := &c.grid.size, float64(c.grid.size[channelAxis]*c.outStep.volume())
	taps, read := float64(c.kernel.volume()*cells[channelAxis])/made, float64(c.kernel[channelAxis]*c.inStep.pixels())/made
	least := 0.0
	// The costs are roughly cycles for a vector of results.
	for _, way := range [...]struct {
		lane   int
		perTap float64
	}{{groupAxis, 0.65}, {pixelAxis, 1.4}, {channelAxis, 0.55}} {
		copying, step := 4.0, max(c.inStep[way.lane], c.outStep[way.lane])
		if step > 2 {
			copying = float64(c.lanes)
		} else if step < 2 && c.x.strides[way.lane] == 1 {
			copying = 2.5
		}
		n := cells[way.lane]
		cost := (way.perTap*taps + copying*(read+1)) * float64(roundUp(n, c.lanes)) / float64(n)
		if (least == 0 || cost < least) && (way.lane != channelAxis || !c.pools()) {
			c.lane, least = way.lane, cost
		}
	}
	if cells[channelAxis] >= c.lanes || c.paired {
		c.lane = channelAxis
	}
	n := cells[c.lane]
	c.width = min(roundUp(n, c.lanes), c.full)
	c.reading, c.writing = inPhases(c.lane, c.inStep[pixelAxis]), inPhases(c.lane, c.outStep[pixelAxis])
	switch {
	case c.paired:
		c.reading.narrow = dtype.BF16
	case c.lane == pixelAxis:
		c.width = roundUp(ceilDiv(n, ceilDiv(n, c.full)), c.lanes)
	case c.lane == groupAxis && !c.interleaved():
		c.width = min(c.width, 2*c.lanes) // so that a patch has more pixels
	case c.lane == channelAxis:
		// Values are read one at a time, so any order will do. The best has the terms of a sum side by side.
		planar := c.op == backend.ConvWeights
		if c.kernel[channelAxis] < c.lanes {
			planar = c.x.strides[channelAxis] != 1
		}
		if planar {
			c.reading = innermost[pixelAxis]
		}
	}
	c.grid.unit[c.lane] = c.width
}

// findCore spares the copy where little else is done with the input.
func (c *convShape) findCore() {
	if c.lane != groupAxis || c.x.strides[groupAxis] != 1 || c.x.dtype != c.wide || c.op == backend.ConvWeights || c.op == backend.MaxPoolAdjoint {
		return
	}
	c.core = box{size: c.grid.size}
	for axis := windowAxis; axis < axes; axis++ {
		step, room := c.inStep[axis], c.x.size[axis]-c.before[axis]-c.reach[axis]
		c.core.span(axis, max(ceilSigned(-c.before[axis], step), 0), min((room+step)/step, c.grid.size[axis]))
	}
	groups := c.grid.size[groupAxis]
	c.overlaps = groups%c.lanes != 0 && groups > c.lanes && c.kernel.volume() <= windowDepth
	c.peels = (groups%c.lanes == 0 || c.overlaps) && 3*c.core.size.pixels() >= 2*c.grid.size.pixels()
}

// computed rounds so many cells along an axis up to whole vectors, which is what kernels compute.
func (c *convShape) computed(axis, cells int) int {
	switch {
	case axis != c.lane || c.overlaps:
		return cells
	case axis == pixelAxis:
		return roundUp(cells, c.width)
	}
	return (cells + c.lanes - 1) & -c.lanes
}

// whole returns the box that kernels compute for some cells.
func (c *convShape) whole(cells *box) box {
	b := *cells
	b.size[c.lane] = c.computed(c.lane, b.size[c.lane])
	return b
}

// reads returns the part of the input, with its padding, that the kernels for some cells read.
func (c *convShape) reads(cells *box) (b box) {
	for axis := range axes {
		step := c.inStep[axis]
		b.from[axis], b.size[axis] = cells.from[axis]*step+c.before[axis], (c.computed(axis, cells.size[axis])-1)*step+c.reach[axis]
	}
	return b
}

// makes returns the part of the result that they write.
func (c *convShape) makes(cells *box) (b box) {
	for axis := range axes {
		b.from[axis], b.size[axis] = cells.from[axis]*c.outStep[axis], c.computed(axis, cells.size[axis])*c.outStep[axis]
	}
	return b
}

// rowsOfTiles returns how many rows of tiles some cells make along each axis, in a picture whose cells are a step apart.
func (c *convShape) rowsOfTiles(cells, step *point) (count, steps point) {
	count, steps = *cells, *step
	count[groupAxis], count[channelAxis] = 1, 1
	if c.lane == pixelAxis {
		count[pixelAxis], steps[pixelAxis] = ceilDiv(count[pixelAxis], c.width), steps[pixelAxis]*c.width
	}
	return count, steps
}
