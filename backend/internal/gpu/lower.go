package gpu

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"unsafe"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/dtype"
)

// A lowering turns one instruction into launches. Without a queue it launches
// nothing and only counts scratch memory, so what it takes must depend on
// shapes and strides alone. It keeps its first error, and then launches no more.
type lowering struct {
	device  *device
	trial   *trial // or nil
	queue   *queue
	scratch *backend.Memory
	used    int
	err     error
}

// supported reports whether the built-in kernels can run in.
func supported(in *backend.Instr) bool {
	switch in.Op {
	case backend.Map:
		return in.Compute != dtype.F64 || in.Program.IsIdentity() || isFill(in.Program)
	case backend.Gather, backend.Sort, backend.Unfold, backend.Philox, backend.Dequantise, backend.Pack, backend.Unpack:
		return true // they do no arithmetic in F64
	case backend.Scatter:
		return in.Reducer == backend.Replace || in.In[0].DType != dtype.F64
	case backend.Reduce, backend.ArgReduce, backend.Scan:
		return in.In[0].DType != dtype.F64
	case backend.FFT:
		x := &in.In[0]
		return x.DType == dtype.F32 && in.Scale == 1 && bits.OnesCount(uint(x.Shape[x.Rank-2])) == 1
	case backend.MatMul, backend.Fold:
		return allSingle(in.In) && allSingle(in.Out)
	case backend.Linear:
		return linearSupported(in)
	case backend.Project:
		_, ok := asProjection(in)
		return ok
	case backend.Conv, backend.ConvTranspose, backend.ConvWeights, backend.MaxPool:
		return convSupported(in)
	case backend.RoPE:
		return allSingle(in.In)
	case backend.Resample:
		return single(in.In[0].DType)
	case backend.Softmax, backend.Norm:
		// The composite reads crossed rows along memory, which only a small tensor does not repay.
		crossed := in.Op == backend.Softmax && in.Out[0].IsCrossed() && in.Out[0].Len() > 1024
		return allSingle(in.In) && allSingle(in.Out) && !fewLongRows(&in.In[0]) && !crossed
	case backend.Attention:
		return allSingle(in.In[:3]) && allSingle(in.Out) && input(in, 4).DType != dtype.F64
	}
	return false
}

// single reports whether float kernels read and write d directly.
func single(d dtype.DType) bool { return d.IsFloat() && d != dtype.F64 }

func allSingle(operands []backend.Operand) bool {
	for i := range operands {
		if o := &operands[i]; !single(o.DType) && (o.Mem != nil || o.DType != dtype.Invalid) {
			return false
		}
	}
	return true
}

// absent stands for an optional operand that was not given.
var absent backend.Operand

// input returns an optional input, or absent.
func input(in *backend.Instr, i int) *backend.Operand {
	if i >= len(in.In) || in.In[i].Mem == nil {
		return &absent
	}
	return &in.In[i]
}

func (l *lowering) lower(in *backend.Instr) {
	out := &in.Out[0]
	switch in.Op {
	case backend.Map:
		l.mapProgram(out, in.Program, in.Compute, in.In, in.Scalars)
	case backend.Reduce:
		l.reduce(out, &in.In[0], in.Axes, in.Reducer)
	case backend.ArgReduce:
		l.argReduce(out, &in.In[0], in.Reducer)
	case backend.Scan:
		l.scan(out, &in.In[0], in.Reducer)
	case backend.Sort:
		l.sort(out, &in.Out[1], &in.In[0], in.Descending)
	case backend.Gather:
		l.gather(out, &in.In[0], &in.In[1], in.Axis)
	case backend.Scatter:
		l.scatter(out, &in.In[0], &in.In[1], in.Axis, in.Reducer)
	case backend.MatMul:
		l.matMul(out, &in.In[0], &in.In[1])
	case backend.Dequantise:
		l.dequantise(out, &in.In[0])
	case backend.Unfold:
		l.unfold(out, &in.In[0], in.Sliding, in.Scalars)
	case backend.Fold:
		l.fold(out, &in.In[0], in.Sliding)
	case backend.FFT:
		l.fft(out, &in.In[0], in.Inverse)
	case backend.Philox:
		l.philox(in.Out, &in.In[0])
	case backend.Linear:
		l.linear(in)
	case backend.Pack, backend.Unpack:
		l.repack(*out, in.In[0])
	case backend.Project:
		l.project(in)
	case backend.Conv, backend.ConvTranspose, backend.ConvWeights, backend.MaxPool:
		l.conv(in)
	case backend.RoPE:
		l.rope(in)
	case backend.Resample:
		l.resample(in)
	case backend.Softmax:
		l.softmax(out, &in.In[0], in.Log)
	case backend.Norm:
		l.norm(in)
	case backend.Attention:
		l.attention(in)
	}
}

// launch runs a kernel. P is its params, whose first field counts the blocks.
func launch[P any](l *lowering, k kernel, blocks int, p *P) {
	*(*uint32)(unsafe.Pointer(p)) = l.count(blocks)
	if l.queue != nil && l.err == nil && blocks > 0 {
		l.err = l.queue.launch(k, blocks, unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)))
		l.tally(k)
	}
}

// forType returns k, or for an integer dtype the integer form that follows it.
func (k kernel) forType(d dtype.DType) kernel {
	if d.Wide() == dtype.I64 {
		return k + 1
	}
	return k
}

// count narrows a number that kernels keep in 31 bits. Addresses always have 64.
func (l *lowering) count(n int) uint32 {
	if n > math.MaxInt32 && l.err == nil {
		l.err = fmt.Errorf("too large for a GPU kernel, which counts to 2^31-1, not %d: %w", n, errors.ErrUnsupported)
	}
	return uint32(n)
}

// divisor prepares to divide by n, taking zero for one.
func (l *lowering) divisor(n int) divisor {
	d := uint64(max(l.count(n), 1))
	shift := bits.Len64(d - 1)
	return divisor{value: uint32(d), magic: uint32((1<<shift-d)<<32/d + 1), shift: uint32(shift)}
}

// reserve takes scratch memory, and returns its offset.
func (l *lowering) reserve(size int) int {
	offset := l.used
	l.used += roundUp(max(size, 1), 256)
	if l.queue != nil && l.err == nil && (l.scratch == nil || l.scratch.Size < l.used) {
		l.err = errors.New("the instruction has less scratch memory than Prepare asked for")
	}
	return offset
}

// temporary returns a dense operand in scratch memory.
func (l *lowering) temporary(d dtype.DType, shape []int) backend.Operand {
	t := backend.Operand{Mem: l.scratch, DType: d}
	t.Rank = copy(t.Shape[:], shape)
	t.MakeDense()
	t.Offset = l.reserve(d.Bytes(t.Len()))
	return t
}

// fault returns where kernels report a bad index.
func (l *lowering) fault() uint64 {
	if l.queue == nil {
		return 0
	}
	return l.queue.page.Address
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }

func roundUp(n, d int) int { return ceilDiv(n, d) * d }

func ceilLog2(n int) int { return bits.Len(uint(max(n, 1) - 1)) }

func ceilPow2(n int) int { return 1 << ceilLog2(n) }

func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
