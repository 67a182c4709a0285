// Package catalogue lists what a user can do with weft, row by row, as calls
// whose values and gradients are known from PyTorch and its kin. Package
// backendtest runs the cases, and docs/ops.md is made from them.
//
// A case has two halves with one name. The Go half is here, in the file of its
// family. The Python half, in reference/catalogue, makes up the operands and
// works out the results, and "python -m reference.catalogue FAMILY" stores
// those in testdata.
//
// The package may import any of weft's public API.
package catalogue

//go:generate go run ../generate

import (
	"reflect"
	"strings"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// Short names for the signatures that every case spells out.
type (
	// S is a scope.
	S = tensor.Scope
	// T is a tensor.
	T = tensor.Tensor
)

// Seed keys the random stream of a case's scope.
const Seed = 0x299f31d0a4093822

// A Family is a group of rows, with their cases.
type Family struct {
	Name  string
	Cases []Case
	Rows  []string
}

// A Case is one call.
type Case struct {
	// Name is "row" or "row: variant".
	Name string
	// Call is a function of a scope and the fixture's operands and sizes, in their order.
	// It returns one tensor or several, or a slice of them, and may overwrite
	// operands that take no gradient.
	Call any
	// Types are what the fixture's float64 tensors stand for, each in turn. The
	// default is F32, F16, BF16 and F64.
	Types []dtype.DType
	// Slack multiplies the tolerance, if it is not zero.
	Slack float64
	// Kinked says that finite differences do not give the gradient: the operands
	// sit on a kink, or the gradient is a convention.
	Kinked bool
}

// Wide are the Types of a case that 16 bits do not suit.
var Wide = []dtype.DType{dtype.F32, dtype.F64}

// Single are the Types of a case that is only for F32.
var Single = []dtype.DType{dtype.F32}

// Row returns the row that the case is for.
func (c Case) Row() string {
	row, _, _ := strings.Cut(c.Name, ": ")
	return row
}

// Bind returns the call with its arguments. Each use of it overwrites the slice of results of the last.
func (c Case) Bind(operands []T, sizes []int) func(S) []T {
	results := make([]T, 1)
	switch call := c.Call.(type) { // reflection would take longer than a small op
	case func(S, T) T:
		return func(s S) []T { results[0] = call(s, operands[0]); return results }
	case func(S, T, T) T:
		return func(s S) []T { results[0] = call(s, operands[0], operands[1]); return results }
	case func(S, T, T, T) T:
		return func(s S) []T { results[0] = call(s, operands[0], operands[1], operands[2]); return results }
	case func(S, T, int, int) T:
		return func(s S) []T { results[0] = call(s, operands[0], sizes[0], sizes[1]); return results }
	case func(S, T) (T, T):
		both := make([]T, 2)
		return func(s S) []T { both[0], both[1] = call(s, operands[0]); return both }
	}
	call, args := reflect.ValueOf(c.Call), []reflect.Value{{}}
	for _, x := range operands {
		args = append(args, reflect.ValueOf(x))
	}
	for _, size := range sizes {
		args = append(args, reflect.ValueOf(size))
	}
	return func(s S) []T {
		args[0], results = reflect.ValueOf(s), results[:0]
		for _, out := range call.Call(args) {
			if y, ok := reflect.TypeAssert[T](out); ok {
				results = append(results, y)
			} else {
				results = append(results, out.Interface().([]T)...)
			}
		}
		return results
	}
}
