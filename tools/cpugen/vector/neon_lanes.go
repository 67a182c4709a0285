package vector

func (n *neon) repeated(bits uint64) Vec {
	low, high := uint32(bits), uint32(bits>>32)
	return n.constant([4]uint32{low, high, low, high})
}

func (n *neon) Const(v float64) Vec  { return n.repeated(n.element.pattern(v)) }
func (n *neon) Bits(bits uint32) Vec { return n.repeated(twice(bits)) }
func (n *neon) Zero() Vec            { return n.vector("movi") }

func (n *neon) Set(dst, src Vec)         { n.move("mov", src, dst) }
func (n *neon) Accumulate(sum, a, b Vec) { n.emit("fmla", a, b, sum) }

// onCopy emits an instruction that changes a register, for a copy of v.
func (n *neon) onCopy(v Vec, mnemonic string, a, b Vec) Vec {
	result := Vec(n.fresh(vectors))
	n.Set(result, v)
	n.emit(mnemonic, a, b, result)
	return result
}

func (n *neon) MulAdd(a, b, c Vec) Vec { return n.onCopy(c, "fmla", a, b) }

func (n *neon) Add(a, b Vec) Vec     { return n.vector("fadd", a, b) }
func (n *neon) Sub(a, b Vec) Vec     { return n.vector("fsub", a, b) }
func (n *neon) Div(a, b Vec) Vec     { return n.vector("fdiv", a, b) }
func (n *neon) Sqrt(a Vec) Vec       { return n.vector("fsqrt", a) }
func (n *neon) Min(a, b Vec) Vec     { return n.extreme("fmin", a, b) }
func (n *neon) Max(a, b Vec) Vec     { return n.extreme("fmax", a, b) }
func (n *neon) And(a, b Vec) Vec     { return n.vector("and", a, b) }
func (n *neon) Or(a, b Vec) Vec      { return n.vector("orr", a, b) }
func (n *neon) Xor(a, b Vec) Vec     { return n.vector("eor", a, b) }
func (n *neon) AddInts(a, b Vec) Vec { return n.vector("add", a, b) }
func (n *neon) SubInts(a, b Vec) Vec { return n.vector("sub", a, b) }
func (n *neon) MulInts(a, b Vec) Vec { return n.vector("mul", a, b) }
func (n *neon) MaxInts(a, b Vec) Vec { return n.vector("smax", a, b) }
func (n *neon) ToInt(a Vec) Vec      { return n.vector("fcvtns", a) }
func (n *neon) ToFloat(a Vec) Vec    { return n.vector("scvtf", a) }
func (n *neon) Scale(a, by Vec) Vec  { return scaleInSteps(n, a, by) }

func (n *neon) Mul(a, b Vec) Vec {
	if n.element != Int64 {
		return n.vector("fmul", a, b)
	}
	crossed := n.MulInts(a, n.SwapPairs(b))
	low := n.vector("umull", n.vector("uzp1", a, a), n.vector("uzp1", b, b))
	return n.Add(low, n.ShiftLeft(n.Add(crossed, n.SwapPairs(crossed)), 32))
}

func (n *neon) extreme(mnemonic string, a, b Vec) Vec {
	if n.element == Int64 {
		return extremeOfInts(n, a, b, mnemonic == "fmin")
	}
	return n.vector(mnemonic, a, b)
}

func (n *neon) ShiftLeft(a Vec, bits int) Vec { return n.vector("shl", a, bits) }

func (n *neon) ShiftRight(a Vec, bits int) Vec {
	if bits == 0 { // which has no encoding
		return n.ShiftLeft(a, 0)
	}
	return n.vector("sshr", a, bits)
}

func (n *neon) Round(a Vec, to Rounding) Vec {
	return n.vector([]string{Nearest: "frintn", Down: "frintm", Up: "frintp", TowardZero: "frintz"}[to], a)
}

func (n *neon) Compare(a Vec, test Test, b Vec) Cond {
	var lanes Vec
	switch {
	case test == Less:
		lanes = n.vector("fcmgt", b, a)
	case test == LessOrEqual:
		lanes = n.vector("fcmge", b, a)
	case test == Unordered && a != b:
		lanes = n.And(n.vector("fcmeq", a, a), n.vector("fcmeq", b, b))
	default:
		lanes = n.vector("fcmeq", a, b)
	}
	n.inverted[Cond(lanes)] = test == NotEqual || test == Unordered
	return Cond(lanes)
}

func (n *neon) Select(c Cond, yes, no Vec) Vec {
	if n.inverted[c] {
		yes, no = no, yes
	}
	return n.onCopy(Vec(c), "bsl", yes, no)
}

func (n *neon) Fold(v Vec, combine func(a, b Vec) Vec) Vec {
	v = combine(v, n.vector("ext", v, v))
	if n.element != Float32 {
		return v
	}
	return combine(v, n.SwapPairs(v))
}

func (n *neon) SwapPairs(v Vec) Vec { return n.vector("rev64", v) }

func (n *neon) StoreSums(to Mem, v [4]Vec) {
	n.Store(to, Single, n.vector("faddp", n.vector("faddp", v[0], v[1]), n.vector("faddp", v[2], v[3])))
}

func (n *neon) Transpose(rows []Vec) []Vec {
	even01, odd01 := n.vector("trn1", rows[0], rows[1]), n.vector("trn2", rows[0], rows[1])
	even23, odd23 := n.vector("trn1", rows[2], rows[3]), n.vector("trn2", rows[2], rows[3])
	return []Vec{
		n.vector("zip1 d", even01, even23), n.vector("zip1 d", odd01, odd23),
		n.vector("zip2 d", even01, even23), n.vector("zip2 d", odd01, odd23),
	}
}

func (n *neon) DotSmall(sum, small, signed Vec) { n.emit("sdot", small, signed, sum) }

func (*neon) HasPairs() bool             { return false }
func (*neon) DotPairs(_, _, _ Vec)       { panic("NEON has no products of bfloat16") }
func (n *neon) StoreBrain(to Mem, v Vec) { n.Store(to, Brain, v) }
