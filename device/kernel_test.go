package device_test

import (
	"errors"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
)

var ramp = &device.Kernel{Name: "ramp", Go: func(call device.Call) {
	out, block := call.Args[0].([]int32), call.Index[1]*call.Grid[0]+call.Index[0]
	for thread := range call.Block[0] {
		i := block*call.Block[0] + thread
		out[i] = int32(i) * call.Args[1].(int32)
	}
}}

func TestKernelsRunOverTheirGrid(t *testing.T) {
	for _, d := range []device.Device{device.CPU, install(t, "mock").Device(0)} {
		s, b := stream(t, d), allocate(t, d, 9, device.BufferOptions{})
		expect.NoError(t, public(s).Launch(ramp, device.Grid{Blocks: [3]int{2, 2}, Threads: [3]int{2}}, part(t, b, 1, 9), int32(10)))
		holds(t, b, 0, 0, 10, 20, 30, 40, 50, 60, 70)

		scalars := []any{int32(-1), uint32(2), int64(-3), uint64(1 << 63), float32(0.5), 0.25}
		var got []any
		keep := &device.Kernel{Go: func(call device.Call) { got = append(got, call.Args...) }}
		expect.NoError(t, errors.Join(public(s).Launch(keep, device.Grid{}, scalars...), s.Sync()))
		expect.Elements(t, got, scalars...)
	}
}

func TestBadLaunchesAreErrors(t *testing.T) {
	bare := mockdevice.Install(t, "mock", mockdevice.Options{Bare: true}).Device(0)
	s, freed := stream(t, device.CPU), buffer(t, device.CPU, 1)
	freed.Free()
	expect.Error(t, public(s).Launch(nil, device.Grid{}), nil, "nil")
	expect.Error(t, public(s).Launch(ramp, device.Grid{Blocks: [3]int{-1}}), nil, "grid")
	expect.Error(t, public(s).Launch(ramp, device.Grid{}, int32(1), 2), nil, `"ramp"`, "argument 1", "int")
	expect.Error(t, public(s).Launch(ramp, device.Grid{}, freed), device.ErrFreed)
	expect.Error(t, public(s).Launch(ramp, device.Grid{}, buffer(t, bare, 1)), nil, "mock:0", "cpu")
	expect.Error(t, public(s).Launch(&device.Kernel{Name: "gpu only", PTX: "..."}, device.Grid{}), nil, "gpu only")
	expect.Error(t, public(stream(t, bare)).Launch(ramp, device.Grid{}), errors.ErrUnsupported, "mock:0")
}
