package gpu

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/backend"
)

// device is a backend.Device, a MemoryReporter, a Packer, a Tuner and a Verifier.
type device struct {
	Driver
	tuning tuning

	builtIn [numKernels]slot
	// mu guards the map, but not its slots.
	mu    sync.Mutex
	users map[userKernel]*slot

	// recordings has each *recording that is not freed as a key.
	recordings sync.Map
}

// A slot holds a kernel from its first use. A driver can take seconds to
// compile one, and meanwhile only the goroutines that need that one wait.
type slot struct {
	mu      sync.Mutex
	program atomic.Value
}

// get returns the kernel, calling build until that has succeeded once.
func (s *slot) get(build func() (Program, error)) (Program, error) {
	if program := s.program.Load(); program != nil {
		return program, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if program := s.program.Load(); program != nil {
		return program, nil
	}
	program, err := build()
	if err == nil {
		s.program.Store(program)
	}
	return program, err
}

type userKernel struct {
	kernel *backend.Kernel
	block  [3]int
}

// New returns the device that d drives. It does not open it.
func New(d Driver) backend.Device {
	made := &device{Driver: d, users: map[userKernel]*slot{}}
	made.findTuned()
	return made
}

// Kernels returns the names of the portable kernels.
func Kernels() []string {
	names := portableKernels
	return names[:]
}

// Prepare lowers the instruction without launching anything, to learn how much scratch
// memory it takes, and to check any tuned kernel that it would be the first to use.
func (d *device) Prepare(in *backend.Instr) (backend.Needs, bool) {
	if !supported(in) {
		return backend.Needs{}, false
	}
	l := lowering{device: d}
	if in.Op != backend.Map {
		l.lower(in) // Run reports any error
	}
	return backend.Needs{Scratch: l.used}, true
}

// load returns a built-in kernel, loading it on its first use.
func (d *device) load(k kernel) (Program, error) {
	program, err := d.builtIn[k].get(func() (Program, error) {
		if k >= firstTuned {
			return d.Driver.(Tuner).LoadTuned(k.tuned())
		}
		return d.Load(k.String())
	})
	if err != nil {
		return nil, fmt.Errorf("loading the kernel %v: %w", k, err)
	}
	return program, nil
}

// compile returns a user's kernel, compiling it on its first use.
func (d *device) compile(l *backend.Launch) (Program, error) {
	key := userKernel{l.Kernel, l.Block}
	d.mu.Lock()
	s := d.users[key]
	if s == nil {
		s = new(slot)
		d.users[key] = s
	}
	d.mu.Unlock()
	return s.get(func() (Program, error) { return d.Compile(l.Kernel, l.Block) })
}
