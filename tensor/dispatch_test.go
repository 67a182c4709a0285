package tensor_test

import (
	"errors"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func TestOnChangesOnlyItsOwnHandle(t *testing.T) {
	mock := install(t)
	s := open(t, device.Device{})
	cpu := s.On(device.CPU)
	expect.Equal(t, "another scope's device", vector(open(t, device.Device{}), 1).Device(), mock.Device(0))
	nested := cpu.Child().On(mock.Device(1))
	var got []device.Device
	for _, scope := range []Scope{s, cpu, cpu.Child(), nested, nested.On(device.Device{}), open(t, device.Device{})} {
		got = append(got, vector(scope, 1).Device())
	}
	expect.Elements(t, got, mock.Device(0), device.CPU, device.CPU, mock.Device(1), mock.Device(1), mock.Device(0))
}

func TestAnOpFollowsItsFirstCommittedOperand(t *testing.T) {
	gpu := install(t).Device(1)
	s := open(t, device.CPU)
	x, empty := vector(s.On(gpu), 1), vector(s.On(gpu))
	for name, y := range map[string]Tensor{
		"an operand":            tensor.Neg(s, x),
		"after the zero Tensor": tensor.Concat(s, 0, Tensor{}, x),
		"an empty operand":      tensor.Sum(s, empty),
		"a zero destination":    tensor.Neg(s.Into(Tensor{}), x),
		"only a destination":    tensor.Ones(s.Into(x), dtype.F32, 1),
		"a composite":           nn.Softmax(s, tensor.Expand(s, x, 2, 1), 0),
	} {
		expect.Equal(t, name, y.Device(), gpu)
	}
	expect.NoError(t, s.Sync())
}

func TestMixedDevicesAreErrors(t *testing.T) {
	mock := install(t)
	s := open(t, mock.Device(0))
	for _, other := range []device.Device{device.CPU, mock.Device(1)} {
		there := " is on " + other.String() + ", but the op runs on mock:0"
		fails(t, s, tensor.Add(s, vector(s, 1), vector(s.On(other), 1)), tensor.ErrDevice, "operand 1"+there)
		fails(t, s, tensor.Concat(s, 0, Tensor{}, vector(s), vector(s.On(other))), tensor.ErrDevice, "operand 2"+there)
		fails(t, s, tensor.Neg(s.Into(vector(s.On(other), 1)), vector(s, 1)), tensor.ErrDevice, "the destination"+there)
		fails(t, s, tensor.To(s.Into(vector(s.On(other), 1)), vector(s.On(other), 1), s.Device()), tensor.ErrDevice, "the destination"+there)
	}
}

func TestToMovesAnyViewBetweenAnyDevices(t *testing.T) {
	install(t)
	mockdevice.Install(t, "vulkan", mockdevice.Options{Bare: true})
	s := open(t, device.CPU)
	for _, from := range device.List() {
		for _, to := range device.List() {
			x := counting(s.On(from), 3, 2)
			moved := tensor.To(s, tensor.Transpose(s, x, 0, 1), to)
			expect.Equal(t, "device", moved.Device(), to)
			holds(t, s, moved, 1, 3, 5, 2, 4, 6)
			holds(t, s, tensor.To(s, tensor.Select(s, x, 0, 1), to), 3, 4)
			holds(t, s, tensor.To(s, tensor.Pack(s, x), to), 1, 2, 3, 4, 5, 6)
			holds(t, s, tensor.To(s, tensor.Slice(s, x, 0, 3, 3), to))
			dst := tensor.Zeros(s.On(to), dtype.F32, 2, 3)
			tensor.To(s.Into(tensor.Transpose(s, dst, 0, 1)), x, to)
			holds(t, s, dst, 1, 3, 5, 2, 4, 6)
		}
	}
}

func TestADeclinedPrimitiveIsAnErrorAndNeverRunsOnTheCPU(t *testing.T) {
	noReduce := func(in *backend.Instr) bool { return in.Op == backend.Reduce || in.Op.Fused() }
	s := open(t, mockdevice.Install(t, "mock", mockdevice.Options{Decline: noReduce}).Device(0))
	fails(t, s, tensor.Sum(s, vector(s, 1)), errors.ErrUnsupported, "tensor.Sum", "mock:0 cannot run Reduce", "f32")
	fails(t, s, nn.Softmax(s, vector(s, 1), 0), errors.ErrUnsupported, "nn.Softmax", "mock:0")
}

func TestADeclinedFusionRunsAsItsCompositeOnTheSameDevice(t *testing.T) {
	fusing := mockdevice.Install(t, "cuda", mockdevice.Options{}).Device(0)
	declining := mockdevice.Install(t, "mock", mockdevice.Options{Decline: mockdevice.Fused}).Device(0)
	for _, c := range []struct {
		device device.Device
		option tensor.Option
		fused  bool
	}{{fusing, nil, true}, {fusing, tensor.WithoutFusion(), false}, {declining, nil, false}} {
		var profile device.Profile
		s := open(t, c.device, c.option, tensor.WithProfile(&profile))
		holds(t, s, nn.Softmax(s, vector(s, 3, 3), -1), 0.5, 0.5)
		events := profile.Events()
		expect.Equal(t, "one fused instruction", len(events) == 1 && events[0].Name == "Softmax", c.fused)
		for _, e := range events {
			expect.Equal(t, e.Name, e.Device, c.device)
		}
	}
}

func TestOperandsAreStagedAsABackendAsks(t *testing.T) {
	needs := backend.Needs{Dense: backend.AllOperands, Wide: backend.AllOperands, Scratch: 100}
	s := open(t, mockdevice.Install(t, "mock", mockdevice.Options{Needs: needs}).Device(0))
	half := func(shape ...int) Tensor {
		return tensor.Transpose(s, tensor.Cast(s, counting(s, shape...), dtype.F16), 0, 1)
	}
	holds(t, s, tensor.MatMul(s.Into(half(2, 2)), half(2, 2), half(2, 2)), 7, 15, 10, 22)
	x := half(2, 2)
	tensor.ScatterAdd(s.Into(x), x, 0, tensor.From(s, []int32{1, 0}, 1, 2), half(2, 1))
	holds(t, s, x, 1, 5, 3, 4)
	values, positions := tensor.Sort(s, half(2, 2), 0, tensor.SortOptions{Descending: true})
	holds(t, s, values, 2, 4, 1, 3)
	holds(t, s, tensor.Cast(s, positions, dtype.F32), 1, 1, 0, 0)
}

func TestOnlyReadsWait(t *testing.T) {
	mock := install(t)
	s := open(t, mock.Device(0))
	child := s.Child()
	y := child.Keep(tensor.Scale(child, tensor.Sum(child, counting(child, 4)), 2))
	expect.NoError(t, child.Close())
	expect.Equal(t, "work done before the read", mock.Count(mockdevice.Work), 0)
	holds(t, s, y, 20)
}

func TestChildrenShareTheRandomStreamOnEveryDevice(t *testing.T) {
	cpu := open(t, device.CPU, tensor.WithSeed(7))
	want := read(t, cpu, tensor.Uniform(cpu, 6))
	s := open(t, install(t).Device(0), tensor.WithSeed(7))
	holds(t, s, tensor.Concat(s, 0, tensor.Uniform(s, 2), tensor.Uniform(s.Child(), 3), tensor.Uniform(s, 1)), want...)
}

func TestAKernelRunsInOrderWithOps(t *testing.T) {
	double := &device.Kernel{Name: "double", Go: func(call device.Call) { call.Args[0].([]float32)[call.Index[0]] *= 2 }}
	for _, d := range []device.Device{device.CPU, install(t).Device(0)} {
		s := open(t, d)
		x := counting(s, 2, 2)
		expect.NoError(t, tensor.Launch(s, double, device.Grid{Blocks: [3]int{2}}, tensor.Select(s, x, 0, 1)))
		holds(t, s, tensor.Neg(s, x), -1, -2, -6, -8)
		expect.Error(t, tensor.Launch(s, double, device.Grid{}, tensor.Transpose(s, x, 0, 1)), tensor.ErrShape, "argument 0", "contiguous")
	}
}
