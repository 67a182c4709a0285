package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/weft/weft/internal/rawjson"
)

// none stands for a token that is absent.
const none = -1

// bpe spells a word in characters, and then joins neighbours for as long as a
// merge applies: the one of lowest rank first, and among equals the leftmost.
type bpe struct {
	vocab        *vocabulary
	merges       mergeTable
	unknown      int32         // for a character with no token, which is dropped if this is none
	fuseUnknown  bool          // a run of such characters is one token
	bytes        *byteFallback // if not nil, spells them instead
	ignoreMerges bool          // a word that is in the vocabulary is never split

	narrow [0x800]int32 // the tokens of characters of one or two bytes
	// words says that no token holds a word marker after another character, so
	// that SentencePiece's unsplit text can be merged a word at a time.
	words bool
	// whole marks the tokens whose spelling has been seen to merge into the token
	// itself. Most words are such, and then take one look-up.
	whole []atomic.Bool
}

// newBPE returns a model that has no merges yet, and room for about so many.
func newBPE(vocab *vocabulary, merges int) *bpe {
	m := &bpe{vocab: vocab, merges: newMergeTable(min(merges, 4*vocab.count)), unknown: none, whole: make([]atomic.Bool, vocab.size())}
	for r := range m.narrow {
		m.narrow[r] = vocab.idOrNone([]byte(string(rune(r))))
	}
	m.words = vocab.idOrNone([]byte(wordMarker)) != none && !slices.ContainsFunc(vocab.entries, func(e entry) bool {
		return strings.Contains(strings.TrimLeft(vocab.spelling(e), wordMarker), wordMarker)
	})
	return m
}

func parseBPE(fields object) (model, error) {
	var (
		unknown, prefix, suffix string
		dropout                 float64
		fuse, fallback, ignore  bool
	)
	err := fields.read(
		field{"unk_token", &unknown}, field{"fuse_unk", &fuse}, field{"byte_fallback", &fallback}, field{"ignore_merges", &ignore},
		field{"continuing_subword_prefix", &prefix}, field{"end_of_word_suffix", &suffix}, field{"dropout", &dropout},
	)
	switch {
	case err != nil:
		return nil, err
	case prefix != "" || suffix != "" || dropout != 0:
		return nil, fmt.Errorf("BPE with a continuing_subword_prefix, end_of_word_suffix or dropout: %w", errors.ErrUnsupported)
	}
	vocab, err := parseVocabulary(fields["vocab"])
	if err != nil {
		return nil, err
	}
	m := newBPE(vocab, bytes.Count(fields["merges"], []byte(`"`))/4) // half the number, in an older file
	m.fuseUnknown, m.ignoreMerges = fuse, ignore
	if fallback {
		m.bytes = newByteFallback(vocab)
	}
	if unknown != "" {
		if m.unknown, err = vocab.unknown(unknown); err != nil {
			return nil, err
		}
	}
	if err := m.parseMerges(fields["merges"]); err != nil {
		return nil, fmt.Errorf("merges: %w", err)
	}
	return m, nil
}

// parseMerges reads merges that are pairs, or in older files strings.
func (m *bpe) parseMerges(raw json.RawMessage) error {
	rank := uint32(0)
	return rawjson.EachElement(raw, func(merge []byte) error {
		if rank++; merge[0] == '"' {
			return m.addSpacedMerge(rawjson.Unquote(merge), rank)
		}
		left, right, ok := rawjson.Pair(merge)
		if !ok || left[0] != '"' || right[0] != '"' {
			return fmt.Errorf("%.64q is not two tokens", merge)
		}
		return m.addMerge(rawjson.Unquote(left), rawjson.Unquote(right), rank)
	})
}

// addSpacedMerge adds a merge that is written as two tokens with a space between.
func (m *bpe) addSpacedMerge(merge []byte, rank uint32) error {
	left, right, ok := bytes.Cut(merge, []byte(" "))
	if !ok {
		return fmt.Errorf("%.64q is not two tokens", merge)
	}
	return m.addMerge(left, right, rank)
}

func (m *bpe) addMerge(left, right []byte, rank uint32) error {
	var buffer [64]byte
	joined := append(append(buffer[:0], left...), right...)
	l, r, id := m.vocab.idOrNone(left), m.vocab.idOrNone(right), m.vocab.idOrNone(joined)
	if l == none || r == none || id == none {
		return fmt.Errorf("%.64q, %.64q or their join is not in the vocabulary", left, right)
	}
	m.merges.add(merge{l, r, id, rank})
	return nil
}

func (m *bpe) vocabulary() *vocabulary { return m.vocab }

func (m *bpe) appendIDs(ids []int32, text []byte, s *modelScratch) []int32 {
	for len(text) > 0 {
		n := len(text)
		if m.words && !m.ignoreMerges {
			lead := len(text) - len(bytes.TrimLeft(text, wordMarker))
			if i := bytes.Index(text[lead:], []byte(wordMarker)); i >= 0 {
				n = lead + i
			}
		}
		ids, text = m.appendWord(ids, text[:n], s), text[n:]
	}
	return ids
}

func (m *bpe) appendWord(ids []int32, word []byte, s *modelScratch) []int32 {
	id := m.vocab.idOrNone(word)
	if id != none && (m.ignoreMerges || m.whole[id].Load()) {
		return append(ids, id)
	}
	start := len(ids)
	ids = m.appendCharacters(ids, word)
	ids = ids[:start+s.merger.run(ids[start:], &m.merges)]
	if len(ids) == start+1 && ids[start] == id {
		m.whole[id].Store(true)
	}
	return ids
}

func (m *bpe) appendCharacters(ids []int32, word []byte) []int32 {
	fusing := false
	for len(word) > 0 {
		r, n := utf8.DecodeRune(word)
		var id int32
		if int(r) < len(m.narrow) {
			id = m.narrow[r]
		} else {
			id = m.vocab.idOrNone(word[:n])
		}
		switch {
		case id != none:
			ids, fusing = append(ids, id), false
		case m.bytes.spells(word[:n]):
			ids, fusing = m.bytes.appendIDs(ids, word[:n]), false
		case m.unknown != none && !fusing:
			ids, fusing = append(ids, m.unknown), m.fuseUnknown
		}
		word = word[n:]
	}
	return ids
}
