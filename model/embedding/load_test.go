package embedding

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
	"github.com/weft/weft/tensor"
)

// moduleList returns a modules.json with the given kinds and paths, in pairs.
func moduleList(pairs ...string) string {
	var entries []string
	for i := 0; i < len(pairs); i += 2 {
		entries = append(entries, `{"type":"sentence_transformers.models.`+pairs[i]+`","path":"`+pairs[i+1]+`"}`)
	}
	return "[" + strings.Join(entries, ",") + "]"
}

func loadEdited(file, edit string) error {
	_, err := Load(tiny(changes{file: sample.Parse[any]([]byte(edit))}), Options{})
	return err
}

func TestWhatIsNotImplementedIsNamed(t *testing.T) {
	for _, tt := range []struct{ file, edit, want string }{
		{"config.json", `{"model_type":"mpnet"}`, `model_type "mpnet"`},
		{"config.json", `{"hidden_act":"mish"}`, `hidden_act "mish"`},
		{"config.json", `{"position_embedding_type":"alibi"}`, `"alibi"`},
		{"config.json", `{"is_decoder":true}`, "is_decoder"},
		{"config.json", `{"quantization_config":{"quant_method":"fp8"}}`, "quantization_config"},
		{"modules.json", moduleList("Transformer", "", "Pooling", "1_Pooling", "Dense", "2_Dense"), "models.Dense"},
		{"modules.json", `[{"type":"custom.Transformer"}]`, "custom.Transformer"},
		{"1_Pooling/config.json", `{"pooling_mode":"median"}`, "median"},
		{"1_Pooling/config.json", `{"pooling_mode":[{}]}`, "pooling_mode"},
		{"1_Pooling/config.json", `{"pooling_mode":null,"pooling_mode_median":true}`, "pooling_mode_median"},
		{"1_Pooling/config.json", `{"pooling_mode":null,"pooling_mode_cls_token":"yes"}`, "pooling_mode_cls_token"},
		{"2_Normalize/config.json", `{"module_input_name":"token_embeddings"}`, "module_input_name"},
		{"sentence_bert_config.json", `{"transformer_task":"fill-mask"}`, "fill-mask"},
		{"sentence_bert_config.json", `{"model_args":{"x":1}}`, "model_args"},
		{"config_sentence_transformers.json", `{"model_type":"SparseEncoder"}`, "SparseEncoder"},
		{"tokenizer_config.json", `{"truncation_side":"left"}`, "truncation_side"},
		{"tokenizer_config.json", `{"split_special_tokens":true}`, "split_special_tokens"},
		{"tokenizer_config.json", `{"tokenizer_class":"BertJapaneseTokenizer"}`, "BertJapaneseTokenizer"},
	} {
		expect.Error(t, loadEdited(tt.file, tt.edit), errors.ErrUnsupported, tt.file, tt.want)
	}
	_, err := Load(tiny(sample.Parse[changes]([]byte(`{
		"config_sentence_transformers.json": {"prompts": {"q": "q: "}, "default_prompt_name": "q"},
		"1_Pooling/config.json": {"include_prompt": false}}`))), Options{})
	expect.Error(t, err, nil, "include_prompt")
}

func TestBrokenSettingsAreRefusedWithTheCause(t *testing.T) {
	for _, tt := range []struct{ file, edit, want string }{
		{"config.json", `null`, "config.json"},
		{"tokenizer.json", `null`, "tokenizer.json"},
		{"model.safetensors", `null`, "model.safetensors"},
		{"1_Pooling/config.json", `null`, "1_Pooling/config.json"},
		{"config.json", `{"hidden_size":"16"}`, `"hidden_size" cannot be a JSON string`},
		{"config.json", `{"num_attention_heads":0}`, "must be positive"},
		{"config.json", `{"num_attention_heads":3}`, "not a multiple"},
		{"config.json", `{"intermediate_size":4000000000000}`, "has shape [40 16], but the model's settings call for [4000000000000 16]"},
		{"config.json", `{"num_hidden_layers":4000000000000}`, `lacks "encoder.layer.2.attention.self.query.weight"`},
		{"modules.json", moduleList("Transformer", ""), "no Pooling module"},
		{"modules.json", moduleList("Transformer", "../other"), "not within"},
		{"sentence_bert_config.json", `{"max_seq_length":-1}`, "no room for text"},
		{"tokenizer_config.json", `{"model_max_length":2}`, "no room for text"},
		{"config_sentence_transformers.json", `{"default_prompt_name":"absent"}`, `"absent" is not one of the prompts`},
		{"config_sentence_transformers.json", `{"truncate_dim":0}`, "truncate_dim"},
	} {
		expect.Error(t, loadEdited(tt.file, tt.edit), nil, tt.want)
	}
}

func TestBrokenFilesAreRefusedWithTheCause(t *testing.T) {
	weights := string(tiny(nil)["model.safetensors"].Data)
	for _, tt := range []struct{ file, content, want string }{
		{"model.safetensors", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
		{"model.safetensors", weights[:len(weights)-1], "truncated"},
		{"config.json", "{\n\"a\": 1,\n}", `"config.json": line 3`},
		{"config.json", "\xff\xfe{\x00}\x00", "not UTF-8"},
		{"modules.json", strings.Repeat(" ", 16<<20+1), "over the limit"},
	} {
		files := tiny(nil)
		files[tt.file].Data = []byte(tt.content)
		_, err := Load(files, Options{})
		expect.Error(t, err, nil, tt.want)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, opts := range map[string]Options{
		"not i32":     {Precision: dtype.I32},
		"BatchTokens": {BatchTokens: -1},
		"unavailable": {Device: expect.Must(device.Parse("cpu:7"))},
	} {
		_, err := Load(tiny(nil), opts)
		expect.Error(t, err, nil, want)
	}
	_, err := Load(nil, Options{})
	expect.Error(t, err, nil, "nil")
}

func TestFloat8WeightsAreRefusedRatherThanUsedWithoutTheirScale(t *testing.T) {
	_, err := Load(withWeights(t, func(s tensor.Scope, name string, x tensor.Tensor) (string, tensor.Tensor) {
		if name == "encoder.layer.1.output.dense.weight" {
			x = tensor.FromBytes(s, bytes.Repeat([]byte{0x38}, x.Len()), dtype.F8E4M3, x.Shape()...)
		}
		return name, x
	}), Options{})
	expect.Error(t, err, nil, `"encoder.layer.1.output.dense.weight" is f8_e4m3`)
}

func TestModelsSavedInOtherWaysGiveTheSameVectors(t *testing.T) {
	oldNames := strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")
	windows, nested := tiny(nil), fstest.MapFS{}
	for name, file := range tiny(nil) {
		if strings.HasSuffix(name, ".json") {
			windows[name].Data = []byte("\ufeff" + strings.ReplaceAll(string(file.Data), "\n", "\r\n"))
		}
		if !strings.Contains(name, "/") {
			name = "0_BERT/" + name
		}
		nested[name] = file
	}
	nested["modules.json"] = &fstest.MapFile{Data: []byte(moduleList("Transformer", "0_BERT", "Pooling", "1_Pooling", "Normalize", "absent"))}
	for name, files := range map[string]fstest.MapFS{
		"byte-order marks and CRLF": windows,
		"the encoder in a folder":   nested,
		"old tensor names": withWeights(t, func(_ tensor.Scope, name string, x tensor.Tensor) (string, tensor.Tensor) {
			return "bert." + oldNames.Replace(name), x
		}),
	} {
		t.Run(name, func(t *testing.T) {
			wantVectors(t, mustLoad(t, files, Options{}), tinyCases.Texts, tinyVectors("as saved"), tolerance)
		})
	}
}

func TestCloseAndFailedLoadsLeaveNoMemoryInUse(t *testing.T) {
	dev := expect.Must(device.Default())
	before := dev.Usage().Live
	m := mustLoad(t, tiny(nil), Options{})
	expect.Must(m.Embed(t.Context(), "a cat"))
	expect.NoError(t, m.Close())
	expect.Error(t, loadEdited("tokenizer.json", "null"), nil, "tokenizer.json")
	expect.Error(t, loadEdited("config.json", `{"num_hidden_layers":3}`), nil, "lacks")
	if after := dev.Usage().Live; after > before {
		t.Errorf("%d bytes were live before, and %d after", before, after)
	}
}
