package gpu

import (
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// lanes returns the size of a pack in the kernel for a dtype.
func lanes(d dtype.DType) int {
	if d.Wide() == dtype.I64 {
		return 4
	}
	return 8
}

func isFill(p *formula.Program) bool {
	return len(p.Nodes) == 1 && isScalar(&p.Nodes[0])
}

func isScalar(n *formula.Node) bool { return n.Op == formula.OpConst || n.Op == formula.OpParam }

func scalarOf(n *formula.Node, scalars []float64) float64 {
	if n.Op == formula.OpParam {
		return scalars[n.A]
	}
	return n.Value
}

func (l *lowering) mapProgram(out *backend.Operand, program *formula.Program, compute dtype.DType, args []backend.Operand, scalars []float64) {
	if program.IsIdentity() && args[0].DType == out.DType {
		l.copyBits(out, &args[0])
		return
	}
	if s, ok := shortForm(program, scalars); ok && single(out.DType) && allSingle(args) && (compute == dtype.F32 || program.IsIdentity()) {
		var w walk
		w.over(out.Dims(), out, &args[s.x], s.other(args))
		p := formParams{form: s.form}
		launch(l, kernelForm, l.cover(&p.cover, &p.rows, p.view[:], &w, dtype.F32), &p)
		return
	}
	l.interpret(out, program, compute, args, scalars)
}

// cover gives a thread to each pack of a walk's first operand, and returns the number of blocks.
func (l *lowering) cover(c *cover, rows *shape, views []view, w *walk, compute dtype.DType) int {
	w.Follow(0)
	w.simplify()
	row := w.takeLast()
	return l.coverRows(c, rows, views, w, &row, compute)
}

func (l *lowering) coverRows(c *cover, rows *shape, views []view, w *walk, row *axis, compute dtype.DType) int {
	packs := ceilDiv(row.size, lanes(compute))
	*c = cover{extent: uint64(row.size), threads: l.count(packs * w.Len()), packs: l.divisor(packs)}
	l.describe(rows, views, w, row)
	return ceilDiv(packs*w.Len(), Threads)
}

func (l *lowering) interpret(out *backend.Operand, program *formula.Program, compute dtype.DType, args []backend.Operand, scalars []float64) {
	var w walk
	w.over(out.Dims(), out)
	for i := range program.Args {
		w.add(&args[i])
	}
	if program.Indexed {
		positions := backend.Operand{Layout: out.Layout, DType: dtype.U8}
		positions.MakeDense()
		w.add(&positions)
		w.operands[w.Operands-1].dtype = position
	}
	var p mapParams
	a := assembler{program: program, scalars: scalars, compute: compute, params: &p}
	if compute == dtype.F64 {
		a.compute = withoutF64(&w)
	}
	if isFill(program) && out.DType == dtype.F64 {
		value := scalarOf(&program.Nodes[0], scalars)
		p.steps, p.code[0], p.scalar[0] = 1, step(formula.OpArg, fromScalar), math.Float64bits(value)
		a.compute, w.operands[0].dtype = dtype.I64, dtype.I64
	} else {
		for a.compute == dtype.F32 && int(p.preload) < min(program.Args, maxPreload) && single(args[p.preload].DType) {
			p.preload++
		}
		a.assemble()
	}
	launch(l, kernelMap.forType(a.compute), l.cover(&p.cover, &p.rows, p.view[:], &w, a.compute), &p)
}

// withoutF64 returns a type in which a fill, or a cast from or to F64, gives the same result.
func withoutF64(w *walk) dtype.DType {
	to, from := w.operands[0].dtype, &w.operands[1].dtype
	switch {
	case to == dtype.Bool && *from == dtype.F64:
		*from = f64Magnitude
	case to == dtype.F64 && *from == dtype.U64:
		w.operands[0].dtype = f64Unsigned
	case to == dtype.Bool, single(to), single(*from):
		return dtype.F32
	}
	return dtype.I64
}

func (l *lowering) dequantise(out, x *backend.Operand) {
	if out.DType == dtype.F64 {
		decoded := [1]backend.Operand{l.temporary(dtype.F32, out.Dims())}
		l.dequantise(&decoded[0], x)
		l.interpret(out, formula.Identity, dtype.F32, decoded[:], nil)
		return
	}
	var w walk
	w.over(out.Dims(), out, x)
	row := w.takeLast()
	w.simplify()
	var p dequantiseParams
	launch(l, kernelDequantise, l.coverRows(&p.cover, &p.rows, p.view[:], &w, &row, dtype.F32), &p)
}
