package arch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/weft/weft/model/internal/config"
)

// ConfigFile holds the settings of a model that transformers saved.
const ConfigFile = "config.json"

// ids is a setting that may be one id or a list of them.
type ids []int32

func (list *ids) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	if json.Unmarshal(data, (*[]int32)(list)) != nil {
		return errors.New("eos_token_id must be an id, a list of ids or null")
	}
	return nil
}

// commonConfig is what every architecture's config.json has.
type commonConfig struct {
	Type         string `json:"model_type"`
	Quantisation any    `json:"quantization_config"`
	Ends         ids    `json:"eos_token_id"`
}

// FromConfig reads config.json, and generation_config.json if there is one.
func FromConfig(fsys fs.FS) (*Settings, error) {
	var common, generation commonConfig
	var s *Settings
	err := config.Read(fsys, ConfigFile, &common)
	defaults, isLlama := llamaDefaults[common.Type]
	switch {
	case err != nil:
	case common.Quantisation != nil:
		err = config.Unsupported(ConfigFile, "quantization_config", common.Quantisation)
	case isLlama:
		s, err = defaults().read(fsys, common.Type)
	case common.Type == GPT2:
		s, err = readGPT2(fsys)
	default:
		err = config.Unsupported(ConfigFile, "model_type", common.Type, append(slices.Sorted(maps.Keys(llamaDefaults)), GPT2)...)
	}
	if err == nil {
		err = config.ReadOptional(fsys, "generation_config.json", &generation)
	}
	if err != nil {
		return nil, err
	}
	s.Ends = slices.Concat(common.Ends, generation.Ends)
	return s, nil
}

// llamaConfig is the config.json of every architecture but GPT2. A setting that
// is a pointer has a meaning for null other than its default.
type llamaConfig struct {
	Vocab      int     `json:"vocab_size"`
	Context    int     `json:"max_position_embeddings"`
	Layers     int     `json:"num_hidden_layers"`
	Width      int     `json:"hidden_size"`
	Inner      int     `json:"intermediate_size"`
	Heads      int     `json:"num_attention_heads"`
	Groups     *int    `json:"num_key_value_heads"`
	Depth      *int    `json:"head_dim"`
	Eps        float64 `json:"rms_norm_eps"`
	Activation string  `json:"hidden_act"`

	AttentionBias   bool `json:"attention_bias"`
	FeedForwardBias bool `json:"mlp_bias"`
	Tied            bool `json:"tie_word_embeddings"`

	Window      *int       `json:"sliding_window"`
	UseWindow   bool       `json:"use_sliding_window"`
	FullLayers  int        `json:"max_window_layers"`
	LayerTypes  []string   `json:"layer_types"`
	ropeConfig             // from before it had an object of its own
	RoPE        ropeConfig `json:"rope_parameters"`
	RoPEScaling ropeConfig `json:"rope_scaling"`
}

// llamaDefaults has the defaults of transformers' classes, by model_type.
var llamaDefaults = map[string]func() *llamaConfig{
	"llama": func() *llamaConfig { return &llamaConfig{Vocab: 32000, Context: 2048, Inner: 11008} },
	"mistral": func() *llamaConfig {
		return &llamaConfig{Vocab: 32000, Context: 131072, Inner: 14336, Groups: new(8), Window: new(4096)}
	},
	"qwen2": func() *llamaConfig { return qwenDefaults(nil) },
	"qwen3": func() *llamaConfig { return qwenDefaults(new(128)) },
}

func qwenDefaults(depth *int) *llamaConfig {
	return &llamaConfig{Vocab: 151936, Context: 32768, Inner: 22016, Groups: new(32), Depth: depth, Window: new(4096), FullLayers: 28}
}

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

func (c *llamaConfig) read(fsys fs.FS, modelType string) (*Settings, error) {
	c.Layers, c.Width, c.Heads, c.Eps, c.Activation = 32, 4096, 32, 1e-6, "silu"
	err := config.Read(fsys, ConfigFile, c)
	if err != nil {
		return nil, err
	}
	s := &Settings{
		Name: modelType, Vocab: c.Vocab, Context: c.Context, Layers: c.Layers, Width: c.Width, Inner: c.Inner,
		Heads: c.Heads, Groups: valueOr(c.Groups, c.Heads), Depth: valueOr(c.Depth, c.Width/max(c.Heads, 1)),
		Eps: c.Eps, Activation: c.Activation, Tied: c.Tied,
	}
	slides := func(layer int) bool {
		if c.LayerTypes != nil {
			return c.UseWindow && c.LayerTypes[layer] == "sliding_attention"
		}
		return c.UseWindow && layer >= c.FullLayers
	}
	switch modelType {
	case "llama":
		s.QKVBias, s.MixBias, s.FeedForwardBias, c.Window = c.AttentionBias, c.AttentionBias, c.FeedForwardBias, nil
	case "mistral":
		if s.Name = Llama; c.LayerTypes != nil {
			return nil, config.Unsupported(ConfigFile, "layer_types", c.LayerTypes)
		}
		c.UseWindow, c.FullLayers = true, 0
	case "qwen2":
		s.QKVBias = true
	case "qwen3":
		s.QKVBias, s.MixBias = c.AttentionBias, c.AttentionBias
	}
	if s.RoPE, err = c.rope(); err != nil {
		return nil, err
	}
	if s.RoPE.scaling == yarn { // Qwen's instructions add the scaling, and leave the context as it was
		s.Context = max(s.Context, int(min(s.RoPE.original*s.RoPE.factor, maxSize)))
	}
	if err := cmp.Or(c.checkLayerTypes(), s.checkConfig("hidden_act")); err != nil {
		return nil, err
	}
	return s, s.slide(valueOr(c.Window, 0), slides)
}

func (c *llamaConfig) checkLayerTypes() error {
	for _, kind := range c.LayerTypes {
		if kind != "full_attention" && kind != "sliding_attention" {
			return config.Unsupported(ConfigFile, "layer_types", kind)
		}
	}
	if c.LayerTypes != nil && len(c.LayerTypes) != c.Layers {
		return fmt.Errorf("%q: there are %d layer_types for %d layers", ConfigFile, len(c.LayerTypes), c.Layers)
	}
	return nil
}

func (s *Settings) checkConfig(activationKey string) error {
	if config.Activations[s.Activation] == nil {
		return config.Unsupported(ConfigFile, activationKey, s.Activation)
	}
	if err := s.checkSizes(); err != nil {
		return fmt.Errorf("%q: %w", ConfigFile, err)
	}
	return nil
}

// ropeConfig is rope_parameters, or rope_scaling as it was called.
type ropeConfig struct {
	Type         string   `json:"rope_type"`
	OldType      string   `json:"type"`
	Base         *float64 `json:"rope_theta"`
	Share        float64  `json:"partial_rotary_factor"`
	Factor       float64  `json:"factor"`
	Original     float64  `json:"original_max_position_embeddings"`
	Low          float64  `json:"low_freq_factor"`
	High         float64  `json:"high_freq_factor"`
	Slow         float64  `json:"beta_slow"`
	Fast         float64  `json:"beta_fast"`
	Truncate     *bool    `json:"truncate"`
	Gain         float64  `json:"attention_factor"`
	Strength     float64  `json:"mscale"`
	OverStrength float64  `json:"mscale_all_dim"`
}

func (c *llamaConfig) rope() (RoPE, error) {
	given := cmp.Or(c.RoPEScaling, c.RoPE)
	r := RoPE{
		base: *cmp.Or(given.Base, c.RoPE.Base, c.Base, new(10000.0)), scaling: cmp.Or(given.Type, given.OldType),
		factor: given.Factor, original: cmp.Or(c.Original, given.Original, float64(c.Context)),
	}
	if share := cmp.Or(given.Share, c.Share, 1); share != 1 {
		return r, config.Unsupported(ConfigFile, "partial_rotary_factor", share)
	}
	switch r.scaling {
	case unscaled, "default", "dynamic": // which changes nothing within max_position_embeddings
		r.scaling = unscaled
	case linear:
	case llama3:
		r.slow, r.fast = given.Low, given.High
	case yarn:
		r.factor = cmp.Or(r.factor, float64(c.Context)/r.original)
		r.slow, r.fast, r.fractional = cmp.Or(given.Slow, yarnSlow), cmp.Or(given.Fast, yarnFast), !valueOr(given.Truncate, true)
		if r.gain = yarnGain(r.factor, 1); given.Strength != 0 && given.OverStrength != 0 {
			r.gain = yarnGain(r.factor, given.Strength) / yarnGain(r.factor, given.OverStrength)
		}
		r.gain = cmp.Or(given.Gain, r.gain)
	default:
		return r, config.Unsupported(ConfigFile, "rope_type", r.scaling)
	}
	return r, nil
}

func readGPT2(fsys fs.FS) (*Settings, error) {
	c := struct {
		Vocab        int     `json:"vocab_size"`
		Context      int     `json:"n_positions"`
		Layers       int     `json:"n_layer"`
		Width        int     `json:"n_embd"`
		Inner        int     `json:"n_inner"`
		Heads        int     `json:"n_head"`
		Eps          float64 `json:"layer_norm_epsilon"`
		Activation   string  `json:"activation_function"`
		Tied         bool    `json:"tie_word_embeddings"`
		Scaled       bool    `json:"scale_attn_weights"`
		ScaleByLayer bool    `json:"scale_attn_by_inverse_layer_idx"`
	}{Vocab: 50257, Context: 1024, Layers: 12, Width: 768, Heads: 12, Eps: 1e-5, Activation: "gelu_new", Tied: true, Scaled: true}
	switch err := config.Read(fsys, ConfigFile, &c); {
	case err != nil:
		return nil, err
	case !c.Scaled:
		return nil, config.Unsupported(ConfigFile, "scale_attn_weights", false)
	case c.ScaleByLayer:
		return nil, config.Unsupported(ConfigFile, "scale_attn_by_inverse_layer_idx", true)
	}
	s := &Settings{
		Name: GPT2, Vocab: c.Vocab, Context: c.Context, Layers: c.Layers, Width: c.Width, Inner: cmp.Or(c.Inner, 4*c.Width),
		Heads: c.Heads, Groups: c.Heads, Depth: c.Width / max(c.Heads, 1), Eps: c.Eps, Activation: c.Activation, Tied: c.Tied,
	}
	if err := s.checkConfig("activation_function"); err != nil {
		return nil, err
	}
	s.Windows = make([]int, s.Layers)
	return s, nil
}
