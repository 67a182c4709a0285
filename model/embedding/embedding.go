// Package embedding turns texts into vectors with a BERT encoder, as Python's
// sentence-transformers does.
//
// Pooling, normalisation, lower-casing, truncation and any default prompt come
// from the model's own files. A module or setting that is not implemented is an
// error that names it and matches errors.ErrUnsupported. A plain BERT checkpoint,
// with no modules.json, gives the mean of its token vectors.
//
// The package is written in the public API of nn, tensor and tokenizer.
package embedding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/model/internal/config"
	"github.com/weft/weft/model/internal/plans"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tokenizer"
)

// ErrClosed says that a Model was used after Close.
var ErrClosed = errors.New("embedding: the model is closed")

// The defaults of Options.BatchTokens.
const (
	cpuBatchTokens = 2048
	gpuBatchTokens = 8192
)

// plannedTokens is the largest batch that a GPU may replay a plan for.
const plannedTokens = 256

// Options configures Load. The zero value is the usual case.
type Options struct {
	// Device runs the model. The zero Device means device.Default.
	Device device.Device
	// Precision is the type of the weights and activations: F32, F16 or BF16. Sums
	// are always taken in F32, and a model stored as BF16 is never narrowed to
	// F16. Zero keeps the weights as they are stored, with activations of that type
	// on a GPU and of F32 on the CPU. I8 is like zero, except that the CPU rounds
	// both sides of each linear layer to 8 bits.
	Precision dtype.DType
	// BatchTokens is the most tokens that a call works on at once, which bounds
	// its memory; a longer text goes alone. Zero means 2,048 on the CPU and 8,192
	// on a GPU.
	BatchTokens int
}

// Model is a loaded sentence-embedding model. It is safe for use by many goroutines.
type Model struct {
	pipeline    pipeline
	tokenizer   *tokenizer.Tokenizer
	encoder     *encoder
	maxTokens   int
	batchTokens int
	plans       plans.Cache
	sharing     *sharing

	mu     sync.RWMutex // held for writing by Close alone
	closed bool
}

// Load reads a model from the root of fsys: a folder, an embed.FS, or what
// hub.Open returns. It needs config.json, tokenizer.json and weights in the
// safetensors format. The caller must Close the model.
func Load(fsys fs.FS, opts Options) (*Model, error) {
	return LoadContext(context.Background(), fsys, opts)
}

// LoadContext is Load, which gives up once ctx is done. The model does not keep ctx.
func LoadContext(ctx context.Context, fsys fs.FS, opts Options) (*Model, error) {
	m, err := load(ctx, fsys, opts)
	if err != nil {
		return nil, fmt.Errorf("embedding: %w", err)
	}
	return m, nil
}

func load(ctx context.Context, fsys fs.FS, opts Options) (m *Model, err error) {
	if fsys == nil {
		return nil, errors.New("the file system is nil")
	}
	if opts.BatchTokens < 0 {
		return nil, fmt.Errorf("BatchTokens is negative: %d", opts.BatchTokens)
	}
	m = &Model{sharing: newSharing()}
	if m.pipeline, err = readPipeline(fsys); err != nil {
		return nil, err
	}
	if fsys, err = fs.Sub(fsys, m.pipeline.folder); err != nil {
		return nil, err
	}
	settings, err := readEncoderSettings(fsys)
	if err != nil {
		return nil, err
	}
	tokenizing, maxTokens := config.TokenizerOptions{Class: settings.Tokenizer, Lowercase: m.pipeline.lowercase}, 0
	tokenized := config.Beside(ctx, func() (t *tokenizer.Tokenizer, err error) {
		t, maxTokens, err = config.Tokenizer(fsys, tokenizing)
		return t, err
	})
	m.encoder, err = loadEncoder(ctx, fsys, settings, opts)
	words, tokenizerErr := tokenized()
	if err = cmp.Or(err, tokenizerErr); err == nil {
		m.tokenizer, m.maxTokens = words, maxTokens
		err = m.setLimits(opts)
	}
	if err != nil && m.encoder != nil {
		m.encoder.weights.Free()
	}
	return m, err
}

func (m *Model) setLimits(opts Options) error {
	m.batchTokens = cmp.Or(opts.BatchTokens, gpuBatchTokens)
	if m.Device() == device.CPU {
		m.batchTokens = cmp.Or(opts.BatchTokens, cpuBatchTokens)
	}
	m.maxTokens = min(cmp.Or(m.pipeline.maxTokens, m.maxTokens), m.encoder.Positions)
	if special := len(m.tokenizer.Encode("", tokenizer.EncodeOptions{})); m.maxTokens <= special {
		return fmt.Errorf("the model's limit of %d tokens (max_seq_length or model_max_length) leaves no room for text", m.maxTokens)
	}
	return nil
}

// Dim returns the length of the model's vectors.
func (m *Model) Dim() int { return m.pipeline.dim(m.encoder.Width) }

// MaxTokens returns the number of tokens, special ones included, that a text is cut to.
func (m *Model) MaxTokens() int { return m.maxTokens }

// Device returns where the model runs.
func (m *Model) Device() device.Device { return m.encoder.device }

// Tokenize returns the token ids that Embed computes a text's vector from.
func (m *Model) Tokenize(text string) []int32 {
	return m.tokenizer.Encode(m.pipeline.prompt+text, tokenizer.EncodeOptions{MaxTokens: m.maxTokens})
}

// Embed returns one vector for each text, in order. Many texts in one call are
// faster than a call for each, and no work is spent on padding them to one length.
func (m *Model) Embed(ctx context.Context, texts ...string) ([][]float32, error) {
	return m.embed(ctx, len(texts), func(i int) []int32 { return m.Tokenize(texts[i]) })
}

// EmbedTokens is Embed for texts that are token ids already, special tokens
// included. Each has from 1 to MaxTokens ids.
func (m *Model) EmbedTokens(ctx context.Context, texts ...[]int32) ([][]float32, error) {
	return m.embed(ctx, len(texts), func(i int) []int32 { return texts[i] })
}

// A sequence is one text of a batch.
type sequence struct {
	ids    []int32
	vector *[]float32 // where its result goes
}

func (m *Model) embed(ctx context.Context, count int, tokens func(i int) []int32) ([][]float32, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.closed {
		return nil, ErrClosed
	}
	vectors := make([][]float32, count)
	var batch []sequence
	size := 0
	for i := range vectors {
		ids := tokens(i)
		if err := m.check(ids); err != nil {
			return nil, fmt.Errorf("embedding: text %d: %w", i, err)
		}
		if size+len(ids) > m.batchTokens {
			if err := m.run(ctx, batch); err != nil {
				return nil, err
			}
			batch, size = batch[:0], 0
		}
		batch, size = append(batch, sequence{ids, &vectors[i]}), size+len(ids)
	}
	if err := m.finish(ctx, batch, size); err != nil {
		return nil, err
	}
	return vectors, nil
}

// finish embeds a call's last batch, together with those of other calls if it is small.
// That is only on the CPU, where no bit of a vector depends on the other texts.
func (m *Model) finish(ctx context.Context, batch []sequence, tokens int) error {
	if tokens == 0 || tokens > smallTokens || ctx == nil || m.Device() != device.CPU {
		return m.run(ctx, batch)
	}
	return m.sharing.do(ctx, batch, tokens, m.batchTokens, func(all []sequence) error { return m.run(context.Background(), all) })
}

func (m *Model) check(ids []int32) error {
	if len(ids) == 0 || len(ids) > m.maxTokens {
		return fmt.Errorf("it has %d tokens, and the model takes from 1 to %d", len(ids), m.maxTokens)
	}
	for _, id := range ids {
		if id < 0 || int(id) >= m.encoder.Words {
			return fmt.Errorf("token id %d is outside the model's vocabulary of %d", id, m.encoder.Words)
		}
	}
	return nil
}

// run embeds one batch.
func (m *Model) run(ctx context.Context, batch []sequence) error {
	if len(batch) == 0 {
		return nil
	}
	c := tensor.NewScope(tensor.WithDevice(m.Device()), tensor.WithContext(ctx))
	defer c.Close()
	slices.SortStableFunc(batch, func(a, b sequence) int { return len(a.ids) - len(b.ids) })
	var ids []int32
	var lengths []int
	for _, text := range batch {
		ids, lengths = append(ids, text.ids...), append(lengths, len(text.ids))
	}
	values, err := m.plans.Read(c, tensor.From(c, ids), len(ids) <= plannedTokens, lengths, func(c tensor.Scope, ids tensor.Tensor) tensor.Tensor {
		return m.pipeline.pool(c, m.encoder.forward(c, ids, batch), batch)
	})
	if err != nil {
		return fmt.Errorf("embedding: %w", err)
	}
	dim := m.Dim()
	for i, text := range batch {
		*text.vector = values[i*dim:][:dim:dim]
	}
	return nil
}

// Close waits for calls in progress, and frees the weights. Closing again does nothing.
func (m *Model) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	m.plans.Close()
	m.encoder.weights.Free()
	return nil
}
