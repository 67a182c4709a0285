package nn

import (
	"github.com/weft/weft/backend"
	"github.com/weft/weft/tensor"
)

// queryRun is how many queries have their scores in memory at once, where no
// fused kernel runs. It keeps that memory linear in the length.
const queryRun = 128

// attendTaped is Attention with a gradient that keeps only the operands, and
// works the scores out again.
func attendTaped(s tensor.Scope, params backend.Params, q, k, v tensor.Tensor, opts AttentionOptions) tensor.Tensor {
	forward := func(s tensor.Scope) (tensor.Tensor, []tensor.Tensor) {
		return Attention(s, q, k, v, opts), []tensor.Tensor{q, k, v, opts.Mask, opts.Bias, opts.Offsets, opts.KeyOffsets}
	}
	return tensor.Custom(s, forward, func(s tensor.Scope, b *tensor.Backward) {
		if !b.Fuse(params, b.Saved...) {
			opts.Mask, opts.Bias, opts.Offsets, opts.KeyOffsets = b.Saved[3], b.Saved[4], b.Saved[5], b.Saved[6]
			attendBackward(s, b, &opts)
		}
	}, q, k, v, opts.Mask, opts.Bias)
}

// attendBackward differentiates the composite, a run of queries at a time.
func attendBackward(s tensor.Scope, b *tensor.Backward, opts *AttentionOptions) {
	const bias = 4 // among the operands
	// What is hidden has a gradient of zero, which would not stop a NaN.
	finite := func(x tensor.Tensor) tensor.Tensor { return tensor.Map(s, finitePart, widen(s, x)) }
	q, k, v := finite(b.Saved[0]), finite(b.Saved[1]), finite(b.Saved[2])
	queries, heads := q.Dim(-2), q.Dim(-3)
	if k.Dim(-2) == 0 {
		return
	}
	zerosLike := func(x tensor.Tensor) tensor.Tensor { return tensor.Zeros(s, q.DType(), x.Shape()...) }
	totals := []tensor.Tensor{zerosLike(q), zerosLike(k), zerosLike(v), bias: {}}
	if b.Needs(bias) {
		totals[bias] = zerosLike(opts.Bias)
	}
	for first := 0; first < queries && s.Err() == nil; first += queryRun {
		c := s.Child()
		run := opts.forRun(c, first, queries)
		operands := []tensor.Tensor{runOf(c, q, first), k, bias: {}}
		if b.Needs(bias) {
			run.Bias = tensor.Cast(c, run.Bias, q.DType())
			operands[bias] = run.Bias
		}
		tensor.Watch(c, operands...)
		_, weights := weighKeys(c, operands[0], perHead(c, k, heads), &run)
		// The result itself is not needed, so its product is differentiated here.
		seed := widen(c, runOf(c, b.Grad, first))
		grads := tensor.GradFrom(c, weights, tensor.MatMul(c, seed, tensor.Transpose(c, perHead(c, v, heads), -1, -2)), operands...)
		grads[2] = perGroup(c, tensor.MatMul(c, tensor.Transpose(c, weights, -1, -2), seed), v)
		for i, grad := range grads {
			total := totals[i]
			if i == 0 || i == bias {
				total = runOf(c, total, first)
			}
			if !total.IsZero() {
				tensor.Add(c.Into(total), total, grad)
			}
		}
		_ = c.Close() // the scope keeps the error
	}
	for i, total := range totals {
		b.Give(i, total)
	}
}

// perGroup is the adjoint of perHead, for a result like v.
func perGroup(s tensor.Scope, x, v tensor.Tensor) tensor.Tensor {
	if x.Len() == v.Len() {
		return x
	}
	return tensor.Sum(s, tensor.Reshape(s, x, endingIn(nil, v, 2, -1, v.Dim(-2), v.Dim(-1))...), -3)
}

// runOf returns the run of queries from first of x [..., Lq, n]. If x is absent
// or broadcast along the queries, that is x itself.
func runOf(s tensor.Scope, x tensor.Tensor, first int) tensor.Tensor {
	if x.Dim(-2) <= 1 {
		return x
	}
	return tensor.Slice(s, x, -2, first, min(first+queryRun, x.Dim(-2)))
}

// attentionRun is the options as they apply to some of the queries.
type attentionRun struct {
	AttentionOptions
	// first is the run's place among all the queries.
	first, queries int
}

func (opts *AttentionOptions) forRun(s tensor.Scope, first, queries int) attentionRun {
	run := attentionRun{*opts, first, queries}
	run.Mask, run.Bias = runOf(s, run.Mask, first), runOf(s, run.Bias, first)
	return run
}
