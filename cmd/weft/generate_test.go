package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
)

const (
	languageModels = "../../model/llm/testdata/"
	tinyLlama      = languageModels + "llama"
)

// continuations returns the first 24 tokens that transformers generates with the tiny Llama.
func continuations() (raw, chat string) {
	cases := sample.Read[struct {
		Llama struct{ Raw, Chat struct{ Text string } }
	}](languageModels + "cases.json")
	return cases.Llama.Raw.Text, cases.Llama.Chat.Text
}

func TestGeneratePrintsOnlyTheContinuation(t *testing.T) {
	raw, chat := continuations()
	args := []string{"generate", "--model", tinyLlama, "--max-tokens", "24"}
	expect.Equal(t, "raw", succeed(t, "", append(args, "--raw", "Hello")...), raw)
	expect.Equal(t, "chat", succeed(t, "", append(args, "--system", "Be brief.", "Café?")...), chat)

	expect.Equal(t, "in words", succeed(t, "", append(args, "--system", "Be brief.", "Café", "au lait")...), succeed(t, "Café au lait\n", append(args, "--system", "Be brief.")...))

	args = append(args, "--raw", "--temperature", "2", "--seed", "5", "Hello")
	sampled := succeed(t, "", args...)
	expect.Equal(t, "sampled again", succeed(t, "", args...), sampled)
	expect.Equal(t, "sampling is greedy", sampled == raw, false)
}

func TestChatAnswersEachLineHoweverItIsSaved(t *testing.T) {
	_, first := continuations()
	args := []string{"chat", "--model", tinyLlama, "--max-tokens", "24", "--system", "Be brief."}
	got := succeed(t, "Café?\nAnd tea?\n", args...)
	if second, ok := strings.CutPrefix(got, first+"\n"); !ok || len(second) < 2 {
		t.Errorf("got %q, want %q and another answer", got, first)
	}
	expect.Equal(t, "with a BOM, CRLF and a blank line", succeed(t, "\ufeffCafé?\r\n\r\nAnd tea?", args...), got)
}

func TestBenchTimesAModelWithNoVocabulary(t *testing.T) {
	var report map[string]any
	out := succeed(t, "", "bench", "--model", languageModels, "--file", "qwen3.gguf", "--prompt", "20", "--gen", "4", "--context", "9", "--chats", "3", "--json")
	expect.NoError(t, json.Unmarshal([]byte(out), &report))
	for _, field := range []string{"prefill_tok_s", "decode_tok_s"} {
		if rate, _ := report[field].(float64); rate <= 0 {
			t.Errorf("%s is %v", field, report[field])
		}
	}
}

func TestLanguageModelMistakesAreExplained(t *testing.T) {
	gpt2 := languageModels + "gpt2.gguf"
	for part, args := range map[string][]string{
		"context holds 16384": {"generate", "--model", tinyLlama, strings.Repeat("x", 20000)},
		"--file":              {"generate", "--model", languageModels, "Hi"},
		"qwen3, gpt2)":        {"generate", "--model", tiny, "Hi"},
		"--system":            {"generate", "--model", tinyLlama, "--raw", "--system", "Be brief.", "Hi"},
		"no tokenizer":        {"generate", "--model", gpt2, "Hi"},
		"GGUF vocabulary":     {"chat", "--model", gpt2},
		`model_type "bert"`:   {"generate", "--model", tiny, "Hi"},
		"context holds 600":   {"bench", "--model", gpt2, "--context", "590"},
	} {
		if stdout, stderr, status := weft("", args...); status != failed || stdout != "" || !strings.Contains(stderr, part) {
			t.Errorf("got status %d, output %q and error %q, want an error with %q", status, stdout, stderr, part)
		}
	}
}
