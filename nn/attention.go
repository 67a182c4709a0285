package nn

import (
	"cmp"
	"math"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/tensor"
)

// AttentionOptions configures Attention. The zero value lets every query see every key.
type AttentionOptions struct {
	// Scale multiplies q·k. Zero means 1/√D.
	Scale float64
	// Softcap, if positive, turns each scaled score into Softcap tanh(score/Softcap).
	Softcap float64
	// Bias is added to the scores [B, H, Lq, Lk], which it broadcasts to. -Inf hides a key.
	Bias tensor.Tensor
	// Mask (Bool) hides keys where it is false. It broadcasts to the scores.
	Mask tensor.Tensor

	// Causal hides the keys after a query. The last query stands at the last
	// key, so that new queries can attend to a longer cache.
	Causal bool
	// Window, if positive, hides keys that are Window or more places before a query.
	Window int

	// Offsets (I32, [S+1]) cuts the queries into S sequences, packed end to
	// end, that attend only within themselves. KeyOffsets does so for the
	// keys, and defaults to Offsets. Queries outside any sequence give zeros.
	Offsets, KeyOffsets tensor.Tensor

	// RoundWeights lets a device round the softmax to q's dtype before it multiplies
	// v, as FlashAttention does. That saves tensor cores a third of their work, and
	// may move a result by the dtype's precision times the largest value.
	RoundWeights bool
}

// Attention returns softmax(q kᵀ scale) v, [B, H, Lq, Dv], for q [B, H, Lq, D],
// k [B, G, Lk, D] and v [B, G, Lk, Dv]. All may lack B, or B and the heads.
// Head h reads group h / (H/G). A hidden key never reaches the result, even if
// it holds NaN, and a query that sees no key gives zeros. With F32 queries, the
// keys and values may both be F16 or both BF16, as in a cache.
func Attention(s tensor.Scope, q, k, v tensor.Tensor, opts AttentionOptions) tensor.Tensor {
	opts.settle(q)
	params := backend.Params{Op: backend.Attention, Scale: opts.Scale, Softcap: opts.Softcap, Causal: opts.Causal, Window: opts.Window}
	if s.Tracks(q, k, v, opts.Bias) {
		return attendTaped(s, params, q, k, v, opts)
	}
	params.RoundWeights = opts.RoundWeights
	if y, done := tensor.Fuse(s, params, q, k, v, opts.Mask, opts.Bias, opts.Offsets, opts.KeyOffsets); done {
		return y
	}
	shape := q.Shape()
	shape[len(shape)-1] = v.Dim(-1)
	if q.Len() == 0 && q.Dim(-1) > 0 || k.Dim(-2) == 0 {
		return tensor.Zeros(s.On(q.Device()), q.DType(), shape...)
	}
	c := s.Child().On(q.Device())
	defer c.Close()
	heads, queries := q.Dim(-3), q.Dim(-2)
	wide, k, v := widen(c, q), perHead(c, widen(c, k), heads), perHead(c, widen(c, v), heads)
	y := tensor.Zeros(c, q.DType(), shape...)
	for first := 0; first < queries && c.Err() == nil; first += queryRun {
		part := c.Child()
		run := opts.forRun(part, first, queries)
		tensor.Cast(part.Into(runOf(part, y, first)), attend(part, runOf(part, wide, first), k, v, &run), y.DType())
		_ = part.Close() // the scope keeps the error
	}
	return tensor.Contiguous(s, y)
}

// settle fills in the defaults.
func (opts *AttentionOptions) settle(q tensor.Tensor) {
	opts.Scale = cmp.Or(opts.Scale, 1/math.Sqrt(float64(max(q.Dim(-1), 1))))
	if opts.KeyOffsets.IsZero() {
		opts.KeyOffsets = opts.Offsets
	}
}

// perHead repeats each group of keys or values for the heads that read it.
func perHead(s tensor.Scope, x tensor.Tensor, heads int) tensor.Tensor {
	groups := x.Dim(-3)
	if groups == heads {
		return x
	}
	shape := x.Shape()
	if x = tensor.Unsqueeze(s, x, -3); x.Err() != nil {
		return x // it has no shape
	}
	shape[len(shape)-3] = heads
	repeated := x.Shape()
	repeated[len(repeated)-3] = heads / groups
	return tensor.Reshape(s, tensor.Expand(s, x, repeated...), shape...)
}

var (
	zero, minusInf = formula.Const(0), formula.Const(math.Inf(-1))

	softcap    = formula.New("softcap", arg0.Div(param0).Tanh().Mul(param0))
	addBias    = formula.New("attention bias", arg1.Eq(minusInf).Select(minusInf, arg0.Add(arg1)))
	hide       = formula.New("attention mask", formula.Mask(1).Select(arg0, minusInf))
	whereSeen  = formula.New("attention weights", arg1.Eq(minusInf).Select(zero, arg0))
	isSeen     = formula.New("attention seen", arg0.Eq(minusInf).Select(zero, formula.Const(1)))
	finitePart = formula.New("attention finite", arg0.Sub(arg0).Eq(zero).Select(arg0, zero))
	notFinite  = formula.New("attention not finite", arg0.Sub(arg0).Eq(zero).Select(zero, formula.Const(1)))
	taint      = formula.New("attention taint", arg1.Gt(zero).Select(formula.Const(math.NaN()), arg0))
)

// weighKeys returns the scores, which are -Inf where hidden, and their softmax, which is zero there.
func weighKeys(s tensor.Scope, q, k tensor.Tensor, opts *attentionRun) (scores, weights tensor.Tensor) {
	scores = tensor.MatMul(s, tensor.Scale(s, q, opts.Scale), tensor.Transpose(s, k, -1, -2))
	shape := scores.Shape()
	if opts.Softcap > 0 {
		scores = tensor.MapWith(s, softcap, []float64{opts.Softcap}, scores)
	}
	if !opts.Bias.IsZero() {
		scores = tensor.Map(s, addBias, scores, widen(s, opts.Bias))
	}
	for _, mask := range []tensor.Tensor{opts.Mask, visible(s, q.Dim(-2), k.Dim(-2), opts)} {
		if !mask.IsZero() {
			scores = tensor.Map(s, hide, scores, mask)
		}
	}
	scores = tensor.Reshape(s, scores, shape...) // a mask may have leading axes of size one
	return scores, weighScores(s, scores)
}

// weighScores is Softmax, but gives zero for -Inf even in a row that has nothing else.
func weighScores(s tensor.Scope, scores tensor.Tensor) tensor.Tensor {
	if s.Tracks(scores) {
		return tensor.Custom(s, func(s tensor.Scope) (tensor.Tensor, []tensor.Tensor) {
			weights := weighScores(s, scores)
			return weights, []tensor.Tensor{weights}
		}, func(s tensor.Scope, b *tensor.Backward) { b.Give(0, softmaxGradient(s, b.Saved[0], b.Grad, -1)) }, scores)
	}
	weights := Softmax(s, scores, -1)
	return tensor.Map(s.Into(weights), whereSeen, weights, scores)
}

func attend(s tensor.Scope, q, k, v tensor.Tensor, opts *attentionRun) tensor.Tensor {
	scores, weights := weighKeys(s, q, k, opts)
	// A weight of zero would not stop a NaN, so those values take another path.
	sums := tensor.MatMul(s, weights, tensor.Map(s, finitePart, v))
	tainted := tensor.MatMul(s, tensor.Map(s, isSeen, scores), tensor.Map(s, notFinite, v))
	return tensor.Map(s, taint, sums, tainted)
}

var (
	atOrAfter = formula.New("attention segment", arg0.Ge(arg1))
	// inRange takes a key, a query's place, and the bounds of its sequence's
	// keys, and how far behind and ahead of its place a query sees.
	inRange = formula.New("attention range", arg0.Ge(arg2).And(arg0.Lt(formula.Arg(3))).
		And(arg0.Gt(arg1.Sub(param0))).And(arg0.Le(arg1.Add(param1))))
)

// visible returns which keys each of a run of queries sees by position, or the zero Tensor for all.
func visible(s tensor.Scope, length, keys int, opts *attentionRun) tensor.Tensor {
	if !opts.Causal && opts.Window == 0 && opts.Offsets.IsZero() {
		return tensor.Tensor{}
	}
	queries := opts.queries
	queryEdges, keyEdges := edges(s, opts.Offsets, queries), edges(s, opts.KeyOffsets, keys)
	query := tensor.Unsqueeze(s, tensor.Arange(s, dtype.I64, float64(opts.first), float64(opts.first+length), 1), 1)
	// Queries before the first edge or from the last one on get an empty range of keys.
	passed := tensor.Sum(s, tensor.Map(s, atOrAfter, query, queryEdges), 1)
	edge := func(edges tensor.Tensor, after bool) tensor.Tensor {
		padded := tensor.Concat(s, 0, tensor.Slice(s, edges, 0, 0, 1), edges)
		if after {
			padded = tensor.Concat(s, 0, edges, tensor.Slice(s, edges, 0, -1, edges.Len()))
		}
		return tensor.Unsqueeze(s, tensor.IndexSelect(s, padded, 0, passed), 1)
	}
	keyEnd := edge(keyEdges, true)
	place := tensor.Add(s, query, tensor.Sub(s, keyEnd, edge(queryEdges, true)))
	behind, ahead := queries+keys, queries+keys
	if opts.Window > 0 {
		behind = min(opts.Window, behind)
	}
	if opts.Causal {
		ahead = 0
	}
	key := tensor.Arange(s, dtype.I64, 0, float64(keys), 1)
	return tensor.MapWith(s, inRange, []float64{float64(behind), float64(ahead)}, key, place, edge(keyEdges, false), keyEnd)
}

// edges returns the offsets of the sequences in a run of the given length, as
// I64. Offsets that fall, or leave the run, are an index out of range.
func edges(s tensor.Scope, offsets tensor.Tensor, length int) tensor.Tensor {
	if offsets.IsZero() {
		return tensor.From(s, []int{0, length})
	}
	places := tensor.Arange(s, dtype.I64, 0, float64(length+1), 1)
	checked := tensor.IndexSelect(s, places, 0, offsets)
	tensor.IndexSelect(s, places, 0, tensor.Sub(s, tensor.Slice(s, checked, 0, 1, checked.Len()), tensor.Slice(s, checked, 0, 0, -1)))
	return checked
}
