package quantize

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/tensor"
)

const (
	bandValues = 1 << 16 // about how many one goroutine converts at a time
	maxHalf    = 65504
)

// A reader gives the stored bytes of tensors.
type reader interface {
	ReadAt(name string, p []byte, offset int) error
}

// inMemory is a reader of one tensor.
type inMemory []byte

func (data inMemory) ReadAt(_ string, p []byte, offset int) error {
	copy(p, data[offset:])
	return nil
}

// A job turns one tensor of the source into one of the new file.
type job struct {
	file     reader
	from, to gguf.Info
	// These are as in arch.Module.
	transposed  bool
	interleaved int
}

// layout returns the rows of the result and their width. A vector is a column,
// unless it is stored in blocks.
func (j job) layout() (rows, width int) {
	width = j.from.DType.BlockLen()
	if len(j.to.Shape) > 1 {
		width = max(j.to.Shape[len(j.to.Shape)-1], width)
	}
	return j.to.Bytes / j.to.DType.Bytes(width), width
}

// run converts bands of rows on every core, and emits them in order.
func (j job) run(ctx context.Context, emit func(data []byte) error) error {
	rows, width := j.layout()
	band, cores := max(bandValues/width, 1), runtime.GOMAXPROCS(0)
	results := make([][]byte, 8*cores)
	for first := 0; first < rows; first += band * len(results) {
		var workers errgroup.Group
		workers.SetLimit(cores)
		batch := results[:min(len(results), (rows-first+band-1)/band)]
		for i := range batch {
			workers.Go(func() (err error) {
				if lo := first + i*band; ctx.Err() == nil {
					batch[i], err = j.convert(lo, min(band, rows-lo), width)
				}
				return cmp.Or(err, ctx.Err())
			})
		}
		if err := workers.Wait(); err != nil {
			return err
		}
		for _, data := range batch {
			if err := emit(data); err != nil {
				return err
			}
		}
	}
	return nil
}

// convert returns the new bytes of some rows.
func (j job) convert(first, rows, width int) ([]byte, error) {
	data, err := j.read(first, rows, width)
	if err != nil || j.from.DType == j.to.DType && !j.transposed {
		return data, err
	}
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	defer s.Close()
	x := tensor.Cast(s, tensor.FromBytes(s, data, j.from.DType, rows*width), dtype.F32)
	if j.transposed {
		x = tensor.Contiguous(s, tensor.Transpose(s, tensor.Reshape(s, x, width, rows), 0, 1))
	}
	values, err := tensor.Data[float32](s, x)
	if err != nil || j.to.DType == dtype.F32 {
		return slices.Clone(dtype.AsBytes(values)), err
	}
	if i := slices.IndexFunc(values, func(v float32) bool { return !(v >= -maxHalf && v <= maxHalf) }); i >= 0 {
		return nil, fmt.Errorf("row %d holds %v, which %v cannot", first+i/width, values[i], j.to.DType)
	}
	data = make([]byte, j.to.DType.Bytes(len(values)))
	if j.to.DType == dtype.F16 {
		return data, tensor.ReadBytes(s, data, tensor.Cast(s, x, dtype.F16))
	}
	j.to.DType.Encode(data, values)
	return data, nil
}

// read returns the stored bytes of some rows: as [width, rows] if they are transposed.
func (j job) read(first, rows, width int) ([]byte, error) {
	pieces, start := 1, func(int) int { return first * width } // in values
	switch size := j.interleaved; {
	case j.transposed:
		pieces, start = width, func(column int) int { return column*j.to.Shape[0] + first }
	case size > 0:
		pieces, start = rows, func(i int) int {
			head, row := (first+i)/size, (first+i)%size
			return (head*size + row/2 + row%2*size/2) * width
		}
	}
	data := make([]byte, j.from.DType.Bytes(rows*width))
	for i := range pieces {
		size := len(data) / pieces
		if err := j.file.ReadAt(j.from.Name, data[i*size:][:size], j.from.DType.Bytes(start(i))); err != nil {
			return nil, err
		}
	}
	return data, nil
}
