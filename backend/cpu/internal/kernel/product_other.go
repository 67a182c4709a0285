//go:build !amd64

package kernel

// Product returns the processor's name, if it has one.
func Product() string { return "" }

func secondCache() int { return 0 }

func slowSubnormals() bool { return false }
