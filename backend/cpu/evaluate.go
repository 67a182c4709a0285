package cpu

import (
	"math/bits"
	"unsafe"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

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

// A pass is one run of a program, on one tile.
type pass struct {
	dst           block
	rows, columns int
	index         int // of the first element
	// dense says that dst is one run, and direct that kernels can write its rows.
	dense, direct bool
	// Steps have yet to prefetch the result, if fetchResult, and the coming operands from fetched on.
	fetchResult bool
	fetched     int
	// These have a bit for each node whose rows are splats, and for each that is not one run or one splat.
	splats, broken uint64
}

// run stores the program's results in dst. The first has the given Index.
func (ev *evaluator[T]) run(dst block, rows, columns, index int) {
	dense := dst.isDense(ev.dtype, rows, columns)
	p := pass{
		dst: dst, rows: rows, columns: columns, index: index, splats: ev.fixed,
		dense: dense, direct: dense || columns >= wideRow && ev.isBand(dst, columns), fetchResult: dense,
	}
	if p.direct && ev.recipe.calls == 1 {
		p.fetched = ev.streams // the processor follows an unbroken stream by itself
	}
	for i := range ev.recipe.steps {
		if s := &ev.recipe.steps[i]; s.Op == formula.OpArg {
			ev.read(&p, s)
		} else {
			ev.values[s.at], ev.layout.pitches[s.at] = ev.compute(&p, s)
		}
	}
	ev.streams = 0
	if last := ev.recipe.last; unsafe.Pointer(ev.values[last]) != dst.first {
		move(dst, block{unsafe.Pointer(ev.values[last]), ev.dtype, ev.layout.pitches[last], 1 - int(p.splats>>last&1)}, rows, columns)
	}
}

// read takes the step of an operand.
func (ev *evaluator[T]) read(p *pass, s *step) {
	arg := &ev.args[s.A]
	ev.values[s.at], ev.layout.pitches[s.at] = arg.first, arg.pitch
	if p.splats |= uint64(arg.splat) << s.at; p.rows > 1 && arg.pitch != p.columns*(1-arg.splat) {
		p.broken |= 1 << s.at
	}
	p.fetchResult = p.fetchResult && unsafe.Pointer(arg.first) != p.dst.first
}

// compute takes any other step, for no more elements than differ: one, one for each row, one row, or the tile.
func (ev *evaluator[T]) compute(p *pass, s *step) (result *T, pitch int) {
	result, pitch = ev.target(p, s)
	if s.Op == formula.OpIndex {
		ev.count(unsafe.Slice(result, p.rows*p.columns), p.index, ev.splat(formula.MaxArgs+int(s.at)), ev.ahead(p, s, result, pitch))
		return result, pitch
	}
	repeated, n, rows := s.among(p.splats), p.rows*p.columns, (*kernel.Rows)(nil)
	if pitch != p.columns || s.among(p.broken) != 0 {
		n, rows = p.columns, ev.layOut(s, p.rows)
	}
	switch level := rows == nil || rows.Pitches == [len(rows.Pitches)]int{}; {
	case repeated == int(s.all) && level:
		result, pitch, n, rows = &ev.splat(formula.MaxArgs + int(s.at))[0], 0, kernel.MaxLanes, nil
		p.splats |= 1 << s.at
	case repeated == int(s.all):
		result, pitch, n = ev.spare(s), kernel.MaxLanes, kernel.MaxLanes
		p.splats, p.broken = p.splats|1<<s.at, p.broken|1<<s.at
	case rows != nil && level:
		result, pitch, rows = ev.spare(s), 0, nil
		p.broken |= 1 << s.at
	default:
		repeated += ev.ahead(p, s, result, pitch)
	}
	if rows != nil {
		rows.Pitches[0] = pitch * int(unsafe.Sizeof(*result))
	}
	ev.apply(s, result, n, repeated, rows)
	return result, pitch
}

// target returns the place for a step's result that is a whole tile.
func (ev *evaluator[T]) target(p *pass, s *step) (first *T, pitch int) {
	switch {
	case s.at == ev.recipe.last && p.dense:
		return (*T)(p.dst.first), p.columns
	case s.at == ev.recipe.last && p.direct && s.Op != formula.OpIndex:
		return (*T)(p.dst.first), p.dst.down
	}
	return advance(&ev.slots[0], int(s.slot)*ev.size), p.columns
}

// ahead returns what a step on a whole tile should prefetch, as kernel.Ahead gives it.
func (ev *evaluator[T]) ahead(p *pass, s *step, result *T, pitch int) (ahead kernel.Splats) {
	if p.fetchResult && s.at != ev.recipe.last {
		ahead, p.fetchResult = kernel.Ahead(result, uintptr(p.dst.first)), false
	} else if p.fetched < ev.streams && pitch == p.columns {
		ahead, p.fetched = kernel.Ahead(result, ev.coming[p.fetched]), p.fetched+1
	}
	return ahead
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
