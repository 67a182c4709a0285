package cpu

import (
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// mapDirectly runs a small Map that is one kernel on dense float32, for which
// planning would take longer than the work.
func mapDirectly(in *backend.Instr) bool {
	nodes, out := in.Program.Nodes, &in.Out[0]
	node, n := &nodes[len(nodes)-1], out.Len()
	if node.Op.Arity() == 0 || n > taskWork/4 || out.DType != dtype.F32 || !out.IsDense() {
		return false
	}
	var args [formula.MaxArgs]*float32
	if len(nodes) > len(args) {
		return false
	}
	for at := range nodes[:len(nodes)-1] {
		if nodes[at].Op != formula.OpArg {
			return false
		}
		arg := &in.In[nodes[at].A]
		if arg.DType != dtype.F32 || !arg.IsDense() {
			return false
		}
		args[at] = (*float32)(arg.Host())
	}
	kernel.F32.Map[node.Op]((*float32)(out.Host()), args[node.A], args[node.B], args[node.C], n, 0, nil)
	return true
}

// A mapping is the plan of a Map. The result is operand 0 of its loop.
type mapping[T kernel.Number] struct {
	*engine[T]
	tiles tiling
	share spread
	// copies says that the program only moves or converts its operand.
	copies bool
	logic  bool // as isLogic says
	// height is how many rows are evaluated at a time. If that is less than a tile, its crossed operands are transposed first.
	height int
}

// tileBytes is about how much of the first-level cache a program's values take.
const tileBytes = 32 << 10

func (m *mapping[T]) run(e *engine[T]) error {
	m.engine = e
	in, t := e.in, &m.tiles
	out, program, loop := &in.Out[0], in.Program, &t.outer
	loop.Reset(out.Dims())
	loop.Add(out.Strides[:])
	for i := range in.In {
		loop.Add(in.In[i].Strides[:])
	}
	if !program.Indexed {
		loop.Follow(0)
	}
	loop.Simplify()
	if program.IsIdentity() && in.In[0].DType == out.DType && e.shuffle.plan(loop) {
		return e.shuffle.run(e.queue)
	}
	crossed := false
	if program.Indexed {
		t.takePlane()
	} else {
		crossed = t.choosePlane()
	}
	if m.copies = program.IsIdentity(); m.copies {
		from, to := in.In[0].DType, out.DType
		m.copies = from == to || from == e.dtype || to == e.dtype || to == dtype.F32 && from == dtype.I32
	}
	m.logic = isLogic(in)
	cost := programCost(program)
	m.height = math.MaxInt
	switch {
	case crossed && !m.copies && !m.logic && t.columns >= kernel.MaxLanes*kernel.MaxLanes:
		// A tile is too large to evaluate at once, so that its transposed rows can be long.
		t.cut(kernel.MaxLanes, evenly(t.columns, 1024))
		m.height = max(m.tileSize()/t.tileColumns, 1)
	case crossed:
		// A tile is as few rows as a kernel can transpose, so that writes run long.
		size := 4096
		if m.copies {
			size = taskWork
		}
		rows := min(max(size/t.columns&^(kernel.MaxLanes-1), kernel.MaxLanes), t.rows)
		t.cut(rows, size/rows)
	case m.copies || m.logic:
		cost = 1
		t.cutEvenly(2 * m.streamSize())
	default:
		t.cutEvenly(m.tileSize())
	}
	work := t.tileSize() * cost / 2
	if m.logic {
		work /= 4 // the bytes in a lane
	}
	m.share = splitWork(t.count(), work+64)
	return e.parallel(m, m.share.tasks())
}

// tileSize returns how many elements of a program's values fit the first-level cache
// together or, if one kernel goes straight from operands to result, a longer run.
func (m *mapping[T]) tileSize() int {
	t, r := &m.tiles, recipeOf(m.in.Program, m.dtype == dtype.F32)
	values, copies := r.slots, r.calls > 1 || m.in.Out[0].DType != m.dtype || t.across[0] != 1
	for i := range m.in.In {
		if down, across := t.down[i+1], t.across[i+1]; down != 0 && across != 0 || down|across != 0 && t.columns < wideRow {
			values++
		}
		copies = copies || m.in.In[i].DType != m.dtype || uint(t.across[i+1]) > 1
	}
	if !copies && (t.rows == 1 || t.columns >= wideRow) {
		return m.streamSize()
	}
	return min(tileBytes/m.dtype.Size()/max(values, 1), 4096) &^ (kernel.MaxLanes - 1)
}

// streamSize is the size of a tile of which nothing is kept. Each pause between kernels stalls the streams of memory.
func (m *mapping[T]) streamSize() int {
	return min(max(m.in.Out[0].Len()/48, taskWork/2), 4*tileBytes/m.dtype.Size()) &^ (kernel.MaxLanes - 1)
}

// programCost estimates a program's work for each element, with 1 for an addition.
func programCost(program *formula.Program) int {
	cost := 0
	for _, node := range program.Nodes {
		if node.Op.Fractional() || node.Op == formula.OpPow || node.Op == formula.OpRem {
			cost += 4
		} else if node.Op.Arity() > 0 {
			cost++
		}
	}
	return max(cost, 1)
}

func (m *mapping[T]) Task(task int, local *pool.Local) {
	if m.logic {
		m.combineTruths(task, local)
		return
	}
	in, t := m.in, &m.tiles
	var ev evaluator[T]
	var transposed [formula.MaxArgs][]T
	height := min(m.height, t.tileRows)
	if height < t.tileRows {
		for i := range in.In {
			if t.across[i+1] > 1 {
				transposed[i] = pool.Take[T](local, t.tileSize())
			}
		}
	}
	if !m.copies {
		ev.start(m.engine, local, in.Program, in.Scalars, height*t.tileColumns)
	}
	lo, hi := m.share.bounds(task)
	var at cursor
	for at.seek(t, lo); lo < hi; lo++ {
		rows, columns := at.size()
		dst := at.block(&in.Out[0], 0)
		if m.copies {
			move(dst, at.block(&in.In[0], 1), rows, columns)
		}
		for row := 0; row < rows && !m.copies; row += height {
			for i := range in.In {
				tile := at.block(&in.In[i], i+1)
				if transposed[i] != nil {
					whole := tile
					if tile = m.rowsOf(&transposed[i][0], columns); row == 0 {
						move(tile, whole, rows, columns)
					}
				}
				ev.rebind(i, tile.at(row, 0), min(height, rows-row), columns)
			}
			ev.run(dst.at(row, 0), min(height, rows-row), columns, at.position())
		}
		at.next()
	}
}

// exactInSingles reports whether a Map on integers gives the same results in
// float32, which has twice the lanes: it only compares and chooses short integers.
func exactInSingles(in *backend.Instr) bool {
	for i := range in.In {
		if dt := in.In[i].DType; dt.Size() > 2 || dt.IsFloat() {
			return false
		}
	}
	for _, node := range in.Program.Nodes {
		switch node.Op {
		case formula.OpArg, formula.OpEq, formula.OpNe, formula.OpLt, formula.OpLe, formula.OpSelect, formula.OpMin, formula.OpMax:
		case formula.OpConst, formula.OpParam:
			v := node.Value
			if node.Op == formula.OpParam {
				v = in.Scalars[node.A]
			}
			if !formula.Whole(v) || math.Abs(v) > 1<<24 {
				return false
			}
		default:
			return false
		}
	}
	return in.Out[0].DType.Size() <= 2
}
