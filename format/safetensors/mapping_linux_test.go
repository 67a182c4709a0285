package safetensors

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// mapped returns the resident bytes of a file's mapping, and whether there is one.
func mapped(name string) (resident int, ok bool) {
	_, mapping, ok := strings.Cut(string(expect.Must(os.ReadFile("/proc/self/smaps"))), name+"\n")
	if _, rest, found := strings.Cut(mapping, "Rss:"); found {
		expect.Must(fmt.Sscan(rest, &resident))
	}
	return resident << 10, ok
}

// sparse writes a file with a small tensor, and a big one that takes no disk.
func sparse(t *testing.T, big int) string {
	header := fmt.Sprintf(`{"small":{"dtype":"F32","shape":[2],"data_offsets":[0,8]},"big":{"dtype":"U8","shape":[%d],"data_offsets":[8,%d]}}`, big, 8+big)
	start := encode(fmt.Sprintf("%-256s", header), dtype.AsBytes([]float32{1.5, -2})...)
	name := writeFile(t, temporary(t), start)
	expect.NoError(t, os.Truncate(name, int64(len(start)+big)))
	return name
}

func TestFileLargerThanMemoryOpens(t *testing.T) {
	var system syscall.Sysinfo_t
	expect.NoError(t, syscall.Sysinfo(&system))
	name := sparse(t, 2*int(system.Totalram)*int(system.Unit))
	s := cpuScope(t)
	wantValues(t, s, open(t, name, Options{}).Tensor(s, "small"), 1.5, -2)
	if resident, ok := mapped(name); !ok || resident > 50<<20 {
		t.Errorf("mapped: %v, with %d bytes resident", ok, resident)
	}
	expect.Error(t, open(t, name, Options{NoMap: true}).Tensor(s, "big").Err(), nil, "out of memory")
}

func TestFreedTensorsGiveBackPagesAndTheLastOneTheMapping(t *testing.T) {
	const size = 16 << 20
	name := sparse(t, size)
	f, s := open(t, name, Options{}), cpuScope(t)
	small, big := f.Tensor(s, "small"), f.Tensor(s, "big")
	expect.NoError(t, f.Close())
	expect.Must(tensor.Read[uint8](s, big))
	if resident, _ := mapped(name); resident < size {
		t.Fatalf("%d bytes are resident after reading %d", resident, size)
	}
	tensor.Free(big)
	if resident, _ := mapped(name); resident > size/4 {
		t.Errorf("%d bytes are resident after Free", resident)
	}
	wantValues(t, s, small, 1.5, -2)
	tensor.Free(small)
	if _, ok := mapped(name); ok {
		t.Error("the mapping outlived the file and its tensors")
	}
}
