package safetensors

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/tensor"
)

func TestMappedTensorsAreNotCopies(t *testing.T) {
	f, s := expect.Must(OpenFS(os.DirFS("."), torchFile, Options{})), cpuScope(t)
	defer f.Close()
	first, second := expect.Must(tensor.Data[float32](s, f.Tensor(s, "f32"))), expect.Must(tensor.Data[float32](s, f.Tensor(s, "f32")))
	if &first[0] != &second[0] {
		t.Error("two reads of a tensor are at different addresses")
	}
}

func TestTensorOutlivesItsFileAndItsTwin(t *testing.T) {
	f := open(t, saveVectors(t, temporary(t), map[string][]float32{"w": {4, 5, 6}}), Options{})
	other := saveVectors(t, temporary(t), map[string][]float32{"w": {7, 8, 9}})
	s := cpuScope(t)
	w := f.Tensor(s, "w")
	tensor.Free(f.Tensor(s, "w"))
	expect.NoError(t, errors.Join(f.Close(), f.Close()))
	open(t, other, Options{})
	runtime.GC()
	runtime.GC()
	wantValues(t, s, w, 4, 5, 6)
	expect.Error(t, f.Tensor(s, "w").Err(), fs.ErrClosed)
}

func TestReadAtStaysWithinATensor(t *testing.T) {
	f := open(t, saveVectors(t, temporary(t), map[string][]float32{"a": {1, 2, 3}, "b": {4, 5, 6}}), Options{})
	got := make([]float32, 2)
	if err := f.ReadAt("b", dtype.AsBytes(got), 4); err != nil || !slices.Equal(got, []float32{5, 6}) {
		t.Errorf("got %v and error %v", got, err)
	}
	for name, offset := range map[string]int{"a": 5, "b": -1, "absent": 0} {
		if f.ReadAt(name, dtype.AsBytes(got), offset) == nil {
			t.Errorf("read 8 bytes of %q from %d", name, offset)
		}
	}
}

func TestLoadedTensorsAreReadOnly(t *testing.T) {
	name := saveVectors(t, temporary(t), map[string][]float32{"w": {4, 5, 6}})
	before := expect.Must(os.ReadFile(name))
	for _, opts := range []Options{{}, {NoMap: true}} {
		f, s := open(t, name, opts), cpuScope(t)
		w := tensor.Slice(s, f.Tensor(s, "w"), 0, 1, 3)
		tensor.Add(s.Into(w), w, w)
		expect.Error(t, s.Err(), nil, "read-only")
	}
	if !bytes.Equal(expect.Must(os.ReadFile(name)), before) {
		t.Error("the file changed")
	}
}

func TestTensorFillsADestination(t *testing.T) {
	s := tensortest.Scope(t)
	dst := tensor.Zeros(s, dtype.F32, 2, 3)
	open(t, torchFile, Options{}).Tensor(s.Into(dst), "f32")
	wantValues(t, s, dst, 1, 2, 4, 8, 16, 64)
}

func TestSavingOverAMappedFileKeepsBothRight(t *testing.T) {
	name := saveVectors(t, temporary(t), map[string][]float32{"w": {4, 5, 6}})
	f, s := open(t, name, Options{}), cpuScope(t)
	w := f.Tensor(s, "w")
	if err := Save(s, name, map[string]tensor.Tensor{"a": tensor.Neg(s, w), "w": w}, nil); err != nil && runtime.GOOS != "windows" {
		t.Fatal(err)
	}
	wantValues(t, s, w, 4, 5, 6)
	wantValues(t, s, open(t, name, Options{}).Tensor(s, "w"), 4, 5, 6)
	s.Reset()
}
