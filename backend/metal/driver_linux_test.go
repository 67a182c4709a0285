package metal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/internal/ffi"
	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/backend/metal/internal/mtl"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
)

const reportSource = `kernel void report(device uchar* out [[buffer(0)]], constant int& a [[buffer(1)]],
	constant long& b [[buffer(2)]], constant int& unused [[buffer(9)]]) {}`

func open(t *testing.T) (*model, *driver, gpu.Stream) {
	m, objc := start(t, appleGPU)
	d := findDrivers(objc)[0]
	s := expect.Must(d.NewStream())
	t.Cleanup(func() { expect.NoError(t, errors.Join(s.Close(), d.Close())) })
	return m, d, s
}

func finish(s gpu.Stream) error {
	marker, err := s.Mark()
	return errors.Join(err, s.Wait(marker))
}

func TestAProbeSaysWhatIsMissing(t *testing.T) {
	_, err := probe()
	expect.Error(t, err, nil, "outside macOS")
	_, objc := start(t)
	_, err = devicesOf(findDrivers(objc))
	expect.Error(t, err, nil, "no GPU")

	_, objc = start(t, appleGPU, gpuModel{"Intel", []uintptr{mtl.GPUFamilyMetal3}, 1}, gpuModel{"M1", []uintptr{mtl.GPUFamilyApple7}, 1})
	drivers := findDrivers(objc)
	if info := drivers[0].Info(); info.Err != nil || info.Product != appleGPU.name || info.Class != backend.Integrated || info.Compute != dtype.F16 {
		t.Errorf("got %+v", info)
	}
	expect.Error(t, drivers[1].Info().Err, nil, "Apple silicon")
	_, err = drivers[2].Alloc(1, 64, backend.Local)
	expect.Error(t, err, nil, "macOS 13")
	for _, d := range drivers {
		expect.NoError(t, d.Close())
	}
}

func TestMemoryIsAlignedCountedAndLimited(t *testing.T) {
	_, d, _ := open(t)
	page := os.Getpagesize()
	for _, c := range []struct {
		align, want int
		space       backend.Space
	}{{64, 64, backend.Local}, {1024, 1024, backend.Local}, {64, page, backend.Pinned}, {64, page, backend.Unified}} {
		m := expect.Must(d.Alloc(100, c.align, c.space))
		if m.Bytes()[99] = 1; uintptr(m.Host)%uintptr(c.want) != 0 || m.Address != uint64(uintptr(m.Host)) {
			t.Errorf("%+v gave %+v", c, m)
		}
		d.Free(m)
	}
	first := expect.Must(d.Alloc(400<<20, 64, backend.Local))
	expect.Must(d.Alloc(400<<20, 64, backend.Local)) // left for Close to release
	if free, total, err := d.MemoryInfo(); free != 224<<20 || total != 1<<30 || err != nil {
		t.Errorf("%d of %d bytes are free: %v", free, total, err)
	}
	for _, size := range []int{400 << 20, 600 << 20, 1<<63 - 1} {
		if _, err := d.Alloc(size, 64, backend.Pinned); !errors.Is(err, backend.ErrOutOfMemory) {
			t.Errorf("%d bytes: got %v", size, err)
		}
	}
	d.Free(first)
	expect.Must(d.Alloc(400<<20, 64, backend.Local))
}

func TestCopiesAndFillsRunInOrderAtAnyAlignment(t *testing.T) {
	const size = 4096
	_, d, _ := open(t)
	var group sync.WaitGroup
	for seed := range uint64(4) {
		s, m := expect.Must(d.NewStream()), expect.Must(d.Alloc(size, 1024, backend.Local))
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for i := range size {
				m.Bytes()[i] = byte(random.Uint32())
			}
			want := bytes.Clone(m.Bytes())
			var err error
			for i := range 5000 { // more batches than may run at once
				to, from, n := random.IntN(1000), 2000+random.IntN(1000), 1+random.IntN(40)
				if i%2 == 0 {
					to, from = from, to
				}
				if i%100 == 0 {
					err = errors.Join(err, s.Zero(m, to&^3, 8))
					clear(want[to&^3:][:8])
				}
				err = errors.Join(err, s.Copy(m, to, m, from, n))
				copy(want[to:][:n], want[from:])
			}
			if err = errors.Join(err, finish(s), s.Close()); err != nil || !bytes.Equal(m.Bytes(), want) {
				t.Errorf("the bytes differ, or: %v", err)
			}
		})
	}
	group.Wait()
}

func TestWorkIsCommittedEarlyAndReachedDoesNotWait(t *testing.T) {
	m, d, s := open(t)
	memory := expect.Must(d.Alloc(4, 64, backend.Local))
	for range 30 {
		expect.NoError(t, s.Zero(memory, 0, 4))
	}
	if m.commits != 2 {
		t.Errorf("30 commands made %d commits, want one of 8 and one of 16", m.commits)
	}
	marker := expect.Must(s.Mark())
	before := expect.Must(s.Reached(marker))
	expect.NoError(t, s.Wait(marker))
	if after := expect.Must(s.Reached(marker)); before || !after {
		t.Errorf("the marker was reached: %v before waiting, %v after", before, after)
	}
}

func TestEveryBuiltInKernelLoadsAndGetsItsMemory(t *testing.T) {
	m, d, s := open(t)
	memory := expect.Must(d.Alloc(8, 64, backend.Local))
	params := binary.LittleEndian.AppendUint64(nil, memory.Address)
	var ran []string
	m.builtIn = func(name string, grid [3]int, got []byte) {
		if ran = append(ran, name); grid != [3]int{3, 2, 1} || !bytes.Equal(got, params) {
			t.Errorf("%s ran on %v with %v", name, grid, got)
		}
	}
	for _, name := range gpu.Kernels() {
		expect.NoError(t, s.Dispatch(&gpu.Dispatch{Program: expect.Must(d.Load(name)), Grid: [2]int{3, 2}, Params: params, Memory: []*backend.Memory{memory}}))
	}
	if expect.NoError(t, finish(s)); !slices.Equal(ran, gpu.Kernels()) {
		t.Errorf("ran %v", ran)
	}
}

func TestIssuingWorkDoesNotAllocate(t *testing.T) {
	if expect.Race {
		t.Skip("the race detector empties the sync.Pool that purego calls through")
	}
	// The model allocates, so every function is replaced by one from C that returns its
	// argument. Each object is then 4, which as a status means that work has finished.
	labs := expect.Must(expect.Must(ffi.Open("libc.so.6")).Lookup("labs"))
	objc := expect.Must(mtl.Bind(func(string) (uintptr, error) { return labs, nil }))
	kernel := &program{pipeline: 4}
	d := &driver{objc: objc, device: 4, copyBytes: func() (*program, error) { return kernel, nil }}
	s, memory := expect.Must(d.NewStream()), &backend.Memory{Handle: part{buffer: 4}}
	dispatch := &gpu.Dispatch{Program: kernel, Grid: [2]int{1, 1}, Params: make([]byte, 64), Memory: []*backend.Memory{memory}}
	if n := testing.AllocsPerRun(5000, func() {
		expect.NoError(t, errors.Join(s.Dispatch(dispatch), s.Copy(memory, 0, memory, 64, 7), s.Zero(memory, 0, 4)))
	}); n != 0 {
		t.Errorf("got %v allocations", n)
	}
}

func TestAUsersKernelGetsItsGridAndArguments(t *testing.T) {
	_, d, s := open(t)
	memory := expect.Must(d.Alloc(32, 1024, backend.Local))
	l := &backend.Launch{
		Kernel: &backend.Kernel{Name: "report", MSL: "\ufeff" + strings.ReplaceAll(reportSource, "\n", "\r\n")},
		Grid:   [3]int{1, 2, 3}, Block: [3]int{4, 5, 6},
		Args: []backend.Arg{{Mem: memory, Offset: 2}, {DType: dtype.I32, Bits: 7}, {DType: dtype.I64, Bits: 8<<56 | 9}},
	}
	kernel := expect.Must(d.Compile(l.Kernel, l.Block))
	expect.NoError(t, errors.Join(s.Launch(kernel, l), finish(s)))
	if got, want := memory.Bytes()[:21], []byte{0, 0, 1, 2, 3, 4, 5, 6, 7, 0, 0, 0, 9, 0, 0, 0, 0, 0, 0, 8, 0}; !bytes.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	l.Grid[0] = 1 << 30
	expect.Error(t, s.Launch(kernel, l), nil, "2^32-1")
	l.Args = l.Args[:2]
	expect.Error(t, s.Launch(kernel, l), nil, "from 3 to 31 arguments, not 2")
}

func TestABadKernelIsAnError(t *testing.T) {
	_, d, _ := open(t)
	for _, c := range []struct {
		source  string
		threads int
		want    string
	}{
		{"", 1, "no MSL"},
		{"kernel void report() {", 1, "error: expected '}'"},
		{"kernel void other() {}", 1, `no function named "report"`},
		{"vertex void report() {}", 1, "not a kernel"},
		{"constant int n [[function_constant(0)]]; kernel void report() {}", 1, "function constants"},
		{"kernel void report(threadgroup int* room [[threadgroup(0)]]) {}", 1, `"room" is not a buffer`},
		{"\xff\xfek\x00", 1, "not UTF-8"},
		{reportSource, 513, "limit of 512"},
		{reportSource, 1 << 30, "limit of 1024"},
	} {
		_, err := d.Compile(&backend.Kernel{Name: "report", MSL: c.source}, [3]int{c.threads, 1, 1})
		expect.Error(t, err, nil, c.want)
	}
}

func TestStampsTimeOnlyTheWorkBetweenThem(t *testing.T) {
	_, d, s := open(t)
	memory := expect.Must(d.Alloc(4, 64, backend.Local))
	for _, commands := range []int{2, 0, 300} {
		expect.NoError(t, errors.Join(s.Zero(memory, 0, 4), s.Stamp()))
		for range commands {
			expect.NoError(t, s.Zero(memory, 0, 4))
		}
		expect.NoError(t, s.Stamp())
	}
	expect.NoError(t, finish(s))
	got := expect.Must(s.Stamps())
	for i := range got {
		got[i] = got[i].Round(time.Microsecond) / time.Microsecond
	}
	if want := []time.Duration{1, 3, 4, 4, 5, 305}; !slices.Equal(got, want) {
		t.Errorf("got %d, want %d", got, want)
	}
}

func TestFailedWorkLosesTheDevice(t *testing.T) {
	const pageFault = 3
	for code, outOfMemory := range map[uintptr]bool{pageFault: false, mtl.CommandBufferErrorOutOfMemory: true} {
		t.Run(fmt.Sprint("code ", code), func(t *testing.T) {
			m, d, s := open(t)
			memory := expect.Must(d.Alloc(4, 64, backend.Local))
			m.failure = code
			for range 30 {
				expect.NoError(t, s.Zero(memory, 0, 4))
			}
			err := finish(s)
			expect.Error(t, err, backend.ErrLost, "the GPU failed")
			expect.Equal(t, "out of memory", errors.Is(err, backend.ErrOutOfMemory), outOfMemory)
			expect.Error(t, s.Zero(memory, 0, 4), backend.ErrLost)
		})
	}
}
