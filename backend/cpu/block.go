package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// A block is a matrix in memory. Its strides count elements.
type block struct {
	first        unsafe.Pointer
	dtype        dtype.DType
	down, across int
}

// element returns the address of an operand's element at an offset.
func element(o *backend.Operand, offset int) unsafe.Pointer {
	return unsafe.Add(o.Mem.Host, o.Offset+offset*o.DType.Size())
}

func (b block) at(row, column int) block {
	b.first = unsafe.Add(b.first, (row*b.down+column*b.across)*b.dtype.Size())
	return b
}

func (b block) transposed() block {
	b.down, b.across = b.across, b.down
	return b
}

// isDense reports whether the block's elements are of dt and lie in one run.
func (b block) isDense(dt dtype.DType, rows, columns int) bool {
	return b.dtype == dt && (b.across == 1 || columns == 1) && (b.down == columns || rows == 1)
}

// shifted returns the block that starts so many elements on.
func (b block) shifted(offset int) block {
	b.first = unsafe.Add(b.first, offset*b.dtype.Size())
	return b
}

func advance[T any](p *T, n int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), n*int(unsafe.Sizeof(*p))))
}

// rowsOf returns a block of contiguous rows in working memory.
func (e *engine[T]) rowsOf(first *T, down int) block {
	return block{unsafe.Pointer(first), e.dtype, down, 1}
}

func formatOf(dt dtype.DType) (format kernel.Format, ok bool) {
	switch dt {
	case dtype.F16:
		return kernel.Half, true
	case dtype.BF16:
		return kernel.Brain, true
	}
	return kernel.Native, dt == dtype.F32
}

// dense returns a block's elements in one run of T: where they are, or copied to staging.
func (e *engine[T]) dense(staging []T, src block, rows, columns int) *T {
	if src.isDense(e.dtype, rows, columns) {
		return (*T)(src.first)
	}
	move(e.rowsOf(&staging[0], columns), src, rows, columns)
	return &staging[0]
}

// A band is contiguous rows that a kernel can read, which start pitch bytes apart.
type band[T kernel.Number] struct {
	first *T
	pitch int
}

// isBand reports whether kernels can work on a block's rows where they are.
func (e *engine[T]) isBand(b block, columns int) bool {
	return b.dtype == e.dtype && (b.across == 1 || columns == 1)
}

// place returns a block's rows if kernels can work on them, and otherwise room for them in staging.
func (e *engine[T]) place(staging []T, b block, columns int) band[T] {
	if e.isBand(b, columns) {
		return band[T]{(*T)(b.first), b.down * int(unsafe.Sizeof(staging[0]))}
	}
	return band[T]{&staging[0], columns * int(unsafe.Sizeof(staging[0]))}
}

// load is place, and fills staging if it is used.
func (e *engine[T]) load(staging []T, src block, rows, columns int) band[T] {
	if !e.isBand(src, columns) {
		move(e.rowsOf(&staging[0], columns), src, rows, columns)
	}
	return e.place(staging, src, columns)
}

// store completes a block that was written where place said.
func (e *engine[T]) store(dst block, staging []T, rows, columns int) {
	if !e.isBand(dst, columns) {
		move(dst, e.rowsOf(&staging[0], columns), rows, columns)
	}
}

func (b band[T]) row(i int) *T { return (*T)(unsafe.Add(unsafe.Pointer(b.first), i*b.pitch)) }

// from returns the rows from a column on.
func (b band[T]) from(column int) band[T] { return band[T]{advance(b.first, column), b.pitch} }

// addRows sets dst = a + b, in blocks of T whose rows are contiguous.
func (e *engine[T]) addRows(dst, a, b block, rows, columns int) {
	for row := range rows {
		e.kernels.Map[formula.OpAdd](advance((*T)(dst.first), row*dst.down), advance((*T)(a.first), row*a.down), advance((*T)(b.first), row*b.down), nil, columns, 0, nil)
	}
}
