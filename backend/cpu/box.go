package cpu

import "github.com/weft/weft/backend"

// The axes of a picture. Those of a window come last, and one with fewer than three has the first ones trivial.
const (
	groupAxis = iota
	channelAxis
	imageAxis
	windowAxis
	lineAxis  = pixelAxis - 1
	pixelAxis = axes - 1
	axes      = windowAxis + backend.MaxSpatial
)

// A point has a value for each axis.
type point [axes]int

var ones = point{1, 1, 1, 1, 1, 1}

// set puts the values last, and the trivial one before them.
func (p *point) set(values []int, trivial int) {
	*p = point{trivial, trivial, trivial, trivial, trivial, trivial}
	for i, v := range values {
		p[axes-len(values)+i] = v
	}
}

func (p *point) volume() int { return p[groupAxis] * p[channelAxis] * p.pixels() }

// pixels is the volume of one channel.
func (p *point) pixels() int { return p[imageAxis] * p[windowAxis] * p[lineAxis] * p[pixelAxis] }

// settings are those of a backend.Sliding.
type settings struct{ kernel, stride, padding, dilation point }

func (s *settings) setWindows(w *backend.Sliding) {
	s.kernel.set(w.Kernel[:w.Rank], 1)
	s.stride.set(w.Stride[:w.Rank], 1)
	s.padding.set(w.Padding[:w.Rank], 0)
	s.dilation.set(w.Dilation[:w.Rank], 1)
}

// A box is the points from one on.
type box struct{ from, size point }

func (b *box) end(axis int) int { return b.from[axis] + b.size[axis] }

// span sets the box's extent along an axis.
func (b *box) span(axis, from, end int) { b.from[axis], b.size[axis] = from, max(end-from, 0) }

func (b *box) contains(inner *box) bool {
	for axis := range axes {
		if inner.from[axis] < b.from[axis] || inner.end(axis) > b.end(axis) {
			return false
		}
	}
	return true
}

// clip shrinks the box to what it has in common with another.
func (b *box) clip(to *box) {
	for axis := range axes {
		b.span(axis, max(b.from[axis], to.from[axis]), min(b.end(axis), to.end(axis)))
	}
}

// peel visits slabs that make up the part of the box outside another.
func (b box) peel(core *box, visit func(slab box)) {
	for axis := range axes {
		lo := min(max(core.from[axis], b.from[axis]), b.end(axis))
		hi := max(min(core.end(axis), b.end(axis)), lo)
		for _, ends := range [...][2]int{{b.from[axis], lo}, {hi, b.end(axis)}} {
			if ends[0] < ends[1] {
				slab := b
				slab.span(axis, ends[0], ends[1])
				visit(slab)
			}
		}
		if b.span(axis, lo, hi); lo == hi {
			return
		}
	}
}

// ceilSigned is ceilDiv for an a of either sign.
func ceilSigned(a, b int) int { return (a + min(max(a, 0), 1)*(b-1)) / b }

// A grid cuts each axis evenly into parts, of whole units.
type grid struct{ size, unit, parts point }

// box returns one of the boxes. Those that have the same pixels are numbered in a row.
func (g *grid) box(i int) box {
	b := box{size: g.size}
	for _, axis := range [...]int{channelAxis, groupAxis, pixelAxis, lineAxis, windowAxis, imageAxis} {
		if parts := g.parts[axis]; parts > 1 {
			part, units := i%parts, ceilDiv(g.size[axis], g.unit[axis])
			b.span(axis, evenCut(units, parts, part)*g.unit[axis], min(evenCut(units, parts, part+1)*g.unit[axis], g.size[axis]))
			i /= parts
		}
	}
	return b
}

// pieces returns how many boxes have the same pixels.
func (g *grid) pieces() int { return g.parts[groupAxis] * g.parts[channelAxis] }

// largest returns the size of the largest box, in whole units.
func (g *grid) largest() point {
	size := g.size
	for axis, unit := range g.unit {
		if each := unit * g.parts[axis]; each > 1 {
			size[axis] = ceilDiv(size[axis], each) * unit
		}
	}
	return size
}

// limit cuts an axis into parts of at most so many points, or of one unit.
func (g *grid) limit(axis, most int) {
	g.parts[axis] = ceilDiv(g.size[axis], max(most/g.unit[axis], 1)*g.unit[axis])
}

// halve doubles the parts of an axis of the pixels, if it can. Neighbouring boxes both read a
// margin, so it prefers an axis that is long beside that, and leaves none shorter than so many margins.
func (g *grid) halve(margin *point, least int) bool {
	const longLine = 32 // the pixels that it takes to read memory at full speed
	size, best, longest := g.largest(), 0, 0
	for axis := imageAxis; axis < axes; axis++ {
		if size[axis] <= g.unit[axis] || size[axis] < 2*least*margin[axis] {
			continue
		}
		if axis < pixelAxis && size[axis] > 8*margin[axis] {
			best = axis
			break
		}
		overlap := margin[axis] + 1
		if axis == pixelAxis {
			overlap += longLine
		}
		if length := 1 + 64*size[axis]/overlap; length > longest {
			best, longest = axis, length
		}
	}
	if best > 0 {
		g.parts[best] = min(2*g.parts[best], ceilDiv(g.size[best], g.unit[best]))
	}
	return best > 0
}
