package cuda

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
)

// The other tests show that the kernels make none of these mistakes only if the stand-in would notice.
func TestStandInNoticesAKernelsMistakes(t *testing.T) {
	source := string(must(os.ReadFile("testdata/mirror.ptx"))(t))
	mirror := func(t *testing.T, from, to string) (*device.Buffer[float32], error) {
		needStandIn(t)
		b := newBuffer(t, cuda0, device.Local, ramp(64, 0, 1))
		return b, launch(t, &device.Kernel{Name: "mirror", PTX: strings.Replace(source, from, to, 1)}, over(64), b)
	}
	t.Run("none", func(t *testing.T) {
		b, err := mirror(t, "", "")
		expect.NoError(t, err)
		wantValues(t, read(t, b), ramp(64, 63, -1))
	})
	t.Run("no wait for a copy", func(t *testing.T) {
		b, err := mirror(t, "wait_group 0", "wait_group 1")
		if expect.NoError(t, err); !math.IsNaN(float64(read(t, b)[0])) {
			t.Error("the copy arrived")
		}
	})
	for name, edit := range map[string][2]string{
		"no barrier":                {"bar.sync 0;", ""},
		"a barrier for some lanes":  {"ret;", "@%first ret; bar.sync 0;"},
		"no barrier before a write": {"ret;", "mad.lo.u32 %own, %thread, 4, %start; st.shared.f32 [%own], %value;"},
		"past shared memory":        {"[%other]", "[%other+4]"},
		"past an allocation":        {"[%at], %value", "[%at+4096], %value"},
		"misaligned":                {"[%at], %value", "[%at+2], %value"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := mirror(t, edit[0], edit[1])
			expect.Error(t, err, backend.ErrLost)
		})
	}
}
