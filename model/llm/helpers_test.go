package llm

import (
	"io/fs"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
	"github.com/weft/weft/tensor"

	_ "github.com/weft/weft/backend/all" // for WEFT_DEVICE
)

// All of testdata comes from reference/llm_fixtures.py.

type settings = map[string]any

// A reference is what transformers computes for a model.
type reference struct {
	Model   string
	Changes settings
	// Logits has those of every Step-th token, at some Positions of an input of a Length.
	Length, Step int
	Positions    []int
	Logits       [][]float32
	// Raw and Chat are greedy continuations of an Input.
	Input     string
	Raw, Chat continuation
}

type continuation struct {
	Prompt, IDs []int32
	Text        string
}

func (want continuation) check(t *testing.T, tokens iter.Seq2[Token, error]) {
	t.Helper()
	got := only(t, tokens)
	expect.Elements(t, got.ids, want.IDs...)
	expect.Equal(t, "text", got.text, want.Text)
}

var (
	cases         = sample.Read[map[string]reference]("testdata/cases.json")
	architectures = []string{"llama", "qwen2", "qwen3", "gpt2"}
	inF32         = Options{Precision: dtype.F32}
)

const (
	tolerance = 1e-3
	// halfTolerance is for keys and values in F16. The tiny models' logits spread over about 10.
	halfTolerance = 2e-2
)

func input(length, vocab int) []int32 {
	ids := make([]int32, length)
	for i := range ids {
		ids[i] = int32((i*i*7 + i/3) % vocab)
	}
	return ids
}

// distance returns how far the logits at a position are from the reference's, or 0 if it has none there.
func (r *reference) distance(position int, logits []float32) (worst float64) {
	if at := slices.Index(r.Positions, position); at >= 0 {
		for i, want := range r.Logits[at] {
			worst = max(worst, math.Abs(float64(logits[i*r.Step]-want)))
		}
	}
	return worst
}

// check reads the input in pieces that end at the given positions, and then the rest.
func (r *reference) check(t *testing.T, m *Model, tolerance float64, ends ...int) {
	t.Helper()
	q, ids := m.NewSequence(), input(r.Length, m.VocabSize())
	defer q.Close()
	worst, position := 0.0, 0
	for _, end := range append(ends, r.Length) {
		rows, err := q.Logits(t.Context(), ids[position:end]...)
		expect.NoError(t, err)
		for _, row := range rows {
			worst = max(worst, r.distance(position, row))
			position++
		}
	}
	if t.Logf("off by %.2g on %v", worst, m.Device()); !(worst <= tolerance) || position != r.Length || len(r.Logits) == 0 {
		t.Errorf("%d rows of logits are off by %.3g, want %d within %g", position, worst, r.Length, tolerance)
	}
}

// tiny returns the files of a small model, with changes to its config.json.
func tiny(name string, changes settings) fstest.MapFS {
	files := sample.Folder("testdata/" + name)
	files["config.json"].Data = sample.Merged(files["config.json"].Data, changes)
	return files
}

// tinyGGUF returns the same model as one or more GGUF files.
func tinyGGUF(name string) fstest.MapFS {
	files := fstest.MapFS{}
	for _, path := range expect.Must(filepath.Glob("testdata/" + name + "*.gguf")) {
		files[filepath.Base(path)] = &fstest.MapFile{Data: expect.Must(os.ReadFile(path))}
	}
	return files
}

type tensors = map[string]tensor.Tensor

func onCPU(t *testing.T) tensor.Scope {
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	t.Cleanup(func() { s.Close() })
	return s
}

// withWeights returns files with their tensors edited.
func withWeights(t *testing.T, files fstest.MapFS, edit func(tensor.Scope, tensors)) fstest.MapFS {
	f, s, all := expect.Must(safetensors.OpenModel(files, safetensors.Options{})), onCPU(t), tensors{}
	defer f.Close()
	for _, name := range f.Names() {
		all[name] = f.Tensor(s, name)
	}
	edit(s, all)
	path := filepath.Join(t.TempDir(), "edited")
	expect.NoError(t, safetensors.Save(s, path, all, nil))
	files["model.safetensors"] = &fstest.MapFile{Data: expect.Must(os.ReadFile(path))}
	return files
}

// editedGGUF returns a folder that holds a tiny model as the one file "model.gguf", edited.
func editedGGUF(t *testing.T, name string, edit func(tensor.Scope, tensors, gguf.Metadata)) fs.FS {
	f, s, all := expect.Must(gguf.Open(expect.Must(filepath.Glob("testdata/" + name + "*.gguf"))[0], gguf.Options{})), onCPU(t), tensors{}
	defer f.Close()
	for _, name := range f.Names() {
		all[name] = f.Tensor(s, name)
	}
	metadata, folder := f.Metadata(), t.TempDir()
	for _, key := range []string{"split.no", "split.count", "split.tensors.count"} {
		delete(metadata, key)
	}
	edit(s, all, metadata)
	expect.NoError(t, gguf.Save(s, filepath.Join(folder, "model.gguf"), all, metadata))
	return os.DirFS(folder)
}

func mustLoad(t *testing.T, fsys fs.FS, opts Options) *Model {
	t.Helper()
	m, err := Load(fsys, opts)
	expect.NoError(t, err)
	t.Cleanup(func() { m.Close() })
	return m
}

// An outcome is all the tokens for one prompt.
type outcome struct {
	ids  []int32
	text string
	stop Stop
}

func collect(tokens iter.Seq2[Token, error]) (map[int]outcome, error) {
	outcomes := map[int]outcome{}
	for token, err := range tokens {
		if err != nil {
			return outcomes, err
		}
		o := outcomes[token.Index]
		outcomes[token.Index] = outcome{append(o.ids, token.ID), o.text + token.Text, token.Stop}
	}
	return outcomes, nil
}

func only(t *testing.T, tokens iter.Seq2[Token, error]) outcome {
	t.Helper()
	outcomes, err := collect(tokens)
	expect.NoError(t, err)
	return outcomes[0]
}

func failure(tokens iter.Seq2[Token, error]) error {
	_, err := collect(tokens)
	return err
}

func exactly(count int) GenerateOptions { return GenerateOptions{MaxTokens: count, IgnoreEnd: true} }
