package cpu_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

var none tensor.Tensor

// wantProduct compares some of got [m, n] with x [m, k] times the transpose of w [n, k], plus more.
// An element may be off by tolerance times the product's usual size, which is that of its terms together.
func wantProduct(t *testing.T, s tensor.Scope, got, x, w, more tensor.Tensor, tolerance float64) {
	t.Helper()
	k, n := w.Dim(1), w.Dim(0)
	y, left, right := read(t, s, got), read(t, s, x), read(t, s, w)
	added := make([]float32, len(y))
	if !more.IsZero() {
		added = read(t, s, tensor.Expand(s, more, got.Shape()...))
	}
	for i := len(y) - 1; i >= 0; i -= 1 + i%max(len(y)*k>>16, 1) {
		want := float64(added[i])
		for j, v := range left[i/n*k:][:k] {
			want += float64(v) * float64(right[i%n*k+j])
		}
		if !(math.Abs(float64(y[i])-want) <= tolerance*(math.Sqrt(float64(k))+math.Abs(want))) {
			t.Fatalf("element %d, %d is %v, want %v", i/n, i%n, y[i], want)
		}
	}
}

// tolerances allows for rounding a result to a dtype.
var tolerances = map[dtype.DType]float64{dtype.F32: 1e-5, dtype.F16: 6e-4, dtype.BF16: 4e-3}

// normal returns a random matrix that lies by rows or by columns.
func normal(s tensor.Scope, dt dtype.DType, rows, columns int, byColumns bool) tensor.Tensor {
	if byColumns {
		return tensor.Transpose(s, normal(s, dt, columns, rows, false), 0, 1)
	}
	return tensor.Cast(s, tensor.Normal(s, rows, columns), dt)
}

// productSizes is m, k and n: for few and many rows, ragged edges, and several passes and blocks.
var productSizes = [][3]int{{1, 2, 1}, {3, 64, 70}, {13, 33, 5}, {40, 130, 19}, {101, 128, 150}, {74, 20, 600}, {38, 2100, 9}, {80, 1030, 66}, {5, 520, 131}, {20, 300, 270}, {15, 1100, 100}}

func TestProductsTakeEveryLayout(t *testing.T) {
	for _, size := range productSizes {
		for layout := range 8 {
			dt := []dtype.DType{dtype.F32, dtype.BF16}[layout/4]
			t.Run(fmt.Sprint(size, dt, layout%4), func(t *testing.T) {
				s := newScope(t)
				x, w := normal(s, dt, size[0], size[1], layout&1 != 0), normal(s, dt, size[2], size[1], layout&2 != 0)
				b := tensor.Transpose(s, w, 0, 1)
				wantProduct(t, s, tensor.MatMul(s, x, b), x, w, none, tolerances[dt])
				wantProduct(t, s, tensor.MatMul(s.Into(normal(s, dt, size[0], size[2], true)), x, b), x, w, none, tolerances[dt])
			})
		}
	}
}

var residual = formula.New("residual", formula.Arg(0).Add(formula.Arg(1)))

func TestProductsInLessPrecisionStayClose(t *testing.T) {
	for arithmetic, rounding := range map[dtype.DType]float64{dtype.Invalid: 0, dtype.BF16: 1.5e-2, dtype.I8: 0.12} {
		for i, size := range productSizes {
			for dt, tolerance := range tolerances {
				t.Run(fmt.Sprint(arithmetic, size, dt), func(t *testing.T) {
					s := newScope(t)
					x, w := normal(s, dt, size[0], size[1], i%3 == 2), normal(s, dt, size[2], size[1], i%2 == 1)
					bias, other := tensor.Normal(s, size[2]), normal(s, dt, size[0], size[2], i%4 == 3)
					packed := tensor.PackFor(s, w, arithmetic)
					wantProduct(t, s, nn.Linear(s, x, packed, none), x, w, none, tolerance+rounding)
					more := tensor.Add(s, tensor.Cast(s, other, dtype.F32), bias)
					wantProduct(t, s, nn.LinearMap(s, x, packed, bias, residual, other), x, w, more, tolerance+rounding)
					weights := read(t, s, w)
					for j, got := range read(t, s, packed) {
						if !(math.Abs(float64(got-weights[j])) <= rounding*(1+math.Abs(float64(got))/4)) {
							t.Fatalf("weight %d unpacks as %v, want %v", j, got, weights[j])
						}
					}
				})
			}
		}
	}
}

func TestAWeightIsPackedForTheArithmeticThatThereIs(t *testing.T) {
	s := newScope(t)
	for arithmetic, format := range map[dtype.DType]kernel.Format{dtype.BF16: kernel.Pairs, dtype.I8: kernel.Quads} {
		got := tensor.PackFor(s, tensor.Normal(s, 3, 8), arithmetic).Arithmetic()
		if t.Logf("asked for %v, and got %v", arithmetic, got); (got == arithmetic) != kernel.F32.Has(format) {
			t.Fail()
		}
	}
	if tensor.PackFor(s, tensor.Normal(s, 3, 8), dtype.F16); s.Err() == nil {
		t.Error("there is no arithmetic in f16, and no error")
	}
}

// Activations from 0 to 254 are their own levels, so the product is exact but for the weights' rounding.
func TestProductsOfLevelsNeverSaturate(t *testing.T) {
	const k, n = 192, 70
	s := newScope(t)
	patterns := []func(j int) int8{
		func(int) int8 { return 127 }, func(int) int8 { return -128 }, func(j int) int8 { return int8(127 - j/kernel.F32.Lanes%2*255) },
	}
	levels, x := make([]int8, n*k), slices.Repeat([]float32{254}, 7*k)
	for i := range levels {
		if levels[i] = scrambled(i/k, i%k); i/k < len(patterns) {
			levels[i] = patterns[i/k](i % k)
		} else if i/k%2 == 0 {
			levels[i] = 40 + levels[i]%9 // every run is near its limit
		}
	}
	for i := k + 1; i < len(x); i += 2 {
		x[i] = float32(uint8(scrambled(0, i)) % 255)
	}
	rows, w := tensor.From(s, x, 7, k), tensor.PackFor(s, tensor.Cast(s, tensor.From(s, levels, n, k), dtype.F32), dtype.I8)
	got := nn.Linear(s, rows, w, none)
	wantProduct(t, s, got, rows, w, none, 1e-2)
	if y := read(t, s, got); math.Abs(float64(y[0])-254*127*k) > 2 || math.Abs(float64(y[1])+254*128*k) > 2 {
		t.Errorf("the extremes are %v and %v", y[0], y[1])
	}
}

func TestOnlyItsOwnRowSeesAnActivationThatIsNotFinite(t *testing.T) {
	s := newScope(t)
	for _, arithmetic := range []dtype.DType{dtype.BF16, dtype.I8} {
		w := tensor.PackFor(s, tensor.Normal(s, 3, 64), arithmetic)
		for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
			x := make([]float32, 3*64)
			x[64+37] = float32(bad)
			for i, got := range read(t, s, nn.Linear(s, tensor.From(s, x, 3, 64), w, none)) {
				if finite := got*0 == 0; i/3 == 1 && finite || i/3 != 1 && got != 0 {
					t.Errorf("in %v, element %d is %v", arithmetic, i, got)
				}
			}
		}
	}
}

func TestLinearInt8TakesPackedLevels(t *testing.T) {
	s := newScope(t)
	x, bias := tensor.Normal(s, 50, 100), tensor.Normal(s, 30)
	q, scale := nn.QuantizeInt8(s, tensor.Normal(s, 30, 100))
	w, packed := nn.DequantizeInt8(s, q, scale), tensor.PackFor(s, q, dtype.I8)
	tensor.Watch(s, x)
	y := nn.LinearInt8(s, x, packed, scale, bias)
	wantProduct(t, s, y, x, w, bias, 0.12)
	grad := tensor.Grad(s, tensor.Sum(s, y), x)[0]
	wantProduct(t, s, grad, tensor.Ones(s, dtype.F32, 50, 30), tensor.Transpose(s, w, 0, 1), none, 0.12)
}

// The portable kernels have every arithmetic, so they test its packing and blocking on any processor.
func TestThePortableKernelsPassToo(t *testing.T) {
	if kernel.Race || os.Getenv("WEFT_CPU_ISA") != "" {
		t.Skip("the kernels have been chosen")
	}
	command := exec.Command(os.Args[0], "-test.run=EveryLayout/bf16|LessPrecision/(bf16|i8)_.*f32|Levels|Arithmetic|NotFinite|AttentionMatches")
	command.Env = append(os.Environ(), "WEFT_CPU_ISA=portable")
	if out, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
