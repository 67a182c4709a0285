package main

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

func TestInspectListsAFileWithoutItsControlCodes(t *testing.T) {
	name, s := filepath.Join(t.TempDir(), "w.safetensors"), tensor.NewScope()
	defer s.Close()
	expect.NoError(t, safetensors.Save(s, name, map[string]tensor.Tensor{
		"wé":             tensor.Zeros(s, dtype.F16, 30, 50),
		"a\x1b[2J\t\n\r": tensor.Zeros(s, dtype.I64),
	}, map[string]string{"k\u009b": "\u202e\a"}))
	const want = `DTYPE  SHAPE    SIZE    NAME
i64    []       8 B     a\x1b[2J\t\n\r
f16    [30 50]  3.0 kB  wé

tensors: 2
values: 1501
size: 3.0 kB
metadata k\u009b: \u202e\a
`
	if got := succeed(t, "", "inspect", name); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := printableLines("\x1b]0;title\a\x9b"); strings.ContainsFunc(got, unicode.IsControl) || strings.Contains(got, "\x9b") {
		t.Errorf("a message is printed as %q", got)
	}
}
