package cpu

import (
	"unsafe"

	"github.com/weft/weft/dtype"
)

// movePairs is move for n rows of two neighbours, such as complex numbers. Those of F32 go as one word.
func movePairs(dst, src block, n int) {
	if dst.dtype != dtype.F32 || src.dtype != dtype.F32 || dst.down == 2 && src.down == 2 {
		move(dst, src, n, 2)
		return
	}
	type pair [2]float32
	to, from, toStep, fromStep := dst.first, src.first, 4*dst.down, 4*src.down
	// Each turn leaves a pair for later, so that no address passes the end.
	for ; n > 4; n -= 4 {
		*(*pair)(to) = *(*pair)(from)
		*(*pair)(unsafe.Add(to, toStep)) = *(*pair)(unsafe.Add(from, fromStep))
		to, from = unsafe.Add(to, 2*toStep), unsafe.Add(from, 2*fromStep)
		*(*pair)(to) = *(*pair)(from)
		*(*pair)(unsafe.Add(to, toStep)) = *(*pair)(unsafe.Add(from, fromStep))
		to, from = unsafe.Add(to, 2*toStep), unsafe.Add(from, 2*fromStep)
	}
	for i := range n {
		*(*pair)(unsafe.Add(to, i*toStep)) = *(*pair)(unsafe.Add(from, i*fromStep))
	}
}
