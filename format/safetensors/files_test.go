package safetensors

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/tensor"
)

// encode returns a file with just this header and data.
func encode(header string, data ...byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), data)
}

func writeFile(t *testing.T, name string, data []byte) string {
	t.Helper()
	expect.NoError(t, os.WriteFile(name, data, 0o644))
	return name
}

func temporary(t *testing.T) string { return filepath.Join(t.TempDir(), "w.safetensors") }

// saveVectors saves one F32 tensor for each slice, and returns the file's name.
func saveVectors(t *testing.T, name string, vectors map[string][]float32) string {
	t.Helper()
	s := tensortest.Scope(t)
	tensors := map[string]tensor.Tensor{}
	for key, values := range vectors {
		tensors[key] = tensor.From(s, values)
	}
	expect.NoError(t, Save(s, name, tensors, nil))
	return name
}

func open(t *testing.T, name string, opts Options) *File {
	t.Helper()
	f, err := Open(name, opts)
	expect.NoError(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func openBytes(data []byte) (*File, error) {
	return OpenFS(fstest.MapFS{"w": {Data: data}}, "w", Options{})
}
