package tokenizer

import (
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
)

// These mirror reference/tokenizer_fixtures.py, which writes the fixtures.
const (
	blockRunes = 0x8000
	groupTexts = 50
	shortLimit = 8
)

var fixtures = flag.String("fixtures", "testdata", "the `folder` of expected results")

// A reference is what Hugging Face tokenizers gives for one tokenizer.
type reference struct {
	Name     string
	Sections object // replace those of the small tokenizer
	Size     int
	IDs      []string            // of the first few texts
	Digests  map[string][]uint32 // by way of encoding, then by group of texts
	Sweep    []uint32            // by block of code points
	Megabyte uint32
}

func fixture[T any](name string) T { return sample.Read[T](filepath.Join(*fixtures, name)) }

// smallFile returns the small tokenizer.json with some sections replaced.
func smallFile(sections object) []byte {
	file := fixture[object](fileName)
	maps.Copy(file, sections)
	return expect.Must(json.Marshal(file))
}

func digest(texts []string, describe func(string) string) (sum uint32) {
	for _, text := range texts {
		sum = crc32.Update(sum, crc32.IEEETable, []byte(describe(text)+"\n"))
	}
	return sum
}

// ways returns, by name, each way in which the fixtures describe a text.
func ways(tok *Tokenizer) map[string]func(string) string {
	encode := func(opts EncodeOptions) func(string) string {
		return func(text string) string { return fmt.Sprint(tok.Encode(text, opts)) }
	}
	decode := func(opts DecodeOptions) func(string) string {
		return func(text string) string { return expect.Must(tok.Decode(tok.Encode(text, EncodeOptions{}), opts)) }
	}
	return map[string]func(string) string{
		"ids":                  encode(EncodeOptions{}),
		"no special":           encode(EncodeOptions{NoSpecial: true}),
		"truncated":            encode(EncodeOptions{MaxTokens: shortLimit}),
		"decoded":              decode(DecodeOptions{}),
		"decoded with special": decode(DecodeOptions{KeepSpecial: true}),
		"words": func(text string) string {
			out := []byte(tok.normalizer.normalize(text))
			if len(out) > 0 {
				tok.preTokenizer.eachWord(out, true, make([][]byte, maxSteps), func(word []byte) bool {
					out = append(append(out, '\n'), word...)
					return true
				})
			}
			return string(out)
		},
	}
}

// blockTexts holds every code point, alone and between letters.
func blockTexts() (texts []string) {
	for first := rune(0); first < unicode.MaxRune; first += blockRunes {
		var b strings.Builder
		for r := first; r < first+blockRunes; r++ {
			if utf8.ValidRune(r) {
				b.WriteString(string(r) + " a" + string(r) + "b ")
			}
		}
		texts = append(texts, b.String())
	}
	return texts
}

// check compares tok with the reference, whose sweep was described in sweepWay.
func (want reference) check(t *testing.T, tok *Tokenizer, blocks []string, sweepWay string) {
	want.checkTexts(t, tok, fixture[[]string]("texts.json"))
	want.checkSweep(t, tok, blocks, sweepWay)
}

func (want reference) checkTexts(t *testing.T, tok *Tokenizer, texts []string) {
	describe := ways(tok)
	if got := tok.VocabSize(); got != want.Size {
		t.Errorf("VocabSize = %d, want %d", got, want.Size)
	}
	for i, ids := range want.IDs {
		if got := describe["ids"](texts[i]); got != ids {
			t.Errorf("Encode(%+q)\n got %s\nwant %s", texts[i], got, ids)
		}
	}
	groups := slices.Collect(slices.Chunk(texts, groupTexts))
	for way, sums := range want.Digests {
		for i, group := range groups {
			if digest(group, describe[way]) != sums[i] {
				t.Errorf("%s: a text among the %d from index %d differs", way, groupTexts, i*groupTexts)
				break
			}
		}
	}
}

func (want reference) checkSweep(t *testing.T, tok *Tokenizer, blocks []string, sweepWay string) {
	describe := ways(tok)
	for i, sum := range want.Sweep {
		if digest(blocks[i:i+1], describe[sweepWay]) != sum {
			t.Errorf("a code point from %U to %U differs", i*blockRunes, (i+1)*blockRunes-1)
		}
	}
}

func TestComponentsMatchHuggingFace(t *testing.T) {
	blocks := blockTexts()
	for _, want := range fixture[[]reference]("variants.json") {
		t.Run(want.Name, func(t *testing.T) {
			t.Parallel()
			want.check(t, expect.Must(Parse(smallFile(want.Sections))), blocks, "words")
		})
	}
}
