package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/internal/expect"
)

// controlCodes would clear a screen twice, and turn the rest of the line round.
const controlCodes = "\x1b[2J\u009b2J\x7f\r\u202e"

// editedModel returns a copy of a model's folder, with each %s in with standing for controlCodes.
func editedModel(t *testing.T, from, file, old, with string) string {
	folder, quoted := copyOf(t, from, "edited"), strings.Trim(string(expect.Must(json.Marshal(controlCodes))), `"`)
	text := strings.Replace(string(expect.Must(os.ReadFile(filepath.Join(from, file)))), old, strings.ReplaceAll(with, "%s", quoted), 1)
	expect.NoError(t, os.WriteFile(filepath.Join(folder, file), []byte(text), 0o644))
	return folder
}

func TestNothingFromAFileReachesTheTerminalAsAControlCode(t *testing.T) {
	file := filepath.Join(t.TempDir(), "m.gguf")
	expect.NoError(t, gguf.Stream(file, gguf.Metadata{"general.architecture": controlCodes, controlCodes: []string{controlCodes}}, nil, nil))
	labelled := editedModel(t, resNets+"basic", "config.json", `"0": "`, `"0": "%s`)
	for _, args := range [][]string{
		{"inspect", file},
		{"inspect", controlCodes},
		{"generate", "--model", file, "Hi"},
		{"generate", "--model", editedModel(t, tinyLlama, "chat_template.jinja", "{", "{{ raise_exception('%s') }}{"), "Hi"},
		{"embed", "--model", editedModel(t, tiny, "modules.json", "1_Pooling", "%s"), "Hi"},
		{"classify", "--model", labelled, "--top", "1000", drawing},
		{"classify", "--model", labelled, "--top", "1000", "--json", drawing},
		{"classify", "--model", labelled, controlCodes},
		{controlCodes},
	} {
		stdout, stderr, _ := weft("", args...)
		expect.Printable(t, stdout+stderr)
		if text := stdout + stderr; !strings.Contains(text, "[2J") || strings.Contains(text, "\u202e") {
			t.Errorf("weft %q printed %q", args, text)
		}
	}
}
