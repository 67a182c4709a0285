package property

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backendtest/internal/catalogue"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// arbitrary makes the arguments of one op. They mostly agree with each other, so
// that ops get past their checks, and now and then are anything at all.
type arbitrary struct {
	*rand.Rand
	s       Scope // owns the arguments
	devices []device.Device
	failed  Tensor

	usualShape []int
	usualDType dtype.DType
	// example, if there is one, has operands that the op is known to accept.
	example []catalogue.Value
	// resized is a size of the example's axes, and what it becomes in all of them.
	resized [2]int
	// tame keeps every tensor as it is asked for, so that failures are injected deep into an op.
	tame    bool
	release func() // frees what the scope does not own
}

func pick[T any](a *arbitrary, choices ...T) T { return choices[a.IntN(len(choices))] }

func (a *arbitrary) rarely() bool { return !a.tame && a.IntN(16) == 0 }

func (a *arbitrary) int() int {
	if a.rarely() {
		return pick(a, math.MinInt, -9, 8, 9, 1<<45, 1<<62, math.MaxInt)
	}
	return pick(a, -2, -1, -1, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4)
}

func (a *arbitrary) ints() []int {
	values := make([]int, a.IntN(4))
	for i := range values {
		values[i] = a.int()
	}
	return values
}

func (a *arbitrary) float() float64 {
	return pick(a, 0, 0, 1, 1, 2, 0.5, 1e-5, 3, -1, 1e300, math.Inf(1), math.Inf(-1), math.NaN())
}

func (a *arbitrary) dtype() dtype.DType {
	if a.rarely() {
		return pick(a, append(dtype.All(), dtype.Invalid, 255)...)
	}
	return a.usualDType
}

func (a *arbitrary) newShape() []int {
	shape := make([]int, pick(a, 0, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4, 8))
	side := pick(a, 1, 2, 2, 3)
	for axis := range shape {
		if shape[axis] = min(side, 16/len(shape)); a.IntN(5) == 0 {
			shape[axis] = a.IntN(4)
		}
	}
	return shape
}

func (a *arbitrary) shape() []int {
	if a.rarely() {
		return a.ints()
	}
	return a.usualShape
}

func (a *arbitrary) formula() *formula.Program {
	x, y := formula.Arg(0), formula.Arg(1)
	return pick(a, nil, new(formula.Program), formula.New("bad", formula.Arg(-1)), formula.Identity, nn.GELUFormula, nn.ReLUFormula,
		formula.New("pow", x.Pow(y).Rem(y)), formula.New("less", x.Lt(y)), formula.New("index", formula.Index().Mul(formula.Param(0))),
		formula.New("count", formula.Index()))
}

func (a *arbitrary) window() tensor.Window {
	if a.IntN(2) == 0 {
		return tensor.Window{Kernel: slices.Repeat([]int{1 + a.IntN(2)}, max(len(a.usualShape)-2, 0))}
	}
	settings := func() []int { return pick(a, nil, nil, []int{1}, []int{2}, a.ints()) }
	return tensor.Window{Kernel: pick(a, []int{1}, []int{2}, []int{2, 1}, a.ints()), Stride: settings(), Padding: settings(), Dilation: settings()}
}

// argument returns a value for a parameter or a field.
func (a *arbitrary) argument(t *testing.T, parameter reflect.Type, name string) reflect.Value {
	if known := a.known(t, parameter, name); known != nil {
		return reflect.ValueOf(known)
	}
	v := reflect.New(parameter).Elem()
	switch {
	case v.Kind() == reflect.Struct: // options or weights
		for field, value := range v.Fields() {
			needed := field.Name == "Kernel" || field.Name == "Size" || len(a.example) > 0 && field.Type == reflect.TypeFor[Tensor]()
			if value.CanSet() && (needed || a.IntN(4) == 0) {
				value.Set(a.argument(t, field.Type, strings.ToLower(field.Name)))
			}
		}
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			v.Index(i).Set(a.argument(t, parameter.Elem(), name))
		}
	case v.Kind() == reflect.Pointer:
		if !a.rarely() {
			v.Set(reflect.New(parameter.Elem()))
			v.Elem().Set(a.argument(t, parameter.Elem(), name))
		}
	case v.Kind() == reflect.Func:
		if !a.rarely() {
			v.Set(a.function(t, parameter))
		}
	case parameter == reflect.TypeFor[error]():
		if a.rarely() {
			v.Set(reflect.ValueOf(errInjected))
		}
	case v.CanFloat():
		v.SetFloat(a.float())
	case v.CanInt() || v.CanUint(): // an enumeration
		return reflect.ValueOf(a.int()).Convert(parameter)
	default:
		t.Fatalf("nothing makes a %v", parameter)
	}
	return v
}

// function returns a callback, such as those of tensor.Custom, whose results and gradient are arbitrary.
func (a *arbitrary) function(t *testing.T, kind reflect.Type) reflect.Value {
	var results []reflect.Value
	for result := range kind.Outs() {
		results = append(results, a.argument(t, result, ""))
	}
	operand, grad := a.int(), a.x()
	return reflect.MakeFunc(kind, func(args []reflect.Value) []reflect.Value {
		for _, arg := range args {
			if b, ok := arg.Interface().(*tensor.Backward); ok {
				b.Give(operand, grad)
			}
		}
		return results
	})
}

// known returns a value of one of the types that it knows, or else nil.
func (a *arbitrary) known(t *testing.T, parameter reflect.Type, name string) any {
	switch reflect.Zero(parameter).Interface().(type) {
	case Tensor:
		return a.operand(name)
	case []Tensor:
		return []Tensor{a.x(), a.x(), a.x()}[pick(a, 0, 1, 1, 2, 2, 3):]
	case []any:
		return []any{a.x(), pick[any](a, int32(1), 0.5, 1, nil)}
	case bool:
		return a.IntN(2) == 0
	case int:
		return a.int()
	case []int:
		return pick(a, a.ints(), a.shape(), []int{1 + a.IntN(2)}, []int{a.int(), a.int()})
	case float64:
		return a.float()
	case []float64:
		return []float64{a.float(), a.float(), a.float()}[pick(a, 0, 1, 2, 2, 3):]
	case []float32:
		return make([]float32, a.IntN(5))
	case []byte:
		return make([]byte, 4*a.IntN(5))
	case dtype.DType:
		return pick(a, a.dtype(), pick(a, dtype.All()...))
	case device.Device:
		return pick(a, a.devices...)
	case *formula.Program:
		return a.formula()
	case []*formula.Program:
		return []*formula.Program{a.formula(), a.formula(), a.formula()}[pick(a, 0, 1, 1, 2, 3):]
	case tensor.Window:
		return a.window()
	case string:
		return pick(a, "ij,jk", "...i,...i->...", "i...->...i", "...,...,...", "ii", "a,a->b", "", "->", "...->", "i..", "\xff", "ij,jk,kl->il")
	case func(Scope, Tensor, ...int) Tensor:
		return pick(a, nil, tensor.Sum, tensor.Max, tensor.Var, tensor.Reshape)
	case backend.Params:
		op := backend.Op(a.IntN(int(backend.NumOps) + 1))
		return backend.Params{Op: pick(a, op, op, backend.Softmax), // which takes any floats
			Program: pick(a, nil, a.formula()), Eps: a.float(), Window: a.int()}
	case *device.Kernel:
		return pick(a, nil, &device.Kernel{}, &device.Kernel{Go: func(device.Call) {}})
	case device.Grid:
		return device.Grid{Blocks: [3]int{a.int()}, Threads: [3]int{a.int()}}
	case *device.Buffer[float32]:
		b, _ := device.NewBuffer[float32](a.s.Device(), a.int(), device.BufferOptions{}) // nil will do too
		a.release = b.Free
		return b
	case tensor.WrapOptions:
		return tensor.WrapOptions{ReadOnly: a.IntN(2) == 0}
	}
	return nil
}
