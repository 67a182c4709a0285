package cpu_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func newScope(t testing.TB) tensor.Scope {
	s := tensor.NewScope(tensor.WithDevice(device.CPU), tensor.WithSeed(1))
	t.Cleanup(func() { s.Close() })
	return s
}

func read(t *testing.T, s tensor.Scope, x tensor.Tensor) []float32 {
	t.Helper()
	values, err := tensor.Read[float32](s, x)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// q8 returns Q8_0 weights with a scale of one.
func q8(s tensor.Scope, rows, columns int, code func(row, column int) int8) tensor.Tensor {
	var data []byte
	for i := range rows * columns {
		if i%32 == 0 {
			data = binary.LittleEndian.AppendUint16(data, uint16(dtype.ToFloat16(1)))
		}
		data = append(data, byte(code(i/columns, i%columns)))
	}
	return tensor.FromBytes(s, data, dtype.Q8_0, rows, columns)
}

func scrambled(row, column int) int8 { return int8((row*131 + column) * 2654435761 >> 11) }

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

// Blocks of one repeated byte have each format's greatest and least codes, and activations of ±127 are exact as bytes.
func TestProductsOfExtremeBytesDoNotSaturate(t *testing.T) {
	const k = 256
	s := newScope(t)
	for dt, halves := range map[dtype.DType][]int{
		dtype.Q8_0: {0}, dtype.Q4_0: {0}, dtype.Q5_0: {0}, dtype.Q4_K: {0, 2}, dtype.Q5_K: {0, 2}, dtype.Q6_K: {208},
	} {
		var data []byte
		for _, code := range []byte{0x7f, 0x80, 0x81, 0xff} {
			block := bytes.Repeat([]byte{code}, dt.Size())
			for _, at := range halves {
				binary.LittleEndian.PutUint16(block[at:], uint16(dtype.ToFloat16(1)))
			}
			data = append(data, bytes.Repeat(block, k/dt.BlockLen())...)
		}
		w, tolerance := tensor.FromBytes(s, data, dt, 4, k), 1e-6
		if _, inBytes := kernel.BlocksOf(dt); !inBytes {
			tolerance = k * 0x1p-24 // each addition of floats rounds
		}
		for _, rows := range []int{1, 18} {
			for _, value := range []float64{127, -127} {
				x := tensor.Full(s, dtype.F32, value, rows, k)
				t.Run(fmt.Sprint(dt, rows, value), func(t *testing.T) {
					wantProduct(t, s, nn.Linear(s, x, tensor.Pack(s, w), none), x, w, none, tolerance)
				})
			}
		}
	}
}

func TestRoundedActivationsStayWithinHalfAStep(t *testing.T) {
	const k = 96
	s := newScope(t)
	for rows, n := range map[int]int{2: 1400, 31: 20} { // a few rows take the columns in several tasks, out of order
		w := tensor.Pack(s, q8(s, n, k, scrambled))
		x := tensor.Mul(s, tensor.Normal(s, rows, k), tensor.Exp(s, tensor.Normal(s, k)))
		values := read(t, s, x)
		for i, got := range read(t, s, nn.Linear(s, x, w, tensor.Tensor{})) {
			row := values[i/n*k:][:k]
			var want, bound float64
			for j, v := range row {
				block, weight := row[j/32*32:][:32], float64(scrambled(i%n, j))
				want += float64(v) * weight
				bound += math.Abs(weight) * float64(max(slices.Max(block), -slices.Min(block))) / 254
			}
			// Independent roundings come nowhere near their worst case.
			if !(math.Abs(float64(got)-want) <= bound/2) {
				t.Fatalf("element %d of %d rows is %v, want %v within %v", i, rows, got, want, bound/2)
			}
		}
	}
}

func TestNaNActivationsAreNotRoundedAway(t *testing.T) {
	s := newScope(t)
	w := tensor.Pack(s, q8(s, 3, 64, scrambled))
	for _, rows := range []int{2, 30} {
		x := make([]float32, rows*64)
		x[64+37] = float32(math.NaN())
		for i, got := range read(t, s, nn.Linear(s, tensor.From(s, x, rows, 64), w, tensor.Tensor{})) {
			if isNaN := math.IsNaN(float64(got)); isNaN != (i/3 == 1) {
				t.Fatalf("element %d of %d rows is %v", i, rows, got)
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
