package pool

import "runtime"

// floatMode and setFloatMode read and write the thread's MXCSR register.
func floatMode() uint32
func setFloatMode(mode uint32)

// flush makes the goroutine's arithmetic take subnormal operands and results as
// zero, until restore is given what it returns.
//
// The mode belongs to the thread, and Go does not save it on a switch. A locked
// thread runs no other goroutine, and starts no thread that would inherit it.
func flush() (before uint32) {
	const denormalsAreZero, flushToZero = 1 << 6, 1 << 15
	runtime.LockOSThread()
	before = floatMode()
	setFloatMode(before | denormalsAreZero | flushToZero)
	return before
}

func restore(mode uint32) {
	setFloatMode(mode)
	runtime.UnlockOSThread()
}
