package photo

import (
	"bytes"
	"image"
	"image/png"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weft/weft/internal/expect"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// A sized is a reader that knows its length.
type sized struct {
	io.Reader
	length int
}

func (s sized) Len() int { return s.length }

func padded(start string, length int) io.Reader {
	return io.LimitReader(io.MultiReader(strings.NewReader(start), endless{}), int64(length))
}

func smallPNG(t *testing.T) string {
	var file bytes.Buffer
	expect.NoError(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 3, 2))))
	return file.String()
}

func TestARefusalTakesLittleMemory(t *testing.T) {
	good := smallPNG(t)
	for want, r := range map[string]io.Reader{
		"the stream is over the limit of 64 MiB": padded(good, 1<<30),
		"the file is over the limit of 512 MiB":  sized{padded(good, 1<<30), 1 << 30},
		"the jpeg image cannot be read":          sized{padded("\xff\xd8", maxFileBytes), maxFileBytes},
		"unexpected EOF":                         io.MultiReader(strings.NewReader(good), iotest.ErrReader(io.ErrUnexpectedEOF)),
	} {
		var err error
		if used := expect.Allocated(func() { _, err = Decode(r) }); used > 70e6 {
			t.Errorf("%q took %d bytes", want, used)
		}
		expect.Error(t, err, nil, want)
	}
}

func TestOnlyAStreamHasTheLowerLimit(t *testing.T) {
	good := smallPNG(t)
	for length, r := range map[int]io.Reader{
		len(good):          iotest.OneByteReader(strings.NewReader(good)),
		maxStreamBytes:     padded(good, maxStreamBytes),
		maxStreamBytes + 9: sized{padded(good, maxStreamBytes+9), maxStreamBytes + 9},
	} {
		file, err := readFile(r)
		expect.NoError(t, err)
		expect.Equal(t, "the length", len(file), length)
		expect.Equal(t, "the start", string(file[:len(good)]), good)
	}
}
