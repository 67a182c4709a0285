package tokenizer

import (
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/hub"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
)

const miniLM = "sentence-transformers/all-MiniLM-L6-v2"

func published(tb testing.TB, name string) fs.FS {
	sample.NeedModels(tb)
	repo, err := hub.Open(tb.Context(), name, hub.Options{})
	expect.NoError(tb, err)
	return repo
}

func TestPublishedModelsMatchHuggingFace(t *testing.T) {
	for _, want := range fixture[[]reference]("models.json") {
		t.Run(want.Name, func(t *testing.T) {
			tok, err := Load(published(t, want.Name))
			expect.NoError(t, err)
			want.check(t, tok, blockTexts(), "ids")
		})
	}
}

// megabyte joins pieces of the texts, in the order that reference/subword_fixtures.py does.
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

var benchmarked = []string{miniLM, "HuggingFaceTB/SmolLM2-135M-Instruct", "FacebookAI/xlm-roberta-base"}

func BenchmarkParse(b *testing.B) {
	for _, name := range benchmarked {
		b.Run(filepath.Base(name), func(b *testing.B) {
			data := expect.Must(fs.ReadFile(published(b, name), fileName))
			b.ReportAllocs()
			for b.Loop() {
				expect.Must(Parse(data))
			}
		})
	}
}

// The rate is the same at each size when time is linear in the text.
func BenchmarkEncode(b *testing.B) {
	for _, name := range benchmarked {
		b.Run(filepath.Base(name), func(b *testing.B) { benchmarkEncode(b, expect.Must(Load(published(b, name)))) })
	}
}

func benchmarkEncode(b *testing.B, tok *Tokenizer) {
	for _, tt := range []struct{ name, unit string }{
		{"English", "The tokenizer splits unfamiliar words, like Kubernetes, into pieces that it knows. "},
		{"Russian", "Съешь же ещё этих мягких французских булок, да выпей чаю. "},
		{"Chinese", "今天的天气很好，我们一起去公园散步吧。"},
		{"letter", "a"},
		{"spaces", " "},
	} {
		for _, size := range []int{100_000, 1_000_000} {
			text := strings.Repeat(tt.unit, size/len(tt.unit))
			b.Run(tt.name+"/"+strconv.Itoa(size), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				var ids []int32
				for b.Loop() {
					ids = tok.AppendEncode(ids[:0], text, EncodeOptions{})
				}
			})
		}
	}
}
