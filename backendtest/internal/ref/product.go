package ref

// row returns the run along the last axis at the given leading coordinates, with broadcasting.
func (a Array) row(at ...int) []float64 {
	last := len(a.Shape) - 1
	return a.Data[a.Reshape(a.Shape[:last]...).offset(at)*a.Shape[last]:][:a.Shape[last]]
}

// MatMul multiplies [..., M, K] by [..., K, N], broadcasting the leading axes.
// A vector is a row on the left and a column on the right.
func MatMul(a, b Array) Array {
	if len(b.Shape) == 1 {
		return Reduce(MatMul(a, b.Reshape(b.Shape[0], 1)), Sum, -1)
	}
	if len(a.Shape) == 1 {
		return Reduce(MatMul(a.Reshape(1, a.Shape[0]), b), Sum, -2)
	}
	batch := broadcast(a.Shape[:len(a.Shape)-2], b.Shape[:len(b.Shape)-2])
	columns, last := b.Transpose(-1, -2), len(batch)
	return Generate(a.DType, append(batch, a.Dim(-2), b.Dim(-1)), func(at []int) float64 {
		return Dot(a.row(at[:last+1]...), columns.row(with(at[:last+1], last, at[last+1])...))
	})
}

// Linear is x wᵀ plus an optional bias.
func Linear(x, w, bias Array) Array {
	y := MatMul(x, w.Transpose(0, 1))
	if bias.Present() {
		y = Map(Sum, bias, y)
	}
	return y
}

// Dot is the inner product of two runs of one length.
func Dot(a, b []float64) (sum float64) {
	for i, v := range a {
		sum += v * b[i]
	}
	return sum
}
