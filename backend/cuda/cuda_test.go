package cuda

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/backend/cuda/internal/cu"
	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/backend/internal/gpu/ptx"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// wantUnavailable checks that cuda:0 gives its reason wherever it is asked for, and that the CPU takes over.
func wantUnavailable(t *testing.T, texts ...string) {
	t.Helper()
	expect.Error(t, cuda0.Available(), device.ErrUnavailable, texts...)
	s := tensor.NewScope(tensor.WithDevice(cuda0))
	tensor.Zeros(s, dtype.F32, 1)
	expect.Error(t, s.Close(), device.ErrUnavailable, texts...)
	if d := must(device.Default())(t); d != device.CPU {
		t.Errorf("the default is %v", d)
	}
	wantWorking(t, device.CPU)
}

func TestWithNoDriverTheCPUTakesOver(t *testing.T) {
	t.Setenv("WEFT_DEVICE", "")
	if findStandIn() != nil { // a library cannot be unloaded, so this takes a new process
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH=")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	if _, _ = cu.Init(); cu.DeviceGet.Present() {
		t.Skip("this machine has a driver")
	}
	wantUnavailable(t, "no CUDA driver")
}

func TestUnusableDevicesSayWhy(t *testing.T) {
	for _, c := range []struct {
		name    string
		arrange func(*standIn)
		want    []string
	}{
		{"old driver", func(s *standIn) { s.set("version", 11080) }, []string{"CUDA 12.0", "CUDA 11.8", "update the NVIDIA driver"}},
		{"PTX refused", func(s *standIn) { s.fail("cuModuleLoadDataEx", 222) }, []string{"CUDA 12.0", "CUDA 12.9", "UNSUPPORTED_PTX_VERSION"}},
		{"no GPU", func(s *standIn) { s.set("devices", 0) }, []string{"CUDA_ERROR_NO_DEVICE", "CUDA_VISIBLE_DEVICES"}},
		{"driver updated without a reboot", func(s *standIn) { s.fail("cuInit", 803) }, []string{"reboot"}},
		{"old GPU", func(s *standIn) { s.set("capability", 61) }, []string{"6.1", "7.5", "vulkan"}},
		{"no room for a context", func(s *standIn) { s.fail("cuDevicePrimaryCtxRetain", 2) }, []string{"out of memory"}},
		{"unknown result", func(s *standIn) { s.fail("cuStreamCreate", 12345) }, []string{"cuStreamCreate", "CUDA error 12345"}},
		{"kernels do nothing", func(s *standIn) { s.set("skippedKernels", 1) }, []string{"against the CPU"}},
		{"shuffles are wrong", func(s *standIn) { s.set("brokenShuffles", 1) }, []string{"against the CPU"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.arrange(needStandIn(t))
			wantUnavailable(t, c.want...)
		})
	}
}

func TestOldestSupportedDriverWorks(t *testing.T) {
	s := needStandIn(t)
	s.set("version", int(cu.MinVersion))
	s.set("capability", minCapability)
	wantWorking(t, cuda0)
}

func TestBuiltInPTXSuitsOldestDriver(t *testing.T) {
	header := regexp.MustCompile(`(?m)^\.version 8\.0\s+\.target sm_75\s`) // CUDA 12.0 brought ISA 8.0
	for _, name := range gpu.Kernels() {
		if !header.Match(must(ptx.Code(name))(t)) {
			t.Errorf("%s is not ISA 8.0 for sm_75", name)
		}
	}
}

func TestProbingOpensNothing(t *testing.T) {
	s := needStandIn(t)
	if got := device.Backends()[1].Devices; !slices.Equal(got, []device.Device{cuda0, cuda1}) {
		t.Fatalf("found %v", got)
	}
	if cuda1.Platform() != "CUDA 12.9" || !strings.Contains(cuda1.Product(), "stand-in 1") || !cuda1.Has("sm_90") || cuda1.ComputeDType() != dtype.F16 {
		t.Errorf("cuda:1 is %q, %q, %v, %v", cuda1.Platform(), cuda1.Product(), cuda1.Features(), cuda1.ComputeDType())
	}
	if n := s.get("contexts") + s.get("modules"); n != 0 {
		t.Errorf("probing made %d contexts and modules", n)
	}
	if d := must(device.Default())(t); d != cuda0 || s.get("contexts") != 1 {
		t.Errorf("the default is %v, with %d contexts", d, s.get("contexts"))
	}
	expect.Error(t, must(device.Parse("cuda:2"))(t).Available(), device.ErrUnavailable, "cuda:1")
}

func TestShutdownReleasesLiveTensors(t *testing.T) {
	needGPU(t)
	for range 2 {
		s := tensor.NewScope(tensor.WithDevice(cuda0))
		x := tensor.Exp(s, tensor.Ones(s, dtype.F32, 100))
		expect.NoError(t, s.Err())
		expect.NoError(t, device.Shutdown())
		_, err := tensor.Read[float32](s, x)
		expect.Error(t, err, device.ErrLost)
		s.Close()
		wantWorking(t, cuda0)
	}
}

func TestAFaultLosesOnlyItsOwnDevice(t *testing.T) {
	needStandIn(t)
	s := tensor.NewScope(tensor.WithDevice(cuda0))
	x := tensor.Ones(s, dtype.F32, 64)
	expect.NoError(t, tensor.Launch(s, saxpy(t), over(1<<16), uint32(1<<16), x, float32(1), x)) // far past the end of x
	_, err := tensor.Read[float32](s, x)
	expect.Error(t, err, device.ErrLost, "cuda:0", "CUDA_ERROR_ILLEGAL_ADDRESS", "restart")
	s.Close()

	_, err = device.NewBuffer[float32](cuda0, 1, device.BufferOptions{})
	expect.Error(t, err, device.ErrLost)
	_, _, err = cuda0.Memory()
	expect.Error(t, err, device.ErrLost)
	wantWorking(t, cuda1)
	wantWorking(t, device.CPU)
}
