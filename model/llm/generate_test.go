package llm

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

func TestGreedyTokensMatchTransformers(t *testing.T) {
	want := cases["llama"].Raw
	for _, files := range []fstest.MapFS{tiny("llama", nil), tinyGGUF("llama")} {
		got := only(t, mustLoad(t, files, inF32).GenerateTokens(t.Context(), exactly(len(want.IDs)), Prompt{IDs: want.Prompt}))
		expect.Elements(t, got.ids, want.IDs...)
		expect.Equal(t, "stop", got.stop, MaxTokens)
	}
}

// likeliest works out a greedy continuation from Logits, which takes no shortcuts.
func likeliest(t *testing.T, m *Model, prompt []int32, count int) (ids []int32) {
	q := m.NewSequence()
	defer q.Close()
	for range count {
		last := expect.Must(q.Logits(t.Context(), prompt...))[len(prompt)-1]
		prompt = []int32{int32(slices.Index(last, slices.Max(last)))}
		ids = append(ids, prompt...)
	}
	return ids
}

func TestABatchGivesWhatEachPromptGivesAlone(t *testing.T) {
	for _, name := range []string{"layer_types", "gpt2"} {
		m := mustLoad(t, tiny(cases[name].Model, cases[name].Changes), inF32)
		var prompts []Prompt
		for i, length := range []int{3, 540, 1, 512, 70} {
			prompts = append(prompts, Prompt{IDs: input(length+i, m.VocabSize())[i:]})
		}
		outcomes := expect.Must(collect(m.GenerateTokens(t.Context(), exactly(6), prompts...)))
		for i, prompt := range prompts {
			expect.Elements(t, outcomes[i].ids, likeliest(t, m, prompt.IDs, 6)...)
		}
	}
}

func TestASequenceReadsOnlyWhatIsNew(t *testing.T) {
	m := mustLoad(t, tiny("llama", nil), inF32)
	q, ids := m.NewSequence(), input(60, m.VocabSize())
	defer q.Close()
	for _, c := range []struct {
		prompt []int32
		unread int
	}{{ids[:30], 30}, {ids, 30}, {ids, 1}, {ids[:10], 1}, {append(ids[:5:5], 1, 2, 3), 3}, {ids[1:], 59}} {
		expect.Equal(t, "unread", len(q.rewind(c.prompt)), c.unread)
		got := only(t, m.GenerateTokens(t.Context(), exactly(4), Prompt{c.prompt, q}))
		expect.Elements(t, got.ids, likeliest(t, m, c.prompt, 4)...)
		expect.Elements(t, q.Tokens(), slices.Concat(c.prompt, got.ids[:3])...)
	}
}

func TestGenerationStopsOnAnyEndToken(t *testing.T) {
	want := cases["llama"].Raw
	first, later := want.IDs[0], want.IDs[slices.IndexFunc(want.IDs, func(id int32) bool { return id != want.IDs[0] })]
	for _, c := range []struct {
		setting any
		last    int32
	}{{later, later}, {[]int32{later, first}, first}, {[]int32{later, 9999}, later}} {
		m := mustLoad(t, tiny("llama", settings{"eos_token_id": c.setting}), inF32)
		got := only(t, m.GenerateTokens(t.Context(), GenerateOptions{}, Prompt{IDs: want.Prompt}))
		expect.Elements(t, got.ids, want.IDs[:slices.Index(want.IDs, c.last)+1]...)
		expect.Equal(t, "stop", got.stop, EndOfText)
	}
	files := tiny("gpt2", settings{"eos_token_id": nil})
	expect.Elements(t, mustLoad(t, files, Options{}).ends)
	files["generation_config.json"] = &fstest.MapFile{Data: []byte("\ufeff{\r\n\"eos_token_id\": [2, 7]\r\n}")}
	expect.Elements(t, mustLoad(t, files, Options{}).ends, 2, 7)
}

func TestTheContextIsALimit(t *testing.T) {
	m := mustLoad(t, tiny("gpt2", nil), Options{})
	got := only(t, m.GenerateTokens(t.Context(), exactly(10), Prompt{IDs: input(598, 259)}))
	expect.Equal(t, "tokens", len(got.ids), 3)
	expect.Equal(t, "stop", got.stop, ContextFull)
	expect.Error(t, failure(m.GenerateTokens(t.Context(), exactly(1), Prompt{IDs: input(601, 259)})), ErrTooLong, "601", "600")
	_, err := m.NewSequence().Logits(t.Context(), input(601, 259)...)
	expect.Error(t, err, ErrTooLong)
}

func TestSamplingFollowsTheSeed(t *testing.T) {
	m, want := mustLoad(t, tiny("llama", nil), inF32), cases["llama"].Raw
	sample := func(seed uint64, topK int) []int32 {
		opts := GenerateOptions{MaxTokens: len(want.IDs), IgnoreEnd: true, Temperature: 1.5, TopK: topK, Seed: seed}
		return only(t, m.GenerateTokens(t.Context(), opts, Prompt{IDs: want.Prompt})).ids
	}
	expect.Elements(t, sample(7, 0), sample(7, 0)...)
	expect.Elements(t, sample(0, 1), want.IDs...)
	expect.Equal(t, "two seeds agree", slices.Equal(sample(7, 0), sample(8, 0)), false)
	expect.Equal(t, "two runs with no seed agree", slices.Equal(sample(0, 0), sample(0, 0)), false)
}

func TestAnInterruptedSequenceCanGoOn(t *testing.T) {
	m, want := mustLoad(t, tiny("llama", nil), inF32), cases["llama"].Raw
	prompt := Prompt{want.Prompt, m.NewSequence()}
	defer prompt.Sequence.Close()
	for _, err := range m.GenerateTokens(t.Context(), exactly(100), prompt) {
		expect.NoError(t, err)
		break
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for _, err := range m.GenerateTokens(ctx, exactly(100), prompt) {
		errs = append(errs, err)
		cancel()
	}
	expect.Equal(t, "items", len(errs), 2)
	expect.Error(t, errs[1], context.Canceled)
	_, err := prompt.Sequence.Logits(ctx, 1)
	expect.Error(t, err, context.Canceled)
	expect.Elements(t, prompt.Sequence.Tokens(), want.Prompt...)
	expect.Elements(t, only(t, m.GenerateTokens(t.Context(), exactly(len(want.IDs)), prompt)).ids, want.IDs...)
}

func TestMisuseIsAnError(t *testing.T) {
	m, other, ids := mustLoad(t, tiny("gpt2", nil), Options{}), mustLoad(t, tiny("gpt2", nil), Options{}), []int32{1}
	q, closed := m.NewSequence(), m.NewSequence()
	defer q.Close()
	closed.Close()
	for part, prompts := range map[string][]Prompt{
		"empty":          {{}},
		"id 259":         {{IDs: []int32{259}}},
		"prompt 1: tok":  {{IDs: ids}, {IDs: []int32{-1}}},
		"one generation": {{ids, q}, {ids, q}},
		"another model":  {{ids, other.NewSequence()}},
		"after Close":    {{ids, closed}},
	} {
		expect.Error(t, failure(m.GenerateTokens(t.Context(), exactly(1), prompts...)), nil, part)
	}
	for part, opts := range map[string]GenerateOptions{"(-1)": {MaxTokens: -1}, "NaN": {Temperature: math.NaN()}, "top-p (2)": {TopP: 2}} {
		expect.Error(t, failure(m.GenerateTokens(t.Context(), opts, Prompt{IDs: ids})), nil, part)
	}
	for _, closer := range []func() error{q.Close, m.Close} {
		var last error
		for _, last = range m.GenerateTokens(t.Context(), exactly(5), Prompt{ids, q}) {
			expect.NoError(t, closer())
		}
		expect.Error(t, last, ErrClosed)
		q = nil
	}
}

func TestDamagedWeightsAreAnErrorAndNotText(t *testing.T) {
	m := mustLoad(t, withWeights(t, tiny("llama", nil), func(s tensor.Scope, all tensors) {
		all["model.layers.0.input_layernorm.weight"] = tensor.Full(s, dtype.F32, math.NaN(), 32)
	}), Options{})
	for _, opts := range []GenerateOptions{{MaxTokens: 1}, {MaxTokens: 1, Temperature: 1}, {MaxTokens: 1, Temperature: 1, TopK: 40, TopP: 0.9}} {
		expect.Error(t, failure(m.Generate(t.Context(), "Hi", opts)), errNaN)
	}
}

func TestGoroutinesShareAModel(t *testing.T) {
	m, want := mustLoad(t, tiny("llama", nil), inF32), cases["llama"].Raw
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if got, err := collect(m.GenerateTokens(t.Context(), exactly(len(want.IDs)), Prompt{IDs: want.Prompt})); !slices.Equal(got[0].ids, want.IDs) {
				t.Errorf("got %v and error %v, want %v", got[0].ids, err, want.IDs)
			}
		})
	}
	group.Wait()
}

func TestDecodingAllocatesNothingPerToken(t *testing.T) {
	if expect.Race {
		t.Skip("the race detector allocates")
	}
	for _, name := range architectures {
		m := mustLoad(t, tinyGGUF(name), Options{Device: device.CPU}) // with no tokenizer, since a token's text is a new string
		prompt := Prompt{[]int32{1}, m.NewSequence()}
		defer prompt.Sequence.Close()
		for _, temperature := range []float64{0, 0.8} {
			allocations := func(count int) float64 {
				opts := GenerateOptions{MaxTokens: count, IgnoreEnd: true, Temperature: temperature, TopK: 40, TopP: 0.9}
				return testing.AllocsPerRun(2, func() {
					for _, err := range m.GenerateTokens(t.Context(), opts, prompt) {
						expect.NoError(t, err)
					}
				})
			}
			if each := (allocations(110) - allocations(10)) / 100; each >= 0.5 {
				t.Errorf("%s at temperature %v: %.2f allocations a token", name, temperature, each)
			}
		}
	}
}
