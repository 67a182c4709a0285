package cpu

import (
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/pool"
)

// transferBytes is a task's share of a transfer. Go cannot interrupt a copy or
// a clear, so a long one would keep the garbage collector waiting.
const transferBytes = 256 << 10

// A transfer copies src to dst, or clears dst if src is nil.
type transfer struct{ dst, src []byte }

func (t *transfer) Task(i int, _ *pool.Local) {
	lo, hi := split{len(t.dst), transferBytes}.bounds(i)
	if t.src == nil {
		clear(t.dst[lo:hi])
	} else {
		copy(t.dst[lo:hi], t.src[lo:hi])
	}
}

func (q runner) move(dst, src []byte) error {
	if backend.Overlap(unsafe.Pointer(unsafe.SliceData(dst)), len(dst), unsafe.Pointer(unsafe.SliceData(src)), len(src)) {
		copy(dst, src)
		return nil
	}
	q.moving = transfer{dst, src}
	defer func() { q.moving = transfer{} }()
	return q.caller.Run(&q.moving, ceilDiv(len(dst), transferBytes), nil)
}

// target returns memory that is about to be written.
func (q runner) target(dst *backend.Memory, offset, size int) []byte {
	q.fresh.add(dst, offset, size)
	q.fresh.run(&q.caller, nil)
	return dst.Bytes()[offset:][:size]
}

func (q runner) Upload(dst *backend.Memory, offset int, src []byte) error {
	return q.move(q.target(dst, offset, len(src)), src)
}

func (q runner) Download(dst []byte, src *backend.Memory, offset int) (err error) {
	if fault := backend.Guard(func() { err = q.move(dst, src.Bytes()[offset:][:len(dst)]) }, src); fault != nil {
		return fault
	}
	return err
}

func (q runner) Copy(dst *backend.Memory, dstOffset int, src *backend.Memory, srcOffset, size int) error {
	return q.Download(q.target(dst, dstOffset, size), src, srcOffset)
}

func (q runner) Zero(dst *backend.Memory, offset, size int) error {
	return q.move(q.target(dst, offset, size), nil)
}
