package llm

import (
	"math"
	"slices"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/model/internal/arch"
	"github.com/weft/weft/model/internal/config"
	"github.com/weft/weft/model/internal/weights"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// A decoder is the weights of a transformer, of any of the architectures. It never changes.
type decoder struct {
	*arch.Settings
	device         device.Device
	hasTensorCores bool
	weights        weights.Set

	tokens *weights.Rows
	// Either places has an embedding for each position, or frequencies [Depth/2] rotates queries and keys.
	places, frequencies tensor.Tensor
	rope                nn.RoPEOptions
	scale               float64 // of attention's scores
	activation          *formula.Program

	layers             []layer
	outputNorm, output affine
}

// An affine is the parameters of a linear layer or a norm. Any may be absent.
type affine struct{ weight, bias tensor.Tensor }

type layer struct {
	// qkv gives the queries, keys and values side by side, in as few products as their dtypes allow.
	qkv                               []affine
	attentionNorm, queryNorm, keyNorm affine
	mix                               affine
	feedForwardNorm, gate, up, down   affine
}

// A builder takes a decoder's modules from a checkpoint.
type builder struct {
	*weights.Loader
	isGGUF bool
}

// modules finds a module by its role. One that the architecture lacks is the zero Module.
type modules []arch.Module

func (list modules) of(role arch.Role) arch.Module {
	if i := slices.IndexFunc(list, func(m arch.Module) bool { return m.Role == role }); i >= 0 {
		return list[i]
	}
	return arch.Module{}
}

// loadDecoder finishes the loader.
func loadDecoder(w *weights.Loader, settings *arch.Settings, isGGUF bool) (*decoder, error) {
	b := &builder{w, isGGUF}
	gain := settings.RoPE.Gain()
	d := &decoder{
		Settings: settings, device: w.Device(), activation: config.Activations[settings.Activation],
		hasTensorCores: w.Device().Has("tensor-cores"), scale: gain * gain / math.Sqrt(float64(settings.Depth)),
	}
	// The output is the largest weight, so it is packed while little else is resident.
	outer := modules(settings.Outer())
	tokens, output := outer.of(arch.Tokens), outer.of(arch.Output)
	if settings.Tied && !b.has(output) {
		output = tokens
	} else if settings.Tied && !b.has(tokens) {
		tokens = output
	}
	d.output, d.outputNorm = b.linear(output), b.norm(outer.of(arch.OutputNorm))
	d.tokens = w.Rows(settings.Vocab, settings.Width, b.name(tokens, ".weight"))
	if settings.Name == arch.GPT2 {
		d.places = w.Table(settings.Context, settings.Width, b.name(outer.of(arch.Positions), ".weight"))
	} else {
		d.frequencies = b.frequencies(settings)
	}
	for i := 0; i < settings.Layers && w.Err() == nil; i++ {
		list := modules(settings.Layer(i))
		d.layers = append(d.layers, b.layer(list))
		d.rope.Interleaved = isGGUF && list.of(arch.Query).Interleaved != 0
	}
	var err error
	d.weights, err = w.Finish()
	return d, err
}

func (b *builder) layer(list modules) layer {
	l := layer{
		attentionNorm: b.norm(list.of(arch.AttentionNorm)), feedForwardNorm: b.norm(list.of(arch.FeedForwardNorm)),
		queryNorm: b.norm(list.of(arch.QueryNorm)), keyNorm: b.norm(list.of(arch.KeyNorm)),
	}
	parts := []arch.Module{list.of(arch.QKV)}
	if parts[0].Role == "" {
		parts = []arch.Module{list.of(arch.Query), list.of(arch.Key), list.of(arch.Value)}
	}
	for len(parts) > 0 {
		alike := 1
		for alike < len(parts) && b.dtype(parts[alike]) == b.dtype(parts[0]) {
			alike++
		}
		l.qkv, parts = append(l.qkv, b.linear(parts[:alike]...)), parts[alike:]
	}
	l.mix, l.gate = b.linear(list.of(arch.Mix)), b.linear(list.of(arch.Gate))
	l.up, l.down = b.linear(list.of(arch.Up)), b.linear(list.of(arch.Down))
	return l
}

// name returns the name of one of a module's tensors.
func (b *builder) name(m arch.Module, suffix string) string { return m.Name(b.isGGUF) + suffix }

func (b *builder) dtype(m arch.Module) dtype.DType { return b.DType(b.name(m, ".weight")) }

func (b *builder) has(m arch.Module) bool { return b.dtype(m) != dtype.Invalid }

func (b *builder) norm(m arch.Module) (norm affine) {
	if m.Role != "" {
		norm.weight = b.Vector(m.Shape[0], b.name(m, ".weight"))
	}
	if m.Bias {
		norm.bias = b.Vector(m.Shape[0], b.name(m, ".bias"))
	}
	return norm
}

// linear returns modules of one dtype as a single packed product.
func (b *builder) linear(parts ...arch.Module) (linear affine) {
	if parts[0].Role == "" {
		return linear
	}
	linear.weight = b.Build(func(s tensor.Scope) tensor.Tensor {
		return b.Packed(s, weights.Stacked(s, parts, func(m arch.Module) tensor.Tensor {
			if name := b.name(m, ".weight"); !m.Transposed || b.isGGUF {
				return b.Converted(s, b.Stored(name, m.Shape...))
			}
			return tensor.Transpose(s, b.Converted(s, b.Stored(m.HF+".weight", m.Shape[1], m.Shape[0])), 0, 1)
		}))
	})
	if parts[0].Bias {
		linear.bias = b.Build(func(s tensor.Scope) tensor.Tensor {
			return weights.Stacked(s, parts, func(m arch.Module) tensor.Tensor {
				return tensor.Cast(s, b.Stored(b.name(m, ".bias"), m.Shape[0]), dtype.F32)
			})
		})
	}
	return linear
}

func (b *builder) frequencies(settings *arch.Settings) tensor.Tensor {
	var values []float32
	for _, frequency := range settings.RoPE.Frequencies(settings.Depth) {
		values = append(values, float32(frequency))
	}
	return b.Build(func(s tensor.Scope) tensor.Tensor {
		frequencies := tensor.From(s, values)
		if b.isGGUF && b.DType(arch.RoPEDivisorsName) != dtype.Invalid {
			return tensor.Div(s, frequencies, tensor.Cast(s, b.Stored(arch.RoPEDivisorsName, len(values)), dtype.F32))
		}
		return frequencies
	})
}

// cacheDType returns the dtype of keys and values that loses no more than the weights have.
func (d *decoder) cacheDType() dtype.DType {
	if d.layers[0].qkv[0].weight.DType() == dtype.F32 {
		return dtype.F32
	}
	return dtype.F16
}

func (d *decoder) close() error {
	d.weights.Free()
	return d.tokens.Close()
}
