// Package tensortest holds what the tests of packages above tensor share.
//
// The package imports tensor and dtype.
package tensortest

import (
	"slices"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// Scope returns a root scope that is closed when the test ends.
func Scope(t testing.TB, opts ...tensor.Option) tensor.Scope {
	s := tensor.NewScope(opts...)
	t.Cleanup(func() { _ = s.Close() }) // tests fail scopes on purpose
	return s
}

// Near requires got to have the shape of want, and no element further from it than within.
func Near(t testing.TB, s tensor.Scope, what string, got, want tensor.Tensor, within float64) {
	t.Helper()
	gaps := tensor.Sub(s, tensor.Cast(s, got, dtype.F32), tensor.Cast(s, want, dtype.F32))
	worst, err := tensor.Item[float32](s, tensor.Max(s, tensor.Abs(s, gaps)))
	if err != nil || !slices.Equal(got.Shape(), want.Shape()) || !(float64(worst) <= within) {
		t.Errorf("%s is off by %v, and may be by %v: got %v, want %v (%v)", what, worst, within, got, want, err)
	}
}
