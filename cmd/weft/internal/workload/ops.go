package workload

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func init() {
	kinds["matmul"] = kind{"MxKxN", []string{"ta", "tb"}, matMul}
	kinds["linear"] = kind{"ROWSxINxOUT", []string{"unpacked", "f16", "bf16", "q8_0", "q4_0", "q5_0", "q4_k", "q5_k", "q6_k", "subnormal"}, linear}
	kinds["attention"] = kind{"HEADSxLENGTHxDEPTH", []string{"causal"}, attention}
	kinds["add"] = kind{"N", nil, add}
	kinds["softmax"] = kind{"ROWSxN", nil, softmax}
	kinds["layernorm"] = kind{"ROWSxN", nil, layerNorm}
}

// values reads a tensor for a reference. An error stays in the scope.
func (j *job) values(x tensor.Tensor) []float64 {
	values, _ := tensor.Read[float64](j.s, tensor.Cast(j.s, tensor.Cast(j.s, x, dtype.F32), dtype.F64))
	return values
}

// op makes f the step, and compares a sample of its result with a reference in float64.
func (j *job) op(f func(s tensor.Scope) tensor.Tensor, want func(i int) float64) error {
	j.step = func(s tensor.Scope) { f(s) }
	got := j.values(f(j.s))
	if err := j.s.Err(); err != nil {
		return err
	}
	for range 16 {
		i := rand.IntN(len(got))
		if w := want(i); !(math.Abs(got[i]-w) <= j.tolerance()*(1+math.Abs(w))) {
			return fmt.Errorf("element %d of the result is %v, not %v", i, got[i], w)
		}
	}
	return nil
}

func dot(a, b []float64, strideB int) (sum float64) {
	for i, v := range a {
		sum += v * b[i*strideB]
	}
	return sum
}

// matrix returns random values, scaled so that products stay near 1, stored by rows or by columns.
func (j *job) matrix(rows, columns, depth int, transposed bool) tensor.Tensor {
	if transposed {
		return tensor.Transpose(j.s, j.matrix(columns, rows, depth, false), 0, 1)
	}
	return tensor.Scale(j.s, tensor.Normal(j.s, rows, columns), math.Pow(float64(depth), -0.25))
}

// integers returns random ones from 0 up to a bound.
func integers(s tensor.Scope, dt dtype.DType, bound float64, shape ...int) tensor.Tensor {
	return tensor.Cast(s, tensor.Scale(s, tensor.Uniform(s, shape...), bound), dt)
}

// narrowed returns x in the job's precision, if that has 16 bits. A transposed matrix stays so.
func (j *job) narrowed(x tensor.Tensor) tensor.Tensor {
	if j.Precision != dtype.F16 && j.Precision != dtype.BF16 {
		return x
	}
	if j.arithmetic = j.Precision; !x.IsContiguous() {
		return tensor.Transpose(j.s, tensor.Cast(j.s, tensor.Transpose(j.s, x, 0, 1), j.Precision), 0, 1)
	}
	return tensor.Cast(j.s, x, j.Precision)
}

func matMul(j *job) error {
	m, k, n := j.sizes[0], j.sizes[1], j.sizes[2]
	j.operations, j.bytes = 2*m*k*n, 4*k*(m+n)
	a, b := j.narrowed(j.matrix(m, k, k, j.has("ta"))), j.narrowed(j.matrix(k, n, k, j.has("tb")))
	left, right := j.values(a), j.values(b)
	return j.op(func(s tensor.Scope) tensor.Tensor { return tensor.MatMul(s, a, b) },
		func(i int) float64 { return dot(left[i/n*k:][:k], right[i%n:], n) })
}

func linear(j *job) error {
	m, k, n := j.sizes[0], j.sizes[1], j.sizes[2]
	x, w, bias := j.narrowed(j.matrix(m, k, k, false)), j.narrowed(j.matrix(n, k, k, false)), tensor.Normal(j.s, n)
	if j.has("subnormal") {
		w = tensor.Scale(j.s, w, 1e-40)
	}
	for _, option := range j.options {
		if dt, err := dtype.Parse(option); err == nil && dt.IsCoded() {
			if w = j.blocks(dt, n, k); !j.has("unpacked") {
				j.arithmetic = dtype.I8
			}
		} else if err == nil {
			w = tensor.Cast(j.s, w, dt)
		}
	}
	left, right, shift := j.values(x), j.values(w), j.values(bias)
	j.operations, j.bytes = 2*m*k*n, 4*m*k+w.DType().Bytes(k*n)
	switch {
	case j.has("unpacked"):
	case j.Precision == dtype.BF16, j.Precision == dtype.I8:
		w, j.arithmetic = tensor.PackFor(j.s, w, j.Precision), j.Precision
	default:
		w = tensor.Pack(j.s, w)
	}
	return j.op(func(s tensor.Scope) tensor.Tensor { return nn.Linear(s, x, w, bias) },
		func(i int) float64 { return dot(left[i/n*k:][:k], right[i%n*k:], 1) + shift[i%n] })
}

// blocks returns random weights of a block format, of the order of 1/√k. They are
// drawn from a few blocks, since rounding takes far longer than multiplying.
func (j *job) blocks(dt dtype.DType, n, k int) tensor.Tensor {
	const few = 64
	values, err := tensor.Read[float32](j.s, j.matrix(few, dt.BlockLen(), k*k, false))
	if err != nil {
		return j.s.Failed()
	}
	pool, data := make([]byte, few*dt.Size()), []byte(nil)
	dt.Encode(pool, values)
	for range n * k / dt.BlockLen() {
		data = append(data, pool[rand.IntN(few)*dt.Size():][:dt.Size()]...)
	}
	return tensor.FromBytes(j.s, data, dt, n, k)
}

func attention(j *job) error {
	heads, length, depth := j.sizes[0], j.sizes[1], j.sizes[2]
	opts := nn.AttentionOptions{Causal: j.has("causal"), RoundWeights: j.Precision == dtype.BF16 || j.Precision == dtype.F16}
	if j.operations, j.bytes = 4*heads*length*length*depth, 12*heads*length*depth; opts.Causal {
		j.operations /= 2
	}
	random := func() tensor.Tensor { return j.narrowed(tensor.Normal(j.s, 1, heads, length, depth)) }
	q, k, v := random(), random(), random()
	queries, keys, values := j.values(q), j.values(k), j.values(v)
	return j.op(func(s tensor.Scope) tensor.Tensor { return nn.Attention(s, q, k, v, opts) }, func(i int) float64 {
		row, sum, total := i/depth, 0.0, 0.0
		for key := row / length * length; key/length == row/length && (key <= row || !opts.Causal); key++ {
			weight := math.Exp(dot(queries[row*depth:][:depth], keys[key*depth:], 1) / math.Sqrt(float64(depth)))
			sum, total = sum+weight*values[key*depth+i%depth], total+weight
		}
		return sum / total
	})
}

func add(j *job) error {
	n := j.sizes[0]
	j.operations, j.bytes = n, 8*n
	a, b := tensor.Normal(j.s, n), tensor.Normal(j.s, n)
	left, right := j.values(a), j.values(b)
	err := j.op(func(s tensor.Scope) tensor.Tensor { return tensor.Add(s, a, b) }, func(i int) float64 { return left[i] + right[i] })
	j.step = func(s tensor.Scope) { tensor.Add(s, a, b) } // a second call would show at small sizes
	return err
}

// rowOp prepares an op on each row of a random matrix.
func (j *job) rowOp(f func(s tensor.Scope, x tensor.Tensor) tensor.Tensor, want func(row []float64, i int) float64) error {
	rows, n := j.sizes[0], j.sizes[1]
	j.operations, j.bytes = rows*n, 4*rows*n
	x := tensor.Normal(j.s, rows, n)
	values := j.values(x)
	return j.op(func(s tensor.Scope) tensor.Tensor { return f(s, x) }, func(i int) float64 { return want(values[i/n*n:][:n], i%n) })
}

func softmax(j *job) error {
	return j.rowOp(func(s tensor.Scope, x tensor.Tensor) tensor.Tensor { return nn.Softmax(s, x, -1) }, func(row []float64, i int) float64 {
		total := 0.0
		for _, v := range row {
			total += math.Exp(v)
		}
		return math.Exp(row[i]) / total
	})
}

func layerNorm(j *job) error {
	const eps = 1e-5
	gamma, beta := tensor.Normal(j.s, j.sizes[1]), tensor.Normal(j.s, j.sizes[1])
	scale, shift := j.values(gamma), j.values(beta)
	return j.rowOp(func(s tensor.Scope, x tensor.Tensor) tensor.Tensor { return nn.LayerNorm(s, x, gamma, beta, eps) }, func(row []float64, i int) float64 {
		n := float64(len(row))
		mean := dot(row, []float64{1}, 0) / n
		return (row[i]-mean)/math.Sqrt(dot(row, row, 1)/n-mean*mean+eps)*scale[i] + shift[i]
	})
}
