package property

import (
	"slices"

	"github.com/weft/weft/backendtest/internal/catalogue"
	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

func (a *arbitrary) x() Tensor { return a.tensor(a.dtype(), a.usualShape) }

// operand returns a tensor that suits its name: the example's of that name, or
// else its next, or else one that goes with the usual shape.
func (a *arbitrary) operand(name string) Tensor {
	if len(a.example) > 0 {
		at := max(slices.IndexFunc(a.example, func(v catalogue.Value) bool { return v.Name == name }), 0)
		v := a.example[at]
		a.example = slices.Delete(a.example, at, at+1)
		return a.like(v)
	}
	switch name {
	case "index", "positions":
		return a.tensor(pick(a, dtype.I32, dtype.I64), a.usualShape)
	case "cond", "mask":
		return a.tensor(dtype.Bool, a.usualShape)
	case "offsets", "keyoffsets":
		return a.tensor(dtype.I32, []int{2})
	case "w", "table", "filter":
		return pick(a, a.last(2, a.dtype()), a.x())
	case "bias", "gamma", "beta":
		return a.optional(a.last(1, a.dtype()))
	}
	return a.x()
}

// like returns a tensor that is nearly an example's operand.
func (a *arbitrary) like(v catalogue.Value) Tensor {
	dt, shape := v.DType, slices.Clone(v.Shape)
	if v.Follows || a.rarely() {
		dt = a.dtype()
	}
	for axis, size := range shape {
		if size == a.resized[0] {
			shape[axis] = a.resized[1]
		}
	}
	if len(shape) > 0 && !a.tame {
		switch axis := a.IntN(len(shape)); a.IntN(24) {
		case 0:
			shape = slices.Delete(shape, axis, axis+1)
		case 1:
			shape = slices.Insert(shape, axis, 1)
		case 2, 3:
			shape[axis] = pick(a, 0, 1, shape[axis]+1)
		}
	}
	if last := len(shape) - 1; last >= 0 && dt.IsCoded() { // tensor counts in blocks
		shape[last] = (shape[last] + dt.BlockLen() - 1) / dt.BlockLen()
	}
	return a.tensor(dt, shape, ref.Decode(v.DType, v.Shape, v.Bytes).Data...)
}

// last returns a tensor with so many axes, each as long as the usual last one.
func (a *arbitrary) last(rank int, dt dtype.DType) Tensor {
	return a.tensor(dt, slices.Repeat(a.usualShape[max(len(a.usualShape)-1, 0):], rank))
}

func (a *arbitrary) optional(x Tensor) Tensor { return pick(a, x, Tensor{}) }

// tensor is usually as asked. Its values, if they are given, repeat to fill it.
func (a *arbitrary) tensor(dt dtype.DType, shape []int, values ...float64) Tensor {
	s := a.s
	luck := a.IntN(80)
	if a.tame {
		luck = -1
	}
	switch luck {
	case 0:
		return Tensor{}
	case 1:
		return a.failed
	case 2:
		x := tensor.Scalar(s, 1.0)
		tensor.Free(x)
		return x
	case 3:
		s = s.On(pick(a, a.devices...))
	case 4, 5, 6, 7:
		shape = a.newShape()
	}
	if !dt.Valid() {
		dt = dtype.F32
	}
	shape = slices.Clone(shape)
	if dt.IsCoded() {
		if len(shape) == 0 {
			shape = []int{1}
		}
		shape[len(shape)-1] *= dt.BlockLen()
	}
	x := a.strided(s, dt, shape, values)
	if x.Rank() >= 2 && x.DType().Wide().IsFloat() && a.IntN(8) == 0 {
		x = tensor.Pack(s, x)
	}
	if x.Rank() > 1 && a.rarely() {
		x = tensor.Transpose(s, x, 0, -1)
	}
	return x
}

// strided returns a dense, transposed, sliced or broadcast tensor.
func (a *arbitrary) strided(s Scope, dt dtype.DType, shape []int, values []float64) Tensor {
	axes := len(shape)
	if dt.IsCoded() {
		axes-- // the blocks stay along the last
	}
	if axes == 0 {
		return a.dense(s, dt, shape, values)
	}
	base, i, j := slices.Clone(shape), a.IntN(axes), a.IntN(axes)
	switch a.IntN(5) {
	case 0:
		base[i], base[j] = base[j], base[i]
		return tensor.Transpose(s, a.dense(s, dt, base, values), i, j)
	case 1:
		base[i] = 2*base[i] + 1
		return tensor.SliceStep(s, a.dense(s, dt, base, values), i, 1, base[i], 2)
	case 2:
		base[i] = 1
		return tensor.Expand(s, a.dense(s, dt, base, values), shape...)
	}
	return a.dense(s, dt, shape, values)
}

func (a *arbitrary) dense(s Scope, dt dtype.DType, shape []int, given []float64) Tensor {
	n := ref.Count(shape)
	if dt.IsCoded() {
		return tensor.FromBytes(s, make([]byte, dt.Bytes(n)), dt, shape...)
	}
	values := make([]float64, n)
	for i := range values {
		if values[i] = float64(a.IntN(2)); len(given) > 0 {
			values[i] = given[i%len(given)]
		}
	}
	if n > 0 && a.rarely() {
		values[a.IntN(n)] = a.float()
	}
	return tensor.Cast(s, tensor.FromBytes(s, dtype.AsBytes(values), dtype.F64, shape...), dt)
}
