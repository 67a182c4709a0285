package hub

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
)

func TestPublishedModelDownloadsResumesAndLoadsOffline(t *testing.T) {
	sample.NeedModels(t)
	const (
		model = "sentence-transformers/all-MiniLM-L6-v2"
		// As the hub publishes it for model.safetensors.
		wantSHA256 = "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"
	)
	t.Setenv("HF_HUB_CACHE", t.TempDir())

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	repo, err := Open(ctx, model, Options{Progress: func(p Progress) {
		if p.Done > p.Total/4 {
			cancel()
		}
	}})
	expect.NoError(t, err)
	if _, err := repo.Path("model.safetensors"); !errors.Is(err, context.Canceled) {
		t.Fatalf("interrupted download: %v", err)
	}

	for _, offline := range []string{"0", "1"} {
		t.Setenv("HF_HUB_OFFLINE", offline)
		repo, err := Open(t.Context(), model, Options{Progress: func(p Progress) {
			if p.Done <= p.Total/4 {
				t.Errorf("the download went back to byte %d", p.Done)
			}
		}})
		expect.NoError(t, err)
		data, err := fs.ReadFile(repo, "model.safetensors")
		if got := fmt.Sprintf("%x", sha256.Sum256(data)); err != nil || got != wantSHA256 {
			t.Errorf("offline=%s: hash %s, error %v", offline, got, err)
		}
		if _, err := repo.Open("absent.json"); !errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrNotCached) {
			t.Errorf("offline=%s: absent file: %v", offline, err)
		}
	}
}
