package textfile_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/textfile"
)

const limit = 1 << 20

func TestFilesAndStreamsGiveTheirTextOrTheCause(t *testing.T) {
	longest := strings.Repeat("x", limit)
	for _, tt := range []struct{ name, saved, want, cause string }{
		{"clean", "é\r\n", "é\r\n", ""},
		{"byte-order mark", "\ufeffé", "é", ""},
		{"empty", "", "", ""},
		{"at the limit", longest, longest, ""},
		{"over the limit", longest + "x", "", "over the limit of 1 MiB"},
		{"Latin-1", "a\n\ncaf\xe9\n", "", "line 3 is not UTF-8"},
		{"UTF-16", "\xff\xfea\x00", "", "line 1 is not UTF-8"},
	} {
		fromFile, fileErr := textfile.Read(fstest.MapFS{"f": {Data: []byte(tt.saved)}}.Open, "f", limit)
		fromStream, streamErr := textfile.ReadAll(iotest.HalfReader(strings.NewReader(tt.saved)), limit)
		expect.Equal(t, tt.name, string(fromFile) == tt.want && string(fromStream) == tt.want, true)
		if tt.cause == "" {
			expect.NoError(t, errors.Join(fileErr, streamErr))
		} else {
			expect.Error(t, fileErr, nil, tt.cause)
			expect.Error(t, streamErr, nil, tt.cause)
		}
	}
}

func TestErrorsKeepTheirKindAndLeaveOutTheName(t *testing.T) {
	files := fstest.MapFS{"vocab.txt": {Data: []byte("version https://git-lfs.github.com/spec/v1\n")}}
	for name, kind := range map[string]error{"\x1b[2Jvocab.txt": fs.ErrNotExist, "vocab.txt": textfile.ErrLFSPointer} {
		_, err := textfile.Read(files.Open, name, limit)
		expect.Error(t, err, kind)
		expect.Printable(t, err.Error())
		expect.Equal(t, "the name is in "+err.Error(), strings.Contains(err.Error(), "vocab.txt"), false)
	}
}
