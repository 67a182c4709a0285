package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/tensor"
)

// Info describes a tensor in a file.
type Info struct {
	Name  string
	DType dtype.DType
	Shape []int
	// Bytes is the size of its data.
	Bytes int
}

// An Entry is a tensor and where its data lies.
type Entry struct {
	Info
	File   *File
	Offset int
}

// A Set is the tensors of a checkpoint, and the files that hold them.
type Set struct {
	Name    string
	Entries map[string]Entry
	Files   []*File
}

// NewSet returns a set that has no files yet.
func NewSet(name string) Set { return Set{Name: name, Entries: map[string]Entry{}} }

// Open opens the file that the set is named for, and has readHeader list its
// tensors. It closes the file if that fails.
func (set *Set) Open(src Source, readHeader func(*File) error) error {
	file, err := src.open(set.Name)
	if err != nil {
		return err
	}
	set.Files = append(set.Files, file)
	if err := readHeader(file); err != nil {
		return errors.Join(err, set.Close())
	}
	return nil
}

// Names returns the names of the tensors, sorted.
func (set *Set) Names() []string { return slices.Sorted(maps.Keys(set.Entries)) }

// Info describes a tensor, and reports whether there is one.
func (set *Set) Info(name string) (Info, bool) {
	e, ok := set.Entries[name]
	e.Shape = slices.Clone(e.Shape)
	return e.Info, ok
}

// ByOffset returns the entries in the order of their data.
func (set *Set) ByOffset() []Entry {
	return slices.SortedFunc(maps.Values(set.Entries), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(a.Name, b.Name))
	})
}

// Place turns offsets from the start of the data into places in file.
func (set *Set) Place(file *File, start int) {
	for name, e := range set.Entries {
		set.Entries[name] = Entry{e.Info, file, start + e.Offset}
	}
}

// Tensor returns the named tensor on the scope's device.
func (set *Set) Tensor(s tensor.Scope, name string) tensor.Tensor {
	e, ok := set.Entries[name]
	if !ok {
		return s.Fail(ErrNoTensor, "%q has no tensor %q", set.Name, name)
	}
	return e.File.Tensor(s, e.Offset, e.Bytes, e.DType, e.Shape)
}

// ReadAt fills p with the bytes of the named tensor from an offset.
func (set *Set) ReadAt(name string, p []byte, offset int) error {
	e, ok := set.Entries[name]
	if !ok {
		return fmt.Errorf("%w: %q has no tensor %q", ErrNoTensor, set.Name, name)
	}
	if offset < 0 || len(p) > e.Bytes-offset {
		return fmt.Errorf("%q: %q has %d bytes, and not %d from byte %d", set.Name, name, e.Bytes, len(p), offset)
	}
	if n, err := e.File.ReadAt(p, int64(e.Offset+offset)); n < len(p) {
		return fmt.Errorf("%q was closed, truncated or became unreadable: %w", set.Name, err)
	}
	return nil
}

// Close closes the files.
func (set *Set) Close() error {
	var errs []error
	for _, file := range set.Files {
		errs = append(errs, file.Close())
	}
	return errors.Join(errs...)
}
