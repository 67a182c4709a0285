package backendtest

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// A scenario is a check that is a sequence of steps, not one op.
type scenario struct {
	name  string
	steps func(r *rig)
}

// A rig is what a scenario runs on. Its methods stop the scenario at the first
// thing that is wrong, and must be called on the scenario's goroutine.
type rig struct {
	device   device.Device
	cleanups []func()
}

// A verdict is the panic that stops a scenario.
type verdict struct{ err error }

func (s scenario) run(d device.Device) (err error) {
	r := &rig{device: d}
	defer func() {
		for _, cleanup := range slices.Backward(r.cleanups) {
			cleanup()
		}
		if cause := recover(); cause != nil {
			v, ours := cause.(verdict)
			if !ours {
				panic(cause)
			}
			err = v.err
		}
	}()
	s.steps(r)
	return nil
}

// stop ends the scenario with an error, which gives the line of the step.
func (r *rig) stop(err error) {
	_, here, _, _ := runtime.Caller(0)
	for depth := 1; ; depth++ {
		if _, file, line, _ := runtime.Caller(depth); file != here {
			panic(verdict{fmt.Errorf("%w (%s:%d)", err, path.Base(file), line)})
		}
	}
}

func (r *rig) must(err error) {
	if err != nil {
		r.stop(err)
	}
}

func (r *rig) require(ok bool, format string, args ...any) {
	if !ok {
		r.stop(fmt.Errorf(format, args...))
	}
}

// refused requires an error of a kind.
func (r *rig) refused(what string, err, kind error) {
	r.require(errors.Is(err, kind), "%s gave the error %v, want %q", what, err, kind)
}

// optional is must for something that the device need not support.
func (r *rig) optional(err error) {
	if errors.Is(err, errors.ErrUnsupported) {
		r.skip(err)
	}
	r.must(err)
}

func (r *rig) skip(why error) { panic(verdict{skipped(why)}) }

func (r *rig) afterwards(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

// scope returns a root scope, on the rig's device unless an option says otherwise.
func (r *rig) scope(opts ...tensor.Option) scope {
	s := tensor.NewScope(append([]tensor.Option{tensor.WithDevice(r.device)}, opts...)...)
	r.afterwards(func() { s.Close() })
	return s
}

func (r *rig) stream(d device.Device) *device.Stream {
	stream, err := d.NewStream(device.StreamOptions{})
	r.must(err)
	r.afterwards(func() { _ = stream.Close() }) // the scenario has waited for its work
	return stream
}

// needPeers returns the CPU, and another device of the rig's kind if there is one. On the CPU it skips the scenario.
func (r *rig) needPeers() []device.Device {
	if r.device == device.CPU {
		r.skip(errors.New("it needs a second device"))
	}
	sibling, err := device.Parse(fmt.Sprint(r.device.Kind(), ":", r.device.Index()^1))
	if err == nil && sibling.Available() == nil {
		return []device.Device{device.CPU, sibling}
	}
	return []device.Device{device.CPU}
}

// works requires the device to be fit for use.
func (r *rig) works() {
	s := r.scope()
	x := tensor.From(s, []float32{1, 2, 3})
	holds[float32](r, s, tensor.Add(s, x, x), 2, 4, 6)
}

func equal[T comparable](r *rig, got, want []T) {
	r.require(len(got) == len(want), "got %d elements, want %d", len(got), len(want))
	if at := firstDifference(got, want); at >= 0 {
		r.stop(fmt.Errorf("element %d of %d is %v, want %v", at, len(want), got[at], want[at]))
	}
}

// holds requires a tensor to have these elements.
func holds[T dtype.Element](r *rig, s scope, x tensor.Tensor, want ...T) {
	got, err := tensor.Read[T](s, x)
	r.must(err)
	equal(r, got, want)
}

// contains requires a buffer to have these elements.
func contains[T dtype.Element](r *rig, b *device.Buffer[T], want ...T) {
	got := make([]T, b.Len())
	r.must(b.Read(got))
	equal(r, got, want)
}

func allocate[T dtype.Element](r *rig, d device.Device, n int, opts device.BufferOptions) *device.Buffer[T] {
	b, err := device.NewBuffer[T](d, n, opts)
	r.must(err)
	r.afterwards(b.Free)
	return b
}

// filled returns a buffer that holds the values.
func filled[T dtype.Element](r *rig, d device.Device, space device.Space, values ...T) *device.Buffer[T] {
	b := allocate[T](r, d, len(values), device.BufferOptions{Space: space, Dirty: true})
	r.must(b.Write(values))
	return b
}

func part[T dtype.Element](r *rig, b *device.Buffer[T], lo, hi int) *device.Buffer[T] {
	slice, err := b.Slice(lo, hi)
	r.must(err)
	return slice
}

// pattern returns bytes that are not zero, and whose period divides no likely size.
func pattern(n, from int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte((from+i)%251 + 1)
	}
	return data
}
