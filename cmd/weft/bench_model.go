package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/weft/weft/internal/stopwatch"
	"github.com/weft/weft/model/llm"
)

// modelBench is the flags of bench that time a language model.
type modelBench struct {
	Model string `placeholder:"NAME|PATH" help:"Time this language model instead of workloads. It needs no vocabulary."`
	fileFlag
	Prompt  int `default:"512" help:"With --model, time reading a prompt of this many tokens, unless it is 0."`
	Gen     int `default:"64" help:"With --model, time generating this many tokens, unless it is 0."`
	Context int `help:"With --model, generate after this many tokens."`
	Chats   int `default:"1" help:"With --model, generate for this many chats at once, and report their total."`
}

type modelReport struct {
	Model   string  `json:"model"`
	Device  string  `json:"device"`
	Threads int     `json:"threads"`
	Prompt  int     `json:"prompt"`
	Gen     int     `json:"gen"`
	Context int     `json:"context"`
	Chats   int     `json:"chats"`
	Load    float64 `json:"load_s"`
	Prefill float64 `json:"prefill_tok_s"`
	Decode  float64 `json:"decode_tok_s"`
}

const maxBenchChats = 1024

func (b *benchCommand) runModel(c console) error {
	start := time.Now()
	model, err := loadModel(c, b.modelFlags, b.Model, b.load)
	if err != nil {
		return err
	}
	defer model.Close()
	r := modelReport{
		Model: b.Model, Device: model.Device().String(), Threads: runtime.GOMAXPROCS(0),
		Prompt: b.Prompt, Gen: b.Gen, Context: b.Context, Chats: b.Chats, Load: time.Since(start).Seconds(),
	}
	if size := model.ContextSize(); b.Prompt > size || b.Gen > size-b.Context {
		return fmt.Errorf("the model's context holds %d tokens: lower --prompt, --context or --gen", size)
	}
	if r.Prefill, err = b.timePrefill(model); err != nil {
		return err
	}
	if r.Decode, err = b.timeDecode(model); err != nil {
		return err
	}
	if b.JSON {
		return json.NewEncoder(c.out).Encode(r)
	}
	_, err = fmt.Fprintf(c.out, "%s on %s, %d threads, loaded in %s\nprefill: %.1f tokens/s for %d tokens\ndecode:  %.1f tokens/s for %d x %d tokens, after %d\n",
		printable(r.Model), r.Device, r.Threads, duration(r.Load), r.Prefill, r.Prompt, r.Decode, r.Chats, r.Gen, r.Context)
	return err
}

// timePrefill times the first token of a new sequence.
func (b *benchCommand) timePrefill(model *llm.Model) (tokensPerSecond float64, err error) {
	return b.medianRate(b.Prompt, func() error {
		return generateAll(model, 1, llm.Prompt{IDs: randomIDs(model, b.Prompt)})
	})
}

// timeDecode times passes of one token for each chat. Every round starts from
// the same prompts, of which the sequences lack only the last token.
func (b *benchCommand) timeDecode(model *llm.Model) (tokensPerSecond float64, err error) {
	if b.Gen == 0 {
		return 0, nil
	}
	prompts := make([]llm.Prompt, b.Chats)
	for i := range prompts {
		prompts[i] = llm.Prompt{IDs: randomIDs(model, b.Context+1), Sequence: model.NewSequence()}
		defer prompts[i].Sequence.Close()
	}
	if err := generateAll(model, 1, prompts...); err != nil {
		return 0, err
	}
	return b.medianRate(b.Gen*b.Chats, func() error { return generateAll(model, b.Gen, prompts...) })
}

func (b *benchCommand) medianRate(tokens int, round func() error) (float64, error) {
	rates := make([]float64, b.Rounds)
	for i := 0; tokens > 0 && i < len(rates); i++ {
		start := time.Now()
		if err := round(); err != nil {
			return 0, err
		}
		rates[i] = float64(tokens) / time.Since(start).Seconds()
	}
	return stopwatch.Median(rates), nil
}

func generateAll(model *llm.Model, count int, prompts ...llm.Prompt) error {
	for _, err := range model.GenerateTokens(context.Background(), llm.GenerateOptions{MaxTokens: count, IgnoreEnd: true}, prompts...) {
		if err != nil {
			return err
		}
	}
	return nil
}

func randomIDs(model *llm.Model, count int) []int32 {
	ids := make([]int32, count)
	for i := range ids {
		ids[i] = rand.Int32N(int32(model.VocabSize()))
	}
	return ids
}
