package gpu

import (
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
)

// slides describes the windows of an image, the innermost axis first, padded to three axes.
func (l *lowering) slides(image, windows *backend.Operand, s *backend.Sliding) (all [backend.MaxSpatial]slide) {
	one := l.divisor(1)
	for i := range all {
		d := s.Rank - 1 - i
		if d < 0 {
			all[i] = slide{size: one, taps: one, positions: one, hop: one}
			continue
		}
		size, tap, position := image.Shape[2+d], 2+d, 2+s.Rank+d
		l.count(size + 2*s.Padding[d])
		all[i] = slide{
			imageStride: byteStride(image, 2+d), tapStride: byteStride(windows, tap), positionStride: byteStride(windows, position),
			size: l.divisor(size), taps: l.divisor(windows.Shape[tap]), positions: l.divisor(windows.Shape[position]),
			hop: l.divisor(s.Stride[d]), padding: uint32(s.Padding[d]), dilation: l.count(s.Dilation[d]),
		}
		// Kernels compare with these, so an empty axis must not pass for one element.
		all[i].size.value, all[i].positions.value = uint32(size), uint32(windows.Shape[position])
	}
	return all
}

func (l *lowering) unfold(out, x *backend.Operand, s *backend.Sliding, scalars []float64) {
	var w walk
	w.over(out.Shape[:2], out, x)
	p := unfoldParams{count: l.count(out.Len()), slide: l.slides(x, out, s)}
	if len(scalars) > 0 {
		p.fill = encode(scalars[0], out.DType)
	}
	l.describe(&p.rows, p.view[:], &w, &axis{})
	launch(l, kernelUnfold, ceilDiv(out.Len(), Threads), &p)
}

// encode returns the bits of v in a plain dtype.
func encode(v float64, d dtype.DType) uint64 {
	switch d {
	case dtype.F64:
		return math.Float64bits(v)
	case dtype.F32:
		return uint64(math.Float32bits(float32(v)))
	case dtype.F16:
		return uint64(dtype.ToFloat16(float32(v)))
	case dtype.BF16:
		return uint64(dtype.ToBFloat16(float32(v)))
	case dtype.Bool:
		return uint64(flag(v != 0))
	}
	return uint64(int64(v))
}

func (l *lowering) fold(out, x *backend.Operand, s *backend.Sliding) {
	var w walk
	w.over(out.Shape[:2], out, x)
	p := foldParams{count: l.count(out.Len()), slide: l.slides(out, x, s)}
	l.describe(&p.rows, p.view[:], &w, &axis{})
	launch(l, kernelFold, ceilDiv(out.Len(), Threads), &p)
}
