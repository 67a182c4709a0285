package arch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/model/internal/config"
)

// RoPEDivisorsName is the GGUF tensor, [Depth/2], that RoPE's frequencies are divided by if it is present.
const RoPEDivisorsName = "rope_freqs.weight"

// A ggufKey is a setting's key, after the architecture's name, and its variable.
type ggufKey struct {
	name  string
	value any // *int or *float64
}

func (s *Settings) ggufKeys() []ggufKey {
	keys := []ggufKey{
		{"context_length", &s.Context}, {"block_count", &s.Layers}, {"embedding_length", &s.Width}, {"feed_forward_length", &s.Inner},
		{"attention.head_count", &s.Heads}, {"attention.head_count_kv", &s.Groups}, {"attention.key_length", &s.Depth},
	}
	if s.Name == GPT2 {
		return append(keys, ggufKey{"attention.layer_norm_epsilon", &s.Eps})
	}
	return append(keys, ggufKey{"attention.layer_norm_rms_epsilon", &s.Eps}, ggufKey{"rope.freq_base", &s.RoPE.base})
}

// ggufActivation returns the activation that GGUF takes an architecture to have.
func (s *Settings) ggufActivation() string {
	if s.Name == GPT2 {
		return "gelu_new"
	}
	return "silu"
}

// keyReader reads one architecture's keys, and keeps the first error.
type keyReader struct {
	metadata gguf.Metadata
	prefix   string
	err      error
}

func (r *keyReader) read(key string, to any) {
	r.err = cmp.Or(r.err, r.metadata.Read(r.prefix+key, to))
}

// require refuses a key that has any value but the one that is implemented.
func require[T comparable](r *keyReader, key string, want T) {
	got := want
	if r.read(key, &got); got != want {
		r.refuse(key, got)
	}
}

func (r *keyReader) refuse(key string, value any, implemented ...string) {
	r.err = cmp.Or(r.err, config.Unsupported("", r.prefix+key, value, implemented...))
}

// FromGGUF reads the settings of a file, some of which only its tensors show.
func FromGGUF(f *gguf.File) (*Settings, error) {
	s, r := &Settings{Tied: true, Eps: -1, RoPE: RoPE{base: 10000}}, &keyReader{metadata: f.Metadata()}
	known := []string{Llama, Qwen2, Qwen3, GPT2}
	if r.read("general.architecture", &s.Name); !slices.Contains(known, s.Name) {
		r.refuse("general.architecture", s.Name, known...)
		return nil, r.err
	}
	for _, kind := range []string{"eos", "eot", "eom"} {
		end := int32(-1)
		if r.read("tokenizer.ggml."+kind+"_token_id", &end); end >= 0 {
			s.Ends = append(s.Ends, end)
		}
	}
	r.prefix, s.Activation = s.Name+".", s.ggufActivation()
	for _, key := range s.ggufKeys() {
		r.read(key.name, key.value)
		isOptional := key.value == &s.Groups || key.value == &s.Depth || key.value == &s.RoPE.base
		if _, ok := r.metadata[r.prefix+key.name]; !ok && !isOptional {
			r.err = cmp.Or(r.err, fmt.Errorf("the metadata lacks %q", r.prefix+key.name))
		}
	}
	s.Groups, s.Depth = cmp.Or(s.Groups, s.Heads), cmp.Or(s.Depth, s.Width/max(s.Heads, 1))
	require(r, "attention.value_length", s.Depth)
	require(r, "rope.dimension_count", s.Depth)
	require(r, "expert_count", 0)
	require(r, "attention.causal", true)
	s.RoPE.readScaling(r, s.Context)

	tokens, ok := f.Info(string(Tokens) + ".weight")
	if !ok || len(tokens.Shape) != 2 {
		return nil, cmp.Or(r.err, fmt.Errorf("%w: the checkpoint lacks a matrix %q", gguf.ErrNoTensor, Tokens+".weight"))
	}
	hasBias := func(role Role) bool {
		_, ok := f.Info("blk.0." + string(role) + ".bias")
		return ok
	}
	s.Vocab, s.QKVBias, s.MixBias, s.FeedForwardBias = tokens.Shape[0], hasBias(Query), hasBias(Mix), hasBias(Up)

	var window int
	var slides []bool
	r.read("attention.sliding_window", &window)
	r.read("attention.sliding_window_pattern", &slides)
	if slides != nil && len(slides) != s.Layers {
		r.refuse("attention.sliding_window_pattern", slides)
	}
	if err := cmp.Or(r.err, s.checkSizes()); err != nil {
		return nil, err
	}
	return s, s.slide(window, func(layer int) bool { return slides == nil || slides[layer] })
}

func (r *RoPE) readScaling(keys *keyReader, context int) {
	kind, extraGain := linear, 1.0
	r.factor, r.original, r.slow, r.fast = 1, float64(context), yarnSlow, yarnFast
	keys.read("rope.scaling.type", &kind)
	keys.read("rope.scale_linear", &r.factor)
	keys.read("rope.scaling.factor", &r.factor)
	keys.read("rope.scaling.original_context_length", &r.original)
	keys.read("rope.scaling.yarn_beta_slow", &r.slow)
	keys.read("rope.scaling.yarn_beta_fast", &r.fast)
	keys.read("rope.scaling.attn_factor", &extraGain)
	switch r.factor, r.gain = cmp.Or(r.factor, 1), extraGain; kind {
	case "none":
	case linear:
		r.scaling = linear
	case yarn:
		r.scaling, r.gain = yarn, extraGain*yarnGain(r.factor, 1)
	default:
		keys.refuse("rope.scaling.type", kind)
	}
}

// Metadata returns the settings as GGUF holds them, all but the Ends, which go with
// the vocabulary. The file also needs RoPEDivisors. It is an error if GGUF has no way to say a setting.
func (s *Settings) Metadata() (gguf.Metadata, error) {
	cannot := func(what string) error {
		return fmt.Errorf("GGUF cannot hold %s with %s: %w", s.Name, what, errors.ErrUnsupported)
	}
	switch r := &s.RoPE; {
	case config.Activations[s.Activation] != config.Activations[s.ggufActivation()]:
		return nil, cannot("the activation " + s.Activation)
	case r.fractional:
		return nil, cannot("YaRN that does not truncate")
	case r.scaling == llama3 && s.Name != Llama:
		return nil, cannot("llama3 RoPE scaling")
	}
	m := gguf.Metadata{"general.architecture": s.Name}
	set := func(key string, value any) { m[s.Name+"."+key] = value }
	for _, key := range s.ggufKeys() {
		switch value := key.value.(type) {
		case *int:
			set(key.name, uint32(*value))
		case *float64:
			set(key.name, float32(*value))
		}
	}
	set("vocab_size", uint32(s.Vocab))
	set("attention.value_length", uint32(s.Depth))
	if s.Name != GPT2 {
		set("rope.dimension_count", uint32(s.Depth))
	}
	if r := &s.RoPE; r.scaling == linear || r.scaling == yarn {
		set("rope.scaling.type", r.scaling)
		set("rope.scaling.factor", float32(r.factor))
	}
	if r := &s.RoPE; r.scaling == yarn {
		set("rope.scaling.original_context_length", uint32(r.original))
		set("rope.scaling.yarn_beta_slow", float32(r.slow))
		set("rope.scaling.yarn_beta_fast", float32(r.fast))
		set("rope.scaling.attn_factor", float32(r.Gain()/yarnGain(r.factor, 1)))
	}
	if window := slices.Max(s.Windows); window > 0 {
		set("attention.sliding_window", uint32(window))
	}
	if slices.Max(s.Windows) != slices.Min(s.Windows) {
		var slides []bool
		for _, window := range s.Windows {
			slides = append(slides, window > 0)
		}
		set("attention.sliding_window_pattern", slides)
	}
	return m, nil
}

// RoPEDivisors returns the values of the tensor RoPEDivisorsName, or nil if Metadata says it all.
func (s *Settings) RoPEDivisors() (divisors []float32) {
	for pair := 0; s.RoPE.scaling == llama3 && pair < s.Depth/2; pair++ {
		divisors = append(divisors, float32(1/s.RoPE.slowing(pair, s.Depth)))
	}
	return divisors
}
