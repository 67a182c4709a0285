package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

// isLogic reports whether a Map takes one or two truths to a byte of 0 or 1, and is long
// enough to be worth finding its truth table, which works on whole bytes.
func isLogic(in *backend.Instr) bool {
	operands, to := len(in.In), in.Out[0].DType
	givesTruth := to == dtype.Bool
	if in.Program.IsIdentity() {
		givesTruth = to == dtype.I8 || to == dtype.U8
	}
	return givesTruth && (operands == 1 || operands == 2) && in.In[0].DType == dtype.Bool && in.In[operands-1].DType == dtype.Bool &&
		!in.Program.Indexed && in.Out[0].Len() >= 512
}

func bytesOf(values []byte, down int) block {
	return block{unsafe.Pointer(&values[0]), dtype.Bool, down, 1}
}

// combineTruths does a task of a Map for which isLogic holds.
func (m *mapping[T]) combineTruths(task int, local *pool.Local) {
	in, size := m.in, m.tiles.tileSize()
	var ev evaluator[T]
	ev.start(m.engine, local, in.Program, in.Scalars, 4)
	table := pool.Take[byte](local, 4)
	for i := range in.In {
		copy(table, []string{"\x00\x01\x00\x01", "\x00\x00\x01\x01"}[i])
		ev.bind(i, bytesOf(table, 0), 1, 4)
	}
	ev.run(bytesOf(table, 0), 1, 4, 0)

	staging := pool.Take[byte](local, 3*size)
	lo, hi := m.share.bounds(task)
	var at cursor
	for at.seek(&m.tiles, lo); lo < hi; lo++ {
		rows, columns := at.size()
		var runs [3][]byte // the result, then the operands
		blocks := [3]block{at.block(&in.Out[0], 0), at.block(&in.In[0], 1), at.block(&in.In[len(in.In)-1], len(in.In))}
		blocks[0].dtype = dtype.Bool
		for i, b := range blocks {
			if runs[i] = staging[i*size:][:rows*columns]; b.isDense(dtype.Bool, rows, columns) {
				runs[i] = unsafe.Slice((*byte)(b.first), rows*columns)
			} else if i > 0 {
				move(bytesOf(runs[i], columns), b, rows, columns)
			}
		}
		if kernel.Logic(runs[0], runs[1], runs[2], [4]byte(table)); !blocks[0].isDense(dtype.Bool, rows, columns) {
			move(blocks[0], bytesOf(runs[0], columns), rows, columns)
		}
		at.next()
	}
}
