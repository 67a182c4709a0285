package main

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/weft/weft/tools/cpugen/vector" //nolint:staticcheck // descriptions are written in its terms
)

// updates are the steps of the commonest optimisers, as chains that overwrite a, b and c in
// turn. So many operands are streams. Those after them, and the parameters from p on, are single values.
var updates = []struct {
	name    string
	streams int
	steps   []string
}{
	{"Momentum", 3, []string{"Add c Mul a p", "Sub b Mul a d"}},
	{"DecayedMomentum", 3, []string{"Add Add c Mul b q Mul a p", "Sub b Mul a d"}},
	{"Adam", 4, []string{"Add a Mul Sub d a p", "Add Mul b q Mul Mul d r d", "Sub Mul c e Div Mul a f Add Sqrt b g"}},
}

func updateKernels(Target) (kernels []kernel) {
	for i, u := range updates {
		kernels = append(kernels, kernel{
			name: "update" + u.name, slot: fmt.Sprintf("Updates[%d].Run", i), signature: updateSignature,
			describe: func(m Machine, _ int) { update(m, u.streams, u.steps) },
		})
	}
	return kernels
}

const updateSignature = "a, b, c, d *float32, n int, values *UpdateValues"

// portableUpdates returns the source of the table of updates, with each written in Go.
func portableUpdates() string {
	var out strings.Builder
	out.WriteString("package kernel\n\nimport (\n\"math\"\n\"unsafe\"\n)\n\n// Updates has the steps of the commonest optimisers.\nvar Updates = [...]Update{\n")
	for _, u := range updates {
		fmt.Fprintf(&out, "{%s, %d, func(%s) {\nfor i := range n {\n", strings.ToLower(fmt.Sprintf("%#v", u.steps)), u.streams, updateSignature)
		for i, step := range u.steps {
			value, _ := inGo(strings.Fields(step), u.streams)
			target, _ := inGo(operandNames[i:], u.streams)
			fmt.Fprintf(&out, "%s = %s\n", target, value)
		}
		out.WriteString("}\n}},\n")
	}
	return out.String() + "}\n"
}

// inGo returns the expression that words start with, and the rest of them. Its conversions keep Go from fusing ops.
func inGo(words []string, streams int) (text string, rest []string) {
	if operand := operandOf(words[0]); operand >= streams {
		return fmt.Sprintf("values[%d]", operand), words[1:]
	} else if operand >= 0 {
		return fmt.Sprintf("unsafe.Slice(%s, n)[i]", words[0]), words[1:]
	}
	if text, rest = inGo(words[1:], streams); words[0] == "Sqrt" {
		return fmt.Sprintf("float32(math.Sqrt(float64(%s)))", text), rest
	}
	second, rest := inGo(rest, streams)
	return fmt.Sprintf("float32(%s %s %s)", text, map[string]string{"Add": "+", "Sub": "-", "Mul": "*", "Div": "/"}[words[0]], second), rest
}

func update(m Machine, streams int, steps []string) {
	in, words := make([]Vec, len(operandNames)), strings.Fields(strings.Join(steps, " "))
	var at []Int
	for i, name := range operandNames {
		if i < streams {
			at = append(at, m.Arg(name))
		} else if slices.Contains(words, name) {
			in[i] = m.Broadcast(m.Arg("values").At(4 * i))
		}
	}
	eachVector(m, m.Arg("n"), func(a access) {
		for i := range at {
			in[i] = a.load(at[i].At(0))
		}
		for i, step := range steps {
			e := expression{m, strings.Fields(step), in}
			in[i] = e.next()
			a.store(at[i].At(0), in[i])
		}
		for i := range at {
			m.Advance(at[i], m.Width())
		}
	})
	m.Return()
}
