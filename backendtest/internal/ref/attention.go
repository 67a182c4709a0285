package ref

import (
	"math"
	"slices"
)

// Attention is the settings of scaled dot-product attention. The arrays are optional.
type Attention struct {
	Scale, Softcap                  float64
	Causal                          bool
	Window                          int
	Mask, Bias, Offsets, KeyOffsets Array
}

// Apply attends, for q [B, H, Lq, D], k [B, G, Lk, D] and v [B, G, Lk, Dv].
func (o Attention) Apply(q, k, v Array) Array {
	if len(q.Shape) < 4 {
		lift := func(a Array) Array { return a.Reshape(append([]int{1}, a.Shape...)...) }
		y := o.Apply(lift(q), lift(k), lift(v))
		return y.Reshape(y.Shape[1:]...)
	}
	y := Full(q.DType, with(q.Shape, 3, v.Dim(3)), 0)
	for _, at := range Positions(q.Shape[:3]) {
		b, h, i := at[0], at[1], at[2]
		group := h / (q.Dim(1) / k.Dim(1))
		var scores []float64
		seen := o.seen(b, h, i, q.Dim(2), k.Dim(2))
		for _, j := range seen {
			score := o.Scale * Dot(q.row(b, h, i), k.row(b, group, j))
			if o.Softcap > 0 {
				score = o.Softcap * math.Tanh(score/o.Softcap)
			}
			if o.Bias.Present() {
				score += o.Bias.At(b, h, i, j)
			}
			scores = append(scores, score)
		}
		if len(seen) > 0 {
			Softmax(scores)
		}
		out := y.row(b, h, i)
		for n, j := range seen {
			for d, value := range v.row(b, group, j) {
				out[d] += scores[n] * value
			}
		}
	}
	return y
}

// seen returns the keys that query i sees.
func (o Attention) seen(b, h, i, queries, keys int) (seen []int) {
	queryEdges, keyEdges := []float64{0, float64(queries)}, []float64{0, float64(keys)}
	if o.Offsets.Present() {
		queryEdges, keyEdges = o.Offsets.Data, o.Offsets.Data
	}
	if o.KeyOffsets.Present() {
		keyEdges = o.KeyOffsets.Data
	}
	next := slices.IndexFunc(queryEdges, func(edge float64) bool { return int(edge) > i })
	if next <= 0 {
		return nil
	}
	place := int(keyEdges[next]) - (int(queryEdges[next]) - i)
	for j := int(keyEdges[next-1]); j < int(keyEdges[next]); j++ {
		switch {
		case o.Causal && j > place:
		case o.Window > 0 && place-j >= o.Window:
		case o.Mask.Present() && o.Mask.At(b, h, i, j) == 0:
		case o.Bias.Present() && math.IsInf(o.Bias.At(b, h, i, j), -1):
		default:
			seen = append(seen, j)
		}
	}
	return seen
}
