package hub

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/weft/weft/internal/expect"
)

func TestMain(m *testing.M) {
	firstBackoff = time.Millisecond
	os.Exit(m.Run())
}

func mustOpen(t *testing.T, name string, opts Options) *Repo {
	t.Helper()
	repo, err := Open(t.Context(), name, opts)
	expect.NoError(t, err)
	return repo
}

// fetch opens the model and one of its files, and returns the first error.
func fetch(t *testing.T, name string) error {
	repo, err := Open(t.Context(), model, Options{})
	if err == nil {
		_, err = repo.Path(name)
	}
	return err
}

func wantFile(t *testing.T, fsys fs.FS, name, want string) {
	t.Helper()
	if got, err := fs.ReadFile(fsys, name); err != nil || string(got) != want {
		t.Errorf("%s: got %.40q (%d bytes), error %v; want %.40q (%d bytes)", name, got, len(got), err, want, len(want))
	}
}

// wantError checks err's text, and that it matches exactly the given sentinels.
func wantError(t *testing.T, err error, text string, kinds ...error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one containing %q", err, text)
	}
	for _, kind := range []error{fs.ErrNotExist, ErrNotCached, ErrNoAccess} {
		if got, want := errors.Is(err, kind), slices.Contains(kinds, kind); got != want {
			t.Errorf("errors.Is(%q, %q) = %v, want %v", err, kind, got, want)
		}
	}
}

func writeFile(t *testing.T, path, data string) {
	t.Helper()
	expect.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(data), 0o666)))
}

func TestLocalPathsWinOverHubNames(t *testing.T) {
	h := newHub(t)
	t.Chdir(t.TempDir())
	writeFile(t, model+"/config.json", "local")
	for path, file := range map[string]string{model: "", model + "/config.json": "config.json"} {
		repo := mustOpen(t, path, Options{})
		if repo.File() != file || repo.Commit() != "" {
			t.Errorf("%s: file %q, commit %q", path, repo.File(), repo.Commit())
		}
		wantFile(t, repo, "config.json", "local")
		_, err := repo.Open("absent.json")
		wantError(t, err, "absent.json", fs.ErrNotExist)
		if err := fstest.TestFS(repo, "config.json"); err != nil {
			t.Error(err)
		}
	}
	h.wantNoRequests(t)
}

func TestBadNamesAreRefusedWithoutARequest(t *testing.T) {
	h := newHub(t)
	for _, name := range []string{"./absent", "../absent", filepath.Join(t.TempDir(), "absent"), "a/b/c", "absent/", "a--b", "a/..b", "my model", "absent.safetensors"} {
		_, err := Open(t.Context(), name, Options{})
		wantError(t, err, "give an existing folder or file", fs.ErrNotExist)
	}
	for name, text := range map[string]string{"": "no model", model + "@": "revision", model + "@../../x": "revision", model + "@/x": "revision", model + "@a\nb": "revision"} {
		_, err := Open(t.Context(), name, Options{})
		wantError(t, err, text)
	}
	h.wantNoRequests(t)
}

func TestHubModelIsAFileSystemOfRealFiles(t *testing.T) {
	h := newHub(t)
	repo := mustOpen(t, model, Options{})
	if names, err := fs.Glob(repo, "*/*.json"); err != nil || len(names) != 1 || len(h.seen("/resolve/")) != 0 {
		t.Errorf("listing gave %q, %v, or fetched a file", names, err)
	}
	if err := fstest.TestFS(repo, "config.json", "pool/a b#%.json", "empty", weights); err != nil {
		t.Error(err)
	}
	f, err := repo.Open(weights)
	expect.NoError(t, err)
	defer f.Close()
	if path, err := repo.Path(weights); err != nil || f.(*os.File).Name() != path {
		t.Errorf("Path gave %q, %v", path, err)
	}
	for _, name := range []string{"../x", "/x", "pool/../../x", "", "\x1b[2J"} {
		_, err := repo.Path(name)
		wantError(t, err, "invalid argument")
	}
}

func TestRefusalsNameTheRemedy(t *testing.T) {
	tests := []struct {
		name, match string
		status      int
		code, text  string
		kinds       []error
	}{
		{"missing or private", "/api/", 401, "", "set HF_TOKEN", []error{ErrNoAccess}},
		{"missing", "/api/", 404, "RepoNotFound", "check the name", []error{ErrNoAccess}},
		{"revision", "/api/", 404, "RevisionNotFound", "no such revision", []error{ErrNoAccess}},
		{"gated", "/resolve/", 403, "GatedRepo", "request access at http", []error{ErrNoAccess}},
		{"listed but not served", "/resolve/", 404, "EntryNotFound", "does not serve", nil},
		{"quota", "/resolve/", 429, "EgressLimitReached", "limit on downloads", nil},
		{"outage", "/api/", 503, "", "try again later", nil},
		{"not a hub", "/api/", 200, "", "check HF_ENDPOINT", nil},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			newHub(t).intercept(tt.match, refuse(tt.status, tt.code))
			wantError(t, fetch(t, "config.json"), tt.text, tt.kinds...)
		})
	}
}

func TestFilesComeFromOneCommitUntilRefreshed(t *testing.T) {
	h := newHub(t)
	first := mustOpen(t, model, Options{})
	wantFile(t, first, weights, weightsData)
	h.publish(newCommit)
	if got := mustOpen(t, model, Options{}).Commit(); got != oldCommit {
		t.Errorf("without Refresh: commit %s", got)
	}

	h.seen("")
	wantFile(t, mustOpen(t, model, Options{Refresh: true}), weights, weightsData)
	if len(h.seen(getContent)) != 0 {
		t.Error("unchanged weights were downloaded again")
	}
	wantFile(t, first, "pool/a b#%.json", "old")
	for name, want := range map[string]string{model: "new", model + "@refs/pr/1": "new", model + "@" + oldCommit: "old"} {
		wantFile(t, mustOpen(t, name, Options{}), "pool/a b#%.json", want)
	}

	h.unplug()
	_, err := Open(t.Context(), model, Options{Refresh: true})
	wantError(t, err, "cannot refresh")
}
