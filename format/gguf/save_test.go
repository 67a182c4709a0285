package gguf

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

func TestSavingOverAMappedFileKeepsEverything(t *testing.T) {
	s, name := newScope(t), filepath.Join(t.TempDir(), "m.gguf")
	for _, from := range []string{fromPython, name} {
		if from == name && runtime.GOOS == "windows" {
			break // which refuses to replace a file in use
		}
		f := open(t, from)
		tensors := map[string]tensor.Tensor{"a": f.Tensor(s, "a"), "b": f.Tensor(s, "b"), "c": f.Tensor(s, "c")}
		expect.NoError(t, Save(s, name, tensors, f.Metadata()))
		checkContents(t, open(t, name), true)
		expect.NoError(t, f.Close())
		expect.Elements(t, floats(s, tensors["b"]), 1.5, -2)
	}
}

func TestAFailedSaveKeepsTheOldFile(t *testing.T) {
	name, one := filepath.Join(t.TempDir(), "m.gguf"), Info{Name: "w", DType: dtype.F32, Shape: []int{1}}
	expect.NoError(t, os.WriteFile(name, []byte("old"), 0o644))
	for _, tt := range []struct {
		metadata Metadata
		tensors  []Info
		want     string
	}{
		{Metadata{"k": 1}, nil, "the format has no int"},
		{Metadata{"k": []any{int32(1)}}, nil, "is not an array"},
		{Metadata{strings.Repeat("k", 1<<16): true}, nil, "limit of 65535"},
		{nil, []Info{one, one}, "appears twice"},
		{nil, []Info{{Name: "w", DType: dtype.Bool}}, "the format has no bool"},
		{nil, []Info{{Name: strings.Repeat("w", 64), DType: dtype.F32}}, "limit of 63 bytes"},
		{nil, []Info{one}, "3 bytes were written"},
	} {
		err := Stream(name, tt.metadata, tt.tensors, func(w io.Writer, _ int) error {
			_, err := w.Write([]byte{1, 2, 3})
			return err
		})
		expect.Error(t, err, nil, tt.want)
		expect.Equal(t, "the old file is kept", bytes.Equal(expect.Must(os.ReadFile(name)), []byte("old")), true)
	}
}

func TestSavingWhatIsAbsentIsExplained(t *testing.T) {
	name := filepath.Join(t.TempDir(), "w.gguf")
	expect.Error(t, Save(newScope(t), name, map[string]tensor.Tensor{"bias": {}}, nil), nil, `"bias"`, "the zero Tensor")
	expect.Error(t, Stream(name, nil, []Info{{Name: "w", DType: dtype.F32}}, nil), nil, "nil")
}
