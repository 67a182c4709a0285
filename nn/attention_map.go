package nn

import (
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// AttentionWeights returns the map [B, H, Lq, Lk] that Attention multiplies the
// values by. The row of a query that sees no key is zeros. Unlike Attention, it
// takes memory for every pair.
func AttentionWeights(s tensor.Scope, q, k tensor.Tensor, opts AttentionOptions) tensor.Tensor {
	if !s.Check(2, q, k) {
		return s.Failed()
	}
	c := s.Child().On(q.Device())
	defer c.Close()
	// With values of no width, this checks the operands and computes nothing.
	if Attention(c, q, k, tensor.Slice(c, k, -1, 0, 0), opts); c.Err() != nil {
		return s.Failed()
	}
	if shape := endingIn(nil, q, 1, k.Dim(-2)); q.Len() == 0 && q.Dim(-1) > 0 || k.Dim(-2) == 0 {
		return tensor.Zeros(s.On(q.Device()), q.DType(), shape...)
	}
	opts.settle(q)
	_, weights := weighKeys(c, widen(c, q), perHead(c, widen(c, k), q.Dim(-3)), &attentionRun{opts, 0, q.Dim(-2)})
	return round(s, weights, q.DType())
}

var overMass = formula.New("attention centroid", arg0.Div(arg1.Max(formula.Const(1e-8))))

// AttentionMoments says how much attention each key gets from a grid of queries,
// and from where. For a map [..., height, width, Lk], the mass [..., Lk] is its
// sum over the grid, and the centroid [..., Lk, 2] is the mean of (y, x) under
// it, or (0, 0) where there is no mass.
func AttentionMoments(s tensor.Scope, weights tensor.Tensor) (mass, centroid tensor.Tensor) {
	defer compose.Settle(s, &mass, &centroid)
	switch {
	case !s.CheckSeveral(1, weights):
	case weights.Rank() < 3:
		s.Fail(tensor.ErrShape, "the map must be [... height width Lk], not %v", weights.Shape())
	case !weights.DType().IsFloat():
		s.Fail(tensor.ErrDType, "it needs a floating dtype, not %v", weights.DType())
	}
	if s.Err() != nil {
		return s.Failed(), s.Failed()
	}
	c := s.Child().On(weights.Device())
	defer c.Close()
	wide := widen(c, weights)
	moment := func(marginal tensor.Tensor) tensor.Tensor {
		return tensor.MatMul(c, tensor.Arange(c, wide.DType(), 0, float64(marginal.Dim(-2)), 1), marginal)
	}
	rows, columns := tensor.Sum(c, wide, -2), tensor.Sum(c, wide, -3)
	mass = tensor.Sum(c, rows, -2)
	centroid = tensor.Map(c, overMass, tensor.Stack(c, -1, moment(rows), moment(columns)), tensor.Unsqueeze(c, mass, -1))
	return round(s, mass, weights.DType()), round(s, centroid, weights.DType())
}

// offsetOfPair takes the places of a query and a key to their row of a table.
var offsetOfPair = formula.New("relative position", arg0.Sub(arg1).Add(param0))

// RelativePositionBias returns the Bias [..., hw, hw] of attention with decomposed
// relative positions, as in SAM, for queries q [..., hw, D] on a grid of h by w.
// The tables are rh [2h-1, D] and rw [2w-1, D], and the bias from a query to a
// key is q·rh[qy-ky+h-1] + q·rw[qx-kx+w-1].
func RelativePositionBias(s tensor.Scope, q, rh, rw tensor.Tensor) tensor.Tensor {
	if !s.Check(3, q, rh, rw) {
		return s.Failed()
	}
	h, w, features := (rh.Dim(0)+1)/2, (rw.Dim(0)+1)/2, q.Dim(-1)
	fits := func(table tensor.Tensor) bool {
		return table.Rank() == 2 && table.Dim(0)%2 == 1 && table.Dim(1) == features
	}
	switch {
	case q.Rank() < 2 || !fits(rh) || !fits(rw) || q.Dim(-2) != h*w:
		return s.Fail(tensor.ErrShape, "q [... hw D], rh [2h-1 D] and rw [2w-1 D] do not match: %v, %v and %v", q.Shape(), rh.Shape(), rw.Shape())
	case !q.DType().IsFloat():
		return s.Fail(tensor.ErrDType, "it needs a floating dtype, not %v", q.DType())
	}
	c := s.Child().On(q.Device())
	defer c.Close()
	grid := tensor.Reshape(c, widen(c, q), endingIn(nil, q, 2, h, w, features)...)
	// along takes queries [..., n, m, D] to their terms [..., n, m, n] for the keys along n.
	along := func(queries, table tensor.Tensor, n int) tensor.Tensor {
		places := tensor.Arange(c, dtype.I64, 0, float64(n), 1)
		offsets := tensor.MapWith(c, offsetOfPair, []float64{float64(n - 1)}, tensor.Unsqueeze(c, places, 1), places)
		return tensor.MatMul(c, queries, tensor.Transpose(c, tensor.IndexSelect(c, table, 0, offsets), 1, 2))
	}
	down, across := along(grid, rh, h), tensor.Transpose(c, along(tensor.Transpose(c, grid, -2, -3), rw, w), -2, -3)
	bias := tensor.Add(c, tensor.Unsqueeze(c, down, -1), tensor.Unsqueeze(c, across, -2))
	return round(s, tensor.Reshape(c, bias, endingIn(nil, q, 1, h*w)...), q.DType())
}
