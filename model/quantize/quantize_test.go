package quantize_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/hub"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mishap"
	"github.com/weft/weft/model/llm"
	"github.com/weft/weft/model/quantize"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tokenizer"
)

// Each small model is there as transformers saved it, and as the gguf Python package wrote it.
const fixtures = "../llm/testdata/"

var architectures = []string{"llama", "qwen2", "qwen3", "gpt2"}

func small(name string) fs.FS { return os.DirFS(fixtures + name) }

func smallGGUF(name string) string { return expect.Must(filepath.Glob(fixtures + name + "*.gguf"))[0] }

func fileAt(t *testing.T, path string) fs.FS {
	return expect.Must(hub.Open(t.Context(), path, hub.Options{}))
}

func write(t *testing.T, fsys fs.FS, typ string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out.gguf")
	expect.NoError(t, quantize.Write(t.Context(), out, fsys, quantize.Options{Type: typ}))
	return out
}

func open(t *testing.T, path string) *gguf.File {
	file := expect.Must(gguf.Open(path, gguf.Options{}))
	t.Cleanup(func() { file.Close() })
	return file
}

func stored(file *gguf.File, name string) []byte {
	info, _ := file.Info(name)
	data := make([]byte, info.Bytes)
	return expect.Must(data, file.ReadAt(name, data, 0))
}

func values(file *gguf.File, name string) []float32 {
	s := tensor.NewScope()
	defer s.Close()
	return expect.Must(tensor.Read[float32](s, tensor.Cast(s, file.Tensor(s, name), dtype.F32)))
}

func TestTensorsAreThoseOfThePythonConversion(t *testing.T) {
	for _, name := range architectures {
		want := open(t, smallGGUF(name))
		for _, from := range []fs.FS{small(name), fileAt(t, smallGGUF(name))} {
			for typ, tolerance := range map[string]float64{"f16": 1e-3, "q8_0": 0.01, "q4_0": 0.13, "Q4_K_M": 0.07} {
				got := open(t, write(t, from, typ))
				expect.Elements(t, got.Names(), want.Names()...)
				for _, tensor := range want.Names() {
					exact := values(want, tensor)
					largest := float64(max(slices.Max(exact), -slices.Min(exact)))
					if !slices.EqualFunc(values(got, tensor), exact, func(a, b float32) bool { return math.Abs(float64(a-b)) <= tolerance*largest }) {
						t.Errorf("%s as %s: %s differs", name, typ, tensor)
					}
				}
			}
		}
	}
}

func TestTheFileKeepsTheSettingsAndTheTokenizer(t *testing.T) {
	for _, name := range architectures {
		var logits [2][]float32
		var tokenizers [2]*tokenizer.Tokenizer
		for i, fsys := range []fs.FS{small(name), fileAt(t, write(t, small(name), "f16"))} {
			model := expect.Must(llm.Load(fsys, llm.Options{Precision: dtype.F32}))
			logits[i], tokenizers[i] = slices.Concat(expect.Must(model.NewSequence().Logits(t.Context(), slices.Repeat([]int32{3, 1, 4, 15}, 8)...))...), model.Tokenizer()
			expect.NoError(t, model.Close())
		}
		if !slices.EqualFunc(logits[0], logits[1], func(a, b float32) bool { return math.Abs(float64(a-b)) < 0.02 }) {
			t.Errorf("%s: the logits differ", name)
		}
		if want, got := tokenizers[0], tokenizers[1]; want != nil {
			const text = "the cat's 12 hats"
			expect.Elements(t, got.Encode(text, tokenizer.EncodeOptions{}), want.Encode(text, tokenizer.EncodeOptions{})...)
			expect.Equal(t, "the template", got.ChatTemplate(), want.ChatTemplate())
		}
	}
}

// wide writes a Llama model of 8 layers, whose width is whole blocks of 256 and whose inner width is not.
func wide(t *testing.T, value func(i int) float32) fs.FS {
	s := tensor.NewScope()
	defer s.Close()
	tensors := map[string]tensor.Tensor{}
	add := func(name string, shape ...int) {
		data := make([]float32, shape[0]*slices.Concat(shape, []int{1})[1])
		for i := range data {
			data[i] = value(i)
		}
		tensors[name+".weight"] = tensor.From(s, data, shape...)
	}
	add("token_embd", 600, 256)
	add("output_norm", 256)
	for _, layer := range "01234567" {
		for name, shape := range map[string][]int{
			"attn_norm": {256}, "ffn_norm": {256}, "attn_q": {8, 256}, "attn_k": {8, 256}, "attn_v": {8, 256},
			"attn_output": {256, 8}, "ffn_gate": {32, 256}, "ffn_up": {32, 256}, "ffn_down": {256, 32},
		} {
			add("blk."+string(layer)+"."+name, shape...)
		}
	}
	metadata := gguf.Metadata{"general.architecture": "llama", "llama.attention.layer_norm_rms_epsilon": float32(1e-5)}
	for key, size := range map[string]uint32{
		"context_length": 8, "block_count": 8, "embedding_length": 256, "feed_forward_length": 32, "attention.head_count": 1, "attention.key_length": 8,
	} {
		metadata["llama."+key] = size
	}
	path := filepath.Join(t.TempDir(), "wide.gguf")
	expect.NoError(t, gguf.Save(s, path, tensors, metadata))
	return fileAt(t, path)
}

func wave(i int) float32 { return float32(math.Sin(float64(i))) }

func TestMixedTypesFollowTheLayerAndTheWidth(t *testing.T) {
	file := open(t, write(t, wide(t, wave), "q4_k_m"))
	for name, want := range map[string]dtype.DType{
		"token_embd": dtype.Q6_K, "output_norm": dtype.F32, "blk.0.attn_q": dtype.Q4_K, "blk.0.attn_output": dtype.F16,
		"blk.0.attn_v": dtype.Q6_K, "blk.1.attn_v": dtype.Q4_K, "blk.3.attn_v": dtype.Q6_K, "blk.7.attn_v": dtype.Q6_K,
		"blk.0.ffn_down": dtype.Q8_0, "blk.1.ffn_down": dtype.Q5_0,
	} {
		info, _ := file.Info(name + ".weight")
		expect.Equal(t, name, info.DType, want)
	}
}

func TestTheFileIsTheSameOnAnyNumberOfCores(t *testing.T) {
	model := wide(t, wave)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	first := expect.Must(os.ReadFile(write(t, model, "q4_k_m")))
	runtime.GOMAXPROCS(3)
	expect.Equal(t, "the files are equal", bytes.Equal(expect.Must(os.ReadFile(write(t, model, "q4_k_m"))), first), true)
}

// edited returns the small Qwen2 with a change to its config.json, and perhaps another file.
func edited(old, with string, extra ...string) fs.FS {
	read := func(name string) []byte { return expect.Must(fs.ReadFile(small("qwen2"), name)) }
	fsys := fstest.MapFS{
		"config.json":       {Data: []byte(strings.Replace(string(read("config.json")), old, with, 1))},
		"model.safetensors": {Data: read("model.safetensors")},
	}
	for _, name := range extra {
		fsys[name] = &fstest.MapFile{}
	}
	return fsys
}

// renamed returns the small Llama with a tensor under other names.
func renamed(t *testing.T, old string, names ...string) fs.FS {
	folder, s := t.TempDir(), tensor.NewScope()
	defer s.Close()
	expect.NoError(t, os.CopyFS(folder, small("llama")))
	file, tensors := expect.Must(safetensors.OpenModel(small("llama"), safetensors.Options{})), map[string]tensor.Tensor{}
	defer file.Close()
	for _, name := range file.Names() {
		tensors[name] = file.Tensor(s, name)
	}
	delete(tensors, old)
	for _, name := range names {
		tensors[name] = file.Tensor(s, old)
	}
	expect.NoError(t, safetensors.Save(s, filepath.Join(folder, "model.safetensors"), tensors, nil))
	return os.DirFS(folder)
}

func TestTiedEmbeddingsMayBeStoredAsTheOutput(t *testing.T) {
	got := expect.Must(os.ReadFile(write(t, renamed(t, "model.embed_tokens.weight", "lm_head.weight"), "q4_0")))
	expect.Equal(t, "the files are equal", bytes.Equal(got, expect.Must(os.ReadFile(write(t, small("llama"), "q4_0")))), true)
}

func TestAFailureGivesTheCauseAndKeepsTheOldFile(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, tt := range []struct {
		ctx  context.Context
		fsys fs.FS
		typ  string
		kind error
		want string
	}{
		{t.Context(), small("llama"), "q3_k", nil, `not "q3_k"`},
		{t.Context(), edited(`"qwen2"`, `"mamba"`), "q8_0", errors.ErrUnsupported, "mamba"},
		{t.Context(), edited(`"qwen2"`, `"qwen3"`), "q8_0", nil, "layers.0.self_attn"},
		{t.Context(), edited(`"intermediate_size": `, `"intermediate_size": 1`), "q8_0", nil, "the model's settings call for"},
		{t.Context(), edited(`"qwen2"`, `"llama"`), "q8_0", errors.ErrUnsupported, "k_proj.bias"},
		{t.Context(), renamed(t, "model.norm.weight", "model.norm.weight", "model.norm.weight_scale_inv"), "q8_0", errors.ErrUnsupported, "weight_scale_inv"},
		{t.Context(), renamed(t, "model.norm.weight", "model.norm.weight", "norm.weight"), "q8_0", nil, "has both"},
		{t.Context(), nil, "q8_0", nil, "is nil"},
		{t.Context(), edited("", "", "tokenizer.model"), "q8_0", errors.ErrUnsupported, "no tokenizer.json"},
		{t.Context(), wide(t, func(i int) float32 { return 1 / float32(i-300) }), "q8_0", nil, `"token_embd.weight": row 1 holds +Inf`},
		{cancelled, small("llama"), "q8_0", context.Canceled, ""},
	} {
		folder := t.TempDir()
		out := filepath.Join(folder, "old.gguf")
		expect.NoError(t, os.WriteFile(out, []byte("old"), 0o644))
		expect.Error(t, quantize.Write(tt.ctx, out, tt.fsys, quantize.Options{Type: tt.typ}), tt.kind, tt.want)
		expect.Equal(t, "the old file", string(expect.Must(os.ReadFile(out))), "old")
		expect.Equal(t, "files", len(expect.Must(os.ReadDir(folder))), 1)
	}
}

func TestAJobThatIsKilledOrRunsOutOfRoomLeavesAWholeFile(t *testing.T) {
	run := func(folder string) error {
		return quantize.Write(t.Context(), filepath.Join(folder, "m.gguf"), small("qwen3"), quantize.Options{Type: "q4_0"})
	}
	mishap.Child(run)
	mishap.Replacing(t, "m.gguf", run).Test(t)
}
