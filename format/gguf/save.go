package gguf

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/weft/weft/format/internal/store"
	"github.com/weft/weft/internal/replace"
	"github.com/weft/weft/tensor"
)

// maxNameBytes is the longest name of a tensor that llama.cpp accepts.
const maxNameBytes = 63

// A file with quantised tensors must give the number of their blocks' layouts.
const (
	layoutKey     = "general.quantization_version"
	layoutVersion = uint32(2)
)

// Save writes tensors, from any devices and with any strides, as Stream does.
func Save(s tensor.Scope, name string, tensors map[string]tensor.Tensor, metadata Metadata) error {
	err := s.Sync()
	var infos []Info
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		x := tensors[name]
		if bad := store.CheckTensor(x); bad != nil {
			err = cmp.Or(err, fmt.Errorf("tensor %q: %w", name, bad))
		}
		infos = append(infos, Info{Name: name, DType: x.DType(), Shape: x.Shape()})
	}
	if err != nil {
		return fmt.Errorf("gguf: saving %q: %w", name, err)
	}
	return Stream(name, metadata, infos, func(w io.Writer, i int) error {
		return store.WriteTensor(s, w, tensors[infos[i].Name])
	})
}

// Stream writes a file whose tensors need never all be in memory. It calls data
// for each index of tensors in turn, to write that tensor's bytes in row-major
// order. The Bytes of an Info are not read. The metadata may be nil, and gains
// general.quantization_version if a tensor is quantised.
//
// The file is written under another name, synced and renamed, so a failure
// leaves an old one as it was. The same input always gives the same bytes.
func Stream(name string, metadata Metadata, tensors []Info, data func(w io.Writer, i int) error) error {
	err := replace.File(name, func(w io.Writer) error { return write(w, metadata, slices.Clone(tensors), data) })
	if err != nil {
		return fmt.Errorf("gguf: saving %q: %w", name, err)
	}
	return nil
}

func write(w io.Writer, metadata Metadata, tensors []Info, data func(w io.Writer, i int) error) error {
	if data == nil && len(tensors) > 0 {
		return errors.New("the function for the data is nil")
	}
	alignment, err := metadata.alignment()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(tensors, func(t Info) bool { return t.DType.IsCoded() }) {
		given := metadata
		metadata = Metadata{layoutKey: layoutVersion}
		maps.Copy(metadata, given)
	}
	header, err := encodeHeader(metadata, tensors, alignment)
	if err != nil {
		return err
	}
	zeros := make([]byte, alignment)
	if _, err := w.Write(append(header, zeros[:padding(len(header), alignment)]...)); err != nil {
		return err
	}
	for i, t := range tensors {
		counted := &counter{Writer: w}
		if err := data(counted, i); err != nil {
			return fmt.Errorf("tensor %q: %w", t.Name, err)
		}
		if counted.bytes != t.Bytes {
			return fmt.Errorf("tensor %q: %d bytes were written, but %v %v takes %d", t.Name, counted.bytes, t.DType, t.Shape, t.Bytes)
		}
		if _, err := w.Write(zeros[:padding(t.Bytes, alignment)]); err != nil {
			return err
		}
	}
	return nil
}

// A counter counts the bytes that pass through it.
type counter struct {
	io.Writer
	bytes int
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.bytes += n
	return n, err
}

// encodeHeader returns all that comes before the padding, and sets each tensor's Bytes.
func encodeHeader(metadata Metadata, tensors []Info, alignment int) (header []byte, err error) {
	if err := checkCounts(uint64(len(tensors)), uint64(len(metadata))); err != nil {
		return nil, err
	}
	header = binary.LittleEndian.AppendUint32([]byte(magic), version)
	header = binary.LittleEndian.AppendUint64(header, uint64(len(tensors)))
	header = binary.LittleEndian.AppendUint64(header, uint64(len(metadata)))
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		header, err = appendValue(appendString(header, key), metadata[key])
		if err = cmp.Or(checkKey(uint64(len(key))), err); err != nil {
			return nil, fmt.Errorf("key %.200q: %w", key, err)
		}
	}
	offset, seen := 0, map[string]bool{}
	for i := range tensors {
		t := &tensors[i]
		if header, err = appendRecord(header, t, offset); seen[t.Name] {
			err = errors.New("it appears twice")
		}
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", t.Name, err)
		}
		offset, seen[t.Name] = offset+t.Bytes+padding(t.Bytes, alignment), true
	}
	if len(header) > maxHeaderBytes {
		return nil, errHeaderSize
	}
	return header, nil
}

func appendRecord(header []byte, t *Info, offset int) ([]byte, error) {
	if len(t.Name) > maxNameBytes {
		return nil, fmt.Errorf("the name is over the limit of %d bytes", maxNameBytes)
	}
	number, err := numberOf(t.DType)
	if err = cmp.Or(err, checkRank(len(t.Shape))); err != nil {
		return nil, err
	}
	if t.Bytes, err = storage(*t); err != nil {
		return nil, err
	}
	header = binary.LittleEndian.AppendUint32(appendString(header, t.Name), uint32(len(t.Shape)))
	for _, size := range slices.Backward(t.Shape) {
		header = binary.LittleEndian.AppendUint64(header, uint64(size))
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(header, number), uint64(offset)), nil
}
