package backendtest

import (
	"errors"
	"slices"
	"strings"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

var deviceScenarios = []scenario{
	{"runtime/the device is listed, and its name parses in any case", func(r *rig) {
		parsed, err := device.Parse(strings.ToUpper(r.device.String()))
		r.must(err)
		r.require(parsed == r.device, "%v parses as %v", r.device, parsed)
		list := device.List()
		r.require(slices.Contains(list, r.device) && list[0] == device.CPU, "the devices are %v", list)
	}},
	{"runtime/the device describes itself", func(r *rig) {
		d := r.device
		r.require(d.Platform() != "", "the platform has no name")
		r.require(d.ComputeDType() == dtype.F32 || d != device.CPU && d.ComputeDType().IsFloat(), "the compute dtype is %v", d.ComputeDType())
		ours := slices.Contains([]string{"cuda", "metal", "vulkan"}, d.Kind())
		r.require(!ours || d.ComputeDType() == dtype.F16, "the compute dtype of a GPU is %v", d.ComputeDType())
		for _, feature := range d.Features() {
			r.require(d.Has(strings.ToUpper(feature)), "the feature %q is listed, but not found", feature)
		}
		r.require(!d.Has("no such feature"), "the device has a feature that it does not list")
	}},
	{"runtime/an op runs where its first committed operand is", func(r *rig) {
		s := r.scope(tensor.WithDevice(device.CPU))
		there := s.On(r.device)
		x, empty := tensor.From(there, []float32{1, 2}), tensor.Zeros(there, dtype.F32, 0)
		for i, y := range (tensors{
			x, tensor.Neg(s, x), tensor.Neg(s, empty), tensor.Neg(s.Into(tensor.Tensor{}), x),
			tensor.Concat(s, 0, tensor.Tensor{}, x), tensor.Ones(s.Into(x), dtype.F32, 2), tensor.Ones(there.Child(), dtype.F32, 2),
		}) {
			r.require(y.Device() == r.device, "result %d is on %v: %v", i, y.Device(), y.Err())
		}
		r.require(tensor.Ones(s, dtype.F32, 2).Device() == device.CPU, "On changed the scope that it was called on")
		holds[float32](r, s, x, 1, 1)
	}},
	{"runtime/operands and destinations on two devices are an error", func(r *rig) {
		for _, peer := range r.needPeers() {
			for _, op := range []func(s scope, here, there tensor.Tensor) tensor.Tensor{
				tensor.Add,
				func(s scope, here, there tensor.Tensor) tensor.Tensor { return tensor.Neg(s.Into(there), here) },
			} {
				s := r.scope()
				err := op(s, tensor.Ones(s, dtype.F32, 2), tensor.Ones(s.On(peer), dtype.F32, 2)).Err()
				r.refused("mixing devices", err, tensor.ErrDevice)
				r.require(strings.Contains(err.Error(), peer.String()) && strings.Contains(err.Error(), r.device.String()), "%q lacks a device", err)
			}
		}
	}},
	{"runtime/an op takes any number of operands", func(r *rig) {
		s, want := r.scope(), pattern(40, 0)
		var parts tensors
		for _, v := range want {
			parts = append(parts, tensor.From(s, []byte{v}))
		}
		holds(r, s, tensor.Concat(s, 0, parts...), want...)
	}},
	{"runtime/a dtype is computed on, or refused by name", func(r *rig) {
		s := r.scope()
		x := tensor.From(s, []float64{1 + 0x1p-40})
		y := tensor.Add(s, x, x)
		if err := y.Err(); errors.Is(err, errors.ErrUnsupported) && !r.device.Has("f64") {
			r.require(strings.Contains(err.Error(), "tensor.Add") && strings.Contains(err.Error(), r.device.String()), "%q lacks the op or the device", err)
			return
		}
		holds(r, s, y, 2+0x1p-39)
	}},
}
