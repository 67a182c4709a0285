package cpu

import (
	"math/bits"
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// A value is a tile. Each row is a run of elements, or kernel.MaxLanes copies of one that stands for them all.
type value[T kernel.Number] struct {
	first *T
	pitch int           // elements between rows: 0 if they are all the same
	splat kernel.Splats // 0 or 1
}

// wideRow is the length from which kernels take rows faster one by one than if they are copied into one run.
const wideRow = 64

// An evaluator runs a program on a tile at a time, with one kernel call for each
// step of its recipe. The tile is small enough for the results to stay in the cache.
type evaluator[T kernel.Number] struct {
	*engine[T]
	recipe  *recipe
	size    int // of a slot
	slots   []T // the recipe's, those again for results that are less than a tile, then one for each operand
	counted []T // the strides from zero, as far as an Index has needed them
	splats  []T // one for each operand, then each node
	args    [formula.MaxArgs]value[T]
	bound   [formula.MaxArgs]extent
	values  [formula.MaxNodes]*T // each node's result
	layout  *layout
	// An Index counts from origin, by stride.
	origin, stride T
	fixed          uint64 // a bit for each node that is the same in every tile
	// A step whose operands are all in the cache leaves the memory idle. So the first step
	// prefetches the result, and each of the others the next tile of an operand that is coming.
	coming  [formula.MaxArgs]uintptr
	streams int
}

// A layout has the pitch of each node's result, and those of a step in the form that its kernel takes.
type layout struct {
	pitches [formula.MaxNodes]int
	rows    kernel.Rows
}

// integerRange is the text of a program that only counts, which spares multiplications that are slow in 64 bits.
const integerRange = "add mul index q p"

var counting = formula.New("count", formula.Index())

// start prepares for tiles of up to size elements.
func (ev *evaluator[T]) start(e *engine[T], local *pool.Local, program *formula.Program, scalars []float64, size int) {
	ev.engine, ev.recipe, ev.fixed = e, recipeOf(program, e.dtype == dtype.F32), 0
	if ev.origin, ev.stride = 0, 1; e.dtype == dtype.I64 && ev.recipe.text == integerRange {
		ev.recipe, ev.origin, ev.stride = recipeOf(counting, false), T(scalars[0]), T(scalars[1])
	}
	ev.size = roundUp(size, kernel.MaxLanes)
	ev.slots = pool.Take[T](local, (2*ev.recipe.slots+program.Args)*ev.size)
	ev.layout = &pool.Take[layout](local, 1)[0]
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
			ev.apply(s, &result[0], kernel.MaxLanes, int(s.all), nil)
		}
		ev.values[s.at], ev.layout.pitches[s.at], ev.fixed = &result[0], 0, ev.fixed|1<<s.at
	}
}

func (ev *evaluator[T]) apply(s *step, result *T, n int, splats kernel.Splats, rows *kernel.Rows) {
	operand := func(i int) *T { return ev.values[s.reads[i]%formula.MaxNodes] }
	if s.chain == nil {
		ev.kernels.Map[s.Op](result, operand(0), operand(1), operand(2), n, splats, rows)
		return
	}
	single := func(p *T) *float32 { return (*float32)(unsafe.Pointer(p)) }
	s.chain.Run(single(result), single(operand(0)), single(operand(1)), single(operand(2)), single(operand(3)), n, splats, rows)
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
		ev.args[i] = value[T]{(*T)(src.first), columns, 0}
	case src.across == 0 && (src.down == 0 || rows == 1):
		copies := ev.splat(i)
		if src.dtype == ev.dtype {
			copies[0] = *(*T)(src.first)
		} else {
			move(ev.rowsOf(&copies[0], 0), src, 1, 1)
		}
		splat(copies, copies[0])
		ev.args[i] = value[T]{&copies[0], 0, 1}
	case columns >= wideRow && ev.isBand(src, columns):
		ev.args[i] = value[T]{(*T)(src.first), src.down, 0}
	default:
		arg := value[T]{&ev.slots[(2*ev.recipe.slots+i)*ev.size], columns, 0}
		if columns >= wideRow && src.across == 0 {
			columns, arg.pitch, arg.splat = kernel.MaxLanes, kernel.MaxLanes, 1
		} else if columns >= wideRow && src.down == 0 {
			rows, arg.pitch = 1, 0
		}
		move(ev.rowsOf(arg.first, columns), src, rows, columns)
		ev.args[i] = arg
	}
}

// run stores the program's results in dst. The first has the given Index.
func (ev *evaluator[T]) run(dst block, rows, columns, index int) {
	steps, pitches, n := ev.recipe.steps, &ev.layout.pitches, rows*columns
	dense, coming := dst.isDense(ev.dtype, rows, columns), ev.coming[:ev.streams]
	direct, fetchResult := dense || columns >= wideRow && ev.isBand(dst, columns), dense
	if ev.streams = 0; direct && ev.recipe.calls == 1 {
		coming = nil // the processor follows an unbroken stream by itself
	}
	// These have a bit for each node whose rows are splats, and for each that is not one run or one splat.
	splats, broken := ev.fixed, uint64(0)
	for i := range steps {
		s := &steps[i]
		if s.Op == formula.OpArg {
			arg := &ev.args[s.A]
			ev.values[s.at], pitches[s.at], splats = arg.first, arg.pitch, splats|uint64(arg.splat)<<s.at
			if rows > 1 && arg.pitch != columns*(1-arg.splat) {
				broken |= 1 << s.at
			}
			fetchResult = fetchResult && unsafe.Pointer(arg.first) != dst.first
			continue
		}
		result, pitch := advance(&ev.slots[0], int(s.slot)*ev.size), columns
		if s.at == ev.recipe.last && (dense || direct && s.Op != formula.OpIndex) {
			if result = (*T)(dst.first); !dense {
				pitch = dst.down
			}
		}
		repeated, layout := s.among(splats), (*kernel.Rows)(nil)
		if pitch != columns || s.among(broken) != 0 {
			layout = ev.layOut(s, rows)
		}
		switch level := layout == nil || layout.Pitches == [len(layout.Pitches)]int{}; {
		case s.Op != formula.OpIndex && repeated == int(s.all) && level:
			result, pitch, splats = &ev.splat(formula.MaxArgs + int(s.at))[0], 0, splats|1<<s.at
			ev.apply(s, result, kernel.MaxLanes, repeated, nil)
		case s.Op != formula.OpIndex && repeated == int(s.all):
			result, pitch, splats, broken = ev.spare(s), kernel.MaxLanes, splats|1<<s.at, broken|1<<s.at
			layout.Pitches[0] = ev.dtype.Bytes(pitch)
			ev.apply(s, result, kernel.MaxLanes, repeated, layout)
		case layout != nil && level:
			result, pitch, broken = ev.spare(s), 0, broken|1<<s.at
			ev.apply(s, result, columns, repeated, nil)
		default:
			ahead := 0
			if fetchResult && s.at != ev.recipe.last {
				ahead, fetchResult = kernel.Ahead(result, uintptr(dst.first)), false
			} else if len(coming) > 0 && pitch == columns {
				ahead, coming = kernel.Ahead(result, coming[0]), coming[1:]
			}
			switch {
			case s.Op == formula.OpIndex:
				ev.count(unsafe.Slice(result, n), index, ev.splat(formula.MaxArgs+int(s.at)), ahead)
			case layout == nil:
				ev.apply(s, result, n, repeated+ahead, nil)
			default:
				layout.Pitches[0] = ev.dtype.Bytes(pitch)
				ev.apply(s, result, columns, repeated+ahead, layout)
			}
		}
		ev.values[s.at], pitches[s.at] = result, pitch
	}
	if last := ev.recipe.last; unsafe.Pointer(ev.values[last]) != dst.first {
		move(dst, block{unsafe.Pointer(ev.values[last]), ev.dtype, pitches[last], 1 - int(splats>>last&1)}, rows, columns)
	}
}

// spare returns the place for a step's result that is one row, or a splat for each row.
// In the step's slot, a whole tile that is made from it could overwrite it too soon.
func (ev *evaluator[T]) spare(s *step) *T {
	return advance(&ev.slots[0], (ev.recipe.slots+int(s.slot))*ev.size)
}

// layOut returns the rows of a step's operands, with no pitch for the result.
func (ev *evaluator[T]) layOut(s *step, rows int) *kernel.Rows {
	l := ev.layout
	l.rows = kernel.Rows{More: rows - 1}
	for i, read := range s.reads[:bits.Len8(s.all)] {
		l.rows.Pitches[1+i] = l.pitches[read%formula.MaxNodes] * int(unsafe.Sizeof(ev.slots[0]))
	}
	return &l.rows
}

// count stores the Index from a position on. While that is exact, it adds the first to the strides from zero, which it keeps.
func (ev *evaluator[T]) count(dst []T, position int, step *[kernel.MaxLanes]T, ahead kernel.Splats) {
	const few = 2 * kernel.MaxLanes
	if len(dst) <= few || ev.dtype == dtype.F32 && position+len(dst) > 1<<24 {
		for i := range dst {
			dst[i] = ev.origin + T(position+i)*ev.stride
		}
		return
	}
	add := func(dst []T, v T, ahead kernel.Splats) {
		splat(step, v)
		ev.kernels.Map[formula.OpAdd](&dst[0], &ev.counted[0], &step[0], nil, len(dst), 0b10+ahead, nil)
	}
	for i := len(ev.counted); i < few; i++ {
		ev.counted = append(ev.counted, T(i)*ev.stride)
	}
	for done := len(ev.counted); done < len(dst); done = len(ev.counted) {
		ev.counted = ev.counted[:min(2*done, len(dst))]
		add(ev.counted[done:], T(done)*ev.stride, 0)
	}
	add(dst, ev.origin+T(position)*ev.stride, ahead)
}
