package vector

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Target is an instruction set.
type Target interface {
	// Name is the set's name in Go identifiers, and Arch its GOARCH.
	Name() string
	Arch() string
	Lanes() int
	Registers() int
	SignedBias() int
	// LevelBias and ShortTallies describe a Tally, and HasPairs says whether there is Pairs.
	LevelBias() int
	ShortTallies() bool
	HasPairs() bool
	// Function returns the assembly for a description.
	Function(name string, params []Param, result string, describe func(Machine)) (string, error)
	// Data returns the constants of the functions so far.
	Data() string
}

// AVX2 is x86 with AVX2, FMA, F16C and BMI2.
func AVX2() Target { return &x86{function: new(function), lanes: 8} }

// AVX512 is AVX2 with AVX-512 F, DQ, BW and VL, for Bytes VNNI, and for Pairs BF16.
func AVX512() Target { return &x86{function: new(function), lanes: 16, wide: true} }

type x86 struct {
	*function
	lanes int
	wide  bool
	data  []uint32
	// constants are those of the present function that are kept in registers.
	constants map[uint64]Vec
	// tallies is where the present function's are kept, if that is in its frame.
	tallies Int
	spare   []Mem // places there that are free again
}

func (x *x86) Name() string {
	if x.wide {
		return "AVX512"
	}
	return "AVX2"
}

func (x *x86) Arch() string   { return "amd64" }
func (x *x86) Lanes() int     { return x.Width() / x.element.Size() }
func (x *x86) Registers() int { return 2 * x.lanes }

func (x *x86) Function(name string, params []Param, result string, describe func(Machine)) (string, error) {
	x.function, x.constants = &function{params: params, result: result, spell: spellEVEX}, map[uint64]Vec{}
	x.spare = nil
	describe(x)
	x.Use(Float32)
	// BP is the frame pointer, and dynamic linking takes R15.
	names := [classes][]string{
		integers: strings.Fields("AX BX CX DX SI DI R8 R9 R10 R11 R12 R13 R14"),
		masks:    strings.Fields("K1 K2 K3 K4 K5 K6 K7"),
	}
	for i := range x.Registers() {
		names[vectors] = append(names[vectors], fmt.Sprint(x.choose("Z", "Y"), i))
	}
	return x.text(name, names)
}

func (x *x86) choose(avx512, avx2 string) string {
	if x.wide {
		return avx512
	}
	return avx2
}

// constant returns the address of a run of values in the file's data.
func (x *x86) constant(values ...uint32) string {
	at := 0
	for at < len(x.data) && !slices.Equal(x.data[at:min(at+len(values), len(x.data))], values) {
		at++
	}
	if at == len(x.data) {
		x.data = append(x.data, values...)
	}
	return fmt.Sprintf("constants<>+%d(SB)", 4*at)
}

func (x *x86) Data() string {
	var out strings.Builder
	for i, bits := range x.data {
		fmt.Fprintf(&out, "DATA constants<>+%d(SB)/4, $0x%08x // %g\n", 4*i, bits, math.Float32frombits(bits))
	}
	if len(x.data) > 0 {
		fmt.Fprintf(&out, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", 4*len(x.data))
	}
	x.data = nil
	return out.String()
}

func (x *x86) While(n Int, step int, body func()) {
	top, done := x.newLabel("loop"), x.newLabel("done")
	x.emit("SUBQ", step, n)
	x.emit("JLT", done)
	x.emit("PCALIGN", 32)
	start := len(x.code)
	x.emit(top + ":")
	body()
	x.emit("SUBQ", step, n)
	x.emit("JGE", top)
	x.loops = append(x.loops, [2]int{start, len(x.code) - 1})
	x.emit(done + ":")
	x.emit("ADDQ", step, n)
}

func (x *x86) IfNotZero(r Int, body func()) {
	skip := x.newLabel("skip")
	x.emit("TESTQ", r, r)
	x.emit("JEQ", skip)
	body()
	x.emit(skip + ":")
}

func (x *x86) IfAny(c Cond, body func(first Int)) {
	bits := x.integer(x.choose("KMOVW", "VMOVMSKPS"), c)
	x.IfNotZero(bits, func() { body(x.integer("BSFQ", bits)) })
}

// Interleave also lets the strands share each load of a constant.
func (x *x86) Interleave(strands int, body func(i int)) {
	start := len(x.code)
	x.function.Interleave(strands, body)
	mixed, shared := slices.Clone(x.code[start:]), map[any]any{}
	x.code = x.code[:start]
	for at, in := range mixed {
		if first := mixed[at-at%strands]; at%strands > 0 && in.loadsConstant() && in.operands[0] == first.operands[0] {
			shared[in.last()] = first.last()
			continue
		}
		for i, operand := range in.operands {
			in.operands[i] = cmp.Or(shared[operand], operand)
		}
		x.code = append(x.code, in)
	}
}

func (in instruction) loadsConstant() bool {
	return strings.HasPrefix(in.mnemonic, "VBROADCAST") && strings.HasPrefix(fmt.Sprint(in.operands[0]), "constants")
}

func (x *x86) Return() {
	x.emit("VZEROUPPER")
	x.emit("RET")
}

func (x *x86) ReturnFloat(v Vec) {
	slot, _ := x.slot("ret")
	x.emit("VMOVSS", part{v, "X"}, slot)
	x.Return()
}

func (x *x86) ReturnInt(r Int) {
	slot, _ := x.slot("ret")
	x.emit("MOVQ", r, slot)
	x.Return()
}

func (x *x86) Arg(name string) Int {
	slot, _ := x.slot(name)
	return x.integer("MOVQ", slot)
}

func (x *x86) FloatArg(name string) Vec {
	slot, _ := x.slot(name)
	return x.vector("VBROADCASTSS", slot)
}

func (x *x86) Number(n int) Int { return x.integer("MOVQ", n) }
func (x *x86) Copy(r Int) Int   { return x.integer("MOVQ", r) }

func (x *x86) Times(r Int, factor int) Int { return x.integer("IMUL3Q", factor, r) }

func (x *x86) Unless(r Int, bit, n int) Int {
	result, zero := x.Number(n), x.Number(0)
	x.emit("BTQ", bit, r)
	x.emit("CMOVQCS", zero, result)
	return result
}

func (x *x86) Advance(r Int, by int) { x.emit("ADDQ", by, r) }
func (x *x86) AdvanceBy(r, by Int)   { x.emit("ADDQ", by, r) }

func (x *x86) AdvanceArg(name string, by Int) {
	slot, _ := x.slot(name)
	x.emit("ADDQ", by, slot)
}

func (x *x86) LoadInt(from Mem) Int { return x.integer("MOVQ", from) }

func (x *x86) Load(from Mem, f Format) Vec {
	switch f {
	case Half:
		return x.vector("VCVTPH2PS", from)
	case Brain:
		return x.ShiftLeft(x.vector("VPMOVZXWD", from), 16)
	}
	return x.vector("VMOVUPS", from)
}

func (x *x86) Store(to Mem, f Format, v Vec) {
	switch f {
	case Single:
		x.emit("VMOVUPS", v, to)
	case Half:
		x.emit("VCVTPS2PH", 0, v, to)
	case Brain:
		high := x.vector("VPSRLD", 16, roundToBrain(x, v))
		if x.wide {
			x.emit("VPMOVDW", high, to)
		} else {
			x.emit("VMOVDQU", part{x.vector("VPERMQ", 0b1000, x.vector("VPACKUSDW", high, high)), "X"}, to)
		}
	}
}

func (x *x86) Tail(n Int) Cond {
	if x.wide {
		tail := Cond(x.fresh(masks))
		x.emit("KMOVW", x.integer("BZHIQ", n, x.Number(-1)), tail)
		return tail
	}
	count := part{Vec(x.fresh(vectors)), "X"}
	x.emit("VMOVQ", n, count)
	return Cond(x.vector("VPCMPGTD", x.constant(positions(x)...), x.vector("VPBROADCASTD", count)))
}

func (x *x86) LoadTail(from Mem, tail Cond) Vec {
	return x.vector(x.choose("VMOVUPS.Z", "VMASKMOVPS"), from, tail)
}

func (x *x86) StoreTail(to Mem, tail Cond, v Vec) {
	x.emit(x.choose("VMOVUPS", "VMASKMOVPS"), v, tail, to)
}

func (x *x86) Broadcast(from Mem) Vec { return x.vector("VBROADCASTSS", from) }
func (x *x86) Prefetch(from Mem)      { x.emit("PREFETCHT1", from) }
func (x *x86) PrefetchNear(from Mem)  { x.emit("PREFETCHT0", from) }
