package backendtest

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backendtest/internal/source"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
)

func TestCheckNamesAreDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range checks() {
		if seen[c.name] {
			t.Errorf("two checks are named %q", c.name)
		}
		seen[c.name] = true
	}
}

func TestEveryInstructionAndFormulaOpIsIssued(t *testing.T) {
	var instructions [backend.NumOps]bool
	var steps [formula.NumOps]bool
	record := func(in *backend.Instr) bool {
		instructions[in.Op] = true
		if in.Program != nil {
			for _, node := range in.Program.Nodes {
				steps[node.Op] = true
			}
		}
		return false
	}
	d := mockdevice.Install(t, "mock", mockdevice.Options{Decline: record, Discard: true}).Device(0)
	for _, c := range checks() {
		if strings.HasSuffix(c.name, "/f32") && !strings.Contains(c.name, "large") {
			_ = c.on(d) // it fails, since nothing is run
		}
	}
	for op := backend.Map; op < backend.NumOps; op++ {
		if !instructions[op] {
			t.Errorf("no case issues the instruction %v", op)
		}
	}
	for op := range formula.NumOps {
		if !steps[op] {
			t.Errorf("no case computes the formula op %v", op)
		}
	}
}

func TestEveryPublicOpHasACase(t *testing.T) {
	// These compute nothing. The runtime checks and package tensor's tests have them.
	covered := []string{"tensor.Fuse", "tensor.FuseIndexed", "tensor.Feed", "tensor.Wrap", "tensor.FromBuffer", "tensor.WrapBytes"}
	for _, family := range families {
		for _, c := range family.cases() {
			op, _, _ := strings.Cut(c.name, ",")
			covered = append(covered, op)
		}
	}
	inCatalogue, err := source.Mentions(filepath.Join("..", source.Catalogue), "")
	expect.NoError(t, err)
	ops, err := source.Ops("..")
	expect.NoError(t, err)
	for _, op := range ops {
		if op.Computes && !slices.Contains(covered, op.Name) && !slices.Contains(inCatalogue, op.Name) {
			t.Errorf("no case calls %s", op.Name)
		}
	}
}
