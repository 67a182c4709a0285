package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

const (
	// Transforms go abreast, one in each lane, if they are short enough that the
	// lot stays near the cache. A vector's worth then costs about as much as one alone.
	maxAbreastPoints = 8 << 10
	// maxChirp is the longest transform for which a queue keeps the tables of a chirp.
	maxChirp = 1 << 18
)

// A fourier is the plan of an FFT, a Spectrum or its inverse. Its loop has a step
// for each transform, and its operands are the input and the result.
//
// A Spectrum reads an even number of real values as half as many complex ones, and
// untangles the result. Its inverse does the same backwards.
type fourier[T kernel.Number] struct {
	transformer[T]
	rows  tiling
	share spread
	// reads and writes count the numbers of one transform's input and result.
	reads, writes int
	// odd says that the real values are instead the real parts of as many complex ones.
	odd bool
	// step is how many numbers apart the input's complex ones start. It is 2 for real ones.
	step int
}

func fourierNeeds(in *backend.Instr) (backend.Needs, bool) {
	x, n := &in.In[0], in.Window
	if in.Op == backend.FFT {
		n = x.Shape[x.Rank-2]
	}
	return backend.Needs{Dense: scattered(in) | backend.Out(0)}, n <= maxChirp || isProductOf(n, radices)
}

func (f *fourier[T]) run(e *engine[T]) error {
	x, out, loop := &e.in.In[0], &e.in.Out[0], &f.rows.outer
	strides, outer, n, scale := x.Strides, out.Rank-2, e.in.Window, 1.0
	switch e.in.Op {
	case backend.Spectrum:
		f.reads, f.writes, f.step, strides[x.Rank-1] = n, n&^1+2, 2, e.in.Hop
	case backend.InverseSpectrum:
		f.reads, f.writes, f.step, outer, scale = n&^1+2, n, strides[x.Rank-2], out.Rank-1, 2/float64(n)
	default:
		n = 2 * out.Shape[outer]
		f.reads, f.writes, f.step, scale = n, n, strides[outer], e.in.Scale
	}
	points := n / 2
	if f.odd = n%2 == 1; f.odd {
		points = n
	}
	if !f.prepare(e, points, e.in.Op != backend.FFT && !f.odd) {
		return e.parallel(f, 0)
	}
	f.scale = T(scale)
	loop.Reset(out.Shape[:outer])
	loop.Add(strides[:])
	loop.Add(out.Strides[:])
	loop.Simplify()
	f.rows.takePlane()
	f.rows.cut(1, 1)
	if e.dtype == dtype.F32 && kernel.Movers.Transpose[dtype.F32] != nil && f.padded <= maxAbreastPoints {
		f.rows.cut(1, e.kernels.Lanes)
	}
	f.share = splitWork(f.rows.count(), 8*f.padded*f.rows.tileSize())
	return e.parallel(f, f.share.tasks())
}

func (f *fourier[T]) Task(task int, local *pool.Local) {
	lanes, size := f.kernels.Lanes, f.stagingPitch()
	if f.rows.tileColumns > 1 {
		size *= lanes
	}
	values, spare := pool.Take[T](local, size), pool.Take[T](local, size)
	lo, hi := f.share.bounds(task)
	var at cursor
	for at.seek(&f.rows, lo); lo < hi; lo++ {
		_, count := at.size()
		src, dst := at.block(&f.in.In[0], 0), at.block(&f.in.Out[0], 1)
		src.down, dst.down = 1, 1 // each transform is a column
		if count > 1 {
			wanted := [2]region{f.reach(src, lanes, f.reads*f.step/2), f.reach(dst, 0, f.writes)}
			f.abreast(&workspace[T]{values, spare, lanes, 2 * lanes, lanes, wanted}, dst, src, count)
		} else {
			for i := range count {
				f.alone(&workspace[T]{values: values, spare: spare, width: 1, pitch: 1, plane: f.padded + 1}, dst.at(0, i), src.at(0, i))
			}
		}
		at.next()
	}
}

// reach returns the memory of a vector's worth of columns from one on, each of which spans so many numbers, unless they lie apart.
func (f *fourier[T]) reach(b block, first, length int) region {
	if b.across > 2*length {
		return region{}
	}
	return region{uintptr(b.first) + uintptr(f.dtype.Bytes(first*b.across)), f.dtype.Bytes((f.kernels.Lanes-1)*b.across + length)}
}

// isReal reports whether the numbers on one side of an instruction are real parts alone.
func (f *fourier[T]) isReal(side backend.Op) bool { return f.odd && f.in.Op == side }

// abreast gives each transform a lane, so that no butterfly crosses lanes. A
// transposition then also parts real from imaginary.
func (f *fourier[T]) abreast(w *workspace[T], dst, src block, count int) {
	numbers := func(side backend.Op) block {
		if f.isReal(side) {
			return f.rowsOf(&w.values[0], w.pitch)
		}
		return f.rowsOf(&w.values[0], w.width)
	}
	if count < w.width || f.window() != nil || f.step != 2 {
		for i := range count {
			f.stage(w.spare[i*f.reads:], src.at(0, i), 0, f.reads)
		}
		clear(w.spare[count*f.reads : w.width*f.reads])
		src = f.rowsOf(&w.spare[0], f.reads).transposed()
	}
	if f.isReal(backend.Spectrum) {
		w.erase(0, f.points)
	}
	move(numbers(backend.Spectrum), src, f.reads, w.width)
	f.compute(w)
	results := numbers(backend.InverseSpectrum).transposed()
	// Rows a whole page apart, or nearly, share a set of the first-level cache,
	// and would evict each other's half-written lines.
	const page, line = 4096, 64
	if crowded := dst.across*f.dtype.Size()%page < line; count == w.width && !crowded {
		move(dst.transposed(), results, count, f.writes)
		return
	}
	staged := f.rowsOf(&w.spare[0], f.stagingPitch())
	move(staged, results, w.width, f.writes)
	move(dst.transposed(), staged, count, f.writes)
}

// stagingPitch holds a transform in an odd number of cache lines, so that rows spread over the cache's sets.
func (f *fourier[T]) stagingPitch() int {
	return (ceilDiv(2*f.padded+2, kernel.MaxLanes) | 1) * kernel.MaxLanes
}

// alone fills the lanes from one transform, which the first passes cannot quite do.
func (f *fourier[T]) alone(w *workspace[T], dst, src block) {
	// exchange moves a chunk of a run of numbers to or from the planes, which are the rows of a block.
	exchange := func(side backend.Op, run block, lo, count int) {
		parts := 2
		if f.isReal(side) {
			parts = 1
		}
		run.down, run.across = 1, parts
		if planes := f.rowsOf(&w.values[lo/parts], w.plane); side == backend.Spectrum {
			move(planes, run, parts, count/parts)
		} else {
			move(run, planes, parts, count/parts)
		}
	}
	if f.isReal(backend.Spectrum) {
		w.erase(0, f.points)
	}
	for lo := 0; f.goesOn(lo, f.reads); lo += rowChunk {
		f.stage(w.spare, src, lo, chunk(lo, f.reads))
		exchange(backend.Spectrum, f.rowsOf(&w.spare[0], 0), lo, chunk(lo, f.reads))
	}
	f.compute(w)
	for lo := 0; f.goesOn(lo, f.writes); lo += rowChunk {
		exchange(backend.InverseSpectrum, dst.shifted(lo), lo, chunk(lo, f.writes))
	}
}

func (f *fourier[T]) window() *T {
	if len(f.in.In) < 2 || f.in.In[1].Mem == nil {
		return nil
	}
	return (*T)(f.in.In[1].Host())
}

// stage copies n numbers of the input of one transform, from lo, times any window.
func (f *fourier[T]) stage(dst []T, src block, lo, n int) {
	switch window := f.window(); {
	case window != nil:
		f.kernels.Map[formula.OpMul](&dst[0], advance((*T)(src.first), lo), advance(window, lo), nil, n, 0, nil)
	case f.step == 2:
		copy(dst, unsafe.Slice(advance((*T)(src.first), lo), n))
	default:
		movePairs(f.rowsOf(&dst[0], 2), f.rowsOf(advance((*T)(src.first), lo/2*f.step), f.step), n/2)
	}
}

// compute leaves its result in w.values.
func (f *fourier[T]) compute(w *workspace[T]) {
	if f.in.Op == backend.InverseSpectrum {
		f.weighBins(w)
		f.transform(w, true)
		return
	}
	if f.transform(w, f.in.Inverse); f.in.Op == backend.Spectrum && !f.odd {
		last := w.values[f.points*w.pitch:]
		copy(last, w.values[:w.width])
		copy(last[w.plane:], w.values[w.plane:][:w.width])
		f.untangle(w, f.untangling[0])
	}
}

// weighBins turns the bins of an InverseSpectrum into the points that it transforms.
func (f *fourier[T]) weighBins(w *workspace[T]) {
	clear(w.values[w.plane:][:w.width])
	if !f.odd {
		clear(w.values[f.points*w.pitch+w.plane:][:w.width])
		f.untangle(w, f.untangling[1])
		return
	}
	// Every bin but the first also stands for its conjugate, which has the same real part in the result.
	w.erase(f.reads/2, f.points)
	for lane := range w.width {
		w.values[lane] /= 2
	}
}
