package tensor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/device"
)

// The kinds of failure, for errors.Is. An op that its device cannot run matches
// errors.ErrUnsupported, and a cancelled one matches its context's error.
var (
	ErrShape       = errors.New("bad shape")
	ErrDType       = errors.New("bad dtype")
	ErrDevice      = errors.New("operands on different devices")
	ErrArgument    = errors.New("bad argument")
	ErrDestination = errors.New("bad destination")
	ErrClosed      = errors.New("the scope is closed")
	ErrFreed       = device.ErrFreed
	ErrOutOfMemory = device.ErrOutOfMemory
	ErrIndex       = backend.ErrIndex
	// ErrCapture says that a replay could not do what eager execution does.
	ErrCapture = errors.New("not replayable")
	// ErrFault says that a mapped file could no longer be read.
	ErrFault = backend.ErrFault
)

// Error is the failure of an op.
type Error struct {
	// Op is the function that the program called, such as "tensor.MatMul".
	Op string
	// Rule says what was wrong, with the actual shapes, dtypes or devices.
	Rule string
	// Err is the kind of failure, or its cause.
	Err error
	// File and Line are where the program called Op.
	File string
	Line int
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s: %s (%s:%d)", e.Op, e.Rule, path.Base(e.File), e.Line)
}

// Unwrap returns e.Err.
func (e *Error) Unwrap() error { return e.Err }

const module = "github.com/weft/weft/"

// opPackages hold ops. An error names the outermost of their functions on the
// stack, so that a composite is blamed instead of the ops that it is made of.
var opPackages = []string{
	"tensor", "nn", "nn/layer", "optim", "audio", "vision", "diffusion", "format/safetensors", "format/internal/store",
}

func newError(kind error, rule string) *Error {
	e := &Error{Rule: rule, Err: kind}
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		name, ours := strings.CutPrefix(frame.Function, module)
		pkg, _, _ := strings.Cut(name, ".")
		if !ours || !slices.Contains(opPackages, pkg) || strings.HasSuffix(frame.File, "_test.go") {
			if strings.Contains(e.Op, "-range") || e.File != "" && strings.HasPrefix(frame.Function, "runtime.") {
				continue // an iterator that runs an op's loop, or the start of the goroutine
			}
			if e.File, e.Line = frame.File, frame.Line; e.Op != "tensor.Scope.Fail" { // whatever calls that is an op too
				break
			}
		}
		e.Op = strings.NewReplacer("[...]", "", "(*", "", ")", "").Replace(path.Base(name))
	}
	return e
}

// Fail stores an error in the scope, unless it has one, and returns a failed
// result. It is how an op written outside this package reports a broken rule.
// The error matches kind.
func (s Scope) Fail(kind error, format string, args ...any) Tensor {
	if s.root != nil && s.root.failure == nil {
		s.root.fail(newError(kind, fmt.Sprintf(format, args...)))
	}
	return s.Failed()
}

// Failed returns the result of an op in a scope that has an error.
func (s Scope) Failed() Tensor {
	if s.root == nil {
		return Tensor{hold: &hold{err: errNoScope()}}
	}
	if s.root.failure == nil {
		s.root.fail(newError(ErrArgument, "Failed was called on a scope with no error"))
	}
	return Tensor{hold: s.root.failure}
}

func errNoScope() *Error { return newError(ErrClosed, "the zero Scope cannot be used: call NewScope") }

func (r *root) fail(err *Error) {
	if r.failure == nil {
		r.failure = &hold{err: err}
	}
}

// reject is Fail for functions that report whether they succeeded.
func (s Scope) reject(kind error, format string, args ...any) bool {
	s.Fail(kind, format, args...)
	return false
}

// succeeded stores an error from a lower floor, and reports whether there was none.
func (s Scope) succeeded(err error) bool { return err == nil || s.rejectError(err) }

func (s Scope) rejectError(err error) bool {
	// Lower floors see only a closed channel, and cannot tell a deadline from a cancellation.
	if r := s.root; r != nil && r.ctx != nil && errors.Is(err, context.Canceled) {
		err = cmp.Or(r.ctx.Err(), err)
	}
	return s.reject(err, "%v", err)
}
