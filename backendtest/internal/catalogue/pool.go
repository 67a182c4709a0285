package catalogue

import (
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

var poolCases = []Case{
	{Name: "max pool 2d", Call: func(s S, x T) (T, T) {
		return nn.MaxPoolWithIndices(s, x, nn.PoolOptions{Kernel: []int{3}, Stride: []int{2}, Padding: []int{1}})
	}},
	{Name: "max pool 2d: dilated, rounding up", Call: func(s S, x T) T {
		return nn.MaxPool(s, x, nn.PoolOptions{Kernel: []int{2}, Stride: []int{3}, Padding: []int{1}, Dilation: []int{2}, Ceil: true})
	}},
	{Name: "max pool 2d: ties", Kinked: true, Call: func(s S, x T) T {
		return nn.MaxPool(s, x, nn.PoolOptions{Kernel: []int{2}, Stride: []int{1}})
	}},
	{Name: "average pool 2x", Call: func(s S, x T) T { return nn.AvgPool(s, x, nn.PoolOptions{Kernel: []int{2}}) }},
	{Name: "adaptive average pool 2d", Call: func(s S, x T) T { return nn.AdaptiveAvgPool(s, x, 3, 5) }},
	{Name: "adaptive average pool 2d: to one", Call: func(s S, x T) T { return nn.AdaptiveAvgPool(s, x, 1) }},
	{Name: "masked mean pool", Call: func(s S, x, m T) T {
		return tensor.Div(s, tensor.MatMul(s, m, x), tensor.Maximum(s, tensor.Sum(s, m), tensor.Ones(s, m.DType())))
	}},
	{Name: "average pool 2d", Call: func(s S, x T) T {
		return nn.AvgPool(s, x, nn.PoolOptions{Kernel: []int{3, 2}, Stride: []int{2}, Padding: []int{1}})
	}},
	{Name: "average pool 2d: rounding up", Call: func(s S, x T) T {
		return nn.AvgPool(s, x, nn.PoolOptions{Kernel: []int{3}, Stride: []int{2}, Padding: []int{1}, Ceil: true})
	}},
	{Name: "average pool 2d: without padding", Call: func(s S, x T) T {
		return nn.AvgPool(s, x, nn.PoolOptions{Kernel: []int{3}, Stride: []int{2}, Padding: []int{1}, ExcludePadding: true})
	}},
}
