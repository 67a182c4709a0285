package vulkan

import (
	"testing"

	"github.com/weft/weft/backendtest"
)

func TestConformance(t *testing.T) { backendtest.Run(t, install(t, best(t))) }
