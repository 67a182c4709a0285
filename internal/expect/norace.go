//go:build !race

package expect

// Race is whether the race detector is built in.
const Race = false
