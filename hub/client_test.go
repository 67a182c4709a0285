package hub

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weft/weft/internal/expect"
)

const secret = "hf_madeUpForTests"

func TestTokenGoesOnlyToTheHub(t *testing.T) {
	h := newHub(t)
	t.Setenv("HF_TOKEN", secret)
	h.intercept("/tree/", func(w http.ResponseWriter, r *http.Request) {
		if "http://"+r.Host == h.URL {
			w.Header().Set("Link", "<"+h.storage.URL+r.URL.Path+`>; rel="next"`)
		}
		fmt.Fprintf(w, `[{"type": "file", "path": %q}, {"type": "file", "path": "config.json"}]`, weights)
	})
	repo := mustOpen(t, model, Options{})
	wantFile(t, repo, weights, weightsData)
	wantFile(t, repo, "config.json", config)
	elsewhere := 0
	for _, r := range h.seen("") {
		want := "Bearer " + secret
		if "http://"+r.Host != h.URL {
			want = ""
			elsewhere++
		}
		if got := r.Header.Get("Authorization"); got != want {
			t.Errorf("%s%s got %q, want %q", r.Host, r.URL, got, want)
		}
	}
	if elsewhere != 2 {
		t.Errorf("%d requests left the hub, want a page and a download", elsewhere)
	}
}

// No request is sent: only the decision is checked.
func TestRedirectKeepsTheTokenWithinOneOrigin(t *testing.T) {
	request := func(url string) *http.Request {
		r := httptest.NewRequest(http.MethodGet, url, nil)
		r.Header.Set("Authorization", secret)
		return r
	}
	first := request("https://hub.test/a")
	c := &client{environment: environment{endpoint: first.URL}}
	for chain, want := range map[string]string{
		"https://hub.test/b":                    secret,
		"https://cdn.hub.test/b":                "",
		"https://hub.test:8443/b":               "",
		"http://hub.test/b":                     "",
		"https://cdn.test/b https://hub.test/c": "",
	} {
		via := []*http.Request{first}
		for url := range strings.FieldsSeq(chain) {
			next := request(url)
			expect.NoError(t, c.checkRedirect(next, via))
			via = append(via, next)
		}
		if got := via[len(via)-1].Header.Get("Authorization"); got != want {
			t.Errorf("%s: got %q, want %q", chain, got, want)
		}
	}
}

func TestErrorsHoldNoSecrets(t *testing.T) {
	tests := []struct {
		name, token, match string
		handler            http.HandlerFunc
	}{
		{"echoed as a commit", secret, "/revision/", reply(`{"sha": "` + secret + `"}`)},
		{"echoed as an ETag", secret, "HEAD", header("ETag", secret)},
		{"echoed as a message", secret, "HEAD", refuseWith(403, "X-Error-Message", strings.Repeat(".", 290)+secret)},
		{"malformed", secret + "\nmore", "", nil},
		{"signed URL", secret, getContent, func(_ http.ResponseWriter, r *http.Request) { drop(r) }},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			newHub(t).intercept(tt.match, tt.handler)
			t.Setenv("HF_TOKEN", tt.token)
			if err := fetch(t, weights); err == nil || strings.Contains(err.Error(), secret[:8]) || strings.Contains(err.Error(), "signature") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTheHubsOwnMessageIsQuoted(t *testing.T) {
	newHub(t).intercept("HEAD", refuseWith(403, "X-Error-Message", "It is disabled.\u009b2J"))
	wantError(t, fetch(t, weights), `403 Forbidden, "It is disabled.\u009b2J"`, ErrNoAccess)
}

func TestALongPauseIsReportedAndNotWaitedFor(t *testing.T) {
	for _, tt := range []struct {
		key, value, text string
		requests         int
	}{
		{"RateLimit", `"api";r=0;t=240`, "try again in 4m0s", 1},
		{"RateLimit", `"api";r=10;t=240`, "try again later", maxAttempts},
		{"Retry-After", "3600", "try again in 1h0m0s", 1},
		{"Retry-After", time.Now().Add(49*time.Hour + 30*time.Minute).UTC().Format(http.TimeFormat), "try again in 49h", 1},
		{"Retry-After", "soon", "try again later", maxAttempts},
	} {
		h := newHub(t)
		h.intercept("", refuseWith(429, tt.key, tt.value))
		wantError(t, fetch(t, weights), tt.text)
		expect.Equal(t, tt.value+": requests", len(h.seen("")), tt.requests)
	}
}

func TestAShortPauseIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pause = 20 * time.Second
		start := time.Now()
		expect.NoError(t, retry(t.Context(), func() (bool, error) {
			if time.Since(start) < 2*pause {
				return false, transientError{delayError{errors.New("busy"), pause}}
			}
			return false, nil
		}))
	})
}

func TestMalformedRepliesWriteNothing(t *testing.T) {
	tests := []struct {
		match   string
		handler http.HandlerFunc
		text    string
	}{
		{"/revision/", reply(`{"sha": "../../x"}`), "not a commit hash"},
		{"/tree/", reply(`[{"type": "file", "path": "../../../x"}]`), "not a file name"},
		{"/tree/", reply(`[{"type": "file", "path": "/x"}]`), "within the model"},
		{"HEAD", header("ETag", `"../../x"`), "not a hash"},
		{"HEAD", header("ETag", configHash), "file's size"},
		{"HEAD", header("X-Repo-Commit", newCommit), "in place of"},
		{"/revision/", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.Path, http.StatusFound) }, "redirected more"},
	}
	for _, tt := range tests {
		t.Run(tt.text, func(t *testing.T) {
			newHub(t).intercept(tt.match, tt.handler)
			wantError(t, fetch(t, "config.json"), tt.text)
			err := fs.WalkDir(os.DirFS(os.Getenv("HF_HOME")), ".", func(path string, d fs.DirEntry, err error) error {
				if err == nil && !d.IsDir() && path != "hub/models--acme--tiny/trees/"+oldCommit+".json" {
					t.Errorf("wrote %s", path)
				}
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
}
