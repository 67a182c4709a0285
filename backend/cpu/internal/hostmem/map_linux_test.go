package hostmem

import (
	"math/rand/v2"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestBlocksStayApartAndRegionsGoBack(t *testing.T) {
	type block struct {
		data []byte
		mark byte
		free func()
	}
	const probe = 61 << 10 // marks are this far apart, and in the last byte
	random := rand.New(rand.NewPCG(1, 2))
	var live []block
	drop := func(i int) {
		b := live[i]
		for at := len(b.data) - 1; at >= 0; at -= probe {
			if b.data[at] != b.mark {
				t.Fatalf("byte %d of a block of %d changed from %d to %d", at, len(b.data), b.mark, b.data[at])
			}
		}
		b.free()
		live = append(live[:i], live[i+1:]...)
	}
	for round := range 120 {
		size := 1 + random.IntN(64<<10<<random.IntN(10))
		data, free, err := Map(size)
		if err != nil || len(data) != size || uintptr(unsafe.Pointer(&data[0]))%uintptr(os.Getpagesize()) != 0 {
			t.Fatalf("asked for %d bytes, got %d at %p, %v", size, len(data), data, err)
		}
		for at := size - 1; at >= 0; at -= probe {
			data[at] = byte(1 + round)
		}
		if live = append(live, block{data, byte(1 + round), free}); len(live) > 40 {
			drop(random.IntN(len(live)))
		}
	}
	for len(live) > 0 {
		drop(random.IntN(len(live)))
	}
	if len(shared.regions) != 0 {
		t.Errorf("%d regions are still mapped", len(shared.regions))
	}
}

func TestPopulateGetsPagesAndKeepsWhatTheyHold(t *testing.T) {
	data, free, err := Map(regionSize)
	if err != nil {
		t.Fatal(err)
	}
	defer free()
	resident := func(at int) bool {
		var flags byte
		_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&data[at])), 1, uintptr(unsafe.Pointer(&flags)))
		return errno == 0 && flags&1 != 0
	}
	if data[0] = 7; unix.Madvise(data[:1], unix.MADV_POPULATE_WRITE) != nil {
		t.Skip("it needs Linux 5.14")
	}
	cancelled := make(chan struct{})
	close(cancelled)
	if !Populate(data[:2*HugePage], nil) || Populate(data, cancelled) {
		t.Error("Populate did not report whether it was cancelled")
	}
	if last, later := resident(2*HugePage-os.Getpagesize()), resident(8*HugePage); data[0] != 7 || !last || later {
		t.Errorf("the first byte is %d, and residence is %v within and %v beyond", data[0], last, later)
	}
}
