// Package weights takes a model's tensors from its checkpoint, checks each
// against the shape that the model expects, and puts it on a device.
//
// It imports format/safetensors, tensor and the floors below them.
package weights

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/tensor"
)

// Options configures a Loader.
type Options struct {
	// Context, if not nil, ends the loading once it is done.
	Context context.Context
	// Device is where the weights go. The zero Device is the default one.
	Device device.Device
	// Precision is F32, F16, BF16 or I8, or else zero to keep what is stored, save
	// that F64 becomes F32. A floating type converts the weights, block formats too;
	// but stored BF16 is never narrowed to F16, whose range it can exceed. BF16 and I8
	// also let products round to that type. I8 leaves block formats as they are.
	Precision dtype.DType
	// Outliers says that a few features of the activations dwarf the rest, so that
	// I8 needs a scale for each block of a row, as Q8_0 has.
	Outliers bool
	// Rename, if not nil, turns a stored name into the one that the model asks for.
	Rename func(stored string) string
}

// Loader reads weights from one checkpoint. After its first error it does
// nothing more, and Finish returns that error.
type Loader struct {
	file    Checkpoint
	catalog *Catalog
	scope   tensor.Scope
	opts    Options
	kept    Set
	isLent  bool // the file belongs to a Rows
	err     error
}

// Set is the tensors of one model.
type Set []tensor.Tensor

// Free releases the tensors.
func (set Set) Free() {
	for _, t := range set {
		tensor.Free(t)
	}
}

// Open opens the safetensors checkpoint in the root of fsys. The caller must call Finish.
func Open(fsys fs.FS, opts Options) (*Loader, error) {
	return New(opts, func() (Checkpoint, error) { return safetensors.OpenModel(fsys, safetensors.Options{}) })
}

// New is Open for the checkpoint that open returns, which it calls only if the options are good.
func New(opts Options, open func() (Checkpoint, error)) (*Loader, error) {
	if !slices.Contains([]dtype.DType{dtype.Invalid, dtype.F32, dtype.F16, dtype.BF16, dtype.I8}, opts.Precision) {
		return nil, fmt.Errorf("the precision of a model is f32, f16, bf16 or i8, not %v", opts.Precision)
	}
	err := opts.Device.Available()
	if opts.Device == (device.Device{}) {
		opts.Device, err = device.Default()
	}
	if err != nil {
		return nil, err
	}
	file, err := open()
	if err != nil {
		return nil, err
	}
	catalog, err := NewCatalog(file, opts.Rename)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	// A cache would round each weight up to a class of sizes, and keep what packing frees.
	scope := tensor.NewScope(tensor.WithDevice(opts.Device), tensor.WithAllocator(device.Direct), tensor.WithContext(opts.Context))
	return &Loader{file: file, catalog: catalog, scope: scope, opts: opts}, nil
}

// Device returns where the weights go.
func (l *Loader) Device() device.Device { return l.scope.Device() }

// Err returns the first error so far.
func (l *Loader) Err() error { return cmp.Or(l.err, l.scope.Err()) }

// DType returns the dtype that a tensor has once it is converted, or Invalid if there is no such tensor.
func (l *Loader) DType(name string) dtype.DType {
	if stored := l.catalog.DType(name); stored != dtype.Invalid {
		return l.target(stored)
	}
	return dtype.Invalid
}

// Stored returns a tensor of the given shape just as it is stored: floating, or
// in one of GGML's block formats. It is for use within Build.
func (l *Loader) Stored(name string, shape ...int) tensor.Tensor {
	if info := l.find(name, shape); l.Err() == nil {
		return l.file.Tensor(l.scope, info.Name)
	}
	return l.scope.Failed()
}

func (l *Loader) find(name string, shape []int) safetensors.Info {
	info, err := l.catalog.Take(name, shape)
	l.err = cmp.Or(l.Err(), err)
	return info
}

// Build returns the weight that f computes, and frees all else that f made, which
// gives back the pages of the checkpoint that it read.
func (l *Loader) Build(f func(s tensor.Scope) tensor.Tensor) tensor.Tensor {
	root := l.scope
	l.scope = root.Child()
	weight := root.Keep(f(l.scope))
	l.scope.Close()
	l.scope = root
	l.kept = append(l.kept, weight)
	return weight
}

// Stacked returns the tensors that read gives for some parts, one above another. One alone is not copied.
func Stacked[T any](s tensor.Scope, parts []T, read func(T) tensor.Tensor) tensor.Tensor {
	if len(parts) == 1 {
		return read(parts[0])
	}
	var tensors []tensor.Tensor
	for _, part := range parts {
		tensors = append(tensors, read(part))
	}
	return tensor.Concat(s, 0, tensors...)
}

// Matrix returns the named weights, each [out, in], one above another and packed for nn.Linear.
func (l *Loader) Matrix(out, in int, names ...string) tensor.Tensor {
	return l.Build(func(s tensor.Scope) tensor.Tensor {
		return l.Packed(s, Stacked(s, names, func(name string) tensor.Tensor { return l.Converted(s, l.Stored(name, out, in)) }))
	})
}

// Vector returns the named biases or scales, each [size], end to end. They are
// too small to be worth narrowing, so they are always F32.
func (l *Loader) Vector(size int, names ...string) tensor.Tensor {
	return l.Build(func(s tensor.Scope) tensor.Tensor {
		return Stacked(s, names, func(name string) tensor.Tensor { return tensor.Cast(s, l.Stored(name, size), dtype.F32) })
	})
}

// Table returns a table of embeddings. On the CPU it stays mapped, in its stored
// dtype, so that only the rows in use are ever read.
func (l *Loader) Table(rows, width int, name string) tensor.Tensor {
	return l.Build(func(s tensor.Scope) tensor.Tensor {
		table := l.Stored(name, rows, width)
		if l.Device() == device.CPU {
			return table
		}
		return l.Converted(s, table)
	})
}

// Finish hands over the weights unless there was an error, and closes the
// checkpoint unless it is handed over too, in a Rows.
func (l *Loader) Finish() (Set, error) {
	_, unread := l.catalog.Rest()
	err := cmp.Or(l.err, l.scope.Close(), unread)
	if err != nil || !l.isLent {
		err = cmp.Or(err, l.file.Close())
	}
	if err != nil {
		l.kept.Free()
		return nil, err
	}
	return l.kept, nil
}
