package vulkan

import (
	"errors"
	"testing"

	"github.com/weft/weft/backend/vulkan/internal/vk"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

func TestALostDeviceIsAnErrorUntilItIsShutDown(t *testing.T) {
	for want, lose := range map[string]func(*vk.Device){
		"submitting work: VK_ERROR_DEVICE_LOST":          func(fn *vk.Device) { fn.QueueSubmit = failing(vk.ErrorDeviceLost) },
		"waiting for work: VK_ERROR_DEVICE_LOST":         func(fn *vk.Device) { fn.WaitForFences = failing(vk.ErrorDeviceLost) },
		"submitting work: VK_ERROR_OUT_OF_DEVICE_MEMORY": func(fn *vk.Device) { fn.EndCommandBuffer = failing(vk.ErrorOutOfDeviceMemory) },
	} {
		t.Run(want, func(t *testing.T) {
			driver := best(t)
			d := install(t, driver)
			expect.NoError(t, square(d))
			lose(&driver.fn)
			for range 2 {
				expect.Error(t, square(d), device.ErrLost, want, "vulkan:0")
			}
			expect.NoError(t, square(device.CPU))
			expect.NoError(t, device.Shutdown())
			expect.NoError(t, square(d))
		})
	}
}

func TestAFullDeviceGivesUpItsCacheAndThenFails(t *testing.T) {
	d := install(t, posing(t, holding(96<<20))...)
	fill := func(mebibytes int) error {
		s := tensor.NewScope(tensor.WithDevice(d))
		tensor.Zeros(s, dtype.U8, mebibytes<<20)
		return s.Close()
	}
	expect.NoError(t, errors.Join(fill(30), fill(60), fill(40)))
	expect.Error(t, fill(100), device.ErrOutOfMemory, "vulkan:0", "the heap has")
	expect.NoError(t, errors.Join(square(device.CPU), square(d), fill(60)))
}
