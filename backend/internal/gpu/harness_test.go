package gpu_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	_ "github.com/weft/weft/backend/cuda"
	_ "github.com/weft/weft/backend/vulkan"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// onGPU returns a scope on the backend that WEFT_TEST_REQUIRE names, or else on
// the best GPU, and skips the test if there is none.
func onGPU(t *testing.T) tensor.Scope {
	t.Helper()
	required, _, _ := strings.Cut(os.Getenv("WEFT_TEST_REQUIRE"), ",")
	d, err := device.Parse(cmp.Or(required, "gpu"))
	if err == nil {
		err = d.Available()
	}
	if err != nil && required == "" {
		t.Skip(err)
	}
	expect.NoError(t, err)
	s := tensor.NewScope(tensor.WithDevice(d), tensor.WithSeed(1))
	t.Cleanup(func() { expect.NoError(t, s.Close()) })
	return s
}

func read[T dtype.Element](t *testing.T, s tensor.Scope, x tensor.Tensor) []T {
	t.Helper()
	values, err := tensor.Read[T](s, tensor.Cast(s, x, dtype.Of[T]()))
	expect.NoError(t, err)
	return values
}

// A maker makes the same tensors on any device.
type maker struct {
	tensor.Scope
	random *rand.Rand
}

func newMaker(s tensor.Scope) *maker { return &maker{s, rand.New(rand.NewPCG(1, 2))} }

func generate[T dtype.Element](m *maker, dt dtype.DType, shape []int, value func() T) tensor.Tensor {
	n := 1
	for _, size := range shape {
		n *= size
	}
	values := make([]T, n)
	for i := range values {
		values[i] = value()
	}
	return tensor.Cast(m.Scope, tensor.From(m.Scope, values, shape...), dt)
}

func (m *maker) normal(dt dtype.DType, shape ...int) tensor.Tensor {
	return generate(m, dt, shape, func() float32 { return float32(m.random.NormFloat64()) })
}

// below returns whole numbers from 0 to n-1.
func (m *maker) below(n int, dt dtype.DType, shape ...int) tensor.Tensor {
	return generate(m, dt, shape, func() int32 { return int32(m.random.IntN(n)) })
}

// columns returns a matrix whose columns are contiguous.
func (m *maker) columns(dt dtype.DType, rows, columns int) tensor.Tensor {
	return tensor.Transpose(m.Scope, m.normal(dt, columns, rows), 0, 1)
}

// A comparison is a computation on which the GPU must agree with the CPU, to
// within the dtype's rounding and an absolute tolerance.
type comparison struct {
	name      string
	tolerance float64
	compute   func(m *maker, s tensor.Scope) tensor.Tensor
}

func near(got, want, relative, absolute float64) bool {
	if math.IsNaN(want) || math.IsInf(want, 0) {
		return got == want || math.IsNaN(got) && math.IsNaN(want)
	}
	return math.Abs(got-want) <= relative*math.Abs(want)+absolute
}

func compare(t *testing.T, comparisons []comparison) {
	rounding := map[dtype.DType]float64{dtype.F32: 1.3e-6, dtype.F16: 1e-3, dtype.BF16: 8e-3}
	for _, c := range comparisons {
		t.Run(c.name, func(t *testing.T) {
			gpu, cpu := onGPU(t), tensor.NewScope(tensor.WithDevice(device.CPU), tensor.WithSeed(1))
			defer cpu.Close()
			x, y := c.compute(newMaker(gpu), gpu), c.compute(newMaker(cpu), cpu)
			got, want := read[float64](t, cpu, tensor.To(gpu, x, device.CPU)), read[float64](t, cpu, y)
			if !slices.Equal(x.Shape(), y.Shape()) || len(want) == 0 {
				t.Fatalf("the shape is %v, and on the CPU %v", x.Shape(), y.Shape())
			}
			for i := range want {
				if !near(got[i], want[i], rounding[y.DType()], c.tolerance) {
					t.Fatalf("element %d of %v is %v, and on the CPU %v", i, y.Shape(), got[i], want[i])
				}
			}
		})
	}
}

func TestNearRejectsNaNAndInfinityAgainstNumbers(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, pair := range [][2]float64{{nan, 1}, {1, nan}, {inf, 1}, {1, inf}, {-inf, inf}, {1.3, 1}} {
		if near(pair[0], pair[1], 0.1, 0.1) {
			t.Errorf("%v passes for %v", pair[0], pair[1])
		}
	}
}
