package gpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
)

// fft takes one pass if a row fits in a tile, and otherwise passes of equal radix through scratch memory.
func (l *lowering) fft(out, x *backend.Operand, inverse bool) {
	var w walk
	w.over(x.Dims(), out, x)
	parts := w.takeLast()
	along := w.takeLast()
	w.simplify()
	log := ceilLog2(int(l.count(along.size)))
	for done, passes := 0, max(ceilDiv(log, fftTileLog), 1); passes > 0; passes-- {
		pass, points, pair := w, along, parts
		if passes > 1 {
			pair.strides[0] = l.divert(&pass, 0, dtype.F32, 2*along.size)
			points.strides[0] = 2 * pair.strides[0]
		}
		radix := ceilDiv(log-done, passes)
		transforms := w.Len() * along.size >> radix
		p := fftParams{
			transforms: l.count(transforms), lengthLog: uint32(log), radixLog: uint32(radix), doneLog: uint32(done),
			inverse: flag(inverse), imaginary: [2]uint64{uint64(pair.strides[0]), uint64(pair.strides[1])},
		}
		l.describe(&p.rows, p.view[:], &pass, &points)
		launch(l, kernelFft, ceilDiv(transforms, 1<<(fftTileLog-radix)), &p)
		w.assign(1, &pass, 0)
		along.strides[1], parts.strides[1] = points.strides[0], pair.strides[0]
		done += radix
	}
}
