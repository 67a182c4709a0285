package vulkan

import (
	"runtime/debug"
	"testing"

	"github.com/weft/weft/backend/vulkan/internal/vk"
	"github.com/weft/weft/backendtest"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

func TestConformance(t *testing.T) { backendtest.Run(t, install(t, best(t))) }

func TestWorkPassesBetweenTwoDevices(t *testing.T) {
	const n = 1<<20 + 3 // more than is staged at once
	first := install(t, posing(t, as(vk.PhysicalDeviceTypeDiscreteGPU), as(integratedGPU))...)
	second := expect.Must(device.Parse("vulkan:1"))
	s := tensor.NewScope(tensor.WithDevice(first))
	defer s.Close()
	x := tensor.Arange(s, dtype.I32, 0, n, 1)
	y := tensor.Neg(s, tensor.To(s, x, second))
	for i, got := range expect.Must(tensor.Read[int32](s, tensor.Sub(s, x, tensor.To(s, y, first)))) {
		if got != int32(2*i) {
			t.Fatalf("element %d is %d", i, got)
		}
	}
	expect.Error(t, tensor.Add(s, x, y).Err(), nil, "vulkan:0", "vulkan:1")
}

func TestAThousandScopesFitASmallDeviceWithoutTheCollector(t *testing.T) {
	d := install(t, posing(t, holding(256<<20))...)
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	values := make([]int32, 4<<20)
	for i := range int32(1000) {
		s := tensor.NewScope(tensor.WithDevice(d))
		values[len(values)-1] = i
		if got := expect.Must(tensor.Item[int32](s, tensor.Select(s, tensor.From(s, values), 0, -1))); got != i {
			t.Fatalf("scope %d read %d", i, got)
		}
		expect.NoError(t, s.Close())
	}
	if usage := d.Usage(); usage.Live != 0 || usage.Peak > 32<<20 {
		t.Errorf("the device has %+v", usage)
	}
}

// BenchmarkIssue times the host's part of a small op, and leaves out waiting for the device.
func BenchmarkIssue(b *testing.B) {
	s := tensor.NewScope(tensor.WithDevice(install(b, best(b))))
	defer s.Close()
	x := tensor.Ones(s, dtype.F32, 16)
	b.ReportAllocs()
	for i := 1; b.Loop(); i++ {
		if tensor.Maximum(s.Into(x), x, x); i%1024 == 0 {
			b.StopTimer()
			expect.NoError(b, s.Sync())
			b.StartTimer()
		}
	}
}
