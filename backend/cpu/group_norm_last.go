package cpu

import (
	"math"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/formula"
)

// A pixelNorm is the plan of a GroupNorm whose channels lie last. It takes the moments of each
// band of pixels while that is in the cache, merges those of each image, and then writes the bands.
//
// Scratch memory has two rows of channels for each band: their means and their sums of squared
// deviations. Merging leaves an image's scales and shifts in those of its first band.
type pixelNorm[T kernel.Number] struct {
	*engine[T]
	channels int
	bands    split // of an image's pixels
	stage    normStage
	share    spread
}

type normStage int

const (
	measuring normStage = iota
	joining
	scaling
)

// hasChannelsLast reports whether images [N, G, M, L] lie as [N, L, G, M], with no gaps, and have few enough channels for a kernel call.
func hasChannelsLast(x *backend.Operand) bool {
	moved := backend.Layout{Rank: 4}
	for axis, from := range [...]int{0, 3, 1, 2} {
		moved.Shape[axis], moved.Strides[axis] = x.Shape[from], x.Strides[from]
	}
	return !x.IsDense() && moved.IsDense() && x.Shape[1]*x.Shape[2] <= rowChunk/2
}

func pixelBands(x *backend.Operand) (channels int, bands split) {
	channels = x.Shape[1] * x.Shape[2]
	return channels, split{x.Shape[3], min(max(rowChunk/channels, maxBand/2), maxBand)}
}

func (p *pixelNorm[T]) run(e *engine[T]) (err error) {
	p.engine = e
	p.channels, p.bands = pixelBands(&e.in.In[0])
	images, bands := e.in.In[0].Shape[0], p.bands.tasks()
	for p.stage = measuring; p.stage <= scaling && err == nil; p.stage++ {
		if p.share = splitWork(images*bands, p.bands.each*p.channels); p.stage == joining {
			p.share = splitWork(images, 8*bands*p.channels)
		}
		err = e.parallel(p, p.share.tasks())
	}
	return err
}

func (p *pixelNorm[T]) rowsFor(band int) (first, second []T) {
	both := unsafe.Slice(advance((*T)(p.in.Scratch.Host), 2*band*p.channels), 2*p.channels)
	return both[:p.channels], both[p.channels:]
}

func (p *pixelNorm[T]) Task(task int, local *pool.Local) {
	k, bands, pitch := &p.kernels.Band, p.bands.tasks(), p.dtype.Bytes(p.channels)
	s := &pool.Take[statistics[T]](local, 1)[0]
	clear(s.centres[:])
	fill(s.scales[:], 1)
	for item, end := p.share.bounds(task); item < end; item++ {
		if p.stage == joining {
			p.merge(item)
			continue
		}
		lo, hi := p.bands.bounds(item % bands)
		offset := (item/bands*p.bands.items + lo) * p.channels
		x := (*T)(element(&p.in.In[0], offset))
		if p.stage == scaling {
			scales, shifts := p.rowsFor(item / bands * bands)
			k.Normalise((*T)(element(&p.in.Out[0], offset)), pitch, x, pitch, hi-lo, p.channels, &s.centres[0], &s.scales[0], &scales[0], &shifts[0], 0)
			continue
		}
		means, squares := p.rowsFor(item)
		clear(means)
		clear(squares)
		k.Down[formula.OpAdd](&means[0], x, pitch, hi-lo, p.channels)
		splat(&s.one, T(hi-lo))
		p.kernels.Map[formula.OpDiv](&means[0], &means[0], &s.one[0], nil, p.channels, 0b10, nil)
		k.SquaresDown(&squares[0], x, pitch, hi-lo, p.channels, &means[0])
	}
}

func (p *pixelNorm[T]) merge(image int) {
	in, bands, members := p.in, p.bands.tasks(), p.in.In[0].Shape[2]
	scales, shifts := p.rowsFor(image * bands)
	for first := 0; first < p.channels; first += members {
		// Deviations from a mean that is nearly right lose nothing in float64.
		guess := float64(scales[first])
		var sum, squared float64
		for band := range bands {
			lo, hi := p.bands.bounds(band)
			means, squares := p.rowsFor(image*bands + band)
			for i := first; i < first+members; i++ {
				deviation := float64(means[i]) - guess
				sum += deviation * float64(hi-lo)
				squared += float64(squares[i]) + deviation*deviation*float64(hi-lo)
			}
		}
		count := float64(members * p.bands.items)
		inverse := 1 / math.Sqrt(max(squared-sum*sum/count, 0)/count+in.Eps)
		for i := first; i < first+members; i++ {
			scales[i] = T(inverse * float64(*(*T)(element(&in.In[1], i))))
			shifts[i] = T(float64(*(*T)(element(&in.In[2], i))) - (guess+sum/count)*float64(scales[i]))
		}
	}
}
