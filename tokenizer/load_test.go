package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/rawjson"
)

func TestUnsupportedComponentsAreNamed(t *testing.T) {
	for _, tt := range []struct{ section, value, want string }{
		{"model", `{"vocab":{},"merges":[],"end_of_word_suffix":"</w>"}`, "end_of_word_suffix"},
		{"normalizer", `{"type":"Replace","pattern":{"Regex":"a+"},"content":""}`, `normalizer: pattern "a+"`},
		{"pre_tokenizer", `{"type":"Split","pattern":{"Regex":"b+"},"behavior":"Isolated"}`, `pre_tokenizer: pattern "b+"`},
		{"decoder", `{"type":"Sequence","decoders":[{"type":"Fuse"}]}`, `decoder: the Sequence "Fuse"`},
		{"model", `{"vocab":{"a":0},"unk_token":"a"}`, `model: type "WordLevel"`},
		{"normalizer", `{"type":"Sequence","normalizers":[{"type":"Nmt"}]}`, `normalizer: type "Nmt"`},
		{"pre_tokenizer", `{"type":"UnicodeScripts"}`, `pre_tokenizer: type "UnicodeScripts"`},
		{"post_processor", `{"type":"Other"}`, `post_processor: type "Other"`},
		{"decoder", `{"type":"CTC"}`, `decoder: type "CTC"`},
	} {
		_, err := Parse(smallFile(object{tt.section: []byte(tt.value)}))
		expect.Error(t, err, errors.ErrUnsupported, tt.want)
	}
}

func TestBadFilesGiveTheCause(t *testing.T) {
	with := func(section, value string) string { return string(smallFile(object{section: []byte(value)})) }
	vocab := func(value string) string { return with("model", `{"type":"WordPiece","vocab":`+value+`}`) }
	template := func(single, ids string) string {
		return with("post_processor", `{"type":"TemplateProcessing","single":[`+single+`],"special_tokens":{"x":{"ids":[`+ids+`]}}}`)
	}
	const text, special = `{"Sequence":{"id":"A"}}`, `{"SpecialToken":{"id":"x"}}`
	long := strings.Repeat("a", maxTokenBytes+1)
	for _, tt := range []struct{ name, file, want string }{
		{"empty", "", "unexpected end"},
		{"truncated", string(smallFile(nil)[:500]), "unexpected end"},
		{"trailing comma", "{\n\"model\": {},\n}", "line 3: invalid JSON"},
		{"UTF-16", "\xff\xfe{\x00}\x00", "not UTF-8"},
		{"array", "[]", "want a JSON object"},
		{"no model", "{}", "model: the section is missing"},
		{"deep", with("x", strings.Repeat("[", rawjson.MaxDepth)+strings.Repeat("]", rawjson.MaxDepth)), "nested deeper"},
		{"no type", with("normalizer", "{}"), `normalizer: "type" is missing`},
		{"wrong flag", with("normalizer", `{"type":"BertNormalizer","lowercase":1}`), "normalizer: lowercase"},
		{"long Sequence", with("normalizer", `{"type":"Sequence","normalizers":[`+strings.Repeat(`{"type":"NFC"},`, maxNormalizers)+`{"type":"NFC"}]}`), "limit of 64"},
		{"negative word length", with("model", `{"max_input_chars_per_word":-1}`), "is negative"},
		{"null vocabulary", vocab("null"), "vocab: want a JSON object"},
		{"no unknown token", vocab("{}"), `unk_token "[UNK]" is not in`},
		{"negative id", vocab(`{"a":-1}`), `token "a" has id "-1"`},
		{"huge id", vocab(`{"a":2097152}`), "from 0 to 2097151"},
		{"long token", vocab(`{"` + long + `":0}`), "limit of 1024 bytes"},
		{"long added token", with("added_tokens", `[{"content":"`+long+`"}]`), "limit of 1024 bytes"},
		{"many tokens", `{"model":{"vocab":[` + strings.Repeat("0,", maxVocabSize) + `0]}}`, "limit of 2097152"},
		{"many added tokens", with("added_tokens", "["+strings.Repeat("{},", maxAddedTokens)+"{}]"), "limit of 262144"},
		{"added token that grows", `{"model":{"vocab":{},"merges":[]},"added_tokens":[{"content":"` + long[1:] + `","normalized":true}],` +
			`"normalizer":{"type":"Prepend","prepend":"a"}}`, "limit of 1024 bytes"},
		{"template without text", template(special, "1"), "0 times"},
		{"undefined special", template(`{"SpecialToken":{"id":"y"}}`, "1"), `uses "y"`},
		{"special out of range", template(special+","+text, "9999"), "id 9999 is outside"},
		{"long template", template(special+","+text, strings.Repeat("1,", maxFrameIDs)+"1"), "limit of 1024 tokens"},
		{"no sep", with("post_processor", `{"type":"BertProcessing","cls":["a",1]}`), "sep must be"},
	} {
		if _, err := Parse([]byte(tt.file)); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want an error with %q", tt.name, err, tt.want)
		}
	}
}

func TestLoadReportsMissingAndOversizedFiles(t *testing.T) {
	dir := t.TempDir()
	_, err := Load(os.DirFS(dir))
	expect.Error(t, err, fs.ErrNotExist)
	f := expect.Must(os.Create(filepath.Join(dir, fileName)))
	expect.NoError(t, errors.Join(f.Truncate(maxFileBytes+1), f.Close()))
	allocated := expect.Allocated(func() { _, err = Load(os.DirFS(dir)) })
	expect.Error(t, err, nil, fileName, "limit of 128 MiB")
	expect.Equal(t, "under 1 MB was allocated", allocated < 1e6, true)
	_, err = Load(fstest.MapFS{fileName: {Data: []byte("version https://git-lfs.github.com/spec/v1\n")}})
	expect.Error(t, err, nil, fileName, "git lfs pull")
}

func TestBOMAndCRLFMakeNoDifference(t *testing.T) {
	saved := bytes.NewBufferString("\ufeff\r\n")
	expect.NoError(t, json.Indent(saved, smallFile(nil), "", "\t"))
	data := bytes.ReplaceAll(saved.Bytes(), []byte("\n"), []byte("\r\n"))
	tok := expect.Must(Load(fstest.MapFS{fileName: {Data: data}}))
	fixture[[]reference]("variants.json")[0].check(t, tok, blockTexts(), "words")
}

// damaged returns a copy of a JSON file with one byte replaced.
func damaged(rng *rand.Rand, clean []byte) []byte {
	const damage = `{}[]",:\ 09-a`
	data := slices.Clone(clean)
	data[rng.IntN(len(data))] = damage[rng.IntN(len(damage))]
	return data
}

func TestDamagedFilesFailOrStayInRange(t *testing.T) {
	clean := smallFile(nil)
	rng := rand.New(rand.NewPCG(1, 1))
	for range expect.Amount(2000) {
		data := damaged(rng, clean)
		tok, err := Parse(data)
		if err != nil {
			continue
		}
		for _, id := range tok.Encode("Héllo [MASK] 中 unaffable", EncodeOptions{}) {
			if id < 0 || int(id) >= tok.VocabSize() {
				t.Fatalf("id %d is out of range for %s", id, data)
			}
		}
	}
}
