package main

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft/internal/expect"
)

// This test is beside the program, so that its packages are compiled by the time it runs.
func TestACPUOnlyProgramIsStatic(t *testing.T) {
	program := filepath.Join(t.TempDir(), "quickstart")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", program, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	file, err := elf.Open(program)
	expect.NoError(t, err)
	defer file.Close()
	libraries, err := file.ImportedLibraries()
	expect.NoError(t, err)
	expect.Elements(t, libraries)
	expect.Equal(t, "has an interpreter", slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), false)
}
