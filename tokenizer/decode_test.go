package tokenizer

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"github.com/weft/weft/internal/expect"
)

func TestDecodeGivesTheIndexOfAnIDOutsideTheVocabulary(t *testing.T) {
	tok := small()
	for _, id := range []int32{-1, int32(tok.VocabSize())} {
		_, err := tok.Decode([]int32{hello, id}, DecodeOptions{})
		expect.Error(t, err, nil, "index 1")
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
