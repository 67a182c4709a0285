package photo

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"io"

	"github.com/weft/weft/internal/textfile"
)

const (
	maxFileBytes = 512 << 20
	// maxStreamBytes is the most that is read before a refusal. It is therefore the limit
	// on a header, and on a stream, whose length is known only once it has been read.
	maxStreamBytes = 64 << 20
)

// readFile returns the bytes of an image whose header and length are within the limits.
func readFile(r io.Reader) ([]byte, error) {
	size, known := textfile.Size(r)
	if inMemory, ok := r.(interface{ Len() int }); ok {
		size, known = inMemory.Len(), true
	}
	if size > maxFileBytes {
		return nil, fmt.Errorf("the file is over the limit of %d MiB", maxFileBytes>>20)
	}
	start, count, err := readPieces(r, maxStreamBytes+1)
	if err != nil {
		return nil, err
	}
	if count > maxStreamBytes && !known {
		return nil, fmt.Errorf("the stream is over the limit of %d MiB: save it as a file, which may have %d", maxStreamBytes>>20, maxFileBytes>>20)
	}
	if err := checkHeader(start); err != nil {
		return nil, err
	}
	rest, _, err := readPieces(r, size-count)
	return bytes.Join(append(start, rest...), nil), err
}

// readPieces reads up to limit bytes. One buffer that grew would take twice the memory.
func readPieces(r io.Reader, limit int) (pieces [][]byte, count int, err error) {
	const pieceBytes = 64 << 10
	for count < limit && err == nil {
		piece := bytes.NewBuffer(make([]byte, 0, pieceBytes))
		var n int64
		n, err = io.CopyN(piece, r, int64(min(pieceBytes-bytes.MinRead, limit-count)))
		pieces, count = append(pieces, piece.Bytes()), count+int(n)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return pieces, count, err
}

func checkHeader(pieces [][]byte) error {
	readers := make([]io.Reader, len(pieces))
	for i, piece := range pieces {
		readers[i] = bytes.NewReader(piece)
	}
	header, format, err := image.DecodeConfig(io.MultiReader(readers...))
	if err != nil {
		return unreadable(format, err)
	}
	return Check(image.Pt(header.Width, header.Height))
}

func unreadable(format string, err error) error {
	if errors.Is(err, image.ErrFormat) {
		return errors.New("it is not a JPEG or PNG image")
	}
	return fmt.Errorf("the %s image cannot be read: %w", format, err)
}
