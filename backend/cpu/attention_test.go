package cpu_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// attended returns attention's result and its gradients, computed in a dtype, of q, k, v and the result's gradient.
func attended(t *testing.T, s tensor.Scope, dt dtype.DType, opts nn.AttentionOptions, given [4]tensor.Tensor) (all []float32) {
	for i, x := range given {
		given[i] = tensor.Cast(s, x, dt)
	}
	tensor.Watch(s, given[:3]...)
	y := nn.Attention(s, given[0], given[1], given[2], opts)
	for _, x := range append(tensor.GradFrom(s, y, given[3], given[:3]...), y) {
		all = append(all, read(t, s, x)...)
	}
	return all
}

func TestAttentionMatchesItsCompositeInF64(t *testing.T) {
	for _, c := range []struct {
		queries, keys, depth, groups int
		opts                         nn.AttentionOptions
	}{
		{2, 139, 32, 2, nn.AttentionOptions{Causal: true}},
		{9, 7, 6, 2, nn.AttentionOptions{Scale: -0.5}},
		{70, 71, 32, 2, nn.AttentionOptions{Causal: true}},
		{8, 531, 18, 2, nn.AttentionOptions{Causal: true, Window: 520}},
		{1, 1601, 16, 1, nn.AttentionOptions{Causal: true, Window: 1590}},
		{200, 530, 4, 1, nn.AttentionOptions{Causal: true}},
		{1, 61, 5, 2, nn.AttentionOptions{Softcap: 2}},
		{33, 40, 5, 2, nn.AttentionOptions{Softcap: 2}},
	} {
		t.Run(fmt.Sprint(c.queries, c.keys, c.depth), func(t *testing.T) {
			s, plain := newScope(t), newScope(t, tensor.WithoutFusion())
			var given [4]tensor.Tensor
			for i, length := range []int{c.queries, c.keys, c.keys, c.queries} {
				given[i] = tensor.Cast(s, tensor.Normal(s, []int{2, c.groups, c.groups, 2}[i], length, c.depth), dtype.BF16)
			}
			want := attended(t, plain, dtype.F64, c.opts, given)
			for _, way := range []struct {
				dt        dtype.DType
				rounds    bool
				tolerance float64
			}{{dtype.F32, false, 1e-5}, {dtype.BF16, false, 8e-3}, {dtype.BF16, true, 8e-3}} {
				c.opts.RoundWeights = way.rounds
				for i, got := range attended(t, s, way.dt, c.opts, given) {
					if w := float64(want[i]); !(math.Abs(float64(got)-w) <= way.tolerance*(1+math.Abs(w))) {
						t.Fatalf("in %+v, value %d is %v, want %v", way, i, got, w)
					}
				}
			}
		})
	}
}

func TestASingleQuerysGradientsIgnoreAMaskedKeyThatIsNotFinite(t *testing.T) {
	s := newScope(t)
	q, k, grad := tensor.Normal(s, 4, 1, 16), tensor.Normal(s, 2, 3, 16), tensor.Normal(s, 4, 1, 16)
	opts := nn.AttentionOptions{Mask: tensor.From(s, []bool{true, false, true})}
	bad := tensor.Add(s, k, tensor.From(s, []float32{0, float32(math.NaN()), 0}, 3, 1))
	want := attended(t, s, dtype.F32, opts, [4]tensor.Tensor{q, k, k, grad})
	for _, given := range [][4]tensor.Tensor{{q, bad, k, grad}, {q, k, bad, grad}} {
		for i, got := range attended(t, s, dtype.F32, opts, given) {
			if !(math.Abs(float64(got-want[i])) <= 1e-5) {
				t.Fatalf("value %d is %v, want %v", i, got, want[i])
			}
		}
	}
}
