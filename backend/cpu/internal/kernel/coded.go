package kernel

import (
	"unsafe"

	"github.com/weft/weft/dtype"
)

// Kernels for block formats multiply bytes by bytes. tools/cpugen describes
// their layouts: packed blocks, which interleave Lanes rows of a weight;
// records, which hold a run of a row of activations; and expanded lines.
const (
	RunLength = 32
	// MaxRunLines is the most lines that a run expands to.
	MaxRunLines = RunLength/4 + 2
)

// Blocks is the kernels for one block format. Their results are c = a wᵀ + add,
// with strides in bytes. The records of the rows that one call takes are
// interleaved, a run at a time.
type Blocks struct {
	RecordSize int // in bytes
	// Round turns a row of activations into records, stride bytes apart.
	Round func(blocks int, records unsafe.Pointer, stride int, x *float32)
	// Stream, indexed by the rows less one, reads packed blocks, for Lanes columns.
	// If Coded.Halves, it prefetches half as many bytes from each of first and second.
	Stream [MaxRows]func(blocks int, records, w unsafe.Pointer, first, second uintptr, c *float32, ldc int, add *float32, ldadd int)
	// Expand writes packed blocks to one vector of each line of a tile's weights.
	Expand func(blocks int, dst, w unsafe.Pointer)
	// Tile reads expanded lines, for Rows rows of Vectors vectors. Work has room for two tiles.
	Tile func(blocks int, records, w unsafe.Pointer, work, c *float32, ldc int, add *float32, ldadd int)

	// decode reads blocks that are not packed, from the words of the first, given their halves as floats.
	decode func(blocks int, dst *float32, words unsafe.Pointer, halves *float32)
}

// Coded is the kernels for block formats. It is empty without assembly for bytes,
// since decoding the weights and multiplying floats is the portable form.
var Coded struct {
	// A Tile has Rows rows of Vectors vectors, and a Stream up to StreamRows rows.
	Lanes, Rows, Vectors, StreamRows int
	// Halves says that a thread should take turns between the halves of the weights, since it reads two streams faster than one.
	Halves bool
	// SignedBias is what packing adds to each of Q8_0's bytes.
	SignedBias byte

	Q80, Q40, Q50, Q4K, Q5K, Q6K Blocks
}

// BlockLayout places the fields of a block format: Halves 16-bit floats from
// byte HalvesAt, and 32-bit words, which fill the rest, from byte WordsAt.
type BlockLayout struct {
	*Blocks
	Halves, HalvesAt, WordsAt int
}

var blockLayouts = [256]BlockLayout{
	dtype.Q8_0: {&Coded.Q80, 1, 0, 2},
	dtype.Q4_0: {&Coded.Q40, 1, 0, 2},
	dtype.Q5_0: {&Coded.Q50, 1, 0, 2},
	dtype.Q4_K: {&Coded.Q4K, 2, 0, 4},
	dtype.Q5_K: {&Coded.Q5K, 2, 0, 4},
	dtype.Q6_K: {&Coded.Q6K, 1, 208, 0},
}

// BlocksOf returns a dtype's kernels, or false if it has none.
func BlocksOf(dt dtype.DType) (BlockLayout, bool) {
	return blockLayouts[dt], blockLayouts[dt].Blocks != nil && Coded.Lanes > 0
}
