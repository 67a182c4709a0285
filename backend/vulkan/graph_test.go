package vulkan

import (
	"testing"

	"github.com/ebitengine/purego"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// counting makes a function of the driver count its calls.
func counting(function *uintptr) *int {
	calls, actual := new(int), *function
	*function = purego.NewCallback(func(a, b, c, d uintptr) uintptr {
		*calls++
		result, _, _ := purego.SyscallN(actual, a, b, c, d)
		return result
	})
	return calls
}

func TestAReplayIsOneSubmissionAndRecordsNoKernel(t *testing.T) {
	const steps = 300 // more than one batch has room for
	driver := best(t)
	s := tensor.NewScope(tensor.WithDevice(install(t, driver)))
	defer s.Close()
	x, step := tensor.Zeros(s, dtype.F32), []float32{1}
	plan := tensor.Capture(s, func(c tensor.Scope) {
		for range steps {
			tensor.Add(c.Into(x), x, tensor.Reshape(c, tensor.Feed(c, step, nil)))
		}
	})
	expect.NoError(t, s.Sync())
	submissions, kernels := counting(&driver.fn.QueueSubmit), counting(&driver.fn.CmdDispatch)
	for _, step[0] = range []float32{2, 4} {
		expect.NoError(t, plan.Replay(s))
	}
	if *submissions != 2 || *kernels != 0 {
		t.Errorf("2 replays made %d submissions and recorded %d kernels", *submissions, *kernels)
	}
	if got := expect.Must(tensor.Item[float32](s, x)); got != 7*steps {
		t.Errorf("got %v, want %v", got, 7*steps)
	}
	expect.NoError(t, device.Shutdown()) // which fails if the plan's buffers are leaked
}
