package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
)

func TestQuantizeWritesAFileThatInspectLists(t *testing.T) {
	out := filepath.Join(t.TempDir(), "m.gguf")
	succeed(t, "", "quantize", "--type", "q4_0", tinyLlama, out)
	listing := succeed(t, "", "inspect", out)
	for _, want := range []string{"\nq4_0 ", " blk.0.attn_q.weight\n", "metadata general.file_type: 2\n", " in all)]\n"} {
		expect.Equal(t, want, strings.Contains(listing, want), true)
	}

	folder := filepath.Dir(out)
	succeed(t, "", "quantize", "--type", "F16", out, filepath.Join(folder, "other.gguf"))
	succeed(t, "", "quantize", "--type", "q4_0", "--file", "m.gguf", folder, filepath.Join(folder, "again.gguf"))
	expect.Equal(t, "ids", succeed(t, "", "tokenize", "--model", folder, "--file", "m.gguf", "a", "b"), succeed(t, "a b", "tokenize", "--model", tinyLlama))
	expect.NoError(t, os.Rename(filepath.Join(folder, "again.gguf"), filepath.Join(folder, "blob")))
	expect.Equal(t, "the listing", succeed(t, "", "inspect", filepath.Join(folder, "blob")), listing)
}
