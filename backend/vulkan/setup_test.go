package vulkan

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/backend/vulkan/internal/vk"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// best returns the best real device, not yet open, which the caller must close.
func best(t testing.TB) *driver {
	t.Helper()
	drivers, err := findDrivers()
	expect.Available(t, "vulkan", err)
	for _, other := range drivers[1:] {
		expect.NoError(t, other.Close())
	}
	if err = drivers[0].info.Err; err == nil && drivers[0].info.Class == backend.Software && !expect.Required("vulkan") {
		err = errors.New("a software driver is slow, and is tested only if WEFT_TEST_REQUIRE is vulkan")
	}
	if err != nil {
		expect.NoError(t, drivers[0].Close())
		expect.Available(t, "vulkan", err)
	}
	return drivers[0]
}

// closing closes d after the test. Any message from the validation layer then
// fails the test, including one about an object that was leaked.
func closing(t testing.TB, d *driver) *driver {
	t.Cleanup(func() { expect.NoError(t, d.Close()) })
	return d
}

// posing returns the real device once for each change to its description.
func posing(t *testing.T, changes ...func(*adapter)) []*driver {
	t.Helper()
	actual := closing(t, best(t))
	var adapters []*adapter
	for _, change := range changes {
		a := *actual.adapter
		change(&a)
		adapters = append(adapters, &a)
	}
	return newDrivers(actual.instance, adapters)
}

const integratedGPU = 1

func as(deviceType uint32) func(*adapter) {
	return func(a *adapter) { a.properties.DeviceType = deviceType }
}

// holding makes a discrete GPU with so many bytes.
func holding(bytes uint64) func(*adapter) {
	return func(a *adapter) {
		a.properties.DeviceType = vk.PhysicalDeviceTypeDiscreteGPU
		for i := range a.memory.MemoryHeaps {
			a.memory.MemoryHeaps[i].Size = bytes
		}
	}
}

// install makes drivers the Vulkan devices until the next shutdown, and returns the first.
func install(t testing.TB, drivers ...*driver) device.Device {
	t.Helper()
	reprobe(t)
	backend.Register("vulkan", func() ([]backend.Device, error) { return devicesOf(drivers), nil })
	device.Backends() // probing hands the drivers over, so that a shutdown closes them
	backend.Register("vulkan", probe)
	return expect.Must(device.Parse("vulkan"))
}

// reprobe has the devices found afresh, now and after the test.
func reprobe(t testing.TB) {
	t.Setenv("WEFT_DEVICE", "")
	expect.NoError(t, device.Shutdown())
	t.Cleanup(func() { expect.NoError(t, device.Shutdown()) })
}

func openStream(t testing.TB, d *driver) *stream {
	s := expect.Must(d.NewStream())
	t.Cleanup(func() { expect.NoError(t, s.Close()) })
	return s.(*stream)
}

func finish(s gpu.Stream) error {
	marker, err := s.Mark()
	if err != nil {
		return err
	}
	return s.Wait(marker)
}

func kernel(t testing.TB, name string) *backend.Kernel {
	return &backend.Kernel{Name: name, SPIRV: expect.Must(os.ReadFile("testdata/" + name + ".spv"))}
}

// failing returns a C function that only returns a result.
func failing(result vk.Result) uintptr {
	return purego.NewCallback(func() uintptr { return uintptr(result) })
}

// square does a little work on a device.
func square(d device.Device) error {
	s := tensor.NewScope(tensor.WithDevice(d))
	defer s.Close()
	x := tensor.From(s, []float32{1, -2, 3}, 3)
	got, err := tensor.Read[float32](s, tensor.Mul(s, x, x))
	if err == nil && !slices.Equal(got, []float32{1, 4, 9}) {
		err = fmt.Errorf("got the squares %v", got)
	}
	return err
}
