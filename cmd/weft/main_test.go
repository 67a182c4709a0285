package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// TestMain lets a test run this binary as the program, for real pipes and signals.
func TestMain(m *testing.M) {
	if os.Getenv("WEFT_TEST_AS_PROGRAM") == "1" {
		main()
	}
	os.Exit(m.Run())
}

func weft(input string, args ...string) (stdout, stderr string, status int) {
	var out, err strings.Builder
	status = run(args, console{strings.NewReader(input), &out, &err})
	return out.String(), err.String(), status
}

func succeed(t *testing.T, input string, args ...string) string {
	t.Helper()
	stdout, stderr, status := weft(input, args...)
	if status != succeeded || stderr != "" {
		t.Fatalf("weft %q: status %d: %s", args, status, stderr)
	}
	return stdout
}

// referenceValues returns a tensor that a Python library computed.
func referenceValues(file, name string) []float32 {
	reference, s := expect.Must(safetensors.Open(file, safetensors.Options{})), tensor.NewScope()
	defer reference.Close()
	defer s.Close()
	return expect.Must(tensor.Read[float32](s, reference.Tensor(s, name)))
}

// copyOf returns a copy of a folder, under a new name.
func copyOf(t *testing.T, from, name string) string {
	folder := filepath.Join(t.TempDir(), name)
	expect.NoError(t, os.CopyFS(folder, os.DirFS(from)))
	return folder
}

func TestMistakesGiveOneClearLineAndNoOutput(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	for _, tt := range []struct {
		args   []string
		status int
		want   string
	}{
		{[]string{"embedd"}, misused, `did you mean "embed"`},
		{[]string{"embed", "--precision", "i8"}, misused, "--precision"},
		{[]string{"embed", "--device", "tpu"}, misused, `unknown name "tpu"`},
		{[]string{"embed", "--device", "cpu:3"}, failed, "unavailable"},
		{[]string{"embed", "--model", "nobody/nothing"}, failed, "nobody/nothing"},
		{[]string{"embed", "--model", "./absent"}, failed, "absent"},
		{[]string{"embed", "--model", "."}, failed, "config.json"},
		{[]string{"embed", "--model", "main.go"}, failed, "give the model's folder"},
		{[]string{"chat", "--top-p", "2"}, misused, "top-p"},
		{[]string{"generate", "--temperature=-1", "Hi"}, misused, "temperature"},
		{[]string{"generate"}, failed, "the prompt is empty"},
		{[]string{"quantize", "a", "b.gguf"}, misused, "--type"},
		{[]string{"quantize", "--type", "q5", "a", "b.gguf"}, misused, `not "q5"`},
		{[]string{"quantize", "--type", "q4_0", "a", "b.safetensors"}, misused, "must end in .gguf"},
		{[]string{"bench", "--rounds", "0"}, misused, "--rounds"},
		{[]string{"bench", "--model", "a", "--chats", "0"}, misused, "--chats"},
		{[]string{"bench", "add:4", "add:1x2"}, misused, "the sizes are N"},
		{[]string{"inspect"}, misused, "<file>"},
		{[]string{"inspect", "main.go"}, failed, "not a safetensors file"},
		{[]string{"selftest", "--run", "("}, misused, "--run"},
	} {
		stdout, stderr, status := weft("", tt.args...)
		if stdout != "" || status != tt.status || !strings.Contains(stderr, tt.want) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("weft %q: status %d, output %q, error %q", tt.args, status, stdout, stderr)
		}
	}
}
