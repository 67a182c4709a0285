package embedding

import (
	"encoding/json"
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/device"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
	"github.com/weft/weft/tensor"

	_ "github.com/weft/weft/backend/all" // for WEFT_DEVICE
)

// All of testdata comes from reference/embedding_fixtures.py.

// changes maps a file's name to an object to merge into it, with null removing
// a setting; to a list that replaces it; or to null, which removes it.
type changes map[string]any

var tinyCases = sample.Read[struct {
	Texts    []string
	Variants map[string]changes
}]("testdata/variants.json")

// tiny returns the files of a small model with random weights.
func tiny(edits changes) fstest.MapFS {
	files := sample.Folder("testdata/tiny")
	for name, edit := range edits {
		if settings, ok := edit.(map[string]any); ok {
			merged := sample.Parse[map[string]any](files[name].Data)
			for key, value := range settings {
				if merged[key] = value; value == nil {
					delete(merged, key)
				}
			}
			edit = merged
		}
		if delete(files, name); edit != nil {
			files[name] = &fstest.MapFile{Data: expect.Must(json.Marshal(edit))}
		}
	}
	return files
}

// withWeights returns the tiny model with each tensor passed through edit, which may rename it.
func withWeights(tb testing.TB, edit func(s tensor.Scope, name string, x tensor.Tensor) (string, tensor.Tensor)) fstest.MapFS {
	files := tiny(nil)
	f := expect.Must(safetensors.OpenModel(files, safetensors.Options{}))
	defer f.Close()
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	defer s.Close()
	tensors := map[string]tensor.Tensor{}
	for _, name := range f.Names() {
		name, x := edit(s, name, f.Tensor(s, name))
		tensors[name] = x
	}
	files["model.safetensors"] = saved(tb, s, tensors)
	return files
}

func saved(tb testing.TB, s tensor.Scope, tensors map[string]tensor.Tensor) *fstest.MapFile {
	name := tb.TempDir() + "/model.safetensors"
	expect.NoError(tb, safetensors.Save(s, name, tensors, nil))
	return &fstest.MapFile{Data: expect.Must(os.ReadFile(name))}
}

func mustLoad(tb testing.TB, fsys fs.FS, opts Options) *Model {
	tb.Helper()
	m, err := Load(fsys, opts)
	expect.NoError(tb, err)
	tb.Cleanup(func() { m.Close() })
	return m
}
