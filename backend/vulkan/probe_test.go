package vulkan

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/backend/internal/gpu/spirv"
	"github.com/weft/weft/backend/vulkan/internal/shader"
	"github.com/weft/weft/backend/vulkan/internal/vk"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
)

// wantUnavailable checks that Vulkan gives a reason, and that the CPU takes over.
func wantUnavailable(t *testing.T, texts ...string) {
	t.Helper()
	expect.Error(t, square(expect.Must(device.Parse("vulkan"))), device.ErrUnavailable, texts...)
	if d := expect.Must(device.Default()); d != device.CPU {
		t.Errorf("the default is %v", d)
	}
	expect.NoError(t, square(device.CPU))
}

func TestNoLoaderNamesTheRemedy(t *testing.T) {
	_, err := openLoader(filepath.Join(t.TempDir(), loaderName()))
	expect.Error(t, err, nil, "loader is missing", "install the GPU's driver")
}

func TestNoDriverNamesTheRemedy(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the loader is steered by the C environment of Linux")
	}
	reprobe(t)
	absent := filepath.Join(t.TempDir(), "absent.json")
	t.Setenv("VK_DRIVER_FILES", absent)
	t.Setenv("VK_ICD_FILENAMES", absent) // its name in older loaders
	wantUnavailable(t, "install the GPU's driver")
}

func TestAnOldLoaderIsRefused(t *testing.T) {
	_, err := newInstance(&vk.Loader{EnumerateInstanceVersion: func(version *uint32) vk.Result {
		*version = 1<<22 | 1<<12 | 106
		return vk.Success
	}}, options{})
	expect.Error(t, err, nil, "too old", "Vulkan 1.1", "update")
}

func TestAnUnknownDebugWordIsRefused(t *testing.T) {
	reprobe(t)
	t.Setenv("WEFT_VULKAN_DEBUG", "Staging, verbose")
	wantUnavailable(t, "WEFT_VULKAN_DEBUG", `" verbose"`)
}

func TestAnOldDriverIsRefusedBeforeItIsAskedMore(t *testing.T) {
	actual := closing(t, best(t))
	in := actual.instance
	in.fn.GetPhysicalDeviceProperties2 = nil
	in.fn.GetPhysicalDeviceProperties = func(_ vk.Handle, out *vk.PhysicalDeviceProperties) {
		out.APIVersion, out.DeviceType = 1<<22|1<<12, vk.PhysicalDeviceTypeDiscreteGPU
	}
	install(t, newDrivers(in, expect.Must(in.adapters()))...)
	wantUnavailable(t, "driver is too old", "Vulkan 1.1", "update")
}

func TestADeviceThatLacksSomethingSaysWhat(t *testing.T) {
	for want, change := range map[string]func(*adapter){
		"lacks shaderInt64":       func(a *adapter) { a.features.v10.Features.ShaderInt64 = 0 },
		"lacks subgroup shuffles": func(a *adapter) { a.vulkan11.SubgroupSupportedOperations &^= vk.SubgroupFeatureShuffleBit },
		"lacks workgroups of 256": func(a *adapter) { a.properties.Limits.MaxComputeWorkGroupInvocations = 128 },
		"32 KiB of shared memory": func(a *adapter) { a.properties.Limits.MaxComputeSharedMemorySize = 16 << 10 },
		"no compute queue":        func(a *adapter) { a.families = nil },
	} {
		t.Run(want, func(t *testing.T) {
			install(t, posing(t, func(a *adapter) { as(integratedGPU)(a); change(a) })...)
			wantUnavailable(t, want)
		})
	}
}

func TestADeviceThatComputesWronglyIsNeverTheDefault(t *testing.T) {
	d := posing(t, as(vk.PhysicalDeviceTypeDiscreteGPU))[0]
	expect.NoError(t, d.open())
	d.fn.CmdDispatch = failing(vk.Success)
	install(t, d)
	wantUnavailable(t, "vulkan:0")
}

func TestASoftwareDeviceIsUsedOnlyWhenNamed(t *testing.T) {
	t.Run("beside GPUs", func(t *testing.T) {
		drivers := posing(t, as(vk.PhysicalDeviceTypeCPU), as(integratedGPU), as(vk.PhysicalDeviceTypeDiscreteGPU))
		first := install(t, drivers...)
		for i, want := range []uint32{vk.PhysicalDeviceTypeDiscreteGPU, integratedGPU, vk.PhysicalDeviceTypeCPU} {
			if got := drivers[i].properties.DeviceType; got != want {
				t.Errorf("vulkan:%d has type %d, want %d", i, got, want)
			}
		}
		if chosen, gpu := expect.Must(device.Default()), expect.Must(device.Parse("gpu")); chosen != first || gpu != first {
			t.Errorf("the default is %v, and the GPU is %v", chosen, gpu)
		}
	})
	t.Run("alone", func(t *testing.T) {
		named := install(t, posing(t, as(vk.PhysicalDeviceTypeCPU))...)
		if d := expect.Must(device.Default()); d != device.CPU {
			t.Errorf("the default is %v", d)
		}
		_, err := device.Parse("gpu")
		expect.Error(t, err, nil, "only when named")
		t.Setenv("WEFT_DEVICE", "vk")
		if d := expect.Must(device.Default()); d != named {
			t.Errorf("with WEFT_DEVICE, the default is %v", d)
		}
		expect.NoError(t, square(named))
	})
}

func TestAQueueWithoutGraphicsIsPreferredIfItHasAClock(t *testing.T) {
	const both, transfer = vk.QueueGraphicsBit | vk.QueueComputeBit, 0x4
	family := func(flags, bits uint32) vk.QueueFamilyProperties {
		return vk.QueueFamilyProperties{QueueFlags: flags, TimestampValidBits: bits}
	}
	for want, families := range map[int][]vk.QueueFamilyProperties{
		2:  {family(both, 64), family(transfer, 64), family(vk.QueueComputeBit, 64)},
		0:  {family(both, 64), family(vk.QueueComputeBit, 0)},
		-1: {family(transfer, 64)},
	} {
		if got := (&adapter{families: families}).family(); got != want {
			t.Errorf("got family %d of %v, want %d", got, families, want)
		}
	}
}

func TestTheRequiredFeaturesAreThoseThatTheKernelsUse(t *testing.T) {
	used := map[*feature]bool{}
	for _, name := range gpu.Kernels() {
		module, err := shader.Inspect(expect.Must(spirv.Code(name)), nil)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if module.Block != [3]int{gpu.Threads, 1, 1} || module.Shared > builtInSharedMemory || module.PushConstants > 0 {
			t.Errorf("%s has blocks of %v, %d bytes of shared memory and %d of push constants", name, module.Block, module.Shared, module.PushConstants)
		}
		for _, capability := range module.Capabilities {
			f := featureFor(capability)
			if used[f] = true; f == nil || !f.required {
				t.Errorf("%s uses capability %d, which a device need not have", name, capability)
			}
		}
	}
	for i, f := range features {
		if f.required && f.allows != 0 && !used[&features[i]] {
			t.Errorf("%s is required, but no kernel uses it", f.name)
		}
	}
}

// lavapipe ignores a width that it does not know, which would test one size three times.
func TestTheSubgroupSizeIsTheOneAskedOfLavapipe(t *testing.T) {
	want, asked := map[string]string{"128": "subgroup4", "256": "subgroup8", "512": "subgroup16"}[os.Getenv("LP_NATIVE_VECTOR_WIDTH")]
	if !asked {
		t.Skip("LP_NATIVE_VECTOR_WIDTH is not set")
	}
	if d := install(t, best(t)); !d.Has(want) {
		t.Errorf("the features are %v, without %s", d.Features(), want)
	}
}
