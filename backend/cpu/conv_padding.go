package cpu

import (
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A copying is the plan of padding the whole input.
type copying[T kernel.Number] struct {
	*convolution[T]
	source picture
	boxes  grid
}

func (j *copying[T]) run(c *convolution[T]) error {
	whole := c.reads(&box{size: c.grid.size})
	if !c.padsFirst || c.x.lies(c.dtype, &whole, &c.reading) {
		return nil
	}
	j.convolution, j.source, j.boxes = c, c.x, grid{whole.size, ones, ones}
	c.x.arrange(c.dtype, &whole, &c.reading)
	c.x.first = c.scratchAt(c.padded)
	for whole.size.volume() > 2*taskWork*j.boxes.parts.volume() && j.boxes.halve(&point{}, 0) {
		continue
	}
	return c.parallel(j, j.boxes.parts.volume())
}

func (j *copying[T]) Task(task int, _ *pool.Local) {
	b := j.boxes.box(task)
	for axis, from := range j.x.from {
		b.from[axis] += from
	}
	j.pad(&j.x, &b, &j.source, &j.border)
	copyBox(&j.x, &j.source, b)
}
