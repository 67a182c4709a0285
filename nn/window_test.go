package nn_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

type windowOp int

const (
	conv windowOp = iota
	packedConv
	convTranspose
	maxPool
	maxPoolIndex
	avgPool
	unfold
	windowOps
)

// A windowTrial is an op on images with so many channels in and out of each group.
type windowTrial struct {
	op                                      windowOp
	images, groups, in, out                 int
	size, kernel, stride, padding, dilation []int
	channelsLast, spoilt                    bool
}

// run returns the op's result and its gradients.
func (w *windowTrial) run(t *testing.T, opts ...tensor.Option) (parts [][]float32) {
	s := tensor.NewScope(append(opts, tensor.WithSeed(1))...)
	defer s.Close()
	image := func(shape []int) tensor.Tensor {
		x := tensor.Normal(s, shape...)
		if !w.channelsLast || len(shape) > 2+len(w.size) {
			return x
		}
		last := tensor.Clone(s, tensor.Permute(s, x, append([]int{0, 2, 3, 4}[:len(shape)-1], 1)...))
		return tensor.Permute(s, last, []int{0, -1, 1, 2, 3}[:len(shape)]...)
	}
	x, shape := image(append([]int{w.images, w.groups * w.in}, w.size...)), []int{w.groups * w.out, w.in}
	if w.spoilt {
		pixel := tensor.Slice(s, tensor.Slice(s, tensor.Slice(s, x, 1, 0, 1), 2, 5, 6), 3, 5, 6)
		tensor.Full(s.Into(pixel), dtype.F32, math.Inf(1), pixel.Shape()...)
	}
	if w.op == convTranspose {
		shape = []int{w.groups * w.in, w.out}
	}
	weights, bias := tensor.Normal(s, append(shape, w.kernel...)...), tensor.Normal(s, w.groups*w.out)
	operands := []tensor.Tensor{x, weights, bias}
	if w.op == packedConv {
		weights, operands = tensor.Pack(s, weights), operands[:1]
	}
	tensor.Watch(s, operands...)
	var y tensor.Tensor
	options := nn.ConvOptions{Stride: w.stride, Padding: w.padding, Dilation: w.dilation, Groups: w.groups}
	pool := nn.PoolOptions{Kernel: w.kernel, Stride: w.stride, Padding: w.padding, Dilation: w.dilation, Ceil: w.images > 1}
	switch w.op {
	case convTranspose:
		y = nn.ConvTranspose(s, x, weights, bias, options)
	case maxPool:
		y = nn.MaxPool(s, x, pool)
	case maxPoolIndex:
		greatest, indices := nn.MaxPoolWithIndices(s, x, pool)
		y = tensor.Add(s, greatest, tensor.Cast(s, indices, dtype.F32))
	case avgPool:
		y = nn.AvgPool(s, x, pool)
	case unfold:
		y = tensor.Unfold(s, x, tensor.Window{Kernel: w.kernel, Stride: w.stride, Padding: w.padding, Dilation: w.dilation})
	default:
		y = nn.Conv(s, x, weights, bias, options)
	}
	for _, part := range append(tensor.GradFrom(s, y, image(y.Shape()), operands...), y) {
		values, err := tensor.Read[float32](s, part)
		if err != nil {
			t.Fatalf("%+v: %v", *w, err)
		}
		parts = append(parts, values)
	}
	return parts
}

// check compares the op with its composite, to within a small part of a typical element.
func (w *windowTrial) check(t *testing.T) [][]float32 {
	fused := w.run(t)
	for i, want := range w.run(t, tensor.WithoutFusion()) {
		squares := 0.0
		for _, v := range want {
			if !math.IsInf(float64(v), 0) {
				squares += float64(v) * float64(v)
			}
		}
		tolerance := 1e-4 * (1 + math.Sqrt(squares/float64(len(want))))
		if !slices.EqualFunc(fused[i], want, func(a, b float32) bool { return a == b || math.Abs(float64(a-b)) < tolerance }) {
			t.Errorf("%+v: part %d differs from the composite's", *w, i)
		}
	}
	return fused
}

func randomWindowTrial(seed uint64) windowTrial {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...int) int { return choices[random.IntN(len(choices))] }
	w := windowTrial{
		op: windowOp(random.IntN(int(windowOps))), images: pick(1, 3), channelsLast: pick(0, 1) == 0,
		groups: pick(1, 1, 1, 2, 16, 19), in: pick(1, 1, 3, 8, 16), out: pick(1, 1, 2, 16, 40),
	}
	for range pick(1, 2, 2, 3) {
		k, dilation := pick(1, 2, 3), pick(1, 1, 2)
		w.size, w.kernel = append(w.size, (k-1)*dilation+pick(1, 2, 4)), append(w.kernel, k)
		w.stride, w.padding, w.dilation = append(w.stride, pick(1, 1, 2, 3)), append(w.padding, random.IntN(k)/2), append(w.dilation, dilation)
	}
	return w
}

func TestFusedWindowsAndTheirGradientsMatchTheComposites(t *testing.T) {
	for seed := range uint64(expect.Amount(400)) {
		w := randomWindowTrial(seed)
		w.check(t)
	}
}

// These are large enough to be cut into boxes, and each takes another path.
func TestLargeWindowsMatchTheCompositesOnAnyNumberOfThreads(t *testing.T) {
	type n = []int
	one, two, three := n{1}, n{2}, n{3, 3}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, w := range map[string]windowTrial{
		"Winograd, sharing the weights": {conv, 2, 1, 16, 24, n{23, 30}, three, one, one, one, false, false},
		"Winograd, sharing the image":   {packedConv, 1, 1, 70, 80, n{12, 15}, three, one, one, one, true, false},
		"Winograd, three axes":          {convTranspose, 1, 1, 32, 32, n{3, 8, 8}, n{2, 3, 3}, one, n{0, 1, 1}, one, true, false},
		"Winograd, with an infinity":    {conv, 1, 1, 32, 32, n{16, 16}, three, one, one, one, true, true},
		"strided":                       {conv, 2, 1, 24, 70, n{35, 33}, three, two, one, one, false, false},
		"transposed":                    {convTranspose, 1, 1, 70, 40, n{18, 17}, n{4, 4}, two, one, one, false, false},
		"wide groups":                   {packedConv, 1, 2, 8, 64, n{300}, n{3}, one, one, one, true, false},
		"narrow groups":                 {conv, 1, 35, 2, 3, n{20, 21}, three, one, one, one, true, false},
		"depthwise in place":            {conv, 1, 277, 1, 1, n{30, 31}, three, one, one, one, true, false},
		"depthwise planes":              {conv, 2, 40, 1, 1, n{40, 41}, three, two, one, one, false, false},
		"few channels":                  {conv, 1, 1, 5, 2, n{70, 129}, three, n{1, 3}, one, one, false, false},
		"a long filter":                 {conv, 1, 1, 1, 1, n{1900}, n{1100}, one, n{0}, one, false, false},
		"padded as a whole":             {conv, 1, 1, 130, 16, n{20, 20}, three, one, n{24}, n{24}, true, false},
		"pooling lines":                 {maxPoolIndex, 1, 1, 2, 1, n{130, 260}, three, two, one, one, false, false},
		"pooling channels":              {maxPoolIndex, 2, 1, 48, 1, n{50, 51}, three, two, one, one, true, false},
		"pooling with prefetching":      {avgPool, 1, 1, 72, 1, n{60, 62}, three, two, one, one, true, false},
		"pooling a long window":         {maxPool, 1, 1, 16, 1, n{2300}, n{1100}, n{600}, n{0}, one, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			runtime.GOMAXPROCS(1)
			want := w.check(t)
			runtime.GOMAXPROCS(7)
			if !slices.EqualFunc(w.run(t), want, slices.Equal) {
				t.Error("7 threads give other bits than one")
			}
		})
	}
}

// Left alone, the convolution would take hours.
func TestALongConvolutionCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	s := tensor.NewScope(tensor.WithDevice(device.CPU), tensor.WithContext(ctx))
	defer s.Close()
	x, w := tensor.Expand(s, tensor.Ones(s, dtype.F32), 1<<22, 64, 32, 32), tensor.Expand(s, tensor.Ones(s, dtype.F32), 1<<22, 64, 28, 28)
	window := expect.Must(backend.NewSliding([]int{5, 5}, nil, nil, nil))
	expect.NoError(t, window.Fit([]int{32, 32}, window.Padding))
	if tensor.Fuse(s, backend.Params{Op: backend.ConvWeights, Sliding: window}, x, w); !errors.Is(s.Err(), context.DeadlineExceeded) {
		t.Errorf("got %v", s.Err())
	}
}
