package tensortest

import (
	"math"
	"testing"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

type witness struct {
	testing.TB
	failed bool
}

func (w *witness) Errorf(string, ...any) { w.failed = true }

func TestNearAcceptsOnlyCloseValuesOfTheSameShape(t *testing.T) {
	for name, got := range map[string][]float32{"close": {1, 1.05}, "far": {1, 1.2}, "NaN": {1, float32(math.NaN())}, "broadcast": {1}, "failed": {1, 1, 1}} {
		s, w := Scope(t), witness{TB: t}
		Near(&w, s, name, tensor.From(s, got), tensor.From(s, []float32{1, 1}), 0.1)
		expect.Equal(t, name+" was refused", w.failed, name != "close")
	}
}
