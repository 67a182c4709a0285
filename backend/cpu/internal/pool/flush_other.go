//go:build !amd64

package pool

func flush() (before uint32) { return 0 }

func restore(uint32) {}
