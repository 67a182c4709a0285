package cpu

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/cpu/internal/kernel"
	"github.com/weft/weft/backend/cpu/internal/pool"
	"github.com/weft/weft/dtype"
)

// A queue does its work at once. Each kind of job has its plan here, so that
// handing one to the pool allocates nothing.
type queue struct {
	caller pool.Caller
	in     *backend.Instr
	// failure is the first error that a task met.
	failure atomic.Pointer[error]

	f32 engine[float32]
	f64 engine[float64]
	i64 engine[int64]

	fresh      population
	moving     transfer
	gather     gather
	shuffle    shuffle
	remapping  remapping
	updating   updating
	philox     philox
	dequantise dequantise
	pack       pack

	blockPack    blockPack
	blockProduct blockProduct
}

// An engine runs the instructions that compute in T.
type engine[T kernel.Number] struct {
	*queue
	kernels *kernel.Set[T]
	dtype   dtype.DType

	mapping   mapping[T]
	reduction reduction[T]
	summation summation[T]
	rowwise   rowwise[T]
	scanning  scanning[T]
	scatter   scatter[T]
	product   product[T]
	attention attention[T]
	sliding   sliding[T]
	conv      convolution[T]
	fourier   fourier[T]
	rotary    rotary[T]
	resample  resampling[T]

	groupNorm        groupNorm[T]
	pixelNorm        pixelNorm[T]
	normAdjoint      normAdjoint[T]
	attentionAdjoint attentionAdjoint[T]
}

// A runner is a queue as the runtime sees it. Its methods are not the queue's own, since
// plans embed that, and Go compiles a dozen wrappers for each method that a generic plan gains.
type runner struct{ *queue }

func newQueue() runner {
	q := new(queue)
	q.f32.queue, q.f32.kernels, q.f32.dtype = q, &kernel.F32, dtype.F32
	q.f64.queue, q.f64.kernels, q.f64.dtype = q, &kernel.F64, dtype.F64
	q.i64.queue, q.i64.kernels, q.i64.dtype = q, &kernel.I64, dtype.I64
	return runner{q}
}

func (q runner) Run(in *backend.Instr) error {
	q.fresh.addResults(in)
	q.fresh.run(&q.caller, in.Cancel)
	for i := range in.In {
		if m := in.In[i].Mem; m != nil && m.File != "" {
			return q.runGuarded(in)
		}
	}
	return q.run(in)
}

func (q runner) runGuarded(in *backend.Instr) (err error) {
	var memory [backend.MaxLoopOperands]*backend.Memory
	for i := range in.In {
		memory[i] = in.In[i].Mem
	}
	if fault := backend.Guard(func() { err = q.run(in) }, memory[:]...); fault != nil {
		return fault
	}
	return err
}

func (q runner) run(in *backend.Instr) error {
	q.in = in
	compute := in.Compute
	switch in.Op {
	case backend.Map:
		if in.Compute == dtype.F32 && mapDirectly(in) {
			return nil
		}
		if in.Compute == dtype.I64 && exactInSingles(in) {
			compute = dtype.F32
		}
	case backend.MapSum:
	case backend.Update:
		return q.updating.run(q.queue)
	case backend.Remap:
		return q.remapping.run(q.queue)
	case backend.Gather:
		return q.gather.run(q.queue)
	case backend.Philox:
		return q.philox.run(q.queue)
	case backend.Dequantise:
		return q.dequantise.run(q.queue)
	case backend.Pack, backend.Unpack:
		if in.In[0].DType.IsCoded() {
			return q.blockPack.run(q.queue)
		}
		return q.pack.run(q.queue)
	default:
		if isBlockProduct(in) {
			return q.blockProduct.run(&q.f32)
		}
		compute = in.In[0].DType.Wide()
	}
	switch compute {
	case dtype.F32:
		if kernel.SlowSubnormals && mayMultiplySubnormals(in) {
			q.caller.Flush = true
			defer func() { q.caller.Flush = false }()
		}
		return q.f32.execute()
	case dtype.F64:
		return q.f64.execute()
	}
	return q.i64.execute()
}

// mayMultiplySubnormals leaves out F16 and coded weights, whose own subnormals are normal in F32, and must survive their decoding.
func mayMultiplySubnormals(in *backend.Instr) bool {
	switch in.Op {
	case backend.MatMul, backend.Linear, backend.Conv, backend.ConvTranspose, backend.ConvWeights:
		return in.In[0].DType != dtype.F16 && in.In[1].DType != dtype.F16 && !in.In[1].DType.IsCoded()
	}
	return false
}

func (e *engine[T]) execute() error {
	switch e.in.Op {
	case backend.Map:
		return e.mapping.run(e)
	case backend.MapSum:
		return e.summation.run(e)
	case backend.Reduce:
		return e.reduction.run(e)
	case backend.GroupNorm:
		if byPixel(e.in) {
			return e.pixelNorm.run(e)
		}
		return e.groupNorm.run(e)
	case backend.ClassLoss:
		return e.classLoss()
	case backend.Scan:
		return e.scanning.run(e)
	case backend.ArgReduce, backend.Sort, backend.TopK, backend.Softmax, backend.Norm:
		return e.rowwise.run(e)
	case backend.Scatter:
		return e.scatter.run(e)
	case backend.MatMul, backend.Linear:
		return e.product.run(e)
	case backend.Attention:
		return e.attention.run(e)
	case backend.NormAdjoint:
		return e.normAdjoint.run(e)
	case backend.AttentionAdjoint:
		return e.attentionAdjoint.run(e)
	case backend.Unfold, backend.Fold:
		return e.sliding.run(e)
	case backend.Conv, backend.ConvTranspose, backend.ConvWeights, backend.MaxPool, backend.SumPool, backend.MaxPoolIndex, backend.MaxPoolAdjoint:
		return e.conv.run(e)
	case backend.Resample:
		return e.resample.run(e)
	case backend.RoPE:
		return e.rotary.run(e)
	case backend.FFT, backend.Spectrum, backend.InverseSpectrum:
		return e.fourier.run(e)
	}
	return fmt.Errorf("%v: %w", e.in.Op, errors.ErrUnsupported)
}

// parallel runs the tasks of a job, and returns the first error that one reported.
func (q *queue) parallel(job pool.Job, tasks int) error {
	if err := q.caller.Run(job, tasks, q.in.Cancel); err != nil {
		q.failure.Store(nil)
		return err
	}
	if err := q.failure.Load(); err != nil {
		q.failure.Store(nil)
		return *err
	}
	return nil
}

// cancelled lets a long task notice that the instruction was cancelled, which then fails.
func (q *queue) cancelled() bool {
	select {
	case <-q.in.Cancel:
		q.fail("%w", context.Canceled)
		return true
	default:
		return false
	}
}

func (q *queue) fail(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	q.failure.CompareAndSwap(nil, &err)
}

func (runner) Sync() error { return nil }

func (runner) Close() error { return nil }
