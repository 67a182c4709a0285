package metal

import (
	"errors"
	"fmt"
	"time"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/backend/internal/pace"
	"github.com/weft/weft/backend/metal/internal/mtl"
)

// A stream is a command queue. The dispatches of one encoder run one after
// another, and Metal orders encoders by the buffers that each declares.
type stream struct {
	pace.Batches[batch]
	driver *driver
	m      *mtl.Messenger
	queue  mtl.ID

	// open is the command buffer being recorded, and encoder its present encoder.
	// Each is retained, or zero.
	open, encoder mtl.ID
	blitting      bool
	pipeline      mtl.ID

	// timing is set between a pair of stamps.
	timing bool
	times  []time.Duration
	latest time.Duration

	args []byte
}

// A batch is a command buffer that has been committed.
type batch struct {
	commands mtl.ID
	timed    bool
}

func (d *driver) NewStream() (gpu.Stream, error) {
	if err := d.ready(); err != nil {
		return nil, err
	}
	m := d.objc.NewMessenger()
	defer m.Leave(m.Enter())
	queue := m.Send(d.device, mtl.NewCommandQueue)
	if queue == 0 {
		return nil, errors.New("the driver refused a command queue")
	}
	s := &stream{driver: d, m: m, queue: queue}
	s.Batches = pace.Follow(s.finish, d.ready)
	return s, nil
}

// begin opens a command buffer, if none is open.
func (s *stream) begin() error {
	if err := s.driver.ready(); err != nil || s.open != 0 {
		return err
	}
	if s.Running() == pace.MaxRunning {
		if err := s.WaitForOldest(); err != nil {
			return err
		}
	}
	if s.open = s.m.Retain(s.m.Send(s.queue, mtl.CommandBuffer)); s.open == 0 {
		return errors.New("the driver refused a command buffer")
	}
	return nil
}

// encode readies an encoder for transfers if blit is set, and otherwise for kernels.
func (s *stream) encode(blit bool) error {
	if err := s.begin(); err != nil || s.encoder != 0 && s.blitting == blit {
		return err
	}
	s.endEncoding()
	if s.blitting = blit; blit {
		s.encoder = s.m.Retain(s.m.Send(s.open, mtl.BlitCommandEncoder))
	} else {
		s.encoder = s.m.Retain(s.m.Send(s.open, mtl.ComputeCommandEncoder))
	}
	if s.encoder == 0 {
		return errors.New("the driver refused a command encoder")
	}
	return nil
}

func (s *stream) endEncoding() {
	if s.encoder != 0 {
		s.m.Send(s.encoder, mtl.EndEncoding)
		s.m.Release(s.encoder)
		s.encoder, s.pipeline = 0, 0
	}
}

// recorded counts a command, and commits the command buffer if it is time to.
func (s *stream) recorded(work pace.Work) {
	if s.Add(work); s.Due() && !s.timing {
		s.commit()
	}
}

func (s *stream) commit() {
	if s.open == 0 {
		return
	}
	s.endEncoding()
	s.m.Send(s.open, mtl.Commit)
	s.Submitted(batch{s.open, s.timing})
	s.open = 0
}

// finish releases a batch if it is over.
func (s *stream) finish(b batch, wait bool) (over bool, err error) {
	m := s.m
	defer m.Leave(m.Enter())
	if wait {
		m.Send(b.commands, mtl.WaitUntilCompleted)
	}
	switch m.Send(b.commands, mtl.Status) {
	case mtl.CommandBufferStatusCompleted:
		if b.timed {
			s.addTime(m.Seconds(b.commands, mtl.GPUStartTime))
			s.addTime(m.Seconds(b.commands, mtl.GPUEndTime))
		}
	case mtl.CommandBufferStatusError:
		failure := m.Send(b.commands, mtl.Error)
		if err = m.Err(failure); m.Send(failure, mtl.Code) == mtl.CommandBufferErrorOutOfMemory {
			err = fmt.Errorf("%w: %w", backend.ErrOutOfMemory, err)
		}
		err = s.driver.loss.Record(err)
	default:
		return false, nil
	}
	m.Release(b.commands)
	return true, err
}

func (s *stream) Mark() (gpu.Marker, error) {
	defer s.m.Leave(s.m.Enter())
	s.commit()
	return s.End(), nil
}

// Stamp gives the work between each pair of calls a command buffer to itself,
// because those are what Metal keeps times for.
func (s *stream) Stamp() (err error) {
	defer s.m.Leave(s.m.Enter())
	if s.timing {
		err = s.begin() // an empty one still stands for its pair of times
	}
	s.commit()
	s.timing = !s.timing
	return err
}

// addTime never goes back: command buffers may overlap, and an empty one has no times.
func (s *stream) addTime(seconds float64) {
	s.latest = max(s.latest, time.Duration(seconds*float64(time.Second)))
	s.times = append(s.times, s.latest)
}

func (s *stream) Stamps() ([]time.Duration, error) {
	times := s.times
	s.times = nil
	return times, nil
}

func (s *stream) Close() error {
	defer s.m.Leave(s.m.Enter())
	s.endEncoding()
	s.m.Release(s.open)
	_ = s.Wait(s.End()) // only a failure, which has been reported, leaves work unwaited for
	s.m.Release(s.queue)
	s.open, s.queue = 0, 0
	return nil
}
