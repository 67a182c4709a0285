package safetensors

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mishap"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/tensor"
)

var update = flag.Bool("update", false, "rewrite testdata/weft.safetensors, which reference/safetensors_fixtures.py checks")

func TestSavesTheBytesThatPythonWasShownToRead(t *testing.T) {
	const checked = "testdata/weft.safetensors"
	f, s := open(t, torchFile, Options{}), tensortest.Scope(t)
	tensors := map[string]tensor.Tensor{}
	for _, name := range f.Names() {
		tensors[name] = f.Tensor(s, name)
	}
	name := temporary(t)
	if *update {
		name = checked
	}
	expect.NoError(t, Save(s, name, tensors, f.Metadata()))
	if !bytes.Equal(expect.Must(os.ReadFile(name)), expect.Must(os.ReadFile(checked))) {
		t.Errorf("the file differs from %s", checked)
	}
	for _, e := range open(t, name, Options{}).tensors.Entries {
		if !e.DType.IsCoded() && e.Offset%e.DType.Size() != 0 {
			t.Errorf("%s is misaligned, at %d", e.Name, e.Offset)
		}
	}
}

func TestSavesViewsInRowMajorOrder(t *testing.T) {
	const long = 1<<21 + 5 // more than is written at once
	s, name := tensortest.Scope(t), temporary(t)
	x := tensor.From(s, []float32{1, 2, 3, 4, 5, 6}, 2, 3)
	counting := make([]int32, long)
	for i := range counting {
		counting[i] = int32(i)
	}
	expect.NoError(t, Save(s, name, map[string]tensor.Tensor{
		"transposed": tensor.Transpose(s, x, 0, 1),
		"strided":    tensor.Select(s, x, 1, 1),
		"broadcast":  tensor.Expand(s, tensor.Scalar(s, float32(7)), 3),
		"packed":     tensor.Pack(s, x),
		"long":       tensor.From(s, counting),
	}, nil))
	f := open(t, name, Options{NoMap: true})
	wantValues(t, s, f.Tensor(s, "transposed"), 1, 4, 2, 5, 3, 6)
	wantValues(t, s, f.Tensor(s, "strided"), 2, 5)
	wantValues(t, s, f.Tensor(s, "broadcast"), 7, 7, 7)
	wantValues(t, s, f.Tensor(s, "packed"), 1, 2, 3, 4, 5, 6)
	if !slices.Equal(expect.Must(tensor.Read[int32](s, f.Tensor(s, "long"))), counting) {
		t.Error("the long tensor changed")
	}
}

func TestFailedSaveLeavesTheOldFileAndNothingElse(t *testing.T) {
	one := func(s tensor.Scope) tensor.Tensor { return tensor.Ones(s, dtype.F32, 1) }
	for _, tt := range []struct {
		name, note string
		make       func(tensor.Scope) tensor.Tensor
		want       string
	}{
		{"zero", "", func(tensor.Scope) tensor.Tensor { return tensor.Tensor{} }, "zero Tensor"},
		{"failed", "", func(s tensor.Scope) tensor.Tensor { return tensor.Reshape(s, one(s), 2) }, "tensor.Reshape"},
		{"failed elsewhere", "", func(s tensor.Scope) tensor.Tensor { return tensor.Reshape(tensortest.Scope(t), one(s), 2) }, "tensor.Reshape"},
		{"freed", "", func(s tensor.Scope) tensor.Tensor { x := one(s); tensor.Free(x); return x }, "after it was freed"},
		{"blocks", "", func(s tensor.Scope) tensor.Tensor { return tensor.FromBytes(s, make([]byte, 34), dtype.Q8_0, 32) }, "has no q8_0"},
		{"__metadata__", "", one, "reserved"},
		{"\xff", "", one, "not UTF-8"},
		{"w", "\xff", one, `metadata "note"`},
	} {
		s, name := tensortest.Scope(t), writeFile(t, temporary(t), []byte("old"))
		err := Save(s, name, map[string]tensor.Tensor{"first": one(s), tt.name: tt.make(s)}, map[string]string{"note": tt.note})
		expect.Error(t, err, nil, tt.want)
		if files := expect.Must(os.ReadDir(filepath.Dir(name))); len(files) != 1 || string(expect.Must(os.ReadFile(name))) != "old" {
			t.Errorf("%s: the folder holds %v", tt.name, files)
		}
	}
}

func TestSaveRefusesAFolderOrAMissingOne(t *testing.T) {
	s := tensortest.Scope(t)
	expect.Error(t, Save(s, t.TempDir(), nil, nil), nil, "not a regular file")
	expect.Error(t, Save(s, filepath.Join(t.TempDir(), "absent", "w"), nil, nil), nil, "absent")
}

func TestSaveKeepsAnOldFilesPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there are no permission bits")
	}
	name := writeFile(t, temporary(t), nil)
	expect.NoError(t, os.Chmod(name, 0o640))
	expect.NoError(t, Save(tensortest.Scope(t), name, nil, nil))
	if mode := expect.Must(os.Stat(name)).Mode(); mode != 0o640 || len(open(t, name, Options{}).Names()) != 0 {
		t.Errorf("the mode is %v", mode)
	}
}

func TestASaveThatIsKilledOrRunsOutOfRoomLeavesAWholeFile(t *testing.T) {
	save := func(folder string) error {
		s := cpuScope(t)
		return Save(s, filepath.Join(folder, "w"), map[string]tensor.Tensor{"w": tensor.Arange(s, dtype.F32, 0, 1<<20, 1)}, nil)
	}
	mishap.Child(save)
	mishap.Replacing(t, "w", save).Test(t)
}
