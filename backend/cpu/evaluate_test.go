//go:build unix

package cpu

import (
	"math"
	"math/rand/v2"
	"runtime/debug"
	"testing"

	"github.com/weft/weft/backend/cpu/internal/fence"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/expect"
)

func valueAt(b block, row, column int) float64 {
	if b = b.at(row, column); b.dtype == dtype.F64 {
		return *(*float64)(b.first)
	}
	return float64(*(*float32)(b.first))
}

func TestFormulasTakeOperandsHoweverTheyLie(t *testing.T) {
	expect.Must(devices())
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	a, b, c, one := formula.Arg(0), formula.Arg(1), formula.Arg(2), formula.Const(1)
	formulas := []struct {
		expr formula.Expr
		want func(a, b, c, index float64) float64
	}{
		{a, func(a, _, _, _ float64) float64 { return a }},
		{a.Mul(b.Add(one)).Add(c), func(a, b, c, _ float64) float64 { return a*(b+1) + c }},
		{a.Neg().Max(b).Abs().Min(c.Neg()), func(a, b, c, _ float64) float64 { return min(math.Abs(max(-a, b)), -c) }},
		{a.Sin().Add(b.Select(c, a)), func(a, _, c, _ float64) float64 { return math.Sin(a) + c }},
		{formula.Index().Sub(a.Mul(b)), func(a, b, _, index float64) float64 { return index - a*b }},
		{formula.Index(), func(_, _, _, index float64) float64 { return index }},
	}
	const size = 8 * 1500
	random, e := rand.New(rand.NewPCG(1, 2)), &engine[float32]{kernels: &kernel.F32, dtype: dtype.F32}
	dtypes, result := []dtype.DType{dtype.F32, dtype.F32, dtype.F64}, fence.Slice[byte](t, size)
	inputs := make(map[dtype.DType][]byte)
	for _, dt := range dtypes {
		inputs[dt] = fence.Slice[byte](t, size)
		n := size / dt.Size()
		for i, run := 0, atEnd(inputs[dt], dt, destinations[0], 1, n); i < n; i++ {
			move(run.at(0, i), e.rowsOf(new(float32(1+random.IntN(99))), 0), 1, 1)
		}
	}
	var local pool.Local
	for trial := range 3000 {
		f, rows, columns := formulas[trial%len(formulas)], 1+random.IntN(5), []int{7, wideRow, wideRow + 3, 131}[random.IntN(4)]
		program := formula.New("test", f.expr)
		var ev evaluator[float32]
		var operands [3]block
		local.Release(0)
		ev.start(e, &local, program, nil, rows*columns)
		for i := range operands {
			dt := dtypes[random.IntN(len(dtypes))]
			if operands[i] = atEnd(inputs[dt][:size-8*i], dt, sources[random.IntN(len(sources))], rows, columns); i < program.Args {
				ev.bind(i, operands[i], rows, columns)
			}
		}
		dst := atEnd(result, dtypes[random.IntN(len(dtypes))], destinations[random.IntN(len(destinations))], rows, columns)
		ev.run(dst, rows, columns, 5)
		for i := range rows * columns {
			at := func(b block) float64 { return valueAt(b, i/columns, i%columns) }
			if want := f.want(at(operands[0]), at(operands[1]), at(operands[2]), float64(5+i)); !(math.Abs(at(dst)-want) < 1e-4) {
				t.Fatalf("formula %d on %d by %d of %+v to %+v: element %d is %v, want %v", trial%len(formulas), rows, columns, operands, dst, i, at(dst), want)
			}
		}
	}
}
