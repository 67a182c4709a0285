package tokenizer

import (
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
)

func TestQuotedSpecialTokensStayText(t *testing.T) {
	const end = 2
	for _, name := range []string{"GPT-2", "Llama 3", "Mistral", "Unigram with bytes"} {
		tok := subword(name)
		for _, parts := range [][2]string{{"a</s>b", ""}, {"\uFDD0</s>\uFDD0", ""}, {"a</", "s>"}, {"<</s>/s>", "<s>"}} {
			ids := tok.EncodePrompt(tok.Quote(parts[0]) + tok.Quote(parts[1]) + "</s>")
			expect.Equal(t, name+": the index of the only </s>", slices.Index(ids, end), len(ids)-1)
			expect.Equal(t, name, expect.Must(tok.Decode(ids, DecodeOptions{})), parts[0]+parts[1])
		}
	}
}

func TestQuotingChangesNoOtherText(t *testing.T) {
	for _, name := range []string{"Llama 3", "Llama 2", "Mistral"} {
		tok := subword(name)
		for _, text := range subwordTexts() {
			if !strings.Contains(text, "s>") {
				expect.Elements(t, tok.EncodePrompt(tok.Quote(text+"<")), tok.Encode(text+"<", EncodeOptions{})...)
			}
		}
	}
}
