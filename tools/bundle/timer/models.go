package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/model/embedding"
	"github.com/weft/weft/model/llm"
	"github.com/weft/weft/model/resnet"
	"github.com/weft/weft/tensor"
)

// models has the ops that load one of the folders that models.py saves.
var models = map[string]func(p *plan, s scope, c testCase) (work, error){
	"minilm":       (*plan).embed,
	"resnet":       (*plan).classify,
	"llama":        (*plan).decode,
	"llama_prompt": (*plan).read,
}

func (p *plan) files(c testCase) fs.FS { return os.DirFS(filepath.Join(p.folder, c.Op)) }

// counting returns the token ids from 1 to n.
func counting(n int) []int32 {
	ids := make([]int32, n)
	for i := range ids {
		ids[i] = int32(i + 1)
	}
	return ids
}

// classify takes one shape, of pixels that are already on the device.
func (p *plan) classify(s scope, c testCase) (work, error) {
	dt, err := dtype.Parse(c.DType)
	if err != nil {
		return work{}, err
	}
	m, err := resnet.Load(p.files(c), resnet.Options{Device: s.Device(), Precision: dt})
	if err != nil {
		return work{}, err
	}
	pixels := p.input(s, 0, dt, c.Shapes[0])
	return work{run: func(s scope) value { return m.Logits(s, pixels) }, release: m.Close}, nil
}

func (p *plan) llama(s scope, c testCase) (*llm.Model, error) {
	if c.DType == "bf16" { // PyTorch rounds the activations too
		return llm.Load(os.DirFS(filepath.Join(p.folder, "llama")), llm.Options{Device: s.Device(), Precision: dtype.BF16})
	}
	return llm.Load(os.DirFS(p.folder), llm.Options{Device: s.Device(), File: "llama-" + c.DType + ".gguf"})
}

// lastLogits reads a prompt in parts of some length.
func lastLogits(s scope, q *llm.Sequence, ids []int32, length int) value {
	var logits [][]float32
	var err error
	for part := range slices.Chunk(ids, length) {
		if logits, err = q.Logits(context.Background(), part...); err != nil {
			return s.Fail(err, "%v", err)
		}
	}
	last := logits[len(logits)-1]
	return tensor.Wrap(s.On(device.CPU), last, len(last))
}

func generate(s scope, m *llm.Model, prompt llm.Prompt, tokens int) value {
	for _, err := range m.GenerateTokens(context.Background(), llm.GenerateOptions{MaxTokens: tokens, IgnoreEnd: true}, prompt) {
		if err != nil {
			return s.Fail(err, "%v", err)
		}
	}
	return value{}
}

// decode takes one shape: the length of a prompt, and how many tokens to generate after it. Its time
// is that of a token, and its result the logits after the prompt, whose last token is read alone.
func (p *plan) decode(s scope, c testCase) (work, error) {
	m, err := p.llama(s, c)
	if err != nil {
		return work{}, err
	}
	ids, tokens, q := counting(c.Shapes[0][0]), c.Shapes[0][1], m.NewSequence()
	return work{
		run:     func(s scope) value { return generate(s, m, llm.Prompt{IDs: ids, Sequence: q}, tokens) },
		result:  func(s scope) value { return lastLogits(s, q, ids, len(ids)-1) },
		steps:   tokens,
		release: func() error { return errors.Join(q.Close(), m.Close()) },
	}, nil
}

// read takes one shape, the length of a prompt. Its time is that to the first token.
func (p *plan) read(s scope, c testCase) (work, error) {
	m, err := p.llama(s, c)
	if err != nil {
		return work{}, err
	}
	ids, q := counting(c.Shapes[0][0]), m.NewSequence()
	return work{
		run: func(s scope) value {
			ids[0] ^= 1 // so that the sequence keeps its memory, but none of its tokens
			return generate(s, m, llm.Prompt{IDs: ids, Sequence: q}, 1)
		},
		result:  func(s scope) value { return lastLogits(s, q, ids, len(ids)) },
		release: func() error { return errors.Join(q.Close(), m.Close()) },
	}, nil
}

// embed takes one shape, of texts by tokens. Token i of the batch has the id i + 1.
func (p *plan) embed(s scope, c testCase) (work, error) {
	dt, err := dtype.Parse(c.DType)
	if err != nil {
		return work{}, err
	}
	m, err := embedding.Load(p.files(c), embedding.Options{Device: s.Device(), Precision: dt})
	if err != nil {
		return work{}, err
	}
	texts := slices.Collect(slices.Chunk(counting(c.Shapes[0][0]*c.Shapes[0][1]), c.Shapes[0][1]))
	run := func(s scope) value {
		vectors, err := m.EmbedTokens(context.Background(), texts...)
		if err != nil {
			return s.Fail(err, "%v", err)
		}
		return tensor.Wrap(s.On(device.CPU), slices.Concat(vectors...), len(vectors), m.Dim())
	}
	return work{run: run, release: m.Close}, nil
}
