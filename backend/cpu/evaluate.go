package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// A value is a run of elements, or kernel.MaxLanes copies of one that stands for them all.
type value[T kernel.Number] struct {
	first *T
	splat kernel.Splats // 0 or 1
}

// An evaluator runs a program on a tile at a time, with one kernel call for each
// step of its recipe. The tile is small enough for the results to stay in the cache.
type evaluator[T kernel.Number] struct {
	*engine[T]
	recipe  *recipe
	size    int // of a slot
	slots   []T // the recipe's, then one for each operand
	counted []T // the numbers from zero, as far as an Index has needed them
	splats  []T // one for each operand, then each node
	args    [formula.MaxArgs]value[T]
	bound   [formula.MaxArgs]extent
	values  [formula.MaxNodes]*T // each node's result
	fixed   uint64               // a bit for each node that is the same in every tile
	// A step whose operands are all in the cache leaves the memory idle. So the first step
	// prefetches the result, and each of the others the next tile of an operand that is coming.
	coming  [formula.MaxArgs]uintptr
	streams int
}

// start prepares for tiles of up to size elements.
func (ev *evaluator[T]) start(e *engine[T], local *pool.Local, program *formula.Program, scalars []float64, size int) {
	ev.engine, ev.recipe, ev.fixed = e, recipeOf(program, e.dtype == dtype.F32), 0
	ev.size = roundUp(size, kernel.MaxLanes)
	ev.slots = pool.Take[T](local, (ev.recipe.slots+program.Args)*ev.size)
	ev.splats = pool.Take[T](local, (formula.MaxArgs+len(program.Nodes))*kernel.MaxLanes)
	if program.Indexed {
		ev.counted = pool.Take[T](local, ev.size)[:0]
	}
	for i := range ev.recipe.fixed {
		s := &ev.recipe.fixed[i]
		result := ev.splat(formula.MaxArgs + int(s.at))
		switch s.Op {
		case formula.OpConst:
			splat(result, T(s.Value))
		case formula.OpParam:
			splat(result, T(scalars[s.A]))
		default:
			ev.apply(s, &result[0], kernel.MaxLanes, int(s.all))
		}
		ev.values[s.at], ev.fixed = &result[0], ev.fixed|1<<s.at
	}
}

func (ev *evaluator[T]) apply(s *step, result *T, n int, splats kernel.Splats) {
	operand := func(i int) *T { return ev.values[s.reads[i]%formula.MaxNodes] }
	if s.chain == nil {
		ev.kernels.Map[s.Op](result, operand(0), operand(1), operand(2), n, splats)
		return
	}
	single := func(p *T) *float32 { return (*float32)(unsafe.Pointer(p)) }
	s.chain.Run(single(result), single(operand(0)), single(operand(1)), single(operand(2)), single(operand(3)), n, splats)
}

func (ev *evaluator[T]) splat(i int) *[kernel.MaxLanes]T {
	return (*[kernel.MaxLanes]T)(ev.splats[i*kernel.MaxLanes:])
}

func splat[T kernel.Number](dst *[kernel.MaxLanes]T, v T) {
	*dst = [...]T{v, v, v, v, v, v, v, v, v, v, v, v, v, v, v, v}
}

// An extent is a tile of an operand.
type extent struct {
	first         unsafe.Pointer
	rows, columns int
}

// rebind is bind for an operand whose strides and values stay the same. One that is repeated is often bound already.
func (ev *evaluator[T]) rebind(i int, src block, rows, columns int) {
	if last := &ev.bound[i]; last.first != src.first || last.columns != columns || last.rows < rows {
		last.first, last.rows, last.columns = src.first, rows, columns
		ev.bind(i, src, rows, columns)
	}
}

// bind makes a tile the program's operand i.
func (ev *evaluator[T]) bind(i int, src block, rows, columns int) {
	switch {
	case src.isDense(ev.dtype, rows, columns):
		if last := uintptr(unsafe.Pointer(ev.args[i].first)); last != 0 && ev.streams < len(ev.coming) {
			ev.coming[ev.streams] = 2*uintptr(src.first) - last
			ev.streams++
		}
		ev.args[i] = value[T]{(*T)(src.first), 0}
	case src.across == 0 && (src.down == 0 || rows == 1):
		copies := ev.splat(i)
		if src.dtype == ev.dtype {
			copies[0] = *(*T)(src.first)
		} else {
			move(ev.rowsOf(&copies[0], 0), src, 1, 1)
		}
		splat(copies, copies[0])
		ev.args[i] = value[T]{&copies[0], 1}
	default:
		slot := &ev.slots[(ev.recipe.slots+i)*ev.size]
		move(ev.rowsOf(slot, columns), src, rows, columns)
		ev.args[i] = value[T]{slot, 0}
	}
}

// run stores the program's results in dst. The first has the given Index.
func (ev *evaluator[T]) run(dst block, rows, columns, index int) {
	splats, steps, n := ev.fixed, ev.recipe.steps, rows*columns
	direct, coming := dst.isDense(ev.dtype, rows, columns), ev.coming[:ev.streams]
	fetchResult := direct
	if ev.streams = 0; direct && ev.recipe.calls == 1 {
		coming = nil // the processor follows an unbroken stream by itself
	}
	for i := range steps {
		s := &steps[i]
		if s.Op == formula.OpArg {
			arg := ev.args[s.A]
			ev.values[s.at], splats = arg.first, splats|uint64(arg.splat)<<s.at
			fetchResult = fetchResult && unsafe.Pointer(arg.first) != dst.first
			continue
		}
		result := advance(&ev.slots[0], int(s.slot)*ev.size)
		if s.at == ev.recipe.last && direct {
			result = (*T)(dst.first)
		}
		isSplat := func(i int) uint8 { return uint8(splats>>(s.reads[i]%64)&1) << i }
		repeated := (isSplat(0) | isSplat(1) | isSplat(2) | isSplat(3)) & s.all
		if repeated == s.all && s.Op != formula.OpIndex {
			result, splats = &ev.splat(formula.MaxArgs + int(s.at))[0], splats|1<<s.at
			ev.apply(s, result, kernel.MaxLanes, int(repeated))
		} else {
			ahead := 0
			if fetchResult && s.at != ev.recipe.last {
				ahead, fetchResult = kernel.Ahead(result, uintptr(dst.first)), false
			} else if len(coming) > 0 {
				ahead, coming = kernel.Ahead(result, coming[0]), coming[1:]
			}
			if s.Op == formula.OpIndex {
				ev.count(unsafe.Slice(result, n), index, ev.splat(formula.MaxArgs+int(s.at)), ahead)
			} else {
				ev.apply(s, result, n, int(repeated)+ahead)
			}
		}
		ev.values[s.at] = result
	}
	if last := ev.recipe.last; unsafe.Pointer(ev.values[last]) != dst.first {
		src := ev.rowsOf(ev.values[last], columns)
		if splats>>last&1 != 0 {
			src.down, src.across = 0, 0
		}
		move(dst, src, rows, columns)
	}
}

// count stores the numbers from first on. While they are exact, it adds first to those from zero, which it keeps.
func (ev *evaluator[T]) count(dst []T, first int, step *[kernel.MaxLanes]T, ahead kernel.Splats) {
	if len(dst) <= 2*kernel.MaxLanes || ev.dtype == dtype.F32 && first+len(dst) > 1<<24 {
		for i := range dst {
			dst[i] = T(first + i)
		}
		return
	}
	add := func(dst, src []T, v int, ahead kernel.Splats) {
		splat(step, T(v))
		ev.kernels.Map[formula.OpAdd](&dst[0], &src[0], &step[0], nil, len(dst), 0b10+ahead)
	}
	for done := len(ev.counted); done < len(dst); done = len(ev.counted) {
		if ev.counted = ev.counted[:min(max(2*done, 2*kernel.MaxLanes), len(dst))]; done == 0 {
			ev.count(ev.counted, 0, step, 0)
		} else {
			add(ev.counted[done:], ev.counted, done, 0)
		}
	}
	add(dst, ev.counted, first, ahead)
}
