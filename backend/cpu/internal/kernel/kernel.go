// Package kernel holds the innermost loops of the CPU backend: a portable Go
// form of each, and for float32, and the commonest of the other types' kernels,
// the generated assembly of the best instruction set that the processor has. The
// assembly comes from tools/cpugen.
//
// Kernels check nothing. Callers keep each call short, because assembly cannot
// be preempted. The package imports dtype and formula.
package kernel

import (
	"unsafe"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// Number is a type that arithmetic is done in.
type Number interface{ float32 | float64 | int64 }

// MaxLanes is the most values in a vector of any instruction set.
const MaxLanes = 16

// Splats says which of a kernel's operands, from the lowest bit, stand for one
// repeated value. Such an operand points at MaxLanes copies of it.
type Splats = int

// Ahead returns what to add to the Splats of a Map or a Chain, so that it prefetches
// as much memory from an address on as it writes from dst on. That need not exist.
func Ahead[T Number](dst *T, address uintptr) Splats {
	return int(address-uintptr(unsafe.Pointer(dst))) &^ (1<<ChainOperands - 1)
}

// Format is how a kernel's weights are stored: as its own type, or in 16 bits.
type Format int

// The formats.
const (
	Native Format = iota
	Half
	Brain
	formats
	// Pairs and Quads are only for tiles of float32, and are formats of a too: see Narrow.
	Pairs = formats
	Quads = formats + 1
)

// The largest matrix tile of any instruction set.
const (
	MaxRows    = 6
	MaxVectors = 4
)

// Map sets dst[i] = op(a[i], b[i], c[i]) for i < n, in each of its rows. It ignores operands that op lacks.
type Map[T Number] func(dst, a, b, c *T, n int, splats Splats, rows *Rows)

// Rows has a Map or a Chain go on to more rows than the first. Nil stands for no more.
type Rows struct {
	More int
	// Pitches has the bytes between the rows of dst, and then of each operand.
	Pitches [1 + ChainOperands]int
}

// ChainOperands is the most operands of a Chain.
const ChainOperands = 4

// Chain is a Map for several ops in one pass. It rounds after each, so its portable form is their Maps.
type Chain struct {
	// Shape is the ops in prefix order. Only an OpArg has an A.
	Shape []formula.Node
	Run   func(dst, a, b, c, d *float32, n int, splats Splats, rows *Rows)
}

// Chains is in the order of preference.
var Chains []Chain

// Update is a Chain that overwrites its first operands in turn.
type Update struct {
	// Steps has the ops of each in prefix order, with the operands from a on, and the parameters from p on.
	Steps []string
	// Streams is how many operands have n values. The others have one.
	Streams int
	Run     func(a, b, c, d *float32, n int, values *UpdateValues)
}

// UpdateValues has a place for each operand of an Update, and then for each parameter.
type UpdateValues [formula.MaxArgs + formula.MaxParams]float32

// Tile sets c = a b + add, for a fixed number of rows and of vectors of columns,
// with a [rows, k] and b [k, columns]. Strides are in bytes between rows, and
// add may be nil. It prefetches from ahead, which moves on by step bytes for each k.
type Tile[T Number] func(k int, a *T, lda int, b unsafe.Pointer, ldb int, c *T, ldc int, add *T, ldadd int, ahead uintptr, step int)

// Tiles is indexed by the rows less one and the vectors less one.
type Tiles[T Number] [MaxRows][MaxVectors]Tile[T]

// DotColumns is how many rows of b a Dot takes.
const DotColumns = 4

// Dot sets c = a bᵀ, for a fixed number of rows, with a [rows, k] and
// b [groups DotColumns, k]. Strides are in bytes between rows, and k is at least Lanes.
type Dot[T Number] func(k int, a *T, lda int, b unsafe.Pointer, ldb int, c *T, ldc, groups int)

// Deal is indexed by the format of src. It copies rows into whole panels of float32 that are next
// bytes apart. It prefetches so many bytes ahead of what it reads. It is empty without assembly.
var Deal [formats]func(dst unsafe.Pointer, next int, src unsafe.Pointer, lds, rows, columns, ahead int)

// Set is the kernels for one type.
type Set[T Number] struct {
	// Lanes is the values in a vector. A full tile has Rows rows of Vectors
	// vectors, and a full Dot has DotRows rows.
	Lanes, Rows, Vectors, DotRows int

	Map [formula.NumOps]Map[T]
	// partialMap stops near the first value that is too large for it, and returns how many it did.
	partialMap [formula.NumOps]func(dst, a, b, c *T, n int, splats Splats) int

	// Sum, Prod, Max and Min reduce n values, of which Max and Min need one.
	Sum, Prod, Max, Min func(x *T, n int) T
	// Find returns the position of the first value that equals v or is NaN, or n.
	Find func(x *T, n int, v T) int
	// ExpSum sets dst[i] = exp(x[i] - shift), where that is at most 1, and
	// returns their sum. It may flush a subnormal result to zero.
	ExpSum func(dst, x *T, n int, shift T) T
	// Normalise sets dst[i] = (x[i] - centre) scale gamma[i] + beta[i]. Splats
	// is for gamma and beta.
	Normalise func(dst, x, gamma, beta *T, n int, splats Splats, centre, scale T)
	// NormSums and NormSlope are the adjoint of Normalise, where u = (x - centre) scale.
	// The first adds grad u to dgamma and grad to dbeta, and stores the sums of
	// grad gamma and grad gamma u. The second sets dst = (grad gamma + shift + u slope) scale.
	NormSums  func(sums, dgamma, dbeta, x, grad, gamma *T, n int, splats Splats, centre, scale T)
	NormSlope func(dst, x, grad, gamma *T, n int, splats Splats, centre, scale, shift, slope T)
	Turns     Turns[T]
	Band      Band[T]

	// Weigh turns rows of n scores into weights 2 exp(factor (score - peak)), for a
	// positive factor. It first raises each running peak, and shrinks the running sum
	// and the row of out to match. Settle divides each row of out by its running sum,
	// unless that is zero. Strides are in bytes, and n and width are whole vectors.
	Weigh  func(rows int, running *Running[T], scores *T, lds, n int, out *T, ldout, width int, factor T)
	Settle func(rows int, running *Running[T], out *T, ldout, width int)
	// Unweigh settles rows of weights p, and turns the gradient d of each into that of its scores, factor p (d - Σ p d).
	Unweigh func(rows int, running *Running[T], p, d *T, ld, n int, factor T)

	// Tiles is indexed by b's format. Those of Pairs and Quads may be absent.
	Tiles [Quads + 1]Tiles[T]
	// Edges are Native tiles whose last vector has only step values, and that prefetch nothing.
	Edges Tiles[T]
	// Dots is indexed by b's format and the rows less one.
	Dots [formats][MaxRows]Dot[T]
	// Windows is indexed as Tiles is, by kind. Mixing and Paired have any number of rows, Place has PlaceRows, and the others Rows.
	Windows   [windowKinds][MaxRows][MaxVectors]Window[T]
	Route     Route[T]
	AddPlaces AddPlaces[T]
	Blend     Blend[T]
	// ShortBlends has a faster Blend, or nil, for rows of exactly so many vectors.
	ShortBlends [7]Blend[T]
	Fourier     Fourier[T]
}

// The kernels in use.
var (
	F32 = withNarrow(portable[float32]())
	F64 = portable[float64]()
	I64 = portable[int64]()
)

// Mover moves a block of rows by columns values, of which the columns fill at least
// one vector of F32. Strides are in bytes between rows.
type Mover func(dst unsafe.Pointer, ldd int, src unsafe.Pointer, lds int, rows, columns int)

// Movers is empty without assembly, since the backend's strided loops are the portable form.
var Movers struct {
	// Convert is indexed by the dtypes of dst and src. It has the commonest pairs.
	Convert [dtype.Bool + 1][dtype.Bool + 1]Mover
	// Transpose loads src [rows, columns] into dst [columns, rows], which is F32.
	// It is indexed by the dtype of src, and the rows and columns fill whole vectors.
	Transpose [dtype.Bool + 1]Mover

	// The rest move 32 bits at a time. These read rows with strides of 0, -1 and 2.
	Repeat, Reverse, Alternate Mover
	// Thin transposes squares of a vector's size, which are a step of bytes apart.
	// It loads only so many whole vectors of each, and stores only so many.
	Thin func(dst unsafe.Pointer, ldd, dstStep int, src unsafe.Pointer, lds, srcStep, squares, loads, stores int)
}

// Prefetch asks the cache for so many bytes of each row. The memory need not exist.
var Prefetch = func(first uintptr, stride, rows, bytes int) {}
