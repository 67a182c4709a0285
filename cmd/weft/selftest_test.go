package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/weft/weft/backendtest"
)

func TestSelftestEndsWithItsCounts(t *testing.T) {
	stdout, _, status := weft("", "selftest", "--device", "cpu", "--run", "/tensor.Add/f32$")
	if stdout != "1 passed, 0 failed\n" || status != succeeded {
		t.Errorf("status %d, output %q", status, stdout)
	}
	if _, stderr, status := weft("", "selftest", "--run", "no such check"); status != failed || !strings.Contains(stderr, "no check") {
		t.Errorf("status %d, error %q", status, stderr)
	}

	var out strings.Builder
	err := tally(console{out: &out, err: io.Discard}, func(yield func(string, error) bool) {
		_ = yield("a/1", nil) && yield("a/2", errors.New("off by one")) && yield("b/1", fmt.Errorf("%w: no f64", backendtest.ErrSkipped))
	})
	if want := "FAIL a/2: off by one\nSKIP b/1: skipped: no f64\n1 passed, 1 failed\n"; out.String() != want || err == nil {
		t.Errorf("got %q, %v", &out, err)
	}
}
