package cuda

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
	"github.com/weft/weft/model/llm"
)

// tinyModel loads one of package llm's small models, with only its first layers.
func tinyModel(t *testing.T, name string, layers int, opts llm.Options) *llm.Model {
	files := sample.Folder("../../model/llm/testdata/" + name)
	config := sample.Parse[map[string]any](files["config.json"].Data)
	config["num_hidden_layers"], config["n_layer"] = layers, layers
	delete(config, "layer_types")
	files["config.json"].Data = must(json.Marshal(config))(t)
	m := must(llm.Load(files, opts))(t)
	t.Cleanup(func() { expect.NoError(t, m.Close()) })
	return m
}

func TestAStepOfDecodingIsOneGraphOfFewKernels(t *testing.T) {
	for _, c := range []struct {
		name, model      string
		prompt, perLayer int
		sampling         llm.GenerateOptions
	}{
		{name: "greedy", model: "llama", prompt: 1, perLayer: 5},
		{name: "with the keys split", model: "llama", prompt: 260, perLayer: 6},
		{name: "with biases, sampling", model: "qwen2", prompt: 1, perLayer: 5, sampling: llm.GenerateOptions{Temperature: 1, TopK: 40, TopP: 0.9}},
		{name: "with norms of the heads", model: "qwen3", prompt: 1, perLayer: 12},
		{name: "with layer norms", model: "gpt2", prompt: 1, perLayer: 8},
	} {
		t.Run(c.name, func(t *testing.T) {
			driver := needStandIn(t)
			opts := c.sampling
			opts.MaxTokens, opts.IgnoreEnd = 6, true
			nodes := func(layers int) int {
				var kernels, graphs []int
				before := driver.get("graphNodes")
				for _, err := range tinyModel(t, c.model, layers, llm.Options{Device: cuda0}).GenerateTokens(t.Context(), opts, llm.Prompt{IDs: make([]int32, c.prompt)}) {
					expect.NoError(t, err)
					kernels, graphs = append(kernels, driver.get("launches")), append(graphs, driver.get("graphLaunches"))
				}
				if kernels, graphs := kernels[5]-kernels[2], graphs[5]-graphs[2]; kernels != 0 || graphs != 3 {
					t.Errorf("3 tokens launched %d graphs and %d kernels", graphs, kernels)
				}
				return driver.get("graphNodes") - before
			}
			one, two := nodes(1), nodes(2)
			if t.Logf("%d kernels a layer, and %d besides", two-one, 2*one-two); two-one > c.perLayer {
				t.Errorf("want at most %d a layer", c.perLayer)
			}
		})
	}
}

// The model is stored in BF16. Package llm holds its logits in F32 on the CPU to those of transformers.
func TestAPromptIsReadOnTensorCores(t *testing.T) {
	const layers, products = 2, 2*5 + 1
	logits := func(t *testing.T, opts llm.Options) []float32 {
		ids := make([]int32, 40)
		for i := range ids {
			ids[i] = int32(7 * i * i % 259)
		}
		q := tinyModel(t, "qwen3", layers, opts).NewSequence()
		defer q.Close()
		return slices.Concat(must(q.Logits(t.Context(), ids...))(t)...)
	}
	for _, c := range []struct {
		name             string
		precision, cache dtype.DType
		tolerance        float64
		launches         map[string]int
	}{
		{"as stored", 0, 0, 2e-2, map[string]int{"matmul_mma_small_bf16": 3 * products, "attention_mma_32_f16": layers}},
		{"with an f32 cache", 0, dtype.F32, 5e-5, map[string]int{"matmul_mma_small_bf16": 3 * products}},
		{"in bf16", dtype.BF16, dtype.BF16, 0.5, map[string]int{"matmul_mma_small_bf16": products, "attention_mma_32_bf16": layers}},
		{"quantised", dtype.I8, 0, 0.5, map[string]int{"coded_mma_bf16": products, "attention_mma_32_f16": layers}},
		{"in f32", dtype.F32, 0, 5e-5, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("WEFT_GPU_TUNED", "mma_small,coded,attention_mma_32,-conv") // reporting checks every kernel that is allowed
			if needGPU(t); !cuda0.Has("tensor-cores") {
				t.Skip("the GPU has no tensor cores")
			}
			got := logits(t, llm.Options{Device: cuda0, Precision: c.precision, CacheDType: c.cache})
			worst := 0.0
			for i, want := range logits(t, llm.Options{Device: device.CPU, Precision: dtype.F32}) {
				worst = max(worst, math.Abs(float64(got[i]-want)))
			}
			if t.Logf("the logits are off by %.2g", worst); !(worst <= c.tolerance) {
				t.Errorf("want at most %g", c.tolerance)
			}
			for name, k := range tunedKernels(t) {
				if k.Launches != c.launches[name] {
					t.Errorf("%s had %d launches, want %d", name, k.Launches, c.launches[name])
				}
			}
		})
	}
}
