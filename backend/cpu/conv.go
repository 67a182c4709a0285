package cpu

import (
	"math"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A convolution is the plan of the instructions that convShape describes. Its
// own tasks are those of Conv, ConvTranspose, MaxPool, SumPool and MaxPoolIndex.
type convolution[T kernel.Number] struct {
	*engine[T]
	convShape
	// zero and border are what padding is copied from. The second is the input's.
	zero, border    T
	scale           T // of SumPool
	bias            picture
	places, indices picture // of MaxPoolIndex
	phases          []phase
	result          result[T]

	copying  copying[T]
	weighing weighing[T]
	learning learning[T]
	routing  routing[T]
	winograd winograd[T]
}

// scratchAt returns the address of a part of the instruction's scratch memory.
func (c *convolution[T]) scratchAt(offset int) unsafe.Pointer {
	return unsafe.Add(c.in.Scratch.Host, offset)
}

func (c *convolution[T]) run(e *engine[T]) error {
	c.engine = e
	in := e.in
	c.describe(in)
	c.scale = T(in.Scale)
	if c.x.first, c.border = in.In[0].Host(), 0; c.pools() && c.op != backend.SumPool {
		c.border = T(math.Inf(-1))
	}
	if c.op == backend.MaxPoolAdjoint {
		return c.routing.run(c)
	}
	c.listPhases()
	if c.op != backend.ConvWeights {
		c.result.describe(e, c.x.size[groupAxis])
	}
	if c.op == backend.MaxPoolIndex {
		c.describePlaces()
	}
	if c.op == backend.Conv || c.op == backend.ConvTranspose {
		c.describeBias()
		c.weighing.describe(c)
	}
	if c.squares.suit {
		if finite, err := c.winograd.run(c); finite || err != nil {
			return err
		}
	}
	if err := c.copying.run(c); err != nil {
		return err
	}
	if c.op == backend.ConvWeights {
		return c.learning.run(c)
	}
	c.refine()
	if !c.pools() {
		if err := c.weighing.run(); err != nil {
			return err
		}
	}
	return c.parallel(c, c.grid.parts.volume())
}

// describeBias sees the bias as a picture of one line, which is a tile wide.
func (c *convolution[T]) describeBias() {
	c.bias = picture{first: unsafe.Pointer(&c.zero), dtype: c.dtype, box: box{size: ones}}
	size := &c.bias.size
	size[groupAxis], size[channelAxis], size[pixelAxis] = c.grid.size[groupAxis], c.grid.size[channelAxis], c.grid.unit[pixelAxis]
	if o := &c.in.In[2]; o.Mem != nil {
		c.bias.first, c.bias.dtype = o.Host(), o.DType
		c.bias.strides[groupAxis], c.bias.strides[channelAxis] = size[channelAxis]*o.Strides[0], o.Strides[0]
	}
}

// biasOf makes p a picture that has the bias of some groups and channels, with one axis innermost, and returns their first.
func (c *convolution[T]) biasOf(local *pool.Local, p *picture, piece *box, lane int) *T {
	b := box{size: c.bias.size}
	b.span(groupAxis, piece.from[groupAxis], piece.end(groupAxis))
	b.span(channelAxis, piece.from[channelAxis], piece.end(channelAxis))
	*p = *c.patch(local, p, &c.bias, &b, &innermost[lane], &c.zero)
	return (*T)(p.at(&b.from))
}
