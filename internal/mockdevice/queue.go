package mockdevice

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weft/weft/backend"
)

// tick is how long each instruction and kernel takes on a mock's clock.
const tick = time.Millisecond

// A queue has no lock, so that the race detector sees callers that need one.
type queue struct {
	device  *mock
	cpu     backend.Queue
	entered atomic.Bool
	closed  bool

	pending []work
	err     error

	timing bool
	clock  time.Duration
	spans  []backend.Span
}

type work struct {
	uses  []*allocation
	timed bool
	do    func() error
}

func (q *queue) require(kept bool, broken string) { q.device.owner.require(kept, broken) }

func (q *queue) enter() {
	q.require(!q.entered.Swap(true), "a queue was called from two goroutines at once")
	q.require(!q.closed, "a closed queue was used")
}

func (q *queue) leave() { q.entered.Store(false) }

// issue puts work off. The memory must be this device's, unless it is a peer's.
func (q *queue) issue(w work, peer *allocation, memory ...*backend.Memory) error {
	q.enter()
	defer q.leave()
	for _, m := range memory {
		a, _ := m.Handle.(*allocation)
		if a == nil || a.device != q.device && a != peer || a.freed.Load() {
			q.require(false, "a queue was given freed memory, or another device's")
			return backend.ErrLost
		}
		w.uses = append(w.uses, a)
	}
	if err := q.device.owner.step(Issue); err != nil {
		return err
	}
	for _, a := range w.uses {
		a.queued.Add(1)
	}
	q.pending = append(q.pending, w)
	return nil
}

// advance does the next n pieces of work.
func (q *queue) advance(n int) {
	for _, w := range q.pending[:n] {
		err := q.device.owner.step(Work)
		if err == nil {
			err = w.do()
		}
		if q.err == nil {
			q.err = err
		}
		for _, a := range w.uses {
			a.queued.Add(-1)
		}
		if w.timed && q.timing {
			q.spans = append(q.spans, backend.Span{Start: q.clock, End: q.clock + tick})
			q.clock += tick
		}
	}
	q.pending = slices.Delete(q.pending, 0, n)
}

func (q *queue) Run(in *backend.Instr) error {
	if q.device.owner.opts.Discard {
		return nil
	}
	q.require(in.Out[0].Len() > 0, "an instruction has an empty result")
	needs, ok := q.device.Prepare(in)
	q.require(ok, "a declined instruction was run")
	q.require(q.device.owner.opts.Needs.Scratch == 0 || needs.Scratch == 0 || in.Scratch != nil, "an instruction lacks its scratch memory")
	if in.Op == backend.Dequantise {
		needs.Wide &^= backend.In(0) // as Needs says
	}
	for i := range in.In {
		q.checkOperand(&in.In[i], backend.In(i), needs)
	}
	for i := range in.Out {
		q.checkOperand(&in.Out[i], backend.Out(i), needs)
	}
	onHost, uses := translate(in)
	return q.issue(work{timed: true, do: func() error { return q.cpu.Run(onHost) }}, nil, uses...)
}

func (q *queue) checkOperand(o *backend.Operand, which backend.Operands, needs backend.Needs) {
	if o.Mem == nil || o.Packed {
		return
	}
	q.require(needs.Dense&which == 0 || o.IsDense(), "an operand is not dense, as was asked")
	q.require(needs.Wide&which == 0 || o.DType == o.DType.Wide(), "an operand is not wide, as was asked")
	q.require(o.Len() == 0 || o.Offset >= 0 && o.Offset+o.DType.Bytes(o.Span()) <= o.Mem.Size, "an operand leaves its memory")
}

// bytes returns a range of memory, which must not be empty.
func (q *queue) bytes(m *backend.Memory, offset, size int) []byte {
	q.require(size > 0, "a transfer is empty")
	return host(m).Bytes()[offset:][:size]
}

func move(dst, src []byte) work {
	return work{do: func() error {
		copy(dst, src)
		return nil
	}}
}

func (q *queue) Upload(dst *backend.Memory, offset int, src []byte) error {
	return q.issue(move(q.bytes(dst, offset, len(src)), slices.Clone(src)), nil, dst)
}

func (q *queue) Download(dst []byte, src *backend.Memory, offset int) error {
	err := q.issue(move(dst, q.bytes(src, offset, len(dst))), nil, src)
	if err == nil {
		q.enter()
		defer q.leave()
		q.advance(len(q.pending))
	}
	return err
}

func (q *queue) Copy(dst *backend.Memory, dstOffset int, src *backend.Memory, srcOffset, size int) error {
	q.require(dst != src || max(dstOffset, srcOffset) >= min(dstOffset, srcOffset)+size, "a copy overlaps itself")
	return q.issue(move(q.bytes(dst, dstOffset, size), q.bytes(src, srcOffset, size)), nil, dst, src)
}

func (q *queue) Zero(dst *backend.Memory, offset, size int) error {
	return q.issue(move(q.bytes(dst, offset, size), make([]byte, size)), nil, dst)
}

func (q *queue) Sync() error {
	q.enter()
	defer q.leave()
	q.advance(len(q.pending))
	err := q.err
	q.err = nil
	return err
}

func (q *queue) Close() error {
	q.enter()
	defer q.leave()
	q.require(len(q.pending) == 0, "a queue was closed with work in it")
	q.closed = true
	q.device.queues.Add(-1)
	q.device.owner.add(&q.device.owner.open, -1)
	return q.cpu.Close()
}

// Idle does one piece of work after it answers, so that polling ends.
func (q *queue) Idle() (bool, error) {
	q.enter()
	defer q.leave()
	idle := len(q.pending) == 0
	q.advance(min(len(q.pending), 1))
	return idle, nil
}

func (q *queue) CopyPeer(dst *backend.Memory, dstOffset int, _ backend.Device, src *backend.Memory, srcOffset, size int) error {
	peer, _ := src.Handle.(*allocation)
	if peer == nil || peer.device.owner != q.device.owner {
		return errors.ErrUnsupported
	}
	if err := q.device.owner.step(PeerCopy); err != nil {
		return err
	}
	return q.issue(move(q.bytes(dst, dstOffset, size), q.bytes(src, srcOffset, size)), peer, dst, src)
}

func (q *queue) SetTiming(on bool) error {
	q.require(len(q.pending) == 0, "timing was switched with work queued")
	q.timing = on
	return nil
}

func (q *queue) Spans() ([]backend.Span, error) {
	spans := q.spans
	q.spans = nil
	return spans, nil
}

// Launch runs the kernel's Go form.
func (q *queue) Launch(l *backend.Launch) error {
	onHost := *l
	onHost.Args = slices.Clone(l.Args)
	var uses []*backend.Memory
	for i, arg := range l.Args {
		if arg.Mem != nil {
			uses, onHost.Args[i].Mem = append(uses, arg.Mem), host(arg.Mem)
		}
	}
	return q.issue(work{timed: true, do: func() error { return q.cpu.(backend.Launcher).Launch(&onHost) }}, nil, uses...)
}
