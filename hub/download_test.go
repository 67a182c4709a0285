package hub

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mishap"
)

func (h *fakeHub) partialWeights() string {
	return filepath.Join(h.cache, "blobs", hashOf(weights, weightsData)+".incomplete")
}

func TestBrokenTransfersResumeWithSteadyProgress(t *testing.T) {
	for name, then := range map[string]func(*http.Request){"dropped": drop, "stalled": stall} {
		t.Run(name, func(t *testing.T) {
			h := newHub(t)
			t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.1")
			h.intercept(getContent, sendPart(len(weightsData)/(maxAttempts+1), then))
			var last Progress
			wantFile(t, mustOpen(t, model, Options{Progress: func(p Progress) {
				if p.Done < last.Done {
					t.Errorf("progress went from %d to %d", last.Done, p.Done)
				}
				last = p
			}}), weights, weightsData)
			if size := int64(len(weightsData)); last != (Progress{model, weights, size, size}) {
				t.Errorf("last progress: %+v", last)
			}
		})
	}
}

func TestRetriesAreBounded(t *testing.T) {
	for text, handler := range map[string]http.HandlerFunc{
		"429":         refuse(429, ""),
		"broke off":   sendPart(0, drop),
		"ended after": reply(weightsData[:10]),
	} {
		h := newHub(t)
		h.intercept(getContent, handler)
		wantError(t, fetch(t, weights), text)
		if n := len(h.seen(getContent)); n != maxAttempts {
			t.Errorf("%s: %d attempts, want %d", text, n, maxAttempts)
		}
	}
}

func TestLeftoverBytesAreUsedOnlyIfRight(t *testing.T) {
	tests := []struct {
		name, leftover string
		handler        http.HandlerFunc
		ranges         string
	}{
		{"good", weightsData[:100], nil, `["bytes=100-"]`},
		{"complete", weightsData, nil, `[]`},
		{"wrong", "wrong", nil, `["bytes=5-" ""]`},
		{"too long", weightsData + "x", nil, `[""]`},
		{"range ignored", weightsData[:100], reply(weightsData), `["bytes=100-"]`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			h := newHub(t)
			writeFile(t, h.partialWeights(), tt.leftover)
			h.intercept(getContent, tt.handler)
			wantFile(t, mustOpen(t, model, Options{}), weights, weightsData)
			var ranges []string
			for _, r := range h.seen(getContent) {
				ranges = append(ranges, r.Header.Get("Range"))
			}
			if got := fmt.Sprintf("%q", ranges); got != tt.ranges {
				t.Errorf("asked for %s, want %s", got, tt.ranges)
			}
		})
	}
}

func TestCorruptDownloadsNeverReachTheCache(t *testing.T) {
	for _, tt := range []struct{ file, served, text string }{
		{"config.json", "jello\n", "its hash is"},
		{weights, "x" + weightsData[1:], "its hash is"},
		{weights, weightsData + "x", "more than"},
	} {
		h := newHub(t)
		h.intercept(getContent, reply(tt.served))
		wantError(t, fetch(t, tt.file), tt.text)
		if blobs, _ := os.ReadDir(h.cache + "/blobs"); len(blobs) > 0 || exists(h.cache+"/snapshots") {
			t.Errorf("the cache holds %v, or a snapshot", blobs)
		}
	}
}

func TestConcurrentOpensDownloadOnce(t *testing.T) {
	h := newHub(t)
	shared := mustOpen(t, model, Options{})
	var wg sync.WaitGroup
	for range 6 {
		own := mustOpen(t, model, Options{})
		wg.Go(func() { wantFile(t, own, weights, weightsData) })
		wg.Go(func() { wantFile(t, shared, weights, weightsData) })
	}
	wg.Wait()
	if n := len(h.seen(getContent)); n != 1 {
		t.Errorf("%d downloads", n)
	}
}

func TestKilledProcessReleasesItsLockAndItsBytes(t *testing.T) {
	const sent = 5000
	if os.Getenv("WEFT_HUB_TEST_CHILD") == "1" {
		_, err := mustOpen(t, model, Options{Progress: func(p Progress) {
			if p.Done == sent {
				fmt.Println("stalled")
			}
		}}).Path(weights)
		t.Fatalf("not killed: %v", err)
	}
	h := newHub(t)
	h.intercept(getContent, sendPart(sent, stall))
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "WEFT_HUB_TEST_CHILD=1")
	out, err := child.StdoutPipe()
	expect.NoError(t, errors.Join(err, child.Start()))
	if line, _ := bufio.NewReader(out).ReadString('\n'); strings.TrimSpace(line) != "stalled" {
		t.Fatalf("the child printed %q", line)
	}
	h.intercept("", nil)
	h.seen("")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	waiting, err := Open(ctx, model, Options{})
	expect.NoError(t, err)
	time.AfterFunc(100*time.Millisecond, cancel)
	if _, err := waiting.Path(weights); !errors.Is(err, context.Canceled) {
		t.Errorf("while the child holds the lock: %v", err)
	}

	_ = child.Process.Kill()
	_ = child.Wait()
	wantFile(t, mustOpen(t, model, Options{}), weights, weightsData)
	if gets := h.seen(getContent); len(gets) != 1 || gets[0].Header.Get("Range") != fmt.Sprintf("bytes=%d-", sent) {
		t.Errorf("the download did not resume at byte %d", sent)
	}
}

// The cache starts each round with the old commit, and the job moves it to a new one.
func TestADownloadThatIsKilledOrRunsOutOfRoomLeavesAWholeCache(t *testing.T) {
	mishap.Child(func(folder string) error {
		t.Setenv("HF_HOME", folder)
		repo, err := Open(t.Context(), model, Options{Refresh: true})
		if err == nil {
			_, err = repo.Path(weights)
		}
		return err
	})
	h, larger := newHub(t), strings.Repeat(weightsData, 100)
	h.commits[newCommit][weights] = larger
	mishap.Job{
		Files: 3, Bytes: len(larger), // the weights, the list of files and the ref
		Prepare: func(folder string) {
			t.Setenv("HF_HOME", folder)
			c := cache{root: filepath.Join(folder, "hub"), folder: filepath.Base(h.cache)}
			expect.NoError(t, errors.Join(os.RemoveAll(c.path("snapshots", newCommit)), os.RemoveAll(c.path("blobs", hashOf(weights, larger)))))
			h.publish(oldCommit)
			wantFile(t, mustOpen(t, model, Options{Refresh: true}), weights, weightsData)
			h.publish(newCommit)
		},
		Check: func(_ string, done bool) {
			t.Setenv("HF_HUB_OFFLINE", "1")
			defer t.Setenv("HF_HUB_OFFLINE", "")
			repo := mustOpen(t, model, Options{})
			wantFile(t, repo, weights, h.commits[repo.Commit()][weights])
			expect.Equal(t, "the commit is right", !done || repo.Commit() == newCommit, true)
		},
	}.Test(t)
}
