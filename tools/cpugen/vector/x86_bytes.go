package vector

func (x *x86) MulInts(a, b Vec) Vec { return x.vector("VPMULLD", b, a) }
func (x *x86) MaxInts(a, b Vec) Vec { return x.vector("VPMAXSD", b, a) }

func (x *x86) StoreFirst(to Mem, v Vec) { x.emit("VMOVSS", part{v, "X"}, to) }

func (x *x86) StoreBytes(to Mem, v Vec) {
	if x.wide {
		x.emit("VPMOVSDB", v, to)
		return
	}
	upper, halves, bytes := part{Vec(x.fresh(vectors)), "X"}, part{Vec(x.fresh(vectors)), "X"}, part{Vec(x.fresh(vectors)), "X"}
	x.emit("VEXTRACTI128", 1, v, upper)
	x.emit("VPACKSSDW", upper, part{v, "X"}, halves)
	x.emit("VPACKSSWB", halves, halves, bytes)
	x.emit("VMOVQ", bytes, to)
}

func (x *x86) SignedBias() int {
	if x.wide {
		return 128 // VNNI multiplies unsigned bytes by signed ones
	}
	return 0
}

func (x *x86) DotSmall(sum, small, signed Vec) {
	if x.wide {
		x.emit("VPDPBUSD", signed, small, sum)
		return
	}
	// Pairs of products are summed in 16 bits, which 128 times 127 twice still fits.
	pairs := x.vector("VPMADDUBSW", signed, small)
	x.Set(sum, x.AddInts(sum, x.vector("VPMADDWD", x.Bits(halvesOfOne), pairs)))
}
