package quantize_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/hub"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
	"github.com/weft/weft/model/llm"
	"github.com/weft/weft/tokenizer"
)

// llama-perplexity scores the second half of each chunk of a text, but for its last token.
const (
	chunkTokens = 256
	chunks      = 4
	firstScored = chunkTokens / 2
)

// kernelBatch is few enough tokens for llama.cpp to use its quantised kernels. From
// 32, a build with BLAS multiplies floats instead, and so does not round activations.
const kernelBatch = 16

var everyKernel = flag.Bool("every-kernel", false, "compare with llama.cpp's kernels on every type, not only Q8_0; conda-forge's are scalar, and take minutes")

// prose names English text that every machine with Go has.
func prose() string {
	return filepath.Join(string(bytes.TrimSpace(expect.Must(exec.Command("go", "env", "GOROOT").Output()))), "src", "fmt", "doc.go")
}

// tool runs a program of llama.cpp, from the folder that WEFT_TEST_LLAMACPP names.
func tool(t *testing.T, name string, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), filepath.Join(toolFolder(t), name), args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out[max(0, len(out)-2000):])
	}
}

func toolFolder(t *testing.T) string {
	folder := os.Getenv("WEFT_TEST_LLAMACPP")
	if folder == "" {
		t.Skip("set WEFT_TEST_LLAMACPP to the folder of llama.cpp's programs")
	}
	return folder
}

// theirPredictions returns the ids that llama.cpp makes of the prose, and its
// log-probabilities at each scored position.
func theirPredictions(t *testing.T, model string, batch int) (ids []int32, rows [][]float32) {
	saved := filepath.Join(t.TempDir(), "logits")
	tool(t, "llama-perplexity", "--ubatch-size", strconv.Itoa(batch), "--no-repack", "--model", model, "--file", prose(), "--no-escape", "--no-warmup", "--threads", strconv.Itoa(runtime.GOMAXPROCS(0)),
		"--ctx-size", strconv.Itoa(chunkTokens), "--batch-size", strconv.Itoa(chunkTokens), "--chunks", strconv.Itoa(chunks), "--kl-divergence-base", saved)
	file := bytes.NewReader(expect.Must(os.ReadFile(saved)))
	read := func(to any) { expect.NoError(t, binary.Read(file, binary.LittleEndian, to)) }
	var header struct {
		Magic                  [8]byte
		Context, Vocab, Chunks int32
	}
	read(&header)
	ids = make([]int32, header.Context*header.Chunks)
	read(ids)
	for levels := make([]uint16, header.Vocab+header.Vocab%2); file.Len() > 0; {
		var grid struct{ Step, Least float32 }
		read(&grid)
		read(levels)
		row := make([]float32, header.Vocab)
		for i := range row {
			row[i] = grid.Least + grid.Step*float32(levels[i])
		}
		rows = append(rows, row)
	}
	return ids, rows
}

// ourPredictions is theirPredictions for weft.
func ourPredictions(t *testing.T, fsys fs.FS, opts llm.Options) (ids []int32, rows [][]float32) {
	model, err := llm.Load(fsys, opts)
	expect.NoError(t, err)
	defer model.Close()
	ids = model.Tokenizer().Encode(string(expect.Must(os.ReadFile(prose()))), tokenizer.EncodeOptions{MaxTokens: chunks * chunkTokens})
	for chunk := range slices.Chunk(ids, chunkTokens) {
		sequence := model.NewSequence()
		for _, row := range expect.Must(sequence.Logits(t.Context(), chunk...))[firstScored : chunkTokens-1] {
			top, sum := slices.Max(row), 0.0
			for _, logit := range row {
				sum += math.Exp(float64(logit - top))
			}
			shift := top + float32(math.Log(sum))
			for i := range row {
				row[i] -= shift
			}
			rows = append(rows, row)
		}
		expect.NoError(t, sequence.Close())
	}
	return ids, rows
}

// divergence is the mean KL divergence of q from p. Like llama.cpp, whose saved
// values stop there, it leaves out probabilities below e⁻¹⁶.
func divergence(p, q [][]float32) (mean float64) {
	for i, row := range p {
		for j, logP := range row {
			if logP > -16 {
				// The last two terms cancel over a whole row, and keep each token's share positive.
				pj, qj := math.Exp(float64(logP)), math.Exp(float64(q[i][j]))
				mean += (pj*float64(logP-q[i][j]) - pj + qj) / float64(len(p))
			}
		}
	}
	return mean
}

func TestPublishedModelsCrossWithLlamaCpp(t *testing.T) {
	toolFolder(t)
	sample.NeedModels(t)
	for name, types := range map[string][]string{
		"HuggingFaceTB/SmolLM2-135M-Instruct": {"q8_0", "q4_0", "q4_k_m"},
		"openai-community/gpt2":               {"q4_k_m"},
	} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			repo := expect.Must(hub.Open(t.Context(), name, hub.Options{}))
			ids, exact := ourPredictions(t, repo, llm.Options{Precision: dtype.F32})
			halves := write(t, repo, "f16")
			for _, typ := range types {
				t.Run(typ, func(t *testing.T) { cross(t, halves, typ, ids, exact) })
			}
		})
	}
}

// cross quantises a model with each program, and runs the results with the other.
func cross(t *testing.T, model, typ string, ids []int32, exact [][]float32) {
	ours, theirs := write(t, fileAt(t, model), typ), filepath.Join(t.TempDir(), "theirs.gguf")
	tool(t, "llama-quantize", model, theirs, typ)
	got, want := open(t, ours), open(t, theirs)
	expect.Elements(t, got.Names(), want.Names()...)
	for _, name := range want.Names() {
		a, _ := got.Info(name)
		b, _ := want.Info(name)
		expect.Equal(t, name, a.DType, b.DType)
		same := bytes.Equal(stored(got, name), stored(want, name))
		expect.Equal(t, name+" has the same bytes, or a searched type", same || a.DType.BlockLen() == 256, true)
	}
	measure := func(theseIDs []int32, rows [][]float32) float64 {
		expect.Elements(t, theseIDs, ids...)
		return divergence(exact, rows)
	}
	require := func(what string, got, limit float64) {
		t.Logf("KL divergence of %s: %.5f, against %.5f", what, got, limit)
		if !(got <= 1.1*limit && got < 0.5) { // a wrong conversion would spoil both alike
			t.Error("that is over 0.5, or more than 10% higher")
		}
	}
	ofTheirs := measure(ourPredictions(t, fileAt(t, theirs), llm.Options{}))
	require("weft on its own file, and on llama.cpp's", measure(ourPredictions(t, fileAt(t, ours), llm.Options{})), ofTheirs)
	if typ != "q8_0" {
		require("llama.cpp on weft's file, and weft on llama.cpp's", measure(theirPredictions(t, ours, chunkTokens)), ofTheirs)
	}
	// Rounding the activations counts for most where the weights are finest. The two files' tensors are then the same.
	if typ == "q8_0" {
		require("weft, and llama.cpp's kernels", ofTheirs, measure(theirPredictions(t, ours, kernelBatch)))
	} else if *everyKernel {
		require("weft, and llama.cpp's kernels", ofTheirs, measure(theirPredictions(t, theirs, kernelBatch)))
	}
}

func TestLlamaCppRunsEveryArchitecture(t *testing.T) {
	toolFolder(t)
	for _, name := range architectures {
		tool(t, "llama-bench", "--model", write(t, small(name), "q4_k_m"), "--n-prompt", "4", "--n-gen", "1", "--repetitions", "1", "--threads", "1")
	}
}
