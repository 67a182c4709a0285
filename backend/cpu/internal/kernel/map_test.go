package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/formula"
)

// An allowance is an error of so many units in the last place, plus absolute.
type allowance struct{ ulps, absolute float64 }

// What is not here must be exact.
var allowances = map[formula.Op]allowance{
	formula.OpExp: {2, 0}, formula.OpExpm1: {4, 0}, formula.OpLog: {3, 0}, formula.OpLog1p: {3, 0},
	formula.OpSin: {3, 1e-9}, formula.OpCos: {3, 1e-9}, formula.OpTanh: {3, 0}, formula.OpErf: {3, 0},
	formula.OpSigmoid: {4, 1e-38}, formula.OpGELU: {4, 1e-7}, formula.OpPow: {2, 0}, formula.OpAtan2: {3, 0},
}

// operands returns three runs that hold every pair of some special values, then
// values of many sizes, and then any bits.
func operands[T Number](count int, anyBits func(uint64) T, specials ...T) (x [3][]T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, v := range specials {
		specials = append(specials, -v)
	}
	for i := range x {
		for at := range len(specials) * len(specials) {
			x[i] = append(x[i], specials[[]int{at, at / len(specials), at + 1}[i]%len(specials)])
		}
		for _, scales := range [][3]float64{{1e-3, 1, 1}, {1, 200, 1}, {4, 4, 1}, {30, 10, 1}, {2e4, 3, 1}} {
			for range count {
				x[i] = append(x[i], T(random.NormFloat64()*scales[i]))
			}
		}
		for range count {
			x[i] = append(x[i], anyBits(random.Uint64()))
		}
	}
	return x
}

// The portable kernels compute the functions in float64, with package math.
func checkMaps[T Number](t *testing.T, set *Set[T], x [3][]T, ulp func(size float64) float64) {
	n := len(x[0])
	got, want := make([]T, n), make([]T, n)
	for op := formula.OpNeg; op < formula.NumOps; op++ {
		if isInteger[T]() && op.Fractional() {
			continue
		}
		copy(got, x[0]) // in place
		set.Map[op](&got[0], &got[0], &x[1][0], &x[2][0], n, 0, nil)
		portableMap[T](op)(&want[0], &x[0][0], &x[1][0], &x[2][0], n, 0, nil)
		worst, worstAt := 0.0, 0
		for i, w := range want {
			if got[i] == w || isNaN(got[i]) && isNaN(w) || op == formula.OpGELU && math.IsInf(float64(x[0][i]), -1) {
				continue
			}
			excess := (math.Abs(float64(got[i]-w)) - allowances[op].absolute) / ulp(math.Abs(float64(w)))
			if !(excess <= worst) && !math.IsNaN(worst) {
				worst, worstAt = excess, i
			}
		}
		if !(worst <= allowances[op].ulps) {
			t.Errorf("%T %v(%v, %v) is %v, not %v: %.1f units in the last place, over the limit of %v",
				got[0], op, x[0][worstAt], x[1][worstAt], got[worstAt], want[worstAt], worst, allowances[op].ulps)
		}
	}
}

func TestMapsAreAccurate(t *testing.T) {
	count, inf := 20_001, math.Inf(1)
	if testing.Short() {
		count = 501
	}
	singles := operands(count, func(bits uint64) float32 { return math.Float32frombits(uint32(bits)) },
		0, 0.5, 1, 2, 3, 1<<24, 1<<24-1, float32(inf), float32(math.NaN()), math.MaxFloat32, math.SmallestNonzeroFloat32)
	// Some forms of math.Log take subnormals for zero, and of math.Exp overflow early.
	doubles := operands(count/10, func(bits uint64) float64 { return math.Float64frombits(bits | 1<<53) },
		0, 0.5, 1, 2, 709, 745, inf, math.NaN(), math.MaxFloat64, 0x1p-1022)
	integers := operands(count/10, func(bits uint64) int64 { return int64(bits) }, 0, 1, 1<<31, 1<<32, math.MaxInt64, math.MinInt64)
	eachSet(t, func(t *testing.T) {
		checkMaps(t, &F32, singles, func(size float64) float64 { return float64(math.Nextafter32(float32(size), float32(inf))) - size })
		checkMaps(t, &F64, doubles, func(size float64) float64 { return math.Nextafter(size, inf) - size })
		checkMaps(t, &I64, integers, func(float64) float64 { return 1 })
	})
}

func TestASineDoesNotDependOnItsNeighbours(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	x, alone, together := make([]float32, 1000), make([]float32, 1000), make([]float32, 1000)
	for i := range x {
		if x[i] = float32(random.NormFloat64()); i%100 == 50 {
			x[i] *= 1e20
		}
	}
	eachSet(t, func(t *testing.T) {
		for i := range x {
			F32.Map[formula.OpSin](&alone[i], &x[i], nil, nil, 1, 0, nil)
		}
		if F32.Map[formula.OpSin](&together[0], &x[0], nil, nil, len(x), 0, nil); !slices.Equal(alone, together) {
			t.Error("the bits differ")
		}
	})
}

func TestLogarithmsOfSubnormalDoubles(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		x := []float64{0x1p-1074, 0x1p-1030}
		F64.Map[formula.OpLog](&x[0], &x[0], nil, nil, len(x), 0, nil)
		if math.Abs(x[0]+1074*math.Ln2)+math.Abs(x[1]+1030*math.Ln2) > 1e-12 {
			t.Errorf("got %v, want -1074 and -1030 times ln(2)", x)
		}
	})
}

func TestSmallWholePowersAreExact(t *testing.T) {
	var bases, powers, want []float32
	for base := float32(-20); base <= 20; base++ {
		for power, product := float32(0), float32(1); power <= 5; power, product = power+1, product*base {
			bases, powers, want = append(bases, base), append(powers, power), append(want, product)
		}
	}
	eachSet(t, func(t *testing.T) {
		got := make([]float32, len(want))
		F32.Map[formula.OpPow](&got[0], &bases[0], &powers[0], nil, len(got), 0, nil)
		for i := range got {
			if got[i] != want[i] {
				t.Errorf("%v to the power %v is %v", bases[i], powers[i], got[i])
			}
		}
	})
}

// byNodes evaluates the start of a shape with a Map for each op, and returns the rest of it.
func byNodes(shape []formula.Node, in [][]float32) (y []float32, rest []formula.Node) {
	node := shape[0]
	if shape = shape[1:]; node.Op == formula.OpArg {
		return in[node.A], shape
	}
	var first [3]*float32
	for i := range node.Op.Arity() {
		y, shape = byNodes(shape, in)
		first[i] = &y[0]
	}
	y = make([]float32, len(y))
	portableMap[float32](node.Op)(&y[0], first[0], first[1], first[2], len(y), 0, nil)
	return y, shape
}

func TestChainsGiveTheValuesOfTheirOps(t *testing.T) {
	x := operands(21, func(bits uint64) float32 { return math.Float32frombits(uint32(bits)) }, 0, 1, float32(math.Inf(1)), float32(math.NaN()))
	in := [][]float32{x[0], x[1], x[2], slices.Repeat([]float32{3}, len(x[0]))}
	eachSet(t, func(t *testing.T) {
		for _, chain := range Chains {
			want, _ := byNodes(chain.Shape, in)
			got := make([]float32, len(want))
			chain.Run(&got[0], &in[0][0], &in[1][0], &in[2][0], &in[3][len(got)-MaxLanes], len(got), 0b1000, nil)
			if !slices.EqualFunc(got, want, func(a, b float32) bool { return a == b || isNaN(a) && isNaN(b) }) {
				t.Errorf("%v: got %v, want %v", chain.Shape, got, want)
			}
		}
	})
}
