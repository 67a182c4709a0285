package tensor_test

import (
	"math"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func TestViewsShareMemoryWhereStridesAllow(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		x := counting(s, 2, 3)
		transposed := tensor.Transpose(s, x, -1, 0)
		cases := map[string]struct {
			y     Tensor
			shape []int
			want  []float32 // once x is negated; a copy stays positive
		}{
			"reshape":            {tensor.Reshape(s, x, -1, 2), []int{3, 2}, []float32{-1, -2, -3, -4, -5, -6}},
			"reshape by strides": {tensor.Reshape(s, transposed, 3, 1, 2), []int{3, 1, 2}, []float32{-1, -4, -2, -5, -3, -6}},
			"reshape by copying": {tensor.Reshape(s, transposed, 6), []int{6}, []float32{1, 4, 2, 5, 3, 6}},
			"expand":             {tensor.Expand(s, tensor.Slice(s, x, 1, 0, 1), -1, 2), []int{2, 2}, []float32{-1, -1, -4, -4}},
			"permute":            {tensor.Permute(s, tensor.Unsqueeze(s, x, 0), -1, 0, 1), []int{3, 1, 2}, []float32{-1, -4, -2, -5, -3, -6}},
			"slice from the end": {tensor.Slice(s, x, -1, -2, -1), []int{2, 1}, []float32{-2, -5}},
			"step":               {tensor.SliceStep(s, x, 1, 0, 3, 2), []int{2, 2}, []float32{-1, -3, -4, -6}},
			"huge step":          {tensor.SliceStep(s, x, 0, 1, 2, math.MaxInt), []int{1, 3}, []float32{-4, -5, -6}},
			"scalar":             {tensor.Select(s, tensor.Select(s, x, 0, -1), 0, 0), nil, []float32{-4}},
			"squeeze":            {tensor.Squeeze(s, tensor.Slice(s, x, 0, 1, 2)), []int{3}, []float32{-4, -5, -6}},
			"empty":              {tensor.Slice(s, x, 0, 2, 2), []int{0, 3}, nil},
			"contiguous":         {tensor.Contiguous(s, x), []int{2, 3}, []float32{-1, -2, -3, -4, -5, -6}},
			"to its own device":  {tensor.To(s, x, s.Device()), []int{2, 3}, []float32{-1, -2, -3, -4, -5, -6}},
			"clone":              {tensor.Clone(s, x), []int{2, 3}, []float32{1, 2, 3, 4, 5, 6}},
			"with a destination": {tensor.Select(s.Into(vector(s, 0, 0)), x, 1, 1), []int{2}, []float32{2, 5}},
		}
		tensor.Neg(s.Into(x), x)
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				expect.Elements(t, c.y.Shape(), c.shape...)
				holds(t, s, c.y, c.want...)
			})
		}
	})
}

func TestChangingAShapeLeavesTheTensorAlone(t *testing.T) {
	x := counting(open(t, device.CPU), 2, 3)
	x.Shape()[0], x.Strides()[0] = 9, 9
	expect.Elements(t, append(x.Shape(), x.Strides()...), 2, 3, 3, 1)
}

func TestEmptyTensorsOfEveryDTypeAreLegal(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		for _, dt := range dtype.All() {
			for _, shape := range [][]int{{0}, {3, 0}, {0, dt.BlockLen()}} {
				x := tensor.FromBytes(s, nil, dt, shape...)
				holds(t, s, tensor.Cast(s, tensor.Clone(s, tensor.Transpose(s, x, 0, 0)), dtype.F32))
			}
		}
	})
}

func TestATensorViewsAGoSlice(t *testing.T) {
	s, data := open(t, device.CPU), []float32{1, 2}
	x := tensor.Wrap(s, data)
	data[0] = 5
	tensor.Neg(s.Into(x), x)
	exposed, err := tensor.Data[float32](s, tensor.Slice(s, x, 0, 1, 2))
	expect.NoError(t, err)
	expect.Elements(t, data, -5, -2)
	expect.Equal(t, "the exposed element", &exposed[0], &data[1])
}

func TestATensorViewsABuffer(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		b, err := device.NewBuffer[float32](s.Device(), 3, device.BufferOptions{})
		expect.NoError(t, err)
		tail, err := b.Slice(1, 3)
		expect.NoError(t, err)
		view, got := tensor.FromBuffer(s, tail), make([]float32, 3)
		tensor.AddScalar(s.Into(view), view, 4)
		expect.NoError(t, b.Read(got))
		expect.Elements(t, got, 0, 4, 4)
		b.Free()
		holds(t, s, view, 4, 4)
		fails(t, s, tensor.FromBuffer(s, b), tensor.ErrFreed)
	})
}

func TestAPackedWeightIsASnapshotThatAnyOpAccepts(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		for _, dt := range []dtype.DType{dtype.F32, dtype.F16, dtype.BF16} {
			w, x := tensor.Cast(s, counting(s, 3, 2), dt), vector(s, 1, 10)
			packed := tensor.Pack(s, w)
			holds(t, s, nn.Linear(s, x, w, Tensor{}), 21, 43, 65)
			tensor.Neg(s.Into(w), w)
			holds(t, s, nn.Linear(s, x, w, Tensor{}), -21, -43, -65) // an unpacked weight is never stale
			tensor.Free(w)
			holds(t, s, nn.Linear(s, x, packed, Tensor{}), 21, 43, 65)
			holds(t, s, tensor.MatMul(s, x, tensor.Transpose(s, packed, 0, 1)), 21, 43, 65)
			holds(t, s, tensor.MatMul(s, vector(s, 1, 1, 1), packed), 9, 12)
			holds(t, s, nn.Linear(s, x, tensor.Slice(s, packed, 0, 1, 3), Tensor{}), 43, 65)
			holds(t, s, nn.Linear(s, vector(s, 1, 1, 1), tensor.Reshape(s, packed, 2, 3), Tensor{}), 6, 15)
			holds(t, s, nn.Embedding(s, tensor.From(s, []int32{2}), packed), 5, 6)
			holds(t, s, tensor.Pack(s, packed), 1, 2, 3, 4, 5, 6)
		}
		fails(t, s, tensor.Pack(s, vector(s, 1)), tensor.ErrShape, "two axes")
	})
}

func TestQuantisedWeightsAreViewedByWholeBlocks(t *testing.T) {
	onEach(t, func(t *testing.T, s Scope) {
		w, ones := quantised(s, 3), tensor.Ones(s, dtype.F32, 32)
		sums := func(w Tensor) Tensor { return tensor.Sum(s, tensor.Cast(s, w, dtype.F32), -1) }
		holds(t, s, sums(tensor.SliceStep(s, w, 0, 0, 3, 2)), 496, 560)
		holds(t, s, sums(tensor.Concat(s, 0, tensor.Slice(s, w, 0, 2, 3), w)), 560, 496, 528, 560)
		holds(t, s, sums(nn.Embedding(s, tensor.From(s, []int64{1}), tensor.Pack(s, w))), 528)
		holds(t, s, tensor.MatMul(s, ones, tensor.Transpose(s, w, 0, 1)), 496, 528, 560)
	})
}

// Only the touched pages of the memory are ever backed. Package backendtest has
// the ops that scan all of it.
func TestIndicesAreNotLimitedTo32Bits(t *testing.T) {
	if testing.Short() || expect.Race {
		t.Skip("takes gigabytes of address space, and the race detector shadows it")
	}
	for _, n := range []int{1<<31 + 8, 1<<32 + 8} {
		s := open(t, device.CPU)
		b, err := device.NewBuffer[uint8](device.CPU, n, device.BufferOptions{Dirty: true})
		if err != nil {
			t.Skip(err)
		}
		x := tensor.FromBuffer(s, b)
		b.Free()
		tensor.Full(s.Into(tensor.Slice(s, x, 0, -2, n)), dtype.U8, 7, 2)
		tensor.Zeros(s.Into(tensor.Slice(s, x, 0, -2, -1)), dtype.U8, 1)
		tensor.Ones(s.Into(tensor.Slice(s, x, 0, 7, 8)), dtype.U8, 1) // where the last index would wrap to
		holds(t, s, tensor.Cast(s, tensor.SliceStep(s, x, 0, 7, n, n-8), dtype.F32), 1, 7)
		holds(t, s, tensor.Cast(s, tensor.IndexSelect(s, x, 0, tensor.From(s, []int{n - 1, n - 2})), dtype.F32), 7, 0)
		expect.NoError(t, s.Close())
	}
}

func TestElementwiseResultsLieAsTheirOperandsDo(t *testing.T) {
	s := open(t, device.CPU)
	turned, row := tensor.Transpose(s, counting(s, 3, 2), 0, 1), counting(s, 3)
	for name, test := range map[string]struct {
		y       tensor.Tensor
		strides []int
	}{
		"one operand":          {tensor.Neg(s, turned), []int{1, 2}},
		"a broadcast one too":  {tensor.Add(s, row, turned), []int{1, 2}},
		"operands that differ": {tensor.Add(s, turned, counting(s, 2, 3)), []int{3, 1}},
		"one with gaps":        {tensor.Neg(s, tensor.Slice(s, tensor.Transpose(s, counting(s, 3, 5), 0, 1), 0, 1, 3)), []int{1, 2}},
		"a clone":              {tensor.Clone(s, turned), []int{3, 1}},
	} {
		t.Run(name, func(t *testing.T) { expect.Elements(t, test.y.Strides(), test.strides...) })
	}
}

func TestASmallTransposedOperandIsBroadcastOverALargeResult(t *testing.T) {
	const planes, rows, columns = 40, 21, 23
	s := open(t, device.CPU)
	y := tensor.Add(s, tensor.Zeros(s, dtype.F32, planes, 1, 1), tensor.Transpose(s, counting(s, columns, rows), 0, 1))
	expect.Elements(t, y.Shape(), planes, rows, columns)
	for at, got := range read(t, s, y) {
		if want := float32(1 + at%columns*rows + at/columns%rows); got != want {
			t.Fatalf("element %d is %v, want %v", at, got, want)
		}
	}
}
