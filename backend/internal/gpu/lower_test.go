package gpu_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// The shapes here are chosen to take each path of the lowering. The conformance suite has the breadth.

const f32, f16, bf16, i32, i64 = dtype.F32, dtype.F16, dtype.BF16, dtype.I32, dtype.I64

type (
	scope  = tensor.Scope
	result = tensor.Tensor
)

var none tensor.Tensor

func TestCopiesMatchTheCPU(t *testing.T) {
	compare(t, []comparison{
		{"transposed in squares", 0, func(m *maker, s scope) result {
			return tensor.Clone(s, tensor.Permute(s, m.normal(f16, 3, 45, 2, 70), 0, 3, 2, 1))
		}},
		{"rows widened", 0, func(m *maker, s scope) result {
			return tensor.Clone(s, tensor.Slice(s, m.below(99, dtype.U8, 50, 64), 1, 16, 48))
		}},
		{"rows misaligned", 0, func(m *maker, s scope) result {
			return tensor.Clone(s, tensor.Slice(s, m.normal(bf16, 50, 64), 1, 1, 33))
		}},
		{"broadcast", 0, func(m *maker, s scope) result { return tensor.Add(s, m.normal(f16, 7, 1, 37), m.normal(f16, 5, 1)) }},
		{"masked", 0, func(m *maker, s scope) result {
			return tensor.Where(s, m.below(2, dtype.Bool, 9, 43), m.normal(f32, 9, 43), m.columns(f32, 9, 43))
		}},
		{"embedding", 0, func(m *maker, s scope) result { return nn.Embedding(s, m.below(40, i64, 3, 9), m.normal(f16, 40, 24)) }},
		{"gather", 0, func(m *maker, s scope) result {
			return tensor.Gather(s, m.columns(f32, 30, 7), 0, m.below(30, i32, 90, 7))
		}},
		{"few updates", 0, func(m *maker, s scope) result {
			return tensor.Scatter(s, m.normal(f32, 9, 6), 1, m.below(6, i64, 9, 20), m.normal(f32, 9, 20))
		}},
		{"sorted updates", 0, func(m *maker, s scope) result {
			return tensor.Scatter(s, m.normal(bf16, 50, 3), 0, m.below(50, i32, 200, 3), m.normal(bf16, 200, 3))
		}},
		{"sorted sums, one index for a row", 0, func(m *maker, s scope) result {
			return tensor.ScatterAdd(s, m.below(9, i64, 50, 5), 0, tensor.Expand(s, m.below(50, i64, 1500, 1), 1500, 5), m.below(99, i64, 1500, 5))
		}},
		{"unfold and fold", 1e-5, func(m *maker, s scope) result {
			w := tensor.Window{Kernel: []int{3, 2}, Stride: []int{2, 1}, Padding: []int{1, 2}, Dilation: []int{1, 3}, Fill: 7}
			return tensor.Fold(s, tensor.Unfold(s, m.normal(f32, 2, 3, 9, 8), w), w, 9, 8)
		}},
	})
}

func TestRowKernelsMatchTheCPU(t *testing.T) {
	var all []comparison
	for _, shape := range [][3]int{{300, 5, 1}, {9, 777, 1}, {2, 5000, 1}, {1, 150001, 1}, {5000, 3, 0}, {700, 70, 0}, {3, 300, 0}} {
		rows, columns, axis := shape[0], shape[1], shape[2]
		for _, c := range []comparison{
			{"mean", 1e-6, func(m *maker, s scope) result { return tensor.Mean(s, m.normal(f32, rows, columns), axis) }},
			{"max", 0, func(m *maker, s scope) result { return tensor.Max(s, m.normal(bf16, rows, columns), axis) }},
			{"sum", 0, func(m *maker, s scope) result { return tensor.Sum(s, m.below(1<<30, i32, rows, columns), axis) }},
			{"argmax", 0, func(m *maker, s scope) result { return tensor.ArgMax(s, m.below(9000, f16, rows, columns), axis) }},
			{"argmin", 0, func(m *maker, s scope) result { return tensor.ArgMin(s, m.below(9000, i64, rows, columns), axis) }},
			{"cumsum", 0, func(m *maker, s scope) result { return tensor.CumSum(s, m.below(9, f32, rows, columns), axis) }},
			{"integer cumsum", 0, func(m *maker, s scope) result { return tensor.CumSum(s, m.below(1<<30, i64, rows, columns), axis) }},
			{"softmax", 1e-8, func(m *maker, s scope) result { return nn.Softmax(s, m.normal(f32, rows, columns), axis) }},
			{"log softmax", 0, func(m *maker, s scope) result { return nn.LogSoftmax(s, m.normal(f16, rows, columns), axis) }},
			{"layer norm", 1e-5, func(m *maker, s scope) result {
				return nn.LayerNorm(s, m.normal(f32, rows, columns), m.normal(f32, columns), m.normal(f32, columns), 1e-5)
			}},
			{"sort", 0, func(m *maker, s scope) result {
				x := m.normal(f16, rows, min(columns, 5000))
				values, positions := tensor.Sort(s, x, axis, tensor.SortOptions{Descending: rows%2 == 0})
				return tensor.Concat(s, 0, tensor.Cast(s, values, f32), tensor.Cast(s, positions, f32))
			}},
		} {
			c.name = fmt.Sprintf("%s of %dx%d along %d", c.name, rows, columns, axis)
			all = append(all, c)
		}
	}
	for _, n := range []int{1, 8, 1024, 8192} {
		all = append(all, comparison{fmt.Sprint("fft of ", n), 2e-6 * math.Sqrt(float64(n)), func(m *maker, s scope) result { return tensor.FFT(s, m.normal(f32, 3, n, 2)) }})
	}
	compare(t, append(all,
		comparison{"products, some of zero", 0, func(m *maker, s scope) result { return tensor.Prod(s, m.below(30, f32, 40, 20), 1) }},
		comparison{"axes apart", 1e-6, func(m *maker, s scope) result { return tensor.Mean(s, m.normal(f32, 4, 3, 50, 2, 6), 0, 2, 4) }},
		comparison{"uniform", 0, func(_ *maker, s scope) result { return tensor.Uniform(s, 3, 333) }},
		comparison{"more blocks than a row of the grid", 0, func(_ *maker, s scope) result {
			const n = (gpu.MaxGrid + 2) * gpu.Threads
			return tensor.SliceStep(s, tensor.Uniform(s, n), 0, 0, n, 251)
		}},
	))
}

func TestProductsMatchTheCPU(t *testing.T) {
	residual := formula.New("residual", formula.Arg(0).GELU().Add(formula.Arg(1)))
	general := formula.New("general", formula.Arg(1).Sub(formula.Arg(0).Tanh()))
	var all []comparison
	for _, shape := range [][3]int{{1, 70, 300}, {8, 3, 40000}, {50, 2, 33}, {70, 65, 37}, {20, 24, 2100}, {1409, 1410, 17}} {
		rows, columns, depth := shape[0], shape[1], shape[2]
		tolerance := 1e-5 * math.Sqrt(float64(depth))
		for _, c := range []comparison{
			{"matmul", tolerance, func(m *maker, s scope) result {
				return tensor.MatMul(s, m.normal(f32, rows, depth), m.normal(bf16, depth, columns))
			}},
			{"transposed", tolerance, func(m *maker, s scope) result {
				return tensor.MatMul(s, m.columns(f16, rows, depth), m.columns(f16, depth, columns))
			}},
			{"short epilogue", tolerance, func(m *maker, s scope) result {
				return nn.LinearMap(s, m.normal(f32, rows, depth), m.normal(f16, columns, depth), m.normal(f32, columns), residual, m.normal(f32, rows, columns))
			}},
			{"long epilogue", tolerance, func(m *maker, s scope) result {
				return nn.LinearMap(s, m.normal(bf16, rows, depth), m.normal(bf16, columns, depth), none, general, m.normal(bf16, rows, columns))
			}},
		} {
			c.name = fmt.Sprintf("%s %dx%dx%d", c.name, rows, columns, depth)
			all = append(all, c)
		}
	}
	compare(t, append(all,
		comparison{"batched", 1e-5, func(m *maker, s scope) result {
			return tensor.MatMul(s, m.normal(f32, 2, 1, 12, 9), m.normal(f32, 3, 9, 10))
		}},
		comparison{"batched vectors", 1e-5, func(m *maker, s scope) result {
			return tensor.MatMul(s, m.normal(f32, 11, 1, 9), m.normal(f32, 11, 9, 10))
		}},
		comparison{"empty depth", 0, func(m *maker, s scope) result {
			return nn.Linear(s, m.normal(f32, 10, 0), m.normal(f32, 12, 0), m.normal(f32, 12))
		}},
		comparison{"coded weights", 1e-4, func(m *maker, s scope) result {
			data := make([]byte, dtype.Q4_K.Bytes(6*512))
			for i := range data {
				data[i] = byte(m.random.IntN(256 >> (i % 2 * 4))) // small factors
			}
			return nn.Linear(s, m.normal(f32, 3, 512), tensor.FromBytes(s, data, dtype.Q4_K, 6, 512), none)
		}},
	))
}

func TestAttentionMatchesTheCPU(t *testing.T) {
	var all []comparison
	for _, shape := range [][4]int{{70, 70, 32, 32}, {33, 150, 72, 136}, {1, 700, 128, 128}, {90, 20, 5, 3}} {
		queries, keys, depth, width := shape[0], shape[1], shape[2], shape[3]
		for name, options := range map[string]func(m *maker) nn.AttentionOptions{
			"plain":  func(*maker) nn.AttentionOptions { return nn.AttentionOptions{} },
			"window": func(*maker) nn.AttentionOptions { return nn.AttentionOptions{Causal: true, Window: 11, Softcap: 2} },
			"masked": func(m *maker) nn.AttentionOptions {
				return nn.AttentionOptions{Mask: m.below(2, dtype.Bool, 2, 1, 1, keys), Bias: m.normal(f32, 4, queries, keys)}
			},
			"packed": func(m *maker) nn.AttentionOptions {
				cut := func(n int32) result { return tensor.From(m.Scope, []int32{n / 9, n / 3, n / 3, n - n/9}, 4) }
				return nn.AttentionOptions{Causal: true, Offsets: cut(int32(queries)), KeyOffsets: cut(int32(keys))}
			},
		} {
			all = append(all, comparison{fmt.Sprint(name, shape), 1e-5, func(m *maker, s scope) result {
				return nn.Attention(s, m.normal(f32, 2, 4, queries, depth), m.normal(f32, 2, 2, keys, depth), m.normal(f32, 2, 2, keys, width), options(m))
			}})
		}
	}
	compare(t, append(all, comparison{"hidden keys hold NaN", 1e-3, func(m *maker, s scope) result {
		seen := m.below(2, dtype.Bool, 400, 1)
		x := tensor.Where(s, seen, m.normal(f16, 400, 16), tensor.Full(s, f16, math.NaN(), 400, 16))
		return nn.Attention(s, m.normal(f16, 3, 16), x, x, nn.AttentionOptions{Mask: tensor.Reshape(s, seen, 1, 400)})
	}}))
}

func TestPackedBF16WeightsLeaveActivationsExact(t *testing.T) {
	linear := func(name string, then *formula.Program, shape ...int) comparison {
		const n = 24
		k := shape[len(shape)-1]
		return comparison{name, 2e-7 * float64(k), func(m *maker, s scope) result {
			x, w, bias := m.normal(f32, shape...), tensor.Pack(s, m.normal(bf16, n, k)), m.normal(f32, n)
			if then == nil {
				return nn.Linear(s, x, w, bias)
			}
			return nn.LinearMap(s, x, w, bias, then, m.normal(f32, shape[len(shape)-2], n))
		}}
	}
	x, y := formula.Arg(0), formula.Arg(1)
	compare(t, []comparison{
		linear("odd", nil, 19, 37),
		linear("split", nil, 9, 1096),
		linear("batches with a residual", formula.New("residual", x.Add(y)), 2, 3, 5, 72),
		linear("a long epilogue", formula.New("long", x.Tanh().Add(y.Abs())), 12, 72),
		{"an infinite activation", 0, func(_ *maker, s scope) result {
			return nn.Linear(s, tensor.Full(s, f32, math.Inf(1), 9, 8), tensor.Pack(s, tensor.Ones(s, bf16, 8, 8)), none)
		}},
	})
}
