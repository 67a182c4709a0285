package embedding

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/model/internal/config"
	"github.com/weft/weft/model/internal/weights"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// encoderSettings is config.json.
type encoderSettings struct {
	Type         string  `json:"model_type"`
	Tokenizer    string  `json:"tokenizer_class"`
	Words        int     `json:"vocab_size"`
	Width        int     `json:"hidden_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	Inner        int     `json:"intermediate_size"`
	Positions    int     `json:"max_position_embeddings"`
	TokenTypes   int     `json:"type_vocab_size"`
	Eps          float64 `json:"layer_norm_eps"`
	Activation   string  `json:"hidden_act"`
	PositionType string  `json:"position_embedding_type"`
	Decoder      bool    `json:"is_decoder"`
	Quantisation any     `json:"quantization_config"`
}

func readEncoderSettings(fsys fs.FS) (encoderSettings, error) {
	const file = "config.json"
	c := encoderSettings{ // the defaults of transformers' BertConfig
		Tokenizer: "BertTokenizer", Words: 30522, Width: 768, Layers: 12, Heads: 12, Inner: 3072,
		Positions: 512, TokenTypes: 2, Eps: 1e-12, Activation: "gelu", PositionType: "absolute",
	}
	err := config.Read(fsys, file, &c)
	switch {
	case err != nil:
	case c.Type != "bert":
		err = config.Unsupported(file, "model_type", c.Type, "bert")
	case config.Activations[c.Activation] == nil:
		err = config.Unsupported(file, "hidden_act", c.Activation)
	case c.PositionType != "absolute":
		err = config.Unsupported(file, "position_embedding_type", c.PositionType)
	case c.Decoder:
		err = config.Unsupported(file, "is_decoder", true)
	case c.Quantisation != nil:
		err = config.Unsupported(file, "quantization_config", c.Quantisation)
	case min(c.Words, c.Width, c.Layers, c.Heads, c.Inner, c.Positions, c.TokenTypes) < 1 || c.Eps < 0:
		err = fmt.Errorf("%q: sizes must be positive, and layer_norm_eps not negative", file)
	case c.Width%c.Heads != 0:
		err = fmt.Errorf("%q: hidden_size %d is not a multiple of num_attention_heads %d", file, c.Width, c.Heads)
	}
	return c, err
}

// An encoder is BERT, over sequences that lie end to end.
type encoder struct {
	encoderSettings
	device  device.Device
	dtype   dtype.DType // of the activations
	weights weights.Set

	words tensor.Tensor
	// places is the embedding of each position plus that of token type 0, the only one in use.
	places    tensor.Tensor
	inputNorm affine
	layers    []layer
}

// An affine is the parameters of a linear layer or a norm.
type affine struct{ weight, bias tensor.Tensor }

type layer struct {
	qkv, mix, mixNorm  affine
	up, down, downNorm affine
}

// modernName undoes the prefix of a checkpoint saved with a task's head, and
// TensorFlow's names for the parameters of a norm.
func modernName(stored string) string {
	return oldNames.Replace(strings.TrimPrefix(stored, "bert."))
}

var oldNames = strings.NewReplacer("LayerNorm.gamma", "LayerNorm.weight", "LayerNorm.beta", "LayerNorm.bias")

func loadEncoder(ctx context.Context, fsys fs.FS, c encoderSettings, opts Options) (*encoder, error) {
	w, err := weights.Open(fsys, weights.Options{Context: ctx, Device: opts.Device, Precision: opts.Precision, Rename: modernName})
	if err != nil {
		return nil, err
	}
	norm := func(name string) affine {
		return affine{w.Vector(c.Width, name+".LayerNorm.weight"), w.Vector(c.Width, name+".LayerNorm.bias")}
	}
	linear := func(out, in int, names ...string) affine {
		var matrices, biases []string
		for _, name := range names {
			matrices, biases = append(matrices, name+".weight"), append(biases, name+".bias")
		}
		return affine{w.Matrix(out, in, matrices...), w.Vector(out, biases...)}
	}

	e := &encoder{encoderSettings: c, device: w.Device(), dtype: dtype.F32}
	e.words = w.Table(c.Words, c.Width, "embeddings.word_embeddings.weight")
	e.places = w.Build(func(s tensor.Scope) tensor.Tensor {
		positions := w.Stored("embeddings.position_embeddings.weight", c.Positions, c.Width)
		types := w.Stored("embeddings.token_type_embeddings.weight", c.TokenTypes, c.Width)
		return tensor.Add(s, as(s, positions, dtype.F32), as(s, tensor.Select(s, types, 0, 0), dtype.F32))
	})
	e.inputNorm = norm("embeddings")
	for i := 0; i < c.Layers && w.Err() == nil; i++ {
		at := fmt.Sprintf("encoder.layer.%d.", i)
		e.layers = append(e.layers, layer{
			qkv:      linear(c.Width, c.Width, at+"attention.self.query", at+"attention.self.key", at+"attention.self.value"),
			mix:      linear(c.Width, c.Width, at+"attention.output.dense"),
			mixNorm:  norm(at + "attention.output"),
			up:       linear(c.Inner, c.Width, at+"intermediate.dense"),
			down:     linear(c.Width, c.Inner, at+"output.dense"),
			downNorm: norm(at + "output"),
		})
	}
	if e.weights, err = w.Finish(); err != nil {
		return nil, err
	}
	if opts.Precision.IsFloat() || e.device != device.CPU {
		e.dtype = e.layers[0].qkv.weight.DType()
	}
	return e, nil
}

// as returns x in dt, without a copy if it is so already.
func as(s tensor.Scope, x tensor.Tensor, dt dtype.DType) tensor.Tensor {
	if x.DType() == dt {
		return x
	}
	return tensor.Cast(s, x, dt)
}

// forward returns the vector of every token of the batch, [tokens, Width], as F32.
// It reads only the lengths of the texts, whose ids lie end to end.
func (e *encoder) forward(s tensor.Scope, ids tensor.Tensor, batch []sequence) tensor.Tensor {
	var positions []int32
	edges := make([]int32, 1, 1+len(batch))
	for _, text := range batch {
		for position := range int32(len(text.ids)) {
			positions = append(positions, position)
		}
		edges = append(edges, int32(len(positions)))
	}
	offsets := tensor.From(s, edges)
	x := e.input(s, ids, positions)
	for i := range e.layers {
		e.transform(s, &e.layers[i], x, offsets)
	}
	return as(s, x, dtype.F32)
}

func (e *encoder) input(s tensor.Scope, ids tensor.Tensor, positions []int32) tensor.Tensor {
	c := s.Child()
	defer c.Close()
	x := as(c, nn.Embedding(c, ids, e.words), dtype.F32)
	tensor.Add(c.Into(x), x, nn.Embedding(c, tensor.From(c, positions), e.places))
	return c.Keep(as(c, e.norm(c, x, &e.inputNorm), e.dtype))
}

var residual = formula.New("residual", formula.Arg(0).Add(formula.Arg(1)))

// transform applies one layer to x, in place.
func (e *encoder) transform(s tensor.Scope, l *layer, x, offsets tensor.Tensor) {
	c := s.Child()
	defer c.Close()
	sum := nn.LinearMap(c, e.attend(c, l, x, offsets), l.mix.weight, l.mix.bias, residual, x)
	e.norm(c.Into(x), sum, &l.mixNorm)

	inner := nn.LinearMap(c, x, l.up.weight, l.up.bias, config.Activations[e.Activation])
	nn.LinearMap(c.Into(sum), inner, l.down.weight, l.down.bias, residual, x)
	e.norm(c.Into(x), sum, &l.downNorm)
}

func (e *encoder) attend(s tensor.Scope, l *layer, x, offsets tensor.Tensor) tensor.Tensor {
	c := s.Child()
	defer c.Close()
	tokens := x.Dim(0)
	qkv := tensor.Reshape(c, nn.Linear(c, x, l.qkv.weight, l.qkv.bias), tokens, 3, e.Heads, e.Width/e.Heads)
	qkv = tensor.Permute(c, qkv, 1, 2, 0, 3)
	q, k, v := tensor.Select(c, qkv, 0, 0), tensor.Select(c, qkv, 0, 1), tensor.Select(c, qkv, 0, 2)
	heads := nn.Attention(c, q, k, v, nn.AttentionOptions{Offsets: offsets, RoundWeights: e.dtype != dtype.F32})
	return tensor.Reshape(s, tensor.Transpose(c, heads, 0, 1), tokens, e.Width)
}

func (e *encoder) norm(s tensor.Scope, x tensor.Tensor, p *affine) tensor.Tensor {
	return nn.LayerNorm(s, x, p.weight, p.bias, e.Eps)
}
