package ref

import (
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/dtype"
)

// The answers are those of tests/kat_vectors in Random123.
func TestPhiloxGivesThePublishedAnswers(t *testing.T) {
	const ones = 0xffffffff
	for _, test := range []struct {
		counter, want [4]uint32
		key           [2]uint32
	}{
		{want: [4]uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
		{counter: [4]uint32{ones, ones, ones, ones}, key: [2]uint32{ones, ones}, want: [4]uint32{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
		{
			counter: [4]uint32{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, key: [2]uint32{0xa4093822, 0x299f31d0},
			want: [4]uint32{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1},
		},
	} {
		if got := Philox(test.counter, test.key); got != test.want {
			t.Errorf("counter %x, key %x: got %x, want %x", test.counter, test.key, got, test.want)
		}
	}
}

func TestRoundStoresAsTheTypeDoes(t *testing.T) {
	for _, test := range []struct {
		dt      dtype.DType
		v, want float64
	}{
		{dtype.F16, 1 + 0x1p-11, 1}, {dtype.F16, 1 + 0x3p-11, 1 + 0x1p-9}, {dtype.F16, 65519, 65504}, {dtype.F16, -65520, math.Inf(-1)},
		{dtype.F16, 0x1p-25, 0}, {dtype.F16, 0x3p-25, 0x1p-23}, {dtype.F16, 1e300, math.Inf(1)},
		{dtype.BF16, 257, 256}, {dtype.BF16, 259, 260}, {dtype.BF16, 0x1.ffp127, math.Inf(1)}, {dtype.BF16, 0x1p-133, 0x1p-133},
		{dtype.F32, 1<<24 + 1, 1 << 24}, {dtype.I8, 200.9, -56}, {dtype.U8, -3.7, 253}, {dtype.U32, -1, 1<<32 - 1},
		{dtype.Bool, 0.25, 1}, {dtype.Bool, math.NaN(), 1},
	} {
		if got := Round(test.dt, test.v); got != test.want {
			t.Errorf("%v as %v is %v, want %v", test.v, test.dt, got, test.want)
		}
	}
}

// Package dtype converts by other means, and is tested on its own.
func TestEveryHalfAgreesWithPackageDtype(t *testing.T) {
	for bits := range uint64(1 << 16) {
		for dt, want := range map[dtype.DType]float32{dtype.F16: dtype.Float16(bits).Float32(), dtype.BF16: dtype.BFloat16(bits).Float32()} {
			got := fromBits(dt, bits)
			if math.IsNaN(got) != math.IsNaN(float64(want)) || !math.IsNaN(got) && (got != float64(want) || toBits(dt, got) != bits) {
				t.Fatalf("%v %#x is %v and back %#x, want %v", dt, bits, got, toBits(dt, got), want)
			}
		}
	}
}

func TestOpsGiveWorkedAnswers(t *testing.T) {
	vector := func(values ...float64) Array { return Array{dtype.F64, []int{len(values)}, values} }
	a, none := vector(1, 2, 3, 4, 5, 6).Reshape(2, 3), Array{}
	level, values := Full(dtype.F64, []int{3, 1}, 0), vector(3, 9, 6).Reshape(3, 1)
	window := Window{Kernel: []int{2}, Stride: []int{2}, Padding: []int{1}, Dilation: []int{2}}
	line := func(values ...float64) Array { return vector(values...).Reshape(1, 1, len(values)) }
	signal, slide := line(1, 2, 3, 4), Slide{window, []int{4}, []int{2}, 1}
	grouped := Slide{Window{[]int{1}, []int{1}, []int{0}, []int{1}}, []int{1}, []int{1}, 2}
	for _, test := range []struct {
		name      string
		got, want Array
	}{
		{"MatMul", MatMul(a, a.Transpose(0, 1)), vector(14, 32, 32, 77).Reshape(2, 2)},
		{"Linear of a vector", Linear(vector(1, 0, -1), a, vector(10, 20)), vector(8, 18)},
		{"Reduce", Reduce(a, Prod, -2), vector(4, 10, 18)},
		{"running sums", Along(a, 0, Running(Sum)), vector(1, 2, 3, 5, 7, 9).Reshape(2, 3)},
		{"ArgMax of NaN", Reduce(vector(9, math.NaN(), math.NaN()), ArgMax), vector(1).Reshape()},
		{"Softmax", Along(vector(0, math.Log(3)), 0, Softmax), vector(0.25, 0.75)},
		{"Norm", Norm(vector(1, 7), vector(2, 4), none, 7, true), vector(-1.5, 3)},
		{"Gather", Gather(a, 1, vector(2, 0).Reshape(2, 1)), vector(3, 4).Reshape(2, 1)},
		{"Scatter", Scatter(vector(1, 1), 0, vector(1, 1), vector(5, 6), false), vector(1, 6)},
		{"Unfold", Unfold(signal, window, 9), vector(9, 2, 2, 4).Reshape(1, 1, 2, 2)},
		{"Fold", Fold(signal.Reshape(1, 1, 2, 2), window, []int{4}), line(0, 5, 0, 4)},
		{"Conv", slide.Conv(signal, line(10, 1), vector(5)), line(7, 29)},
		{"Conv in groups", grouped.Conv(signal.Reshape(1, 4, 1), signal.Reshape(2, 2, 1), none), vector(5, 25).Reshape(1, 2, 1)},
		{"ConvTranspose", slide.ConvTranspose(line(1, 2), line(10, 1), none), line(0, 21, 0, 2)},
		{"ConvWeights", slide.ConvWeights(signal, line(1, 2)), line(4, 10)},
		{"MaxPool, whose padding is not zero", slide.MaxPool(line(9, -2, 9, -1)), line(-2, -1)},
		{"MaxPoolIndex", slide.MaxPoolIndex(signal), line(1, 3)},
		{"MaxPoolAdjoint", slide.MaxPoolAdjoint(line(4, 3, 2, 1), line(5, 6)), line(0, 11, 0, 0)},
		{"AdaptiveAvgPool", AdaptiveAvgPool(signal, []int{3}), line(1.5, 2.5, 3.5)},
		{"Resize", Resize(line(0, 4), []int{4}), line(0, 1, 3, 4)},
		{"ResizeAdjoint", ResizeAdjoint(signal, []int{2}), line(3.25, 6.75)},
		{"DFT", DFT(vector(0, 0, 1, 0, 0, 0, 0, 0).Reshape(4, 2), false), vector(1, 0, 0, -1, -1, 0, 0, 1).Reshape(4, 2)},
		{"causal attention to a cache", Attention{Causal: true}.Apply(level.Slice(0, 0, 2, 1), level, values), vector(6, 6).Reshape(2, 1)},
		{"a causal window", Attention{Causal: true, Window: 2}.Apply(level, level, values), vector(3, 6, 7.5).Reshape(3, 1)},
		{"segments", Attention{Offsets: vector(1, 3)}.Apply(level, level, values), vector(0, 7.5, 7.5).Reshape(3, 1)},
	} {
		near := func(x, y float64) bool { return math.Abs(x-y) < 1e-12 }
		if !slices.Equal(test.got.Shape, test.want.Shape) || !slices.EqualFunc(test.got.Data, test.want.Data, near) {
			t.Errorf("%s: got %v, want %v", test.name, test.got, test.want)
		}
	}
	if got := Order([]float64{2, math.NaN(), 1, 2}, true); !slices.Equal(got, []int{1, 0, 3, 2}) {
		t.Errorf("the descending order is %v", got)
	}
}
