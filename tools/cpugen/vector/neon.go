package vector

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// NEON is Armv8.0's Advanced SIMD, and for Bytes, the dot-product extension.
func NEON() Target { return &neon{function: new(function)} }

// A neon's mnemonics are in upper case if they are for Go's assembler, and
// otherwise name one of forms. Either way, a result is the last operand.
type neon struct {
	*function
	// data is the constants, whole vectors, and pool their address.
	data [][4]uint32
	pool Int
	// inverted has the conditions whose lanes are set where they are false.
	inverted map[Cond]bool
	// counts has how many lanes each tail has.
	counts map[Cond]Int
}

func (*neon) Name() string    { return "NEON" }
func (*neon) Arch() string    { return "arm64" }
func (n *neon) Lanes() int    { return n.Width() / n.element.Size() }
func (*neon) Registers() int  { return 32 }
func (*neon) SignedBias() int { return 0 }

func (n *neon) Function(name string, params []Param, result string, describe func(Machine)) (text string, err error) {
	n.function = &function{params: params, result: result}
	n.pool, n.inverted, n.counts = Int{}, map[Cond]bool{}, map[Cond]Int{}
	describe(n)
	n.Use(Float32)
	var names [classes][]string
	for i := range n.Registers() {
		names[vectors] = append(names[vectors], fmt.Sprint("V", i))
		// R18 is the operating system's. From R27 on are scratch, the goroutine, the frame and the link.
		if i != 18 && i < scratch {
			names[integers] = append(names[integers], fmt.Sprint("R", i))
		}
	}
	for code := range arrangements(n.code) {
		n.code, n.loops, n.spell = code, code.loops(), new(encoder).spell
		if text, err = n.text(name, names); err == nil {
			break
		}
	}
	return text, err
}

func (n *neon) constant(values [4]uint32) Vec {
	if n.pool == (Int{}) {
		n.pool = Int(n.fresh(integers))
		n.hoisted = append(n.hoisted, instruction{mnemonic: "MOVD", operands: []any{"$constants<>(SB)", n.pool}})
	}
	if !slices.Contains(n.data, values) {
		n.data = append(n.data, values)
	}
	return n.vector("constant", n.pool.At(16*slices.Index(n.data, values)))
}

func (n *neon) Data() string {
	var out strings.Builder
	for i, v := range n.data {
		for lane := 0; lane < len(v); lane += 2 {
			fmt.Fprintf(&out, "DATA constants<>+%d(SB)/8, $0x%08x%08x // %g\n", 16*i+4*lane, v[lane+1], v[lane], math.Float32frombits(v[lane]))
		}
	}
	if len(n.data) > 0 {
		fmt.Fprintf(&out, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", 16*len(n.data))
	}
	n.data = nil
	return out.String()
}

func (n *neon) While(count Int, step int, body func()) {
	top, done := n.newLabel("loop"), n.newLabel("done")
	n.emit("SUBS", step, count)
	n.emit("BLT", done)
	n.emit("PCALIGN", 16)
	n.emit(top + ":")
	body()
	n.emit("SUBS", step, count)
	n.emit("BGE", top)
	n.emit(done + ":")
	n.emit("ADD", step, count)
}

func (n *neon) IfNotZero(r Int, body func()) {
	skip := n.newLabel("skip")
	n.emit("CBZ", r, skip)
	body()
	n.emit(skip + ":")
}

func (n *neon) IfAny(c Cond, body func(first Int)) {
	bits := n.integer("fmov", n.vector("xtn", c)) // four for each byte
	if n.inverted[c] {
		bits = n.integer("MVN", bits)
	}
	n.IfNotZero(bits, func() { body(n.integer("LSR", 3+n.element.Size()/4, n.integer("CLZ", n.integer("RBIT", bits)))) })
}

func (n *neon) Interleave(strands int, body func(i int)) {
	start := len(n.code)
	n.function.Interleave(strands, body)
	if strands > 1 && slices.ContainsFunc(n.code[start:], instruction.isBoundary) {
		panic("interleaved code branches, as NEON's tails do")
	}
}

func (n *neon) Return() { n.emit("RET") }

func (n *neon) ReturnFloat(v Vec) {
	slot, _ := n.slot("ret")
	n.emit("FMOVS", part{v, "F"}, slot)
	n.Return()
}

func (n *neon) ReturnInt(r Int) {
	slot, _ := n.slot("ret")
	n.emit("MOVD", r, slot)
	n.Return()
}

func (n *neon) Arg(name string) Int {
	slot, _ := n.slot(name)
	return n.integer("MOVD", slot)
}

func (n *neon) FloatArg(name string) Vec {
	slot, _ := n.slot(name)
	first := Vec(n.fresh(vectors))
	n.emit("FMOVS", slot, part{first, "F"})
	return n.vector("dup lane", first)
}

func (n *neon) Number(v int) Int { return n.integer("MOVD", v) }
func (n *neon) Copy(r Int) Int   { return n.integer("MOVD", r) }

func (n *neon) Times(r Int, factor int) Int { return n.integer("MUL", n.Number(factor), r) }

func (n *neon) Unless(r Int, bit, v int) Int {
	value := n.Number(v)
	n.emit("TST", 1<<bit, r)
	return n.integer("CSEL", "EQ", value, "ZR")
}

func (n *neon) Advance(r Int, by int) { n.emit("ADD", by, r) }
func (n *neon) AdvanceBy(r, by Int)   { n.emit("ADD", by, r) }

func (n *neon) AdvanceArg(name string, by Int) {
	slot, _ := n.slot(name)
	n.emit("MOVD", n.integer("ADD", by, n.Arg(name)), slot)
}

func (n *neon) LoadInt(from Mem) Int { return n.integer("ldr x", from) }

func (n *neon) Load(from Mem, f Format) Vec {
	switch f {
	case Half:
		return n.vector("fcvtl", n.vector("ldr d", from))
	case Brain:
		return n.vector("shll", n.vector("ldr d", from))
	}
	return n.vector("ldr q", from)
}

func (n *neon) Store(to Mem, f Format, v Vec) {
	switch f {
	case Single:
		n.emit("str q", v, to)
	case Half:
		n.emit("str d", n.vector("fcvtn", v), to)
	case Brain:
		n.emit("str d", n.vector("shrn", roundToBrain(n, v)), to)
	}
}

func (n *neon) StoreFirst(to Mem, v Vec) { n.emit("str s", v, to) }

func (n *neon) StoreBytes(to Mem, v Vec) {
	n.StoreFirst(to, n.vector("sqxtn b", n.vector("sqxtn h", v)))
}

func (n *neon) Tail(count Int) Cond {
	lanes := n.constant([4]uint32(positions(n)))
	defer n.Use(n.element)
	n.Use(Float32)
	tail := Cond(n.vector("cmgt", n.vector("dup", count), lanes))
	n.counts[tail] = n.Copy(count)
	return tail
}

// eachLane visits the lanes of a tail one by one, since no load or store takes a mask.
func (n *neon) eachLane(tail Cond, first Mem, visit func(lane int, at Mem)) {
	count, done := n.counts[tail], n.newLabel("tail")
	n.emit("CBZ", count, done)
	for lane := range n.Lanes() - 1 {
		if lane > 0 {
			n.emit("TBZ", 2-lane, count, done) // two and three have bit 1, and of those, three has bit 0
		}
		visit(lane, first)
		first.Offset += 4
	}
	n.emit(done + ":")
}

func (n *neon) LoadTail(from Mem, tail Cond) Vec {
	v := n.Zero()
	n.eachLane(tail, from, func(lane int, at Mem) { n.emit([]string{"ldr s", "ld1 1", "ld1 2"}[lane], at, v) })
	return v
}

func (n *neon) StoreTail(to Mem, tail Cond, v Vec) {
	n.eachLane(tail, to, func(lane int, at Mem) { n.emit([]string{"str s", "st1 1", "st1 2"}[lane], v, at) })
}

func (n *neon) Broadcast(from Mem) Vec { return n.vector("ld1r", from) }
func (n *neon) Prefetch(from Mem)      { n.emit("prfm 2", from) }
func (n *neon) PrefetchNear(from Mem)  { n.emit("prfm 1", from) }
