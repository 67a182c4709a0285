package property

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backendtest/internal/catalogue"
	"github.com/weft/weft/backendtest/internal/source"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/mockdevice"
	"github.com/weft/weft/tensor"
)

type (
	Scope  = tensor.Scope
	Tensor = tensor.Tensor
)

var (
	trials      = flag.Int("trials", 100, "how often each op is called on each mock; a case is called a fifth as often")
	errInjected = errors.New("injected failure")
)

// An op is a function of a scope, with the names of its other parameters.
type op struct {
	name   string
	call   any
	params string
}

// A subject is an op, or a case of the catalogue, with operands that it accepts or nearly does.
type subject struct {
	op
	examples [][]catalogue.Value
	// isCase says that the function may run any number of ops.
	isCase bool
	// sizes are a case's last arguments.
	sizes []int
}

func subjects(t *testing.T) (all []subject) {
	calls, err := source.Calls("../../..")
	expect.NoError(t, err)
	examples := map[string][][]catalogue.Value{}
	for _, family := range catalogue.Families {
		fixtures, err := family.Fixtures()
		expect.NoError(t, err)
		for _, c := range family.Cases {
			operands, params := fixtures[c.Name].Operands, ""
			for _, v := range operands {
				params += v.Name + " "
			}
			all = append(all, subject{op{family.Name + "," + c.Name, c.Call, params}, [][]catalogue.Value{operands}, true, fixtures[c.Name].Sizes})
			for _, name := range calls[c.Name].Mentions {
				examples[name] = append(examples[name], operands)
			}
		}
	}
	for _, op := range everyOp {
		switch op.name {
		case "tensor.Fold":
			op.call = foldOrRefold
		case "tensor.FuseIndexed":
			op.call = fuseOrPool
		}
		all = append(all, subject{op: op, examples: examples[op.name]})
	}
	return all
}

// foldOrRefold gives Fold the windows of x where it can, since random shapes never fit.
func foldOrRefold(s Scope, x Tensor, w tensor.Window, size ...int) Tensor {
	if x.Rank() > 2 {
		x, size = tensor.Unfold(s.Child(), x, w), x.Shape()[2:]
	}
	return tensor.Fold(s, x, w, size...)
}

// fuseOrPool is tensor.FuseIndexed. Random parameters never suit it, so given one operand it pools that.
func fuseOrPool(s Scope, params backend.Params, operands ...Tensor) (y, positions Tensor, done bool) {
	if len(operands) == 1 && operands[0].Rank() == 3 {
		params = backend.Params{Op: backend.MaxPoolIndex}
		params.Sliding, _ = backend.NewSliding([]int{1}, nil, nil, nil)
		_ = params.Sliding.Fit(operands[0].Shape()[2:], params.Sliding.Padding)
	}
	return tensor.FuseIndexed(s, params, operands...)
}

func TestNoArgumentMakesAnOpPanicOrLeak(t *testing.T) {
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	failed := s.Fail(errInjected, "an operand that failed")
	s.Close()
	for _, subject := range subjects(t) {
		t.Run(subject.name, func(t *testing.T) {
			count, succeeded := *trials, false
			if subject.isCase {
				count /= 5
			}
			for m, opts := range []mockdevice.Options{
				{},
				{Bare: true, Decline: mockdevice.Fused, Needs: backend.Needs{Dense: backend.AllOperands, Scratch: 8}},
			} {
				mock := mockdevice.Install(t, "mock", opts)
				for seed := m; seed < 2*count; seed += 2 {
					succeeded = subject.trial(t, uint64(seed), mock, failed) || succeeded
					mock.Heal()
					for _, d := range device.List() {
						expect.Equal(t, "bytes left on "+d.String(), d.Usage().Live, 0)
					}
					if t.Failed() {
						t.Fatalf("with seed %d", seed)
					}
				}
			}
			// An op that a case calls gets past its checks there.
			if !succeeded && (subject.isCase || subject.examples == nil) {
				t.Error("it never got past its checks")
			}
		})
	}
}

// trial runs the subject once, and reports whether it succeeded. It may leave the mock failing.
func (u *subject) trial(t *testing.T, seed uint64, mock *mockdevice.Backend, failed Tensor) bool {
	a := &arbitrary{Rand: rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(u.name))))), failed: failed, release: func() {}}
	a.devices = []device.Device{device.CPU, mock.Device(0), mock.Device(1)}
	a.usualShape, a.resized = a.newShape(), [2]int{a.IntN(12), pick(a, 0, 0, 1, 1, 2, 17)}
	a.usualDType = pick(a, dtype.F32, dtype.F32, dtype.F32, dtype.F16, dtype.BF16, dtype.F64, dtype.I32, pick(a, dtype.All()...))
	if a.tame = a.IntN(3) == 0; a.tame {
		a.resized = pick(a, a.resized, [2]int{})
	}
	if u.isCase || u.examples != nil && a.IntN(2) == 0 {
		a.example = slices.Clone(pick(a, u.examples...))
	}
	a.s = tensor.NewScope(tensor.WithDevice(pick(a, a.devices...)))
	defer a.s.Close()
	s := tensor.NewScope(tensor.WithDevice(a.s.Device()), tensor.WithSeed(seed), pick(a, nil, nil, tensor.WithoutFusion()))
	defer s.Close()
	var arguments []reflect.Value
	for i, name := range strings.Fields(u.params) {
		arguments = append(arguments, a.argument(t, reflect.TypeOf(u.call).In(i+1), name))
	}
	for _, size := range u.sizes {
		arguments = append(arguments, reflect.ValueOf(size))
	}
	defer a.release()
	defer func() {
		if cause := recover(); cause != nil && !blamesTheCase() {
			t.Errorf("panic: %v\n%s\n%s", cause, describe(arguments), debug.Stack())
		}
	}()

	var watched []Tensor
	if a.IntN(3) == 0 {
		watched = watchArguments(s, arguments)
	}
	scope, healthy := s, true
	switch a.IntN(24) {
	case 0:
		scope = Scope{}
	case 1:
		scope = s.Child()
		scope.Close()
	case 2, 3, 4, 5:
		if !u.isCase {
			scope = s.Into(a.x())
		}
	case 6, 7, 8, 9, 10, 11:
		expect.NoError(t, s.Device().Trim(0))
		step := pick(a, mockdevice.Alloc, mockdevice.Issue, mockdevice.Work)
		mock.Fail(step, a.IntN(1+a.IntN(pick(a, 12, 60))), pick(a, errInjected, backend.ErrOutOfMemory))
		healthy = false
	}
	results := u.run(scope, arguments)
	for i, y := range results {
		// The gradient of an absent parameter is absent.
		mayBeZero := strings.HasPrefix(u.name, "tensor.Grad") && tensorsAmong(arguments[len(arguments)-1:])[i].IsZero()
		if !u.isCase && (y.IsZero() && !mayBeZero || (y.Err() == nil) != (scope.Err() == nil)) {
			t.Errorf("result %d is %v, and the scope's error is %v", i, y, scope.Err())
		}
	}
	for _, y := range results {
		if contents(s, y) != nil && s.Tracks(y) {
			tensor.GradFrom(s, y, y, watched...)
		}
	}
	var typed *tensor.Error
	err := scope.Sync()
	if err != nil && (!errors.As(err, &typed) || strings.Contains(err.Error(), "%!") || strings.Contains(err.Error(), "no error")) {
		t.Errorf("the error is %#v", err)
	}
	if err == nil && healthy && watched == nil && !u.isCase && len(results) > 0 {
		u.checkDestination(t, s, arguments, results[0])
	}
	return err == nil
}

// run calls the subject, and returns its tensors.
func (u *subject) run(s Scope, arguments []reflect.Value) []Tensor {
	f, call := reflect.ValueOf(u.call), reflect.Value.Call
	if f.Type().IsVariadic() {
		call = reflect.Value.CallSlice
	}
	results := call(f, append([]reflect.Value{reflect.ValueOf(s)}, arguments...))
	if strings.HasPrefix(u.name, "tensor.Fuse") && !results[len(results)-1].Bool() {
		return nil
	}
	return tensorsAmong(results)
}

// checkDestination repeats a call that gave y. With one result it must write to a
// destination like y, and with several it must refuse one.
func (u *subject) checkDestination(t *testing.T, s Scope, arguments []reflect.Value, y Tensor) {
	if contents(s, y) == nil || y.DType().IsCoded() || y.Device() != s.Device() || strings.HasPrefix(u.name, "tensor.Pack") {
		return
	}
	dst := tensor.Full(s, y.DType(), 77, y.Shape()...)
	results := u.run(s.Into(dst), arguments)
	if f := reflect.TypeOf(u.call); f.Out(0).Kind() == reflect.Slice || f.NumOut() > 1 && f.Out(1) == f.Out(0) {
		expect.Error(t, s.Sync(), tensor.ErrDestination)
	} else if !bytes.Equal(contents(s, dst), contents(s, results[0])) || s.Err() != nil {
		t.Errorf("the destination was not written: %v\n%s", s.Err(), describe(arguments))
	}
}

// contents returns the bytes of y, unless it is huge or cannot be read.
func contents(s Scope, y Tensor) []byte {
	if y.IsZero() || y.Len() > 1<<20 {
		return nil
	}
	data := make([]byte, y.DType().Bytes(y.Len()))
	if tensor.ReadBytes(s, data, y) != nil {
		return nil
	}
	return data
}

// blamesTheCase reports whether the panic in progress began in a case's own code,
// which may index a shape without checking it.
func blamesTheCase() bool {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		if frame, more := frames.Next(); !more || strings.Contains(frame.Function, "/weft/") {
			return strings.Contains(frame.Function, "/catalogue.")
		}
	}
}

func describe(arguments []reflect.Value) (text string) {
	for _, argument := range arguments {
		line, _, _ := strings.Cut(fmt.Sprintf("%+v", argument), "\n")
		text += "\t" + line + "\n"
	}
	return text
}

// tensorsAmong returns the values that are tensors, and the elements of those that are slices of them.
func tensorsAmong(values []reflect.Value) (all []Tensor) {
	for _, value := range values {
		switch v := value.Interface().(type) {
		case Tensor:
			all = append(all, v)
		case []Tensor:
			all = append(all, v...)
		}
	}
	return all
}

// watchArguments watches those tensors among the arguments that can be, and returns them.
func watchArguments(s Scope, arguments []reflect.Value) (watched []Tensor) {
	for _, x := range tensorsAmong(arguments) {
		if tensor.Watch(s, x); s.Err() == nil {
			watched = append(watched, x)
		}
		s.Reset()
	}
	tensor.Watch(s, watched...)
	return watched
}
