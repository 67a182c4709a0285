package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tokenizer"
)

// GenerateOptions configures a generation. The zero value takes the likeliest
// token each time, until the model ends its text or the context is full.
type GenerateOptions struct {
	// MaxTokens, if positive, is the most tokens to generate for each prompt.
	MaxTokens int
	// Temperature, TopK, TopP and MinP shape a random choice of each token, as in
	// nn.SampleOptions. A Temperature of zero takes the likeliest.
	Temperature float64
	TopK        int
	TopP, MinP  float64
	// Seed, if not zero, makes those choices repeatable.
	Seed uint64
	// IgnoreEnd goes on past the tokens that end a text.
	IgnoreEnd bool
}

// Validate returns the error that a generation would for options that are out of range.
func (o GenerateOptions) Validate() error {
	switch {
	case o.MaxTokens < 0 || o.TopK < 0:
		return fmt.Errorf("the most tokens (%d) and top-k (%d) must not be negative", o.MaxTokens, o.TopK)
	case !(o.Temperature >= 0 && o.Temperature <= math.MaxFloat32):
		return fmt.Errorf("the temperature must be finite and not negative, not %v", o.Temperature)
	case !(o.TopP >= 0 && o.TopP <= 1 && o.MinP >= 0 && o.MinP <= 1):
		return fmt.Errorf("top-p (%v) and min-p (%v) must be from 0 to 1", o.TopP, o.MinP)
	}
	return nil
}

// Stop says why a generation ended.
type Stop uint8

// The reasons.
const (
	NotStopped  Stop = iota
	EndOfText        // the model chose a token that ends its text or its turn
	MaxTokens        // see GenerateOptions
	ContextFull      // see Model.ContextSize
)

// String returns the reason in words, such as "end of text".
func (s Stop) String() string {
	return cmp.Or(map[Stop]string{EndOfText: "end of text", MaxTokens: "max tokens", ContextFull: "context full"}[s], "not stopped")
}

// Token is one step of a generation.
type Token struct {
	ID int32
	// Text is what the token adds to the text, as whole UTF-8. It is empty for a
	// special token, for the start of a character, and if there is no tokenizer.
	Text string
	// Index is which prompt of a batch the token continues.
	Index int
	// Stop is set on the last token of each prompt.
	Stop Stop
}

// Prompt is token ids to continue.
type Prompt struct {
	// IDs is the whole prompt, from its first token.
	IDs []int32
	// Sequence, if not nil, saves reading again what it shares with the start of
	// IDs. It forgets the rest, and takes on the prompt and its continuation.
	Sequence *Sequence
}

// Generate continues a text, with no chat template. Special tokens that the text
// spells out are recognised. The iterator is as for GenerateTokens.
func (m *Model) Generate(ctx context.Context, text string, opts GenerateOptions) iter.Seq2[Token, error] {
	return generating(func(yield func(Token) bool) error {
		if m.tokenizer == nil {
			return ErrNoTokenizer
		}
		return m.generate(ctx, opts, []Prompt{{IDs: m.tokenizer.EncodePrompt(text)}}, yield)
	})
}

// GenerateTokens continues any number of prompts together, with one pass over the
// weights for a token of each. Nothing happens until the iterator is ranged over.
// Leaving the loop or cancelling ctx stops the work, and an error is the last item.
func (m *Model) GenerateTokens(ctx context.Context, opts GenerateOptions, prompts ...Prompt) iter.Seq2[Token, error] {
	return generating(func(yield func(Token) bool) error { return m.generate(ctx, opts, prompts, yield) })
}

// generating turns a function that yields tokens, and then may fail, into an iterator.
func generating(generate func(yield func(Token) bool) error) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		if err := generate(func(t Token) bool { return yield(t, nil) }); err != nil {
			yield(Token{}, fmt.Errorf("llm: %w", err))
		}
	}
}

// A strand is the progress of one prompt.
type strand struct {
	index    int
	sequence *Sequence
	// unread is what the sequence has yet to read: the prompt's tail, and later the latest token.
	unread    []int32
	latest    [1]int32
	generated int
	stop      Stop
	text      *tokenizer.Stream // nil if there is no tokenizer
}

// A generation is the state of a batch of prompts.
type generation struct {
	model   *Model
	opts    GenerateOptions
	pass    pass
	chooser chooser
	// Of the active strands, those that are due get a token from the present pass.
	active, due []*strand
	choices     []int64
}

func (m *Model) generate(ctx context.Context, opts GenerateOptions, prompts []Prompt, yield func(Token) bool) (err error) {
	defer func() { err = m.explain(err) }()
	if err := opts.Validate(); err != nil {
		return err
	}
	g := generation{model: m, opts: opts, pass: pass{decoder: m.decoder}, choices: make([]int64, len(prompts))}
	for i, prompt := range prompts {
		q := prompt.Sequence
		if q == nil {
			q = m.NewSequence()
			defer q.Close()
		}
		if err := m.checkPrompt(q, prompt.IDs); err != nil && len(prompts) > 1 {
			return fmt.Errorf("prompt %d: %w", i, err)
		} else if err != nil {
			return err
		}
		q.busy = true
		defer func() { q.busy = false }()
		g.active = append(g.active, &strand{index: i, sequence: q})
	}
	for i, strand := range g.active {
		strand.unread = slices.Clone(strand.sequence.rewind(prompts[i].IDs))
		if m.tokenizer != nil {
			strand.text = m.tokenizer.NewStream(tokenizer.StreamOptions{Continues: !strand.sequence.isChat})
		}
	}

	s := tensor.NewScope(tensor.WithDevice(m.Device()), tensor.WithContext(ctx), tensor.WithSeed(cmp.Or(opts.Seed, rand.Uint64())))
	defer s.Close()
	g.chooser = chooser{planned: s.Child(), sampling: nn.SampleOptions{Temperature: opts.Temperature, TopK: opts.TopK, TopP: opts.TopP, MinP: opts.MinP}}
	for len(g.active) > 0 {
		if err := g.step(s); err != nil {
			return err
		}
		for i, strand := range g.due {
			if !yield(g.advance(strand, int32(g.choices[i]))) {
				return nil
			}
		}
		g.active = slices.DeleteFunc(g.active, func(s *strand) bool { return s.stop != NotStopped })
	}
	return nil
}

func (m *Model) checkPrompt(q *Sequence, ids []int32) error {
	switch {
	case q.model != m:
		return errors.New("the sequence or chat belongs to another model")
	case len(ids) == 0:
		return errors.New("the prompt is empty")
	}
	return q.check(0, ids)
}

// step runs one pass, and chooses a token for each strand that has read all of its own.
func (g *generation) step(s tensor.Scope) error {
	g.pass.reset()
	g.due = g.due[:0]
	room := passTokens
	for _, strand := range g.active {
		count := min(len(strand.unread), room)
		if len(strand.unread) == 1 { // a long prompt does not hold up those that are decoding
			count = 1
		}
		wanted := 0
		if count == len(strand.unread) {
			g.due, wanted = append(g.due, strand), 1
		}
		if count > 0 {
			g.pass.add(strand.sequence, strand.unread[:count], wanted)
			strand.unread, room = strand.unread[count:], max(room-count, 0)
		}
	}
	c := s.Child()
	defer c.Close()
	if err := g.pass.reserve(); err != nil {
		return err
	}
	logits, chosen := g.chooser.choose(c, &g.pass)
	choices := g.choices[:len(g.due)]
	if len(choices) > 0 {
		_ = tensor.ReadInto(c, choices, chosen) // Sync returns its error
	}
	if err := c.Sync(); err != nil {
		return err
	}
	g.pass.commit()
	// A NaN in any layer spreads to every logit, and the first is then chosen, so no other choice needs a look.
	for row, id := range choices {
		if id != 0 {
			continue
		}
		if first, err := tensor.Item[float32](c, tensor.Select(c, tensor.Select(c, logits, 0, row), 0, 0)); err != nil || math.IsNaN(float64(first)) {
			return cmp.Or(err, errNaN)
		}
	}
	return nil
}

var errNaN = errors.New("the logits are NaN: the weights are damaged, or the cache needs a wider dtype")

// advance gives a strand its next token.
func (g *generation) advance(s *strand, id int32) Token {
	s.latest[0], s.unread = id, s.latest[:]
	switch s.generated++; {
	case !g.opts.IgnoreEnd && slices.Contains(g.model.ends, id):
		s.stop = EndOfText
	case s.generated == g.opts.MaxTokens:
		s.stop = MaxTokens
	case len(s.sequence.ids) == g.model.ContextSize():
		s.stop = ContextFull
	}
	token := Token{ID: id, Index: s.index, Stop: s.stop}
	if s.text != nil && s.stop != EndOfText {
		token.Text, _ = s.text.Next(id) // a model may have spare ids past its vocabulary, which have no text
	}
	if s.text != nil && s.stop != NotStopped {
		token.Text += s.text.Flush()
	}
	return token
}
