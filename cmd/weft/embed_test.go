package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
)

const (
	fixtures = "../../model/embedding/testdata/"
	tiny     = fixtures + "tiny"
)

func parseVectors(stdout string) (vectors [][]float32) {
	for line := range strings.Lines(stdout) {
		vectors = append(vectors, sample.Parse[[]float32]([]byte(line)))
	}
	return vectors
}

func TestEmbedPrintsTheVectorsOfSentenceTransformers(t *testing.T) {
	cases := sample.Read[struct{ Texts []string }](fixtures + "variants.json")
	want := referenceValues(fixtures+"variants.safetensors", "as saved")

	for _, tt := range []struct {
		name, input string
		args        []string
		tolerance   float64
	}{
		{"arguments", "not read", cases.Texts, 1e-5},
		{"lines", strings.Join(cases.Texts, "\n"), nil, 1e-5},
		{"f16", "", append([]string{"--precision", "f16"}, cases.Texts...), 4e-3},
	} {
		stdout := succeed(t, tt.input, append([]string{"embed", "--model", tiny}, tt.args...)...)
		got := slices.Concat(parseVectors(stdout)...)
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

func TestMiniLMOnAGPUMatchesTheCPU(t *testing.T) {
	gpu := os.Getenv("WEFT_TEST_REQUIRE")
	if gpu == "" {
		t.Skip("set WEFT_TEST_REQUIRE to a backend")
	}
	sample.NeedModels(t)
	texts := []string{"The cat sat on the mat.", "", "東京は日本の首都です 🗼", strings.Repeat("a longer text, ", 20)}
	embed := func(flags ...string) [][]float32 {
		vectors := parseVectors(succeed(t, strings.Join(texts, "\n"), append([]string{"embed"}, flags...)...))
		if len(vectors) != len(texts) {
			t.Fatalf("got %d vectors for %d texts", len(vectors), len(texts))
		}
		return vectors
	}
	want := embed("--device=cpu")
	for _, dt := range []string{"f32", "f16"} {
		for i, got := range embed("--device="+gpu, "--precision="+dt) {
			var product, gotSquare, wantSquare float64
			for j := range got {
				g, w := float64(got[j]), float64(want[i][j])
				product, gotSquare, wantSquare = product+g*w, gotSquare+g*g, wantSquare+w*w
			}
			cosine := product / math.Sqrt(gotSquare*wantSquare)
			if t.Logf("%s, text %d: cosine %.7f", dt, i, cosine); !(cosine > 0.9999) {
				t.Error("want more than 0.9999")
			}
		}
	}

	// An op on the CPU would need memory for its result.
	expect.NoError(t, device.CPU.Trim(0))
	defer device.CPU.SetBudget(expect.Must(device.CPU.SetBudget(0))) //nolint:errcheck // it has just succeeded
	embed("--device=" + gpu)
}
