package cpu

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/formula"
)

// A recipe is a program as kernel calls.
type recipe struct {
	// fixed is the nodes that are the same for every element, and steps the others that are needed.
	fixed, steps []step
	slots, calls int
	last         uint8 // the result's node
	// text is a short program as kernel.Update writes a step, by which those with kernels of their own are known.
	text string
}

// A step computes a node from earlier ones, which its kernel may reach through others.
type step struct {
	*formula.Node
	at, slot uint8
	reads    [kernel.ChainOperands]uint8
	// all has a bit for each node that is read.
	all   uint8
	chain *kernel.Chain
}

// among returns a bit for each of the step's operands that has one in a set of nodes.
func (s *step) among(nodes uint64) int {
	has := func(i int) int { return int(nodes>>(s.reads[i]%64)&1) << i }
	return (has(0) | has(1) | has(2) | has(3)) & int(s.all)
}

// recipes has a program's recipe for the types that have no chains, and for float32.
type recipes struct{ plain, chained recipe }

func recipeOf(program *formula.Program, chained bool) *recipe {
	both, ok := program.Memo.Load().(*recipes)
	if !ok {
		both = &recipes{newRecipe(program.Nodes, nil), newRecipe(program.Nodes, kernel.Chains)}
		program.Memo.Store(both)
	}
	if chained {
		return &both.chained
	}
	return &both.plain
}

// A matcher finds chains in a program.
type matcher struct {
	nodes []formula.Node
	// uses counts the readers of each node, and varies says that it depends on the element.
	uses   []int
	varies []bool
}

func readsOf(node *formula.Node) []uint8 { return new(node.Reads())[:node.Op.Arity()] }

func newRecipe(nodes []formula.Node, chains []kernel.Chain) (r recipe) {
	m := matcher{nodes, make([]int, len(nodes)), make([]bool, len(nodes))}
	for at, node := range nodes {
		m.varies[at] = node.Op == formula.OpArg || node.Op == formula.OpIndex
		for _, read := range slices.Compact(readsOf(&node)) {
			m.uses[read]++
			m.varies[at] = m.varies[at] || m.varies[read]
		}
	}
	// Going backward, a node's last reader is the first to be met.
	r.last = uint8(len(nodes) - 1)
	lastUse := map[uint8]uint8{r.last: formula.MaxNodes}
	for at := uint8(len(nodes)); at > 0; {
		at--
		if _, needed := lastUse[at]; !needed {
			continue
		}
		s, reads := step{Node: &nodes[at], at: at}, readsOf(&nodes[at])
		for i := 0; i < len(chains) && s.chain == nil && m.varies[at]; i++ {
			if b, _, ok := m.match(at, chains[i].Shape, binding{}, true); ok {
				s.chain, reads = &chains[i], b.nodes[:bits.Len8(b.known)]
			}
		}
		s.all = 1<<copy(s.reads[:], reads) - 1
		for _, read := range reads {
			lastUse[read] = max(lastUse[read], at)
		}
		if m.varies[at] {
			r.steps = slices.Insert(r.steps, 0, s)
		} else {
			r.fixed = slices.Insert(r.fixed, 0, s)
		}
	}
	r.assignSlots(lastUse)
	if len(nodes) <= longestUpdate {
		r.text = prefixText(nodes, r.last)
	}
	return r
}

// longestUpdate bounds the nodes of a text, whose length can double with each.
const longestUpdate = 12

func prefixText(nodes []formula.Node, at uint8) string {
	node := &nodes[at]
	switch node.Op {
	case formula.OpArg:
		return string('a' + rune(node.A))
	case formula.OpParam:
		return string('p' + rune(node.A))
	}
	text := node.Op.String()
	for _, read := range readsOf(node) {
		text += " " + prefixText(nodes, read)
	}
	return text
}

// A binding has the node that stands for each operand of a chain, of those that have a bit in known.
type binding struct {
	nodes [kernel.ChainOperands]uint8
	known uint8
}

// match extends a binding so that a node is the expression that shape starts with, and returns the rest of shape.
func (m *matcher) match(at uint8, shape []formula.Node, given binding, isRoot bool) (b binding, rest []formula.Node, ok bool) {
	if operand := shape[0].A; shape[0].Op == formula.OpArg {
		ok = given.known>>operand&1 == 0 || given.nodes[operand] == at
		given.nodes[operand], given.known = at, given.known|1<<operand
		return given, shape[1:], ok
	}
	node := &m.nodes[at]
	if node.Op != shape[0].Op || !isRoot && (m.uses[at] > 1 || !m.varies[at]) {
		return given, nil, false
	}
	orders := [][]uint8{readsOf(node)}
	if node.Op == formula.OpAdd || node.Op == formula.OpMul {
		orders = append(orders, []uint8{node.B, node.A})
	}
	for _, reads := range orders {
		b, rest, ok = given, shape[1:], true
		for i := 0; ok && i < len(reads); i++ {
			b, rest, ok = m.match(reads[i], rest, b, false)
		}
		if ok {
			break
		}
	}
	return b, rest, ok
}

// assignSlots does not keep the program's own, because a chain reads its operands later than its nodes would.
func (r *recipe) assignSlots(lastUse map[uint8]uint8) {
	var busyUntil []uint8
	for i := range r.steps {
		s := &r.steps[i]
		if s.Op == formula.OpArg {
			continue
		}
		r.calls++
		slot := slices.IndexFunc(busyUntil, func(until uint8) bool { return until <= s.at })
		if slot < 0 {
			slot, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		s.slot, busyUntil[slot] = uint8(slot), lastUse[s.at]
	}
	r.slots = len(busyUntil)
}
