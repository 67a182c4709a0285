package gpu

import "github.com/weft/weft/backend"

// copyBits copies x to out, which has the same dtype.
func (l *lowering) copyBits(out, x *backend.Operand) {
	if address(out) == address(x) && out.Strides == x.Strides {
		return
	}
	var w walk
	w.over(out.Dims(), out, x)
	w.Follow(0)
	w.simplify()
	size := out.DType.Size()
	if w.Rank == 1 && w.lastStride(0) == size && w.lastStride(1) == size {
		if l.queue != nil && l.err == nil {
			l.err = l.queue.Copy(out.Mem, out.Offset, x.Mem, x.Offset, size*w.Len())
		}
		return
	}
	const worthwhile = square / 4
	if w.Rank > 1 && w.lastStride(1) > size && w.Shape[w.Rank-1] >= worthwhile {
		for i := range w.Rank - 1 {
			if w.Strides[1][i] == size && w.Shape[i] >= worthwhile {
				l.transpose(&w, i)
				return
			}
		}
	}
	l.copyElements(&w, &axis{})
}

// transpose copies between operands that are contiguous along the last axis and along another.
func (l *lowering) transpose(w *walk, other int) {
	x := w.takeLast()
	y := w.take(other)
	across, down := ceilDiv(x.size, square), ceilDiv(y.size, square)
	p := transposeParams{
		height: l.count(y.size), width: l.count(x.size), down: l.divisor(down), across: l.divisor(across),
		pitch: [2]uint64{uint64(y.strides[0]), uint64(y.strides[1])},
	}
	l.describe(&p.rows, p.view[:], w, &x)
	launch(l, kernelTranspose, w.Len()*across*down, &p)
}

func (l *lowering) gather(out, x, index *backend.Operand, along int) {
	var w walk
	w.over(out.Dims(), out, x, index)
	indexed := axis{size: x.Shape[along]}
	indexed.strides[1], w.Strides[1][along] = w.Strides[1][along], 0
	w.Follow(0)
	w.simplify()
	l.copyElements(&w, &indexed)
}

// copyElements copies the second operand to the first. A third indexes an axis of the second.
func (l *lowering) copyElements(w *walk, indexed *axis) {
	w.widen(indexed.strides[1])
	p := copyParams{count: l.count(w.Len()), fault: l.fault(), limit: uint64(indexed.size)}
	l.describe(&p.rows, p.view[:], w, indexed)
	launch(l, kernelCopy, ceilDiv(w.Len(), Threads*copyEach), &p)
}

// widen joins the contiguous elements of a copy into ones of up to 16 bytes,
// as far as the addresses, the strides and one more distance are aligned.
func (w *walk) widen(distance int) {
	last, size := w.Rank-1, w.operands[0].size
	if w.lastStride(0) != size || w.lastStride(1) != size || w.Operands > 2 && w.lastStride(2) != 0 {
		return
	}
	all := 16 | distance | w.Shape[last]*size
	for o := range 2 {
		all |= int(w.operands[o].at)
		for _, stride := range w.Strides[o][:last] {
			all |= stride
		}
	}
	wide := all & -all
	w.Shape[last] = w.Shape[last] * size / wide
	for o := range 2 {
		w.operands[o].size, w.Strides[o][last] = wide, wide
	}
}
