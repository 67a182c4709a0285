package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
)

// mostClassTerms is the size of target up to which one thread beats the composite's several instructions.
const mostClassTerms = 4096

func (e *engine[T]) classLoss() error {
	in := e.in
	logs, target := &in.In[0], &in.In[1]
	classes, stride := logs.Last()
	t := &e.rowwise.rows // whose room is free
	t.outer.Reset(target.Dims())
	t.outer.Add(logs.Strides[:])
	t.outer.Add(target.Strides[:])
	t.outer.Simplify()
	t.takePlane()
	t.cut(1, t.columns)
	var at cursor
	sum, counted := 0.0, 0
	at.seek(t, 0)
	out := unsafe.Slice((*T)(in.Out[0].Host()), in.Out[0].Len())
	clear(out)
	for row := range t.count() {
		s := sheet{indexed: at.block(logs, 0), index: at.block(target, 1)}
		for i := range t.columns {
			class := s.indexAt(0, i)
			if class == in.Ignore {
				continue
			}
			if uint(class) >= uint(classes) {
				return badIndex(class, classes)
			}
			term := -*advance((*T)(s.indexed.first), i*s.indexed.across+class*stride)
			if sum, counted = sum+float64(term), counted+1; in.Reducer == backend.Replace {
				out[row*t.columns+i] = term
			}
		}
		at.next()
	}
	if in.Reducer == backend.Mean {
		sum /= float64(counted)
	}
	if in.Reducer != backend.Replace {
		out[0] = T(sum)
	}
	return nil
}

func suitsClassLoss(in *backend.Instr) bool {
	dt := in.In[0].DType
	return (dt == dtype.F32 || dt == dtype.F64) && in.In[1].Len() <= mostClassTerms
}
