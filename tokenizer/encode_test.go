package tokenizer

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tokenizer/internal/chars"
)

// Ids in the small vocabulary.
const unk, cls, sep, hello, world, un, aff, able = 1, 2, 3, 5, 6, 7, 8, 9

func small() *Tokenizer { return expect.Must(Parse(smallFile(nil))) }

func TestMaxTokensIsNeverExceeded(t *testing.T) {
	tok := small()
	for _, tt := range []struct {
		opts EncodeOptions
		want []int32
	}{
		{EncodeOptions{MaxTokens: -1}, []int32{cls, hello, un, aff, able, sep}},
		{EncodeOptions{MaxTokens: 99}, []int32{cls, hello, un, aff, able, sep}},
		{EncodeOptions{MaxTokens: 5}, []int32{cls, hello, un, aff, sep}},
		{EncodeOptions{MaxTokens: 2}, []int32{cls, sep}},
		{EncodeOptions{MaxTokens: 1}, []int32{cls}},
		{EncodeOptions{MaxTokens: 2, NoSpecial: true}, []int32{hello, un}},
	} {
		got := tok.AppendEncode([]int32{world}, "hello unaffable", tt.opts)
		if got[0] != world || !slices.Equal(got[1:], tt.want) {
			t.Errorf("%+v: got %v, want %d and then %v", tt.opts, got, world, tt.want)
		}
	}
}

func TestChunksDoNotChangeTheIDs(t *testing.T) {
	texts := fixture[[]string]("texts.json")
	texts = append(texts, strings.Join(texts, ""))
	for _, variant := range fixture[[]reference]("variants.json") {
		tok := expect.Must(Parse(smallFile(variant.Sections)))
		for _, text := range texts {
			want := tok.appendEncode(nil, text, EncodeOptions{}, len(text)+1)
			if got := tok.appendEncode(nil, text, EncodeOptions{}, 1); !slices.Equal(got, want) {
				t.Fatalf("%s: %+q\nin chunks %v\n    whole %v", variant.Name, text, got, want)
			}
		}
	}
}

// countingNormalizer counts the bytes that are normalised.
type countingNormalizer struct {
	lowercase
	bytes *int
}

func (c countingNormalizer) appendNormal(dst, src []byte, _ *chars.Buffer) []byte {
	*c.bytes += len(src)
	return append(dst, src...)
}

func TestWorkIsProportionalToTheTextUsed(t *testing.T) {
	for _, unit := range []string{"hello world ", "中", "a,", "é\n", "[MASK]a"} {
		tok, n := small(), 0
		tok.normalizer.steps = slices.Insert(tok.normalizer.steps, 0, normalizer(countingNormalizer{bytes: &n}))
		clear(tok.normalizer.ascii[:]) // so that every byte is counted
		text := strings.Repeat(unit, 100_000/len(unit))
		if ids := tok.Encode(text, EncodeOptions{MaxTokens: 16}); len(ids) != 16 || n > 2*chunkBytes {
			t.Errorf("%q, truncated: normalised %d bytes for %d ids", unit, n, len(ids))
		}
		n = 0
		if tok.Encode(text, EncodeOptions{}); n == 0 || n > len(text) {
			t.Errorf("%q: normalised %d bytes of %d", unit, n, len(text))
		}
	}
}

func TestMegabyteTextsGiveTheRightIDs(t *testing.T) {
	n, tok := expect.Amount(1<<20), small()
	prose := strings.Repeat(" hello unaffable world.", n/23)[1:]
	if got := expect.Must(tok.Decode(tok.Encode(prose, EncodeOptions{}), DecodeOptions{})); got != prose {
		t.Error("prose does not round-trip")
	}
	for _, tt := range []struct {
		name, text string
		want       []int32
	}{
		{"one letter", strings.Repeat("a", n), []int32{unk}},
		{"spaces", strings.Repeat(" ", n) + "hello", []int32{hello}},
		{"marks out of order", "hello" + strings.Repeat("\u0301\u0323", n/4), []int32{hello}},
		{"controls", "hel" + strings.Repeat("\x01", n) + "lo", []int32{hello}},
	} {
		if got := tok.Encode(tt.text, EncodeOptions{NoSpecial: true}); !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.name, got, tt.want)
		}
	}
}

func TestInvalidUTF8IsReadAsReplacementCharacters(t *testing.T) {
	parts := []string{"\xe6\xad", "\xff", "\x80", "\xed\xa0\x80", "\xe4", "中", "a", " ", "dog", "<l>", "\u0301"}
	rng := rand.New(rand.NewPCG(1, 1))
	for _, variant := range fixture[[]reference]("variants.json") {
		tok := expect.Must(Parse(smallFile(variant.Sections)))
		for range 200 {
			var text string
			for range 1 + rng.IntN(6) {
				text += parts[rng.IntN(len(parts))]
			}
			want := tok.Encode(string([]rune(text)), EncodeOptions{})
			if got := tok.appendEncode(nil, text, EncodeOptions{}, 1); !slices.Equal(got, want) {
				t.Fatalf("%s: %+q: got %v, want %v", variant.Name, text, got, want)
			}
		}
	}
}

func TestAppendEncodeDoesNotAllocate(t *testing.T) {
	tok, ids := small(), make([]int32, 0, 8)
	// The race detector makes sync.Pool drop items at random, so take the best run.
	least := 1.0
	for range 20 {
		least = min(least, testing.AllocsPerRun(1, func() {
			tok.AppendEncode(ids, "Héllo [MASK] 中\xff unaffable unaffable", EncodeOptions{MaxTokens: cap(ids)})
		}))
	}
	if least != 0 {
		t.Error("AppendEncode allocates")
	}
}

func TestGoroutinesShareATokenizer(t *testing.T) {
	tok, texts := small(), fixture[[]string]("texts.json")
	want := digest(texts, ways(tok)["ids"])
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if digest(texts, ways(tok)["ids"]) != want {
				t.Error("ids differ from those of a lone goroutine")
			}
		})
	}
	wg.Wait()
}
