// Package model_test checks what holds for every kind of model.
package model_test

import (
	"image"
	"io/fs"
	"maps"
	"path"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/sample"
	"github.com/weft/weft/model/embedding"
	"github.com/weft/weft/model/llm"
	"github.com/weft/weft/model/resnet"
)

// A kind is a small model, and a way to load it and get a result.
type kind struct {
	folder string
	use    func(t *testing.T, fsys fs.FS) (any, error)
}

var kinds = []kind{
	{"embedding/testdata/tiny", embed},
	{"resnet/testdata/basic", classify},
	{"llm/testdata/llama", generate},
	{"llm/testdata/qwen3", generate},
	{"llm/testdata/gpt2", generate},
}

func embed(t *testing.T, fsys fs.FS) (any, error) {
	m, err := embedding.Load(fsys, embedding.Options{Device: device.CPU})
	if err != nil {
		return nil, err
	}
	defer m.Close()
	return m.Embed(t.Context(), "A café")
}

func classify(t *testing.T, fsys fs.FS) (any, error) {
	m, err := resnet.Load(fsys, resnet.Options{Device: device.CPU})
	if err != nil {
		return nil, err
	}
	defer m.Close()
	return m.Classify(t.Context(), image.NewGray(image.Rect(0, 0, 3, 2)))
}

func generate(t *testing.T, fsys fs.FS) (any, error) {
	m, err := llm.Load(fsys, llm.Options{Device: device.CPU})
	if err != nil {
		return nil, err
	}
	defer m.Close()
	opts := llm.GenerateOptions{MaxTokens: 2}
	tokens := m.GenerateTokens(t.Context(), opts, llm.Prompt{IDs: []int32{1, 2, 3}})
	if m.Tokenizer() != nil {
		chat, err := m.NewChat()
		if err != nil {
			return nil, err
		}
		defer chat.Close()
		tokens = chat.Reply(t.Context(), "é", opts)
	}
	var all []llm.Token
	for token, err := range tokens {
		if err != nil {
			return nil, err
		}
		all = append(all, token)
	}
	return all, nil
}

// A textFile is one of a small model's files other than its weights.
type textFile struct {
	kind
	name  string
	files fstest.MapFS
}

func textFiles() (all []textFile) {
	for _, k := range kinds {
		files := sample.Folder(k.folder)
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if path.Ext(name) != ".safetensors" {
				all = append(all, textFile{k, name, files})
			}
		}
	}
	return all
}

func (f textFile) text() string { return string(f.files[f.name].Data) }

// with uses the model with other text in the file.
func (f textFile) with(t *testing.T, text string) (any, error) {
	defer func(old []byte) { f.files[f.name].Data = old }(f.files[f.name].Data)
	f.files[f.name].Data = []byte(text)
	return f.use(t, f.files)
}
