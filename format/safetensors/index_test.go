package safetensors

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/tensortest"
)

// checkpoint writes two shards, a stray third file and an index, and returns the index's name.
func checkpoint(t *testing.T, index string) string {
	dir := t.TempDir()
	saveVectors(t, filepath.Join(dir, "1.safetensors"), map[string][]float32{"w": {1}, "b": {-1}})
	saveVectors(t, filepath.Join(dir, "2.safetensors"), map[string][]float32{"w": {-2}, "b": {2}, "unlisted": {0}})
	saveVectors(t, filepath.Join(dir, "3.safetensors"), map[string][]float32{"w": {-3}})
	return writeFile(t, filepath.Join(dir, "model.safetensors.index.json"), []byte(index))
}

const goodIndex = `{"metadata": {"total_size": 8}, "weight_map": {"w": "1.safetensors", "b": "2.safetensors"}}`

func wantCheckpoint(t *testing.T, f *File) {
	t.Helper()
	defer f.Close()
	s := tensortest.Scope(t)
	defer s.Close()
	if !slices.Equal(f.Names(), []string{"b", "w"}) {
		t.Errorf("the tensors are %v", f.Names())
	}
	wantValues(t, s, f.Tensor(s, "w"), 1)
	wantValues(t, s, f.Tensor(s, "b"), 2)
}

func TestIndexDecidesWhichShardGivesATensor(t *testing.T) {
	for _, text := range []string{goodIndex, "\ufeff" + goodIndex + "\r\n"} {
		index := checkpoint(t, text)
		wantCheckpoint(t, expect.Must(Open(index, Options{})))
		wantCheckpoint(t, expect.Must(OpenModel(os.DirFS(filepath.Dir(index)), Options{})))
	}
}

func TestAShardIsOpenedOnceHoweverItIsSpelled(t *testing.T) {
	f := open(t, checkpoint(t, `{"weight_map": {"w": "1.safetensors", "b": "./x/../1.safetensors"}}`), Options{})
	expect.Equal(t, "open files", len(f.tensors.Files), 1)
}

func TestSymlinkedShardsLoad(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("symbolic links need a privilege")
	}
	index := checkpoint(t, goodIndex)
	shard, blob := filepath.Join(filepath.Dir(index), "2.safetensors"), temporary(t)
	expect.NoError(t, errors.Join(os.Rename(shard, blob), os.Symlink(blob, shard)))
	wantCheckpoint(t, expect.Must(OpenModel(os.DirFS(filepath.Dir(index)), Options{})))
}

func TestMissingShardIsNamed(t *testing.T) {
	dir := filepath.Dir(checkpoint(t, goodIndex))
	expect.NoError(t, os.Remove(filepath.Join(dir, "2.safetensors")))
	_, err := OpenModel(os.DirFS(dir), Options{})
	expect.Error(t, err, fs.ErrNotExist, `shard "2.safetensors"`)
}

func TestBadIndexesAreRefusedWithTheCause(t *testing.T) {
	for index, want := range map[string]string{
		`{"weight_map": {"b": "3.safetensors"}}`:                       `no such tensor: the index lists "b"`,
		`{"weight_map": {"w": "../1.safetensors"}}`:                    "not within the folder",
		`{"weight_map": {"w": "/1.safetensors"}}`:                      "not within the folder",
		`{"weight_map": {"w": "model.safetensors.index.json"}}`:        "not a safetensors file",
		`{"weight_map": {"w": "a/../../1.safetensors"}}`:               "not within the folder",
		`{"weight_map": {"w": "\u001b[2J"}}`:                           `shard "\x1b[2J": it is not within`,
		`{"weight_map": {"w": "1.safetensors", "w": "2.safetensors"}}`: `"w" appears twice`,
		"{\r\n\"weight_map\": {},\r\n}":                                "line 3",
		"\xff\xfe{\x00}\x00":                                           "not UTF-8",
		"version https://git-lfs.github.com/spec/v1\n":                 "git lfs pull",
		`{"weight_map": {"w": 1}}`:                                     "bad index",
		`{"hidden_size": 384}`:                                         "no weight_map",
	} {
		_, err := Open(checkpoint(t, index), Options{})
		expect.Error(t, err, nil, want)
	}
}
