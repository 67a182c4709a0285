package hub

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	model     = "acme/tiny"
	oldCommit = "1111111111111111111111111111111111111111"
	newCommit = "2222222222222222222222222222222222222222"
	weights   = "model.safetensors"
	config    = "hello\n"
	// What git hash-object prints for config.
	configHash = "ce013625030ba8dba906f756967f9e9ca394464a"
)

var weightsData = strings.Repeat("0123456789abcdefghijklmnopqrstuvwxyz", 1000)

// fakeHub behaves as huggingface.co does: it pages its listings, and redirects
// small files within itself and large ones to a storage server.
type fakeHub struct {
	*httptest.Server
	storage *httptest.Server
	cache   string
	commits map[string]map[string]string

	mu       sync.Mutex
	main     string
	requests []*http.Request
	hook     func(http.ResponseWriter, *http.Request) (handled bool)
}

// newHub starts the servers, and points the environment at them and at an
// empty cache.
func newHub(t *testing.T) *fakeHub {
	t.Helper()
	h := &fakeHub{main: oldCommit, commits: map[string]map[string]string{
		oldCommit: {"config.json": config, "pool/a b#%.json": "old", "empty": "", weights: weightsData},
		newCommit: {"config.json": config, "pool/a b#%.json": "new", "extra": "x", weights: weightsData},
	}}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/models/"+model+"/revision/{revision}", h.serveRevision)
	mux.HandleFunc("/api/models/"+model+"/tree/{commit}", h.serveTree)
	mux.HandleFunc("/"+model+"/resolve/{commit}/{file...}", h.serveRedirect)
	mux.HandleFunc("/content/{commit}/{file...}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(h.commits[r.PathValue("commit")][r.PathValue("file")]))
	})
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		h.requests = append(h.requests, r.Clone(r.Context()))
		hook := h.hook
		h.mu.Unlock()
		if hook == nil || !hook(w, r) {
			mux.ServeHTTP(w, r)
		}
	})
	h.Server, h.storage = httptest.NewServer(handler), httptest.NewServer(handler)
	t.Cleanup(h.Close)
	t.Cleanup(h.storage.Close)

	clearEnvironment(t)
	home := t.TempDir()
	h.cache = filepath.Join(home, "hub", "models--acme--tiny")
	t.Setenv("HF_HOME", home)
	t.Setenv("HF_ENDPOINT", h.URL+"/")
	return h
}

func (h *fakeHub) serveRevision(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	commit, ok := map[string]string{"main": h.main, "refs/pr/1": newCommit}[r.PathValue("revision")]
	if !ok {
		refuse(http.StatusNotFound, "RevisionNotFound")(w, r)
		return
	}
	fmt.Fprintf(w, `{"sha": %q}`, commit)
}

func (h *fakeHub) serveTree(w http.ResponseWriter, r *http.Request) {
	files := h.commits[r.PathValue("commit")]
	names := slices.Sorted(maps.Keys(files))
	page := []map[string]any{{"type": "directory", "path": "pool"}}
	if r.URL.Query().Has("cursor") {
		names = names[2:]
	} else {
		names = names[:2]
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?cursor=2>; rel="next"`, h.URL, r.URL.Path))
	}
	for _, name := range names {
		page = append(page, map[string]any{"type": "file", "path": name, "size": len(files[name]), "oid": hashOf("", files[name])})
	}
	_ = json.NewEncoder(w).Encode(page)
}

func (h *fakeHub) serveRedirect(w http.ResponseWriter, r *http.Request) {
	commit, name := r.PathValue("commit"), r.PathValue("file")
	data := h.commits[commit][name]
	location := strings.Replace(r.URL.EscapedPath(), model+"/resolve", "content", 1)
	w.Header().Set("X-Repo-Commit", commit)
	w.Header().Set("X-Linked-Etag", `"`+hashOf(name, data)+`"`)
	if name == weights {
		w.Header().Set("X-Linked-Size", fmt.Sprint(len(data)))
		location = h.storage.URL + location + "?signature=signed"
	}
	http.Redirect(w, r, location, http.StatusFound)
}

func hashOf(name, data string) string {
	if name == weights {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(data)))
	}
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(data), data)))
}

// intercept replaces the reply to requests whose "METHOD /path" contains match.
func (h *fakeHub) intercept(match string, handler http.HandlerFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hook = func(w http.ResponseWriter, r *http.Request) bool {
		if handler == nil || !matches(r, match) {
			return false
		}
		handler(w, r)
		return true
	}
}

// seen returns the matching requests since its last call.
func (h *fakeHub) seen(match string) []*http.Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	requests := slices.DeleteFunc(h.requests, func(r *http.Request) bool { return !matches(r, match) })
	h.requests = nil
	return requests
}

func (h *fakeHub) wantNoRequests(t *testing.T) {
	t.Helper()
	for _, r := range h.seen("") {
		t.Errorf("unwanted request: %s %s", r.Method, r.URL.Path)
	}
}

func matches(r *http.Request, match string) bool {
	return strings.Contains(r.Method+" "+r.URL.Path, match)
}

// publish moves the main branch to a commit.
func (h *fakeHub) publish(commit string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.main = commit
}

// unplug makes every connection end without a reply.
func (h *fakeHub) unplug() {
	h.intercept("", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
}

const getContent = "GET /content/"
