package main

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
)

func TestATextArgumentIsTheSameHoweverItsFileWasSaved(t *testing.T) {
	generate := []string{"generate", "--model", tinyLlama, "--max-tokens", "8"}
	for _, args := range [][]string{append(generate, "--raw"), append(generate, "Hi", "--system"), {"embed", "--model", tiny}} {
		expect.Equal(t, "the output", succeed(t, "", append(args, "\ufeffa\r\ncafé\r")...), succeed(t, "", append(args, "a\ncafé")...))
		_, stderr, status := weft("", append(args, "caf\xe9")...)
		expect.Equal(t, stderr, status == misused && strings.Contains(stderr, "not UTF-8"), true)
	}
}

func TestAPromptOnStandardInputIsTheSameHoweverItWasSaved(t *testing.T) {
	args := []string{"generate", "--model", tinyLlama, "--max-tokens", "8", "--raw"}
	expect.Equal(t, "the output", succeed(t, "\ufeffa\r\ncafé\r\n\r\n", args...), succeed(t, "", append(args, "a\ncafé")...))
}

func TestHelpAndTheVersionHaveTheirUsualSpellings(t *testing.T) {
	expect.Elements(t, withoutSynonyms(nil), "--help")
	expect.Elements(t, withoutSynonyms([]string{"help", "embed"}), "embed", "--help")
	expect.Elements(t, withoutSynonyms([]string{"embed", "help"}), "embed", "help")
	expect.Equal(t, "the version", succeed(t, "", "--version"), succeed(t, "", "version"))
}

func TestAPathMayHoldAnyCharacters(t *testing.T) {
	names := []string{"mon modèle, #1 [100%] @home", "mode\u0300le 模型"}
	if runtime.GOOS == "linux" {
		names = append(names, "Latin-1 \xe8")
	}
	for _, name := range names {
		expect.Equal(t, name, succeed(t, "", "embed", "--model", copyOf(t, tiny, name), "a"), succeed(t, "", "embed", "--model", tiny, "a"))
		images := copyOf(t, resNets+"images", name)
		succeed(t, "", "classify", "--model", resNets+"basic", filepath.Join(images, "colour.png"))
		out := filepath.Join(images, strings.ToValidUTF8(name, "")+".gguf")
		succeed(t, "", "quantize", "--type", "f16", copyOf(t, tinyLlama, name), out)
		expect.Equal(t, name, succeed(t, "é", "tokenize", "--model", out), succeed(t, "é", "tokenize", "--model", tinyLlama))
	}
}
