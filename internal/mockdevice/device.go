package mockdevice

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
)

// poisonByte fills new and freed memory. It reads as NaN in every floating dtype.
const poisonByte = 0xFF

type mock struct {
	owner  *Backend
	class  backend.Class
	cpu    backend.Device
	closed atomic.Bool
	queues atomic.Int32

	mu   sync.Mutex
	live map[*allocation]bool
	held int
}

// An allocation is the Handle of a mock's memory.
type allocation struct {
	device *mock
	host   backend.Memory // as the CPU backend is given it
	freed  atomic.Bool
	queued atomic.Int32 // the pieces of queued work that use it
}

func (a *allocation) poison() {
	data := a.host.Bytes()
	for done := copy(data, bytes.Repeat([]byte{poisonByte}, 64)); done < len(data); {
		done += copy(data[done:], data[:done])
	}
}

func (d *mock) Info() backend.Info {
	return backend.Info{Class: d.class, Platform: "mock", Product: "Mock GPU", Compute: dtype.F16, Features: []string{"f64"}}
}

func (d *mock) Alloc(size, align int, space backend.Space) (*backend.Memory, error) {
	d.owner.require(!d.closed.Load(), "Alloc on a closed device")
	d.owner.require(size > 0 && align > 0 && align&(align-1) == 0, "Alloc with a bad size or alignment")
	if err := d.owner.step(Alloc); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if size > d.owner.opts.Capacity-d.held {
		return nil, fmt.Errorf("%w: the mock has %d bytes", backend.ErrOutOfMemory, d.owner.opts.Capacity)
	}
	if space != backend.Local {
		align = os.Getpagesize()
	}
	data := make([]byte, size+align)
	first := unsafe.Pointer(&data[-uintptr(unsafe.Pointer(&data[0]))&uintptr(align-1)])
	a := &allocation{device: d, host: backend.Memory{Host: first, Address: uint64(uintptr(first)), Size: size}}
	a.poison()
	d.live[a] = true
	d.held += size
	d.owner.add(&d.owner.held, size)
	m := &backend.Memory{Address: a.host.Address, Size: size, Handle: a}
	if space != backend.Local {
		m.Host = first
	}
	return m, nil
}

func (d *mock) Free(m *backend.Memory) {
	d.owner.require(!d.closed.Load(), "Free on a closed device")
	d.mu.Lock()
	defer d.mu.Unlock()
	a, _ := m.Handle.(*allocation)
	if d.owner.require(d.live[a], "Free of memory that the device does not hold"); d.live[a] {
		d.release(a)
	}
}

func (d *mock) release(a *allocation) {
	d.owner.require(a.queued.Load() == 0, "memory was freed while queued work used it")
	a.freed.Store(true)
	a.poison()
	delete(d.live, a)
	d.held -= a.host.Size
	d.owner.add(&d.owner.held, -a.host.Size)
}

func (d *mock) Prepare(in *backend.Instr) (backend.Needs, bool) {
	opts := &d.owner.opts
	defer func() { d.owner.require(!d.closed.Load(), "Prepare on a closed device") }()
	if opts.Decline != nil && opts.Decline(in) {
		return backend.Needs{}, false
	}
	if opts.Discard {
		return backend.Needs{}, true
	}
	onHost, _ := translate(in)
	needs, ok := d.cpu.Prepare(onHost)
	if in.Op != backend.Map && in.Op != backend.Pack && in.Op != backend.Unpack {
		needs.Dense |= opts.Needs.Dense
		needs.Wide |= opts.Needs.Wide
		needs.Scratch = max(needs.Scratch, opts.Needs.Scratch)
	}
	return needs, ok
}

// translate returns a copy of an instruction for the CPU backend, and the memory that it uses.
func translate(in *backend.Instr) (onHost *backend.Instr, uses []*backend.Memory) {
	onHost = &backend.Instr{
		Params: in.Params, Scratch: in.Scratch, Cancel: in.Cancel,
		In: slices.Clone(in.In), Out: slices.Clone(in.Out), Scalars: slices.Clone(in.Scalars),
	}
	move := func(m **backend.Memory) {
		if *m != nil {
			uses = append(uses, *m)
			*m = host(*m)
		}
	}
	move(&onHost.Scratch)
	for _, operands := range [][]backend.Operand{onHost.In, onHost.Out} {
		for i := range operands {
			move(&operands[i].Mem)
		}
	}
	return onHost, uses
}

func host(m *backend.Memory) *backend.Memory {
	if a, ok := m.Handle.(*allocation); ok {
		return &a.host
	}
	return m
}

func (d *mock) NewQueue() (backend.Queue, error) {
	d.owner.require(!d.closed.Load(), "NewQueue on a closed device")
	if err := d.owner.step(Open); err != nil {
		return nil, err
	}
	cpu, err := d.cpu.NewQueue()
	if err != nil {
		return nil, err
	}
	d.queues.Add(1)
	d.owner.add(&d.owner.open, 1)
	q := &queue{device: d, cpu: cpu}
	if d.owner.opts.Bare {
		return struct{ backend.Queue }{q}, nil
	}
	return q, nil
}

func (d *mock) Close() error {
	d.owner.require(!d.closed.Swap(true), "a device was closed twice")
	d.owner.require(d.queues.Load() == 0, "a device was closed before its queues")
	d.mu.Lock()
	defer d.mu.Unlock()
	for a := range d.live {
		d.release(a)
	}
	d.owner.add(&d.owner.open, -1)
	return d.cpu.Close()
}

func (d *mock) MemoryInfo() (free, total int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.owner.opts.Capacity - d.held, d.owner.opts.Capacity, nil
}

func (d *mock) Verify() error { return d.owner.step(Verify) }

func (d *mock) PackedSize(w *backend.Operand) (int, bool) {
	d.owner.require(!d.closed.Load(), "PackedSize on a closed device")
	if packer, ok := d.cpu.(backend.Packer); ok {
		return packer.PackedSize(w)
	}
	return 0, false
}
