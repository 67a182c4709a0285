package layer_test

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/nn/layer"
	"github.com/weft/weft/tensor"
)

type (
	Scope  = tensor.Scope
	Tensor = tensor.Tensor
)

func newScope(t *testing.T) Scope {
	return tensortest.Scope(t, tensor.WithDevice(device.CPU), tensor.WithSeed(1))
}

func near(t *testing.T, s Scope, what string, got, want Tensor) {
	t.Helper()
	tensortest.Near(t, s, what, got, want, 2e-5)
}

type crossAttention struct{ layer.Attention }

func (l crossAttention) Forward(s Scope, x Tensor) Tensor {
	return l.Attend(s, tensor.Slice(s, tensor.Select(s, x, 0, 0), 0, 0, 2), tensor.Select(s, x, 0, 1), nn.AttentionOptions{})
}

func TestLayersMatchPyTorchUnderItsNames(t *testing.T) {
	f, err := safetensors.Open("testdata/torch.safetensors", safetensors.Options{})
	expect.NoError(t, err)
	defer f.Close()
	s := newScope(t)
	under := func(prefix string) map[string]Tensor {
		found := map[string]Tensor{}
		for _, name := range f.Names() {
			if rest, ok := strings.CutPrefix(name, prefix); ok {
				found[rest] = f.Tensor(s, name)
			}
		}
		return found
	}
	frozen := layer.NewBatchNorm(s, 4)
	frozen.Frozen = true
	for name, l := range map[string]layer.Layer{
		"linear":          layer.NewLinear(s, 4, 3),
		"embedding":       layer.NewEmbedding(s, 5, 3),
		"lora":            layer.NewLoRA(s, layer.NewLinear(s, 4, 3), 2, 6),
		"conv":            layer.NewConv(s, 4, 6, []int{3, 2}, nn.ConvOptions{Padding: []int{1}, Groups: 2}),
		"conv transpose":  layer.NewConvTranspose(s, 3, 6, []int{2}, nn.ConvOptions{Stride: []int{2}, Groups: 3}),
		"layer norm":      layer.NewLayerNorm(s, 4),
		"rms norm":        layer.NewRMSNorm(s, 4),
		"group norm":      layer.NewGroupNorm(s, 2, 4),
		"batch norm":      layer.NewBatchNorm(s, 4),
		"batch norm eval": frozen,
		"lstm":            layer.NewLSTM(s, 4, 3),
		"attention":       layer.NewAttention(s, 4, 2),
		"cross attention": crossAttention{layer.NewAttention(s, 4, 2)},
		"sequential":      layer.Sequential{layer.NewLinear(s, 4, 5), layer.Func(nn.ReLU), layer.Linear{Weight: layer.NewLinear(s, 5, 2).Weight}},
	} {
		t.Run(name, func(t *testing.T) {
			state, torch := layer.State(l), under(name+"/state/")
			expect.Elements(t, slices.Sorted(maps.Keys(state)), slices.Sorted(maps.Keys(torch))...)
			for key, value := range torch {
				tensor.Clone(s.Into(state[key]), value)
			}
			params, wants := layer.Parameters(l), under(name+"/grad/")
			expect.Equal(t, "parameters", len(params), len(wants))
			tensor.Watch(s, params...)
			y := l.Forward(s, f.Tensor(s, name+"/x"))
			grads := tensor.GradFrom(s, y, f.Tensor(s, name+"/dy"), params...)
			near(t, s, "the result", y, f.Tensor(s, name+"/y"))
			for key, want := range wants {
				near(t, s, "the gradient of "+key, grads[slices.Index(params, state[key])], want)
			}
			for key, want := range under(name + "/after/") {
				near(t, s, key, state[key], want)
			}
		})
	}
}

func TestBatchNormDoesNotTrainWhenNothingIsWatched(t *testing.T) {
	s := newScope(t)
	l, x := layer.NewBatchNorm(s, 1), tensor.From(s, []float32{0.5, 1}, 2, 1)
	near(t, s, "the result", l.Forward(s, x), x)
	near(t, s, "the mean", l.RunningMean, tensor.Zeros(s, dtype.F32, 1))
}

func TestNamesFollowFieldsAndTags(t *testing.T) {
	type inner struct{ Gain Tensor }
	type model struct {
		inner
		LMHead  layer.Linear
		Tied    *layer.Linear   `weft:"shared"`
		Words   layer.Embedding `weft:",frozen"`
		Cache   Tensor          `weft:"-"`
		Blocks2 [][1]any
		Self    *model
		Missing *layer.Linear
		Counter Tensor
		Heads   map[string]inner
		hidden  Tensor
		teacher layer.Linear `weft:"-"`
	}
	s := newScope(t)
	one := func() Tensor { return tensor.Ones(s, dtype.F32, 1) }
	m := &model{
		inner: inner{one()}, LMHead: layer.Linear{Weight: one()}, Words: layer.Embedding{Weight: one()}, Cache: one(),
		Blocks2: [][1]any{{nil}, {inner{one()}}}, Counter: tensor.Scalar(s, 1), hidden: one(),
		Heads: map[string]inner{"b": {one()}, "a": {one()}}, teacher: layer.Linear{Weight: one()},
	}
	m.Tied, m.Self = &m.LMHead, m
	state := layer.State(m)
	expect.Elements(t, slices.Sorted(maps.Keys(state)), "blocks2.1.0.gain", "counter", "gain", "heads.a.gain", "heads.b.gain", "lm_head.weight", "shared.weight", "words.weight")
	expect.Elements(t, layer.Parameters(m), m.Gain, m.LMHead.Weight, state["blocks2.1.0.gain"], m.Heads["a"].Gain, m.Heads["b"].Gain)
	expect.Equal(t, "tensors of nil", len(layer.State(nil)), 0)
}

func TestALayerInAnUnexportedFieldIsAnError(t *testing.T) {
	type block struct{ Up layer.Linear }
	for _, model := range []any{struct{ inner layer.Linear }{}, &struct{ inner []*block }{}, struct{ inner layer.Sequential }{}} {
		s := tensor.NewScope()
		tensor.Watch(s, layer.Parameters(model)...)
		expect.Error(t, s.Close(), tensor.ErrArgument, "layer.Parameters", "inner", "export it")
		expect.Error(t, layer.State(model)["inner"].Err(), tensor.ErrArgument, "layer.State")
	}
}

// The bounds are those that PyTorch documents for each layer.
func TestInitialValuesFillPyTorchsRanges(t *testing.T) {
	s := newScope(t)
	for name, c := range map[string]struct {
		values Tensor
		bound  float64
	}{
		"linear":         {layer.NewLinear(s, 64, 100).Weight, 1. / 8},
		"conv":           {layer.NewConv(s, 8, 100, []int{3, 3}, nn.ConvOptions{Groups: 2}).Weight, 1. / 6},
		"conv transpose": {layer.NewConvTranspose(s, 100, 4, []int{3, 3}, nn.ConvOptions{}).Weight, 1. / 6},
		"attention":      {layer.NewAttention(s, 24, 2).InProjWeight, math.Sqrt(6. / (24 + 72))},
	} {
		values, err := tensor.Read[float32](s, c.values)
		expect.NoError(t, err)
		for _, extreme := range []float32{slices.Max(values), -slices.Min(values)} {
			if share := float64(extreme) / c.bound; !(share >= 0.99 && share <= 1.000001) {
				t.Errorf("%s reaches %v, want %v", name, extreme, c.bound)
			}
		}
	}
}

func TestMistakesAreErrors(t *testing.T) {
	s := newScope(t)
	for rule, call := range map[string]func(x Tensor){
		"layer.NewLinear: a size is negative": func(x Tensor) { layer.NewLinear(s, -1, 2).Forward(s, x) },
		"3 heads cannot share a width of 4":   func(x Tensor) { layer.NewAttention(s, 4, 3).Forward(s, x) },
		"0 heads":                             func(x Tensor) { layer.Attention{InProjWeight: x}.Forward(s, x) },
		"not of ranks 1 and 0":                func(x Tensor) { layer.NewAttention(s, 4, 2).Forward(s, tensor.Select(s, x, 0, 0)) },
		"cut into 2 groups":                   func(Tensor) { layer.NewConv(s, 3, 4, []int{1}, nn.ConvOptions{Groups: 2}) },
		"the rank must be positive":           func(x Tensor) { layer.NewLoRA(s, layer.Linear{Weight: x}, 0, 1).Forward(s, x) },
		"layer 1 is nil":                      func(x Tensor) { layer.Sequential{layer.Func(nn.ReLU), nil}.Forward(s, x) },
		"the function is nil":                 func(x Tensor) { layer.Func(nil).Forward(s, x) },
		"the zero Tensor":                     func(x Tensor) { layer.Linear{}.Forward(s, x) },
	} {
		call(tensor.Ones(s, dtype.F32, 2, 4))
		expect.Error(t, s.Err(), nil, rule)
		s.Reset()
	}
}
