// Package llm generates text with decoder-only language models: the Llama family
// (Llama 3, SmolLM2, Mistral), Qwen2, Qwen3 and GPT-2, from GGUF or safetensors.
//
// A Model holds the weights, and any number of goroutines may share it. A Chat is
// one conversation with it, and a Sequence is the same in terms of token ids. Both
// keep the keys and values of what they have read, so that only new tokens cost
// anything, and several can be decoded together in one pass over the weights.
//
// An architecture or setting that is not implemented is an error that names it
// and matches errors.ErrUnsupported.
//
// The package is written in the public API of nn, tensor, format and tokenizer.
package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/model/internal/arch"
	"github.com/weft/weft/model/internal/config"
	"github.com/weft/weft/model/internal/weights"
	"github.com/weft/weft/tokenizer"
)

var (
	// ErrClosed says that a Model, Chat or Sequence was used after Close.
	ErrClosed = errors.New("used after Close")
	// ErrTooLong says that a prompt does not fit in the model's context.
	ErrTooLong = errors.New("the prompt is too long")
	// ErrNoTokenizer says that a model which works only on token ids was given text.
	ErrNoTokenizer = errors.New("the model has no tokenizer.json or GGUF vocabulary")
)

// Options configures Load. The zero value is the usual case.
type Options struct {
	// Device runs the model. The zero Device means device.Default.
	Device device.Device
	// File names the GGUF file to load, or any part of a split one. It is needed
	// only if there is a choice.
	File string
	// Precision converts the weights, quantised ones too, to F32, F16 or BF16; but
	// BF16 is never narrowed to F16. With BF16, products may be taken in that type.
	// I8 turns floating weights into Q8_0. Zero uses them as they are stored.
	// Activations are F32, but a product with quantised weights may round them to 8 bits.
	Precision dtype.DType
	// CacheDType is the type of the cached keys and values: F32, F16 or BF16. The
	// zero DType means F32 if the weights are, and otherwise F16. On tensor cores, a
	// prompt's queries and what they attend to are rounded to it too.
	CacheDType dtype.DType
}

// Model is a loaded language model. It is safe for use by many goroutines.
type Model struct {
	decoder    *decoder
	tokenizer  *tokenizer.Tokenizer
	cacheDType dtype.DType
	ends       []int32
	closed     atomic.Bool
}

// Load reads a model from the root of fsys: a folder, an embed.FS, or what hub.Open
// returns. That holds config.json and weights in the safetensors format, or else a
// GGUF file. A model with no tokenizer works on token ids alone. The caller must
// Close the model.
func Load(fsys fs.FS, opts Options) (*Model, error) {
	return LoadContext(context.Background(), fsys, opts)
}

// LoadContext is Load, which gives up once ctx is done. The model does not keep ctx.
func LoadContext(ctx context.Context, fsys fs.FS, opts Options) (*Model, error) {
	m, err := load(ctx, fsys, opts)
	if err != nil {
		return nil, fmt.Errorf("llm: %w", err)
	}
	return m, nil
}

func load(ctx context.Context, fsys fs.FS, opts Options) (*Model, error) {
	if !slices.Contains([]dtype.DType{dtype.Invalid, dtype.F32, dtype.F16, dtype.BF16}, opts.CacheDType) {
		return nil, fmt.Errorf("the cache is f32, f16 or bf16, not %v", opts.CacheDType)
	}
	var files arch.Files
	loading := weights.Options{Context: ctx, Device: opts.Device, Precision: opts.Precision, Outliers: true, Rename: arch.Bare}
	loader, err := weights.New(loading, func() (_ weights.Checkpoint, err error) {
		files, err = arch.Open(fsys, opts.File, gguf.Options{})
		return files.Checkpoint, err
	})
	if err != nil {
		return nil, err
	}
	m := new(Model)
	tokenized := config.Beside(ctx, func() (*tokenizer.Tokenizer, error) { return optionalTokenizer(fsys, files.Metadata) })
	m.decoder, err = loadDecoder(loader, files.Settings, files.Metadata != nil)
	var tokenizerErr error
	if m.tokenizer, tokenizerErr = tokenized(); err != nil {
		return nil, err
	} else if tokenizerErr != nil {
		return nil, errors.Join(tokenizerErr, m.Close())
	}
	m.cacheDType, m.ends = cmp.Or(opts.CacheDType, m.decoder.cacheDType()), files.Settings.Ends
	if m.tokenizer != nil {
		m.ends = append(m.ends, m.tokenizer.EndIDs()...)
	}
	return m, nil
}

// Tokenizer returns the model's tokenizer, or nil if it has none.
func (m *Model) Tokenizer() *tokenizer.Tokenizer { return m.tokenizer }

// Device returns where the model runs.
func (m *Model) Device() device.Device { return m.decoder.device }

// VocabSize returns the number of token ids, and so of logits at a position.
func (m *Model) VocabSize() int { return m.decoder.Vocab }

// ContextSize returns the most tokens that a sequence can hold.
func (m *Model) ContextSize() int { return m.decoder.Context }

// Close frees the weights, and generations in progress fail with ErrClosed. Closing again does nothing.
func (m *Model) Close() error {
	m.closed.Store(true)
	return m.decoder.close()
}

// explain names the cause when Close has taken the weights or their file from under a pass.
func (m *Model) explain(err error) error {
	if err != nil && m.closed.Load() {
		return ErrClosed
	}
	return err
}
