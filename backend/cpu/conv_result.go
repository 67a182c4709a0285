package cpu

import (
	"math"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/formula"
)

// A result is where a convolution's sums go, and the formula that they pass through.
type result[T kernel.Number] struct {
	out picture
	// others are the formula's operands after the first.
	others []picture
	// direct says that kernels can apply the whole formula, as a floor and perhaps a residual.
	direct, adds bool
	floor        T
	// program is what is left to do to sums that are stored elsewhere first, and stagedFloor their floor.
	program     *formula.Program
	stagedFloor T
}

var unchanged = formula.New("unchanged", formula.Arg(0))

func (r *result[T]) describe(e *engine[T], groups int) {
	in := e.in
	r.out.show(&in.Out[0], groups)
	r.others = r.others[:0]
	adds, floors, simple := addsAndFloors(in.Program)
	r.direct, r.adds = simple, adds
	for i := 3; i < len(in.In); i++ {
		r.others = append(r.others, picture{})
		r.others[i-3].show(&in.In[i], groups)
		r.direct = r.direct && r.others[i-3].liesAs(&r.out)
	}
	r.floor, r.stagedFloor, r.program = T(math.Inf(-1)), T(math.Inf(-1)), in.Program
	if floors {
		r.floor = 0
	}
	if simple && !adds {
		r.program, r.stagedFloor = nil, r.floor
	}
	if r.program == nil && r.out.dtype != e.dtype && r.out.strides[channelAxis] != 1 {
		r.program = unchanged // an evaluator transposes and rounds in two quick steps
	}
}

// addsAndFloors recognises the formulas that kernels apply themselves: x or
// x + residual, with or without ReLU.
func addsAndFloors(p *formula.Program) (adds, floors, ok bool) {
	if p == nil {
		return false, false, true
	}
	node := p.Nodes[len(p.Nodes)-1]
	if bound := p.Nodes[node.B]; node.Op == formula.OpMax && bound.Op == formula.OpConst && math.Float64bits(bound.Value) == 0 {
		node, floors = p.Nodes[node.A], true
	}
	a, b := p.Nodes[node.A], p.Nodes[node.B]
	adds = node.Op == formula.OpAdd && a.Op == formula.OpArg && b.Op == formula.OpArg && a.A+b.A == 1
	ok = adds || node.Op == formula.OpArg && p.Args == 1
	return adds, floors && ok, ok
}

// finishTile is the most sums that pass through a formula at once.
const finishTile = 2048

// A finisher applies a result's formula to sums, and stores them.
type finisher[T kernel.Number] struct {
	*result[T]
	evaluator evaluator[T]
}

func (f *finisher[T]) start(e *engine[T], local *pool.Local, r *result[T]) {
	if f.result = r; r.program != nil {
		f.evaluator.start(e, local, r.program, nil, finishTile)
	}
}

func (f *finisher[T]) finish(sums *picture) {
	if f.program == nil {
		copyBox(&f.out, sums, sums.box)
		return
	}
	var t sweep
	pictures := [len(t.blocks)]*picture{&f.out, sums}
	for i := range f.others {
		pictures[2+i] = &f.others[i]
	}
	t.each(pictures[:2+len(f.others)], sums.box, finishTile, func(rows, columns int) {
		for i := range 1 + len(f.others) {
			f.evaluator.bind(i, t.blocks[1+i], rows, columns)
		}
		f.evaluator.run(t.blocks[0], rows, columns, 0)
	})
}
