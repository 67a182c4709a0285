package gpu

import "github.com/weft/weft/backend"

func (l *lowering) philox(out []backend.Operand, state *backend.Operand) {
	var w walk
	w.Reset(out[0].Dims())
	for i := range out {
		w.add(&out[i])
	}
	w.simplify()
	p := philoxParams{count: l.count(w.Len()), key: address(state), counter: address(state) + byteStride(state, 0)}
	l.describe(&p.rows, p.view[:], &w, &axis{})
	launch(l, kernelPhilox, ceilDiv(w.Len(), Threads), &p)
}
