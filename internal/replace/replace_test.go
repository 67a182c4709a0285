package replace_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/replace"
)

func text(contents string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, contents)
		return err
	}
}

// alone returns a file's contents, and requires that its folder hold nothing else.
func alone(t *testing.T, path string) string {
	t.Helper()
	entries, listing := os.ReadDir(filepath.Dir(path))
	data, reading := os.ReadFile(path)
	expect.NoError(t, errors.Join(listing, reading))
	expect.Equal(t, "files in the folder", len(entries), 1)
	return string(data)
}

func TestOnlyAnAbandonedDraftIsRemoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "w")
	expect.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), ".w.0.incomplete"), []byte("abandoned"), 0o644))
	expect.NoError(t, replace.File(path, func(w io.Writer) error {
		return errors.Join(replace.File(path, text("inner")), text("outer")(w))
	}))
	expect.Equal(t, "the contents", alone(t, path), "outer")
}

func TestABadPathIsExplained(t *testing.T) {
	folder := t.TempDir()
	for path, want := range map[string]string{
		"": "not the name of a file", folder + "/new/": "not the name of a file",
		folder: "not a regular file", folder + "/absent/w": `absent": `,
	} {
		expect.Error(t, replace.File(path, text("new")), nil, want)
	}
}

func TestTheLongestNameCanBeReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("é", 127))
	expect.NoError(t, replace.File(path, text("new")))
	expect.Equal(t, "the contents", alone(t, path), "new")
}

func TestADraftThatAnotherWriterTookIsNotPublished(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be removed")
	}
	path := filepath.Join(t.TempDir(), "w")
	draft := filepath.Join(filepath.Dir(path), ".w.0.incomplete")
	err := replace.File(path, func(io.Writer) error {
		return errors.Join(os.Remove(draft), os.WriteFile(draft, []byte("half"), 0o644))
	})
	expect.Error(t, err, nil, "another process")
	expect.Equal(t, "the other's draft", alone(t, draft), "half")
}

func TestGoroutinesThatReplaceOneFileNeverMixTheirBytes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a file that is being read cannot be replaced")
	}
	const size = 10_000
	path := filepath.Join(t.TempDir(), "w")
	var writers sync.WaitGroup
	for _, letter := range strings.Split("abcd", "") {
		writers.Go(func() {
			for range 10 {
				err := replace.File(path, text(strings.Repeat(letter, size)))
				if got, _ := os.ReadFile(path); err != nil || len(got) != size || strings.Trim(string(got), string(got[:1])) != "" {
					t.Errorf("got %d bytes, and error %v", len(got), err)
				}
			}
		})
	}
	writers.Wait()
	alone(t, path)
}
