package main

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

func fourierKernels(t Target) (kernels []kernel) {
	radices := []int{2, 3, 4, 5, 7, 11, 13}
	if fitsRegisters(8, t.Registers()) {
		radices = append(radices, 8)
	}
	for _, radix := range radices {
		for _, kind := range []string{"Inner", "Final"} {
			kernels = append(kernels, kernel{
				name: fmt.Sprint("fourier", kind, radix), slot: fmt.Sprintf("F32.Fourier.%s[%d]", kind, radix),
				signature: "dst, src, twiddles *float32, groups, run, lanes, hop, plane, span, leg int, ahead uintptr",
				describe:  func(m Machine, _ int) { butterflies(m, radix, t.Registers(), kind == "Inner") },
			})
		}
	}
	return append(kernels, kernel{
		name: "fourierUntangle", slot: "F32.Fourier.Untangle", describe: untangle,
		signature: "dst, src, twiddles *float32, pairs, width, plane, pitch, back, last int",
	}, kernel{name: "fourierTwist", slot: "F32.Fourier.Twist", describe: twist, signature: "x, factors *float32, points, width, plane, pitch int"})
}

// fitsRegisters reports whether a butterfly can hold all its values at once.
func fitsRegisters(radix, registers int) bool { return 3*radix <= registers }

// A phasor is a vector of complex numbers.
type phasor struct{ re, im Vec }

// phasors computes on them, and knows how far apart their parts lie.
type phasors struct {
	access
	plane Int
}

func (p phasors) get(at Int) phasor { return phasor{p.load(at.At(0)), p.load(at.At(0).Plus(p.plane))} }

func (p phasors) put(at Int, z phasor) {
	p.store(at.At(0), z.re)
	p.store(at.At(0).Plus(p.plane), z.im)
}

// cross returns a + b and a - b.
func (p phasors) cross(a, b phasor) (sum, difference phasor) {
	sum.re, difference.re = p.Add(a.re, b.re), p.Sub(a.re, b.re)
	sum.im, difference.im = p.Add(a.im, b.im), p.Sub(a.im, b.im)
	return sum, difference
}

// crossTurned returns a - i b and a + i b.
func (p phasors) crossTurned(a, b phasor) (less, more phasor) {
	less.re, more.re = p.Add(a.re, b.im), p.Sub(a.re, b.im)
	less.im, more.im = p.Sub(a.im, b.re), p.Add(a.im, b.re)
	return less, more
}

// twiddle multiplies every lane of z by the complex number at an address.
func (p phasors) twiddle(z phasor, by Int, index int) phasor {
	re, im := p.Broadcast(by.At(8*index)), p.Broadcast(by.At(8*index+4))
	return phasor{p.Sub(p.Mul(z.re, re), p.Mul(z.im, im)), p.MulAdd(z.re, im, p.Mul(z.im, re))}
}

// dft transforms the values, whose number is a small power of two or odd.
func (p phasors) dft(v []phasor) []phasor {
	y := make([]phasor, len(v))
	switch len(v) {
	case 2:
		y[0], y[1] = p.cross(v[0], v[1])
	case 4:
		evenSum, evenDifference := p.cross(v[0], v[2])
		oddSum, oddDifference := p.cross(v[1], v[3])
		y[0], y[2] = p.cross(evenSum, oddSum)
		y[1], y[3] = p.crossTurned(evenDifference, oddDifference)
	case 8:
		even, odd := p.dft([]phasor{v[0], v[2], v[4], v[6]}), p.dft([]phasor{v[1], v[3], v[5], v[7]})
		eighth := func(z phasor) phasor { // z exp(-πi/4)
			return phasor{p.Mul(p.Add(z.re, z.im), p.Const(math.Sqrt2/2)), p.Mul(p.Sub(z.im, z.re), p.Const(math.Sqrt2/2))}
		}
		y[0], y[4] = p.cross(even[0], odd[0])
		y[1], y[5] = p.cross(even[1], eighth(odd[1]))
		y[2], y[6] = p.crossTurned(even[2], odd[2])
		y[3], y[7] = p.crossTurned(even[3], eighth(odd[3]))
	default:
		p.oddDFT(y, v)
	}
	return y
}

// oddDFT pairs each value with its mirror image, which leaves only real factors.
func (p phasors) oddDFT(y, v []phasor) {
	radix, half := len(v), len(v)/2
	sums, differences, even := make([]phasor, half+1), make([]phasor, half+1), make([]phasor, half+1)
	for k := 1; k <= half; k++ {
		sums[k], differences[k] = p.cross(v[k], v[radix-k])
	}
	angle := func(j, k int) float64 { return 2 * math.Pi * float64(j*k) / float64(radix) }
	// One part at a time, so that each lets go of its registers before the next begins.
	for _, part := range []func(*phasor) *Vec{func(z *phasor) *Vec { return &z.re }, func(z *phasor) *Vec { return &z.im }} {
		for j := range even {
			total := *part(&v[0])
			for k := 1; k <= half; k++ {
				total = plus(p, total, math.Cos(angle(j, k)), *part(&sums[k]))
			}
			*part(&even[j]) = total
		}
	}
	y[0] = even[0]
	for j := 1; j <= half; j++ {
		first := p.Const(math.Sin(angle(j, 1)))
		odd := phasor{p.Mul(differences[1].re, first), p.Mul(differences[1].im, first)}
		for k := 2; k <= half; k++ {
			sin := math.Sin(angle(j, k))
			odd = phasor{plus(p, odd.re, sin, differences[k].re), plus(p, odd.im, sin, differences[k].im)}
		}
		y[j], y[radix-j] = p.crossTurned(even[j], odd)
	}
}

// someOfOddDFT returns results lo to hi, which are in the first half, and their mirror images.
// It holds only their sums, and one value at a time.
func (p phasors) someOfOddDFT(values iter.Seq2[int, phasor], radix, lo, hi int) map[int]phasor {
	even, odd := make([]phasor, hi), make([]phasor, hi)
	add := func(total phasor, factor float64, z phasor) phasor {
		return phasor{plus(p, total.re, factor, z.re), plus(p, total.im, factor, z.im)}
	}
	for k, z := range values {
		for j := lo; j < hi; j++ {
			sin, cos := math.Sincos(2 * math.Pi * float64(j*k%radix) / float64(radix))
			if k == 0 {
				even[j] = z
				continue
			}
			if even[j] = add(even[j], cos, z); j > 0 && k == 1 {
				odd[j] = phasor{p.Mul(z.re, p.Const(sin)), p.Mul(z.im, p.Const(sin))}
			} else if j > 0 {
				odd[j] = add(odd[j], sin, z)
			}
		}
	}
	y := map[int]phasor{}
	for j := lo; j < hi; j++ {
		if y[j] = even[j]; j > 0 {
			y[j], y[radix-j] = p.crossTurned(even[j], odd[j])
		}
	}
	return y
}

// transform stores the results of a butterfly. If the registers cannot hold its values, it reads them again for each few results.
func (p phasors) transform(values iter.Seq2[int, phasor], radix, registers int, store func(results map[int]phasor)) {
	if fitsRegisters(radix, registers) {
		var all []phasor
		for _, z := range values {
			all = append(all, z)
		}
		store(maps.Collect(slices.All(p.dft(all))))
		return
	}
	// Two mirrored pairs are eight sums: enough to keep the multipliers busy, and few enough for any target.
	for lo, hi := 0, 1; hi <= radix/2; lo = hi {
		hi = min(hi+2, radix/2+1)
		store(p.someOfOddDFT(values, radix, lo, hi))
	}
}

func butterflies(m Machine, radix, registers int, twiddled bool) {
	dstGroup, srcGroup, twiddles := m.Arg("dst"), m.Arg("src"), m.Arg("twiddles")
	hop, plane, span, leg, ahead := m.Arg("hop"), m.Arg("plane"), m.Arg("span"), m.Arg("leg"), m.Arg("ahead")
	finish := func(p phasors, y phasor, k int) phasor {
		if !twiddled {
			scale := m.Broadcast(twiddles.At(0))
			return phasor{m.Mul(y.re, scale), m.Mul(y.im, scale)}
		} else if k > 0 {
			return p.twiddle(y, twiddles, k-1)
		}
		return y
	}
	m.While(m.Arg("groups"), 1, func() {
		dst, src := m.Copy(dstGroup), m.Copy(srcGroup)
		eachVector(m, m.Arg("run"), func(a access) {
			p := phasors{a, plane}
			values := func(yield func(int, phasor) bool) {
				for k, at := 0, m.Copy(src); k < radix && yield(k, p.get(at)); k++ {
					m.AdvanceBy(at, leg)
				}
			}
			p.transform(values, radix, registers, func(results map[int]phasor) {
				at := m.Copy(dst)
				for k := range radix {
					if y, ok := results[k]; ok {
						p.put(at, finish(p, y, k))
					}
					m.AdvanceBy(at, span)
				}
			})
			for line := 0; line < radix*m.Width(); line += cacheLine {
				m.Prefetch(ahead.At(line))
			}
			m.Advance(ahead, radix*m.Width())
			m.AdvanceBy(src, hop)
			m.AdvanceBy(dst, hop)
		})
		m.Advance(twiddles, 8*(radix-1))
		m.AdvanceBy(srcGroup, span)
		for range radix {
			m.AdvanceBy(dstGroup, span)
		}
	})
	m.Return()
}

func untangle(m Machine, _ int) {
	dstLow, dstHigh, srcLow, srcHigh := m.Arg("dst"), m.Arg("dst"), m.Arg("src"), m.Arg("src")
	twiddles, plane, pitch, back := m.Arg("twiddles"), m.Arg("plane"), m.Arg("pitch"), m.Arg("back")
	m.AdvanceBy(dstHigh, m.Arg("last"))
	m.AdvanceBy(srcHigh, m.Arg("last"))
	m.While(m.Arg("pairs"), 1, func() {
		eachVector(m, m.Arg("width"), func(a access) {
			p := phasors{a, plane}
			sum, difference := p.cross(p.get(srcLow), p.get(srcHigh))
			even := phasor{m.Mul(sum.re, m.Const(0.5)), m.Mul(difference.im, m.Const(0.5))}
			odd := p.twiddle(phasor{difference.re, sum.im}, twiddles, 0)
			p.put(dstHigh, phasor{m.Sub(even.re, odd.re), m.Sub(odd.im, even.im)})
			p.put(dstLow, phasor{m.Add(even.re, odd.re), m.Add(even.im, odd.im)})
		})
		m.Advance(twiddles, 8)
		m.AdvanceBy(srcLow, pitch)
		m.AdvanceBy(dstLow, pitch)
		m.AdvanceBy(srcHigh, back)
		m.AdvanceBy(dstHigh, back)
	})
	m.Return()
}

func twist(m Machine, _ int) {
	x, factors, plane, pitch := m.Arg("x"), m.Arg("factors"), m.Arg("plane"), m.Arg("pitch")
	m.While(m.Arg("points"), 1, func() {
		eachVector(m, m.Arg("width"), func(a access) {
			p := phasors{a, plane}
			p.put(x, p.twiddle(p.get(x), factors, 0))
		})
		m.Advance(factors, 8)
		m.AdvanceBy(x, pitch)
	})
	m.Return()
}
