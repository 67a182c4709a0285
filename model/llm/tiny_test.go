package llm

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/tensor"

	_ "github.com/weft/weft/backend/all" // for WEFT_DEVICE
)

// All of testdata comes from reference/llm_fixtures.py.

type settings = map[string]any

var (
	architectures = []string{"llama", "qwen2", "qwen3", "gpt2"}
	inF32         = Options{Precision: dtype.F32}
)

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
	return tensortest.Scope(t, tensor.WithDevice(device.CPU))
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

func mustLoad(t testing.TB, fsys fs.FS, opts Options) *Model {
	t.Helper()
	m, err := Load(fsys, opts)
	expect.NoError(t, err)
	t.Cleanup(func() { m.Close() })
	return m
}
