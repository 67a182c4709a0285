package embedding

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
)

func TestCallsThatWaitTogetherShareAPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, release, failure := &sharing{turns: make(chan struct{}, 1)}, make(chan struct{}), errors.New("the pass failed")
		var sizes []int
		pass := func(batch []sequence) error {
			sizes = append(sizes, len(batch))
			<-release
			return failure
		}
		impatient, cancel := context.WithCancel(t.Context())
		var calls sync.WaitGroup
		for i := range 7 {
			ctx, want := t.Context(), failure
			if i == 3 {
				ctx, want = impatient, context.Canceled
			}
			calls.Go(func() {
				if err := s.do(ctx, make([]sequence, 1), 10, 35, pass); !errors.Is(err, want) {
					t.Errorf("call %d: got %v, want %v", i, err, want)
				}
			})
			synctest.Wait()
		}
		cancel()
		synctest.Wait()
		close(release)
		calls.Wait()
		expect.Elements(t, sizes, 1, 3, 2)
	})
}

// Otherwise a call's result would depend on what other goroutines were doing.
func TestSharingAPassChangesNoBit(t *testing.T) {
	for name, edits := range tinyCases.Variants {
		t.Run(name, func(t *testing.T) { sameAloneAndTogether(t, tiny(edits), 0) })
	}
	for _, precision := range []dtype.DType{dtype.F32, dtype.F16, dtype.BF16, dtype.I8} {
		t.Run("tiny in "+precision.String(), func(t *testing.T) { sameAloneAndTogether(t, tiny(nil), precision) })
		t.Run("MiniLM in "+precision.String(), func(t *testing.T) { sameAloneAndTogether(t, published(t, miniLM), precision) })
	}
}

func sameAloneAndTogether(t *testing.T, files fs.FS, precision dtype.DType) {
	m, random := mustLoad(t, files, Options{Device: device.CPU, Precision: precision}), rand.New(rand.NewPCG(1, 2))
	var texts [][]int32
	for _, length := range []int{1, 1, 2, 3, 5, 5, 5, 5, 5, 6, 7, 8, 9, 12, 16, 16, 17, 31, 33, 48, 64, 64, 64, 64} {
		ids := make([]int32, min(length, m.MaxTokens()))
		for i := range ids {
			ids[i] = random.Int32N(int32(m.encoder.Words))
		}
		texts = append(texts, ids)
	}
	together := expect.Must(m.EmbedTokens(t.Context(), texts...))
	for _, count := range []int{1, 4} {
		for first := 0; first < len(texts); first += count {
			if !slices.EqualFunc(expect.Must(m.EmbedTokens(t.Context(), texts[first:first+count]...)), together[first:first+count], slices.Equal) {
				t.Errorf("%d texts from one of %d tokens give other bits by themselves", count, len(texts[first]))
			}
		}
	}
}
