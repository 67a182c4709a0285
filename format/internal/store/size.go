package store

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
)

// Bytes returns the bytes that a tensor takes.
func Bytes(dt dtype.DType, shape []int) (int, error) {
	count := uint64(1)
	for _, size := range shape {
		if size < 0 {
			return 0, fmt.Errorf("a size is negative: %v", shape)
		}
		var carry uint64
		if carry, count = bits.Mul64(count, uint64(max(size, 1))); carry != 0 || count > backend.MaxElements {
			return 0, fmt.Errorf("%v has more than 2^59 elements", shape)
		}
	}
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	if int(count)%dt.BlockLen() != 0 {
		return 0, fmt.Errorf("%v %v does not fill whole bytes", dt, shape)
	}
	return dt.Bytes(int(count)), nil
}

// Truncated returns the error for a file that is shorter than its header says.
func Truncated(need uint64, have int) error {
	return fmt.Errorf("the file is truncated: it should have at least %d bytes, and has %d", need, have)
}
