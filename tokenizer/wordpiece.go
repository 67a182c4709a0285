package tokenizer

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// wordPiece splits a word greedily into the longest pieces in its vocabulary.
// A word that is too long, or has a part that no piece matches, is unknown.
type wordPiece struct {
	first, rest *pieces // those that start a word, and those that continue one
	unknown     int32
	maxChars    int
}

// The usual settings.
const (
	continuationPrefix = "##"
	maxWordChars       = 100
)

func parseWordPiece(fields object) (model, error) {
	unknown, prefix, maxChars := "[UNK]", continuationPrefix, maxWordChars
	err := fields.read(
		field{"unk_token", &unknown},
		field{"continuing_subword_prefix", &prefix},
		field{"max_input_chars_per_word", &maxChars},
	)
	if err != nil {
		return nil, err
	}
	if maxChars < 0 {
		return nil, fmt.Errorf("max_input_chars_per_word is negative: %d", maxChars)
	}
	vocab, err := parseVocabulary(fields["vocab"])
	if err != nil {
		return nil, err
	}
	id, err := vocab.unknown(unknown)
	if err != nil {
		return nil, err
	}
	return newWordPiece(vocab, prefix, id, maxChars), nil
}

func newWordPiece(vocab *vocabulary, prefix string, unknown int32, maxChars int) *wordPiece {
	var continuations []entry
	for _, e := range vocab.entries {
		if strings.HasPrefix(vocab.spelling(e), prefix) {
			e.start += uint32(len(prefix))
			continuations = append(continuations, e)
		}
	}
	return &wordPiece{newPieces(vocab), newPieces(newVocabulary(vocab.text, continuations)), unknown, maxChars}
}

func (m *wordPiece) vocabulary() *vocabulary { return m.first.vocab }

func (m *wordPiece) appendIDs(ids []int32, word []byte, _ *modelScratch) []int32 {
	if len(word) > m.maxChars && utf8.RuneCount(word) > m.maxChars {
		return append(ids, m.unknown)
	}
	start := len(ids)
	for set := m.first; len(word) > 0; set = m.rest {
		id, n := set.longestPrefix(word)
		if n == 0 {
			return append(ids[:start], m.unknown)
		}
		ids, word = append(ids, id), word[n:]
	}
	return ids
}

// wordPieceDecoder joins pieces into words, and words with spaces.
type wordPieceDecoder struct {
	prefix  string
	cleanup bool
}

func parseWordPieceDecoder(fields object) (decoder, error) {
	d := &wordPieceDecoder{prefix: continuationPrefix, cleanup: true}
	return d, fields.read(field{"prefix", &d.prefix}, field{"cleanup", &d.cleanup})
}

// cleanups close up English punctuation and contractions. They apply in order,
// within one token and the space before it.
var cleanups = [][2]string{
	{" .", "."}, {" ?", "?"}, {" !", "!"}, {" ,", ","}, {" ' ", "'"}, {" n't", "n't"},
	{" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
}

func (d *wordPieceDecoder) appendText(text []byte, token string, first bool) []byte {
	if !first {
		var continues bool
		if token, continues = strings.CutPrefix(token, d.prefix); !continues {
			token = " " + token
		}
	}
	if d.cleanup {
		for _, c := range cleanups {
			token = strings.ReplaceAll(token, c[0], c[1])
		}
	}
	return append(text, token...)
}
