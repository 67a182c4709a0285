package tokenizer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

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

// megabyte joins pieces of the texts, in the order that the script does.
func megabyte() string {
	var b strings.Builder
	for texts, state := subwordTexts(), 1; b.Len() < 1<<20; {
		state = state * 48271 % (1<<31 - 1)
		text := []rune(texts[state%len(texts)])
		text = text[state/len(texts)%len(text):]
		b.WriteString(string(text[:min(len(text), 12)]))
	}
	return b.String()
}

func TestSubwordComponentsMatchHuggingFace(t *testing.T) {
	for _, want := range fixture[[]reference]("subword_variants.json") {
		t.Run(want.Name, func(t *testing.T) {
			want.checkTexts(t, expect.Must(Parse(smallFile(want.Sections))), subwordTexts())
		})
	}
}

func TestPublishedSubwordModelsMatchHuggingFace(t *testing.T) {
	for _, want := range fixture[[]reference]("subword_models.json") {
		t.Run(want.Name, func(t *testing.T) {
			tok := expect.Must(Load(published(t, want.Name)))
			want.checkTexts(t, tok, subwordTexts())
			want.checkSweep(t, tok, blockTexts(), "ids")
			expect.Equal(t, "the digest of a megabyte's ids", digest([]string{megabyte()}, ways(tok)["ids"]), want.Megabyte)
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

func TestDamagedSubwordFilesNeverPanic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"Llama 3", "Llama 2", "Unigram"} {
		clean := subwordFile(name)
		for range expect.Amount(300) {
			data := slices.Clone(clean)
			const damage = `{}[]",:\ 09-a`
			data[rng.IntN(len(data))] = damage[rng.IntN(len(damage))]
			if tok, err := Parse(data); err == nil {
				_, err := tok.Decode(tok.Encode("aab é中<s>\xff", EncodeOptions{}), DecodeOptions{})
				expect.NoError(t, err)
			}
		}
	}
}

func TestStreamHoldsAPartialCharacter(t *testing.T) {
	tok := subword("Llama 2")
	for _, tt := range []struct {
		bytes string
		want  []string // after each byte, and then from Flush
	}{
		{"\xF0\x9F\x98\x80", []string{"", "", "", "\U0001F600", ""}},
		{"\xF0\x9Fa", []string{"", "", "\uFFFDa", ""}},
		{"\x80\xE6\xAD", []string{"\uFFFD", "", "", "\uFFFD"}},
	} {
		stream := tok.NewStream(StreamOptions{})
		var got []string
		for _, b := range []byte(tt.bytes) {
			id, _ := tok.ID(fmt.Sprintf("<0x%02X>", b))
			got = append(got, expect.Must(stream.Next(id)))
		}
		expect.Elements(t, append(got, stream.Flush()), tt.want...)
	}
	expect.Elements(t, tok.Encode("\xE6\xAD", EncodeOptions{}), tok.Encode("\uFFFD\uFFFD", EncodeOptions{})...)
	_, err := tok.NewStream(StreamOptions{}).Next(-1)
	expect.Error(t, err, nil, "id -1 is not in the vocabulary")
}

func TestStreamsJoinIntoTheWholeDecoding(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 3))
	for _, name := range []string{"GPT-2", "Llama 2", "Unigram"} {
		tok := subword(name)
		for range 200 {
			stream, joined, ids := tok.NewStream(StreamOptions{}), "", make([]int32, 20)
			for i := range ids {
				ids[i] = rng.Int32N(int32(tok.VocabSize()))
				piece := expect.Must(stream.Next(ids[i]))
				expect.Equal(t, "the piece is UTF-8", utf8.ValidString(piece), true)
				joined += piece
			}
			expect.Equal(t, name, joined+stream.Flush(), expect.Must(tok.Decode(ids, DecodeOptions{})))
		}
	}
}

func TestAContinuationKeepsItsFirstSpace(t *testing.T) {
	tok := subword("Llama 2")
	id, _ := tok.ID(wordMarker)
	expect.Equal(t, "at the start", expect.Must(tok.NewStream(StreamOptions{}).Next(id)), "")
	expect.Equal(t, "after a prompt", expect.Must(tok.NewStream(StreamOptions{Continues: true}).Next(id)), " ")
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

func TestLoadReadsRolesAndTemplates(t *testing.T) {
	for _, tt := range []struct {
		files    map[string]string
		template string
		ends     []int32
	}{
		{nil, "", nil},
		{map[string]string{settingsFile: `{"eos_token":"</s>","bos_token":null,"chat_template":"a"}`}, "a", []int32{2}},
		{map[string]string{rolesFile: `{"eos_token":{"content":"<s>"}}`}, "", []int32{1}},
		{map[string]string{settingsFile: `{"chat_template":[{"name":"default","template":"b"},{"name":"tools","template":"c"}]}`}, "b", nil},
		{map[string]string{settingsFile: "\ufeff{\"chat_template\":\"a\"}\r\n", templateFile: "\ufeffd"}, "d", nil},
	} {
		fsys := fstest.MapFS{fileName: {Data: subwordFile("GPT-2")}}
		for name, text := range tt.files {
			fsys[name] = &fstest.MapFile{Data: []byte(text)}
		}
		tok := expect.Must(Load(fsys))
		expect.Equal(t, "the template", tok.ChatTemplate(), tt.template)
		expect.Elements(t, tok.EndIDs(), tt.ends...)
	}
	_, err := Load(fstest.MapFS{fileName: {Data: subwordFile("GPT-2")}, settingsFile: {Data: []byte(`{"eos_token":1}`)}})
	expect.Error(t, err, nil, settingsFile, "eos_token")
	_, err = Load(fstest.MapFS{fileName: {Data: subwordFile("GPT-2")}, templateFile: {Data: []byte("\xff\xfea\x00")}})
	expect.Error(t, err, nil, templateFile, "not UTF-8")
}
