package vector

// hoistedConstants is how many constants AVX-512 keeps in registers. Others,
// and all of AVX2's, are loaded where they are used.
const hoistedConstants = 16

func (x *x86) Const(v float64) Vec  { return x.repeated(x.element.pattern(v)) }
func (x *x86) Bits(bits uint32) Vec { return x.repeated(twice(bits)) }

func (x *x86) repeated(bits uint64) Vec {
	if v, ok := x.constants[bits]; ok {
		return v
	}
	if !x.wide || len(x.constants) >= hoistedConstants {
		return x.loadConstant(bits)
	}
	x.hoist(func() { x.constants[bits] = x.loadConstant(bits) })
	return x.constants[bits]
}

func (x *x86) loadConstant(bits uint64) Vec {
	return x.vector("VBROADCASTSS", x.constant([]uint32{uint32(bits), uint32(bits >> 32)}[:x.element.Size()/4]...))
}

// keep gives a constant a register from the start of the function, even with AVX2.
func (x *x86) keep(bits uint32) {
	if _, ok := x.constants[twice(bits)]; !ok {
		x.hoist(func() { x.constants[twice(bits)] = x.loadConstant(twice(bits)) })
	}
}

func (x *x86) Zero() Vec {
	v := Vec(x.fresh(vectors))
	x.emit("VXORPS", v, v, v)
	return v
}

func (x *x86) Set(dst, src Vec)         { x.move("VMOVAPS", src, dst) }
func (x *x86) Accumulate(sum, a, b Vec) { x.emit("VFMADD231PS", b, a, sum) }

func (x *x86) MulAdd(a, b, c Vec) Vec {
	result := Vec(x.fresh(vectors))
	x.Set(result, a)
	x.emit("VFMADD213PS", c, b, result)
	return result
}

func (x *x86) Add(a, b Vec) Vec            { return x.vector("VADDPS", b, a) }
func (x *x86) Sub(a, b Vec) Vec            { return x.vector("VSUBPS", b, a) }
func (x *x86) Div(a, b Vec) Vec            { return x.vector("VDIVPS", b, a) }
func (x *x86) Sqrt(a Vec) Vec              { return x.vector("VSQRTPS", a) }
func (x *x86) Min(a, b Vec) Vec            { return x.extreme("VMINPS", a, b) }
func (x *x86) Max(a, b Vec) Vec            { return x.extreme("VMAXPS", a, b) }
func (x *x86) And(a, b Vec) Vec            { return x.vector("VANDPS", b, a) }
func (x *x86) Or(a, b Vec) Vec             { return x.vector("VORPS", b, a) }
func (x *x86) Xor(a, b Vec) Vec            { return x.vector("VXORPS", b, a) }
func (x *x86) AddInts(a, b Vec) Vec        { return x.vector("VPADDD", b, a) }
func (x *x86) SubInts(a, b Vec) Vec        { return x.vector("VPSUBD", b, a) }
func (x *x86) ShiftLeft(a Vec, n int) Vec  { return x.vector("VPSLLD", n, a) }
func (x *x86) ShiftRight(a Vec, n int) Vec { return x.vector("VPSRAD", n, a) }
func (x *x86) ToInt(a Vec) Vec             { return x.vector("VCVTPS2DQ", a) }
func (x *x86) ToFloat(a Vec) Vec           { return x.vector("VCVTDQ2PS", a) }

func (x *x86) Mul(a, b Vec) Vec {
	if x.element != Int64 {
		return x.vector("VMULPS", b, a)
	}
	low := func(a, b Vec) Vec { return x.vector("VPMULUDQ", b, a) }
	crossed := x.Add(low(x.ShiftRight(a, 32), b), low(a, x.ShiftRight(b, 32)))
	return x.Add(low(a, b), x.ShiftLeft(crossed, 32))
}

func (x *x86) extreme(mnemonic string, a, b Vec) Vec {
	if x.element == Int64 && !x.wide {
		return extremeOfInts(x, a, b, mnemonic == "VMINPS")
	}
	return x.vector(mnemonic, b, a)
}

func (x *x86) Round(a Vec, to Rounding) Vec {
	const quietly = 8
	return x.vector(x.choose("VRNDSCALEPS", "VROUNDPS"), int(to)|quietly, a)
}

func (x *x86) Scale(a, n Vec) Vec {
	if x.wide {
		return x.vector("VSCALEFPS", n, a)
	}
	return scaleInSteps(x, a, n)
}

var predicates = [...]int{Equal: 0x00, NotEqual: 0x04, Less: 0x11, LessOrEqual: 0x12, Unordered: 0x03}

func (x *x86) Compare(a Vec, test Test, b Vec) Cond {
	if x.element == Int64 {
		return x.compareInts(a, test, b)
	}
	c := Cond(x.fresh(vectors))
	if x.wide {
		c.class = masks
	}
	x.emit("VCMPPS", predicates[test], b, a, c)
	return c
}

func (x *x86) Select(c Cond, yes, no Vec) Vec {
	if x.wide {
		return x.vector("VBLENDMPS", yes, no, c)
	}
	return x.vector("VBLENDVPS", c, yes, no)
}

// foldQuads combines the groups of four lanes, into each of them.
func (x *x86) foldQuads(v Vec, combine func(a, b Vec) Vec) Vec {
	if !x.wide {
		return combine(v, x.vector("VPERM2F128", 1, v, v))
	}
	v = combine(v, x.vector("VSHUFF32X4", 0b01001110, v, v))
	return combine(v, x.vector("VSHUFF32X4", 0b10110001, v, v))
}

func (x *x86) Fold(v Vec, combine func(a, b Vec) Vec) Vec {
	v = x.foldQuads(v, combine)
	v = combine(v, x.vector("VPERMILPS", 0b01001110, v))
	if x.element != Float32 {
		return v
	}
	return combine(v, x.SwapPairs(v))
}

func (x *x86) SwapPairs(v Vec) Vec { return x.vector("VPERMILPS", 0b10110001, v) }

// zip interleaves the singles (PS) or pairs (PD) of a and b, within groups of four lanes.
func (x *x86) zip(width string, a, b Vec) (low, high Vec) {
	return x.vector("VUNPCKL"+width, b, a), x.vector("VUNPCKH"+width, b, a)
}

func (x *x86) StoreSums(to Mem, v [4]Vec) {
	left, right := x.Add(x.zip("PS", v[0], v[1])), x.Add(x.zip("PS", v[2], v[3]))
	x.emit("VMOVUPS", part{x.foldQuads(x.Add(x.zip("PD", left, right)), x.Add), "X"}, to)
}

func (x *x86) Transpose(rows []Vec) []Vec {
	v := make([]Vec, len(rows))
	// First each 4 by 4 block where it lies, then the blocks themselves.
	for i := 0; i < len(v); i += 4 {
		low01, high01 := x.zip("PS", rows[i], rows[i+1])
		low23, high23 := x.zip("PS", rows[i+2], rows[i+3])
		v[i], v[i+1] = x.zip("PD", low01, low23)
		v[i+2], v[i+3] = x.zip("PD", high01, high23)
	}
	deal := func(a, b Vec) (even, odd Vec) {
		if x.wide {
			return x.vector("VSHUFF32X4", 0b10001000, b, a), x.vector("VSHUFF32X4", 0b11011101, b, a)
		}
		return x.vector("VPERM2F128", 0x20, b, a), x.vector("VPERM2F128", 0x31, b, a)
	}
	for gap := 4; gap < len(v); gap *= 2 {
		for i := range v {
			if i&gap == 0 {
				v[i], v[i+gap] = deal(v[i], v[i+gap])
			}
		}
	}
	return v
}
