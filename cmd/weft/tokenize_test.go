package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/internal/expect"
)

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
