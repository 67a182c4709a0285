package cpu_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func newScope(t testing.TB, opts ...tensor.Option) tensor.Scope {
	return tensortest.Scope(t, append(opts, tensor.WithDevice(device.CPU), tensor.WithSeed(1))...)
}

func read(t *testing.T, s tensor.Scope, x tensor.Tensor) []float32 {
	t.Helper()
	values, err := tensor.Read[float32](s, tensor.Cast(s, x, dtype.F32))
	expect.NoError(t, err)
	return values
}

func TestBitsDoNotDependOnTheThreads(t *testing.T) {
	s := newScope(t)
	a, b, long := tensor.Normal(s, 70, 1100), tensor.Normal(s, 150, 1100), tensor.Normal(s, 300_000)
	packed, blocks := tensor.Pack(s, b), tensor.Pack(s, q8(s, 150, 512, scrambled))
	heads := tensor.Normal(s, 3, 230, 16)
	ops := map[string]func() tensor.Tensor{
		"product":  func() tensor.Tensor { return tensor.MatMul(s, a, tensor.Transpose(s, b, 0, 1)) },
		"packed":   func() tensor.Tensor { return nn.Linear(s, a, packed, tensor.Tensor{}) },
		"few rows": func() tensor.Tensor { return nn.Linear(s, tensor.Slice(s, a, 0, 0, 3), b, tensor.Tensor{}) },
		// Threads decide whether this is taken as its transpose.
		"some rows": func() tensor.Tensor {
			return nn.Linear(s, tensor.Slice(s, a, 0, 0, 16), b, tensor.Slice(s, long, 0, 0, 150))
		},
		"decoding": func() tensor.Tensor {
			keys := tensor.Reshape(s, long, 3, -1, 16)
			return nn.Attention(s, tensor.Slice(s, heads, 1, 0, 1), keys, keys, nn.AttentionOptions{})
		},
		"blocks": func() tensor.Tensor { return nn.Linear(s, tensor.Slice(s, a, 1, 0, 512), blocks, tensor.Tensor{}) },
		"bytes":  func() tensor.Tensor { return nn.Linear(s, a, tensor.PackFor(s, b, dtype.I8), tensor.Tensor{}) },
		"transposed": func() tensor.Tensor {
			return tensor.MatMul(s, tensor.Transpose(s, b, 0, 1), tensor.Slice(s, b, 1, 0, 90))
		},
		"sum":              func() tensor.Tensor { return tensor.Sum(s, long) },
		"sums of columns":  func() tensor.Tensor { return tensor.Sum(s, tensor.Reshape(s, long, -1, 100), 0) },
		"causal attention": func() tensor.Tensor { return nn.Attention(s, heads, heads, heads, nn.AttentionOptions{Causal: true}) },
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for name, op := range ops {
		runtime.GOMAXPROCS(1)
		want := dtype.AsBytes(read(t, s, op()))
		for _, threads := range []int{2, 7} {
			runtime.GOMAXPROCS(threads)
			if !bytes.Equal(dtype.AsBytes(read(t, s, op())), want) {
				t.Errorf("%s: %d threads give other bits than one", name, threads)
			}
		}
	}
}

func TestShutdownEndsTheWorkersUntilTheNextOp(t *testing.T) {
	if runtime.NumCPU() < 2 {
		t.Skip("one core has no workers")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	working := func() bool {
		stacks := make([]byte, 1<<20)
		return bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("pool.hire"))
	}
	for range 2 {
		expect.NoError(t, tensor.Ones(newScope(t), dtype.F32, 1<<20).Err())
		expect.Equal(t, "there are workers", working(), true)
		expect.NoError(t, device.Shutdown())
		expect.AfterCollection(t, "the workers to end", func() bool { return !working() })
	}
}

func TestTheInstructionSetCanBeCapped(t *testing.T) {
	const child = "WEFT_TEST_PRINT_PLATFORM"
	if os.Getenv(child) != "" {
		fmt.Println(device.CPU.Platform(), device.CPU.Available())
		return
	}
	caps := map[string]string{"PORTABLE": "portable <nil>", "sse9": `WEFT_CPU_ISA: "sse9" is not one of portable`}
	if device.CPU.Has("avx2") {
		caps["avx2"] = "avx2 <nil>"
	}
	for limit, want := range caps {
		command := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), child+"=1", "WEFT_CPU_ISA="+limit)
		if out, err := command.Output(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("WEFT_CPU_ISA=%s: got %q, %v; want %q", limit, out, err, want)
		}
	}
}
