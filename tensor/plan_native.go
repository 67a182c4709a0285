package tensor

import (
	"maps"
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/engine"
)

// recordRuns returns linked actions with each run of instructions on one device
// replaced by its recording, and the tensors that own those. A run that its
// device does not record stays as it is.
func (s Scope) recordRuns(actions []*action) (replaced []*action, owners []Tensor) {
	for len(actions) > 0 {
		dev, n := actions[0].device, 0
		for n < len(actions) && actions[n].instr.Op != 0 && actions[n].device == dev {
			n++
		}
		run := actions[:max(n, 1)]
		if actions = actions[len(run):]; n > 1 {
			if native, err := s.recordRun(run); err == nil {
				owner := Tensor{device: dev, dtype: dtype.U8, layout: backend.Layout{Rank: 1}}
				s.adopt(&owner, native.Block)
				run, owners = []*action{{device: dev, native: native}}, append(owners, owner)
			}
		}
		replaced = append(replaced, run...)
	}
	return replaced, owners
}

func (s Scope) recordRun(run []*action) (*engine.Recording, error) {
	var instrs []*backend.Instr
	reads, writes := map[*engine.Block]bool{}, map[*engine.Block]bool{}
	for _, a := range run {
		instrs = append(instrs, &a.instr)
		for _, b := range a.reads {
			reads[b] = true
		}
		for _, b := range a.writes {
			writes[b] = true
		}
	}
	return s.stream(run[0].device).Record(instrs, slices.Collect(maps.Keys(reads)), slices.Collect(maps.Keys(writes)))
}
