// Package sample gives tests the files that they work on. It imports
// internal/expect, and only tests import it.
package sample

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/internal/expect"
)

// Folder returns a copy of a folder's files, for a test to edit.
func Folder(path string) fstest.MapFS {
	files, source := fstest.MapFS{}, os.DirFS(path)
	return expect.Must(files, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = &fstest.MapFile{Data: expect.Must(fs.ReadFile(source, name))}
		}
		return err
	}))
}

// Parse returns the value of JSON text.
func Parse[T any](text []byte) T {
	var value T
	return *expect.Must(&value, json.Unmarshal(text, &value))
}

// Read returns the value of a JSON file.
func Read[T any](path string) T { return Parse[T](expect.Must(os.ReadFile(path))) }

// Merged returns a JSON object with some members set.
func Merged(object []byte, changes map[string]any) []byte {
	all := Parse[map[string]any](object)
	maps.Copy(all, changes)
	return expect.Must(json.Marshal(all))
}

// NeedModels skips a test unless it may download published models.
func NeedModels(t testing.TB) {
	t.Helper()
	if os.Getenv("WEFT_TEST_MODELS") != "1" {
		t.Skip("set WEFT_TEST_MODELS=1 to download models")
	}
}
