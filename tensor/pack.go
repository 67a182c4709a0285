package tensor

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/engine"
)

// A packing describes the weight that packed memory holds.
type packing struct {
	shape      [2]int
	arithmetic dtype.DType
}

// Arithmetic returns what PackFor packed t for, if its device took that up, and otherwise zero.
func (t Tensor) Arithmetic() dtype.DType { return t.arithmetic() }

func (t *Tensor) arithmetic() dtype.DType {
	if t.packed == nil {
		return dtype.Invalid
	}
	return t.packed.arithmetic
}

// Pack returns an immutable copy of a weight [out, in], in the layout that its
// device multiplies fastest. It is for nn.Linear, or for MatMul by its
// transpose; and with the axes of a kernel after those, for nn.Conv. Any other
// op accepts it too, at the cost of unpacking it each time.
//
// With a packed weight of a block format, such as Q8_0, a product may first round
// its activations to 8 bits, a block at a time. An unpacked one leaves them exact.
// On tensor cores, an infinite value in a packed BF16 weight may give NaN.
func Pack(s Scope, w Tensor) Tensor { return PackFor(s, w, dtype.Invalid) }

// PackFor is Pack for a weight whose products may trade accuracy for speed. If
// arithmetic is BF16, the weight and the activations that meet it may be rounded
// to that. If it is I8, they may be rounded to 8 bits, with a scale for each row
// of either. Sums keep 32 bits, and the result has w's dtype and shape. For I8, w
// may itself be I8: see nn.LinearInt8. Convolutions take up only BF16, and only
// without groups and for an even number of input channels.
//
// A device that has no such kernel, or none for w, does just as Pack does. So
// does every device if arithmetic is zero.
func PackFor(s Scope, w Tensor, arithmetic dtype.DType) Tensor {
	dev, ok := s.begin(1, &w)
	if !ok || !s.noDestination("a packed tensor has a layout of its own") {
		return s.Failed()
	}
	if w.layout.Rank < 2 || w.layout.Rank > 2+backend.MaxSpatial {
		return s.Fail(ErrShape, "a weight has two axes, [out in], and up to three of a kernel: %v", w.dims())
	}
	if arithmetic != dtype.Invalid && arithmetic != dtype.BF16 && arithmetic != dtype.I8 {
		return s.Fail(ErrArgument, "a weight is packed for arithmetic in bf16 or i8, not %v", arithmetic)
	}
	stream := s.stream(dev)
	if stream == nil {
		return s.Failed()
	}
	if w.layout.Rank > 2 {
		return packKernel(s, stream, w, arithmetic)
	}
	asked := backend.Operand{Layout: w.layout, DType: w.dtype, Arithmetic: arithmetic}
	size, packs := stream.PackedSize(&asked)
	if !packs && arithmetic != dtype.Invalid {
		asked.Arithmetic = dtype.Invalid
		size, packs = stream.PackedSize(&asked)
	}
	y := Tensor{device: dev, dtype: w.dtype}
	if !packs || w.layout.Len() == 0 {
		ok = s.allocate(&y, dev, w.dtype, w.layout.Dims()) && s.convert(&y, &w)
	} else if block, err := stream.Alloc(size); s.succeeded(err) {
		y.packed = &packing{[2]int(w.layout.Shape[:2]), asked.Arithmetic}
		s.adopt(&y, block)
		ok = s.shape(&y, y.packed.shape[:]) && s.run(&backend.Params{Op: backend.Pack}, &y, &w)
	} else {
		ok = false
	}
	y.readOnly = true
	return s.finish(&y, ok)
}

// packKernel packs a convolution's weight as a matrix. Products in BF16 take
// neighbouring columns in pairs, so for those the input channels go last.
func packKernel(s Scope, stream *engine.Stream, w Tensor, arithmetic dtype.DType) Tensor {
	c := s.Child()
	defer c.Close()
	rank, rows, columns := w.layout.Rank, w.Dim(0), w.layout.Len()/max(w.Dim(0), 1)
	matrix := backend.Operand{DType: w.dtype, Arithmetic: arithmetic}
	matrix.Rank, matrix.Shape[0], matrix.Shape[1] = 2, rows, columns
	matrix.MakeDense()
	if _, packs := stream.PackedSize(&matrix); !packs || arithmetic != dtype.BF16 || w.Dim(1)%2 != 0 {
		return Reshape(s, Pack(c, Reshape(c, w, rows, columns)), w.layout.Dims()...)
	}
	last := Permute(c, w, append([]int{0, 2, 3, 4}[:rank-1], 1)...)
	packed := PackFor(c, Reshape(c, last, rows, columns), arithmetic)
	return Permute(s, Reshape(c, packed, last.layout.Dims()...), []int{0, -1, 1, 2, 3}[:rank]...)
}

// isWholeWeight reports whether t views its packed memory just as it was returned, or with its columns as several axes.
func (t *Tensor) isWholeWeight() bool {
	l := t.layout
	if t.arithmetic() != dtype.Invalid {
		for axis := 2; axis < l.Rank; axis++ {
			swapAxes(&l, axis-1, axis)
		}
	}
	return t.offset == 0 && t.Dim(0) == t.packed.shape[0] && l.Len() == t.packed.shape[0]*t.packed.shape[1] && l.IsDense()
}

func (ins *instruction) takesPacked(params *backend.Params, input int) bool {
	w, multiplies := ins.in[input], params.Op == backend.Linear
	if params.Op == backend.Conv {
		pairs := w.arithmetic() == dtype.BF16 && params.Sliding.Groups == 1 && w.Dim(1)%2 == 0 && ins.in[0].dtype != dtype.F16
		multiplies = pairs || w.arithmetic() == dtype.Invalid
	}
	return params.Op == backend.Unpack || multiplies && input == 1 && w.isWholeWeight()
}

// unpack makes t the same view of an unpacked copy of its weight, if it is packed.
func (s Scope) unpack(t *Tensor) bool {
	if t.packed == nil {
		return true
	}
	whole := *t
	whole.offset = 0
	var dense Tensor
	if !s.shape(&whole, t.packed.shape[:]) || !s.allocate(&dense, t.device, t.dtype, t.packed.shape[:]) ||
		!s.run(&backend.Params{Op: backend.Unpack}, &dense, &whole) {
		return false
	}
	t.hold, t.term, t.packed, t.alias = dense.hold, dense.term, nil, dense.alias
	return true
}

func (s Scope) dispatchUnpacked(params *backend.Params, ins *instruction) outcome {
	c := s.Child()
	defer c.Close()
	var copies [maxInputs]Tensor
	var in [maxInputs]*Tensor
	for i, t := range ins.in {
		copies[i], in[i] = *t, &copies[i]
		if t.packed != nil && !ins.takesPacked(params, i) && !c.unpack(&copies[i]) {
			return failed
		}
	}
	return c.dispatch(params, &instruction{ins.scalars, ins.out, in[:len(ins.in)]})
}
