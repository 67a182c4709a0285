package store

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/tensor"
)

// Tensor returns size bytes from offset, which lie within the file, as a tensor
// on the scope's device. On the CPU it is read-only, and views the mapping if it can.
func (f *File) Tensor(s tensor.Scope, offset, size int, dt dtype.DType, shape []int) tensor.Tensor {
	if !s.Check(0) {
		return s.Failed()
	}
	data, opts, err := f.data(offset, size, dt)
	if err != nil {
		return s.Fail(err, "%q: %v", f.name, err)
	}
	opts.ReadOnly = true
	c := s.Child()
	defer c.Close()
	return tensor.To(s, tensor.WrapBytes(c, data, dt, shape, opts), s.Device())
}

func (f *File) data(offset, size int, dt dtype.DType) (data []byte, opts tensor.WrapOptions, err error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.source == nil {
		return nil, opts, fs.ErrClosed
	}
	aligned := dt.IsCoded() || offset%dt.Size() == 0
	if f.whole != nil && size > 0 && aligned && dt != dtype.Bool {
		data, opts = view(f.whole, offset, size)
		return data, opts, nil
	}
	block, err := readBlock(io.NewSectionReader(f.reader, int64(offset), int64(size)), size)
	if err != nil {
		return nil, opts, err
	}
	data = block.Memory().Bytes()[:size]
	if dt == dtype.Bool { // kernels and Go's bool rely on 0 and 1, and a file may hold any byte
		for i, b := range data {
			data[i] = min(b, 1)
		}
	}
	return data, tensor.WrapOptions{Release: block.Release}, nil
}

// faultReach is how far from a page that is touched the system may map others too.
const faultReach = 2 << 20

// view lends part of whole. Releasing it gives back the pages that it made
// resident, so that a loader which packs a weight does not hold it twice.
func view(whole *engine.Block, offset, size int) ([]byte, tensor.WrapOptions) {
	whole.Retain()
	all, file := whole.Memory().Bytes(), whole.Memory().File
	return all[offset:][:size], tensor.WrapOptions{File: file, Release: func() {
		if file != "" {
			// A neighbour that is still in use only has to fault its pages in again.
			first := max(offset-faultReach, 0)
			discard(all[first-first%os.Getpagesize() : min(offset+size+faultReach, len(all))])
		}
		whole.Release()
	}}
}

// CheckTensor returns the reason, if there is one, that x cannot be written.
func CheckTensor(x tensor.Tensor) error {
	if x.IsZero() {
		return errors.New("it is the zero Tensor")
	}
	return x.Err()
}

// writeChunk is the most values that WriteTensor holds on the host at once. It
// is a multiple of every block length.
const writeChunk = 1 << 20

// WriteTensor writes the storage of x, from any device, in row-major order.
func WriteTensor(s tensor.Scope, w io.Writer, x tensor.Tensor) error {
	c := s.Child()
	defer c.Close()
	count, dt := x.Len(), x.DType()
	flat := tensor.Reshape(c, x, count)
	buffer := make([]byte, dt.Bytes(min(count, writeChunk)))
	for lo := 0; lo < count; lo += writeChunk {
		hi := min(lo+writeChunk, count)
		data := buffer[:dt.Bytes(hi-lo)]
		if err := tensor.ReadBytes(c, data, tensor.Slice(c, flat, 0, lo, hi)); err != nil {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return c.Err()
}
