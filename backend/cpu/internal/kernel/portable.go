package kernel

import (
	"math"
	"unsafe"

	"github.com/weft/weft/formula"
)

func portable[T Number]() Set[T] {
	set := Set[T]{
		Lanes: portableLanes, Rows: portableRows, Vectors: 1, DotRows: 1,
		Sum: sum[T], Prod: prod[T], Max: greatest[T], Min: least[T], Find: find[T],
		ExpSum: expSum[T], Normalise: normalise[T], NormSums: normSums[T], NormSlope: normSlope[T],
		Turns: portableTurns[T](), Band: portableBand[T](),
	}
	for op := formula.OpNeg; op < formula.NumOps; op++ {
		set.Map[op] = portableMap[T](op)
	}
	for format := range formats {
		for rows := range portableRows {
			set.Tiles[format][rows][0] = portableTile[T](format, rows+1)
		}
		set.Dots[format][0] = portableDot[T](format)
	}
	for kind := range windowKinds {
		for rows := range portableRows {
			set.Windows[kind][rows][0] = portableWindow[T](kind, rows+1)
		}
	}
	for rows := range portableRows {
		set.Edges[rows][0] = portableEdge[T](rows + 1)
	}
	set.Weigh, set.Settle, set.Unweigh = weigh[T], settle[T], unweigh[T]
	set.Blend, set.AddPlaces = blend[T], addPlaces[T]
	set.Route, set.Fourier = route[T], portableFourier[T]()
	return set
}

func sum[T Number](x *T, n int) T {
	values := unsafe.Slice(x, n)
	if n > 128 {
		return sum(x, n/2) + sum(&values[n/2], n-n/2)
	}
	var a, b, c, d T
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d = a+values[0], b+values[1], c+values[2], d+values[3]
	}
	for _, v := range values {
		a += v
	}
	return (a + b) + (c + d)
}

func prod[T Number](x *T, n int) T {
	product := T(1)
	for _, v := range unsafe.Slice(x, n) {
		product *= v
	}
	return product
}

func isNaN[T Number](v T) bool { return math.IsNaN(float64(v)) }

func greatest[T Number](x *T, n int) T {
	best := *x
	for _, v := range unsafe.Slice(x, n) {
		if v > best || isNaN(v) {
			best = v
		}
	}
	return best
}

func least[T Number](x *T, n int) T {
	best := *x
	for _, v := range unsafe.Slice(x, n) {
		if v < best || isNaN(v) {
			best = v
		}
	}
	return best
}

func find[T Number](x *T, n int, want T) int {
	for i, v := range unsafe.Slice(x, n) {
		if v == want || isNaN(v) {
			return i
		}
	}
	return n
}

func expSum[T Number](dst, x *T, n int, shift T) T {
	out := unsafe.Slice(dst, n)
	var total float64
	for i, v := range unsafe.Slice(x, n) {
		e := math.Exp(float64(v - shift))
		out[i] = T(e)
		total += e
	}
	return T(total)
}

func normalise[T Number](dst, x, gamma, beta *T, n int, splats Splats, centre, scale T) {
	out := unsafe.Slice(dst, n)
	g, b := operandOf(gamma, splats), operandOf(beta, splats>>1)
	for i, v := range unsafe.Slice(x, n) {
		out[i] = (v-centre)*scale*g.at(i) + b.at(i)
	}
}

func normSums[T Number](sums, dgamma, dbeta, x, grad, gamma *T, n int, splats Splats, centre, scale T) {
	toGamma, toBeta, values, factors := unsafe.Slice(dgamma, n), unsafe.Slice(dbeta, n), unsafe.Slice(x, n), operandOf(gamma, splats)
	var sum, products float64
	for i, g := range unsafe.Slice(grad, n) {
		product := g * (values[i] - centre) * scale
		toGamma[i], toBeta[i] = toGamma[i]+product, toBeta[i]+g
		sum, products = sum+float64(g*factors.at(i)), products+float64(product*factors.at(i))
	}
	*(*[2]T)(unsafe.Pointer(sums)) = [2]T{T(sum), T(products)}
}

func normSlope[T Number](dst, x, grad, gamma *T, n int, splats Splats, centre, scale, shift, slope T) {
	out, values, factors := unsafe.Slice(dst, n), unsafe.Slice(x, n), operandOf(gamma, splats)
	for i, g := range unsafe.Slice(grad, n) {
		out[i] = (g*factors.at(i) + shift + (values[i]-centre)*scale*slope) * scale
	}
}
