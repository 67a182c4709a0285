package nn_test

import (
	"math"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func TestMisuseOfNetworkOpsNamesTheRule(t *testing.T) {
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	defer s.Close()
	var none tensor.Tensor
	f := func(shape ...int) tensor.Tensor { return tensor.Ones(s, dtype.F32, shape...) }
	half := func(shape ...int) tensor.Tensor { return tensor.Ones(s, dtype.BF16, shape...) }
	ints := func(v ...int) tensor.Tensor { return tensor.From(s, v) }
	entropy, training := nn.CrossEntropyOptions{}, nn.BatchNormOptions{Training: true}
	shape, kind, argument := tensor.ErrShape, tensor.ErrDType, tensor.ErrArgument
	for _, c := range []struct {
		op, rule string
		want     error
		call     func()
	}{
		{"MSELoss", "one shape", shape, func() { nn.MSELoss(s, f(3, 1), f(3), nn.MSEOptions{}) }},
		{"MSELoss", "reduction 7", argument, func() { nn.MSELoss(s, f(3), f(3), nn.MSEOptions{Reduction: 7}) }},
		{"BCEWithLogits", "one floating dtype", kind, func() { nn.BCEWithLogits(s, f(1), ints(1), nn.BCEOptions{}) }},
		{"BCEWithLogits", "positive weight", argument, func() { nn.BCEWithLogits(s, f(1), f(1), nn.BCEOptions{PosWeight: -1}) }},
		{"LogSoftmax", "no axis 1 in []", shape, func() { nn.LogSoftmax(s, f(), 1) }},
		{"CrossEntropy", "no axis", shape, func() { nn.CrossEntropy(s, f(), ints(0), entropy) }},
		{"CrossEntropy", "without axis 1", shape, func() { nn.CrossEntropy(s, f(2, 3), ints(0, 1, 2), entropy) }},
		{"CrossEntropy", "3, along an axis of size 3", tensor.ErrIndex, func() { nn.CrossEntropy(s, f(2, 3), ints(0, 3), entropy) }},
		{"CrossEntropy", "-1, along an axis of size 3", tensor.ErrIndex, func() { nn.CrossEntropy(s, f(2, 3), ints(0, -1), entropy) }},
		{"CrossEntropy", "index to ignore", argument, func() { nn.CrossEntropy(s, f(3), f(3), nn.CrossEntropyOptions{IgnoreIndex: new(0)}) }},
		{"CrossEntropy", "must be bool", kind, func() { nn.CrossEntropy(s, f(3), f(3), nn.CrossEntropyOptions{Mask: f(3)}) }},
		{"Dropout", "from 0 to 1", argument, func() { nn.Dropout(s, f(3), math.NaN()) }},
		{"GroupNorm", "4 equal groups", argument, func() { nn.GroupNorm(s, f(2, 6), none, none, 4, 1e-5) }},
		{"GroupNorm", "each channel", shape, func() { nn.GroupNorm(s, f(2, 6), f(2), none, 2, 1e-5) }},
		{"BatchNorm", "running mean", argument, func() { nn.BatchNorm(s, f(2, 3), none, none, none, none, nn.BatchNormOptions{}) }},
		{"BatchNorm", "more than one value", shape, func() { nn.BatchNorm(s, f(1, 3), f(3), f(3), none, none, training) }},
		{"BatchNorm", "[N C ...]", shape, func() { nn.BatchNorm(s, f(3), none, none, none, none, training) }},
		{"LSTM", "do not match", shape, func() { nn.LSTM(s, f(2, 1, 3), f(8, 4), f(8, 2), nn.LSTMOptions{}) }},
		{"LSTM", "[B H]", shape, func() { nn.LSTM(s, f(2, 1, 3), f(8, 3), f(8, 2), nn.LSTMOptions{H0: f(2)}) }},
		{"LSTM", "several results", tensor.ErrDestination, func() { nn.LSTM(s.Into(f(2, 1, 2)), f(2, 1, 3), f(8, 3), f(8, 2), nn.LSTMOptions{}) }},
		{"GatedDeltaRule", "must be f32", kind, func() {
			nn.GatedDeltaRule(s, half(1, 2, 3), half(1, 2, 3), half(1, 2, 4), half(1, 2), half(1, 2), f(1), half(1, 4, 3))
		}},
		{"GatedDeltaRule", "[... H Dv Dk]", shape, func() { nn.GatedDeltaRule(s, f(1, 2, 3), f(1, 2, 3), f(1, 2, 4), f(1, 2), f(1, 2), f(1), f(1, 3, 4)) }},
		{"RoPE", "2P from 2 to D", shape, func() { nn.RoPE(s, f(2, 4), f(2, 4), f(2, 4), nn.RoPEOptions{}) }},
		{"RoPE", "does not broadcast", shape, func() { nn.RoPE(s, f(2, 4), f(3, 2), f(3, 2), nn.RoPEOptions{}) }},
		{"RoPETables", "must be even", argument, func() { nn.RoPETables(s, ints(0), 3, nn.RoPETablesOptions{}) }},
		{"RoPETables", "not bf16", kind, func() { nn.RoPETables(s, half(1), 2, nn.RoPETablesOptions{}) }},
		{"RoPETables", "2 frequencies", argument, func() { nn.RoPETables(s, ints(0), 4, nn.RoPETablesOptions{Frequencies: []float64{1}}) }},
		{"SplitHeads", "4 heads", shape, func() { nn.SplitHeads(s, f(2, 6), 4) }},
		{"MergeHeads", "[... heads L D]", shape, func() { nn.MergeHeads(s, f(2, 6)) }},
		{"AttentionWeights", "do not match", shape, func() { nn.AttentionWeights(s, f(2, 3), f(2, 4), nn.AttentionOptions{}) }},
		{"AttentionMoments", "height width", shape, func() { nn.AttentionMoments(s, f(4, 3)) }},
		{"RelativePositionBias", "do not match", shape, func() { nn.RelativePositionBias(s, f(5, 2), f(3, 2), f(3, 2)) }},
		{"VectorQuantize", "not empty", shape, func() { nn.VectorQuantize(s, f(2), f(0, 2)) }},
		{"FiniteScalarQuantize", "levels", argument, func() { nn.FiniteScalarQuantize(s, f(2), []int{3, 1}) }},
	} {
		c.call()
		expect.Error(t, s.Sync(), c.want, "nn."+c.op+":", c.rule)
		s.Reset()
	}
}
