package cuda

import (
	"errors"
	"strings"
	"testing"

	"github.com/weft/weft/backend/cuda/internal/cu"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func TestUserKernelRunsInOrderWithOps(t *testing.T) {
	needGPU(t)
	savedOnWindows := saxpy(t)
	savedOnWindows.PTX = "\ufeff" + strings.ReplaceAll(savedOnWindows.PTX, "\n", "\r\n")
	for _, k := range []*device.Kernel{saxpy(t), savedOnWindows} {
		s := tensor.NewScope(tensor.WithDevice(cuda0))
		x := tensor.From(s, ramp(301, 0, 1), 301)
		y := tensor.Ones(s, dtype.F32, 300)
		expect.NoError(t, tensor.Launch(s, k, over(300), uint32(300), tensor.Slice(s, tensor.Add(s, x, x), 0, 1, 301), float32(3), y))
		wantValues(t, must(tensor.Read[float32](s, tensor.Neg(s, y)))(t), ramp(300, -7, -6))
		expect.NoError(t, s.Close())
	}
}

func TestUserKernelMayTakeNoArguments(t *testing.T) {
	needGPU(t)
	k := &device.Kernel{Name: "nothing", PTX: ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry nothing() { ret; }"}
	expect.NoError(t, launch(t, k, device.Grid{}))
}

func TestABadUserKernelIsAnErrorThatTheDeviceSurvives(t *testing.T) {
	needGPU(t)
	b := newBuffer(t, cuda0, device.Local, ramp(4, 0, 1))
	edit := func(from, to string) *device.Kernel {
		return &device.Kernel{Name: "saxpy", PTX: strings.Replace(saxpy(t).PTX, from, to, 1)}
	}
	right := []any{uint32(4), b, float32(1), b}
	for _, c := range []struct {
		name   string
		kernel *device.Kernel
		grid   device.Grid
		args   []any
		kind   error
		want   []string
	}{
		{"no PTX", &device.Kernel{Name: "saxpy", MSL: "kernel"}, over(4), right, errors.ErrUnsupported, []string{"no PTX"}},
		{"unknown instruction", edit("fma.rn", "frobnicate"), over(4), right, nil, []string{"CUDA_ERROR_INVALID_PTX", "line 31", "frobnicate"}},
		{"newer than the driver", edit(".version 8.0", ".version 99.0"), over(4), right, nil, []string{"PTX"}},
		{"another entry point", edit("entry saxpy", "entry _Z5saxpy"), over(4), right, nil, []string{`no entry point "saxpy"`, `extern "C"`}},
		{"too many threads", saxpy(t), device.Grid{Threads: [3]int{64, 64}}, right, nil, []string{"[64 64 1]", "1024"}},
		{"too deep a block", saxpy(t), device.Grid{Threads: [3]int{1, 1, 128}}, right, nil, []string{"[1 1 128]"}},
		{"too tall a grid", saxpy(t), device.Grid{Blocks: [3]int{1, 1 << 16}}, right, nil, []string{"[1 65536 1]", "65535"}},
		{"argument missing", saxpy(t), over(4), right[:3], nil, []string{"4 parameters", "3 arguments"}},
		{"argument too wide", saxpy(t), over(4), []any{uint32(4), b, 1.0, b}, nil, []string{"[4 8 4 8]", "[4 8 8 8]"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if strings.HasPrefix(c.name, "argument") && !cu.FuncGetParamInfo.Present() {
				t.Skip("drivers before CUDA 12.4 do not describe parameters")
			}
			expect.Error(t, launch(t, c.kernel, c.grid, c.args...), c.kind, append(c.want, "saxpy", "cuda:0")...)
			wantValues(t, read(t, b), ramp(4, 0, 1))
			wantWorking(t, cuda0)
			wantWorking(t, device.CPU)
		})
	}
}

func TestKernelsLoadOnceOnFirstUse(t *testing.T) {
	driver := needStandIn(t)
	k := saxpy(t)
	s := tensor.NewScope(tensor.WithDevice(cuda0))
	defer s.Close()
	x := tensor.Ones(s, dtype.F32, 8)
	for use, want := range []int{2, 0} {
		before := driver.get("modules")
		nn.LayerNorm(s, tensor.CumSum(s, x, 0), x, x, 1e-5)
		builtIn := driver.get("modules") - before
		expect.NoError(t, tensor.Launch(s, k, device.Grid{Threads: [3]int{8 + use}}, uint32(8), x, float32(1), x))
		if user := driver.get("modules") - before - builtIn; min(builtIn, 1)+user != want {
			t.Errorf("use %d loaded %d built-in kernels and %d of the user's", use+1, builtIn, user)
		}
	}
}
