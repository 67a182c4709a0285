package device_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
)

func streamWith(t *testing.T, d device.Device, opts device.StreamOptions) *engine.Stream {
	t.Helper()
	s, err := d.NewStream(opts)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, s.Close()) })
	return (*engine.Stream)(s)
}

func stream(t *testing.T, d device.Device) *engine.Stream {
	t.Helper()
	return streamWith(t, d, device.StreamOptions{})
}

func public(s *engine.Stream) *device.Stream { return (*device.Stream)(s) }

func region(t *testing.T, b *ints) engine.Region {
	t.Helper()
	r, err := (*engine.Buffer)(b).Retain()
	expect.NoError(t, err)
	t.Cleanup(r.Block.Release)
	return r
}

func idle(t *testing.T, d device.Device) bool {
	t.Helper()
	idle, err := d.Idle()
	expect.NoError(t, err)
	return idle
}

func TestWorkIsQueuedUntilSomethingWaits(t *testing.T) {
	for name, wait := range map[string]func(s *engine.Stream) error{
		"the stream": func(s *engine.Stream) error { return public(s).Sync() },
		"the device": func(s *engine.Stream) error { return public(s).Device().Sync() },
		"all":        func(*engine.Stream) error { return device.SyncAll() },
	} {
		t.Run(name, func(t *testing.T) {
			mock := install(t, "mock")
			d := mock.Device(0)
			s, r := stream(t, d), region(t, buffer(t, d, 1))
			done := mock.Count(mockdevice.Work)
			expect.NoError(t, errors.Join(s.Zero(r), s.Zero(r), s.Zero(r)))
			expect.Equal(t, "work done early", mock.Count(mockdevice.Work), done)
			expect.Elements(t, []bool{idle(t, d), idle(t, mock.Device(1)), idle(t, device.CPU)}, false, true, true)
			expect.NoError(t, wait(s))
			expect.Equal(t, "work done", mock.Count(mockdevice.Work), done+3)
			expect.Equal(t, "idle", idle(t, d), true)
		})
	}
}

func TestIdleFallsBackToWaiting(t *testing.T) {
	mock := mockdevice.Install(t, "mock", mockdevice.Options{Bare: true})
	d := mock.Device(0)
	expect.NoError(t, stream(t, d).Zero(region(t, buffer(t, d, 1))))
	expect.Equal(t, "idle", idle(t, d), true)
	expect.Equal(t, "work done", mock.Count(mockdevice.Work), mock.Count(mockdevice.Issue))
}

// The mock runs the streams in the order that they are waited for, so a missing
// wait shows in one of the two orders.
func TestStreamsSeeEachOthersWorkInOrder(t *testing.T) {
	d := install(t, "mock").Device(0)
	streams := []*engine.Stream{stream(t, d), stream(t, d), stream(t, d)} // the first is the home
	for choice := range 3 * 3 * 3 * 2 {
		writer, reader, rewriter := streams[choice%3], streams[choice/3%3], streams[choice/9%3]
		shared := engine.Region{Block: block(t, streams[0], 1), Size: 1}
		seen := engine.Region{Block: block(t, reader, 1), Size: 1}
		expect.NoError(t, errors.Join(writer.Upload(shared, []byte{1}), reader.Copy(seen, shared), rewriter.Upload(shared, []byte{2})))
		expect.NoError(t, []*engine.Stream{reader, rewriter}[choice/27].Sync())
		got := make([]byte, 2)
		expect.NoError(t, errors.Join(writer.Download(got[1:], shared), reader.Download(got[:1], seen)))
		expect.Elements(t, got, 1, 2)
		shared.Block.Release()
		seen.Block.Release()
	}
}

func TestABlockIsNotReusedWhileAnotherStreamReadsIt(t *testing.T) {
	mock := install(t, "mock")
	for _, other := range []device.Device{mock.Device(0), mock.Device(1)} {
		home, guest := stream(t, mock.Device(0)), stream(t, other)
		src, dst := engine.Region{Block: block(t, home, 1), Size: 1}, engine.Region{Block: block(t, guest, 1), Size: 1}
		expect.NoError(t, errors.Join(home.Upload(src, []byte{7}), guest.Copy(dst, src)))
		src.Block.Release()
		expect.NoError(t, errors.Join(home.Zero(engine.Region{Block: block(t, home, 1), Size: 1}), home.Sync()))
		got := make([]byte, 1)
		expect.NoError(t, guest.Download(got, dst))
		expect.Elements(t, got, 7)
	}
}

func TestAQueuedFailureReachesItsOwnerOnce(t *testing.T) {
	mock := install(t, "mock")
	d := mock.Device(0)
	s, bystander, r := stream(t, d), stream(t, d), region(t, buffer(t, d, 1))
	mock.Fail(mockdevice.Work, 0, errInjected)
	expect.NoError(t, s.Zero(r))
	expect.Error(t, d.Sync(), errInjected)
	expect.NoError(t, bystander.Sync())
	expect.Error(t, s.Sync(), errInjected, "mock:0")
	expect.NoError(t, s.Sync())

	mock.Fail(mockdevice.Issue, 0, errInjected)
	expect.Error(t, s.Zero(r), errInjected, "mock:0")
	mock.Fail(mockdevice.Open, 0, errInjected)
	_, err := mock.Device(1).NewStream(device.StreamOptions{})
	expect.Error(t, err, errInjected, "mock:1")
}

func TestLongTransfersGoInPiecesThatCanBeCancelled(t *testing.T) {
	onEach(t, func(t *testing.T, d device.Device) {
		cancel := make(chan struct{})
		s := streamWith(t, d, device.StreamOptions{Cancel: cancel})
		want := make([]byte, 17*mib+3)
		_, _ = rand.NewChaCha8([32]byte{}).Read(want[mib-1:]) // it never fails
		b, got := block(t, s, len(want)), make([]byte, len(want))
		defer b.Release()
		all := engine.Region{Block: b, Size: len(want)}
		expect.NoError(t, errors.Join(s.Upload(all, want),
			s.Copy(engine.Region{Block: b, Offset: 1, Size: all.Size - 1}, engine.Region{Block: b, Size: all.Size - 1}),
			s.Download(got, all)))
		expect.Equal(t, "moved up by a byte", bytes.Equal(got[1:], want[:len(want)-1]), true)
		expect.NoError(t, errors.Join(s.Zero(all), s.Download(got, all)))
		expect.Equal(t, "zeros", bytes.Count(got, []byte{0}), len(got))
		close(cancel)
		expect.Error(t, s.Upload(all, want), context.Canceled)
		expect.NoError(t, s.Close())
	})
}

func TestRegionsAreChecked(t *testing.T) {
	mock := install(t, "mock")
	s := stream(t, mock.Device(0))
	b := block(t, s, 64)
	for _, span := range [][2]int{{-1, 1}, {0, -1}, {1, 64}, {65, 0}, {1, math.MaxInt}} {
		r := engine.Region{Block: b, Offset: span[0], Size: span[1]}
		expect.Error(t, s.Zero(r), backend.ErrIndex)
		expect.Error(t, s.Copy(engine.Region{Block: b}, r), backend.ErrIndex)
	}
	expect.Error(t, s.Zero(engine.Region{}), device.ErrFreed)
	expect.Error(t, s.Zero(region(t, buffer(t, mock.Device(1), 1))), nil, "mock:0", "mock:1")
}
