package weights

import (
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// target returns the dtype that the options call for in place of a stored one.
func (l *Loader) target(stored dtype.DType) dtype.DType {
	switch asked := l.opts.Precision; {
	case !asked.IsFloat() && stored == dtype.F64:
		return dtype.F32
	case !asked.IsFloat(), asked == dtype.F16 && stored == dtype.BF16:
		return stored
	default:
		return asked
	}
}

// Converted returns x in the dtype that the options call for.
func (l *Loader) Converted(s tensor.Scope, x tensor.Tensor) tensor.Tensor {
	if dt := l.target(x.DType()); dt != x.DType() {
		return tensor.Cast(s, x, dt)
	}
	return x
}

// Packed returns a converted weight, packed for the arithmetic that the options call for.
func (l *Loader) Packed(s tensor.Scope, w tensor.Tensor) tensor.Tensor {
	asked := l.opts.Precision
	if asked == dtype.I8 && l.opts.Outliers {
		w, asked = inBlocks(s, w), dtype.Invalid
	}
	switch {
	case w.DType().IsCoded() && l.Device().Has("tensor-cores"):
		return tensor.PackFor(s, w, dtype.BF16) // as many bits as a CPU leaves the activations
	case asked == dtype.I8, asked == dtype.BF16:
		return tensor.PackFor(s, w, asked)
	}
	return tensor.Pack(s, w)
}

// bandValues is about how many values inBlocks has as floats at a time.
const bandValues = 1 << 20

// inBlocks returns a matrix as Q8_0, if it is floating and its rows are whole blocks.
func inBlocks(s tensor.Scope, w tensor.Tensor) tensor.Tensor {
	const dt = dtype.Q8_0
	if !w.DType().IsFloat() || w.Len() == 0 || w.Dim(1)%dt.BlockLen() != 0 {
		return w
	}
	rows, width := w.Dim(0), w.Dim(1)
	band := max(bandValues/width, 1)
	blocks, values := make([]byte, dt.Bytes(w.Len())), make([]float32, min(band, rows)*width)
	c := s.Child()
	defer c.Close()
	for row := 0; row < rows; row += band {
		part := tensor.Cast(c, tensor.Slice(c, w, 0, row, min(row+band, rows)), dtype.F32)
		if tensor.ReadInto(c, values[:part.Len()], part) != nil {
			return s.Failed()
		}
		dt.Encode(blocks[dt.Bytes(row*width):], values[:part.Len()])
		c.Reset()
	}
	return tensor.FromBytes(s, blocks, dt, rows, width)
}
