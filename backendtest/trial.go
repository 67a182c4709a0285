package backendtest

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/weft/weft/backendtest/internal/catalogue"
	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// scopeSeed keys the random stream of every trial. Both of its words matter.
const scopeSeed = catalogue.Seed

func seededScope(d device.Device, unfused bool) scope {
	opts := []tensor.Option{tensor.WithDevice(d), tensor.WithSeed(scopeSeed)}
	if unfused {
		opts = append(opts, tensor.WithoutFusion())
	}
	return tensor.NewScope(opts...)
}

// A trial is a case at one size and in one dtype, with its operands made up.
type trial struct {
	*opCase
	device   device.Device
	sum      summation
	samples  []sample
	expected ref.Array // absent if the case fails
}

func newTrial(c *opCase, d device.Device, dt dtype.DType, sizes axisSizes, seed uint64) *trial {
	t := &trial{opCase: c, device: d, sum: summation{terms: ref.Count(sizes.shape(c.terms))}}
	rng := rand.New(rand.NewPCG(seed, 0))
	for _, o := range c.in {
		t.samples = append(t.samples, o.sample(dt, sizes, rng))
	}
	t.expect()
	return t
}

func (t *trial) expect() {
	if t.fails == nil {
		t.expected = t.want(t.arrays())
	}
}

func (t *trial) arrays() (x arrays) {
	for _, s := range t.samples {
		x = append(x, s.Array)
	}
	return x
}

// String lists the operands.
func (t *trial) String() string {
	var list []string
	for _, x := range t.samples {
		if x.Present() {
			list = append(list, fmt.Sprint(x.DType, x.Shape))
		}
	}
	return "operands (" + strings.Join(list, ", ") + ")"
}

func (t *trial) takesDestination() bool { return !t.noDestination && t.fails == nil }

func (t *trial) mayBeDeclined() bool {
	return t.optional || slices.ContainsFunc(append(t.arrays(), t.expected), func(x ref.Array) bool { return mayDecline(t.device, x.DType) })
}

// try runs the trial in one arrangement, and checks the result.
func (t *trial) try(a arrangement) error {
	if a.first >= repeatsFirst {
		t = t.broadcast(a)
	}
	got, err := t.execute(a, t.samples)
	switch {
	case t.fails != nil && errors.Is(err, t.fails):
		return nil
	case t.fails != nil && err == nil:
		return fmt.Errorf("there was no error, want %q", t.fails.Error())
	case err != nil:
		return err
	}
	if err := t.judge(got); err != nil || !a.again {
		return err
	}
	// A run on NaN leaves it in the pooled results and scratch that the next run is handed.
	spoiled := slices.Clone(t.samples)
	for i, x := range spoiled {
		if x.DType.IsFloat() {
			spoiled[i].bytes = poison(x.DType, len(x.Data))
		}
	}
	if _, err := t.execute(a, spoiled); err != nil {
		return fmt.Errorf("on operands of NaN: %w", err)
	}
	again, err := t.execute(a, t.samples)
	if err == nil && !bytes.Equal(got, again) {
		err = errors.Join(errors.New("a second run, on dirty memory, gave other bits"), t.judge(again))
	}
	return err
}

// broadcast returns the trial whose operands repeat along the axes that a broadcasts.
func (t *trial) broadcast(a arrangement) *trial {
	b := *t
	b.samples = slices.Clone(t.samples)
	for i, x := range t.samples {
		if x.Present() {
			p := place(t.layoutOf(a, i), x.DType, x.Shape)
			b.samples[i] = newSample(x.DType, x.Shape, p.collect(p.amidPoison(x.bytes)))
		}
	}
	b.sum.repeated = true
	b.expect()
	return &b
}

func (t *trial) judge(got []byte) error {
	want := t.expected
	within := toleranceOf(want.DType, t.match, t.sum)
	return compare(ref.Decode(want.DType, want.Shape, got), want, within, t.arrays()...)
}

// An arena is a run of device memory, and what it held before the op.
type arena struct {
	tensor tensor.Tensor
	before []byte
}

// execute makes the call, and returns the result's dense storage.
func (t *trial) execute(a arrangement, samples []sample) (result []byte, err error) {
	s := seededScope(t.device, a.unfused)
	defer s.Close()

	want := t.expected
	out, over := place(a.out, want.DType, want.Shape), t.overlapped(a)
	x, arenas := make(tensors, len(samples)), make([]arena, len(samples))
	for i, sample := range samples {
		if !sample.Present() {
			continue
		}
		p := place(t.layoutOf(a, i), sample.DType, sample.Shape)
		if i == over {
			p.total = max(p.total, out.total)
		}
		memory := p.amidPoison(sample.bytes)
		arenas[i] = arena{upload(s, sample.DType, memory), memory}
		if x[i] = p.view(s, arenas[i].tensor); a.packed && t.in[i].isWeight {
			x[i] = tensor.Pack(s, x[i])
		}
	}

	switch {
	case over >= 0:
		return t.callInto(s, x, out, arenas[over])
	case a.out != alone && t.takesDestination():
		memory := guards(want.DType, out.total)
		out.spread(memory, poison(want.DType, ref.Count(out.cells)))
		return t.callInto(s, x, out, arena{upload(s, want.DType, memory), memory})
	}
	y := t.call(s, x)
	if result, err = download(s, y); err != nil || t.fails != nil {
		return nil, err
	}
	if y.DType() != want.DType || !slices.Equal(y.Shape(), want.Shape) || y.Device() != t.device {
		return nil, fmt.Errorf("the result is %v%v on %v, want %v%v", y.DType(), y.Shape(), y.Device(), want.DType, want.Shape)
	}
	if a.first != alone { // it takes a download for each operand, so it is not done every time
		err = checkUnchanged(s, arenas)
	}
	return result, err
}

// callInto makes the call with a destination in an arena, none of the rest of which may change.
func (t *trial) callInto(s scope, x tensors, out placement, in arena) ([]byte, error) {
	t.call(s.Into(out.view(s, in.tensor)), x)
	after, err := download(s, in.tensor)
	if err != nil {
		return nil, err
	}
	result := out.collect(after)
	out.spread(in.before, result)
	if !bytes.Equal(after, in.before) {
		at := firstDifference(after, in.before)
		return nil, fmt.Errorf("memory outside the destination was overwritten, %d elements from its first", at/out.dtype.Size()-out.first)
	}
	return result, nil
}

func checkUnchanged(s scope, inputs []arena) error {
	for i, in := range inputs {
		if in.tensor.IsZero() {
			continue
		}
		after, err := download(s, in.tensor)
		if err != nil {
			return err
		}
		if !bytes.Equal(after, in.before) {
			return fmt.Errorf("operand %d was overwritten", i)
		}
	}
	return nil
}

// firstDifference returns where two slices of one length first differ, or -1.
func firstDifference[T comparable](a, b []T) int {
	for i := range a {
		if a[i] != b[i] {
			return i
		}
	}
	return -1
}
