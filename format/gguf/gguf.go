// Package gguf reads and writes GGUF, the format of llama.cpp, in which one file
// holds a model's quantised weights, its settings and its vocabulary.
//
// Versions 2 and 3 are read, little-endian, and version 3 is written. A file on
// disk is mapped, so opening it reads only its header, and a tensor on the CPU is
// a view of the mapping. Shapes are row-major, as everywhere in weft: the reverse
// of the order in which the file and llama.cpp list them.
//
// Opening is strict. No key or name may repeat, and tensors must be aligned, lie
// within the file and not overlap. A tensor of a type that package dtype lacks is
// an error that names the type and matches [errors.ErrUnsupported].
// docs/limits.md gives the limits.
//
// The package imports tensor and the floors below it.
package gguf

import (
	"fmt"
	"io/fs"
	"maps"

	"github.com/weft/weft/format/internal/store"
	"github.com/weft/weft/internal/textfile"
	"github.com/weft/weft/tensor"
)

var (
	// ErrNoTensor says that a file has no tensor of the name asked for.
	ErrNoTensor = store.ErrNoTensor
	// ErrLFSPointer says that a file is the note that Git leaves in place of a large one.
	ErrLFSPointer = textfile.ErrLFSPointer
)

// Options configures the opening of a file. The zero value is the usual case.
//
// Its field NoMap reads each tensor into memory when it is asked for. Such a tensor
// does not depend on the file, which suits one that may change or go away.
type Options = store.Options

// Info describes a tensor as File.Tensor returns it: its Name, DType and Shape,
// and the Bytes of its data.
type Info = store.Info

// File is a GGUF file, or all the parts of a split one. It is safe for concurrent use.
type File struct {
	tensors  store.Set
	metadata Metadata
}

// Open opens a file on disk. Any part of a split model, such as
// "m-00001-of-00003.gguf", opens all its parts.
func Open(name string, opts Options) (*File, error) {
	return opener{store.OnDisk(opts)}.open(name)
}

// OpenFS is Open for a file of fsys, such as an embed.FS. The file is mapped if
// it is an *os.File; otherwise each tensor is read when it is asked for.
func OpenFS(fsys fs.FS, name string, opts Options) (*File, error) {
	return opener{store.In(fsys, opts)}.open(name)
}

type opener struct{ store.Source }

func (o opener) open(name string) (*File, error) {
	f, err := o.openPart(name)
	if err == nil {
		f, err = o.withOtherParts(f)
	}
	if err != nil {
		return nil, fmt.Errorf("gguf: %q: %w", name, err)
	}
	return f, nil
}

func (o opener) openPart(name string) (*File, error) {
	f := &File{tensors: store.NewSet(name), metadata: Metadata{}}
	return f, f.tensors.Open(o.Source, f.readHeader)
}

// Names returns the names of the tensors, sorted.
func (f *File) Names() []string { return f.tensors.Names() }

// Info describes a tensor without reading it, and reports whether there is one.
func (f *File) Info(name string) (Info, bool) { return f.tensors.Info(name) }

// Metadata returns the file's keys and values; of a split model, those of its
// first part. The map is the caller's, but the slices in it must not be changed.
func (f *File) Metadata() Metadata { return maps.Clone(f.metadata) }

// Tensor returns the named tensor on the scope's device, and fails as an op does.
//
// On the CPU the tensor is a read-only view of the mapping. It stays valid after
// Close, and freeing it gives its pages back. If the file is truncated meanwhile,
// ops on the tensor fail with tensor.ErrFault.
func (f *File) Tensor(s tensor.Scope, name string) tensor.Tensor { return f.tensors.Tensor(s, name) }

// ReadAt fills p with the stored bytes of the named tensor from an offset. It
// leaves the mapping alone, so a few rows of a large table cost no resident memory.
func (f *File) ReadAt(name string, p []byte, offset int) error {
	return f.tensors.ReadAt(name, p, offset)
}

// Close closes the file. Tensors that were taken from it stay valid, but no
// more can be taken. Closing again does nothing.
func (f *File) Close() error { return f.tensors.Close() }
