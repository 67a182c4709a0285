package device

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/engine"
)

// Buffer is an array of T in a device's memory. Its methods wait for their
// work, except CopyAsync. A Buffer may be used from many goroutines, except
// while it is being resized. tensor.FromBuffer gives one a shape.
type Buffer[T dtype.Element] engine.Buffer

func (b *Buffer[T]) bytes() *engine.Buffer { return (*engine.Buffer)(b) }

// BufferOptions configures a Buffer. The zero value is the usual case.
type BufferOptions struct {
	Space Space
	// Align is the alignment in bytes: a power of two up to the page size. It is at least 64.
	Align int
	// Dirty leaves new elements with whatever the memory held, instead of zeros.
	Dirty bool
}

// NewBuffer allocates n elements on d.
func NewBuffer[T dtype.Element](d Device, n int, opts BufferOptions) (*Buffer[T], error) {
	width := dtype.Of[T]().Size()
	if n < 0 {
		return nil, fmt.Errorf("device.NewBuffer: the length is negative: %d", n)
	}
	if n > math.MaxInt/width {
		return nil, fmt.Errorf("device.NewBuffer: %w: %d elements of %d bytes", ErrOutOfMemory, n, width)
	}
	u, err := d.open()
	if err != nil {
		return nil, err
	}
	b, err := u.NewBuffer(n*width, engine.BufferOptions(opts))
	if err != nil {
		return nil, fmt.Errorf("device.NewBuffer: %w", err)
	}
	return (*Buffer[T])(b), nil
}

// Len returns the number of elements.
func (b *Buffer[T]) Len() int { return b.bytes().Size() / dtype.Of[T]().Size() }

// Device returns the device that the buffer belongs to.
func (b *Buffer[T]) Device() Device {
	d, _ := b.bytes().Origin()
	return Device(d)
}

// Free releases the memory of the buffer and of every slice that shares it.
// Tensors that view it and queued work keep it until they are done. Freeing
// twice is harmless.
func (b *Buffer[T]) Free() { b.bytes().Free() }

// Slice returns elements lo to hi, sharing b's memory.
func (b *Buffer[T]) Slice(lo, hi int) (*Buffer[T], error) {
	if lo < 0 || hi < lo || hi > b.Len() {
		return nil, fmt.Errorf("device.Buffer: %w: [%d:%d] of %d elements", backend.ErrIndex, lo, hi, b.Len())
	}
	width := dtype.Of[T]().Size()
	return (*Buffer[T])(b.bytes().Slice(lo*width, hi*width)), nil
}

func (b *Buffer[T]) retain() (engine.Typed, error) {
	r, err := b.bytes().Retain()
	return engine.Typed{Region: r, DType: dtype.Of[T]()}, err
}

func (b *Buffer[T]) with(f func(r engine.Region) error) error {
	r, err := b.bytes().Retain()
	if err == nil {
		defer r.Block.Release()
		err = f(r)
	}
	if err != nil {
		return fmt.Errorf("device.Buffer: %w", err)
	}
	return nil
}

func (b *Buffer[T]) onStream(f func(s *engine.Stream, r engine.Region) error) error {
	return b.with(func(r engine.Region) error {
		return r.Block.Borrow(func(s *engine.Stream) error { return f(s, r) })
	})
}

// Write copies src, which has the buffer's length, into it.
func (b *Buffer[T]) Write(src []T) error {
	return b.onStream(func(s *engine.Stream, r engine.Region) error { return s.Upload(r, dtype.AsBytes(src)) })
}

// Read copies the buffer into dst, which has its length.
func (b *Buffer[T]) Read(dst []T) error {
	return b.onStream(func(s *engine.Stream, r engine.Region) error { return s.Download(dtype.AsBytes(dst), r) })
}

// Zero sets every element to zero.
func (b *Buffer[T]) Zero() error { return b.onStream((*engine.Stream).Zero) }

// Copy copies src, which has the same length and may be on any device, into b.
func (b *Buffer[T]) Copy(src *Buffer[T]) error {
	return b.onStream(func(s *engine.Stream, r engine.Region) error { return src.copyTo(s, r) })
}

// CopyAsync is Copy, queued on a stream of b's device. To overlap a copy to or
// from the host with other work, make one side a Pinned buffer of that device.
func (b *Buffer[T]) CopyAsync(s *Stream, src *Buffer[T]) error {
	if s == nil {
		return errors.New("device.Buffer: the stream is nil")
	}
	return b.with(func(r engine.Region) error { return src.copyTo((*engine.Stream)(s), r) })
}

func (b *Buffer[T]) copyTo(s *engine.Stream, dst engine.Region) error {
	src, err := b.bytes().Retain()
	if err != nil {
		return err
	}
	defer src.Block.Release()
	return s.Copy(dst, src)
}

// Resize changes the buffer's length and keeps the elements that fit. New ones
// are zero unless the buffer is Dirty. The elements move, so that earlier slices
// of the buffer are freed, and tensors that view it keep the old memory. If
// Resize fails, the buffer is unchanged.
func (b *Buffer[T]) Resize(n int) error {
	var resized *Buffer[T]
	err := b.onStream(func(s *engine.Stream, old engine.Region) (err error) {
		d, opts := b.bytes().Origin()
		if resized, err = NewBuffer[T](Device(d), n, BufferOptions(opts)); err != nil {
			return err
		}
		return resized.with(func(r engine.Region) error {
			r.Size = min(r.Size, old.Size)
			old.Size = r.Size
			return s.Copy(r, old)
		})
	})
	if err != nil {
		resized.Free()
		return err
	}
	b.Free()
	*b = *resized
	return nil
}

// Host waits for queued work on a buffer that is on the CPU, pinned or
// unified, and returns its elements without a copy. The slice is valid until
// the buffer is freed or resized, and does not keep it from being collected.
func (b *Buffer[T]) Host() (values []T, err error) {
	err = b.with(func(r engine.Region) error {
		data, err := r.Host()
		values = unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), min(len(data), b.Len()))
		return err
	})
	return values, err
}

// Address returns the first element as the device's kernels see it.
func (b *Buffer[T]) Address() (address uint64, err error) {
	err = b.with(func(r engine.Region) error {
		address = r.Block.Memory().Address + uint64(r.Offset)
		return nil
	})
	return address, err
}
