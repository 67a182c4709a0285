package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// patience bounds the compilation of one kernel, which takes about a second.
const patience = 5 * time.Minute

// compileGLSL returns validated SPIR-V. Functions are not inlined: every driver
// does that itself, and it would make the files several times as large.
func compileGLSL(tools string, source []byte) ([]byte, error) {
	dir, err := os.MkdirTemp("", "gpugen")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeoutCause(context.Background(), patience, fmt.Errorf("stopped after %v", patience))
	defer cancel()
	for _, args := range [][]string{
		{"glslang", "--stdin", "-S", "comp", "--target-env", "vulkan1.2", "-g0", "-o", "raw.spv"},
		{
			"spirv-opt", "--target-env=vulkan1.2", "--skip-validation", "--eliminate-dead-functions", "--ssa-rewrite",
			"--eliminate-dead-code-aggressive", "--preserve-bindings", "--compact-ids", "raw.spv", "-o", "small.spv",
		},
		{"spirv-val", "--target-env", "vulkan1.2", "--uniform-buffer-standard-layout", "small.spv"},
	} {
		cmd := exec.CommandContext(ctx, filepath.Join(tools, "bin", args[0]), args[1:]...)
		cmd.Dir, cmd.Stdin = dir, bytes.NewReader(source)
		if output, err := cmd.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s: %w\n%s", args[0], cmp.Or(context.Cause(ctx), err), output)
		}
	}
	return os.ReadFile(filepath.Join(dir, "small.spv"))
}
