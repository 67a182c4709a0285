package tensor

import (
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/engine"
)

// From returns a tensor that holds a copy of data, in row-major order. With no
// shape it has one axis; Scalar makes a tensor with none.
func From[T dtype.Element](s Scope, data []T, shape ...int) Tensor {
	return FromBytes(s, dtype.AsBytes(data), dtype.Of[T](), orVector(shape, len(data))...)
}

func orVector(shape []int, n int) []int {
	if len(shape) == 0 {
		return []int{n}
	}
	return shape
}

// Scalar returns a tensor with no axes that holds v.
func Scalar[T dtype.Element](s Scope, v T) Tensor {
	return FromBytes(s, dtype.AsBytes([]T{v}), dtype.Of[T]())
}

// FromBytes returns a tensor that holds a copy of data: little-endian elements,
// or blocks, of any dtype.
func FromBytes(s Scope, data []byte, dt dtype.DType, shape ...int) Tensor {
	dev, ok := s.begin(0)
	y := Tensor{dtype: dt}
	if !ok || !s.fits(&y, shape, len(data)) {
		return s.Failed()
	}
	c := s.Child()
	defer c.Close()
	if !c.allocate(&y, dev, dt, shape) || !c.succeeded(c.stream(dev).Upload(y.region(y.hold.block), data)) {
		return s.Failed()
	}
	if rec := s.root.recording; rec != nil {
		rec.transfer(&y, data)
	}
	return s.view(&y)
}

// fits gives t a shape that takes just so many bytes.
func (s Scope) fits(t *Tensor, shape []int, bytes int) bool {
	if !s.validDType(t.dtype) || !s.shape(t, shape) {
		return false
	}
	switch want := t.dtype.Bytes(t.layout.Len()); {
	case want == bytes:
		return true
	case !t.dtype.IsCoded() && bytes%t.dtype.Size() == 0:
		return s.reject(ErrShape, "%v has %d elements, but the data has %d", copyOf(shape), t.layout.Len(), bytes/t.dtype.Size())
	default:
		return s.reject(ErrShape, "%v %v takes %d bytes, but the data has %d", t.dtype, copyOf(shape), want, bytes)
	}
}

// Wrap returns a CPU tensor whose memory is data, without a copy. Writing to
// either changes both. With no shape it has one axis.
func Wrap[T dtype.Element](s Scope, data []T, shape ...int) Tensor {
	return WrapBytes(s, dtype.AsBytes(data), dtype.Of[T](), orVector(shape, len(data)), WrapOptions{})
}

// WrapOptions describes memory that is given to WrapBytes.
type WrapOptions struct {
	// ReadOnly makes the tensor and its views unfit to be a destination.
	ReadOnly bool
	// File names the file that the memory maps, for the error that reports a fault.
	File string
	// Release is called once, from some goroutine, when no tensor uses the memory or WrapBytes has failed.
	Release func()
}

// WrapBytes is Wrap for elements or blocks of any dtype, such as a mapped file
// holds. The data must be aligned to the size of a plain dtype.
func WrapBytes(s Scope, data []byte, dt dtype.DType, shape []int, opts WrapOptions) Tensor {
	block, err := engine.Wrap(data, opts.File, opts.Release)
	if !s.succeeded(err) {
		return s.Failed()
	}
	defer block.Release()
	return s.viewRegion(engine.Typed{Region: engine.Region{Block: block, Size: len(data)}, DType: dt, ReadOnly: opts.ReadOnly}, shape)
}

// FromBuffer returns a tensor that views b, and keeps its memory alive. With no
// shape it has one axis.
func FromBuffer[T dtype.Element](s Scope, b *device.Buffer[T], shape ...int) Tensor {
	region, err := (*engine.Buffer)(b).Retain()
	if !s.succeeded(err) {
		return s.Failed()
	}
	defer region.Block.Release()
	return s.viewRegion(engine.Typed{Region: region, DType: dtype.Of[T]()}, orVector(shape, b.Len()))
}

// viewRegion returns a tensor of a shape that fills a region, and adds a reference to its block.
func (s Scope) viewRegion(r engine.Typed, shape []int) Tensor {
	y := Tensor{dtype: r.DType, offset: r.Offset, readOnly: r.ReadOnly}
	if !s.ready() || !s.uncaptured("make a tensor that views other memory before Capture") ||
		!s.succeeded(r.Check()) || !s.fits(&y, shape, r.Size) {
		return s.Failed()
	}
	y.device = device.Device(r.Block.Device())
	if address := uintptr(r.Block.Memory().Host) + uintptr(r.Offset); r.Size > 0 && !r.DType.IsCoded() && address%uintptr(r.DType.Size()) != 0 {
		return s.Fail(ErrArgument, "the memory is not aligned to the %d bytes of %v", r.DType.Size(), r.DType)
	}
	if dev := y.device; !s.place(&dev) {
		return s.Failed()
	}
	c := s.Child()
	defer c.Close()
	r.Block.Retain()
	c.root.own(&y, r.Block, c.frame)
	return s.view(&y)
}

var (
	fill   = formula.New("fill", formula.Param(0))
	arange = formula.New("arange", formula.Index().Mul(formula.Param(1)).Add(formula.Param(0)))
)

// Zeros returns a tensor of zeros.
func Zeros(s Scope, dt dtype.DType, shape ...int) Tensor { return Full(s, dt, 0, shape...) }

// Ones returns a tensor of ones.
func Ones(s Scope, dt dtype.DType, shape ...int) Tensor { return Full(s, dt, 1, shape...) }

// Full returns a tensor whose every element is v, converted as by Cast.
func Full(s Scope, dt dtype.DType, v float64, shape ...int) Tensor {
	if dt == dtype.Bool && v != 0 {
		v = 1
	}
	if dt.IsInteger() && !formula.Whole(math.Trunc(v)) {
		return s.Fail(ErrArgument, "%v cannot be held in %v", v, dt)
	}
	return Generate(s, fill, []float64{v}, dt, shape...)
}

// Arange returns start, start+step, ... up to but not including stop.
func Arange(s Scope, dt dtype.DType, start, stop, step float64) Tensor {
	count := math.Ceil((stop - start) / step)
	if step == 0 || !(count >= 0 && count <= maxElements) {
		return s.Fail(ErrArgument, "steps of %v do not lead from %v to %v", step, start, stop)
	}
	if !dt.IsFloat() && (!formula.Whole(start) || !formula.Whole(step)) {
		return s.Fail(ErrArgument, "a range of %v needs a whole start and step, not %v and %v", dt, start, step)
	}
	return Generate(s, arange, []float64{start, step}, dt, int(count))
}

// count returns n integers (I64), a step apart.
func (s Scope) count(start, step, n int) Tensor {
	return Generate(s, arange, []float64{float64(start), float64(step)}, dtype.I64, n)
}

// linspace counts from whichever end is nearer, so that both are exact. Its
// parameters are the two ends, the step and the last position.
var linspace = func() *formula.Program {
	i, step, last := formula.Index(), formula.Param(2), formula.Param(3)
	return formula.New("linspace", i.Add(i).Le(last).Select(param0.Add(i.Mul(step)), param1.Sub(last.Sub(i).Mul(step))))
}()

// Linspace returns n evenly spaced floats, from start to end inclusive.
func Linspace(s Scope, dt dtype.DType, start, end float64, n int) Tensor {
	if !s.floating(dt) {
		return s.Failed()
	}
	last := float64(n) - 1
	return Generate(s, linspace, []float64{start, end, (end - start) / max(last, 1), last}, dt, n)
}

// Eye returns a matrix with ones on its diagonal, and zeros elsewhere.
func Eye(s Scope, dt dtype.DType, rows, columns int) Tensor {
	dev, _ := s.begin(0)
	c := s.Child().On(dev)
	defer c.Close()
	y := Zeros(c, dt, rows, columns)
	diagonal := SliceStep(c, Reshape(c, y, y.Len()), 0, 0, min(rows, columns)*columns, columns+1)
	Ones(c.Into(diagonal), dt, diagonal.Len())
	return Contiguous(s, y)
}

// OneHot returns I64 [..., classes], with a one at each index (I32 or I64) and
// zeros elsewhere. An index outside the classes is ErrIndex.
func OneHot(s Scope, index Tensor, classes int) Tensor {
	dev, ok := s.begin(1, &index)
	if !ok {
		return s.Failed()
	}
	c := s.Child().On(dev)
	defer c.Close()
	y, at := Zeros(c, dtype.I64, append(index.Shape(), classes)...), Unsqueeze(c, index, -1)
	return Contiguous(s, Scatter(c.Into(y), y, -1, at, Expand(c, Ones(c, dtype.I64), at.Shape()...)))
}

// Generate returns the values of a formula that has no operands, only
// parameters and formula.Index. It computes in dt.Wide(), or in float32 if the
// formula has no integer form.
func Generate(s Scope, program *formula.Program, params []float64, dt dtype.DType, shape ...int) Tensor {
	var y Tensor
	dev, ok := s.begin(0)
	if !ok || !s.checkProgram(program, 0, len(params)) || !s.plainDType(dt) || !s.result(&y, dev, dt, shape) {
		return s.Failed()
	}
	compute := dt.Wide()
	if program.Fractional && compute == dtype.I64 {
		compute = dtype.F32
	}
	p := backend.Params{Op: backend.Map, Program: program, Compute: compute}
	return s.finish(&y, s.require(&p, &instruction{scalars: params, out: []*Tensor{&y}}))
}
