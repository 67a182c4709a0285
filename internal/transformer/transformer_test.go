package transformer

import (
	"math"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	_ "github.com/weft/weft/backend/all"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
	"github.com/weft/weft/nn/layer"
	"github.com/weft/weft/optim"
	"github.com/weft/weft/tensor"
)

var (
	small    = Config{Words: 17, Length: 12, Width: 32, Heads: 4, Layers: 2}
	schedule = optim.WarmUp(5, optim.Cosine(0.01, 0, 45))
)

// open returns a scope on the default device, unless an option says otherwise.
func open(t *testing.T, opts ...tensor.Option) tensor.Scope {
	s := tensor.NewScope(opts...)
	t.Cleanup(func() { expect.NoError(t, s.Close()) })
	return s
}

func read(t *testing.T, s tensor.Scope, x tensor.Tensor) []float32 {
	values, err := tensor.Read[float32](s, x)
	if err != nil {
		t.Error(err)
	}
	return values
}

func randomTokens(s tensor.Scope, c Config) tensor.Tensor {
	return tensor.Cast(s, tensor.Scale(s, tensor.Uniform(s, 2, c.Length+1), float64(c.Words)), dtype.I32)
}

func TestTrainingFollowsPyTorch(t *testing.T) {
	run, err := safetensors.Open("testdata/run.safetensors", safetensors.Options{})
	expect.NoError(t, err)
	defer run.Close()
	for name, opt := range map[string]tensor.Option{"fused": nil, "composite": tensor.WithoutFusion()} {
		t.Run(name, func(t *testing.T) {
			s := open(t, opt)
			model := New(s, small)
			expect.NoError(t, safetensors.Load(s, "testdata/weights.safetensors", layer.State(model)))
			trainer, tokens, worst := NewTrainer(s, model, schedule), run.Tensor(s, "tokens"), 0.0
			losses := read(t, s, run.Tensor(s, "losses"))
			for step, want := range losses {
				got := read(t, s, trainer.Step(s, tensor.Select(s, tokens, 0, step)))
				worst = max(worst, math.Abs(float64(got[0]-want)))
			}
			t.Logf("on %v the loss falls from %v to %v, within %.1e of PyTorch's", s.Device(), losses[0], losses[49], worst)
			if !(worst <= 1e-3) {
				t.Fail()
			}
		})
	}
}

// A stepper takes one step on random tokens, and returns a function for further ones, with their losses.
type stepper func(t *testing.T, s tensor.Scope, trainer *Trainer) func() tensor.Tensor

func eager(_ *testing.T, s tensor.Scope, trainer *Trainer) func() tensor.Tensor {
	step := func() tensor.Tensor { return trainer.Step(s, randomTokens(s, small)) }
	step()
	return step
}

func replayed(t *testing.T, s tensor.Scope, trainer *Trainer) func() tensor.Tensor {
	var loss tensor.Tensor
	plan := tensor.Capture(s, func(c tensor.Scope) { loss = c.Keep(trainer.Step(c, randomTokens(c, small))) })
	return func() tensor.Tensor {
		expect.NoError(t, plan.Replay(s))
		return loss
	}
}

// start returns a new trainer that has taken one step, and a function that gives the losses of so many more.
func (how stepper) start(t *testing.T, s tensor.Scope) (*Trainer, func(steps int) []float32) {
	trainer := NewTrainer(s, New(s, small), schedule)
	step := how(t, s, trainer)
	return trainer, func(steps int) (losses []float32) {
		for range steps {
			losses = append(losses, read(t, s, step())...)
		}
		return losses
	}
}

func TestReplayedTrainingFollowsEagerTraining(t *testing.T) {
	_, want := stepper(eager).start(t, open(t, tensor.WithSeed(1)))
	_, got := stepper(replayed).start(t, open(t, tensor.WithSeed(1)))
	for step := range 10 {
		if got, want := got(1)[0], want(1)[0]; !(math.Abs(float64(got-want)) <= 1e-5) {
			t.Errorf("the loss of step %d is %v, want %v", step+1, got, want)
		}
	}
}

func TestAResumedRunContinuesBitForBit(t *testing.T) {
	for name, how := range map[string]stepper{"eager": eager, "replayed": replayed} {
		t.Run(name, func(t *testing.T) {
			checkpoint := filepath.Join(t.TempDir(), "checkpoint.safetensors")
			s := open(t, tensor.WithSeed(1))
			first, train := how.start(t, s)
			train(3)
			expect.NoError(t, first.Optimizer.Save(s, checkpoint, layer.State(first.Model)))
			want := train(5)

			s = open(t, tensor.WithSeed(2))
			second, train := how.start(t, s)
			expect.NoError(t, second.Optimizer.Load(s, checkpoint, layer.State(second.Model)))
			expect.Elements(t, train(5), want...)
			for i, p := range second.params {
				expect.Elements(t, read(t, s, p), read(t, s, first.params[i])...)
			}
		})
	}
}

func TestMemoryIsFlatOverTenThousandSteps(t *testing.T) {
	expect.NoError(t, device.CPU.Trim(0)) // what earlier tests left would be released in the middle of a slow run
	tiny := Config{Words: 3, Length: 2, Width: 4, Heads: 1, Layers: 1}
	s := open(t, tensor.WithDevice(device.CPU), tensor.WithSeed(1))
	trainer, step := NewTrainer(s, New(s, tiny), optim.Constant(1e-3)), s.Child()
	after := func(steps int) (device.Usage, int) {
		for range steps {
			trainer.Step(step, randomTokens(step, tiny))
			step.Reset()
		}
		var heap runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&heap)
		return device.CPU.Usage(), int(heap.HeapAlloc)
	}
	warm, warmHeap := after(100)
	last, lastHeap := after(10_000)
	expect.Equal(t, "the device's memory", last, warm)
	if grown := lastHeap - warmHeap; grown > 64<<10 {
		t.Errorf("Go's heap grew by %d bytes", grown)
	}
}

func TestGoroutinesDifferentiateSharedWeights(t *testing.T) {
	for _, d := range []device.Device{device.CPU, mockdevice.Install(t, "mock", mockdevice.Options{}).Device(0)} {
		s := open(t, tensor.WithDevice(d), tensor.WithSeed(1))
		model := New(s, small)
		params := layer.Parameters(model)
		gradients := func(seed int) (all []float32) {
			s := tensor.NewScope(tensor.WithDevice(d), tensor.WithSeed(uint64(seed)))
			defer s.Close()
			tensor.Watch(s, params...)
			for _, grad := range tensor.Grad(s, model.Loss(s, randomTokens(s, small)), params...) {
				all = append(all, read(t, s, grad)...)
			}
			return all
		}
		var together [32][]float32
		var group sync.WaitGroup
		for i := range together {
			group.Go(func() { together[i] = gradients(i) })
		}
		group.Wait()
		for i, got := range together {
			expect.Elements(t, got, gradients(i)...)
		}
		NewTrainer(s, model, schedule).Step(s, randomTokens(s, small)) // no tape still guards the weights
		expect.NoError(t, s.Close())
	}
}
