// Package safetensors reads and writes the safetensors format, in which most
// published models keep their weights.
//
// A file on disk is mapped, so opening it reads only its header, and a tensor on
// the CPU is a view of the mapping. Every dtype of the format is read. Complex
// numbers (C64) come as F32 with an extra last axis of 2.
//
// Opening is strict. The header must be valid JSON with no name repeated, each
// tensor's bytes must be as many as its shape takes, and the tensors must cover
// the rest of the file with no gap or overlap. docs/limits.md gives the limits.
//
// The package imports tensor and the floors below it.
package safetensors

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"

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

// File is a safetensors file, or all the shards of a checkpoint. It is safe for
// concurrent use.
type File struct {
	tensors  store.Set
	metadata map[string]string
}

// Open opens a file on disk. A name that ends in ".json" is the index of a
// sharded checkpoint, and opens the shards that it lists.
func Open(name string, opts Options) (*File, error) {
	return opener{store.OnDisk(opts)}.open(name)
}

// OpenFS is Open for a file of fsys, such as an embed.FS. The file is mapped if
// it is an *os.File; otherwise each tensor is read when it is asked for.
func OpenFS(fsys fs.FS, name string, opts Options) (*File, error) {
	return opener{store.In(fsys, opts)}.open(name)
}

// OpenModel opens the weights of a Hugging Face model: model.safetensors, or
// else the shards that model.safetensors.index.json lists.
func OpenModel(fsys fs.FS, opts Options) (*File, error) {
	const single, index = "model.safetensors", "model.safetensors.index.json"
	f, err := OpenFS(fsys, single, opts)
	if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	if _, absent := fs.Stat(fsys, index); errors.Is(absent, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w, and there is no %s either", err, index)
	}
	return OpenFS(fsys, index, opts)
}

type opener struct{ store.Source }

func (o opener) open(name string) (*File, error) {
	open := o.openSingle
	if strings.EqualFold(path.Ext(name), ".json") {
		open = o.openSharded
	}
	f, err := open(name)
	if err != nil {
		return nil, fmt.Errorf("safetensors: %q: %w", name, err)
	}
	return f, nil
}

func (o opener) openSingle(name string) (*File, error) {
	f := &File{tensors: store.NewSet(name)}
	return f, f.tensors.Open(o.Source, f.readHeader)
}

// Names returns the names of the tensors, sorted.
func (f *File) Names() []string { return f.tensors.Names() }

// Info describes a tensor without reading it, and reports whether there is one.
func (f *File) Info(name string) (Info, bool) { return f.tensors.Info(name) }

// Metadata returns the header's free-form text. Where shards disagree, the one
// whose name sorts first wins.
func (f *File) Metadata() map[string]string { return maps.Clone(f.metadata) }

// Tensor returns the named tensor on the scope's device, and fails as an op does.
//
// On the CPU the tensor is read-only: Clone it to write to it. It views the
// mapping, unless its data is misaligned or Bool. It stays valid after Close,
// and freeing it gives its pages back. If the file is truncated meanwhile, ops
// on the tensor fail with tensor.ErrFault.
func (f *File) Tensor(s tensor.Scope, name string) tensor.Tensor { return f.tensors.Tensor(s, name) }

// ReadAt fills p with the stored bytes of the named tensor from an offset. It
// leaves the mapping alone, so a few rows of a large table cost no resident memory.
func (f *File) ReadAt(name string, p []byte, offset int) error {
	return f.tensors.ReadAt(name, p, offset)
}

// Close closes the file. Tensors that were taken from it stay valid, but no
// more can be taken. Closing again does nothing.
func (f *File) Close() error { return f.tensors.Close() }
