package optim_test

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/optim"
	"github.com/weft/weft/tensor"
)

type (
	Scope  = tensor.Scope
	Tensor = tensor.Tensor
)

// open returns a scope on d, and the tensors that PyTorch wrote, by name.
func open(t *testing.T, d device.Device) (Scope, func(string) Tensor) {
	s := tensor.NewScope(tensor.WithDevice(d))
	f, err := safetensors.Open("testdata/torch.safetensors", safetensors.Options{})
	expect.NoError(t, err)
	t.Cleanup(func() { s.Close(); f.Close() })
	return s, func(name string) Tensor { return f.Tensor(s, name) }
}

// near broadcasts want.
func near(t *testing.T, s Scope, got, want Tensor, tolerance float64) {
	t.Helper()
	tensortest.Near(t, s, "a tensor", got, tensor.Expand(s, want, got.Shape()...), tolerance)
}

var rate = optim.Constant(0.1)

func sgd(opts optim.SGDOptions) func(Scope, ...Tensor) *optim.Optimizer {
	return func(s Scope, params ...Tensor) *optim.Optimizer { return optim.NewSGD(s, params, rate, opts) }
}

func adam(opts optim.AdamOptions) func(Scope, ...Tensor) *optim.Optimizer {
	return func(s Scope, params ...Tensor) *optim.Optimizer { return optim.NewAdam(s, params, rate, opts) }
}

var methods = map[string]func(Scope, ...Tensor) *optim.Optimizer{
	"sgd":           sgd(optim.SGDOptions{}),
	"sgd momentum":  sgd(optim.SGDOptions{Momentum: 0.9}),
	"sgd decay":     sgd(optim.SGDOptions{Momentum: 0.5, WeightDecay: 0.2}),
	"adam":          adam(optim.AdamOptions{}),
	"adam settings": adam(optim.AdamOptions{Betas: [2]float64{0, 0.9}, Eps: 1e-3}),
	"adamw":         adam(optim.AdamOptions{WeightDecay: 0.2}),
}

func TestStepsMatchPyTorchInAnyLayoutAndDType(t *testing.T) {
	for _, d := range []device.Device{device.CPU, mockdevice.Install(t, "mock", mockdevice.Options{}).Device(0)} {
		for name, method := range methods {
			t.Run(name+" on "+d.String(), func(t *testing.T) {
				s, torch := open(t, d)
				start, gaps := torch("start"), tensor.Zeros(s, dtype.F32, 10, 3)
				strided := tensor.Clone(s.Into(tensor.Transpose(s, tensor.SliceStep(s, gaps, 0, 1, 10, 2), 0, 1)), start)
				params := []Tensor{tensor.Clone(s, start), strided, tensor.Cast(s, start, dtype.F64), tensor.Cast(s, start, dtype.BF16), start}
				opt := method(s, params...)
				for step := range 6 {
					grad := tensor.Select(s, torch("grads"), 0, step)
					opt.Step(s, []Tensor{grad, grad, tensor.Cast(s, grad, dtype.F64), tensor.Cast(s, grad, dtype.BF16), {}})
				}
				for i, tolerance := range []float64{2e-6, 2e-6, 2e-6, 0.06} {
					near(t, s, params[i], torch(name), tolerance)
				}
				near(t, s, tensor.SliceStep(s, gaps, 0, 0, 10, 2), tensor.Zeros(s, dtype.F32), 0)
				expect.Equal(t, "steps", opt.Steps(), 6)
			})
		}
	}
}

func TestALargeParameterIsUpdatedThroughout(t *testing.T) {
	copies := expect.Amount(1<<17) + 1 // enough to be cut into uneven tasks
	s, torch := open(t, device.CPU)
	repeated := func(x Tensor) Tensor { return tensor.Expand(s, x, append([]int{copies}, x.Shape()...)...) }
	p := tensor.Clone(s, repeated(torch("start")))
	opt := methods["adamw"](s, p)
	for step := range 6 {
		opt.Step(s, []Tensor{repeated(tensor.Select(s, torch("grads"), 0, step))})
	}
	near(t, s, p, torch("adamw"), 2e-6)
}

func TestClipNormCountsAllOfALargeGradient(t *testing.T) {
	s, _ := open(t, device.CPU)
	near(t, s, optim.ClipNorm(s, []Tensor{tensor.Ones(s, dtype.F32, 1301, 1301)}, 1), tensor.Scalar[float32](s, 1301), 1e-3)
}

// The CPU knows these steps by their formulas, so rewording one would cost a pass over memory for each part.
func TestTheCPUTakesAStepWithStateInOnePass(t *testing.T) {
	for _, name := range []string{"sgd momentum", "sgd decay", "adam", "adamw"} {
		var profile device.Profile
		s := tensor.NewScope(tensor.WithDevice(device.CPU), tensor.WithProfile(&profile))
		methods[name](s, tensor.Ones(s, dtype.F32, 100)).Step(s, []Tensor{tensor.Ones(s, dtype.F32, 100)})
		expect.NoError(t, s.Close())
		if !slices.ContainsFunc(profile.Events(), func(e device.Event) bool { return e.Name == "Update" }) {
			t.Errorf("%s ran as\n%v", name, &profile)
		}
	}
}

func TestClipNormMatchesPyTorch(t *testing.T) {
	s, torch := open(t, device.CPU)
	for limit, want := range map[float64]string{2: "clipped", 1000: "grads", math.Inf(1): "grads"} {
		all := tensor.Clone(s, torch("grads"))
		grads := []Tensor{tensor.Slice(s, all, 2, 0, 4), {}, tensor.Select(s, all, 2, 4)}
		near(t, s, optim.ClipNorm(s, grads, limit), torch("norm"), 1e-5)
		near(t, s, all, torch(want), 1e-6)
	}
}

func TestWarmUpAndCosineMatchTransformers(t *testing.T) {
	s, torch := open(t, device.CPU)
	schedule, rates := optim.WarmUp(3, optim.Cosine(0.5, 0, 7)), make([]float64, 11)
	for step := range rates {
		rates[step] = schedule(step)
	}
	near(t, s, tensor.From(s, rates), torch("rates"), 1e-7)
	expect.Equal(t, "the rate after the end", optim.Cosine(1, 0.25, 7)(100), 0.25)
}

func TestMistakesAreErrors(t *testing.T) {
	s, torch := open(t, device.CPU)
	plain := sgd(optim.SGDOptions{})
	for _, c := range []struct {
		kind error
		rule string
		call func(p Tensor)
	}{
		{tensor.ErrArgument, "optim.NewSGD: the momentum must be finite", func(p Tensor) { sgd(optim.SGDOptions{Momentum: -1})(s, p).Step(s, nil) }},
		{tensor.ErrArgument, "less than 1, not 1", func(p Tensor) { adam(optim.AdamOptions{Betas: [2]float64{0.9, 1}})(s, p) }},
		{tensor.ErrArgument, "schedule is nil", func(p Tensor) { optim.NewSGD(s, []Tensor{p}, optim.WarmUp(2, nil), optim.SGDOptions{}) }},
		{tensor.ErrArgument, "learning rate", func(p Tensor) {
			optim.NewSGD(s, []Tensor{p}, optim.Constant(math.NaN()), optim.SGDOptions{}).Step(s, []Tensor{p})
		}},
		{tensor.ErrArgument, "listed twice", func(p Tensor) { plain(s, p, p) }},
		{tensor.ErrArgument, "not from a call", func(Tensor) { new(optim.Optimizer).Step(s, nil) }},
		{tensor.ErrDType, "must be floating", func(p Tensor) { plain(s, tensor.Cast(s, p, dtype.I32)) }},
		{tensor.ErrArgument, "0 gradients for 1 parameters", func(p Tensor) { plain(s, p).Step(s, nil) }},
		{tensor.ErrShape, "is [2], but its gradient is []", func(p Tensor) { plain(s, p).Step(s, []Tensor{tensor.Sum(s, p)}) }},
		{tensor.ErrDType, "its gradient is f16", func(p Tensor) { plain(s, p).Step(s, []Tensor{tensor.Cast(s, p, dtype.F16)}) }},
		{tensor.ErrDestination, "read-only", func(Tensor) { plain(s, torch("start")).Step(s, []Tensor{torch("start")}) }},
		{tensor.ErrDestination, "needed for a gradient", func(p Tensor) {
			grad := tensor.Clone(s, p)
			tensor.Watch(s, p)
			tensor.Mul(s, p, p)
			plain(s, p).Step(s, []Tensor{grad})
		}},
		{tensor.ErrArgument, "limit", func(p Tensor) { optim.ClipNorm(s, []Tensor{p}, -1) }},
		{tensor.ErrDType, "must be floating", func(p Tensor) { optim.ClipNorm(s, []Tensor{tensor.Cast(s, p, dtype.I32)}, 1) }},
	} {
		c.call(tensor.Ones(s, dtype.F32, 2))
		expect.Error(t, s.Err(), c.kind, c.rule)
		s.Reset()
	}
}

func TestACheckpointOfAnotherShapeLoadsNothing(t *testing.T) {
	s, _ := open(t, device.CPU)
	name, p := filepath.Join(t.TempDir(), "checkpoint"), tensor.Ones(s, dtype.F32, 2)
	opt := adam(optim.AdamOptions{})(s, p)
	expect.NoError(t, opt.Save(s, name, map[string]Tensor{"p": tensor.Zeros(s, dtype.F32, 2)}))
	model := map[string]Tensor{"p": p}
	expect.Error(t, sgd(optim.SGDOptions{Momentum: 1})(s, p).Load(s, name, model), safetensors.ErrNoTensor, "momentum_buffer")
	expect.Error(t, sgd(optim.SGDOptions{})(s, p).Load(s, name, model), tensor.ErrArgument, `also has "optimizer.state.0.exp_avg"`)
	expect.Error(t, opt.Load(s, name, map[string]Tensor{"p": tensor.Sum(s, p)}), tensor.ErrShape, `"p" is [2] in the file, not []`)
	expect.Error(t, opt.Load(s, name, map[string]Tensor{"p": tensor.Cast(s, p, dtype.I32)}), tensor.ErrDType, `"p" is f32 in the file`)
	near(t, s, p, tensor.Ones(s, dtype.F32), 0)
}
