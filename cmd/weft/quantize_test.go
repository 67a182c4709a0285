package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/internal/expect"
)

func TestQuantizeWritesAFileThatInspectLists(t *testing.T) {
	out := filepath.Join(t.TempDir(), "m.gguf")
	succeed(t, "", "quantize", "--type", "q4_0", "../../model/llm/testdata/llama", out)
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

func TestTokenizeNeedsOnlyAVocabulary(t *testing.T) {
	model := filepath.Join(t.TempDir(), "vocabulary.gguf")
	expect.NoError(t, gguf.Stream(model, gguf.Metadata{"tokenizer.ggml.model": "llama", "tokenizer.ggml.tokens": []string{"<s>", "▁", "a", "▁a", "\n"}}, nil, nil))
	expect.Equal(t, "a text", succeed(t, "a\naa\n", "tokenize", "--model", model), "[0,3,4,2,2,4]\n")
	expect.Equal(t, "a byte-order mark", succeed(t, "\ufeffa", "tokenize", "--model", model, "--no-special"), "[3]\n")
	expect.Equal(t, "a tokenizer.json", succeed(t, "a", "tokenize", "--model", tinyLlama+"/tokenizer.json"), succeed(t, "a", "tokenize", "--model", tinyLlama))
	expect.Equal(t, "nothing", succeed(t, "", "tokenize", "--model", model, "--no-special"), "[]\n")
	_, stderr, status := weft("a\r\n", "tokenize", "--model", model)
	expect.Equal(t, stderr, status == succeeded && strings.Contains(stderr, "CRLF"), true)
	_, stderr, status = weft("\xff\xfea\x00", "tokenize", "--model", model)
	expect.Equal(t, stderr, status == failed && strings.Contains(stderr, "not UTF-8"), true)
}
