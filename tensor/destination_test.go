package tensor_test

import (
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func TestADestinationIsWrittenAndKeepsItsOwner(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		y, child := vector(s, 0, 0), s.Child()
		into := child.Into(y)
		x := tensor.Neg(child, counting(child, 2)) // Into left child unchanged
		expect.Equal(t, "the result is the destination", tensor.Add(into, x, x) == y, true)
		child.Close()
		holds(t, s, y, -2, -4)
		holds(t, s, tensor.Neg(s.Into(Tensor{}), y), 2, 4)
	})
}

func TestAnIntoHandleServesOneOp(t *testing.T) {
	ops := map[string]func(s Scope, x Tensor) Tensor{
		"a map":       tensor.Neg,
		"a view":      func(s Scope, x Tensor) Tensor { return tensor.Transpose(s, x, 0, 1) },
		"a fusion":    func(s Scope, x Tensor) Tensor { return nn.Softmax(s, x, 1) },
		"a composite": func(s Scope, x Tensor) Tensor { return nn.Softmax(s, x, 0) },
		"a move":      func(s Scope, x Tensor) Tensor { return tensor.To(s, x, x.Device()) },
		"an upload":   func(s Scope, x Tensor) Tensor { return tensor.From(s.On(x.Device()), make([]float32, 4), 2, 2) },
	}
	onEach(t, func(t *testing.T, s Scope) {
		for name, op := range ops {
			for _, zero := range []bool{false, true} {
				x, dst := counting(s, 2, 2), counting(s, 2, 2)
				if zero {
					dst = Tensor{}
				}
				into := s.Into(dst)
				if y := op(into, x); y.Err() != nil || !zero && y != dst {
					t.Errorf("%s gave %v", name, y)
				}
				fails(t, s, op(into, x), tensor.ErrDestination, "one op")
			}
		}
	})
}

func TestAChildNeverInheritsADestination(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		y := vector(s, 0)
		into := s.Into(y)
		x := tensor.Neg(into.Child(), vector(s, 5))
		holds(t, into, y, 0)
		tensor.Scale(into, x, 2)
		holds(t, s, y, -10)
	})
}

func TestBadDestinationsAreErrors(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		for want, dst := range map[string]func() Tensor{
			"the destination is f32 [4], but the result is f32 [2 2]":   func() Tensor { return counting(s, 4) },
			"the destination is f16 [2 2], but the result is f32 [2 2]": func() Tensor { return tensor.Zeros(s, dtype.F16, 2, 2) },
			"broadcast": func() Tensor { return tensor.Expand(s, counting(s, 2), 2, 2) },
			"read-only": func() Tensor { return tensor.Transpose(s, tensor.Pack(s, counting(s, 2, 2)), 0, 1) },
		} {
			fails(t, s, tensor.Neg(s.Into(dst()), counting(s, 2, 2)), tensor.ErrDestination, want)
			fails(t, s, nn.Softmax(s.Into(dst()), counting(s, 2, 2), 1), tensor.ErrDestination, want)
		}
		freed := vector(s, 1)
		tensor.Free(freed)
		fails(t, s, tensor.Neg(s.Into(freed), vector(s, 1)), tensor.ErrFreed, "the destination")

		values, positions := tensor.Sort(s.Into(vector(s, 0)), vector(s, 1), 0, tensor.SortOptions{})
		expect.Equal(t, "both results fail", positions.Err(), values.Err())
		fails(t, s, values, tensor.ErrDestination, "two results")
	})
}

func TestReadOnlyMemoryIsNeverWritten(t *testing.T) {
	data := []float32{1, 2}
	s := open(t, device.CPU)
	x := tensor.WrapBytes(s, dtype.AsBytes(data), dtype.F32, []int{2}, tensor.WrapOptions{ReadOnly: true})
	copied := tensor.Clone(s, x)
	holds(t, s, tensor.Neg(s.Into(copied), x), -1, -2)
	view := s.Child().Keep(tensor.Slice(s, x, 0, 0, 2))
	fails(t, s, tensor.Neg(s.Into(view), x), tensor.ErrDestination, "read-only")
	expect.Elements(t, data, 1, 2)
}

func TestAStridedDestinationIsUpdatedInPlace(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		p := tensor.Zeros(s, dtype.F32, 2, 3)
		transposed := tensor.Transpose(s, p, 0, 1)
		tensor.Add(s.Into(transposed), transposed, counting(s, 3, 2))
		holds(t, s, p, 1, 3, 5, 2, 4, 6)
		tensor.Sum(s.Into(tensor.Select(s, p, 1, 1)), counting(s, 2, 2), 1)
		holds(t, s, p, 1, 3, 5, 2, 7, 6)
	})
}

func TestADestinationMayOverlapItsOperands(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		row := func(x Tensor, i int) Tensor { return tensor.Slice(s, x, 0, i, i+1) }
		flat := func(x Tensor, lo, hi int) Tensor { return tensor.Slice(s, tensor.Reshape(s, x, 4), 0, lo, hi) }
		swap := tensor.From(s, []int32{1, 0, 1, 0}, 2, 2)
		for name, c := range map[string]struct {
			op   func(x Tensor) // x is [[1 2] [3 4]]
			want []float32
		}{
			"shifted":    {func(x Tensor) { tensor.Neg(s.Into(flat(x, 1, 4)), flat(x, 0, 3)) }, []float32{1, -1, -2, -3}},
			"transposed": {func(x Tensor) { tensor.Transpose(s.Into(x), x, 0, 1) }, []float32{1, 3, 2, 4}},
			"broadcast":  {func(x Tensor) { tensor.Sub(s.Into(x), x, row(x, 0)) }, []float32{0, 0, 2, 2}},
			"product":    {func(x Tensor) { tensor.MatMul(s.Into(x), x, x) }, []float32{7, 10, 15, 22}},
			"linear":     {func(x Tensor) { nn.Linear(s.Into(x), x, x, flat(x, 0, 2)) }, []float32{6, 13, 12, 27}},
			"reduction":  {func(x Tensor) { tensor.Sum(s.Into(flat(x, 2, 4)), x, 1) }, []float32{1, 2, 3, 7}},
			"joined":     {func(x Tensor) { tensor.Concat(s.Into(x), 0, row(x, 1), row(x, 0)) }, []float32{3, 4, 1, 2}},
			"gathered":   {func(x Tensor) { tensor.Gather(s.Into(x), x, 1, swap) }, []float32{2, 1, 4, 3}},
			"scattered":  {func(x Tensor) { tensor.Scatter(s.Into(x), x, 1, swap, x) }, []float32{2, 1, 4, 3}},
			"as source":  {func(x Tensor) { tensor.ScatterAdd(s.Into(x), tensor.Neg(s, x), 1, swap, x) }, []float32{1, -1, 1, -1}},
		} {
			t.Run(name, func(t *testing.T) {
				x := counting(s, 2, 2)
				c.op(x)
				holds(t, s, x, c.want...)
			})
		}
	})
}

func TestOverlapIsSeenAcrossTwoWrapsOfOneSlice(t *testing.T) {
	s, data := open(t, device.CPU), []float32{1, 2, 3, 4}
	tensor.MatMul(s.Into(tensor.Wrap(s, data[2:], 2)), tensor.Wrap(s, data, 2, 2), tensor.Wrap(s, data[1:3]))
	expect.Elements(t, data, 1, 2, 8, 18)
}
