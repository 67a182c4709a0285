package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cuda/internal/cu"
	"github.com/weft/weft/backend/internal/ffi"
	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/backend/internal/gpu/ptx"
)

// logSize is how much of the compiler's log an error keeps.
const logSize = 8 << 10

// A function is the gpu.Program of this backend.
type function struct {
	handle uintptr
	// threads and shared are the size of a built-in kernel's block, and of its dynamic shared memory.
	threads, shared int
	// What follows is read for users' kernels only.
	maxThreads int
	// params is where each parameter lies, or nil if the driver cannot say.
	params []span
}

// A span is some bytes of a kernel's parameter block.
type span struct{ start, size int }

func (d *driver) Load(name string) (gpu.Program, error) { return d.load(name, gpu.Threads, 0) }

func (d *driver) Suits(k *gpu.Tuned) bool {
	has := map[string]bool{"cublaslt": true, "mma": d.capability >= tensorCoreCapability, "wgmma": d.capability == 90}
	return has[k.Needs] && k.Shared <= d.maxShared
}

func (d *driver) LoadTuned(k *gpu.Tuned) (gpu.Program, error) {
	if k.Needs == "cublaslt" {
		return d.library.open()
	}
	return d.load(k.Name, k.Threads, k.Shared)
}

func (d *driver) load(name string, threads, shared int) (gpu.Program, error) {
	code, err := ptx.Code(name)
	if err != nil {
		return nil, err
	}
	f, err := d.compile(string(code), gpu.EntryPrefix+ptx.Stem(name))
	if errors.Is(err, cu.UnsupportedPTXVersion) {
		err = fmt.Errorf("%w: %w", cu.TooOld(d.version), err)
	}
	if err != nil {
		return nil, err
	}
	if f.threads, f.shared = threads, shared; shared > 0 {
		err = d.inContext(func() error { return cu.FuncSetAttribute.Call(f.handle, cu.FuncMaxSharedMemory, uintptr(shared)) })
	}
	return f, err
}

func (d *driver) Compile(k *backend.Kernel, block [3]int) (gpu.Program, error) {
	f, err := d.userFunction(k)
	if err == nil && (exceeds(block, d.maxBlock) || block[0]*block[1]*block[2] > f.maxThreads) {
		err = fmt.Errorf("a block of %v threads is too large: the limits are %v, and %d in all", block, d.maxBlock, f.maxThreads)
	}
	return f, aboutKernel(k, err)
}

func aboutKernel(k *backend.Kernel, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("kernel %q: %w", k.Name, err)
}

func exceeds(size, limit [3]int) bool {
	return size[0] > limit[0] || size[1] > limit[1] || size[2] > limit[2]
}

// userFunction compiles a user's kernel once, for every size of block.
func (d *driver) userFunction(k *backend.Kernel) (*function, error) {
	d.mu.Lock()
	f := d.kernels[k]
	d.mu.Unlock()
	if f != nil {
		return f, nil
	}
	if k.PTX == "" {
		return nil, fmt.Errorf("it has no PTX: %w", errors.ErrUnsupported)
	}
	f, err := d.compile(strings.TrimPrefix(k.PTX, "\ufeff"), k.Name)
	if errors.Is(err, cu.UnsupportedPTXVersion) {
		return nil, fmt.Errorf("its PTX is too new for this driver, which is for CUDA %v: %w", d.version, err)
	}
	if err == nil {
		err = d.inContext(f.describe)
	}
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.kernels[k] = f
	return f, nil
}

// compile has the driver compile PTX, and returns one of its entry points.
func (d *driver) compile(code, entry string) (*function, error) {
	var module uintptr
	f := new(function)
	err := d.inContext(func() (err error) {
		if module, err = loadModule(code); err != nil {
			return err
		}
		err = cu.ModuleGetFunction.Call(uintptr(unsafe.Pointer(&f.handle)), module, uintptr(unsafe.Pointer(ffi.CString(entry))))
		if err != nil {
			_ = cu.ModuleUnload.Call(module) // the first error is the cause
		}
		if errors.Is(err, cu.NotFound) {
			return fmt.Errorf(`the PTX has no entry point %q (in CUDA C++, declare it extern "C"): %w`, entry, err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.modules = append(d.modules, module)
	return f, nil
}

func loadModule(code string) (module uintptr, err error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	log := new([logSize]byte)
	pinner.Pin(log)
	options := [...]int32{cu.JITErrorLogBuffer, cu.JITErrorLogBufferSize}
	values := [...]uintptr{uintptr(unsafe.Pointer(log)), logSize}
	err = cu.ModuleLoadDataEx.Call(uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(ffi.CString(code))),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
	if text := strings.TrimSpace(ffi.Text(log[:])); err != nil && text != "" {
		err = fmt.Errorf("%w: the compiler says %q", err, text)
	}
	return module, err
}

// describe reads what launches of a user's kernel are checked against.
func (f *function) describe() error {
	var threads int32
	err := cu.FuncGetAttribute.Call(uintptr(unsafe.Pointer(&threads)), cu.FuncMaxThreadsPerBlock, f.handle)
	f.maxThreads = int(threads)
	if err != nil || !cu.FuncGetParamInfo.Present() {
		return err
	}
	for f.params = []span{}; ; {
		var p span
		err := cu.FuncGetParamInfo.Call(f.handle, uintptr(len(f.params)), uintptr(unsafe.Pointer(&p.start)), uintptr(unsafe.Pointer(&p.size)))
		if errors.Is(err, cu.InvalidValue) {
			return nil // past the last
		} else if err != nil {
			return err
		}
		f.params = append(f.params, p)
	}
}

// check refuses arguments that are not the kernel's parameters. The driver would
// run the kernel on whatever bytes it was given, and a stray pointer loses the device.
func (f *function) check(args []span) error {
	if f.params == nil || slices.Equal(f.params, args) {
		return nil
	}
	return fmt.Errorf("it takes %d parameters of %v bytes, and was given %d arguments of %v bytes",
		len(f.params), sizes(f.params), len(args), sizes(args))
}

func sizes(spans []span) []int {
	all := make([]int, len(spans))
	for i, s := range spans {
		all[i] = s.size
	}
	return all
}
