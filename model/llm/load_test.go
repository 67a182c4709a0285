package llm

import (
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/hub"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/model/internal/arch"
	"github.com/weft/weft/tensor"
)

func TestRoPESettingsAreReadWhereverTheyAre(t *testing.T) {
	linear := func(key string) settings { return settings{key: "linear", "factor": 2} }
	for name, c := range map[string]struct {
		changes settings
		factor  float64
	}{
		"at the top":         {settings{"rope_parameters": nil, "rope_theta": 500000}, 1},
		"in rope_parameters": {settings{"rope_parameters": settings{"rope_theta": 500000}}, 1},
		"null scaling":       {settings{"rope_parameters": nil, "rope_theta": 500000, "rope_scaling": nil}, 1},
		"type":               {settings{"rope_parameters": nil, "rope_theta": 500000, "rope_scaling": linear("type")}, 2},
		"rope_type":          {settings{"rope_parameters": linear("rope_type"), "rope_theta": 500000}, 2},
	} {
		got := expect.Must(arch.FromConfig(tiny("llama", c.changes))).RoPE.Frequencies(4)
		if len(got) != 2 || got[0]*c.factor != 1 || !(math.Abs(got[1]*c.factor-0.00141421) < 1e-8) {
			t.Errorf("%s: got frequencies %v", name, got)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	unsupported := errors.ErrUnsupported
	for _, c := range []struct {
		model   string
		changes settings
		kind    error
		part    string
	}{
		{"llama", settings{"model_type": "mamba"}, unsupported, `model_type "mamba"`},
		{"llama", settings{"hidden_act": "mish"}, unsupported, `hidden_act "mish"`},
		{"llama", settings{"rope_scaling": settings{"type": "longrope"}}, unsupported, `rope_type "longrope"`},
		{"llama", settings{"partial_rotary_factor": 0.5}, unsupported, "partial_rotary_factor"},
		{"llama", settings{"quantization_config": settings{"quant_method": "fp8"}}, unsupported, "fp8"},
		{"llama", settings{"rope_scaling": settings{"type": "linear"}}, nil, "positive factor"},
		{"llama", settings{"rope_scaling": settings{"type": "llama3", "factor": 8}}, nil, "rising bounds"},
		{"llama", settings{"rope_parameters": settings{"rope_theta": 0}}, nil, "RoPE base"},
		{"llama", settings{"num_attention_heads": 0}, nil, "number of heads"},
		{"llama", settings{"num_key_value_heads": 3}, nil, "cannot share 3"},
		{"llama", settings{"head_dim": 7}, nil, "even size"},
		{"llama", settings{"num_hidden_layers": 1 << 40}, nil, "number of layers"},
		{"llama", settings{"num_hidden_layers": 3}, gguf.ErrNoTensor, `"layers.2.input_layernorm.weight"`},
		{"llama", settings{"intermediate_size": 96}, nil, "[64 32], but the model's settings call for [96 32]"},
		{"llama", settings{"attention_bias": true}, gguf.ErrNoTensor, "q_proj.bias"},
		{"llama", settings{"hidden_size": "32"}, nil, "hidden_size"},
		{"llama", settings{"eos_token_id": "2"}, nil, "eos_token_id"},
		{"llama", settings{"model_type": "mistral", "sliding_window": -1}, nil, "sliding window"},
		{"qwen2", settings{"model_type": "llama"}, unsupported, "k_proj.bias"},
		{"qwen3", settings{"layer_types": []string{"linear_attention", "full_attention"}}, unsupported, "linear_attention"},
		{"qwen3", settings{"layer_types": []string{"full_attention"}}, nil, "1 layer_types for 2 layers"},
		{"gpt2", settings{"scale_attn_by_inverse_layer_idx": true}, unsupported, "scale_attn_by_inverse_layer_idx"},
		{"gpt2", settings{"n_head": 5}, nil, "among 5 heads"},
	} {
		_, err := Load(tiny(c.model, c.changes), Options{})
		expect.Error(t, err, c.kind, c.part)
	}
}

func TestBadMetadataIsNamed(t *testing.T) {
	for _, c := range []struct {
		key   string
		value any
		kind  error
		part  string
	}{
		{"general.architecture", "gemma3", errors.ErrUnsupported, `"gemma3"`},
		{"llama.attention.causal", false, errors.ErrUnsupported, "attention.causal"},
		{"llama.expert_count", uint32(8), errors.ErrUnsupported, "expert_count"},
		{"llama.rope.scaling.type", "longrope", errors.ErrUnsupported, `"longrope"`},
		{"llama.rope.dimension_count", uint32(4), errors.ErrUnsupported, "dimension_count"},
		{"llama.attention.sliding_window_pattern", []bool{true}, errors.ErrUnsupported, "sliding_window_pattern"},
		{"llama.block_count", nil, nil, `lacks "llama.block_count"`},
		{"llama.block_count", "two", nil, "llama.block_count"},
		{"llama.block_count", uint32(3), gguf.ErrNoTensor, `"blk.2.attn_norm.weight"`},
		{"llama.attention.head_count", uint32(0), nil, "number of heads"},
	} {
		_, err := Load(editedGGUF(t, "llama", func(_ tensor.Scope, _ tensors, metadata gguf.Metadata) {
			if metadata[c.key] = c.value; c.value == nil {
				delete(metadata, c.key)
			}
		}), Options{})
		expect.Error(t, err, c.kind, c.part)
	}
}

func TestAMissingTensorIsNamed(t *testing.T) {
	for _, name := range architectures {
		var names []string
		editedGGUF(t, name, func(_ tensor.Scope, all tensors, _ gguf.Metadata) { names = slices.Collect(maps.Keys(all)) })
		for _, missing := range names {
			if missing == "output.weight" || missing == arch.RoPEDivisorsName || strings.HasPrefix(missing, "blk.0.") {
				continue
			}
			_, err := Load(editedGGUF(t, name, func(_ tensor.Scope, all tensors, _ gguf.Metadata) { delete(all, missing) }), Options{})
			expect.Error(t, err, gguf.ErrNoTensor, `"`+missing+`"`)
		}
	}
}

func TestAScaleIsNeverIgnored(t *testing.T) {
	const weight = "model.layers.0.mlp.up_proj.weight"
	for part, dt := range map[string]dtype.DType{"f8": dtype.F8E4M3, "weight_scale_inv": dtype.BF16} {
		_, err := Load(withWeights(t, tiny("llama", nil), func(s tensor.Scope, all tensors) {
			all[weight] = tensor.FromBytes(s, slices.Repeat([]byte{0x38}, dt.Bytes(64*32)), dt, 64, 32)
			all[weight+"_scale_inv"] = tensor.From(s, []float32{0.5}, 1, 1)
		}), Options{})
		expect.Error(t, err, errors.ErrUnsupported, "up_proj", part)
	}
}

func TestAMissingShardIsNamed(t *testing.T) {
	const part = "llama-00002-of-00003.gguf"
	files := tinyGGUF("llama")
	delete(files, part)
	_, err := Load(files, Options{})
	expect.Error(t, err, fs.ErrNotExist, part)

	files = tiny("llama", nil)
	delete(files, "model.safetensors")
	files["model.safetensors.index.json"] = &fstest.MapFile{Data: []byte(`{"weight_map": {"model.norm.weight": "second.safetensors"}}`)}
	_, err = Load(files, Options{})
	expect.Error(t, err, fs.ErrNotExist, "second.safetensors")
}

func TestATruncatedFileIsNamed(t *testing.T) {
	for name, files := range map[string]fstest.MapFS{"model.safetensors": tiny("gpt2", nil), "gpt2.gguf": tinyGGUF("gpt2")} {
		whole := files[name].Data
		for _, size := range []int{100, len(whole) / 2, len(whole) - 40} {
			files[name].Data = whole[:size]
			_, err := Load(files, Options{})
			expect.Error(t, err, nil, name, "truncated")
		}
	}
}

func TestAFileThatIsTruncatedLaterIsAnError(t *testing.T) {
	folder := t.TempDir()
	expect.NoError(t, os.CopyFS(folder, tinyGGUF("qwen3")))
	m := mustLoad(t, os.DirFS(folder), Options{})
	if err := os.Truncate(filepath.Join(folder, "qwen3.gguf"), 100); err != nil {
		t.Skipf("this system protects open files: %v", err)
	}
	expect.Error(t, failure(m.GenerateTokens(t.Context(), exactly(1), Prompt{IDs: []int32{1}})), nil, "qwen3.gguf", "truncated")
}

func TestOneOfSeveralGGUFFilesIsChosen(t *testing.T) {
	_, err := Load(os.DirFS("testdata"), Options{})
	expect.Error(t, err, nil, `"gpt2.gguf" "llama-00001-of-00003.gguf" "qwen2.gguf"`)
	expect.Equal(t, "architecture", mustLoad(t, os.DirFS("testdata"), Options{File: "qwen2.gguf"}).decoder.Name, "qwen2")
	for path, want := range map[string]string{"qwen3.gguf": "qwen3", "gpt2/model.safetensors": "gpt2", "llama-00002-of-00003.gguf": "llama"} {
		repo := expect.Must(hub.Open(t.Context(), filepath.Join("testdata", path), hub.Options{}))
		expect.Equal(t, "architecture", mustLoad(t, repo, Options{}).decoder.Name, want)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for part, opts := range map[string]Options{
		"not u8": {Precision: dtype.U8}, "not q8_0": {CacheDType: dtype.Q8_0},
		"absent.gguf": {File: "absent.gguf"}, "give its folder": {File: "model_b.safetensors"},
	} {
		_, err := Load(tiny("gpt2", nil), opts)
		expect.Error(t, err, nil, part)
	}
	_, err := Load(nil, Options{})
	expect.Error(t, err, nil, "nil")
	_, err = Load(fstest.MapFS{}, Options{})
	expect.Error(t, err, fs.ErrNotExist, "config.json")
}
