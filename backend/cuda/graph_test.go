package cuda

import (
	"testing"

	"github.com/weft/weft/backend/cuda/internal/cu"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// captureSums returns a plan with kernels, a copy and random draws, which takes x to its running totals.
func captureSums(s tensor.Scope) (plan *tensor.Plan, x tensor.Tensor) {
	x = tensor.Ones(s, dtype.F32, 3)
	return tensor.Capture(s, func(c tensor.Scope) {
		totals := tensor.CumSum(c, x, 0)
		tensor.Clone(c.Into(x), tensor.CumSum(c, tensor.Floor(c, tensor.Uniform(c, 3)), 0))
		tensor.Add(c.Into(x), totals, tensor.Add(c, x, tensor.Floor(c, tensor.Uniform(c, 3))))
	}), x
}

func TestAReplayIsOneGraphLaunch(t *testing.T) {
	driver := needStandIn(t)
	s := tensor.NewScope(tensor.WithDevice(cuda0))
	defer s.Close()
	plan, x := captureSums(s)
	before := driver.get("launches")
	expect.NoError(t, plan.Replay(s))
	expect.NoError(t, plan.Replay(s))
	wantValues(t, must(tensor.Read[float32](s, x))(t), []float32{1, 4, 10})
	if graphs, kernels := driver.get("graphLaunches"), driver.get("launches")-before; graphs != 2 || kernels != 0 {
		t.Errorf("2 replays launched %d graphs and %d kernels", graphs, kernels)
	}
}

func TestAPlanWorksIfTheDriverRefusesAGraph(t *testing.T) {
	for _, symbol := range []string{"cuStreamBeginCapture_v2", "cuGraphInstantiateWithFlags"} {
		t.Run(symbol, func(t *testing.T) {
			driver := needStandIn(t)
			driver.fail(symbol, int(cu.InvalidValue))
			s := tensor.NewScope(tensor.WithDevice(cuda0))
			defer s.Close()
			plan, x := captureSums(s)
			expect.NoError(t, plan.Replay(s))
			wantValues(t, must(tensor.Read[float32](s, x))(t), []float32{1, 3, 6})
			if n := driver.get("graphs"); n != 0 {
				t.Errorf("there are %d graphs", n)
			}
		})
	}
}

// The stand-in fails the test if a graph is leaked, or destroyed while it is queued.
func TestShutdownFreesTheGraphOfALivePlan(t *testing.T) {
	needStandIn(t)
	s := tensor.NewScope(tensor.WithDevice(cuda0))
	defer s.Close()
	plan, _ := captureSums(s)
	expect.NoError(t, plan.Replay(s))
	expect.NoError(t, device.Shutdown())
	expect.Error(t, plan.Replay(s), device.ErrLost)
}
