package device_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
)

type ints = device.Buffer[int32]

func allocate(t *testing.T, d device.Device, n int, opts device.BufferOptions) *ints {
	t.Helper()
	b, err := device.NewBuffer[int32](d, n, opts)
	expect.NoError(t, err)
	t.Cleanup(b.Free)
	return b
}

func buffer(t *testing.T, d device.Device, values ...int32) *ints {
	t.Helper()
	b := allocate(t, d, len(values), device.BufferOptions{Dirty: true})
	expect.NoError(t, b.Write(values))
	return b
}

func contents(t *testing.T, b *ints) []int32 {
	t.Helper()
	values := make([]int32, b.Len())
	expect.NoError(t, b.Read(values))
	return values
}

func holds(t *testing.T, b *ints, want ...int32) {
	t.Helper()
	expect.Elements(t, contents(t, b), want...)
}

func part(t *testing.T, b *ints, lo, hi int) *ints {
	t.Helper()
	slice, err := b.Slice(lo, hi)
	expect.NoError(t, err)
	return slice
}

func TestASliceOfASliceCountsFromItsParent(t *testing.T) {
	holds(t, part(t, part(t, buffer(t, device.CPU, 1, 2, 3, 4, 5), 1, 5), 2, 4), 4, 5)
}

func TestBuffersStartAsZerosAndCanBeCleared(t *testing.T) {
	onEach(t, func(t *testing.T, d device.Device) {
		b := allocate(t, d, 4, device.BufferOptions{})
		holds(t, b, 0, 0, 0, 0)
		expect.Equal(t, "device", b.Device(), d)
		expect.NoError(t, errors.Join(b.Write([]int32{1, 2, 3, 4}), part(t, b, 1, 3).Zero()))
		holds(t, b, 1, 0, 0, 4)

		empty := allocate(t, d, 0, device.BufferOptions{})
		expect.NoError(t, errors.Join(empty.Zero(), empty.Write(nil), empty.Read(nil), empty.Copy(part(t, b, 4, 4))))
	})
}

func TestBuffersAreAligned(t *testing.T) {
	page := os.Getpagesize()
	onEach(t, func(t *testing.T, d device.Device) {
		for opts, want := range map[device.BufferOptions]int{
			{}: 64, {Align: 4}: 64, {Align: 512}: 512, {Align: page}: page, {Space: device.Pinned}: page, {Space: device.Unified}: page,
		} {
			for _, n := range []int{1, 17, 5000, 300_000} {
				b := allocate(t, d, n, opts)
				address, err := b.Address()
				if err != nil || address == 0 || address%uint64(want) != 0 {
					t.Errorf("%d elements with %+v are at %#x (%v)", n, opts, address, err)
				}
				end, _ := part(t, b, n, n).Address()
				expect.Equal(t, "a slice's distance", end-address, uint64(4*n))
			}
		}
	})
}

func TestTheHostAddressesPinnedAndUnifiedMemory(t *testing.T) {
	onEach(t, func(t *testing.T, d device.Device) {
		for _, space := range []device.Space{device.Pinned, device.Unified} {
			b := allocate(t, d, 2, device.BufferOptions{Space: space})
			expect.NoError(t, b.CopyAsync(public(stream(t, d)), buffer(t, d, 7, 8)))
			values, err := b.Host()
			expect.NoError(t, err)
			expect.Elements(t, values, 7, 8)
			expect.Equal(t, "offset in the page", uintptr(unsafe.Pointer(&values[0]))%uintptr(os.Getpagesize()), 0)
			values[1] = 9
			holds(t, b, 7, 9)
		}
		if _, err := buffer(t, d, 1).Host(); d == device.CPU {
			expect.NoError(t, err)
		} else {
			expect.Error(t, err, errors.ErrUnsupported, d.String())
		}
	})
}

func TestBadBuffersAreErrors(t *testing.T) {
	onEach(t, func(t *testing.T, d device.Device) {
		for _, c := range []struct {
			n    int
			opts device.BufferOptions
			want string
		}{
			{-1, device.BufferOptions{}, "negative"},
			{math.MaxInt, device.BufferOptions{}, "out of memory"},
			{math.MaxInt / 4, device.BufferOptions{}, "out of memory"},
			{1 << 45, device.BufferOptions{}, "out of memory"},
			{1, device.BufferOptions{Align: 48}, "alignment 48"},
			{1, device.BufferOptions{Align: -64}, "alignment -64"},
			{1, device.BufferOptions{Align: 1 << 30}, "page size"},
			{1, device.BufferOptions{Space: 9}, "space 9"},
		} {
			_, err := device.NewBuffer[int32](d, c.n, c.opts)
			expect.Error(t, err, nil, c.want)
		}
		b := buffer(t, d, 1, 2, 3)
		for _, bounds := range [][2]int{{-1, 1}, {2, 1}, {0, 4}} {
			_, err := b.Slice(bounds[0], bounds[1])
			expect.Error(t, err, backend.ErrIndex, "3 elements")
		}
		for _, err := range []error{b.Write(nil), b.Read(make([]int32, 4)), b.Copy(part(t, b, 0, 2)), part(t, b, 0, 0).Copy(b)} {
			expect.Error(t, err, backend.ErrIndex)
		}
		expect.Error(t, b.CopyAsync(nil, b), nil, "stream")
		holds(t, b, 1, 2, 3)
	})
}

func TestFreedAndMissingBuffersAreErrors(t *testing.T) {
	onEach(t, func(t *testing.T, d device.Device) {
		live, freed := buffer(t, d, 1), buffer(t, d, 1, 2)
		slice := part(t, freed, 0, 1)
		freed.Free()
		for _, b := range []*ints{freed, slice, new(ints), nil} {
			b.Free()
			_, host := b.Host()
			_, address := b.Address()
			for _, err := range []error{b.Read(nil), b.Write(nil), b.Zero(), b.Copy(live), live.Copy(b), b.Resize(1), host, address} {
				expect.Error(t, err, device.ErrFreed)
			}
		}
	})
}

func TestResizingKeepsTheContents(t *testing.T) {
	onEach(t, func(t *testing.T, d device.Device) {
		b := allocate(t, d, 2, device.BufferOptions{})
		old := part(t, b, 0, 1)
		expect.NoError(t, errors.Join(b.Write([]int32{1, 2}), b.Resize(4)))
		holds(t, b, 1, 2, 0, 0)
		expect.Error(t, old.Zero(), device.ErrFreed)
		expect.Error(t, b.Resize(1<<45), device.ErrOutOfMemory)
		expect.Error(t, b.Resize(-1), nil, "negative")
		expect.NoError(t, b.Resize(1))
		holds(t, b, 1)

		dirty := buffer(t, d, 5)
		expect.NoError(t, dirty.Resize(3))
		holds(t, part(t, dirty, 0, 1), 5)
	})
}

func TestCopiesWorkBetweenAnyTwoDevices(t *testing.T) {
	peers := install(t, "cuda")
	staged := mockdevice.Install(t, "vulkan", mockdevice.Options{Bare: true})
	for _, from := range device.List() {
		for _, to := range device.List() {
			t.Run(fmt.Sprint(from, " to ", to), func(t *testing.T) {
				dst := buffer(t, to, 0, 0, 0, 0, 0)
				expect.NoError(t, part(t, dst, 2, 4).Copy(part(t, buffer(t, from, 1, 2, 3, 4), 1, 3)))
				holds(t, dst, 0, 0, 2, 3, 0)
			})
		}
	}
	expect.Equal(t, "direct copies", peers.Count(mockdevice.PeerCopy), 2)

	large := make([]int32, 2<<20+3) // more than is staged at a time
	for i := range large {
		large[i] = int32(i)
	}
	dst := allocate(t, staged.Device(1), len(large), device.BufferOptions{Dirty: true})
	expect.NoError(t, dst.Copy(buffer(t, staged.Device(0), large...)))
	if !slices.Equal(contents(t, dst), large) {
		t.Error("a long staged copy changed the data")
	}
}

func TestOverlappingCopiesMoveTheOldValues(t *testing.T) {
	onEach(t, func(t *testing.T, d device.Device) {
		b := buffer(t, d, 1, 2, 3, 4)
		expect.NoError(t, part(t, b, 1, 4).Copy(part(t, b, 0, 3)))
		holds(t, b, 1, 1, 2, 3)
		expect.NoError(t, part(t, b, 0, 3).Copy(part(t, b, 1, 4)))
		holds(t, b, 1, 2, 3, 3)
	})
}
