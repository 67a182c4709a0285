package safetensors

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"

	_ "github.com/weft/weft/backend/all" // for WEFT_DEVICE
)

// newScope is on the device that WEFT_DEVICE names, unless an option says otherwise.
func newScope(t *testing.T, opts ...tensor.Option) tensor.Scope {
	s := tensor.NewScope(opts...)
	t.Cleanup(func() { s.Close() })
	return s
}

func cpuScope(t *testing.T) tensor.Scope { return newScope(t, tensor.WithDevice(device.CPU)) }

// encode returns a file with just this header and data.
func encode(header string, data ...byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), data)
}

func writeFile(t *testing.T, name string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(name, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return name
}

func temporary(t *testing.T) string { return filepath.Join(t.TempDir(), "w.safetensors") }

// saveVectors saves one F32 tensor for each slice, and returns the file's name.
func saveVectors(t *testing.T, name string, vectors map[string][]float32) string {
	t.Helper()
	s := newScope(t)
	tensors := map[string]tensor.Tensor{}
	for key, values := range vectors {
		tensors[key] = tensor.From(s, values)
	}
	if err := Save(s, name, tensors, nil); err != nil {
		t.Fatal(err)
	}
	return name
}

func open(t *testing.T, name string, opts Options) *File {
	t.Helper()
	f, err := Open(name, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func wantValues(t *testing.T, s tensor.Scope, x tensor.Tensor, want ...float32) {
	t.Helper()
	if got, err := tensor.Read[float32](s, tensor.Cast(s, x, dtype.F32)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
