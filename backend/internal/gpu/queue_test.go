package gpu_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"
	"time"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/backend/internal/gpu/msl"
	"github.com/weft/weft/backend/internal/gpu/ptx"
	"github.com/weft/weft/backend/internal/gpu/spirv"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/expect"
)

// lazy is a driver and its one stream. It copies as late as it may, which shows
// up staging memory that is reused too soon, and its kernels do nothing.
type lazy struct {
	pending            []func()
	done               int
	loads, dispatches  int
	stamps, live, grid int
}

func (*lazy) Info() backend.Info                                   { return backend.Info{} }
func (*lazy) MemoryInfo() (free, total int, err error)             { return 0, 0, nil }
func (*lazy) Compile(*backend.Kernel, [3]int) (gpu.Program, error) { return 0, nil }
func (*lazy) Launch(gpu.Program, *backend.Launch) error            { return errors.ErrUnsupported }
func (*lazy) Close() error                                         { return nil }
func (z *lazy) NewStream() (gpu.Stream, error)                     { return z, nil }
func (z *lazy) Free(*backend.Memory)                               { z.live-- }
func (z *lazy) Mark() (gpu.Marker, error)                          { return gpu.Marker(len(z.pending) + 1), nil }
func (z *lazy) Reached(m gpu.Marker) (bool, error)                 { return z.done+1 >= int(m), nil }

func (z *lazy) Alloc(size, _ int, space backend.Space) (*backend.Memory, error) {
	z.live++
	data := make([]byte, size)
	m := &backend.Memory{Address: uint64(z.live) << 40, Size: size, Handle: data}
	if space != backend.Local {
		m.Host = unsafe.Pointer(&data[0])
	}
	return m, nil
}

func (z *lazy) Load(name string) (gpu.Program, error) {
	z.loads++
	return name, nil
}

func (z *lazy) Dispatch(d *gpu.Dispatch) error {
	z.dispatches++
	z.grid = d.Grid[0] * d.Grid[1]
	if max(d.Grid[0], d.Grid[1]) > gpu.MaxGrid || len(d.Params)%8 != 0 {
		return errors.New("the dispatch breaks the calling convention")
	}
	return nil
}

func (z *lazy) Copy(dst *backend.Memory, dstOffset int, src *backend.Memory, srcOffset, size int) error {
	z.pending = append(z.pending, func() { copy(dst.Handle.([]byte)[dstOffset:], src.Handle.([]byte)[srcOffset:][:size]) })
	return nil
}

func (z *lazy) Zero(dst *backend.Memory, offset, size int) error {
	if (offset|size)%4 != 0 {
		return errors.New("the fill is not of whole words")
	}
	z.pending = append(z.pending, func() { clear(dst.Handle.([]byte)[offset:][:size]) })
	return nil
}

func (z *lazy) Wait(m gpu.Marker) error {
	for ; z.done+1 < int(m); z.done++ {
		z.pending[z.done]()
	}
	return nil
}

func (z *lazy) Stamp() error {
	z.stamps++
	return nil
}

func (z *lazy) Stamps() (readings []time.Duration, _ error) {
	for i := range z.stamps {
		readings = append(readings, time.Duration(i))
	}
	z.stamps = 0
	return readings, nil
}

func open(t *testing.T, driver gpu.Driver) (backend.Device, backend.Queue) {
	t.Helper()
	d := gpu.New(driver)
	q, err := d.NewQueue()
	expect.NoError(t, err)
	return d, q
}

// dense returns an operand in memory that no kernel of lazy's will touch.
func dense(dt dtype.DType, shape ...int) backend.Operand {
	o := backend.Operand{Mem: &backend.Memory{Address: 1 << 50}, DType: dt}
	o.Rank = copy(o.Shape[:], shape)
	o.MakeDense()
	return o
}

func instr(params backend.Params, out backend.Operand, in ...backend.Operand) *backend.Instr {
	return &backend.Instr{Params: params, Out: []backend.Operand{out}, In: in}
}

func mapOf(e formula.Expr, n int) *backend.Instr {
	return instr(backend.Params{Op: backend.Map, Compute: f32, Program: formula.New("test", e)}, dense(f16, n), dense(f16, n))
}

func TestTransfersKeepTheirOrderThroughStaging(t *testing.T) {
	driver, random := &lazy{}, rand.New(rand.NewPCG(9, 10))
	d, q := open(t, driver)
	want, noise := make([]byte, 14<<20), make([]byte, 15<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	memory, err := d.Alloc(len(want), 1, backend.Local)
	expect.NoError(t, err)
	for range 200 {
		size := 1 + random.IntN(len(want))>>random.IntN(24)
		offset := random.IntN(len(want) - size + 1)
		part := want[offset:][:size]
		switch random.IntN(8) {
		case 0:
			expect.NoError(t, q.Sync())
		case 1:
			clear(part)
			expect.NoError(t, q.Zero(memory, offset, size))
		case 2, 3:
			got := make([]byte, size)
			if expect.NoError(t, q.Download(got, memory, offset)); !bytes.Equal(got, part) {
				t.Fatalf("%d bytes from %d differ from what was written", size, offset)
			}
		default:
			copy(part, noise[random.IntN(1<<20):])
			expect.NoError(t, q.Upload(memory, offset, part))
		}
	}
	if expect.NoError(t, q.Close()); driver.live != 1 || !bytes.Equal(memory.Handle.([]byte), want) {
		t.Errorf("the memory is wrong at the end, or of %d allocations some are the closed queue's", driver.live)
	}
}

func TestRunningAnInstructionAllocatesNothing(t *testing.T) {
	driver := &lazy{}
	d, q := open(t, driver)
	x, heads, cache := dense(f32, 64, 4096), dense(f16, 1, 8, 1, 64), dense(f16, 1, 2, 4096, 64)
	sort := instr(backend.Params{Op: backend.Sort}, x, x)
	sort.Out = append(sort.Out, dense(i64, 64, 4096))
	for _, in := range []*backend.Instr{
		mapOf(formula.Arg(0).GELU(), 99),
		mapOf(formula.Arg(0).Sin().Mul(formula.Index()), 99),
		instr(backend.Params{Op: backend.Reduce, Reducer: backend.Mean, Axes: 2}, dense(f32), x),
		instr(backend.Params{Op: backend.Scan, Reducer: backend.Sum}, dense(f32, 1<<20), dense(f32, 1<<20)),
		instr(backend.Params{Op: backend.Scatter, Reducer: backend.Sum}, x, x, dense(i32, 64, 4096)),
		instr(backend.Params{Op: backend.Linear, Program: formula.New("tanh", formula.Arg(0).Tanh())}, dense(f32, 64, 64), x, x),
		instr(backend.Params{Op: backend.Norm}, x, x),
		instr(backend.Params{Op: backend.Attention}, heads, heads, cache, cache),
		sort,
	} {
		in.Scratch = &backend.Memory{Address: 1 << 60}
		before := driver.dispatches
		allocations := testing.AllocsPerRun(3, func() {
			needs, _ := d.Prepare(in)
			in.Scratch.Size = needs.Scratch
			expect.NoError(t, q.Run(in))
		})
		if allocations != 0 || driver.dispatches == before {
			t.Errorf("%s made %v allocations a run, and %d launches", in.Name(), allocations, driver.dispatches-before)
		}
	}
}

func TestKernelsLoadOnceOnFirstUse(t *testing.T) {
	driver := &lazy{}
	_, q := open(t, driver)
	for run := range 3 {
		if want := min(run, 1); driver.loads != want {
			t.Errorf("%d kernels are loaded after %d runs, want %d", driver.loads, run, want)
		}
		expect.NoError(t, q.Run(mapOf(formula.Arg(0).Exp(), 5)))
	}
}

// slow is a driver that compiles a user's kernel only once it is let go.
type slow struct {
	lazy
	compiling, release chan struct{}
}

func (z *slow) Compile(*backend.Kernel, [3]int) (gpu.Program, error) {
	close(z.compiling)
	<-z.release
	return nil, errors.ErrUnsupported
}

func TestCompilingOneKernelDoesNotHoldUpAnother(t *testing.T) {
	driver := &slow{compiling: make(chan struct{}), release: make(chan struct{})}
	d, q := open(t, driver)
	other, err := d.NewQueue()
	expect.NoError(t, err)
	launched := make(chan error)
	go func() { launched <- other.(backend.Launcher).Launch(&backend.Launch{}) }()
	<-driver.compiling
	expect.NoError(t, q.Run(mapOf(formula.Arg(0).Exp(), 5))) // it never returns if it waits for the compiler
	close(driver.release)
	expect.Error(t, <-launched, errors.ErrUnsupported)
	expect.NoError(t, other.Close())
}

func TestLargeWorkIsFoldedIntoTheGridOrRefused(t *testing.T) {
	driver := &lazy{}
	_, q := open(t, driver)
	if expect.NoError(t, q.Run(mapOf(formula.Arg(0).Exp(), 1<<33))); driver.grid < 1<<33/8/gpu.Threads {
		t.Errorf("%d blocks cannot cover 2^33 elements", driver.grid)
	}
	expect.Error(t, q.Run(mapOf(formula.Arg(0).Exp(), 1<<35)), errors.ErrUnsupported, "too large")
	expect.Equal(t, "launches", driver.dispatches, 1)
}

func TestSpansLeaveOutWorkThatFailed(t *testing.T) {
	_, q := open(t, &lazy{})
	timer := q.(backend.Timer)
	expect.NoError(t, timer.SetTiming(true))
	if q.(backend.Launcher).Launch(&backend.Launch{}) == nil {
		t.Fatal("the launch was meant to fail")
	}
	expect.NoError(t, errors.Join(q.Run(mapOf(formula.Arg(0).Exp(), 5)), q.Sync()))
	if spans, err := timer.Spans(); err != nil || len(spans) != 1 || spans[0] != (backend.Span{Start: 2, End: 3}) {
		t.Errorf("got %v and the error %v, want the second pair of stamps alone", spans, err)
	}
}

func TestVerifyRejectsADeviceThatComputesNothing(t *testing.T) {
	driver := &lazy{}
	expect.Error(t, gpu.New(driver).(backend.Verifier).Verify(), nil, "against the CPU")
	expect.Equal(t, "allocations left", driver.live, 0)
}

func TestEveryKernelIsEmbeddedForEveryTarget(t *testing.T) {
	for _, name := range gpu.Kernels() {
		for _, target := range []struct {
			code func(string) ([]byte, error)
			want string
		}{{spirv.Code, "\x03\x02\x23\x07"}, {ptx.Code, ".entry " + gpu.EntryPrefix + name + "("}, {msl.Code, "void " + gpu.EntryPrefix + name + "("}} {
			if code, err := target.code(name); !bytes.Contains(code, []byte(target.want)) {
				t.Errorf("%s lacks %q (error %v)", name, target.want, err)
			}
		}
	}
}
