//go:build !linux

package hostmem

// Populate does nothing where pages are small, and their faults short.
func Populate([]byte, <-chan struct{}) bool { return true }
