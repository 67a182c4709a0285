// Package workload times weft through its public API, for the bench command.
//
// A workload is named by a kind, its sizes and any options, as in
// "matmul:1024x1024x1024:tb". Each kind makes random inputs, and checks its
// result before anything is timed.
package workload

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/stopwatch"
	"github.com/weft/weft/tensor"
)

// A kind of workload is registered in kinds by the file that defines it.
type kind struct {
	// sizes names the sizes, as in "MxKxN".
	sizes   string
	options []string
	// prepare sets the job's step and its counts, and checks its result.
	prepare func(j *job) error
}

var kinds = map[string]kind{}

// usage returns the form of each kind's name.
func usage() []string {
	var forms []string
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		form := name + ":" + kinds[name].sizes
		for _, option := range kinds[name].options {
			form += "[:" + option + "]"
		}
		forms = append(forms, form)
	}
	return forms
}

// Setting is where workloads run.
type Setting struct {
	Device device.Device
	// Precision is that of models, and of matmul, linear and attention. Zero means F32.
	Precision dtype.DType
	// OpenModel finds a published model by name.
	OpenModel func(ctx context.Context, name string) (fs.FS, error)
}

// A job is a workload that is ready to run.
type job struct {
	Setting
	// s owns the inputs.
	s       tensor.Scope
	sizes   []int
	options []string
	// step does the work once, in a scope that is reset afterwards.
	step func(s tensor.Scope)
	// operations and bytes are the least arithmetic, and reading of memory, that a step needs.
	operations, bytes int
	arithmetic        dtype.DType
	cleanup           func()
}

func (j *job) has(option string) bool { return slices.Contains(j.options, option) }

// tolerance returns how far a result near 1 may be from the truth.
func (j *job) tolerance() float64 {
	if j.arithmetic == dtype.Invalid || j.arithmetic == dtype.F32 {
		return 1e-4
	}
	if j.Precision == dtype.I8 {
		return 1e-1
	}
	return 2e-2
}

// Workload is something to time.
type Workload struct {
	Name string
	// Operations counts two for a multiply-add. Bytes is the data that must be read.
	Operations, Bytes int
	// Arithmetic is the type that the operations were asked for in. Zero means F32.
	Arithmetic dtype.DType

	stopwatch.Watch

	job job
}

// CheckName returns the error that Open would for a name that is wrong.
func CheckName(name string) error {
	_, err := new(job).parse(name)
	return err
}

// parse sets the sizes and options, and returns the kind.
func (j *job) parse(name string) (kind, error) {
	fields := strings.Split(name, ":")
	k, known := kinds[fields[0]]
	if !known || len(fields) < 2 {
		return k, fmt.Errorf("unknown workload %q: use one of\n%s", name, strings.Join(usage(), "\n"))
	}
	j.options = fields[2:]
	for text := range strings.SplitSeq(fields[1], "x") {
		size, _ := strconv.Atoi(text)
		j.sizes = append(j.sizes, size)
	}
	if len(j.sizes) != strings.Count(k.sizes, "x")+1 || slices.Min(j.sizes) < 1 {
		return k, fmt.Errorf("workload %q: the sizes are %s, each a positive number", name, k.sizes)
	}
	for _, option := range j.options {
		if !slices.Contains(k.options, option) {
			return k, fmt.Errorf("workload %q: %q is not one of its options, %q", name, option, k.options)
		}
	}
	return k, nil
}

// Open prepares a workload and checks its result. The caller must Close it.
func Open(name string, setting Setting) (*Workload, error) {
	w := &Workload{Name: name, job: job{Setting: setting}}
	j := &w.job
	k, err := j.parse(name)
	if err != nil {
		return nil, err
	}
	j.s = tensor.NewScope(tensor.WithDevice(setting.Device), tensor.WithSeed(1))
	if err := k.prepare(j); err != nil {
		w.Close()
		return nil, fmt.Errorf("workload %q: %w", name, err)
	}
	w.Scope, w.Step = j.s, j.step
	w.Operations, w.Bytes, w.Arithmetic = j.operations, j.bytes, j.arithmetic
	return w, nil
}

// Close frees the workload's memory.
func (w *Workload) Close() {
	if w.job.cleanup != nil {
		w.job.cleanup()
	}
	w.job.s.Close()
}
