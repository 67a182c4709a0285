package tokenizer

import (
	"encoding/binary"
	"unicode/utf8"
)

// pieces is a vocabulary that can be searched for the prefixes of a word.
type pieces struct {
	vocab *vocabulary
	// reach bounds the length of the pieces that share their first stemBytes
	// bytes, which saves most of the look-ups that would fail.
	reach [1 << 16]uint16
}

const stemBytes = 4

// stem hashes the first stemBytes bytes of b.
func stem(b []byte) uint16 {
	return uint16(binary.LittleEndian.Uint32(b) * 0x9E3779B1 >> 16)
}

func newPieces(vocab *vocabulary) *pieces {
	p := &pieces{vocab: vocab}
	for _, e := range vocab.entries {
		if piece := readOnlyBytes(vocab.spelling(e)); len(piece) >= stemBytes {
			reach := &p.reach[stem(piece)]
			*reach = max(*reach, uint16(len(piece)))
		}
	}
	return p
}

// limit returns a length that no piece which starts word exceeds.
func (p *pieces) limit(word []byte) int {
	if len(word) < stemBytes {
		return len(word)
	}
	return min(len(word), max(stemBytes-1, int(p.reach[stem(word)])))
}

// longestPrefix returns the longest piece that starts word, and its length or 0.
func (p *pieces) longestPrefix(word []byte) (id int32, n int) {
	for n = p.limit(word); n > 0; n-- {
		if n == len(word) || utf8.RuneStart(word[n]) {
			if id, ok := p.vocab.id(word[:n]); ok {
				return id, n
			}
		}
	}
	return 0, 0
}
