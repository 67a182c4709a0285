package backendtest

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"os"
	"slices"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// wideIntegers are values that float64 cannot tell apart, or that differ only in
// their high or low 32 bits, so Go's int64 is their reference.
var wideIntegers = []int64{
	1<<53 + 1, 1 << 53, math.MaxInt64 - 1, math.MaxInt64, math.MinInt64 + 1, math.MinInt64,
	-1<<53 - 1, 1<<32 - 1, 1 << 32, 1 << 31, -1 << 32, 0x0123456789abcdef, -1, 0, 3,
}

// pairwise checks an elementwise op on every pair of wideIntegers.
func pairwise[T int64 | bool](name string, op call, f func(x, y int64) T) scenario {
	return scenario{"wide/" + name + "/i64", func(r *rig) {
		var want []T
		for _, x := range wideIntegers {
			for _, y := range wideIntegers {
				want = append(want, f(x, y))
			}
		}
		s := r.scope()
		row := tensor.From(s, wideIntegers)
		holds(r, s, op(s, tensors{tensor.Unsqueeze(s, row, 1), row}), want...)
	}}
}

func wideScenarios() []scenario {
	return []scenario{
		pairwise("tensor.Add", call2(tensor.Add), func(x, y int64) int64 { return x + y }),
		pairwise("tensor.Sub", call2(tensor.Sub), func(x, y int64) int64 { return x - y }),
		pairwise("tensor.Mul", call2(tensor.Mul), func(x, y int64) int64 { return x * y }),
		pairwise("tensor.Minimum", call2(tensor.Minimum), func(x, y int64) int64 { return min(x, y) }),
		pairwise("tensor.Maximum", call2(tensor.Maximum), func(x, y int64) int64 { return max(x, y) }),
		pairwise("formula.Abs and Neg", mapped(x0.Abs().Add(x1.Neg().Round())), func(x, y int64) int64 { return max(x, -x) - y }),
		pairwise("formula.Eq", mapped(x0.Eq(x1)), func(x, y int64) bool { return x == y }),
		pairwise("formula.Lt", mapped(x0.Lt(x1)), func(x, y int64) bool { return x < y }),
		pairwise("formula.And", mapped(x0.And(x1)), func(x, y int64) bool { return x != 0 && y != 0 }),
		pairwise("formula.Rem", mapped(x0.Rem(x1)), func(x, y int64) int64 {
			if y == 0 {
				return 0
			}
			if r := x % y; r != 0 && (r < 0) != (y < 0) {
				return r + y
			}
			return x % y
		}),
		{"wide/formula.Pow/i64", func(r *rig) {
			s := r.scope()
			y := mapped(x0.Pow(x1))(s, tensors{tensor.From(s, []int64{3, -7, -1, 1}), tensor.From(s, []int64{39, 21, 1<<53 + 1, math.MaxInt64})})
			holds[int64](r, s, y, 4052555153018976267, -558545864083284007, -1, 1)
		}},
		{"wide/reductions and sorting/i64", func(r *rig) {
			s := r.scope()
			x, running := tensor.From(s, wideIntegers), slices.Clone(wideIntegers)
			for i := 1; i < len(running); i++ {
				running[i] += running[i-1]
			}
			holds(r, s, tensor.CumSum(s, x, 0), running...)
			holds(r, s, tensor.Sum(s, x), running[len(running)-1])
			holds[int64](r, s, tensor.Prod(s, tensor.Full(s, dtype.I32, 3, 39)), 4052555153018976267)
			holds(r, s, tensor.Max(s, x), slices.Max(wideIntegers))
			holds(r, s, tensor.Min(s, x), slices.Min(wideIntegers))
			holds(r, s, tensor.ArgMax(s, x, 0), slices.Index(wideIntegers, math.MaxInt64))
			holds(r, s, tensor.ArgMin(s, x, 0), slices.Index(wideIntegers, math.MinInt64))
			sorted, _ := tensor.Sort(s, x, 0, tensor.SortOptions{})
			holds(r, s, sorted, slices.Sorted(slices.Values(wideIntegers))...)
		}},
		{"wide/tensor.Cast/i64", func(r *rig) {
			s := r.scope()
			x := tensor.From(s, wideIntegers)
			var low []int32
			var rounded []float32
			for _, v := range wideIntegers {
				low, rounded = append(low, int32(v)), append(rounded, float32(v))
			}
			holds(r, s, tensor.Clone(s, x), wideIntegers...)
			holds(r, s, tensor.Cast(s, x, dtype.I32), low...)
			holds(r, s, tensor.Cast(s, x, dtype.F32), rounded...)
		}},
		{"wide/tensor.Cast/u64", func(r *rig) {
			s := r.scope()
			y := tensor.Cast(s, tensor.From(s, []uint64{math.MaxUint64, 1 << 63}), dtype.F32)
			r.optional(s.Sync())
			holds[float32](r, s, y, 0x1p64, 0x1p63)
		}},
		farElements(1 << 31), farElements(1 << 32), scanHuge(1 << 31), scanHuge(1 << 32),
	}
}

// huge returns a vector of past + 8 bytes whose last is 7, or skips the scenario
// if the device has no room for it.
func (r *rig) huge(s scope, past int, opts device.BufferOptions) (*device.Buffer[byte], tensor.Tensor) {
	free, _, err := r.device.Memory()
	r.optional(err)
	if free < past+past/2 {
		r.skip(fmt.Errorf("only %d bytes are free", free))
	}
	b, err := device.NewBuffer[byte](r.device, past+8, opts)
	if errors.Is(err, device.ErrOutOfMemory) {
		r.skip(err)
	}
	r.must(err)
	r.afterwards(b.Free)
	r.must(part(r, b, past+7, past+8).Write([]byte{7}))
	return b, tensor.FromBuffer(s, b)
}

// farElements touches only a few pages, so it is quick. As for scanHuge, the
// device may refuse the size, but must not give a wrong answer.
func farElements(past int) scenario {
	return scenario{fmt.Sprintf("wide/offsets beyond 2^%d/u8", bits.TrailingZeros(uint(past))), func(r *rig) {
		s := r.scope()
		b, x := r.huge(s, past, device.BufferOptions{Dirty: true})
		r.must(part(r, b, 7, 8).Write([]byte{1}))
		r.must(part(r, b, past/2+7, past/2+8).Write([]byte{2}))
		far := tensor.SliceStep(s, x, 0, 7, past+8, past/2)
		copied, picked := tensor.Clone(s, far), tensor.IndexSelect(s, x, 0, tensor.From(s, []int{past + 7, 7}))
		sum, last := tensor.Sum(s, far), tensor.Clone(s, tensor.Slice(s, x, 0, past+7, past+8))
		tensor.Add(s.Into(far), far, far)
		r.optional(s.Sync())
		holds[byte](r, s, copied, 1, 2, 7)
		holds[byte](r, s, picked, 7, 1)
		holds(r, s, sum, 10)
		holds[byte](r, s, last, 7)
		contains(r, part(r, b, past+7, past+8), 14)
	}}
}

func scanHuge(past int) scenario {
	return scenario{fmt.Sprintf("wide/more than 2^%d elements/u8", bits.TrailingZeros(uint(past))), func(r *rig) {
		if os.Getenv("WEFT_TEST_HUGE") != "1" {
			r.skip(errors.New("it runs only if WEFT_TEST_HUGE is 1"))
		}
		s := r.scope()
		_, x := r.huge(s, past, device.BufferOptions{})
		at := tensor.ArgMax(s, x, 0)
		r.optional(s.Sync())
		holds(r, s, at, past+7)

		rows := tensor.Reshape(s, x, 4, -1)
		copied := tensor.Clone(s, tensor.Slice(s, rows, 1, 1, rows.Dim(1)))
		if errors.Is(s.Err(), tensor.ErrOutOfMemory) {
			r.skip(s.Err())
		}
		r.optional(s.Sync())
		holds[byte](r, s, tensor.Slice(s, tensor.Reshape(s, copied, -1), 0, past+2, past+4), 0, 7)
		holds(r, s, tensor.Sum(s, copied), 7)
	}}
}
