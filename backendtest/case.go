package backendtest

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// Short names for the signatures that every case spells out.
type (
	scope   = tensor.Scope
	tensors = []tensor.Tensor
	arrays  = []ref.Array
	types   = []dtype.DType

	call      = func(s scope, x tensors) tensor.Tensor
	reference = func(x arrays) ref.Array
)

// An opCase is one row of the table: a call, its operands and its right result.
// A new op needs no more than this, in the file of its family:
//
//	{
//		name: "tensor.Outer", types: floats, in: operands{arg("m"), arg("n")}, sizes: manySizes,
//		call: call2(tensor.Outer), want: func(x arrays) ref.Array { return ref.Outer(x[0], x[1]) },
//	}
type opCase struct {
	// name is the function under test, then what is special about the case.
	name string
	// types are the dtypes to run in. The first is run most thoroughly.
	types types
	in    []operand
	// sizes give values to the operands' named axes, as in "m=5 n=7". The first
	// entry names them all, and the others say how they differ from it. Each
	// axis is also tried at zero, except those in nonEmpty.
	sizes    []string
	nonEmpty string
	// large are more sizes, big enough to be split among threads or blocks.
	// They make a check of their own, which runs in fewer dtypes and layouts.
	large []string

	// call passes s, which may carry a destination, to its last op, and makes
	// any other tensor in s.Child().
	call call
	want reference
	// fails is the kind of error that is the right result, in place of want.
	fails error

	match match
	// terms names the axes that a result is a sum over. They widen the tolerance.
	terms string
	// fused says that a backend may have a kernel for the whole op, so that the
	// composite needs a run of its own.
	fused bool
	// noDestination says that the op refuses one.
	noDestination bool
	// optional says that the contract lets a device decline the case in any dtype.
	optional bool
}

// The sets of dtypes that cases run in.
var (
	f32Only  = types{dtype.F32}
	narrow   = types{dtype.F32, dtype.F16, dtype.BF16}
	floats   = slices.Concat(narrow, types{dtype.F64})
	signed   = types{dtype.I32, dtype.I8, dtype.I64, dtype.I16}
	integers = slices.Concat(signed, types{dtype.U8, dtype.U16, dtype.U32})
	numbers  = slices.Concat(floats, integers, types{dtype.Bool})
	plain    = slices.Concat(numbers, types{dtype.U64})
)

// mayDecline reports whether the contract lets d refuse to compute on dt.
func mayDecline(d device.Device, dt dtype.DType) bool {
	return dt == dtype.F64 && !d.Has("f64") || slices.Contains(types{dtype.I16, dtype.U16, dtype.U32, dtype.U64}, dt)
}

// but returns a variation on the case: a copy, with more to its name, that change has edited.
func (c opCase) but(name string, change func(c *opCase)) opCase {
	c.name += ", " + name
	c.in = slices.Clone(c.in)
	change(&c)
	return c
}

// with returns a variation on the case that has other operands, at one size
// and never empty.
func (c opCase) with(name string, dts types, size string, in ...operand) opCase {
	return c.but(name, func(c *opCase) {
		c.types, c.in, c.sizes, c.large, c.nonEmpty = dts, slices.Clone(in), []string{size}, nil, size
	})
}

// axisSizes holds the size of each named axis.
type axisSizes map[string]int

// parseSizes reads entries such as "m=5 n=7". Later ones override earlier ones.
func parseSizes(entries ...string) axisSizes {
	sizes := axisSizes{}
	for field := range strings.FieldsSeq(strings.Join(entries, " ")) {
		axis, size, _ := strings.Cut(field, "=")
		sizes[axis] = sizes.shape(size)[0]
	}
	return sizes
}

// shape reads a list of axis names and numbers, such as "m n 2".
func (sizes axisSizes) shape(axes string) []int {
	shape := []int{}
	for axis := range strings.FieldsSeq(axes) {
		size, named := sizes[axis]
		if !named {
			var err error
			if size, err = strconv.Atoi(axis); err != nil {
				panic(fmt.Sprintf("the case gives no size for axis %q", axis))
			}
		}
		shape = append(shape, size)
	}
	return shape
}

// A depth says how many of the arrangements are tried at one size and dtype.
// Every size and every dtype meets all of them, but not every pair does.
type depth uint8

const (
	sampled   depth = iota // the next one in turn
	essential              // those that large sizes are worth
	complete
)

// A pass is one size of a case.
type pass struct {
	size  string
	depth depth
}

func (c *opCase) checks() (all []check) {
	if len(c.sizes) == 0 {
		c.sizes = []string{""}
	}
	add := func(name string, dt dtype.DType, passes []pass) {
		name += "/" + dt.String()
		all = append(all, check{name, func(d device.Device) error { return c.run(d, name, dt, passes) }})
	}
	for i, dt := range c.types {
		others := sampled
		if i == 0 {
			others = complete
		}
		passes := append(passesOf(c.sizes[:1], complete), passesOf(c.sizes[1:], others)...)
		if i == 0 {
			passes = append(passes, passesOf(c.emptySizes(), essential)...)
		}
		add(c.name, dt, passes)
		if len(c.large) > 0 && (i == 0 || slices.Contains(narrow, dt)) {
			add(c.name+", large", dt, passesOf(c.large, min(others, essential)))
		}
	}
	return all
}

func passesOf(sizes []string, depth depth) (passes []pass) {
	for _, size := range sizes {
		passes = append(passes, pass{size, depth})
	}
	return passes
}

func (c *opCase) emptySizes() (sizes []string) {
	kept := strings.FieldsFunc(c.nonEmpty, func(r rune) bool { return r == ' ' || r == '=' })
	for _, axis := range slices.Sorted(maps.Keys(parseSizes(c.sizes[0]))) {
		if !slices.Contains(kept, axis) {
			sizes = append(sizes, axis+"=0")
		}
	}
	return sizes
}

// run tries the case in one dtype, and returns the first failure.
func (c *opCase) run(d device.Device, name string, dt dtype.DType, passes []pass) error {
	seed := uint64(crc32.ChecksumIEEE([]byte(name)))
	for i, p := range passes {
		t := newTrial(c, d, dt, parseSizes(c.sizes[0], p.size), seed+uint64(i))
		for _, a := range t.arrangements(p.depth, int(seed)+i) {
			err := t.try(a)
			if errors.Is(err, errors.ErrUnsupported) && t.mayBeDeclined() {
				return skipped(err)
			}
			if err != nil {
				return fmt.Errorf("%v, %s: %w", t, a.name, err)
			}
		}
	}
	return nil
}

// The adapters from an op's own signature to a case's.

func call1(f func(scope, tensor.Tensor) tensor.Tensor) call {
	return func(s scope, x tensors) tensor.Tensor { return f(s, x[0]) }
}

func call2(f func(s scope, a, b tensor.Tensor) tensor.Tensor) call {
	return func(s scope, x tensors) tensor.Tensor { return f(s, x[0], x[1]) }
}

func call3(f func(s scope, a, b, c tensor.Tensor) tensor.Tensor) call {
	return func(s scope, x tensors) tensor.Tensor { return f(s, x[0], x[1], x[2]) }
}

func callAlong(f func(scope, tensor.Tensor, int) tensor.Tensor, axis int) call {
	return func(s scope, x tensors) tensor.Tensor { return f(s, x[0], axis) }
}

func unchanged(x arrays) ref.Array { return x[0] }

// known is a result that is stated, not computed. Its values repeat to fill the axes.
func known(axes string, values ...float64) reference {
	return func(x arrays) ref.Array {
		return arg(axes).holding(values...).array(x[0].DType, nil, nil)
	}
}

// channelsLast returns a variation on a case whose images lie so in memory.
func channelsLast(c opCase) opCase {
	return c.but("channels last", func(last *opCase) {
		last.types = c.types[:1]
		last.call = func(s scope, x tensors) tensor.Tensor {
			child, rank := s.Child(), x[0].Rank()
			x = slices.Clone(x)
			for i := range x {
				if x[i].Rank() == rank && !c.in[i].isWeight {
					pixels := tensor.Clone(child, tensor.Permute(child, x[i], append([]int{0, 2, 3, 4}[:rank-1], 1)...))
					x[i] = tensor.Permute(child, pixels, []int{0, -1, 1, 2, 3}[:rank]...)
				}
			}
			return c.call(s, x)
		}
	})
}

// gradientOf returns the gradient by operand i of a call, whose result's gradient is the last operand.
func gradientOf(f call, i int) call {
	return func(s scope, x tensors) tensor.Tensor {
		c, last := s.Child(), len(x)-1
		x = slices.Clone(x)
		x[i] = tensor.Scale(c, x[i], 1) // a broadcast tensor cannot be watched
		tensor.Watch(c, x[i])
		return tensor.Clone(s, tensor.GradFrom(c, f(c, x[:last]), x[last], x[i])[0])
	}
}
