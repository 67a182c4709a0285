package expect_test

import (
	"cmp"
	"errors"
	"math"
	"testing"

	"github.com/weft/weft/internal/expect"
)

// A spy notes a check's first verdict, in place of acting on it.
type spy struct {
	testing.TB
	verdict string
}

func (s *spy) Errorf(string, ...any) { s.verdict = cmp.Or(s.verdict, "fail") }
func (s *spy) Fatal(...any)          { s.verdict = cmp.Or(s.verdict, "stop") }
func (s *spy) Skip(...any)           { s.verdict = cmp.Or(s.verdict, "skip") }

// That the checks pass what is right is shown by every other test.
func TestChecksRejectWhatIsWrong(t *testing.T) {
	t.Setenv("WEFT_TEST_REQUIRE", "cuda,metal")
	err, nan := errors.New("no driver"), math.NaN()
	for name, c := range map[string]struct {
		check func(t testing.TB)
		want  string
	}{
		"an error":           {func(t testing.TB) { expect.NoError(t, err) }, "stop"},
		"no error":           {func(t testing.TB) { expect.Error(t, nil, nil) }, "fail"},
		"another kind":       {func(t testing.TB) { expect.Error(t, err, errors.ErrUnsupported) }, "fail"},
		"a missing part":     {func(t testing.TB) { expect.Error(t, err, err, "driver", "device") }, "fail"},
		"NaN for a number":   {func(t testing.TB) { expect.Equal(t, "", nan, 1) }, "fail"},
		"NaN in a slice":     {func(t testing.TB) { expect.Elements(t, []float64{1, nan}, 1, 2) }, "fail"},
		"too few elements":   {func(t testing.TB) { expect.Elements(t, []int{1}, 1, 2) }, "fail"},
		"an escape code":     {func(t testing.TB) { expect.Printable(t, "\x1b[2J") }, "fail"},
		"not UTF-8":          {func(t testing.TB) { expect.Printable(t, "caf\xe9") }, "fail"},
		"a required backend": {func(t testing.TB) { expect.Available(t, "metal", err) }, "stop"},
		"any other backend":  {func(t testing.TB) { expect.Available(t, "vulkan", err) }, "skip"},
	} {
		s := &spy{TB: t}
		if c.check(s); s.verdict != c.want {
			t.Errorf("%s: the verdict is %q, want %q", name, s.verdict, c.want)
		}
	}
}
