package backendtest_test

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backendtest"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/mockdevice"
)

func TestCPU(t *testing.T) { backendtest.Run(t, device.CPU) }

// results runs the checks that a filter chooses, of which there must be some.
func results(t *testing.T, d device.Device, filter string) map[string]error {
	t.Helper()
	all := maps.Collect(backendtest.Results(d, regexp.MustCompile(filter)))
	if len(all) == 0 {
		t.Fatalf("no check matches %s", filter)
	}
	return all
}

// The mocks ask the dispatcher for everything that a backend may ask for, and
// put work off for as long as they may.
func TestAwkwardDevicesPass(t *testing.T) {
	for _, test := range []struct {
		name, filter string
		opts         mockdevice.Options
	}{
		{"every optional interface", `^runtime/|^capture/[^,]*$`, mockdevice.Options{}},
		{"no optional interface, no fusion", `^runtime/|^capture/[^,]*$`, mockdevice.Options{Bare: true, Decline: mockdevice.Fused}},
		{"dense and wide operands only", `^(reduce|sort|index|matmul|window|linear|softmax|norm|attention)/[^,]*(, (rows|values|one axis|causal|a bias))?/f16$|^(fft|random|capture)/[^,]*$|^coded/tensor.Cast.*q8_0/f16$`,
			mockdevice.Options{Needs: backend.Needs{Dense: backend.AllOperands, Wide: backend.AllOperands, Scratch: 100}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			d := mockdevice.Install(t, "mock", test.opts).Device(0)
			for name, err := range results(t, d, test.filter) {
				// A mock allocates to remember its work.
				if err != nil && !errors.Is(err, backendtest.ErrSkipped) && !strings.Contains(name, "no heap allocation") {
					t.Errorf("%s: %v", name, err)
				}
			}
		})
	}
}

func TestDecliningIsAFailureUnlessTheContractAllowsIt(t *testing.T) {
	declines := func(in *backend.Instr) bool {
		return in.Op == backend.Sort && slices.Contains([]dtype.DType{dtype.BF16, dtype.U16}, in.In[0].DType)
	}
	d := mockdevice.Install(t, "mock", mockdevice.Options{Decline: declines}).Device(0)
	const sort = "sort/tensor.Sort, values/"
	got := results(t, d, "^"+sort+"(f32|bf16|u16)$")
	if len(got) != 3 || got[sort+"f32"] != nil || !errors.Is(got[sort+"u16"], backendtest.ErrSkipped) ||
		!errors.Is(got[sort+"bf16"], errors.ErrUnsupported) || errors.Is(got[sort+"bf16"], backendtest.ErrSkipped) {
		t.Errorf("got %v, want f32 to pass, bf16 to fail and u16 to be skipped", got)
	}
}

func TestADeviceThatDoesNothingFails(t *testing.T) {
	d := mockdevice.Install(t, "mock", mockdevice.Options{Discard: true}).Device(0)
	for name, err := range results(t, d, `^[a-z]+/(tensor|nn)\.[A-Za-z]+/f32$`) {
		if err == nil {
			t.Errorf("%s passed", name)
		}
	}
}
