// Package backendtest checks that a device computes and behaves as weft
// requires. A backend's own test is one call:
//
//	func TestConformance(t *testing.T) { backendtest.Run(t, dev) }
//
// A program, such as "weft selftest", ranges over [Results] instead.
//
// # What is checked
//
// Checks are named family/case/dtype, as in "matmul/tensor.MatMul/f16", so that
// go test's -run and -skip flags select them. Each case of the op families is
// compared with a naive float64 reference, within PyTorch's tolerances, at odd
// and empty sizes and in many layouts: dense, unaligned, transposed, sliced,
// stepped and broadcast; into a poisoned destination between guard values; over
// one of its own operands; with packed weights; without fusion; and twice, for
// the same bits. Cases whose names end in "large" hold most of the arithmetic,
// and are the ones to skip on a very slow emulator.
//
// The checks named catalogue/family/row/dtype are the rows of docs/ops.md. Their
// values and gradients are compared with stored ones from PyTorch and its kin,
// and the gradients in F64 with finite differences.
//
// The "wide" family checks integers and sizes that need more than 32 bits, and
// the "runtime" family buffers, copies, accounts, budgets, ordering and
// profiling. That family changes the device's budget for a moment, counts the
// process's allocations and ends with device.Shutdown, so nothing else may use
// weft beside it.
//
// The "capture" family compares replays of random programs with eager execution.
//
// A check is skipped only if the device declines something that the contract
// leaves optional, such as F64 without the feature "f64", or if it lacks the
// memory or the second device that the check needs. The checks that fill and
// scan several gigabytes run only if WEFT_TEST_HUGE is 1.
//
// The package uses only weft's public API. It imports no backend, and not
// package testing.
package backendtest

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"runtime/debug"
	"slices"

	"github.com/weft/weft/device"
)

// ErrSkipped is matched by the result of a check that does not apply to the device.
var ErrSkipped = errors.New("skipped")

func skipped(why error) error { return fmt.Errorf("%w: %w", ErrSkipped, why) }

// Tester is the part of *testing.T that Run uses.
type Tester[T any] interface {
	Run(name string, f func(t T)) bool
	Error(args ...any)
	Skip(args ...any)
}

// Run runs every check on d, as subtests of t, which is a *testing.T.
func Run[T Tester[T]](t T, d device.Device) {
	if err := d.Available(); err != nil {
		t.Error(err)
		return
	}
	for _, c := range checks() {
		t.Run(c.name, func(t T) {
			if err := c.on(d); errors.Is(err, ErrSkipped) {
				t.Skip(err)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}

// Results runs the checks on d, one for each step, and yields their names and
// results: nil for a pass, an error matching ErrSkipped, or a failure. A filter
// that is not nil chooses the checks by name.
func Results(d device.Device, filter *regexp.Regexp) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, c := range checks() {
			if (filter == nil || filter.MatchString(c.name)) && !yield(c.name, c.on(d)) {
				return
			}
		}
	}
}

// A check is what passes or fails.
type check struct {
	name string
	run  func(d device.Device) error
}

// on runs the check. A backend's panic fails it, and lets the others run.
func (c check) on(d device.Device) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return c.run(d)
}

// families is the case table. The simplest come first, since the later rely on them.
var families = []struct {
	name  string
	cases func() []opCase
}{
	{"view", viewCases},
	{"rearrange", rearrangeCases},
	{"cast", castCases},
	{"create", createCases},
	{"map", mapCases},
	{"reduce", reduceCases},
	{"mapsum", mapSumCases},
	{"sort", sortCases},
	{"index", indexCases},
	{"matmul", matMulCases},
	{"rope", ropeCases},
	{"coded", codedCases},
	{"window", windowCases},
	{"fft", fftCases},
	{"random", randomCases},
	{"linear", linearCases},
	{"softmax", softmaxCases},
	{"norm", normCases},
	{"attention", attentionCases},
	{"conv", convCases},
	{"pool", poolCases},
	{"resize", resizeCases},
}

func checks() (all []check) {
	for _, family := range families {
		for _, c := range family.cases() {
			c.name = family.name + "/" + c.name
			all = append(all, c.checks()...)
		}
	}
	all = append(all, catalogueChecks()...)
	for _, s := range slices.Concat(wideScenarios(), deviceScenarios, memoryScenarios, copyScenarios, captureScenarios, decoderScenarios(), executionScenarios) {
		all = append(all, check{s.name, s.run})
	}
	return all
}
