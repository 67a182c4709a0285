package vector

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type class int

const (
	vectors class = iota
	integers
	masks
	classes
)

// A register is virtual until the function is finished.
type register struct {
	class class
	id    int
}

// Vec is a vector, of 32-bit lanes unless another Element is in use.
type Vec register

// Int is a 64-bit integer or an address.
type Int register

// Cond is a truth value for each lane.
type Cond register

// A part is a narrower name for a vector register, such as X3 for Z3.
type part struct {
	Vec
	prefix string
}

type instruction struct {
	mnemonic string
	operands []any // registers, parts, Mems and literal text
	// isMove says that the instruction can go if both operands get one register.
	isMove bool
}

func registerOf(operand any) (register, bool) {
	switch o := operand.(type) {
	case Vec:
		return register(o), true
	case Int:
		return register(o), true
	case Cond:
		return register(o), true
	case part:
		return register(o.Vec), true
	case Mem:
		return register(o.Base), true
	}
	return register{}, false
}

// Param is a parameter of a kernel, with its Go type.
type Param struct{ Name, Type string }

func (p Param) size() int {
	if p.Type == "float32" {
		return 4
	}
	return 8
}

// A function collects instructions, for any target.
type function struct {
	params       []Param
	result       string
	code         []instruction
	hoisted      []instruction // goes before code
	loops        [][2]int      // the first and last instruction of each
	count, label int
	locals       int // bytes of the frame
	// element is in use, and renamed has its mnemonics in place of those for Float32.
	element Element
	renamed map[string]string
	// spell, if there is one, gives the lines of each instruction that the target encodes itself.
	spell func(in instruction, assigned map[register]string) (lines []string, ok bool)
}

func (f *function) fresh(c class) register {
	f.count++
	return register{c, f.count}
}

func (f *function) emit(mnemonic string, operands ...any) {
	f.code = append(f.code, instruction{mnemonic: cmp.Or(f.renamed[mnemonic], mnemonic), operands: operands})
}

// integer and vector emit an instruction whose last operand is a new register.
func (f *function) integer(mnemonic string, operands ...any) Int {
	r := Int(f.fresh(integers))
	f.emit(mnemonic, append(operands, r)...)
	return r
}

func (f *function) vector(mnemonic string, operands ...any) Vec {
	v := Vec(f.fresh(vectors))
	f.emit(mnemonic, append(operands, v)...)
	return v
}

func (f *function) move(mnemonic string, from, to any) {
	f.code = append(f.code, instruction{mnemonic, []any{from, to}, true})
}

// hoist moves what body emits to the start of the function.
func (f *function) hoist(body func()) {
	start := len(f.code)
	body()
	f.hoisted, f.code = append(f.hoisted, f.code[start:]...), f.code[:start]
}

func (f *function) newLabel(name string) string {
	f.label++
	return fmt.Sprintf("%s%d", name, f.label)
}

// slot returns a parameter's place in the frame, or for "ret" the result's, and where it ends.
func (f *function) slot(name string) (text string, end int) {
	for _, p := range f.params {
		start := (end + p.size() - 1) / p.size() * p.size()
		if end = start + p.size(); p.Name == name {
			return fmt.Sprintf("%s+%d(FP)", name, start), end
		}
	}
	if name != "ret" {
		panic("no parameter " + name)
	}
	if f.result == "" {
		return "", end
	}
	start := (end + 7) &^ 7
	return fmt.Sprintf("ret+%d(FP)", start), start + Param{Type: f.result}.size()
}

func (f *function) Interleave(n int, body func(i int)) {
	start := len(f.code)
	var strands [][]instruction
	for i := range n {
		body(i)
		strands, f.code = append(strands, slices.Clone(f.code[start:])), f.code[:start]
	}
	for at := range strands[0] {
		for _, strand := range strands {
			f.code = append(f.code, strand[at])
		}
	}
}

// ErrRegisters says that a kernel needs more registers than the target has.
var ErrRegisters = errors.New("out of registers")

// assign gives each virtual register one of names, by a linear scan. An
// instruction reads before it writes, so a result may take an operand's register.
func (f *function) assign(code []instruction, names [classes][]string) (map[register]string, error) {
	first, last := map[register]int{}, map[register]int{}
	for at, in := range code {
		for _, operand := range in.operands {
			if r, ok := registerOf(operand); ok {
				if _, seen := first[r]; !seen {
					first[r] = at
				}
				last[r] = at
			}
			if m, ok := operand.(Mem); ok && m.Index != (Int{}) {
				last[register(m.Index)] = at
			}
		}
	}
	for _, loop := range f.loops {
		start, end := loop[0]+len(f.hoisted), loop[1]+len(f.hoisted)
		for r := range first {
			if first[r] < start && last[r] >= start {
				last[r] = max(last[r], end)
			}
		}
	}
	assigned, busyUntil := map[register]string{}, map[string]int{}
	for at, in := range code {
		for _, operand := range in.operands {
			r, ok := registerOf(operand)
			if !ok || assigned[r] != "" {
				continue
			}
			candidates := names[r.class]
			if from, _ := registerOf(in.operands[0]); in.isMove {
				candidates = append([]string{assigned[from]}, candidates...)
			}
			if end := code[last[r]]; end.isMove && last[r] == at+1 && end.operands[0] == operand {
				// A value that is only made to be moved can be made where it is going.
				if to, _ := registerOf(end.operands[1]); assigned[to] != "" {
					assigned[r] = assigned[to]
					continue
				}
			}
			free := slices.IndexFunc(candidates, func(name string) bool { return busyUntil[name] <= at })
			if free < 0 {
				return nil, ErrRegisters
			}
			assigned[r], busyUntil[candidates[free]] = candidates[free], last[r]
		}
	}
	return assigned, nil
}

// text returns the finished function, in Go's assembly language.
func (f *function) text(name string, names [classes][]string) (string, error) {
	code := slices.Concat(f.hoisted, f.code)
	assigned, err := f.assign(code, names)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	var out strings.Builder
	_, frame := f.slot("ret")
	fmt.Fprintf(&out, "TEXT ·%s(SB), NOSPLIT, $%d-%d\n", name, f.locals, frame)
	for _, in := range code {
		if f.spell != nil {
			if lines, ok := f.spell(in, assigned); ok {
				for _, line := range lines {
					fmt.Fprintf(&out, "\t%s\n", line)
				}
				continue
			}
		}
		var operands []string
		for _, operand := range in.operands {
			r, _ := registerOf(operand)
			text := assigned[r]
			switch o := operand.(type) {
			case string:
				text = o
			case int:
				text = fmt.Sprintf("$%d", o)
			case part:
				text = o.prefix + text[1:]
			case Mem:
				text = strings.TrimPrefix(fmt.Sprintf("%d(%s)", o.Offset, text), "0")
				if o.Index != (Int{}) {
					text += fmt.Sprintf("(%s*1)", assigned[register(o.Index)])
				}
			}
			operands = append(operands, text)
		}
		switch {
		case strings.HasSuffix(in.mnemonic, ":"):
			fmt.Fprintln(&out, in.mnemonic)
		case !in.isMove || operands[0] != operands[1]:
			fmt.Fprintf(&out, "\t%s\n", strings.TrimSpace(in.mnemonic+" "+strings.Join(operands, ", ")))
		}
	}
	return out.String(), nil
}
