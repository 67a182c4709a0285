package llm

import (
	"iter"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
)

// A reference is what transformers computes for a model.
type reference struct {
	Model   string
	Changes settings
	// Logits has those of every Step-th token, at some Positions of an input of a Length.
	Length, Step int
	Positions    []int
	Logits       [][]float32
	// Raw and Chat are greedy continuations of an Input.
	Input     string
	Raw, Chat continuation
}

type continuation struct {
	Prompt, IDs []int32
	Text        string
}

func (want continuation) check(t *testing.T, tokens iter.Seq2[Token, error]) {
	t.Helper()
	got := only(t, tokens)
	expect.Elements(t, got.ids, want.IDs...)
	expect.Equal(t, "text", got.text, want.Text)
}

var cases = sample.Read[map[string]reference]("testdata/cases.json")

const (
	tolerance = 1e-3
	// halfTolerance is for keys and values in F16. The tiny models' logits spread over about 10.
	halfTolerance = 2e-2
)

func input(length, vocab int) []int32 {
	ids := make([]int32, length)
	for i := range ids {
		ids[i] = int32((i*i*7 + i/3) % vocab)
	}
	return ids
}

// distance returns how far the logits at a position are from the reference's, or 0 if it has none there.
func (r *reference) distance(position int, logits []float32) (worst float64) {
	if at := slices.Index(r.Positions, position); at >= 0 {
		for i, want := range r.Logits[at] {
			worst = max(worst, math.Abs(float64(logits[i*r.Step]-want)))
		}
	}
	return worst
}

func TestDistanceIsNotBlindToNaN(t *testing.T) {
	r := reference{Step: 1, Positions: []int{3}, Logits: [][]float32{{0, 0}}}
	for _, logits := range [][]float32{{float32(math.NaN()), 0}, {0, -1}} {
		expect.Equal(t, "near", r.distance(3, logits) <= tolerance, false)
	}
}

// check reads the input in pieces that end at the given positions, and then the rest.
func (r *reference) check(t *testing.T, m *Model, tolerance float64, ends ...int) {
	t.Helper()
	q, ids := m.NewSequence(), input(r.Length, m.VocabSize())
	defer q.Close()
	worst, position := 0.0, 0
	for _, end := range append(ends, r.Length) {
		rows, err := q.Logits(t.Context(), ids[position:end]...)
		expect.NoError(t, err)
		for _, row := range rows {
			worst = max(worst, r.distance(position, row))
			position++
		}
	}
	if t.Logf("off by %.2g on %v", worst, m.Device()); !(worst <= tolerance) || position != r.Length || len(r.Logits) == 0 {
		t.Errorf("%d rows of logits are off by %.3g, want %d within %g", position, worst, r.Length, tolerance)
	}
}
