package gpu_test

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/backendtest"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// withTuned opens the GPU afresh with a setting of WEFT_GPU_TUNED.
func withTuned(t *testing.T, setting string) {
	t.Setenv("WEFT_GPU_TUNED", setting)
	expect.NoError(t, device.Shutdown())
	t.Cleanup(func() { expect.NoError(t, device.Shutdown()) })
}

// eachTuned runs a test for each tuned kernel of the GPU, as the only one and at every size.
// It fails unless the test launches the kernel.
func eachTuned(t *testing.T, test func(t *testing.T, family, size string, dt dtype.DType, d device.Device)) {
	report := func(t *testing.T) []device.TunedKernel {
		s := onGPU(t)
		all, err := s.Device().TunedKernels()
		expect.NoError(t, errors.Join(err, s.Close()))
		return all
	}
	withTuned(t, "off")
	for i, k := range report(t) {
		t.Run(k.Name, func(t *testing.T) {
			withTuned(t, k.Name)
			if err := report(t)[i].Err; errors.Is(err, errors.ErrUnsupported) {
				t.Skip(err)
			}
			words, dt := strings.Split(k.Name, "_"), (&gpu.Tuned{Name: k.Name}).DType()
			test(t, words[0], words[len(words)-2], dt, onGPU(t).Device())
			if after := report(t)[i]; after.Err != nil || after.Launches == 0 {
				t.Errorf("it had %d launches, and the error %v", after.Launches, after.Err)
			}
		})
	}
}

func TestEachTunedKernelConforms(t *testing.T) {
	checks := map[string]string{
		"matmul":    "^(matmul|linear)/",
		"cublaslt":  "^(matmul|linear)/.*aligned",
		"coded":     "^coded/nn.Linear, (q[0-9]_[01k]|iq4_..)",
		"conv":      "^conv/",
		"attention": "^attention/",
	}
	eachTuned(t, func(t *testing.T, family, _ string, dt dtype.DType, d device.Device) {
		for name, err := range backendtest.Results(d, regexp.MustCompile(fmt.Sprintf("%s.*/%v$", checks[family], dt))) {
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

// The suite's sizes are mostly odd. These are aligned, so that operands are streamed, through many tiles and stages.
func TestEachTunedKernelMatchesTheCPUWhereAligned(t *testing.T) {
	eachTuned(t, func(t *testing.T, family, size string, dt dtype.DType, _ device.Device) {
		compare(t, alignedCases(family, size, dt))
	})
}

func alignedCases(family, size string, dt dtype.DType) []comparison {
	switch family {
	case "coded":
		return []comparison{{"split", 2e-3, func(m *maker, s scope) result {
			data := make([]byte, dtype.Q8_0.Bytes(72*1056))
			values, _ := tensor.Read[float32](s, m.normal(f32, 72*1056)) // the scope keeps the error
			dtype.Q8_0.Encode(data, values)
			return nn.Linear(s, m.normal(dt, 130, 1056), tensor.FromBytes(s, data, dtype.Q8_0, 72, 1056), m.normal(dt, 72))
		}}}
	case "conv":
		return []comparison{{"channels last", 2e-4, func(m *maker, s scope) result {
			x := tensor.Permute(s, m.normal(dt, 2, 9, 8, 40), 0, 3, 1, 2)
			return nn.Conv(s, x, m.normal(dt, 136, 40, 3, 3), m.normal(dt, 136), nn.ConvOptions{Padding: []int{1}, Then: nn.ReLUFormula})
		}}}
	case "attention":
		depth, _ := strconv.Atoi(size) // zero gives an empty result, which fails
		attend := func(name string, tolerance float64, queries, keys int, opts nn.AttentionOptions) comparison {
			return comparison{name, tolerance, func(m *maker, s scope) result {
				return nn.Attention(s, m.normal(dt, 1, 4, queries, depth), m.normal(dt, 1, 2, keys, depth), m.normal(dt, 1, 2, keys, depth), opts)
			}}
		}
		return []comparison{
			attend("causal", 2e-5, 130, 200, nn.AttentionOptions{Causal: true}),
			attend("a window", 2e-5, 70, 256, nn.AttentionOptions{Causal: true, Window: 130}),
			attend("split keys", 2e-5, 2, 700, nn.AttentionOptions{}),
			attend("huge scores", 2e-5, 5, 9, nn.AttentionOptions{Scale: 1 << 19}),
			attend("rounded weights", map[dtype.DType]float64{f16: 5e-4, bf16: 4e-3}[dt], 20, 128, nn.AttentionOptions{RoundWeights: true}),
		}
	}
	return []comparison{
		{"rows by columns", 2e-4, func(m *maker, s scope) result {
			return nn.Linear(s, m.normal(dt, 139, 328), m.normal(dt, 264, 328), m.normal(dt, 264))
		}},
		{"columns by rows", 2e-4, func(m *maker, s scope) result {
			return tensor.MatMul(s, m.columns(dt, 136, 256), m.normal(dt, 256, 264))
		}},
		{"batched rows", 2e-4, func(m *maker, s scope) result {
			return tensor.MatMul(s, m.normal(dt, 3, 9, 64), m.normal(dt, 3, 64, 24))
		}},
		{"columns, split", 4e-4, func(m *maker, s scope) result {
			return tensor.MatMul(s, m.columns(dt, 16, 1096), m.columns(dt, 1096, 16))
		}},
		{"more than a band", 2e-4, func(m *maker, s scope) result { return tensor.MatMul(s, m.normal(dt, 2200, 8), m.normal(dt, 8, 264)) }},
	}
}
