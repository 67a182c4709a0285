package gguf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// fromPython was written by reference/gguf_fixtures.py.
const fromPython = "testdata/all.gguf"

func newScope(t *testing.T) tensor.Scope {
	return tensortest.Scope(t, tensor.WithDevice(device.CPU))
}

func open(t *testing.T, name string) *File {
	t.Helper()
	f, err := Open(name, Options{})
	expect.NoError(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func parse(data []byte) (*File, error) {
	return OpenFS(fstest.MapFS{"m.gguf": {Data: data}}, "m.gguf", Options{})
}

func floats(s tensor.Scope, x tensor.Tensor) []float32 {
	return expect.Must(tensor.Read[float32](s, tensor.Cast(s, x, dtype.F32)))
}

func checkContents(t *testing.T, f *File, saved bool) {
	want := Metadata{"general.architecture": "test", "general.alignment": uint32(64), "nested": []any{[]int32{1, 2}, []string{"a"}}}
	for _, value := range []any{
		uint8(200), int8(-100), uint16(60000), int16(-30000), uint32(4e9), int32(-2e9), uint64(1 << 63), int64(-1 << 62), float32(1.5), 0.1, true, "é",
	} {
		v := reflect.ValueOf(value)
		want[v.Type().Name()], want[v.Type().Name()+"s"] = value, reflect.Append(reflect.Zero(reflect.SliceOf(v.Type())), v, v).Interface()
	}
	if saved {
		want["general.quantization_version"] = uint32(2)
	}
	if got := f.Metadata(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v\nwant %#v", got, want)
	}
	s := newScope(t)
	expect.Elements(t, f.Names(), "a", "b", "c")
	expect.Elements(t, f.Tensor(s, "a").Shape(), 2, 3)
	expect.Elements(t, floats(s, f.Tensor(s, "a")), 0, 1, 2, 3, 4, 5)
	expect.Elements(t, floats(s, f.Tensor(s, "b")), 1.5, -2)
	expect.Equal(t, "the dtype", f.Tensor(s, "c").DType(), dtype.Q8_0)
	expect.Elements(t, floats(s, f.Tensor(s, "c"))[29:], 98, 97, 96)
	expect.Error(t, f.Tensor(s, "d").Err(), ErrNoTensor, `"d"`)
}

func TestReadsWhatPythonWrote(t *testing.T) {
	checkContents(t, open(t, fromPython), false)
	older := expect.Must(os.ReadFile(fromPython))
	older[len(magic)] = 2
	checkContents(t, expect.Must(parse(older)), false)
}

func TestEveryTruncationIsAnError(t *testing.T) {
	const lastPadding, data = 64 - 34, 64 + 64 + 34
	whole := expect.Must(os.ReadFile(fromPython))
	end := len(whole) - lastPadding
	for n := range end {
		_, err := parse(whole[:n])
		expect.Error(t, err, nil, "truncated", fmt.Sprintf("and has %d", n))
		if n >= end-data {
			expect.Error(t, err, nil, fmt.Sprintf("at least %d bytes", end))
		}
	}
	checkContents(t, expect.Must(parse(whole[:end])), false)
}

// A failure here ends the test process with SIGBUS.
func TestBlocksWhoseFileWasTruncatedAreAnError(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be truncated")
	}
	const n = 256
	for _, dt := range []dtype.DType{dtype.Q8_0, dtype.Q4_K} {
		s, name := newScope(t), filepath.Join(t.TempDir(), "m.gguf")
		expect.NoError(t, Save(s, name, map[string]tensor.Tensor{"w": tensor.FromBytes(s, make([]byte, dt.Bytes(n*n)), dt, n, n)}, nil))
		f := open(t, name)
		x, w := tensor.Ones(s, dtype.F32, 1, n), f.Tensor(s, "w")
		expect.NoError(t, os.Truncate(name, 0))
		for _, use := range []func(tensor.Scope) error{
			func(s tensor.Scope) error { return tensor.Pack(s, w).Err() },
			func(s tensor.Scope) error { return tensor.Cast(s, w, dtype.F32).Err() },
			func(s tensor.Scope) error { return nn.Linear(s, x, w, tensor.Tensor{}).Err() },
			func(s tensor.Scope) error { return Save(s, name, map[string]tensor.Tensor{"w": w}, nil) },
		} {
			expect.Error(t, use(newScope(t)), tensor.ErrFault, name)
		}
		expect.Error(t, f.ReadAt("w", make([]byte, 1), 0), nil, "truncated")
	}
}

// file lays out a header from its fields, with room for data after it. An int is a uint64.
func file(fields ...any) []byte {
	data := []byte("GGUF\x03\x00\x00\x00")
	for _, field := range fields {
		switch field := field.(type) {
		case string:
			data = appendString(data, field)
		case int:
			data = binary.LittleEndian.AppendUint64(data, uint64(field))
		default:
			data = expect.Must(binary.Append(data, binary.LittleEndian, field))
		}
	}
	return append(data, make([]byte, 200)...)
}

func TestBadFilesGiveTheCause(t *testing.T) {
	type u = uint32
	deep := append([]any{0, 1, "k", u(9)}, slices.Repeat([]any{u(9), 1}, maxDepth+1)...)
	for _, tt := range []struct {
		data []byte
		kind error
		want string
	}{
		{[]byte("version https://git-lfs.github.com/spec/v1\n"), ErrLFSPointer, "git lfs pull"},
		{[]byte("<html>"), nil, `not a GGUF file: it starts with "<htm"`},
		{[]byte("GGUF\x01\x00\x00\x00"), errors.ErrUnsupported, "version 1"},
		{[]byte("GGUF\x00\x00\x00\x03"), errors.ErrUnsupported, "big-endian"},
		{file(1<<40, 0), nil, "limit of 65536"},
		{file(0, 1, 1<<16), nil, "limit of 65535"},
		{file(0, 1, "k", u(8), -1), nil, "limit of 100 MB"},
		{file(0, 1, "k", u(7), uint8(2)), nil, "a bool is 2"},
		{file(0, 1, alignmentKey, u(4), u(12)), nil, "multiple of 8"},
		{file(0, 1, "k", u(9), u(8), 1<<61), nil, "limit of 100 MB"},
		{file(0, 1, "k", u(9), u(8), 1<<20), nil, "truncated"},
		{file(deep...), nil, "limit of 8"},
		{file(0, 1, "k", u(13)), nil, `key "k": value type 13 is unknown`},
		{file(0, 2, "k", u(7), true, "k", u(7), true), nil, "appears twice"},
		{file(0, 1, alignmentKey, u(4), u(0)), nil, "power of two"},
		{file(1, 0, "w", u(1), 256, u(16), 0), errors.ErrUnsupported, `tensor "w": type IQ2_XXS`},
		{file(1, 0, "w", u(1), 1, u(999), 0), errors.ErrUnsupported, "type number 999"},
		{file(1, 0, "w", u(5)), nil, "rank 5"},
		{file(1, 0, "w", u(1), -1, u(0), 0), nil, "negative"},
		{file(1, 0, "w", u(2), 1<<32, 1<<32, u(0), 0), nil, "2^59"},
		{file(1, 0, "w", u(2), 1<<61, 0, u(0), 0), nil, "2^59"},
		{file(1, 0, "w", u(2), 0, 1<<61, u(0), 0), nil, "2^59"},
		{file(1, 0, "w", u(2), 16, 2, u(8), 0), nil, "not whole q8_0 blocks"},
		{file(1, 0, "w", u(1), 1, u(0), 4), nil, "not a multiple of 32"},
		{file(1, 0, "w", u(1), 1, u(0), -32), nil, "beyond any file"},
		{file(2, 0, "v", u(1), 9, u(0), 0, "w", u(1), 1, u(0), 32), nil, `"w" overlaps`},
		{file(2, 0, "w", u(0), u(0), 0, "w", u(0), u(0), 32), nil, "appears twice"},
	} {
		_, err := parse(tt.data)
		expect.Error(t, err, tt.kind, tt.want, `"m.gguf"`)
	}
}

func TestAnAlignmentNeedNotBeAPowerOfTwo(t *testing.T) {
	type u = uint32
	const headerBytes, start = 24 + 33 + 33, 96
	data := file(1, 1, alignmentKey, u(4), u(24), "w", u(1), 1, u(0), 24, make([]byte, start-headerBytes+24), float32(1.5))
	s := newScope(t)
	expect.Elements(t, floats(s, expect.Must(parse(data)).Tensor(s, "w")), 1.5)
}

// Each array is within the limit, and the file is sparse.
func TestAHeaderOverTheLimitIsRefusedBeforeItIsKept(t *testing.T) {
	const count = maxHeaderBytes/8 - 100
	name := filepath.Join(t.TempDir(), "m.gguf")
	expect.NoError(t, os.WriteFile(name, file(0, 1000, "k", uint32(9), uint32(10), count), 0o644))
	expect.NoError(t, os.Truncate(name, 2*maxHeaderBytes))
	var err error
	allocated := expect.Allocated(func() { _, err = Open(name, Options{}) })
	expect.Error(t, err, errHeaderSize)
	expect.Equal(t, "under 10 MB were allocated", allocated < 10e6, true)
}

func TestDamagedFilesFailOrCanBeRead(t *testing.T) {
	clean, rng := expect.Must(os.ReadFile(fromPython)), rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		data := slices.Clone(clean)
		data[rng.IntN(len(data))] = []byte{0, 1, 8, 9, 0x7F, 0xFF}[rng.IntN(6)]
		if f, err := parse(data); err == nil {
			for _, name := range f.Names() {
				info, _ := f.Info(name)
				expect.NoError(t, f.ReadAt(name, make([]byte, info.Bytes), 0))
			}
		}
	}
}

func TestLongHeadersSpanWindows(t *testing.T) {
	want := Metadata{"tokens": slices.Repeat([]string{"ab", "", "cdefg"}, 50_000), "long": strings.Repeat("x", 2*windowBytes)}
	name := filepath.Join(t.TempDir(), "m.gguf")
	expect.NoError(t, Stream(name, want, nil, nil))
	expect.Equal(t, "the metadata is kept", reflect.DeepEqual(open(t, name).Metadata(), want), true)
}

func TestSplitFilesOpenAsOne(t *testing.T) {
	s, folder := newScope(t), t.TempDir()
	name := func(i int) string { return filepath.Join(folder, fmt.Sprintf("m-%05d-of-00003.gguf", i+1)) }
	save := func(name string, index int, tensors ...string) {
		all := map[string]tensor.Tensor{}
		for _, tensorName := range tensors {
			all[tensorName] = tensor.From(s, []float32{float32(index)}, 1)
		}
		expect.NoError(t, Save(s, name, all, Metadata{partKey: uint16(index), partsKey: uint16(3), tensorsKey: int32(2)}))
	}
	fails := func(name string, kind error, want ...string) {
		t.Helper()
		_, err := Open(name, Options{})
		expect.Error(t, err, kind, want...)
	}
	save(name(0), 0)
	save(name(1), 1, "a")
	fails(name(0), fs.ErrNotExist, "m-00003-of-00003.gguf")
	save(name(2), 1, "b")
	fails(name(0), nil, "it belongs elsewhere")
	save(name(2), 2, "a")
	fails(name(0), nil, `"a" is in an earlier part too`)
	save(name(2), 2)
	fails(name(0), nil, "the parts hold 1 tensors")
	save(filepath.Join(folder, "renamed.gguf"), 0)
	fails(filepath.Join(folder, "renamed.gguf"), nil, `must end in "-00001-of-00003.gguf"`)
	save(name(2), 2, "b")
	for i := range 3 {
		f := open(t, name(i))
		expect.Elements(t, slices.Concat(floats(s, f.Tensor(s, "a")), floats(s, f.Tensor(s, "b"))), 1, 2)
		expect.Equal(t, "the part whose metadata is kept", f.Metadata()[partKey], any(uint16(0)))
	}
}

func TestReadConvertsOnlyWhatFits(t *testing.T) {
	m := open(t, fromPython).Metadata()
	n, absent, x, wide := 0, 7, 0.0, []int(nil)
	expect.NoError(t, errors.Join(m.Read("uint32", &n), m.Read("absent", &absent), m.Read("float32", &x), m.Read("int8s", &wide)))
	expect.Equal(t, "the values", fmt.Sprint(n, absent, x, wide), "4000000000 7 1.5 [-100 -100]")
	for key, to := range map[string]any{"uint64": &n, "int8": new(uint64), "uint16": new(int8), "float32": &n, "string": &x, "nested": &wide} {
		expect.Error(t, m.Read(key, to), nil, key, "does not fit")
	}
	expect.Error(t, m.Read("uint8", n), nil, "needs a pointer")
}
