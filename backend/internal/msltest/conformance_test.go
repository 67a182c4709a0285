package msltest

import (
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backendtest"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
)

func TestConformance(t *testing.T) {
	_, err := probe()
	expect.Available(t, "metal", err)
	backend.Register("msl", probe)
	d, err := device.Parse("msl")
	expect.NoError(t, err)
	backendtest.Run(t, d)
	expect.NoError(t, device.Shutdown())
}
