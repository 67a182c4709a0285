package main

import (
	"fmt"
	"strconv"

	"github.com/weft/weft/backendtest/internal/catalogue"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/stopwatch"
	"github.com/weft/weft/tensor"
)

// A setting is a case with operands of some size and layout.
type setting struct {
	Case string
	// Inputs is a file of the operands' memory, and of "dy" if any is watched.
	// Outputs is where to store the first step's results, by their positions.
	Inputs, Outputs string
	Operands        []operand
	Sizes           []int
	// Dense asks for contiguous results, so that a view is timed with the copy that reads it.
	Dense bool
}

// An operand is a view of a tensor in a file.
type operand struct {
	Key string
	// Coded is the dtype of a tensor that is stored as bytes.
	Coded dtype.DType
	// Order permutes the axes. If there is a Step, the last axis is then sliced with it, up to End.
	Order     []int
	Step, End int
	Watched   bool
}

// A trial is a setting that is ready to time.
type trial struct {
	stopwatch.Watch
	setting
	call              func(tensor.Scope) []tensor.Tensor
	operands, watched []tensor.Tensor
	dy                tensor.Tensor
}

func find(name string) (catalogue.Case, error) {
	for _, family := range catalogue.Families {
		for _, c := range family.Cases {
			if c.Name == name {
				return c, nil
			}
		}
	}
	return catalogue.Case{}, fmt.Errorf("the catalogue has no case %q", name)
}

func open(set setting) (t *trial, err error) {
	c, err := find(set.Case)
	if err != nil {
		return nil, err
	}
	t = &trial{setting: set}
	t.Scope = tensor.NewScope(tensor.WithDevice(device.CPU), tensor.WithSeed(catalogue.Seed))
	t.Step = func(s tensor.Scope) { t.run(s) }
	if err = t.load(); err == nil {
		t.call = c.Bind(t.operands, t.Sizes)
		err = t.store()
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *trial) close() {
	if t != nil {
		t.Scope.Close()
	}
}

func (t *trial) load() error {
	file, err := safetensors.Open(t.Inputs, safetensors.Options{})
	if err != nil {
		return err
	}
	defer file.Close()
	s := t.Scope
	for _, o := range t.Operands {
		v := catalogue.Value{Key: o.Key, Coded: o.Coded}
		var x tensor.Tensor
		if !o.Coded.Valid() {
			x = tensor.Clone(s, file.Tensor(s, o.Key))
		} else if err := v.Read(s, file); err != nil {
			return err
		} else {
			x = tensor.FromBytes(s, v.Bytes, v.DType, v.Shape...)
		}
		if o.Order != nil {
			x = tensor.Permute(s, x, o.Order...)
		}
		if o.Step != 0 {
			x = tensor.SliceStep(s, x, -1, 0, o.End, o.Step)
		}
		if t.operands = append(t.operands, x); o.Watched {
			t.watched = append(t.watched, x)
		}
	}
	if t.watched != nil {
		t.dy = tensor.Clone(s, file.Tensor(s, "dy"))
	}
	return s.Err()
}

func (t *trial) store() error {
	s := t.Scope.Child()
	defer s.Close()
	results := map[string]tensor.Tensor{}
	for i, y := range t.run(s) {
		results[strconv.Itoa(i)] = y
	}
	return safetensors.Save(s, t.Outputs, results, nil)
}

// run makes the call. It returns the results or, if any operand is watched, the gradients from the first floating one.
func (t *trial) run(s tensor.Scope) []tensor.Tensor {
	tensor.Watch(s, t.watched...)
	results := t.call(s)
	for i, y := range results {
		if t.Dense {
			results[i] = tensor.Contiguous(s, y)
		}
		if t.watched != nil && y.DType().IsFloat() {
			return tensor.GradFrom(s, results[i], t.dy, t.watched...)
		}
	}
	return results
}

func (t *trial) profile() (map[string]float64, error) {
	var profile device.Profile
	s := tensor.NewScope(tensor.WithDevice(device.CPU), tensor.WithProfile(&profile))
	defer s.Close()
	t.run(s) // warms the caches
	s.Reset()
	warming := len(profile.Events())
	t.run(s)
	seconds := map[string]float64{}
	for _, e := range profile.Events()[warming:] {
		seconds[e.Name] += e.Duration.Seconds()
	}
	return seconds, s.Err()
}
