// Package mockdevice is a backend for tests, which behaves as awkwardly as the
// contract lets a GPU behave. Its work is put off until somebody waits for it,
// the host cannot address its memory, new and freed memory is poisoned, and it
// fails on demand. A call that breaks the contract fails the test.
//
// Instructions are executed by the CPU backend. The package imports backend,
// device and dtype, and only tests import it.
package mockdevice

import (
	"fmt"
	"sync"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
)

// Options configures a Backend. The zero value is two discrete devices of 1 GiB
// with every optional interface.
type Options struct {
	// Classes has the class of each device.
	Classes []backend.Class
	// Capacity is the bytes of each device.
	Capacity int
	// Bare leaves out every optional interface.
	Bare bool
	// Decline picks instructions that the devices cannot run.
	Decline func(in *backend.Instr) bool
	// Needs is asked of every instruction but Map, Pack and Unpack, beside what the CPU needs.
	Needs backend.Needs
	// Discard drops instructions instead of queueing them, so that they cost
	// neither time nor heap.
	Discard bool
}

// Fused is an Options.Decline that leaves only what a backend must run.
func Fused(in *backend.Instr) bool {
	if in.Op == backend.FFT {
		n := in.In[0].Shape[in.In[0].Rank-2]
		return n&(n-1) != 0 || in.Scale != 1
	}
	return in.Op.Fused() && in.Op != backend.Pack && in.Op != backend.Unpack
}

// Step is something that a Backend counts, and can be made to fail.
type Step int

// The steps.
const (
	Probe    Step = iota // finding the devices
	Verify               // a device checking itself
	Open                 // opening a queue
	Alloc                // allocating memory
	Issue                // giving work to a queue
	Work                 // doing queued work
	PeerCopy             // queueing a copy from another device
	steps
)

// Backend is a registered mock.
type Backend struct {
	t    testing.TB
	kind string
	opts Options

	mu       sync.Mutex
	counts   [steps]int
	failures [steps]failure
	held     int
	open     int
}

type failure struct {
	from int
	err  error
}

// Install registers a mock under a kind until the test ends. It shuts every
// device down, before and after, so the test must not be parallel.
func Install(t testing.TB, kind string, opts Options) *Backend {
	t.Helper()
	if opts.Classes == nil {
		opts.Classes = []backend.Class{backend.Discrete, backend.Discrete}
	}
	if opts.Capacity == 0 {
		opts.Capacity = 1 << 30
	}
	b := &Backend{t: t, kind: kind, opts: opts}
	replace := func(probe backend.Probe) {
		backend.Register(kind, probe)
		if err := device.Shutdown(); err != nil {
			t.Errorf("shutting down: %v", err)
		}
	}
	previous := backend.Lookup(kind)
	replace(b.probe)
	t.Cleanup(func() { replace(previous) })
	return b
}

func (b *Backend) probe() ([]backend.Device, error) {
	if err := b.step(Probe); err != nil {
		return nil, err
	}
	var devices []backend.Device
	for _, class := range b.opts.Classes {
		cpus, err := backend.Lookup("cpu")()
		if err != nil {
			return nil, err
		}
		b.add(&b.open, 1)
		var d backend.Device = &mock{owner: b, class: class, cpu: cpus[0], live: map[*allocation]bool{}}
		if b.opts.Bare {
			d = struct{ backend.Device }{d}
		}
		devices = append(devices, d)
	}
	return devices, nil
}

// Device returns the name of device i.
func (b *Backend) Device(i int) device.Device {
	d, err := device.Parse(fmt.Sprintf("%s:%d", b.kind, i))
	if err != nil {
		b.t.Error(err)
	}
	return d
}

// Fail lets a step succeed so many more times, and then makes it give err until Heal.
func (b *Backend) Fail(step Step, after int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failures[step] = failure{b.counts[step] + after, err}
}

// Heal undoes every Fail.
func (b *Backend) Heal() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.failures[:])
}

// Count returns how often a step has been attempted.
func (b *Backend) Count(step Step) int { return b.add(&b.counts[step], 0) }

// Held returns the bytes that the devices have handed out and not had back.
func (b *Backend) Held() int { return b.add(&b.held, 0) }

// Unclosed returns how many devices and queues have been opened and not closed.
func (b *Backend) Unclosed() int { return b.add(&b.open, 0) }

func (b *Backend) add(counter *int, n int) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	*counter += n
	return *counter
}

func (b *Backend) step(step Step) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.counts[step]++
	if f := b.failures[step]; b.counts[step] > f.from {
		return f.err
	}
	return nil
}

// require fails the test if the caller has broken a rule of the contract.
func (b *Backend) require(kept bool, broken string) {
	if !kept {
		b.t.Errorf("mockdevice: %s", broken)
	}
}
