package stress

import (
	"context"
	"testing"

	"github.com/weft/weft/audio"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

type (
	scope = tensor.Scope
	value = tensor.Tensor
)

// elements is the size of the vector that the ops below take their operands from.
const elements = 1 << 26

// shaped views the start of x.
func shaped(s scope, x value, shape ...int) value {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return tensor.Reshape(s, tensor.Slice(s, x, 0, 0, n), shape...)
}

// zeros returns indices that take no memory.
func zeros(s scope, shape ...int) value {
	return tensor.Expand(s, tensor.Zeros(s, dtype.I64), shape...)
}

// coded returns Q8_0 weights of 16384 by 4096.
func coded(s scope) value { return tensor.FromBytes(s, host[:elements/32*34], dtype.Q8_0, 16384, 4096) }

// host holds zeros, as many bytes as the vector has.
var host []byte

// gradient differentiates f at x.
func gradient(s scope, x value, f func(x value) value) {
	tensor.Watch(s, x)
	y := f(x)
	tensor.GradFrom(s, y, tensor.Detach(s, y), x)
}

var (
	none   value
	padded = nn.ConvOptions{Padding: []int{1}}
	pooled = nn.PoolOptions{Kernel: []int{3}, Stride: []int{2}}
	window = tensor.Window{Kernel: []int{3, 3}}
)

// bigOps has each kind of instruction, and for many also a shape with nothing to share among threads but one long axis.
var bigOps = []struct {
	name string
	run  func(s scope, x value)
}{
	{"Upload", func(s scope, _ value) { tensor.From(s, host) }},
	{"Download", func(s scope, x value) { _ = tensor.ReadBytes(s, host, tensor.Scale(s, x, 0)) }}, // the scope has the error
	{"Map", func(s scope, x value) { nn.GELU(s, x) }},
	{"Map,copy", func(s scope, x value) { tensor.Clone(s, x) }},
	{"Map,transposed", func(s scope, x value) { tensor.Clone(s, tensor.Transpose(s, shaped(s, x, 8192, 8192), 0, 1)) }},
	{"Reduce", func(s scope, x value) { tensor.Sum(s, tensor.Expand(s, x, 4, elements)) }},
	{"Reduce,columns", func(s scope, x value) { tensor.Max(s, shaped(s, x, elements/8, 8), 0) }},
	{"ArgReduce", func(s scope, x value) { tensor.ArgMax(s, shaped(s, x, 8192, 8192), 1) }},
	{"ArgReduce,long", func(s scope, x value) { tensor.ArgMax(s, x, 0) }},
	{"Scan", func(s scope, x value) { tensor.CumSum(s, shaped(s, x, 8192, 8192), 1) }},
	{"Scan,long", func(s scope, x value) { tensor.CumSum(s, x, 0) }},
	{"Sort", func(s scope, x value) { tensor.Sort(s, shaped(s, x, 2048, 2048), 1, tensor.SortOptions{}) }},
	{"Sort,long", func(s scope, x value) { tensor.Sort(s, shaped(s, x, 1<<22), 0, tensor.SortOptions{}) }},
	{"TopK", func(s scope, x value) { tensor.TopK(s, shaped(s, x, 8192, 8192), 1, 8) }},
	{"TopK,long", func(s scope, x value) { tensor.TopK(s, x, 0, 8) }},
	{"Gather", func(s scope, x value) { tensor.IndexSelect(s, shaped(s, x, 8192, 8192), 0, zeros(s, 8192)) }},
	{"Gather,long", func(s scope, x value) { tensor.IndexSelect(s, shaped(s, x, 1, elements), 0, zeros(s, 1)) }},
	{"Scatter", func(s scope, x value) {
		tensor.IndexAdd(s, shaped(s, x, 1, 8192), 0, zeros(s, 8192), shaped(s, x, 8192, 8192))
	}},
	{"Scatter,long", func(s scope, x value) { tensor.ScatterAdd(s, shaped(s, x, 8), 0, zeros(s, elements), x) }},
	{"Philox", func(s scope, _ value) { tensor.Normal(s, elements/2) }},
	{"Softmax", func(s scope, x value) { nn.Softmax(s, shaped(s, x, 8192, 8192), 1) }},
	{"Softmax,long", func(s scope, x value) { nn.Softmax(s, x, 0) }},
	{"Norm", func(s scope, x value) { nn.LayerNorm(s, shaped(s, x, 8192, 8192), none, none, 1e-5) }},
	{"Norm,long", func(s scope, x value) { nn.LayerNorm(s, x, none, none, 1e-5) }},
	{"NormAdjoint", func(s scope, x value) {
		gradient(s, shaped(s, x, 8192, 4096), func(x value) value { return nn.LayerNorm(s, x, none, none, 1e-5) })
	}},
	{"RoPE", func(s scope, x value) {
		nn.RoPE(s, shaped(s, x, elements/128, 128), shaped(s, x, elements/128, 64), shaped(s, x, elements/128, 64), nn.RoPEOptions{})
	}},
	{"FFT", func(s scope, x value) { tensor.FFT(s, shaped(s, x, 8192, 2048, 2)) }},
	{"FFT,long", func(s scope, x value) { tensor.FFT(s, shaped(s, x, 1<<22, 2)) }},
	{"Spectrum", func(s scope, x value) { audio.STFT(s, shaped(s, x, 1, 1<<23), 512, audio.STFTOptions{}) }},
	{"MatMul", func(s scope, x value) { tensor.MatMul(s, shaped(s, x, 2048, 4096), shaped(s, x, 4096, 2048)) }},
	{"MatMul,deep", func(s scope, x value) { tensor.MatMul(s, shaped(s, x, 64, elements/64), shaped(s, x, elements/64, 64)) }},
	{"MatMul,dot", func(s scope, x value) { tensor.MatMul(s, x, x) }},
	{"Linear,packed", func(s scope, x value) {
		nn.Linear(s, shaped(s, x, 128, 4096), tensor.Pack(s, shaped(s, x, 16384, 4096)), none)
	}},
	{"Linear,plain", func(s scope, x value) { nn.Linear(s, shaped(s, x, 1024, 4096), shaped(s, x, 4096, 4096), none) }},
	{"Linear,int8", func(s scope, x value) {
		nn.Linear(s, shaped(s, x, 2048, 4096), tensor.PackFor(s, shaped(s, x, 4096, 4096), dtype.I8), none)
	}},
	{"Linear,coded", func(s scope, x value) { nn.Linear(s, shaped(s, x, 256, 4096), tensor.Pack(s, coded(s)), none) }},
	{"Linear,coded,tall", func(s scope, x value) {
		nn.Linear(s, shaped(s, x, 4096, 4096), tensor.Pack(s, tensor.Slice(s, coded(s), 0, 0, 1024)), none)
	}},
	{"Unpack", func(s scope, x value) { tensor.Neg(s, tensor.Pack(s, shaped(s, x, 8192, 4096))) }},
	{"Dequantise", func(s scope, _ value) { tensor.Cast(s, coded(s), dtype.F32) }},
	{"Attention", func(s scope, x value) {
		q := shaped(s, x, 1, 8192, 128)
		nn.Attention(s, q, q, q, nn.AttentionOptions{})
	}},
	{"Attention,long", func(s scope, x value) {
		k := shaped(s, x, 1, elements/128, 128)
		nn.Attention(s, shaped(s, x, 1, 64, 128), k, k, nn.AttentionOptions{})
	}},
	{"AttentionAdjoint", func(s scope, x value) {
		gradient(s, shaped(s, x, 1, 4096, 128), func(q value) value { return nn.Attention(s, q, q, q, nn.AttentionOptions{}) })
	}},
	{"Conv", func(s scope, x value) {
		nn.Conv(s, shaped(s, x, 1, 32, 1024, 1024), shaped(s, x, 32, 32, 3, 3), none, padded)
	}},
	{"ConvTranspose", func(s scope, x value) {
		nn.ConvTranspose(s, shaped(s, x, 1, 32, 1024, 1024), shaped(s, x, 32, 32, 3, 3), none, padded)
	}},
	{"ConvWeights", func(s scope, x value) {
		gradient(s, tensor.Clone(s, shaped(s, x, 32, 32, 3, 3)), func(w value) value { return nn.Conv(s, shaped(s, x, 1, 32, 1024, 512), w, none, padded) })
	}},
	{"MaxPool", func(s scope, x value) { nn.MaxPool(s, shaped(s, x, 1, 16, 2048, 2048), pooled) }},
	{"MaxPoolWithIndices", func(s scope, x value) { nn.MaxPoolWithIndices(s, shaped(s, x, 1, 16, 2048, 2048), pooled) }},
	{"MaxPoolAdjoint", func(s scope, x value) {
		gradient(s, shaped(s, x, 1, 16, 1024, 1024), func(x value) value { return nn.MaxPool(s, x, pooled) })
	}},
	{"Resample", func(s scope, x value) {
		nn.Resize(s, shaped(s, x, 1, 1, 4096, 4096), nn.ResizeOptions{Scale: []float64{2}, Mode: nn.ResizeCubic})
	}},
	{"Unfold", func(s scope, x value) { tensor.Unfold(s, shaped(s, x, 1, 1, 2048, 2048), window) }},
	{"Fold", func(s scope, x value) { tensor.Fold(s, shaped(s, x, 1, 1, 3, 3, 2046, 2046), window, 2048, 2048) }},
}

// BenchmarkOps reports the latencies of big ops. One iteration, by -benchtime 1x, is enough.
func BenchmarkOps(b *testing.B) {
	s := tensor.NewScope(tensor.WithSeed(1))
	defer s.Close()
	x := tensor.Uniform(s, elements)
	host = make([]byte, 4*elements)
	expect.NoError(b, s.Sync())
	for _, op := range bigOps {
		b.Run(op.name, func(b *testing.B) {
			latency(b, func(ctx context.Context) error {
				s := tensor.NewScope(tensor.WithContext(ctx))
				op.run(s, x)
				return s.Close()
			})
		})
	}
}
