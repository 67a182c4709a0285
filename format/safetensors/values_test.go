package safetensors

import (
	"slices"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/tensor"

	_ "github.com/weft/weft/backend/all" // for WEFT_DEVICE
)

func cpuScope(t *testing.T) tensor.Scope { return tensortest.Scope(t, tensor.WithDevice(device.CPU)) }

func wantValues(t *testing.T, s tensor.Scope, x tensor.Tensor, want ...float32) {
	t.Helper()
	if got, err := tensor.Read[float32](s, tensor.Cast(s, x, dtype.F32)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
