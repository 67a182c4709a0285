package main

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weft/weft/internal/expect"
)

func batchesOf(r io.Reader) (batches [][]string, err error) {
	err = eachBatch(r, func(lines []string) error {
		batches = append(batches, slices.Clone(lines))
		return nil
	})
	return batches, err
}

func TestEveryLineIsReadHoweverItWasSaved(t *testing.T) {
	lines, longest := []string{"a", "", " é "}, strings.Repeat("x", maxLineBytes)
	for _, tt := range []struct {
		name, input string
		want        []string
		wantErr     string
	}{
		{"clean", "a\n\n é \n", lines, ""},
		{"CRLF", "a\r\n\r\n é \r\n", lines, ""},
		{"byte-order mark", "\ufeffa\n\n é \n", lines, ""},
		{"no final newline", "a\n\n é ", lines, ""},
		{"nothing", "", nil, ""},
		{"only a byte-order mark", "\ufeff", nil, ""},
		{"blank lines", "\n\n", []string{"", ""}, ""},
		{"at the limit", "\ufeff" + longest + "\r\na", []string{longest, "a"}, ""},
		{"just over the limit", "a\nb\n" + longest + "x\n", []string{"a", "b"}, "line 3 is over the limit of 1 MiB"},
		{"far over the limit", longest + longest, nil, "line 1 is over the limit"},
		{"a stray CR", "a\rb\n", []string{"a\rb"}, ""},
		{"CR alone", "a\rb\r", nil, "CR alone"},
		{"Latin-1", "a\nb\ncaf\xe9\nc\n", []string{"a", "b"}, "line 3 is not UTF-8"},
		{"UTF-16", "\xff\xfea\x00\n\x00", nil, "line 1 is not UTF-8"},
	} {
		for _, r := range []io.Reader{strings.NewReader(tt.input), iotest.OneByteReader(strings.NewReader(tt.input))} {
			batches, err := batchesOf(r)
			if got := slices.Concat(batches...); !slices.Equal(got, tt.want) || (err == nil) != (tt.wantErr == "") || err != nil && !strings.Contains(err.Error(), tt.wantErr) {
				t.Errorf("%s: got %.20q, %v", tt.name, got, err)
			}
		}
	}
}

func TestWaitingLinesGoInBatchesThatGrowToALimit(t *testing.T) {
	var sizes []int
	for _, batch := range expect.Must(batchesOf(strings.NewReader(strings.Repeat("a\n", 1400)))) {
		sizes = append(sizes, len(batch))
	}
	if want := []int{1, 4, 16, 64, 256, 512, 512, 35}; !slices.Equal(sizes, want) {
		t.Errorf("got %v, want %v", sizes, want)
	}
}

func TestFailedReadIsNotTakenForTheEndOfALine(t *testing.T) {
	broken := errors.New("broken")
	batches, err := batchesOf(io.MultiReader(strings.NewReader("a\nhalf"), iotest.ErrReader(broken)))
	if !errors.Is(err, broken) || !slices.Equal(slices.Concat(batches...), []string{"a"}) {
		t.Errorf("got %q, %v", batches, err)
	}
}
