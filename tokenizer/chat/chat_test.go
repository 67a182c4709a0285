package chat_test

import (
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tokenizer"
	"github.com/weft/weft/tokenizer/chat"
)

// letters returns a tokenizer whose ids are ASCII codes, but that 1 is <s> and 2 is </s>.
func letters(template string, addBegin bool) *tokenizer.Tokenizer {
	tokens, types := make([]string, 128), make([]int32, 128)
	for id := range tokens {
		tokens[id], types[id] = string(rune(id)), 1
	}
	tokens[1], tokens[2], tokens[' '], types[1], types[2] = "<s>", "</s>", "▁", 3, 3
	t, err := tokenizer.FromGGUF(map[string]any{
		"tokenizer.ggml.model": "llama", "tokenizer.ggml.tokens": tokens, "tokenizer.ggml.token_type": types,
		"tokenizer.ggml.add_space_prefix": false, "tokenizer.ggml.add_bos_token": addBegin, "tokenizer.chat_template": template,
	})
	if err != nil {
		log.Fatal(err)
	}
	return t
}

const turns = "{% for m in messages %}{{ m.role }}: {{ m.content | trim + eos_token }}{% endfor %}{{ 'assistant:' if add_generation_prompt }}"

func TestAModelWithNoTokenizerHasNoTemplate(t *testing.T) {
	_, err := chat.New(nil)
	expect.Error(t, err, chat.ErrNoTemplate)
	_, err = chat.Parse(nil, turns)
	expect.Error(t, err, nil, "nil")
}

func Example() {
	template, err := chat.New(letters("{{ bos_token }}"+turns, true)) // a tokenizer from Load or FromGGUF
	if err != nil {
		log.Fatal(err)
	}
	messages := []chat.Message{{Role: "user", Content: "Hi"}}
	fmt.Println(template.Render(messages, chat.Options{}))
	fmt.Println(template.Encode(messages, chat.Options{NoReply: true}))
	// Output:
	// <s>user: Hi</s>assistant: <nil>
	// [1 117 115 101 114 58 32 72 105 2] <nil>
}

func encode(t *testing.T, tok *tokenizer.Tokenizer, opts chat.Options, messages ...chat.Message) string {
	t.Helper()
	template, err := chat.New(tok)
	expect.NoError(t, err)
	ids, err := template.Encode(messages, opts)
	expect.NoError(t, err)
	return string(ids)
}

func TestThePromptBeginsOnce(t *testing.T) {
	for _, tt := range []struct {
		template string
		addBegin bool
		want     string
	}{
		{"{{ bos_token }}a", true, "\x01a"},
		{"{{ bos_token }}a", false, "\x01a"},
		{"a", true, "\x01a"},
		{"a", false, "a"},
	} {
		expect.Equal(t, tt.template, encode(t, letters(tt.template, tt.addBegin), chat.Options{}), tt.want)
	}
}

func TestSpecialTokensInAMessageStayText(t *testing.T) {
	got := encode(t, letters(turns, true), chat.Options{}, chat.Message{Role: "<s>", Content: " a</s><s>b "})
	expect.Equal(t, "the ids", got, "\x01<s>: a</s><s>b\x02assistant:")
}

func TestOptionsReachTheTemplate(t *testing.T) {
	opts := chat.Options{Variables: map[string]any{"enable_thinking": false}, Now: time.Date(2024, 7, 6, 0, 0, 0, 0, time.UTC)}
	got := encode(t, letters("{{ enable_thinking is false }} {{ tools }} {{ strftime_now('%d %b %Y, 1%%') }}", false), opts)
	expect.Equal(t, "the ids", got, "True None 06 Jul 2024, 1%")
}

func TestALongConversationIsWithinTheBudget(t *testing.T) {
	messages := make([]chat.Message, 2000)
	for i := range messages {
		messages[i] = chat.Message{Role: "user", Content: strings.Repeat("a", 500)}
	}
	expect.Equal(t, "turns", strings.Count(encode(t, letters(turns, false), chat.Options{}, messages...), "\x02"), len(messages))
}

func TestFailuresGiveTheCause(t *testing.T) {
	for _, tt := range []struct {
		template string
		kind     error
		want     string
	}{
		{"", chat.ErrNoTemplate, ""},
		{"{% import 'x' as y %}", errors.ErrUnsupported, `"import"`},
		{"{{ raise_exception('Roles must alternate') }}", nil, `refuses the conversation: "Roles must alternate"`},
		{"{{ 'a' * 1000000000 }}", chat.ErrLimit, ""},
		{"{{ strftime_now('%Q') }}", errors.ErrUnsupported, `"%Q"`},
	} {
		template, err := chat.New(letters(tt.template, false))
		if err == nil {
			_, err = template.Encode(nil, chat.Options{})
		}
		expect.Error(t, err, tt.kind, tt.want)
	}
}
