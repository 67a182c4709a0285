package tensor

import (
	"unsafe"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/engine"
)

// smallRead is the most bytes that Read takes from Go's heap without asking
// the CPU's budget. A failed make would end the process.
const smallRead = 64 << 20

const hostRead = "a replay does not read to the host: Keep the tensor, and read it afterwards"

// Read waits for x and returns its elements in row-major order, or the first
// error of the scope. T must be x's element type, except that float32 also
// reads the narrower floats, which it holds exactly.
func Read[T dtype.Element](s Scope, x Tensor) ([]T, error) {
	if !s.readable(&x, dtype.Of[T]()) {
		return nil, s.Err()
	}
	if bytes := dtype.Of[T]().Bytes(x.Len()); bytes > smallRead {
		if _, total, err := device.CPU.Memory(); err == nil && bytes > total {
			s.Fail(ErrOutOfMemory, "out of memory: %v takes %d bytes, and the host has %d", x.dims(), bytes, total)
			return nil, s.Err()
		}
	}
	values := make([]T, x.Len())
	if err := ReadInto(s, values, x); err != nil {
		return nil, err
	}
	return values, nil
}

// readable reports whether x can be read as dt.
func (s Scope) readable(x *Tensor, dt dtype.DType) bool {
	s.into = 0
	_, ok := s.begin(1, x)
	return ok && (x.dtype == dt || dt == dtype.F32 && x.dtype.Wide() == dt ||
		s.reject(ErrDType, "the tensor is %v, and cannot be read as %v: Cast it first", x.dtype, dt))
}

// ReadInto is Read into a slice of x's length.
func ReadInto[T dtype.Element](s Scope, dst []T, x Tensor) error {
	dt := dtype.Of[T]()
	if !s.readable(&x, dt) {
		return s.Err()
	}
	c := s.Child()
	defer c.Close()
	if x.dtype != dt {
		x = Cast(c, x, dt)
	}
	if len(dst) != x.Len() {
		s.Fail(ErrShape, "%v has %d elements, but the slice has %d", x.dims(), x.Len(), len(dst))
	}
	return ReadBytes(c, dtype.AsBytes(dst), x)
}

// ReadBytes waits for x and copies its storage, of any dtype and in row-major
// order, to a slice of x.DType().Bytes(x.Len()) bytes.
func ReadBytes(s Scope, dst []byte, x Tensor) error {
	c := s.Child()
	defer c.Close()
	if dev, ok := c.begin(1, &x); ok && c.uncaptured(hostRead) && c.densify(&x) {
		if stream := c.stream(dev); stream != nil {
			c.withRegion(&x, func(src engine.Region) error { return stream.Download(dst, src) })
		}
	}
	return s.Sync()
}

// Item waits for x, which has one element, and returns it as Read would.
func Item[T dtype.Element](s Scope, x Tensor) (T, error) {
	var one [1]T
	err := ReadInto(s, one[:], x)
	return one[0], err
}

// Data returns the elements of a contiguous tensor that the host can address,
// without a copy. The slice must not be used once s is closed or reset, and
// must not be written to if x is mapped from a file.
func Data[T dtype.Element](s Scope, x Tensor) ([]T, error) {
	s.into = 0
	var data []byte
	_, ok := s.begin(1, &x)
	ok = ok && s.uncaptured(hostRead) &&
		(x.dtype == dtype.Of[T]() || s.reject(ErrDType, "the tensor is %v, not %v", x.dtype, dtype.Of[T]())) &&
		(x.IsContiguous() || s.reject(ErrShape, "the tensor is not contiguous: use Contiguous, or Read")) &&
		s.share(&x, s.frame) &&
		s.withRegion(&x, func(r engine.Region) (err error) {
			data, err = r.Host()
			return err
		})
	if err := s.Sync(); !ok || err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), x.Len()), nil
}
