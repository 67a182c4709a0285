package hub

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/weft/weft/internal/expect"
)

func TestCacheHasPythonsLayout(t *testing.T) {
	h := newHub(t)
	wantFile(t, mustOpen(t, model, Options{}), "config.json", config)
	wantError(t, fetch(t, "pool/absent.json"), "no such file", fs.ErrNotExist)

	cache := os.DirFS(h.cache)
	wantFile(t, cache, "refs/main", oldCommit)
	wantFile(t, cache, "blobs/"+configHash, config)
	wantFile(t, cache, ".no_exist/"+oldCommit+"/pool/absent.json", "")
	wantFile(t, os.DirFS(filepath.Dir(h.cache)), ".locks/models--acme--tiny/"+configHash+".lock", "")
	wantFile(t, os.DirFS(filepath.Dir(h.cache)), "CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
	link, err := fs.ReadLink(cache, "snapshots/"+oldCommit+"/config.json")
	if runtime.GOOS != "windows" && link != "../../blobs/"+configHash {
		t.Errorf("link is %q, %v", link, err)
	}
	if left, _ := fs.Glob(cache, "blobs/*.incomplete"); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestCachedModelMakesNoRequest(t *testing.T) {
	h := newHub(t)
	wantFile(t, mustOpen(t, model, Options{}), weights, weightsData)
	h.seen("")
	repo := mustOpen(t, model, Options{Progress: func(Progress) { t.Error("progress for a cached file") }})
	wantFile(t, repo, weights, weightsData)
	_, err := repo.Open("never-asked-for.json")
	wantError(t, err, "no such file", fs.ErrNotExist)
	h.wantNoRequests(t)
}

// fillAsPython writes what hf_hub_download leaves: no list of files.
func fillAsPython(t *testing.T, h *fakeHub) {
	writeFile(t, h.cache+"/refs/main", oldCommit)
	writeFile(t, h.cache+"/snapshots/"+oldCommit+"/config.json", config)
	writeFile(t, h.cache+"/.no_exist/"+oldCommit+"/absent.json", "")
}

func TestPythonsCacheIsCompletedFromTheHub(t *testing.T) {
	h := newHub(t)
	fillAsPython(t, h)
	wantFile(t, mustOpen(t, model, Options{}), "config.json", config)
	wantError(t, fetch(t, "absent.json"), "no such file", fs.ErrNotExist)
	h.wantNoRequests(t)
	h.intercept("/tree/", refuse(500, ""))
	wantError(t, fetch(t, weights), "HF_HUB_OFFLINE")
	h.intercept("", nil)
	wantFile(t, mustOpen(t, model, Options{}), weights, weightsData)
}

func TestWithoutTheHubOnlyWhatIsCachedLoads(t *testing.T) {
	for why, disconnect := range map[string]func(*testing.T, *fakeHub){
		"cannot reach": func(_ *testing.T, h *fakeHub) { h.unplug() },
		"offline mode": func(t *testing.T, h *fakeHub) {
			t.Setenv("HF_HUB_OFFLINE", "true")
			h.intercept("", func(http.ResponseWriter, *http.Request) { t.Error("a request in offline mode") })
		},
	} {
		t.Run(why+"/an uncached model fails", func(t *testing.T) {
			disconnect(t, newHub(t))
			wantError(t, fetch(t, "config.json"), why, ErrNotCached)
		})
		t.Run(why+"/Python's cache loads", func(t *testing.T) {
			h := newHub(t)
			fillAsPython(t, h)
			disconnect(t, h)
			repo := mustOpen(t, model, Options{})
			wantFile(t, repo, "config.json", config)
			_, err := repo.Open("optional.json")
			wantError(t, err, why, fs.ErrNotExist, ErrNotCached)
			h.seen("")
			if entries, err := fs.ReadDir(repo, "."); err != nil || len(entries) != 1 || len(h.seen("")) != 0 {
				t.Errorf("listing gave %v, %v, or tried the hub again", entries, err)
			}
		})
		t.Run(why+"/a file not yet downloaded is not absent", func(t *testing.T) {
			h := newHub(t)
			wantFile(t, mustOpen(t, model, Options{}), weights, weightsData)
			disconnect(t, h)
			wantError(t, fetch(t, "config.json"), why, ErrNotCached)
			wantError(t, fetch(t, "optional.json"), "no such file", fs.ErrNotExist)
		})
	}
}

func TestDamagedCacheIsMended(t *testing.T) {
	for _, path := range []string{"refs/main", "trees/" + oldCommit + ".json", "blobs/" + configHash} {
		h := newHub(t)
		writeFile(t, h.cache+"/"+path, "../x")
		wantFile(t, mustOpen(t, model, Options{}), "config.json", config)
		expect.NoError(t, os.RemoveAll(h.cache+"/blobs"))
		wantFile(t, mustOpen(t, model, Options{}), "config.json", config)
	}
}

func TestCacheWorksWithoutSymlinks(t *testing.T) {
	h := newHub(t)
	t.Setenv("HF_HUB_DISABLE_SYMLINKS", "1")
	writeFile(t, h.cache+"/blobs/"+configHash, config)
	repo := mustOpen(t, model, Options{})
	wantFile(t, repo, "config.json", config)
	wantFile(t, repo, weights, weightsData)
	if blobs, _ := fs.Glob(os.DirFS(h.cache), "blobs/*"); len(blobs) != 1 || blobs[0] != "blobs/"+configHash {
		t.Errorf("blobs are %q; want the old one copied and the new one moved", blobs)
	}
}

func TestMaskedListingIsNotCached(t *testing.T) {
	h := newHub(t)
	h.intercept("/tree/", reply(`[{"type": "file", "path": "a", "lfs": {"oid": "****", "size": 1}}]`))
	mustOpen(t, model, Options{})
	if exists(h.cache + "/trees") {
		t.Error("the listing was cached")
	}
}
