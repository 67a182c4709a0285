package tokenizer

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/expect"
)

// The fixtures of these tests come from reference/subword_fixtures.py.

func subwordTexts() []string { return fixture[[]string]("subword_texts.json") }

// subwordFile returns the tokenizer.json of a small tokenizer that is built like a published one.
func subwordFile(name string) []byte {
	variants := fixture[[]reference]("subword_variants.json")
	return smallFile(variants[slices.IndexFunc(variants, func(r reference) bool { return r.Name == name })].Sections)
}

func subword(name string) *Tokenizer { return expect.Must(Parse(subwordFile(name))) }

func TestSubwordComponentsMatchHuggingFace(t *testing.T) {
	for _, want := range fixture[[]reference]("subword_variants.json") {
		t.Run(want.Name, func(t *testing.T) {
			want.checkTexts(t, expect.Must(Parse(smallFile(want.Sections))), subwordTexts())
		})
	}
}

func TestMergesMayBeStringsOrPairs(t *testing.T) {
	for _, tt := range []struct{ model, text string }{
		{`"vocab":{"a":0,"b":1,"ab":2},"merges":["a b"]`, "ab"},
		{`"vocab":{"a":0,"b":1,"ab":2},"merges":[["a","b"]]`, "ab"},
		{`"vocab":{"a":0," ":1,"a ":2},"merges":[["a"," "]]`, "a "},
		{`"vocab":{"a":0," ":1," a":2},"merges":[[" ","a"]]`, " a"},
	} {
		expect.Elements(t, expect.Must(Parse([]byte(`{"model":{`+tt.model+`}}`))).Encode(tt.text, EncodeOptions{}), 2)
	}
}

func TestBadSubwordFilesGiveTheCause(t *testing.T) {
	const model, double = `"model":{"vocab":{},"merges":[]}`, `{"type":"Replace","pattern":{"String":"a"},"content":"aa"}`
	// U+FDFA decomposes into 18 characters, among them two U+0644 together.
	const expand = `{"type":"Replace","pattern":{"String":"\u0644\u0644"},"content":"\ufdfa"},{"type":"NFKD"}`
	for file, want := range map[string]string{
		model + `,"normalizer":{"type":"Sequence","normalizers":[` + strings.Repeat(expand+",", 20) + expand + `]}`: "limit of 1024 times",
		`"model":{"vocab":{"a":0},"merges":["a a"]}`:                                                                "their join is not in the vocabulary",
		`"model":{"vocab":{"a":0},"merges":[["a"]]}`:                                                                "is not two tokens",
		`"model":{"vocab":{"a":0},"merges":{}}`:                                                                     "want a JSON array",
		`"model":{"vocab":[["a","b"]],"unk_id":0}`:                                                                  "is not a token and its score",
		`"model":{"vocab":[["a",0]],"unk_id":1}`:                                                                    "unknown token",
		model + `,"pre_tokenizer":{"type":"Metaspace","replacement":""}`:                                            "is not one character",
		model + `,"normalizer":{"type":"Precompiled","precompiled_charsmap":"AAAA"}`:                                "is damaged",
		model + `,"normalizer":{"type":"Sequence","normalizers":[` + strings.Repeat(double+",", 10) + double + `]}`: "limit of 1024 times",
	} {
		_, err := Parse([]byte("{" + file + "}"))
		expect.Error(t, err, nil, want)
	}
}

func TestDamagedSubwordFilesFailOrDecodeTheirOwnIDs(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"Llama 3", "Llama 2", "Unigram"} {
		clean := subwordFile(name)
		for range expect.Amount(300) {
			if tok, err := Parse(damaged(rng, clean)); err == nil {
				_, err := tok.Decode(tok.Encode("aab é中<s>\xff", EncodeOptions{}), DecodeOptions{})
				expect.NoError(t, err)
			}
		}
	}
}

func TestLongTextsRoundTrip(t *testing.T) {
	for _, name := range []string{"GPT-2", "Llama 3", "Tekken", "Llama 2"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tok := subword(name)
			for _, unit := range []string{"A bee's tale. ", "a", " "} {
				text := strings.Repeat(unit, expect.Amount(1_000_000)/len(unit))
				expect.Equal(t, unit, expect.Must(tok.Decode(tok.Encode(text, EncodeOptions{}), DecodeOptions{})) == text, true)
			}
		})
	}
}
