package cpu

import "github.com/weft/weft/backend"

// A phase is the pixels of a transposed convolution's result that are a stride
// apart. The same taps reach them all, so they are an ordinary convolution,
// with no work spent on the zeros between its inputs. Any other has one phase.
type phase struct {
	// from is its first pixel, and row where its weights start in a panel.
	from point
	row  int
	// Its taps are tapStep apart from tap. For the first cell they read the patch from source on.
	taps, tap, tapStep, source, sourceStep point
}

func (c *convolution[T]) listPhases() {
	c.phases = append(c.phases[:0], phase{taps: c.kernel, tapStep: ones, sourceStep: c.dilation})
	if c.paired {
		c.phases[0].taps[channelAxis] /= 2
	}
	if c.op != backend.ConvTranspose {
		return
	}
	for axis := windowAxis; axis < axes; axis++ {
		n, stride := len(c.phases), c.stride[axis]
		for from := range c.outStep[axis] {
			if from > 0 {
				c.phases = append(c.phases, c.phases[:n]...)
			}
			for i := from * n; i < len(c.phases); i++ {
				c.phases[i].from[axis], c.phases[i].taps[axis] = from, 0
			}
		}
		for tap := c.kernel[axis] - 1; tap >= 0; tap-- {
			shift := tap*c.dilation[axis] - c.padding[axis]
			from := (shift%stride + stride) % stride
			source := (from-shift)/stride - c.before[axis]
			for i := 0; i < n && from < c.outStep[axis]; i++ {
				p := &c.phases[from*n+i]
				if p.taps[axis] > 0 {
					p.tapStep[axis], p.sourceStep[axis] = p.tap[axis]-tap, p.source[axis]-source
				}
				p.taps[axis], p.tap[axis], p.source[axis] = p.taps[axis]+1, tap, source
			}
		}
	}
	for i := range c.phases[1:] {
		c.phases[i+1].row = c.phases[i].row + c.phases[i].taps.volume()
	}
}
