package main

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
)

func TestMiniLMOnAGPUMatchesTheCPU(t *testing.T) {
	gpu := os.Getenv("WEFT_TEST_REQUIRE")
	if gpu == "" || os.Getenv("WEFT_TEST_MODELS") != "1" {
		t.Skip("set WEFT_TEST_REQUIRE to a backend, and WEFT_TEST_MODELS=1 to download the model")
	}
	texts := []string{"The cat sat on the mat.", "", "東京は日本の首都です 🗼", strings.Repeat("a longer text, ", 20)}
	embed := func(flags ...string) (vectors [][]float64) {
		for line := range strings.Lines(succeed(t, strings.Join(texts, "\n"), append([]string{"embed"}, flags...)...)) {
			var vector []float64
			if err := json.Unmarshal([]byte(line), &vector); err != nil {
				t.Fatal(err)
			}
			vectors = append(vectors, vector)
		}
		if len(vectors) != len(texts) {
			t.Fatalf("got %d vectors for %d texts", len(vectors), len(texts))
		}
		return vectors
	}
	want := embed("--device=cpu")
	for _, dt := range []string{"f32", "f16"} {
		for i, got := range embed("--device="+gpu, "--precision="+dt) {
			var product, gotSquare, wantSquare float64
			for j, v := range got {
				product, gotSquare, wantSquare = product+v*want[i][j], gotSquare+v*v, wantSquare+want[i][j]*want[i][j]
			}
			cosine := product / math.Sqrt(gotSquare*wantSquare)
			if t.Logf("%s, text %d: cosine %.7f", dt, i, cosine); !(cosine > 0.9999) {
				t.Error("want more than 0.9999")
			}
		}
	}

	// An op on the CPU would need memory for its result.
	if err := device.CPU.Trim(0); err != nil {
		t.Fatal(err)
	}
	defer device.CPU.SetBudget(expect.Must(device.CPU.SetBudget(0))) //nolint:errcheck // it has just succeeded
	embed("--device=" + gpu)
}
