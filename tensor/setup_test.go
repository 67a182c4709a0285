package tensor_test

import (
	"errors"
	"os"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/tensor"
)

type (
	Scope  = tensor.Scope
	Tensor = tensor.Tensor
)

var errInjected = errors.New("injected failure")

func TestMain(m *testing.M) {
	if err := os.Unsetenv("WEFT_DEVICE"); err != nil {
		panic(err)
	}
	m.Run()
}

func install(t *testing.T) *mockdevice.Backend {
	t.Helper()
	return mockdevice.Install(t, "mock", mockdevice.Options{})
}

// open returns a root scope that is closed when the test ends.
func open(t *testing.T, d device.Device, opts ...tensor.Option) Scope {
	return tensortest.Scope(t, append(opts, tensor.WithDevice(d))...)
}

// onEach runs a test on the CPU, on a mock GPU, and on one that has only what a
// backend must. Nothing may be live afterwards.
func onEach(t *testing.T, test func(t *testing.T, s Scope)) {
	run := func(t *testing.T, d device.Device) {
		s := open(t, d)
		test(t, s)
		s.Close()
		expect.Equal(t, "bytes live afterwards", d.Usage().Live, 0)
	}
	t.Run("cpu", func(t *testing.T) { run(t, device.CPU) })
	t.Run("mock", func(t *testing.T) { run(t, install(t).Device(1)) })
	t.Run("bare mock", func(t *testing.T) {
		run(t, mockdevice.Install(t, "mock", mockdevice.Options{Bare: true, Decline: mockdevice.Fused}).Device(0))
	})
}

func vector(s Scope, values ...float32) Tensor { return tensor.From(s, values) }

// counting returns 1, 2, 3, ... in a shape.
func counting(s Scope, shape ...int) Tensor {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return tensor.Reshape(s, tensor.Arange(s, dtype.F32, 1, float64(n+1), 1), shape...)
}

// quantised returns Q8_0 rows of one block each, where row r holds r, r+1, ... r+31.
func quantised(s Scope, rows int) Tensor {
	var data []byte
	for r := range rows {
		data = append(data, 0x00, 0x3C) // a scale of 1
		for i := range 32 {
			data = append(data, byte(r+i))
		}
	}
	return tensor.FromBytes(s, data, dtype.Q8_0, rows, 32)
}

func read(t *testing.T, s Scope, x Tensor) []float32 {
	t.Helper()
	values, err := tensor.Read[float32](s, x)
	if err != nil {
		t.Error(err)
	}
	return values
}

func holds(t *testing.T, s Scope, x Tensor, want ...float32) {
	t.Helper()
	expect.Elements(t, read(t, s, x), want...)
}

// fails requires x to be a failed result whose error is the scope's, and then resets the scope.
func fails(t *testing.T, s Scope, x Tensor, kind error, parts ...string) {
	t.Helper()
	expect.Error(t, x.Err(), kind, parts...)
	expect.Equal(t, "the scope's error", s.Err(), x.Err())
	s.Reset()
}

// isFreed requires that x can no longer be read.
func isFreed(t *testing.T, x Tensor) {
	t.Helper()
	s := tensor.NewScope()
	defer s.Close()
	_, err := tensor.Read[float32](s, x)
	expect.Error(t, err, tensor.ErrFreed)
}
