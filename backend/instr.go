package backend

import (
	"unsafe"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
)

// Op is the kind of an instruction.
//
// Unless an op says otherwise, operands have any strides, inputs and results
// share a plain dtype, arithmetic is in that dtype's Wide type, and results
// overlap neither inputs nor themselves. Inputs may be empty. Results must be
// the same bits on every run.
type Op uint8

// The primitives, which every backend runs for at least F32, F16, BF16, I8,
// U8, I32, I64 and Bool (MatMul, Unfold and Fold: for the floats among them).
const (
	// Map stores Program(In..., Scalars) in Out[0]. All operands have one
	// shape, and each has any plain dtype: values are converted to Compute
	// when loaded, and from it when stored (to nearest even; toward zero into
	// an integer, whose high bits are then dropped; to Bool by comparing with
	// zero). The identity between equal dtypes copies bits. An input may be
	// the very same view as the result.
	Map Op = iota + 1

	// Reduce combines the last Axes axes of In[0] by Reducer. Out[0] has the
	// other axes, and any dtype with the same Wide type. Max and Min
	// propagate NaN, and are not asked of an empty run.
	Reduce

	// ArgReduce stores in Out[0] (I64) the position along the last axis of
	// In[0] of the first NaN, or else of the first Max or Min.
	ArgReduce

	// Scan stores running totals by Reducer (Sum or Prod) along the last
	// axis. Out[0] has any dtype with the same Wide type.
	Scan

	// Sort orders In[0] stably along its last axis, with NaN greatest, by
	// Descending. Out[0] gets the values and Out[1] (I64) their positions.
	Sort

	// Gather sets Out[0][..., j, ...] = In[0][..., In[1][..., j, ...], ...]
	// along Axis. In[1] (I32 or I64) has the shape of Out[0], and In[0]
	// differs from it only along Axis. An index outside the axis is ErrIndex.
	Gather

	// Scatter updates Out[0][..., In[1][..., j, ...], ...] with
	// In[0][..., j, ...] along Axis, in order of j, by Reducer (Replace or
	// Sum). In[1] is as for Gather, with the shape of In[0].
	Scatter

	// MatMul multiplies In[0] [..., M, K] by In[1] [..., K, N] into Out[0]
	// [..., M, N]. All have the same leading axes. In[1] may be F16 or BF16
	// when the others are F32.
	MatMul

	// Dequantise decodes In[0], of a coded dtype and dense, into Out[0], of a
	// floating dtype.
	Dequantise

	// Unfold copies the windows of In[0] [N, C, size...] into Out[0]
	// [N, C, kernel..., position...]. Padding reads as Scalars[0].
	Unfold

	// Fold is the adjoint of Unfold: each element of Out[0] [N, C, size...] is
	// the sum of the elements of In[0] [N, C, kernel..., position...] that
	// Unfold would copy it to.
	Fold

	// FFT transforms In[0] [..., n, 2], complex numbers as F32 or F64 pairs,
	// with the kernel exp(-2πi jk/n), or its conjugate if Inverse, times Scale.
	// A backend may decline any n that is not a power of two, and any Scale but 1.
	FFT

	// Philox draws from Philox4x32-10. In[0] (I64, [2]) holds a key and a
	// counter; element i, in row-major order, uses the block at counter + i,
	// with zeros for the upper counter words. Out[w] (F32), for one or two
	// results, gets the top 24 bits of word w, over 2^24.
	Philox
)

// The fused instructions, which a backend may decline. Optional inputs that are
// absent have a nil Mem.
const (
	// Linear stores x wᵀ + bias in Out[0] [..., N], for In = x [..., K],
	// w [N, K] and an optional bias [N]. The weights may be packed, coded or
	// narrower than x. If they are packed and of a block format, x may first be
	// rounded to 8 bits, with a scale for each block's length of it. If they have
	// an Arithmetic, they may be I8, and x may be rounded to that too. The bias is
	// of any floating dtype. If Program is not nil, it is applied before rounding,
	// with that sum as its operand 0 and In[3:], each shaped like the result, as
	// its others.
	Linear Op = iota + Philox + 1

	// Softmax normalises exp(In[0]) along Axis, and takes the logarithm if Log.
	// By the time that it reaches a backend, that axis is the last.
	Softmax

	// Norm divides In[0], less its mean if Centre, by sqrt(mean square + Eps)
	// along the last axis, multiplies by an optional In[1] [D] and adds an
	// optional In[2] [D], both of any floating dtype.
	Norm

	// Attention stores softmax(scores) v in Out[0] [B, H, Lq, Dv], for In =
	//
	//	q [B, H, Lq, D], k [B, G, Lk, D], v [B, G, Lk, Dv],
	//	optional mask (Bool) and bias, both [B, H, Lq, Lk],
	//	optional query and key offsets (I32, [S+1]), both or neither.
	//
	// If q is F32, k and v may both be F16 or both BF16.
	// Head h reads group h / (H/G). A score is Scale q·k, then
	// Softcap tanh(score/Softcap) if Softcap is positive, plus the bias.
	//
	// Offsets cut both sequences into S segments that attend only within
	// themselves; offsets that fall or leave the sequence are ErrIndex. Query
	// i of a segment with m queries and n keys stands at p = i + n - m, and
	// sees key j unless the mask is false, the bias is -Inf, Causal and j > p,
	// or Window is positive and j <= p - Window. A key that is not seen never
	// reaches the result, and a query that sees none gives zeros. If RoundWeights,
	// the weights may be rounded to the dtype of q before they multiply v.
	Attention

	// NormAdjoint and AttentionAdjoint take all the inputs of Norm or Attention,
	// and then the gradient of its result. They store the gradients of the first
	// three inputs, in the Wide type; for Norm, [D] even if the input is absent.
	// None is empty. What a query does not see gets no gradient from it, and
	// does not reach any other gradient.
	NormAdjoint
	AttentionAdjoint

	// Conv stores in Out[0] [N, O, Positions...] the product of each window of
	// x [N, C, Size...], whose padding is zeros, with w [O, C/Groups, Kernel...].
	// The inputs are x, w, and then a bias [O] and the operands of a Program
	// as for Linear. The weights may be coded or narrower than x, or packed as
	// the matrix of their first axis by the rest. If that is for an Arithmetic,
	// it is BF16, the rest have C last, C is even, Groups is 1, and x is not F16.
	Conv

	// ConvTranspose is the adjoint of Conv in x. It takes x [N, O, Positions...]
	// and the same w, never packed, to Out[0] [N, C, Size...], and then adds a
	// bias [C] and applies a Program as Conv does.
	ConvTranspose

	// ConvWeights is the adjoint of Conv in w. It takes In = x [N, C, Size...]
	// and y [N, O, Positions...] to Out[0] [O, C/Groups, Kernel...].
	ConvWeights

	// MaxPool stores in Out[0] [N, C, Positions...] the Max of each window of
	// In[0] [N, C, Size...], whose padding is -Inf.
	MaxPool

	// SumPool is MaxPool for the sum times Scale, with padding of zero.
	SumPool

	// MaxPoolIndex is MaxPool, and also stores in Out[1] (I64) the row-major
	// place in its plane of each window's first NaN, or else of its first
	// greatest element. A window that is all padding gives -1.
	MaxPoolIndex

	// MaxPoolAdjoint takes In = x, its MaxPool y, and g shaped like y. Each
	// element of Out[0], shaped like x, is the sum of g over the windows where
	// it is the first tap that is NaN or equals y.
	MaxPoolAdjoint

	// Resample takes In[0] [N, C, H, W] to Out[0] [N, C, H', W']. In[1] (I32) and
	// In[2] (the Wide type) are [H', taps], and row i of the result sums the rows
	// In[1][i] times the weights In[2][i]. In[3] and In[4] do the same for columns.
	// An axis whose pair is absent is left as it is. A tap of weight zero does not
	// reach the result. No input is empty, and an index outside its axis is ErrIndex.
	Resample

	// RoPE takes In = x [..., D], and cos and sin [..., P] of any floating dtype,
	// with x's leading axes and 0 < 2P <= D. It turns pair i, (a, b), into
	// (a cos - b sin, a sin + b cos), with -sin if Inverse, and copies the features
	// from 2P on. The pair is features 2i and 2i+1 if Interleaved, else i and i+P.
	// The result may be the very same view as x.
	RoPE

	// TopK stores in Out[0] (I64) [..., K] the first K positions that a
	// descending Sort of In[0] [..., N] would give.
	TopK

	// Spectrum stores in Out[0] [..., frames, Window/2+1, 2] the first bins of
	// the FFT of each frame of a real In[0] [..., L], times an optional In[1]
	// [Window]. Frames have Window samples and start Hop apart. If Hop is 0,
	// there is one frame, and no axis for it. All are F32, or all F64.
	Spectrum

	// Project is a Linear of one row, with the steps around it in a language
	// model's decoder. Only plans issue it, by merging those steps, and its inputs
	// are listed from ProjectX on. With a gain, x first takes a Norm by that and Eps.
	// Out[0] [N] (F32) is x wᵀ + bias after any Program. With Heads there is no
	// Program: some heads take RoPE, by Interleaved, and if there is an Out[1]
	// [G, L, Heads.Size], of any floating dtype, G of the finished heads are also
	// stored at a position of that. One outside L is ErrIndex.
	Project

	// InverseSpectrum takes In[0] [..., Window/2+1, 2] to the real Out[0] [..., Window]
	// whose Spectrum it is. It ignores the imaginary parts that a Spectrum has as zero.
	InverseSpectrum

	// MapSum adds up what a Map would store, unrounded, along the axes where
	// Out[0] has size one. The inputs have one shape, of the result's rank, and
	// are not empty. Compute is floating, and the Program has no Index.
	MapSum

	// GroupNorm is a Norm with Centre of each group of In[0] [N, G, M, L], whose M channels
	// are then scaled by In[1] and shifted by In[2], both [G, M]. All have one dtype.
	GroupNorm

	// ClassLoss takes In = x [..., C] and classes [...] (I32 or I64), which are not empty. Its terms are -x at
	// each class but Ignore, and any other outside C is ErrIndex. Out[0] has their Sum or Mean, or by Replace each of them or zero.
	ClassLoss

	// Update is a Map by Programs[i] into Out[i], for each result in turn. Out[i] is the
	// very same view as In[i], and overlaps no other input. All have one shape and one
	// floating dtype. No program has a mask or an Index, or gives Bool.
	Update

	// Remap fills each position of Out[0] from the one of In[0] that Runs gives along each
	// axis. Where any axis gives Outside, it stores Scalars[0], converted as by Map.
	Remap

	// Pack rewrites In[0] [N, K] into Out[0], which is Packed, and Unpack
	// does the reverse. A Packer runs both.
	Pack
	Unpack

	// NumOps is one more than the last Op.
	NumOps
)

var opNames = [NumOps]string{
	"Invalid", "Map", "Reduce", "ArgReduce", "Scan", "Sort", "Gather", "Scatter", "MatMul", "Dequantise",
	"Unfold", "Fold", "FFT", "Philox", "Linear", "Softmax", "Norm", "Attention", "NormAdjoint", "AttentionAdjoint",
	"Conv", "ConvTranspose", "ConvWeights", "MaxPool", "SumPool", "MaxPoolIndex", "MaxPoolAdjoint", "Resample", "RoPE", "TopK", "Spectrum", "Project", "InverseSpectrum", "MapSum", "GroupNorm", "ClassLoss", "Update", "Remap", "Pack", "Unpack",
}

// String returns the name of the constant.
func (op Op) String() string {
	if op >= NumOps {
		op = 0
	}
	return opNames[op]
}

// Fused reports whether a backend may decline op.
func (op Op) Fused() bool { return op > Philox }

// Reducer says how values combine.
type Reducer uint8

// The reducers.
const (
	Replace Reducer = iota
	Sum
	Mean
	Prod
	Max
	Min
)

// Instr is one instruction. Its operands have been checked against the rules of its Op.
type Instr struct {
	Params
	In, Out []Operand
	Scalars []float64
	// Scratch has the bytes that Prepare asked for, with any contents.
	Scratch *Memory
	// Cancel, once closed, lets a backend abandon the work with context.Canceled.
	Cancel <-chan struct{}
}

// Params is an Op with its settings. The comment on each Op names those that it reads.
type Params struct {
	Op      Op
	Compute dtype.DType
	Reducer Reducer

	Descending, Inverse, Log, Centre, Causal, RoundWeights, Interleaved bool

	Axis, Axes, Window, Hop, Ignore int
	Eps, Scale, Softcap             float64

	Program  *formula.Program
	Programs [MaxUpdates]*formula.Program
	Sliding  *Sliding
	Heads    *Heads
	Runs     *Runs
}

// MaxUpdates is the most results of an Update.
const MaxUpdates = 3

// Name returns what a profile calls the instruction.
func (p *Params) Name() string {
	if p.Op == Map {
		return p.Program.Name
	}
	return p.Op.String()
}

// Operand is a strided view of memory.
type Operand struct {
	Layout
	Mem *Memory
	// Offset is the byte of Mem that holds the first element. It is a
	// multiple of a plain dtype's size.
	Offset int
	DType  dtype.DType
	// Packed says that the memory is in the layout of Pack, not as Strides says.
	Packed bool
	// Arithmetic is BF16 or I8 if a weight was packed for products in that type, and otherwise Invalid.
	Arithmetic dtype.DType
}

// Host returns the first element of an operand that the host can address.
func (o *Operand) Host() unsafe.Pointer { return unsafe.Add(o.Mem.Host, o.Offset) }

// Needs is what a device asks for before it runs an instruction. The caller
// meets it with copies on the same device, so a kernel may be written for
// dense or wide operands alone. Map can ask for scratch memory only.
type Needs struct {
	// Dense marks the operands that must be contiguous, in row-major order.
	Dense Operands
	// Wide marks the operands that must be of their dtype's Wide type.
	// Those that have to be converted also become dense. The input of
	// Dequantise never is, since that would take the same instruction.
	Wide Operands
	// Scratch is the bytes of working memory for Instr.Scratch.
	Scratch int
}

// Operands is a set of an instruction's operands.
type Operands uint32

// AllOperands holds every operand.
const AllOperands = ^Operands(0)

// In is the set of input i alone.
func In(i int) Operands { return 1 << (i + 8) }

// Out is the set of result i alone.
func Out(i int) Operands { return 1 << i }
