package backendtest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/backendtest/internal/catalogue"
	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

func catalogueChecks() (all []check) {
	for _, family := range catalogue.Families {
		fixtures, err := family.Fixtures()
		for _, c := range family.Cases {
			name := "catalogue/" + family.Name + "/" + c.Name
			fixture, ok := fixtures[c.Name]
			if !ok {
				all = append(all, check{name, func(device.Device) error { return errors.Join(errors.New("the case has no fixture"), err) }})
				continue
			}
			dts := c.Types
			if dts == nil {
				dts = floats
			}
			if !slices.ContainsFunc(fixture.Operands, func(v catalogue.Value) bool { return v.Follows }) {
				dts = dts[:1]
			}
			for i, dt := range dts {
				all = append(all, check{name + "/" + dt.String(), func(d device.Device) error {
					return (&recital{Case: c, Fixture: fixture, device: d, dtype: dt}).check(i == 0)
				}})
			}
		}
	}
	return all
}

// A recital is a case of the catalogue on one device and in one dtype.
type recital struct {
	catalogue.Case
	catalogue.Fixture
	device device.Device
	dtype  dtype.DType
}

// A way is how a recital's operands are laid out, and how its call is run.
type way struct {
	name           string
	layout         layout
	unfused, taped bool
	// everyDType says that it is tried in more than a case's first dtype.
	everyDType bool
	// needsGradients says that it is left out for a case that has none.
	needsGradients bool
}

var ways = []way{
	{name: "dense, with gradients", taped: true, everyDType: true, needsGradients: true},
	{name: "dense", everyDType: true},
	{name: "stepped, with any gradients", layout: stepped, taped: true},
	{name: "transposed, with gradients", layout: transposed, taped: true, needsGradients: true},
	{name: "without fusion", unfused: true, taped: true},
}

func (r *recital) check(thorough bool) error {
	x := r.samples(r.Operands)
	for _, w := range ways {
		if !w.everyDType && !thorough || w.needsGradients && len(r.Gradients) == 0 {
			continue
		}
		results, grads, err := r.perform(w, x)
		if errors.Is(err, errors.ErrUnsupported) && mayDecline(r.device, r.dtype) {
			return skipped(err)
		}
		if err == nil {
			err = r.judge("result", results, r.Results, 1)
		}
		if err == nil && w.taped {
			err = r.judge("gradient", grads, r.Gradients, 2)
		}
		if err == nil && w.taped && r.dtype == dtype.F64 && !r.Kinked {
			err = r.differences(x, grads)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}

// samples returns a fixture's tensors in the recital's dtype.
func (r *recital) samples(values []catalogue.Value) (x []sample) {
	for _, v := range values {
		s := newSample(v.DType, v.Shape, v.Bytes)
		if v.Follows {
			s.DType = r.dtype
			s = newSample(r.dtype, v.Shape, s.Bytes())
		}
		x = append(x, s)
	}
	return x
}

// operandOf returns the position of the operand that a gradient is for.
func (r *recital) operandOf(grad catalogue.Value) int {
	return slices.IndexFunc(r.Operands, func(v catalogue.Value) bool { return v.Name == grad.Name })
}

// perform makes the call, and returns its results and, if it is taped, its gradients.
func (r *recital) perform(w way, samples []sample) (results, grads arrays, err error) {
	s := seededScope(r.device, w.unfused)
	defer s.Close()

	var x, watched tensors
	for _, sample := range samples {
		p := place(w.layout, sample.DType, sample.Shape)
		x = append(x, p.view(s, upload(s, sample.DType, p.amidPoison(sample.bytes))))
	}
	if w.taped {
		for _, grad := range r.Gradients {
			watched = append(watched, x[r.operandOf(grad)])
		}
		tensor.Watch(s, watched...)
	}
	y := r.Bind(x, r.Sizes)(s)
	if results, err = fetch(s, y); err != nil || watched == nil {
		return results, nil, err
	}
	loss := tensor.Zeros(s, r.dtype.Wide())
	for i, result := range y {
		if result.DType().IsFloat() {
			dy := weights(loss.DType(), i, result.Shape())
			term := tensor.Mul(s, tensor.Cast(s, result, dy.DType), tensor.FromBytes(s, dy.Bytes(), dy.DType, dy.Shape...))
			loss = tensor.Add(s, loss, tensor.Sum(s, term))
		}
	}
	grads, err = fetch(s, tensor.Grad(s, loss, watched...))
	return results, grads, err
}

// weights returns the gradient that is given for a result.
func weights(dt dtype.DType, result int, shape []int) ref.Array {
	i := -1
	return ref.Generate(dt, shape, func([]int) float64 { i++; return catalogue.Weight(result, i) })
}

func fetch(s scope, all tensors) (x arrays, err error) {
	for _, t := range all {
		data, err := download(s, t)
		if err != nil {
			return nil, err
		}
		x = append(x, ref.Decode(t.DType(), t.Shape(), data))
	}
	return x, s.Sync()
}

// peakErrors bounds the error of each element, as a share of the greatest in its
// tensor, since a case may round many times and cancel. Fixtures hold float32.
var peakErrors = map[dtype.DType]float64{dtype.F16: 1e-3, dtype.BF16: 8e-3, dtype.F32: 4e-6, dtype.F64: 1e-7}

func (r *recital) judge(what string, got arrays, values []catalogue.Value, slack float64) error {
	if len(got) != len(values) {
		return fmt.Errorf("there are %d %ss, want %d", len(got), what, len(values))
	}
	for i, want := range r.samples(values) {
		if got[i].DType != want.DType {
			return fmt.Errorf("%s %d %s is %v, want %v", what, i, values[i].Name, got[i].DType, want.DType)
		}
		var within tolerance
		if want.DType.IsFloat() {
			peak := 0x1p-6
			for _, v := range want.Data {
				if math.Abs(v) < inf {
					peak = max(peak, math.Abs(v))
				}
			}
			within.absolute = max(peakErrors[want.DType], peakErrors[r.dtype]) * peak * slack * max(r.Slack, 1)
		}
		if err := compare(got[i], want.Array, within); err != nil {
			return fmt.Errorf("%s %d %s: %w", what, i, values[i].Name, err)
		}
	}
	return nil
}

// differences checks each gradient against a central difference along a random direction.
func (r *recital) differences(x []sample, grads arrays) error {
	const step, within = 1e-6, 1e-6
	rng := rand.New(rand.NewPCG(catalogue.Seed, 0))
	for n, grad := range r.Gradients {
		at := r.operandOf(grad)
		if x[at].DType != dtype.F64 {
			continue
		}
		slope, size := 0.0, 1.0
		towards := ref.Generate(dtype.F64, x[at].Shape, func([]int) float64 { return rng.NormFloat64() })
		for i, g := range grads[n].Data {
			slope += g * towards.Data[i]
			size += math.Abs(g * towards.Data[i])
		}
		difference := 0.0
		for _, sign := range []float64{1, -1} {
			moved, there := slices.Clone(x), x[at].Array
			there.Data = slices.Clone(there.Data)
			for i := range there.Data {
				there.Data[i] += sign * step * towards.Data[i]
			}
			moved[at] = sample{there, there.Bytes()}
			results, _, err := r.perform(way{}, moved)
			if err != nil {
				return err
			}
			difference += sign * weightedSum(results) / (2 * step)
		}
		if !(math.Abs(difference-slope) <= within*size*max(r.Slack, 1)) {
			return fmt.Errorf("the gradient by %s gives the slope %.9g, but a finite difference %.9g", grad.Name, slope, difference)
		}
	}
	return nil
}

// weightedSum is the loss of a case, less any terms that are not finite.
func weightedSum(results arrays) (sum float64) {
	for n, y := range results {
		for i, v := range y.Data {
			if y.DType.IsFloat() && math.Abs(v) < inf {
				sum += v * catalogue.Weight(n, i)
			}
		}
	}
	return sum
}
