package nn_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func ExampleConv() {
	s := tensor.NewScope()
	defer s.Close()
	x := tensor.From(s, []float32{1, 2, 4, 8}, 1, 1, 4)
	difference := tensor.From(s, []float32{-1, 1}, 1, 1, 2)
	causal := nn.ConvOptions{Padding: []int{1}, PaddingAfter: []int{0}}
	fmt.Println(tensor.Read[float32](s, nn.Conv(s, x, difference, tensor.Tensor{}, causal)))
	// Output: [1 1 2 4] <nil>
}

func ExampleMaxPoolWithIndices() {
	s := tensor.NewScope()
	defer s.Close()
	x, pairs := tensor.From(s, []float32{3, 1, 4, 5, 9}, 1, 1, 5), nn.PoolOptions{Kernel: []int{2}, Ceil: true}
	y, indices := nn.MaxPoolWithIndices(s, x, pairs)
	fmt.Println(tensor.Read[float32](s, y))
	fmt.Println(tensor.Read[int64](s, indices))
	// Output:
	// [3 5 9] <nil>
	// [0 3 4] <nil>
}

func TestWindowOpsNameTheRuleThatIsBroken(t *testing.T) {
	s := tensor.NewScope()
	defer s.Close()
	ones := func(shape ...int) tensor.Tensor { return tensor.Ones(s, dtype.F32, shape...) }
	type options = nn.ConvOptions
	conv := func(w tensor.Tensor, opts options) { nn.Conv(s, ones(2, 4, 5, 5), w, tensor.Tensor{}, opts) }
	transpose := func(w tensor.Tensor, opts options) { nn.ConvTranspose(s, ones(2, 4, 5, 5), w, tensor.Tensor{}, opts) }
	for _, tt := range []struct {
		kind error
		rule string
		call func()
	}{
		{tensor.ErrShape, "one rank", func() { conv(ones(6, 4, 3), options{}) }},
		{tensor.ErrShape, "[out in/groups kernel...]", func() { conv(ones(6, 3, 3, 3), options{}) }},
		{tensor.ErrShape, "divide into 4 groups", func() { conv(ones(6, 1, 3, 3), options{Groups: 4}) }},
		{tensor.ErrShape, "is larger than [5 5]", func() { conv(ones(6, 4, 3, 3), options{Dilation: []int{3}}) }},
		{tensor.ErrShape, "the bias must be [6]", func() { nn.Conv(s, ones(1, 4, 5), ones(6, 4, 1), ones(4), options{}) }},
		{tensor.ErrDType, "dtypes differ", func() { conv(tensor.Ones(s, dtype.I8, 6, 4, 3, 3), options{}) }},
		{tensor.ErrArgument, "the stride [0]", func() { conv(ones(6, 4, 3, 3), options{Stride: []int{0}}) }},
		{tensor.ErrArgument, "1 or 2 values", func() { conv(ones(6, 4, 3, 3), options{Padding: []int{1, 1, 1}}) }},
		{tensor.ErrArgument, "groups is negative", func() { conv(ones(6, 4, 3, 3), options{Groups: -1}) }},
		{tensor.ErrArgument, "Then, which is nil", func() { conv(ones(6, 4, 3, 3), options{With: []tensor.Tensor{ones(1)}}) }},
		{tensor.ErrArgument, "With holds the zero", func() { conv(ones(6, 4, 3, 3), options{Then: nn.ReLUFormula, With: make([]tensor.Tensor, 1)}) }},
		{tensor.ErrArgument, "only a transposed", func() { conv(ones(6, 4, 3, 3), options{OutputPadding: []int{1}}) }},
		{tensor.ErrOutOfMemory, "out of memory", func() { conv(ones(6, 4, 3, 3), options{Padding: []int{1 << 30}}) }},
		{tensor.ErrShape, "[in out/groups kernel...]", func() { transpose(ones(6, 4, 3, 3), options{}) }},
		{tensor.ErrShape, "gives no result", func() { transpose(ones(4, 6, 3, 3), options{Padding: []int{4}}) }},
		{tensor.ErrShape, "groups", func() { transpose(ones(4, 6, 3, 3), options{Groups: math.MaxInt}) }},
		{tensor.ErrArgument, "less than the stride", func() { transpose(ones(4, 6, 3, 3), options{OutputPadding: []int{1}}) }},
		{tensor.ErrArgument, "must give a kernel", func() { nn.MaxPool(s, ones(1, 1, 4), nn.PoolOptions{}) }},
		{tensor.ErrShape, "of rank 3 to 5", func() { nn.AvgPool(s, ones(4, 4), nn.PoolOptions{Kernel: []int{2}}) }},
		{tensor.ErrDType, "floating", func() { nn.MaxPoolWithIndices(s, tensor.Ones(s, dtype.I32, 1, 1, 4), nn.PoolOptions{Kernel: []int{2}}) }},
		{tensor.ErrArgument, "the size [0]", func() { nn.AdaptiveAvgPool(s, ones(1, 1, 4), 0) }},
		{tensor.ErrShape, "from 1 to 2^24", func() { nn.AdaptiveAvgPool(s, ones(1, 1, 4), 1<<30) }},
	} {
		tt.call()
		expect.Error(t, s.Err(), tt.kind, tt.rule)
		s.Reset()
	}
}

func TestAWindowOpsResultLiesInMemoryAsItsInputDoes(t *testing.T) {
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	defer s.Close()
	w, halve := tensor.Normal(s, 3, 3, 2, 2), nn.PoolOptions{Kernel: []int{2}}
	for _, x := range []tensor.Tensor{tensor.Normal(s, 2, 3, 4, 4), tensor.Permute(s, tensor.Normal(s, 2, 4, 4, 3), 0, 3, 1, 2)} {
		for i, y := range []tensor.Tensor{
			nn.Conv(s, x, w, tensor.Tensor{}, nn.ConvOptions{}), nn.ConvTranspose(s, x, w, tensor.Tensor{}, nn.ConvOptions{}),
			nn.MaxPool(s, x, halve), nn.AvgPool(s, x, halve),
		} {
			if s.Err() != nil || (slices.Index(y.Strides(), 1) == 1) != (x.Strides()[1] == 1) {
				t.Errorf("op %d: strides %v gave %v, and error %v", i, x.Strides(), y.Strides(), s.Err())
			}
		}
	}
}
