package device_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
)

func TestShutdownReleasesEverythingAndCanBeRepeated(t *testing.T) {
	mock := install(t, "mock")
	expect.NoError(t, device.Shutdown())
	expect.Equal(t, "probes by Shutdown", mock.Count(mockdevice.Probe), 0)
	for range 2 {
		onGPU, onCPU := buffer(t, mock.Device(0), 1, 2), buffer(t, device.CPU, 3, 4)
		s := stream(t, mock.Device(0))
		expect.NoError(t, onGPU.CopyAsync(public(s), onCPU))
		expect.NoError(t, errors.Join(device.Shutdown(), device.Shutdown()))
		expect.Equal(t, "bytes held", mock.Held(), 0)
		expect.Equal(t, "devices and queues open", mock.Unclosed(), 0)
		expect.Error(t, onGPU.Read(make([]int32, 2)), device.ErrLost, "mock:0")
		expect.Error(t, onCPU.Copy(onGPU), device.ErrLost)
		expect.Error(t, buffer(t, mock.Device(0), 0, 0).Copy(onGPU), device.ErrLost)
		holds(t, onCPU, 3, 4)
	}
}

func TestShutdownWaitsForCopiesFromAPeer(t *testing.T) {
	mock := install(t, "mock")
	from, to := buffer(t, mock.Device(0), 1, 2), buffer(t, mock.Device(1), 0, 0)
	s := stream(t, mock.Device(1))
	expect.NoError(t, to.CopyAsync(public(s), from))
	expect.NoError(t, device.Shutdown()) // the mock objects if from is freed first
	expect.NoError(t, s.Sync())
}

func TestAThirdPartyThatClaimsToBeTheHostSurvivesShutdown(t *testing.T) {
	d := install(t, "mock", backend.Host).Device(0)
	b, s := buffer(t, d, 1), stream(t, d)
	expect.NoError(t, device.Shutdown())
	expect.Error(t, s.Zero(region(t, b)), device.ErrLost)
}

func TestShutdownWaitsForADeviceThatIsPreparing(t *testing.T) {
	done := make(chan error)
	mock := mockdevice.Install(t, "mock", mockdevice.Options{Decline: func(*backend.Instr) bool {
		go func() { done <- device.Shutdown() }()
		time.Sleep(20 * time.Millisecond) // the mock objects if it is closed by then
		return true
	}})
	stream(t, mock.Device(0)).Prepare(&backend.Instr{})
	expect.NoError(t, <-done)
}

func TestDirectMemoryNeverCrossesAShutdown(t *testing.T) {
	mock := install(t, "mock")
	d := mock.Device(0)
	s := streamWith(t, d, device.StreamOptions{Allocator: device.Direct})
	old, err := device.Direct.Alloc(d, 64)
	expect.NoError(t, errors.Join(err, device.Shutdown()))
	_, err = s.Alloc(64)
	expect.Error(t, err, device.ErrLost)
	device.Direct.Free(d, old) // the mock objects if the new device is given it
	expect.Equal(t, "bytes held", mock.Held(), 0)
}

func TestTheDefaultDoesNotPassOverADeviceThatIsShuttingDown(t *testing.T) {
	var both sync.WaitGroup
	// Preparing on the second device holds the shutdown up, once it has stopped the first.
	mock := mockdevice.Install(t, "mock", mockdevice.Options{Decline: func(*backend.Instr) bool {
		both.Go(func() { expect.Equal(t, "Shutdown", device.Shutdown(), nil) })
		time.Sleep(20 * time.Millisecond)
		both.Go(func() {
			d, err := device.Default()
			expect.Equal(t, "the default", fmt.Sprint(d, err), "mock:0 <nil>")
		})
		time.Sleep(20 * time.Millisecond)
		return true
	}})
	stream(t, mock.Device(1)).Prepare(&backend.Instr{})
	both.Wait()
}

func TestShutdownRacesWithWork(t *testing.T) {
	mock := install(t, "mock")
	devices := []device.Device{mock.Device(0), mock.Device(1), device.CPU}
	roundTrip := func(from, to device.Device) error {
		a, errA := device.NewBuffer[int32](from, 2, device.BufferOptions{})
		defer a.Free()
		b, errB := device.NewBuffer[int32](to, 2, device.BufferOptions{})
		defer b.Free()
		if err := errors.Join(errA, errB); err != nil {
			return err
		}
		got := make([]int32, 2)
		err := errors.Join(a.Write([]int32{5, 6}), b.Copy(a), b.Read(got))
		if err == nil {
			expect.Elements(t, got, 5, 6)
		}
		return err
	}
	var users sync.WaitGroup
	for user := range 6 {
		users.Go(func() {
			for i := range 300 {
				if err := roundTrip(devices[user%3], devices[i%3]); err != nil {
					expect.Error(t, err, device.ErrLost)
				}
				if user < 2 && i%10 == 0 {
					expect.Equal(t, "Shutdown", device.Shutdown(), nil)
				}
			}
		})
	}
	users.Wait()
	expect.NoError(t, roundTrip(devices[0], devices[1]))
}
