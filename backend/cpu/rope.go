package cpu

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// A rotary is the plan of RoPE. Its loop's operands are x, the tables and the result. A tile is some rows of features.
type rotary[T kernel.Number] struct {
	*engine[T]
	rows            tiling
	share           spread
	features, pairs int
	turn            kernel.Turn[T]
	// joined says that a row is one pair, as in a product of complex numbers, so kernels take a tile as one row.
	// zipped says that each sine then lies just after its cosine.
	joined, zipped bool
	// stacked says that kernels can then take the pairs where they lie, so a tile has several runs of them if they are short.
	stacked bool
}

func ropeNeeds(in *backend.Instr) (backend.Needs, bool) {
	features, _ := in.In[0].Last()
	needs := backend.Needs{Dense: scattered(in), Wide: backend.In(1) | backend.In(2)}
	return needs, oneWidth(in) && (features <= maxStagedRow || in.In[0].DType == in.In[0].DType.Wide())
}

// rotaryTile is the most features in a tile of several rows.
const rotaryTile = 2048

func (r *rotary[T]) run(e *engine[T]) error {
	x, cos, sin, loop := &e.in.In[0], &e.in.In[1], &e.in.In[2], &r.rows.outer
	r.engine, r.features, r.pairs = e, x.Shape[x.Rank-1], cos.Shape[x.Rank-1]
	loop.Reset(x.Shape[:x.Rank-1])
	for i := range e.in.In {
		loop.Add(e.in.In[i].Strides[:])
	}
	loop.Add(e.in.Out[0].Strides[:])
	loop.Follow(3)
	loop.Simplify()
	r.rows.takePlane()
	r.rows.cut(1, balanced(r.rows.columns, rotaryTile/r.features))
	r.joined = r.features == 2
	r.zipped = r.joined && r.rows.across[1] == 2 && cos.Mem == sin.Mem && cos.Layout == sin.Layout && sin.Offset == cos.Offset+e.dtype.Size()
	t := &r.rows
	if r.stacked = r.zipped && t.across[0] == 2 && t.across[3] == 2 && x.DType == e.dtype; r.stacked {
		t.cut(balanced(t.rows, rotaryTile/2/t.columns), t.tileColumns)
	}
	switch turns := &e.kernels.Turns; {
	case r.zipped:
		r.turn = turns.Complex
	case r.joined || e.in.Interleaved:
		r.turn = turns.Neighbours
	default:
		r.turn = turns.Halves
	}
	r.share = splitWork(r.rows.count(), r.rows.tileSize()*r.features+32)
	return e.parallel(r, r.share.tasks())
}

func (r *rotary[T]) Task(task int, local *pool.Local) {
	var staging [3][]T // for x and the result, and for each table
	if size := r.rows.tileSize() * r.features; r.joined {
		staging = [3][]T{pool.Take[T](local, size), pool.Take[T](local, size/2), pool.Take[T](local, size/2)}
	} else if r.in.Out[0].DType != r.dtype {
		staging[0] = pool.Take[T](local, size)
	}
	direction := T(1)
	if r.in.Inverse {
		direction = -1
	}
	lo, hi := r.share.bounds(task)
	var at cursor
	for at.seek(&r.rows, lo); lo < hi; lo++ {
		stack, rows := at.size()
		in := r.in.In
		dst, x, cos, sin := at.rowsOf(&r.in.Out[0], 3), at.rowsOf(&in[0], 0), at.rowsOf(&in[1], 1), at.rowsOf(&in[2], 2)
		switch pitch := func(i int) int { return r.dtype.Bytes(r.rows.down[i]) }; {
		case r.stacked:
			r.turn((*T)(dst.first), pitch(3), (*T)(x.first), pitch(0), (*T)(cos.first), pitch(1), (*T)(sin.first), pitch(2), stack, rows, direction)
		case r.joined:
			r.turnJoined(&staging, dst, x, cos, sin, rows, direction)
		default:
			r.turnRows(staging[0], dst, x, cos, sin, rows, direction)
		}
		at.next()
	}
}

func (r *rotary[T]) turnRows(staging []T, dst, src, cos, sin block, rows int, direction T) {
	x, y := r.load(staging, src, rows, r.features), r.place(staging, dst, r.features)
	r.turn(y.first, y.pitch, x.first, x.pitch, (*T)(cos.first), r.dtype.Bytes(cos.down), (*T)(sin.first), r.dtype.Bytes(sin.down), rows, r.pairs, direction)
	if turned := 2 * r.pairs; turned < r.features && y.first != x.first {
		move(dst.at(0, turned), src.at(0, turned), rows, r.features-turned)
	}
	r.store(dst, staging, rows, r.features)
}

func (r *rotary[T]) turnJoined(staging *[3][]T, dst, src, cos, sin block, pairs int, direction T) {
	x, y, cosines, sines := (*T)(src.first), (*T)(dst.first), (*T)(cos.first), (*T)(sin.first)
	direct := dst.isDense(r.dtype, pairs, 2)
	if !direct {
		y = &staging[0][0]
	}
	if !src.isDense(r.dtype, pairs, 2) {
		x = y
		movePairs(r.rowsOf(y, 2), src, pairs)
	}
	if !r.zipped {
		cosines, sines = r.dense(staging[1], cos, pairs, 1), r.dense(staging[2], sin, pairs, 1)
	}
	if r.turn(y, 0, x, 0, cosines, 0, sines, 0, 1, pairs, direction); !direct {
		movePairs(dst, r.rowsOf(y, 2), pairs)
	}
}
