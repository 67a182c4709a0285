package backendtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// A randomProgram is a function of square matrices. Its seed decides its ops,
// which are continuous, so that a difference in rounding stays small.
type randomProgram struct {
	seed uint64
	side int
	// inputs are only read, state is also overwritten, and kept has the last call's results.
	inputs, state, kept tensors

	// fed is on the host, and counts the calls.
	fed [1]float32

	*rand.Rand
	values tensors
}

func replayRandomPrograms(r *rig, from, to uint64) {
	for seed := from; seed < to; seed++ {
		opts := []tensor.Option{tensor.WithSeed(seed), nil}
		if seed%4 == 3 {
			opts[1] = tensor.WithoutFusion()
		}
		eager, replayed := r.scope(opts...), r.scope(opts...)
		want, got := newRandomProgram(eager, seed), newRandomProgram(replayed, seed)
		var plan *tensor.Plan
		for round := range 3 {
			want.feed(eager)
			got.feed(replayed)
			c := eager.Child()
			want.run(c)
			r.must(c.Close())
			if round == 0 {
				plan = tensor.Capture(replayed, got.run)
			} else {
				r.must(plan.Replay(replayed))
			}
			results := slices.Concat(got.inputs, got.state, got.kept)
			for i, y := range slices.Concat(want.inputs, want.state, want.kept) {
				if err := agree(replayed, results[i], eager, y); err != nil {
					r.stop(fmt.Errorf("seed %d, round %d, tensor %d: %w", seed, round, i, err))
				}
			}
		}
		r.must(eager.Close())
		r.must(replayed.Close())
	}
}

// agree compares two floating tensors, with a tolerance for a program's worth of roundings.
func agree(s scope, x tensor.Tensor, reference scope, y tensor.Tensor) error {
	got, err := tensor.Read[float32](s, tensor.Cast(s, x, dtype.F32))
	if err != nil {
		return err
	}
	want, err := tensor.Read[float32](reference, tensor.Cast(reference, y, dtype.F32))
	if err != nil {
		return err
	}
	if x.DType() != y.DType() || !slices.Equal(x.Shape(), y.Shape()) {
		return fmt.Errorf("it is %v%v, want %v%v", x.DType(), x.Shape(), y.DType(), y.Shape())
	}
	within := tolerance{relative: max(1e-4, pyTorchTolerances[y.DType()].relative), absolute: 1e-4}
	for i := range want {
		if math.IsNaN(float64(want[i])) || !within.accepts(float64(got[i]), float64(want[i])) {
			return fmt.Errorf("element %d is %v, want %v", i, got[i], want[i])
		}
	}
	return nil
}

func newRandomProgram(s scope, seed uint64) *randomProgram {
	p := &randomProgram{seed: seed, side: []int{2, 3, 8, 17, 5}[seed%5]}
	for range 2 {
		p.inputs = append(p.inputs, tensor.Uniform(s, p.side, p.side))
		p.state = append(p.state, tensor.Uniform(s, p.side, p.side))
	}
	return p
}

// feed gives the inputs new values, and so also shows that the random stream has kept step.
func (p *randomProgram) feed(s scope) {
	for _, x := range p.inputs {
		tensor.Normal(s.Into(x), p.side, p.side)
	}
}

// run makes the same calls each time. A third of the programs are steps of
// training, and the others overwrite their own temporaries.
func (p *randomProgram) run(s scope) {
	p.Rand, p.values = rand.New(rand.NewPCG(p.seed, 0)), slices.Concat(p.inputs, p.state)
	trains := p.seed%3 == 2
	if trains {
		tensor.Watch(s, p.state...)
	}
	for range 4 + p.IntN(24) {
		if !trains && p.IntN(4) == 0 {
			p.overwrite(s)
		}
		p.values = append(p.values, p.compute(s))
	}
	last := p.values[len(p.values)-1]
	p.kept = tensors{s.Keep(last), s.Keep(p.any())}
	if !trains {
		tensor.Tanh(s.Into(p.state[0]), p.pick())
		return
	}
	for i, grad := range tensor.Grad(s, tensor.Mean(s, tensor.Add(s, last, p.any())), p.state...) {
		tensor.Sub(s.Into(p.state[i]), p.state[i], tensor.Scale(s, grad, 0.25))
	}
}

func (p *randomProgram) any() tensor.Tensor { return p.values[p.IntN(len(p.values))] }

// pick favours the latest value, which makes chains.
func (p *randomProgram) pick() tensor.Tensor {
	if p.IntN(3) == 0 {
		return p.any()
	}
	return p.values[len(p.values)-1]
}

// overwrite changes all or part of a value, which earlier ops may have read.
func (p *randomProgram) overwrite(s scope) {
	switch y, x := p.values[2+p.IntN(len(p.values)-2)], p.pick(); p.IntN(4) {
	case 0:
		tensor.Tanh(s.Into(x), x)
	case 1:
		tensor.Sub(s.Into(y), tensor.Neg(s, tensor.Transpose(s, y, 0, 1)), x)
	case 2:
		tensor.Neg(s.Into(tensor.Slice(s, y, 0, 0, 1)), tensor.Slice(s, x, 0, 1, 2))
	default:
		tensor.Full(s.Into(y), dtype.F32, 0.5, p.side, p.side)
	}
}

// constant returns a value that no replay changes.
func (p *randomProgram) constant(s scope) tensor.Tensor {
	data := make([]float32, p.side*p.side)
	for i := range data {
		data[i] = p.Float32() - 0.5
	}
	if p.IntN(2) == 0 {
		return tensor.To(s, tensor.From(s.On(device.CPU), data, p.side, p.side), s.Device())
	}
	return tensor.Tanh(s, tensor.From(s, data, p.side, p.side))
}

func (p *randomProgram) compute(s scope) tensor.Tensor {
	n, a, b := p.side, p.pick(), p.any()
	small := func(x tensor.Tensor) tensor.Tensor { return tensor.Tanh(s, tensor.Scale(s, x, 1/float64(n))) }
	switch p.IntN(23) {
	case 0, 1:
		return tensor.Add(s, a, b)
	case 2:
		return tensor.Sub(s, tensor.Select(s, b, 0, 1), a)
	case 3:
		return tensor.Mul(s, a, tensor.Tanh(s, b))
	case 4:
		return tensor.AddScalar(s, tensor.Scale(s, a, p.Float64()), p.Float64())
	case 5:
		return nn.GELU(s, a)
	case 6:
		return tensor.Where(s, tensor.Lt(s, a, b), a, b)
	case 7:
		return tensor.Transpose(s, a, 0, 1)
	case 8:
		return small(tensor.MatMul(s, a, b))
	case 9:
		return small(tensor.Add(s, tensor.MatMul(s, a, p.constant(s)), b))
	case 10:
		return small(nn.Linear(s, a, b, tensor.Select(s, p.any(), 0, 0)))
	case 11:
		return small(nn.LinearMap(s, a, tensor.Pack(s, p.constant(s)), tensor.Tensor{}, nn.GELUFormula))
	case 12:
		return nn.Softmax(s, a, p.IntN(2))
	case 13:
		return tensor.Sub(s, a, tensor.Mean(s, b, 0))
	case 14:
		return tensor.Concat(s, 1, tensor.Slice(s, a, 1, 1, n), tensor.Slice(s, b, 1, 0, 1))
	case 15:
		return nn.Dropout(s, a, 0.25)
	case 16:
		return p.constant(s)
	case 17: // the rounding must survive
		return tensor.Add(s, a, tensor.Cast(s, tensor.Cast(s, tensor.Uniform(s, n, n), dtype.BF16), dtype.F32))
	case 18:
		index := tensor.Cast(s, tensor.Scale(s, tensor.Uniform(s, n), float64(n-1)), dtype.I32)
		return tensor.IndexAdd(s, b, 0, index, small(tensor.IndexSelect(s, a, 0, index)))
	case 19:
		image, kernel := tensor.Reshape(s, a, 1, n, n), tensor.Reshape(s, b, n, n, 1)
		return tensor.Reshape(s, small(nn.Conv(s, image, kernel, tensor.Tensor{}, nn.ConvOptions{})), n, n)
	case 20:
		return tensor.To(s, tensor.Neg(s, tensor.To(s, a, device.CPU)), s.Device())
	case 21:
		return tensor.Add(s, a, tensor.Feed(s, p.fed[:], func() error { p.fed[0] += 0.125; return nil }))
	}
	return tensor.Tril(s, a, 0)
}
