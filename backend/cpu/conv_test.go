package cpu_test

import (
	"math"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// The reference is the composite in float64, on the rounded operands.
func TestConvolutionsInBF16RoundOnlyTheirOperands(t *testing.T) {
	s, plain := newScope(t), newScope(t, tensor.WithoutFusion())
	pairs := tensor.PackFor(s, tensor.Normal(s, 2, 2), dtype.BF16).Arithmetic() == dtype.BF16
	residual := formula.New("residual", formula.Arg(0).Add(formula.Arg(1)).Max(formula.Const(0)))
	type n = []int
	for name, tt := range map[string]struct {
		x, w         n
		opts         nn.ConvOptions
		channelsLast bool
		dt           dtype.DType
	}{
		"pointwise in place": {n{2, 32, 5, 7}, n{70, 32, 1, 1}, nn.ConvOptions{Then: residual}, true, dtype.BF16},
		"rounded floats":     {n{1, 6, 9, 8}, n{32, 6, 3, 3}, nn.ConvOptions{Padding: n{1}, Stride: n{2}, Then: residual}, true, dtype.F32},
		"channels first":     {n{1, 18, 7, 19}, n{3, 18, 2, 3}, nn.ConvOptions{Padding: n{1}, Dilation: n{2}}, false, dtype.BF16},
		"several passes":     {n{1, 700, 9}, n{17, 700, 3}, nn.ConvOptions{}, false, dtype.F32},
		"three axes":         {n{1, 2, 3, 4, 5}, n{16, 2, 2, 3, 2}, nn.ConvOptions{}, true, dtype.F32},
		"groups":             {n{1, 8, 6, 6}, n{6, 4, 3, 3}, nn.ConvOptions{Groups: 2}, true, dtype.BF16},
		"odd channels":       {n{1, 3, 6, 6}, n{8, 3, 2, 2}, nn.ConvOptions{}, true, dtype.BF16},
	} {
		x, w, bias := tensor.Cast(s, tensor.Normal(s, tt.x...), tt.dt), tensor.Cast(s, tensor.Normal(s, tt.w...), tt.dt), tensor.Normal(s, tt.w[0])
		if rank := len(tt.x); tt.channelsLast {
			x = tensor.Permute(s, tensor.Clone(s, tensor.Permute(s, x, append(n{0, 2, 3, 4}[:rank-1], 1)...)), n{0, -1, 1, 2, 3}[:rank]...)
		}
		packed := tensor.PackFor(s, w, dtype.BF16)
		if got, want := packed.Arithmetic() == dtype.BF16, pairs && tt.w[1]%2 == 0; got != want {
			t.Errorf("%s: packed in pairs: got %v, want %v", name, got, want)
		}
		exact := func(x tensor.Tensor, rounds bool) tensor.Tensor {
			if rounds {
				x = tensor.Cast(plain, x, dtype.BF16)
			}
			return tensor.Cast(plain, x, dtype.F64)
		}
		opts, wide := tt.opts, tt.opts
		if opts.Then != nil {
			other := nn.Conv(s, x, w, bias, nn.ConvOptions{Padding: opts.Padding, Stride: opts.Stride})
			opts.With, wide.With = []tensor.Tensor{other}, []tensor.Tensor{exact(other, false)}
		}
		want := read(t, plain, nn.Conv(plain, exact(x, pairs), exact(w, pairs), exact(bias, false), wide))
		for i, got := range read(t, s, nn.Conv(s, x, packed, bias, opts)) {
			within := 2e-4
			if tt.dt == dtype.BF16 {
				within += math.Abs(float64(want[i])) / 256
			}
			if !(math.Abs(float64(got-want[i])) <= within) {
				t.Fatalf("%s: element %d is %v, want %v", name, i, got, want[i])
			}
		}
	}
}
