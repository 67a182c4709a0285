package safetensors

import (
	"archive/zip"
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/tensortest"
)

// torchFile comes from reference/safetensors_fixtures.py.
const torchFile = "testdata/torch.safetensors"

//go:embed testdata/torch.safetensors
var embedded embed.FS

// zipped returns a file system whose files can only be read in order.
func zipped(fsys fs.FS) fs.FS {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	expect.Must(0, errors.Join(w.AddFS(fsys), w.Close()))
	return expect.Must(zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len())))
}

func TestReadsEveryDTypeThatPyTorchSavesFromEverySource(t *testing.T) {
	type content struct {
		dtype  dtype.DType
		shape  []int
		values []float32
	}
	want := map[string]content{
		"bool":    {dtype.Bool, []int{3}, []float32{1, 0, 1}},
		"f4_e2m1": {dtype.F4E2M1, []int{1, 4}, []float32{0.5, 1, 6, -6}},
		"complex": {dtype.F32, []int{2, 2}, []float32{1, 2, 3, -4}},
		"scalar":  {dtype.F32, nil, []float32{-1.5}},
		"empty":   {dtype.F32, []int{0, 3}, nil},
	}
	for name := range strings.FieldsSeq("f64 f32 f16 bf16 i64 i32 i16 i8 u64 u32 u16 u8 f8_e4m3 f8_e4m3fnuz f8_e5m2 f8_e5m2fnuz f8_e8m0") {
		want[name] = content{expect.Must(dtype.Parse(name)), []int{2, 3}, []float32{1, 2, 4, 8, 16, 64}}
	}
	for source, f := range map[string]*File{
		"mapped":   expect.Must(Open(torchFile, Options{})),
		"unmapped": expect.Must(Open(torchFile, Options{NoMap: true})),
		"folder":   expect.Must(OpenFS(os.DirFS("."), torchFile, Options{})),
		"embedded": expect.Must(OpenFS(embedded, torchFile, Options{})),
		"zipped":   expect.Must(OpenFS(zipped(embedded), torchFile, Options{})),
	} {
		t.Run(source, func(t *testing.T) {
			defer f.Close()
			if names := f.Names(); len(names) != len(want) || !slices.IsSorted(names) || f.Metadata()["note"] != "café <&>" {
				t.Errorf("the names are %v and the metadata %v", names, f.Metadata())
			}
			s := cpuScope(t)
			for name, want := range want {
				x := f.Tensor(s, name)
				info, _ := f.Info(name)
				if x.DType() != want.dtype || info.DType != want.dtype || !slices.Equal(x.Shape(), want.shape) || !slices.Equal(info.Shape, want.shape) {
					t.Errorf("%s is %v %v, described as %v; want %v", name, x.DType(), x.Shape(), info, want)
				}
				wantValues(t, s, x, want.values...)
			}
		})
	}
}

func TestReadsWhatPyTorchDoesNotSave(t *testing.T) {
	for _, tt := range []struct {
		name, entry string
		data        []byte
		want        []float32
	}{
		// The codes are 1, 8, 31 and 63, from the lowest bit up.
		{"six bits, e2m3", `"F6_E2M3","shape":[4],"data_offsets":[0,3]`, []byte{0x01, 0xf2, 0xfd}, []float32{0.125, 1, 7.5, -7.5}},
		{"six bits, e3m2", `"F6_E3M2","shape":[4],"data_offsets":[0,3]`, []byte{0x01, 0xf2, 0xfd}, []float32{0.0625, 0.5, 28, -28}},
		{"true as any byte", `"BOOL","shape":[3],"data_offsets":[0,3]`, []byte{0, 2, 255}, []float32{0, 1, 1}},
		{"extremes of e4m3", `"F8_E4M3","shape":[3],"data_offsets":[0,3]`, []byte{0x38, 0x7e, 0x01}, []float32{1, 448, 0x1p-9}},
		{"a field that differs in case", `"U8","shape":[1],"data_offsets":[0,1],"DType":"I8"`, []byte{200}, []float32{200}},
		{"an unknown field", `"BF16","shape":[1],"data_offsets":[0,2],"extra":1`, []byte{0xc0, 0x3f}, []float32{1.5}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := open(t, writeFile(t, temporary(t), encode(`{"w":{"dtype":`+tt.entry+`}}`, tt.data...)), Options{})
			s := cpuScope(t)
			wantValues(t, s, f.Tensor(s, "w"), tt.want...)
		})
	}
}

func TestUnalignedDataIsExactOnTheScopesDevice(t *testing.T) {
	const header = `{"a":{"dtype":"U8","shape":[3],"data_offsets":[0,3]},"b":{"dtype":"F32","shape":[2],"data_offsets":[3,11]}}`
	data := append([]byte{7, 8, 9}, dtype.AsBytes([]float32{1.5, -2})...)
	for padding := range 8 {
		f := open(t, writeFile(t, temporary(t), encode(header+strings.Repeat(" ", padding), data...)), Options{})
		s := tensortest.Scope(t)
		b := f.Tensor(s, "b")
		if b.Device() != s.Device() {
			t.Errorf("the tensor is on %v, want %v", b.Device(), s.Device())
		}
		wantValues(t, s, f.Tensor(s, "a"), 7, 8, 9)
		wantValues(t, s, b, 1.5, -2)
		s.Reset()
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	entry := func(name, dt, shape, offsets string) string {
		return fmt.Sprintf(`"%s":{"dtype":"%s","shape":[%s],"data_offsets":[%s]}`, name, dt, shape, offsets)
	}
	file := func(size int, entries ...string) []byte {
		return encode("{"+strings.Join(entries, ",")+"}", make([]byte, size)...)
	}
	two := entry("a", "U8", "2", "0,2")
	for _, tt := range []struct {
		name string
		file []byte
		want string
	}{
		{"another format", []byte("GGUF\x03\x00\x00\x00 and so on"), `not a safetensors file, or the header is over the limit of 100 MB: it starts with "GGUF`},
		{"no header", encode(""), "bad header"},
		{"not JSON", encode("{oops}"), "invalid character"},
		{"text after the header", encode("{} x"), "after top-level value"},
		{"not an object", encode("[]"), "want a JSON object"},
		{"not UTF-8", file(2, entry("\xff", "U8", "2", "0,2")), "not UTF-8"},
		{"repeated name", file(2, two, two), `"a" appears twice`},
		{"metadata not text", file(0, `"__metadata__":{"n":1}`), "__metadata__"},
		{"no shape", file(1, `"a":{"dtype":"U8","data_offsets":[0,1]}`), "needs a dtype, a shape"},
		{"three offsets", file(2, entry("a", "U8", "2", "0,2,2")), "two data_offsets"},
		{"unknown dtype", file(2, entry("a", `\u001b[2J`, "2", "0,2")), `dtype "\x1b[2J"`},
		{"negative size", file(2, entry("a", "U8", "-1,-2", "0,2")), "negative"},
		{"fractional size", file(2, entry("a", "U8", "2.5", "0,2")), "2.5"},
		{"count that wraps to zero", file(0, entry("a", "U8", "4294967296,4294967296", "0,0")), "more than 2^59"},
		{"empty, with strides that wrap", file(0, entry("a", "U8", "0,4294967296,4294967296", "0,0")), "more than 2^59"},
		{"half a byte", file(1, entry("a", "F4", "3", "0,1")), "whole bytes"},
		{"wrong length", file(2, entry("a", "F32", "2", "0,2")), "takes 8 bytes"},
		{"negative offset", file(2, entry("a", "U8", "2", "-2,0")), "data_offsets are [-2 0]"},
		{"gap", file(5, two, entry("b", "U8", "2", "3,5")), `"b" leaves a gap`},
		{"overlap", file(3, two, entry("b", "U8", "2", "1,3")), "starts at 1, not 2"},
		{"bytes left over", file(3, two), "its tensors end at"},
		{"absurd size", file(0, entry("a", "U8", "500000000000000000", "0,500000000000000000")), "truncated"},
		{"endless shape", file(1, entry("a", "U8", strings.Repeat("1,", maxRank)+"1", "0,1")), "over the limit of 32"},
		{"too many names", encode("{" + strings.Repeat(`"":0,`, maxCount) + `"":0}`), "over the limit of 1048576"},
		{"too deep", file(0, `"a":`+strings.Repeat("[", 32)+strings.Repeat("]", 32)), "limit of 32"},
		// The reference implementation refuses these too.
		{"null metadata", file(0, `"__metadata__":{"n":null}`), `"n": want a JSON string`},
		{"null size", file(0, entry("a", "U8", "null", "0,0")), `"shape": want an integer`},
		{"null offset", file(0, entry("a", "U8", "0", "null,0")), `"data_offsets": want an integer`},
		{"repeated field", file(2, strings.Replace(two, "{", `{"dtype":"I8",`, 1)), `"dtype" appears twice`},
		{"field in capitals", file(2, strings.Replace(two, "dtype", "DTYPE", 1)), "needs a dtype"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := openBytes(tt.file)
			expect.Error(t, err, nil, `safetensors: "w": `, tt.want)
		})
	}
}

func TestFileCutAnywhereIsRefused(t *testing.T) {
	const header = `{"w":{"dtype":"F32","shape":[3],"data_offsets":[0,12]}}`
	whole, name := encode(header, make([]byte, 12)...), temporary(t)
	for size := range whole {
		_, err := Open(writeFile(t, name, whole[:size]), Options{})
		expect.Error(t, err, nil, "truncated", fmt.Sprint("has ", size))
		if size >= lengthBytes+len(header) {
			expect.Error(t, err, nil, fmt.Sprint(len(whole), " bytes"))
		}
	}
}

func TestLFSPointerSaysHowToGetTheFile(t *testing.T) {
	_, err := openBytes([]byte("version https://git-lfs.github.com/spec/v1\noid sha256:53aa\nsize 90868376\n"))
	expect.Error(t, err, ErrLFSPointer, "git lfs pull")
}

func TestMissingThingsAreNamed(t *testing.T) {
	_, err := Open("absent.safetensors", Options{})
	expect.Error(t, err, fs.ErrNotExist)
	_, err = Open("testdata", Options{})
	expect.Error(t, err, nil, `"testdata"`, "folder")
	_, err = OpenModel(fstest.MapFS{}, Options{})
	expect.Error(t, err, nil, `"model.safetensors"`, "model.safetensors.index.json")
	_, err = OpenModel(nil, Options{})
	expect.Error(t, err, nil, "nil")

	s := tensortest.Scope(t)
	x := open(t, torchFile, Options{}).Tensor(s, "absent")
	if x.IsZero() || !errors.Is(s.Err(), ErrNoTensor) {
		t.Errorf("got %v", s.Err())
	}
	expect.Error(t, s.Err(), nil, "safetensors.File.Tensor: ", `no tensor "absent"`, "safetensors_test.go")
}

func TestGoroutinesMayReadWhileAnotherCloses(t *testing.T) {
	f := open(t, torchFile, Options{})
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			s := cpuScope(t)
			for x := f.Tensor(s, "scalar"); !errors.Is(x.Err(), fs.ErrClosed); x = f.Tensor(s, "scalar") {
				wantValues(t, s, x, -1.5)
				s.Reset()
			}
		})
	}
	s := cpuScope(t)
	for range 100 {
		wantValues(t, s, f.Tensor(s, "bool"), 1, 0, 1)
	}
	expect.NoError(t, f.Close())
	readers.Wait()
}
