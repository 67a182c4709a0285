package tensor

import (
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/engine"
)

// cellAlign starts each temporary on a cache line, as a block of its own would.
const cellAlign = 64

func alignCell(offset int) int { return (offset + cellAlign - 1) &^ (cellAlign - 1) }

// reserve returns a tensor of so many bytes, with any contents.
func (s Scope) reserve(dev device.Device, size int) (t Tensor) {
	return s.finish(&t, s.Err() == nil && s.allocate(&t, dev, dtype.U8, []int{size}))
}

// reserveEach reserves so many bytes on each device.
func (s Scope) reserveEach(sizes map[device.Device]int) (all []Tensor, blocks map[device.Device]*engine.Block) {
	blocks = map[device.Device]*engine.Block{}
	for dev, size := range sizes {
		t := s.reserve(dev, size)
		all, blocks[dev] = append(all, t), t.hold.block
	}
	return all, blocks
}

// markLastUses sets the last of each cell. Actions may be nil.
func markLastUses(actions []*action) {
	for at, a := range actions {
		for i := 0; a != nil && i < len(a.cells); i++ {
			if c := a.cells[i]; c != nil {
				c.last = at
			}
		}
	}
}

// placeConstants gives each constant a block, and returns those that the actions of each replay read.
func (s Scope) placeConstants(once, each []*action) (kept []Tensor) {
	for i, a := range slices.Concat(each, once) {
		for _, c := range a.cells {
			if c == nil || c.varies || c.block != nil {
				continue
			}
			t := s.reserve(c.device, c.size)
			if c.block = t.hold.block; i < len(each) {
				kept = append(kept, t)
			}
		}
	}
	return kept
}

// placeTemporaries lays the cells that have no block out in one for each device,
// which it returns. Each takes the first gap among those that are in use with it.
func (s Scope) placeTemporaries(actions []*action) []Tensor {
	markLastUses(actions)
	sizes, placed := map[device.Device]int{}, map[*cell]bool{}
	live := map[device.Device][]*cell{} // in order of base
	for at, a := range actions {
		for _, c := range a.cells {
			if c == nil || c.block != nil || placed[c] {
				continue
			}
			others := slices.DeleteFunc(live[c.device], func(other *cell) bool { return other.last < at })
			gap := 0
			for ; gap < len(others) && others[gap].base < c.base+c.size; gap++ {
				c.base = alignCell(others[gap].base + others[gap].size)
			}
			live[c.device], placed[c] = slices.Insert(others, gap, c), true
			sizes[c.device] = max(sizes[c.device], c.base+c.size)
		}
	}
	all, blocks := s.reserveEach(sizes)
	for c := range placed {
		c.block = blocks[c.device]
	}
	return all
}

// link points the operands of actions at the blocks of their cells, and returns
// the scratch memory that they share.
func (s Scope) link(actions []*action) []Tensor {
	sizes := map[device.Device]int{}
	for _, a := range actions {
		if a.scratch > 0 {
			sizes[a.device] = max(sizes[a.device], a.scratch)
		}
	}
	all, scratch := s.reserveEach(sizes)
	if s.Err() != nil {
		return nil
	}
	for _, a := range actions {
		a.writes, a.reads, a.cells = bind(a.instr.Out, a.results()), bind(a.instr.In, a.inputs()), nil
		if a.scratch > 0 {
			a.instr.Scratch, a.writes = scratch[a.device].Memory(), append(a.writes, scratch[a.device])
		}
	}
	return all
}

func bind(operands []backend.Operand, cells []*cell) (blocks []*engine.Block) {
	for i, c := range cells {
		if c != nil {
			operands[i].Mem, operands[i].Offset = c.block.Memory(), operands[i].Offset+c.base
			blocks = append(blocks, c.block)
		}
	}
	return blocks
}
