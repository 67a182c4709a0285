package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/weft/weft/backendtest"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
	"github.com/weft/weft/tensor"
)

const (
	fixtures = "../../model/embedding/testdata/"
	tiny     = fixtures + "tiny"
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

func TestEmbedPrintsTheVectorsOfSentenceTransformers(t *testing.T) {
	cases := sample.Read[struct{ Texts []string }](fixtures + "variants.json")
	reference, s := expect.Must(safetensors.Open(fixtures+"variants.safetensors", safetensors.Options{})), tensor.NewScope()
	defer reference.Close()
	defer s.Close()
	want := expect.Must(tensor.Read[float32](s, reference.Tensor(s, "as saved")))

	for _, tt := range []struct {
		name, input string
		args        []string
		tolerance   float64
	}{
		{"arguments", "not read", cases.Texts, 1e-5},
		{"lines", strings.Join(cases.Texts, "\n"), nil, 1e-5},
		{"f16", "", append([]string{"--precision", "f16"}, cases.Texts...), 4e-3},
	} {
		var got []float32
		stdout := succeed(t, tt.input, append([]string{"embed", "--model", tiny}, tt.args...)...)
		for line := range strings.Lines(stdout) {
			var vector []float32
			expect.NoError(t, json.Unmarshal([]byte(line), &vector))
			got = append(got, vector...)
		}
		near := func(a, b float32) bool { return math.Abs(float64(a-b)) <= tt.tolerance }
		if strings.Count(stdout, "\n") != len(cases.Texts) || !slices.EqualFunc(got, want, near) {
			t.Errorf("%s: got\n%swant %v", tt.name, stdout, want)
		}
	}
}

func TestEmbedAnswersEachLineAndEndsQuietly(t *testing.T) {
	for name, end := range map[string]func(*os.Process, io.WriteCloser, io.Closer) error{
		"end of input": func(_ *os.Process, in io.WriteCloser, _ io.Closer) error { return in.Close() },
		"Ctrl-C":       func(p *os.Process, _ io.WriteCloser, _ io.Closer) error { return p.Signal(os.Interrupt) },
		"closed pipe": func(_ *os.Process, in io.WriteCloser, out io.Closer) error {
			expect.NoError(t, out.Close())
			_, err := io.WriteString(in, "more\n")
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "Ctrl-C" && runtime.GOOS == "windows" {
				t.Skip("one process cannot interrupt another")
			}
			cmd := exec.CommandContext(t.Context(), expect.Must(os.Executable()), "embed", "--device", "cpu", "--model", tiny)
			var stderr bytes.Buffer
			cmd.Env, cmd.Stderr = append(os.Environ(), "WEFT_TEST_AS_PROGRAM=1"), &stderr
			in, out := expect.Must(cmd.StdinPipe()), expect.Must(cmd.StdoutPipe())
			expect.NoError(t, cmd.Start())
			answers := bufio.NewReader(out)
			for _, text := range []string{"\n", "a cat\nand the start of", " a dog\n"} {
				expect.Must(io.WriteString(in, text))
				if answer := expect.Must(answers.ReadBytes('\n')); !json.Valid(answer) {
					t.Errorf("%q was answered with %s", text, answer)
				}
			}
			expect.NoError(t, end(cmd.Process, in, out))
			if err := cmd.Wait(); stderr.Len() > 0 || name == "end of input" && err != nil {
				t.Errorf("it ended with %v: %s", err, &stderr)
			}
		})
	}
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

func TestDevicesMarksTheDefaultAndGivesReasons(t *testing.T) {
	t.Setenv("WEFT_DEVICE", "cpu")
	var reports []map[string]any
	expect.NoError(t, json.Unmarshal([]byte(succeed(t, "", "devices", "--json")), &reports))
	table := strings.Split(succeed(t, "", "devices"), "\n")
	if len(reports) < len(device.Backends()) || reports[0]["name"] != "cpu" || !slices.Equal(strings.Fields(table[1])[:2], []string{"cpu", "default"}) {
		t.Fatalf("got %v and %q", reports, table)
	}
	for i, r := range reports {
		if r["default"] != (i == 0) || r["available"] != (r["reason"] == nil) {
			t.Errorf("got %v", r)
		}
	}
	t.Setenv("WEFT_DEVICE", "tpu")
	if stdout, stderr, status := weft("", "devices"); status != failed || !strings.Contains(stdout, "cpu") || !strings.Contains(stderr, "WEFT_DEVICE") {
		t.Errorf("status %d, output %q, error %q", status, stdout, stderr)
	}
}

func TestInspectListsAFileWithoutItsControlCodes(t *testing.T) {
	name, s := filepath.Join(t.TempDir(), "w.safetensors"), tensor.NewScope()
	defer s.Close()
	expect.NoError(t, safetensors.Save(s, name, map[string]tensor.Tensor{
		"wé":             tensor.Zeros(s, dtype.F16, 30, 50),
		"a\x1b[2J\t\n\r": tensor.Zeros(s, dtype.I64),
	}, map[string]string{"k\u009b": "\u202e\a"}))
	const want = `DTYPE  SHAPE    SIZE    NAME
i64    []       8 B     a\x1b[2J\t\n\r
f16    [30 50]  3.0 kB  wé

tensors: 2
values: 1501
size: 3.0 kB
metadata k\u009b: \u202e\a
`
	if got := succeed(t, "", "inspect", name); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := printableLines("\x1b]0;title\a\x9b"); strings.ContainsFunc(got, unicode.IsControl) || strings.Contains(got, "\x9b") {
		t.Errorf("a message is printed as %q", got)
	}
}

func TestSelftestEndsWithItsCounts(t *testing.T) {
	stdout, _, status := weft("", "selftest", "--device", "cpu", "--run", "/tensor.Add/f32$")
	if stdout != "1 passed, 0 failed\n" || status != succeeded {
		t.Errorf("status %d, output %q", status, stdout)
	}
	if _, stderr, status := weft("", "selftest", "--run", "no such check"); status != failed || !strings.Contains(stderr, "no check") {
		t.Errorf("status %d, error %q", status, stderr)
	}

	var out strings.Builder
	err := tally(console{out: &out, err: io.Discard}, func(yield func(string, error) bool) {
		_ = yield("a/1", nil) && yield("a/2", errors.New("off by one")) && yield("b/1", fmt.Errorf("%w: no f64", backendtest.ErrSkipped))
	})
	if want := "FAIL a/2: off by one\nSKIP b/1: skipped: no f64\n1 passed, 1 failed\n"; out.String() != want || err == nil {
		t.Errorf("got %q, %v", &out, err)
	}
}
