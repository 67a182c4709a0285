//go:build !linux

package metal

import (
	"testing"

	"github.com/weft/weft/backendtest"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
)

func TestConformance(t *testing.T) {
	d, err := device.Parse("metal")
	expect.NoError(t, err)
	// A GPU that is there and fails its first check is a failure, never a skip.
	if !d.Has("unified-memory") && !expect.Required("metal") {
		t.Skip(d.Available())
	}
	backendtest.Run(t, d)
}
