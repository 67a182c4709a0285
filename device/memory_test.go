package device_test

import (
	"errors"
	"math"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
)

const mib = 1 << 20

func block(t *testing.T, s *engine.Stream, size int) *engine.Block {
	t.Helper()
	b, err := s.Alloc(size)
	expect.NoError(t, err)
	return b
}

func TestUsageFollowsBlocks(t *testing.T) {
	onEach(t, func(t *testing.T, d device.Device) {
		expect.NoError(t, d.Trim(0))
		d.ResetPeak()
		s := stream(t, d)
		a, b := block(t, s, mib), block(t, s, 4*mib)
		expect.Equal(t, "both live", d.Usage(), device.Usage{Live: 5 * mib, Peak: 5 * mib})
		a.Retain()
		a.Release()
		b.Release()
		expect.Equal(t, "one released", d.Usage(), device.Usage{Live: mib, Cached: 4 * mib, Peak: 5 * mib})
		a.Release()
		expect.NoError(t, d.Trim(2*mib))
		expect.Equal(t, "trimmed", d.Usage(), device.Usage{Cached: mib, Peak: 5 * mib})
		d.ResetPeak()
		expect.NoError(t, d.Trim(-1))
		expect.Equal(t, "emptied", d.Usage(), device.Usage{Peak: mib})
	})
}

func TestBlocksWasteLittleAndAreReused(t *testing.T) {
	mock := install(t, "mock")
	s := stream(t, mock.Device(0))
	for size := 0; size < 4*mib; size += size/7 + 1 {
		expect.NoError(t, mock.Device(0).Trim(0))
		first := block(t, s, size)
		if got := first.Memory().Size; got < size || got > size+max(size/8, 64) {
			t.Errorf("%d bytes took %d", size, got)
		}
		first.Release()
		before := mock.Count(mockdevice.Alloc)
		block(t, s, size).Release()
		expect.Equal(t, "driver calls", mock.Count(mockdevice.Alloc), before)
	}
}

func TestEverChangingSizesDoNotFillTheCache(t *testing.T) {
	d := install(t, "mock").Device(0)
	s := stream(t, d)
	const largest = 16 * mib
	for size := mib; size <= largest; size += size / 8 {
		block(t, s, size).Release()
	}
	if peak := d.Usage().Peak; peak > 2*largest+64*mib {
		t.Errorf("one block at a time, of at most 16 MiB, came to %d MiB", peak/mib)
	}
}

func TestRunningOutTrimsTheCachesFirst(t *testing.T) {
	onEach(t, func(t *testing.T, d device.Device) {
		previous, err := d.SetBudget(8*mib + 1000)
		expect.NoError(t, err)
		defer d.SetBudget(previous) //nolint:errcheck // it has just worked
		s, other := stream(t, d), stream(t, d)
		block(t, other, 6*mib).Release()
		whole := block(t, s, 8*mib+1000) // fits only unrounded, and with the other cache emptied
		_, err = s.Alloc(1)
		expect.Error(t, err, device.ErrOutOfMemory, d.String(), "budget")
		whole.Release()
		holds(t, buffer(t, d, 1, 2), 1, 2)
	})
}

func TestRunningOutWaitsForWorkThatHoldsMemory(t *testing.T) {
	d := mockdevice.Install(t, "mock", mockdevice.Options{Capacity: mib}).Device(0)
	guest, b := stream(t, d), allocate(t, d, mib/4, device.BufferOptions{})
	expect.NoError(t, b.CopyAsync(public(guest), allocate(t, device.CPU, mib/4, device.BufferOptions{})))
	b.Free()
	block(t, stream(t, d), mib).Release()
}

func TestAbsurdSizesAreErrors(t *testing.T) {
	onEach(t, func(t *testing.T, d device.Device) {
		s := stream(t, d)
		for _, size := range []int{1 << 46, 1 << 60, 1<<60 + 1, math.MaxInt} {
			_, err := s.Alloc(size)
			expect.Error(t, err, device.ErrOutOfMemory, d.String())
		}
		_, err := s.Alloc(-1)
		expect.Error(t, err, nil, "negative")
		_, err = d.SetBudget(-1)
		expect.Error(t, err, nil, "negative")
		expect.Equal(t, "live bytes", d.Usage().Live, 0)
	})
}

func TestTheCPUFailsCleanlyWithNoBudget(t *testing.T) {
	previous, err := device.CPU.SetBudget(math.MaxInt)
	expect.NoError(t, err)
	defer device.CPU.SetBudget(previous) //nolint:errcheck // it has just worked
	free, total, err := device.CPU.Memory()
	if err != nil || previous != total || free <= 0 || free > total {
		t.Errorf("the budget was %d, with %d of %d bytes free (%v)", previous, free, total, err)
	}
	_, err = stream(t, device.CPU).Alloc(1 << 58)
	expect.Error(t, err, device.ErrOutOfMemory)
}

func TestMemoryFiguresAreOptional(t *testing.T) {
	d := mockdevice.Install(t, "cuda", mockdevice.Options{Capacity: mib}).Device(0)
	buffer(t, d, 1, 2)
	free, total, err := d.Memory()
	expect.NoError(t, err)
	expect.Elements(t, []int{free, total}, mib-8, mib)
	_, _, err = mockdevice.Install(t, "mock", mockdevice.Options{Bare: true}).Device(0).Memory()
	expect.Error(t, err, errors.ErrUnsupported, "mock:0")
}

func TestUnreachableBlocksAreReclaimed(t *testing.T) {
	mock := install(t, "mock")
	s := stream(t, mock.Device(0))
	expect.NoError(t, s.Zero(engine.Region{Block: block(t, s, 100), Size: 100}))
	expect.AfterCollection(t, "the block is freed", func() bool { return mock.Held() == 0 })
}

func TestWrappedMemoryIsReleasedOnce(t *testing.T) {
	releases := 0
	b, err := engine.Wrap([]byte{1, 2, 3}, "", func() { releases++ })
	expect.NoError(t, err)
	b.Retain()
	b.Release()
	data, err := engine.Region{Block: b, Offset: 1, Size: 2}.Host()
	expect.NoError(t, err)
	expect.Elements(t, data, 2, 3)
	expect.Equal(t, "releases while in use", releases, 0)
	b.Release()
	expect.Equal(t, "releases", releases, 1)
	expect.Error(t, engine.Region{Block: b}.Check(), device.ErrFreed)
}

// stingy hands out one byte, whatever is asked for.
type stingy struct{ device.Allocator }

func (a stingy) Alloc(d device.Device, _ int) (*backend.Memory, error) {
	return a.Allocator.Alloc(d, 1)
}

func TestAnAllocatorsShortBlockIsRefusedAndReturned(t *testing.T) {
	mock := install(t, "mock")
	s := streamWith(t, mock.Device(0), device.StreamOptions{Allocator: stingy{device.Direct}})
	_, err := s.Alloc(100)
	expect.Error(t, err, nil, "less than the 100 bytes")
	expect.NoError(t, s.Close())
	expect.Equal(t, "bytes held", mock.Held(), 0)
}
