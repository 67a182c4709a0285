package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/internal/expect"
)

// WEFT_TEST_VOCAB names a folder of llama.cpp's vocabularies, each with its texts and their ids.
func TestVocabulariesOfLlamaCppGiveItsIDs(t *testing.T) {
	folder := os.Getenv("WEFT_TEST_VOCAB")
	if folder == "" {
		t.Skip("set WEFT_TEST_VOCAB to a folder of ggml-vocab-*.gguf files")
	}
	names := expect.Must(filepath.Glob(filepath.Join(folder, "*.gguf")))
	expect.Equal(t, "the folder has vocabularies", len(names) > 0, true)
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			file := expect.Must(gguf.Open(name, gguf.Options{}))
			defer file.Close()
			tok := expect.Must(FromGGUF(file.Metadata()))
			texts := strings.Split(string(expect.Must(os.ReadFile(name+".inp"))), "\n__ggml_vocab_test__\n")
			lines := strings.Split(string(expect.Must(os.ReadFile(name+".out"))), "\n")
			expect.Equal(t, "cases", len(texts), len(lines))
			for i, text := range texts {
				expect.Equal(t, fmt.Sprintf("%q", text), fmt.Sprint(tok.Encode(text, EncodeOptions{NoSpecial: true})), fmt.Sprint(strings.Fields(lines[i])))
			}
		})
	}
}

func TestGGUFMetadataKeepsTheResultsOfHuggingFace(t *testing.T) {
	names := map[string]string{"GPT-2": "gpt-2", "SmolLM2": "smollm", "Llama 3": "llama-bpe", "Qwen2": "qwen2", "Tekken": "tekken"}
	for _, want := range fixture[[]reference]("subword_variants.json") {
		if names[want.Name] == "" {
			continue
		}
		t.Run(want.Name, func(t *testing.T) {
			want.Size += 3
			metadata := expect.Must(subword(want.Name).GGUF(want.Size))
			expect.Equal(t, "pre", metadata["tokenizer.ggml.pre"], any(names[want.Name]))
			want.checkTexts(t, expect.Must(FromGGUF(metadata)), subwordTexts())
		})
	}
}

func TestGGUFRefusesWhatItCannotHold(t *testing.T) {
	for _, name := range []string{"Unigram", "prefix space"} {
		_, err := subword(name).GGUF(1000)
		expect.Error(t, err, errors.ErrUnsupported)
	}
	_, err := subword("GPT-2").GGUF(10)
	expect.Error(t, err, nil, "the model has 10 rows")
}

func pieceMetadata(changes map[string]any) map[string]any {
	keys := map[string]any{
		"model":      "llama",
		"tokens":     []string{"<unk>", "<s>", "</s>", "▁", "a", "b", "ab", "▁a", "<0x21>", "<|im_end|>"},
		"scores":     []float32{0, 0, 0, -5, -5, -5, -2, -1, 0, 0},
		"token_type": []int32{2, 3, 3, 1, 1, 1, 1, 1, 6, 3},
	}
	maps.Copy(keys, changes)
	metadata := map[string]any{}
	for key, value := range keys {
		metadata["tokenizer.ggml."+key] = value
	}
	return metadata
}

func TestGGUFScoresChooseThePieces(t *testing.T) {
	tok := expect.Must(FromGGUF(pieceMetadata(nil)))
	expect.Elements(t, tok.Encode("abab!??", EncodeOptions{}), 1, 7, 5, 6, 8, 0)
	expect.Elements(t, tok.EndIDs(), 2, 9)
	again := expect.Must(FromGGUF(expect.Must(tok.GGUF(10))))
	expect.Elements(t, again.Encode("abab!??", EncodeOptions{}), 1, 7, 5, 6, 8, 0)

	unigram := expect.Must(FromGGUF(pieceMetadata(map[string]any{"model": "t5", "eos_token_id": uint32(2), "remove_extra_whitespaces": true})))
	expect.Elements(t, unigram.Encode(" abab   b!?", EncodeOptions{}), 7, 5, 6, 3, 5, 0, 2)
}

func TestBadGGUFMetadataGivesTheCause(t *testing.T) {
	many := func(count int, kind int32) map[string]any {
		return map[string]any{"tokens": slices.Repeat([]string{"a"}, count), "token_type": slices.Repeat([]int32{kind}, count), "scores": nil}
	}
	var runs []string // each of which joins from any two that are shorter
	for n := range 5 * maxTokenBytes {
		runs = append(runs, strings.Repeat("abcde"[n%5:][:1], 1+n/5))
	}
	for _, tt := range []struct {
		changes map[string]any
		kind    error
		want    string
	}{
		{map[string]any{"model": "none"}, ErrNoVocabulary, ""},
		{map[string]any{"tokens": nil}, ErrNoVocabulary, ""},
		{map[string]any{"model": "rwkv"}, errors.ErrUnsupported, `"rwkv"`},
		{map[string]any{"model": "gpt2", "pre": "falcon"}, errors.ErrUnsupported, `pre-tokenizer "falcon"`},
		{map[string]any{"model": "gpt2"}, nil, "tokenizer.ggml.pre is missing"},
		{map[string]any{"model": "gpt2", "pre": "qwen2", "merges": []string{"b a"}}, nil, "not in the vocabulary"},
		{map[string]any{"scores": []float32{1}}, nil, "1 values for 10 tokens"},
		{map[string]any{"tokens": "a"}, nil, "is a string, want a []string"},
		{map[string]any{"bos_token_id": uint32(10)}, nil, "want an id below 10"},
		{map[string]any{"tokens": slices.Repeat([]string{strings.Repeat("a", 1025)}, 10)}, nil, "limit of 1024 bytes"},
		{many(maxVocabSize+1, normalToken), nil, "limit of 2097152"},
		{many(maxAddedTokens+1, controlToken), errAddedTokens, ""},
		{map[string]any{"tokens": runs, "token_type": nil, "scores": nil}, nil, "more merges than the limit"},
	} {
		_, err := FromGGUF(pieceMetadata(tt.changes))
		expect.Error(t, err, tt.kind, tt.want)
	}
}

// BenchmarkLargeVocabulary loads one the size of Llama 3's: 128,000 tokens and 280,000 merges.
func BenchmarkLargeVocabulary(b *testing.B) {
	tokens, merges := largeVocabulary()
	b.Run("GGUF", func(b *testing.B) {
		metadata := pieceMetadata(map[string]any{"model": "gpt2", "pre": "llama-bpe", "tokens": tokens, "merges": merges, "token_type": nil})
		for b.Loop() {
			expect.Must(FromGGUF(metadata))
		}
	})
	b.Run("JSON", func(b *testing.B) {
		vocab, pairs := map[string]int{}, [][]string{}
		for id, token := range tokens {
			vocab[token] = id
		}
		for _, merge := range merges {
			pairs = append(pairs, strings.Fields(merge))
		}
		data := expect.Must(json.MarshalIndent(map[string]any{"model": map[string]any{"vocab": vocab, "merges": pairs}}, "", "  "))
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			expect.Must(Parse(data))
		}
	})
}

func largeVocabulary() (tokens, merges []string) {
	for n := range 128_000 {
		token := fmt.Sprintf("%o", n)
		tokens = append(tokens, token)
		for i := 1; i < min(len(token), 4) && len(merges) < 280_000; i++ {
			if token[i] != '0' {
				merges = append(merges, token[:i]+" "+token[i:])
			}
		}
	}
	return tokens, merges
}
