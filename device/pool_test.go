package device_test

import (
	"testing"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/expect"
)

func TestStreamsLeftFromABurstAreRetired(t *testing.T) {
	mock := install(t, "mock")
	d := mock.Device(0)
	unit, err := engine.Device(d).Find()
	expect.NoError(t, err)
	var burst []*engine.Stream
	for range 8 {
		burst = append(burst, stream(t, d))
	}
	small, large := block(t, burst[0], 64), block(t, burst[0], mib/2)
	for _, s := range burst {
		block(t, s, mib).Release()
		expect.NoError(t, s.Close())
	}
	open := mock.Unclosed()
	for sweeps, want := range []int{8, 1, 1} {
		unit.Sweep()
		expect.Equal(t, "MiB cached", d.Usage().Cached/mib, want)
		expect.Equal(t, "queues closed", open-mock.Unclosed(), min(sweeps, 1)*7)
		expect.NoError(t, stream(t, d).Close()) // one stays in use
	}
	unit.Sweep()
	unit.Sweep()
	expect.Equal(t, "bytes held at rest", mock.Held(), mib/2+64)

	// Blocks outlive their stream, and then have no cache to go back to.
	s := stream(t, d)
	expect.NoError(t, s.Copy(engine.Region{Block: large, Size: 64}, engine.Region{Block: small, Size: 64}))
	small.Release()
	large.Release()
	expect.NoError(t, s.Close())
	expect.Equal(t, "bytes held", mock.Held(), 0)
}
