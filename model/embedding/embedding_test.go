package embedding

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

const tolerance = 1e-5

func TestEverySettingGivesTheVectorsOfSentenceTransformers(t *testing.T) {
	for name, edits := range tinyCases.Variants {
		t.Run(name, func(t *testing.T) {
			wantVectors(t, mustLoad(t, tiny(edits), Options{}), tinyCases.Texts, tinyVectors(name), tolerance)
		})
	}
}

func TestVectorsDoNotDependOnBatching(t *testing.T) {
	for _, tokens := range []int{1, 9, 40, 1 << 40} {
		m := mustLoad(t, os.DirFS("testdata/tiny"), Options{BatchTokens: tokens})
		wantVectors(t, m, slices.Repeat(tinyCases.Texts, 3), slices.Repeat(tinyVectors("as saved"), 3), tolerance)
	}
}

func TestMemoryDoesNotGrowWithTheNumberOfTexts(t *testing.T) {
	m := mustLoad(t, tiny(nil), Options{BatchTokens: 64})
	peak := func(texts int) int {
		expect.NoError(t, m.Device().Trim(0))
		m.Device().ResetPeak()
		before := m.Device().Usage().Peak
		expect.Must(m.Embed(t.Context(), slices.Repeat([]string{"a cat"}, texts)...))
		return m.Device().Usage().Peak - before
	}
	if few, many := peak(32), peak(640); many > 2*few {
		t.Errorf("32 texts took %d bytes, and 640 took %d", few, many)
	}
}

func TestLoadsInTheDTypeAskedForOrStored(t *testing.T) {
	for _, tt := range []struct {
		stored, asked, want dtype.DType
		tolerance           float64
	}{
		{dtype.F32, dtype.F16, dtype.F16, 4e-3},
		{dtype.F32, dtype.BF16, dtype.BF16, 3e-2},
		{dtype.F32, dtype.I8, dtype.F32, 5e-2},
		{dtype.F16, dtype.Invalid, dtype.F16, 4e-3},
		{dtype.F16, dtype.F32, dtype.F32, 2e-3},
		{dtype.BF16, dtype.F16, dtype.BF16, 3e-2},
	} {
		t.Run(tt.stored.String()+" as "+tt.asked.String(), func(t *testing.T) {
			m := mustLoad(t, withWeights(t, func(s tensor.Scope, name string, x tensor.Tensor) (string, tensor.Tensor) {
				return name, tensor.Cast(s, x, tt.stored)
			}), Options{Precision: tt.asked})
			if got := m.encoder.layers[1].up.weight.DType(); got != tt.want {
				t.Errorf("the weights are %v, want %v", got, tt.want)
			}
			wantVectors(t, m, tinyCases.Texts, tinyVectors("as saved"), tt.tolerance)
		})
	}
}

func TestTokenIDsGiveTheVectorsOfTheirTexts(t *testing.T) {
	m := mustLoad(t, tiny(nil), Options{})
	theCatSat, empty := []int32{2, 5, 7, 9, 11, 3}, []int32{2, 3}
	if d := distance(expect.Must(m.EmbedTokens(t.Context(), theCatSat, empty)), tinyVectors("as saved")[:2]); !(d <= tolerance) {
		t.Errorf("the vectors are off by %v from those of the texts", d)
	}
}

func TestBadTokenIDsAreRefusedAndTheModelCarriesOn(t *testing.T) {
	m := mustLoad(t, tiny(nil), Options{})
	for want, ids := range map[string][]int32{
		"text 1: it has 0 tokens":                             nil,
		"it has 33 tokens, and the model takes from 1 to 32":  make([]int32, m.MaxTokens()+1),
		"token id -1 is outside":                              {2, -1},
		"token id 72 is outside the model's vocabulary of 72": {72},
	} {
		_, err := m.EmbedTokens(t.Context(), []int32{2, 3}, ids)
		expect.Error(t, err, nil, want)
	}
	wantVectors(t, m, tinyCases.Texts, tinyVectors("as saved"), tolerance)
}

func TestNoTextsGiveNoVectors(t *testing.T) {
	if vectors, err := mustLoad(t, tiny(nil), Options{}).Embed(t.Context()); len(vectors) != 0 || err != nil {
		t.Errorf("got %v, %v", vectors, err)
	}
}

func TestCancelledCallReturnsItsContextsError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := mustLoad(t, tiny(nil), Options{}).Embed(ctx, "a cat")
	expect.Error(t, err, context.Canceled)
}

func TestGoroutinesShareAModelUntilItIsClosed(t *testing.T) {
	m := mustLoad(t, os.DirFS("testdata/tiny"), Options{})
	want := expect.Must(m.Embed(t.Context(), tinyCases.Texts...))
	var started, finished sync.WaitGroup
	for range 16 {
		started.Add(1)
		finished.Go(func() {
			begun := sync.OnceFunc(started.Done)
			defer begun()
			for {
				got, err := m.Embed(t.Context(), tinyCases.Texts...)
				if errors.Is(err, ErrClosed) {
					return
				} else if d := distance(got, want); err != nil || d != 0 {
					t.Errorf("off by %v from a lone call; error: %v", d, err)
					return
				}
				begun()
			}
		})
	}
	started.Wait()
	expect.NoError(t, errors.Join(m.Close(), m.Close()))
	finished.Wait()
}
