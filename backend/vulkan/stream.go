package vulkan

import (
	"errors"
	"time"

	"github.com/weft/weft/backend"
	"github.com/weft/weft/backend/internal/gpu"
	"github.com/weft/weft/backend/internal/pace"
	"github.com/weft/weft/backend/vulkan/internal/vk"
)

// A stream records commands into batches, with a barrier before each command.
type stream struct {
	pace.Batches[*batch]
	driver *driver
	queue  *queue
	// graph, if not nil, takes the batches in place of a queue.
	graph *graph

	// open is being recorded, or is nil.
	open  *batch
	spare []*batch

	args  []byte
	times []time.Duration
}

func (d *driver) NewStream() (gpu.Stream, error) {
	if err := d.ready(); err != nil {
		return nil, err
	}
	s := &stream{driver: d, queue: &d.queues[(d.streams.Add(1)-1)%uint32(len(d.queues))], spare: make([]*batch, 0, pace.MaxRunning)}
	s.Batches = pace.Follow(s.finish, func() error { return errors.Join(d.ready(), d.instance.validity()) })
	return s, nil
}

// batch returns the open batch, starting one if need be.
func (s *stream) batch() (*batch, error) {
	if err := s.driver.ready(); err != nil || s.open != nil {
		return s.open, err
	}
	// Batches come back only by waiting, never by polling. How many a stream has
	// then depends on its work and not on timing, so repeated work allocates nothing.
	if len(s.spare) == 0 && s.Running() < pace.MaxRunning {
		if b, err := s.driver.newBatch(); err == nil {
			s.spare = append(s.spare, b)
		} else if s.Running() == 0 { // otherwise, make do with the batches there are
			return nil, err
		}
	}
	if len(s.spare) == 0 {
		if err := s.WaitForOldest(); err != nil {
			return nil, err
		}
	}
	b := s.spare[len(s.spare)-1]
	if result := b.Begin(s.graph != nil); result != vk.Success {
		return nil, result.Err("starting a command buffer")
	}
	b.contents = contents{}
	s.open, s.spare = b, s.spare[:len(s.spare)-1]
	return b, nil
}

// command returns a batch that is ready for one more command and its parameters.
func (s *stream) command(paramBytes int) (*batch, error) {
	if s.open != nil && s.open.paramBytes+paramBytes > paramsSize {
		if err := s.submit(); err != nil {
			return nil, err
		}
	}
	b, err := s.batch()
	if err == nil {
		b.Barrier(vk.PipelineStageComputeShaderBit|vk.PipelineStageTransferBit,
			vk.AccessShaderReadBit|vk.AccessShaderWriteBit|vk.AccessTransferReadBit|vk.AccessTransferWriteBit)
	}
	return b, err
}

// recorded counts a command, and submits the batch if it is time to.
func (s *stream) recorded(work pace.Work) error {
	s.Add(work)
	if s.open.stamps%2 == 1 {
		return nil // a gap between batches would be timed as part of this work
	}
	return s.submitIfDue()
}

func (s *stream) submitIfDue() error {
	if s.graph != nil || !s.Due() && s.open.stamps < maxStamps {
		return nil
	}
	return s.submit()
}

// submit starts the open batch, and then the commands of other buffers.
func (s *stream) submit(then ...vk.Handle) error {
	b := s.open
	s.open = nil
	b.Barrier(vk.PipelineStageHostBit, vk.AccessHostReadBit)
	if s.graph != nil {
		return s.graph.keep(b)
	}
	result := b.End()
	if result == vk.Success {
		s.queue.Lock()
		result = b.Submit(s.queue.handle, then...)
		s.queue.Unlock()
	}
	if result != vk.Success {
		s.spare = append(s.spare, b)
		return s.driver.lose("submitting work", result)
	}
	s.Submitted(b)
	return nil
}

// finish makes a batch spare if it is over.
func (s *stream) finish(b *batch, wait bool) (over bool, err error) {
	var result vk.Result
	if wait {
		result = b.Wait()
	} else if result = b.Status(); result == vk.NotReady {
		return false, nil
	}
	s.spare = append(s.spare, b)
	if result != vk.Success {
		return true, s.driver.lose("waiting for work", result)
	}
	return true, s.collectStamps(b)
}

func (s *stream) Dispatch(d *gpu.Dispatch) error {
	b, err := s.command(len(d.Params))
	if err != nil {
		return err
	}
	copy(b.params.Bytes()[b.paramBytes:], d.Params)
	b.bind(d.Program.(*program).pipeline)
	b.BindSet(s.driver.pipelines.builtInLayout, b.set, b.paramBytes)
	b.paramBytes += roundUp(len(d.Params), granule)
	b.Dispatch(d.Grid[0], d.Grid[1], 1)
	return s.recorded(pace.Launch([3]int{d.Grid[0], d.Grid[1], 1}))
}

func (s *stream) Copy(dst *backend.Memory, dstOffset int, src *backend.Memory, srcOffset, size int) error {
	b, err := s.command(0)
	if err != nil {
		return err
	}
	to, dstOffset := locate(dst, dstOffset)
	from, srcOffset := locate(src, srcOffset)
	b.Copy(to, dstOffset, from, srcOffset, size)
	return s.recorded(pace.Transfer(size))
}

func (s *stream) Zero(dst *backend.Memory, offset, size int) error {
	b, err := s.command(0)
	if err != nil {
		return err
	}
	to, offset := locate(dst, offset)
	b.Zero(to, offset, size)
	return s.recorded(pace.Transfer(size))
}

func (s *stream) Mark() (gpu.Marker, error) {
	err := s.driver.ready()
	if err == nil && s.open != nil {
		err = s.submit()
	}
	return s.End(), err
}

func (s *stream) Close() error {
	if s.Running() > 0 {
		_ = s.Wait(s.End()) // only a failure, which has been reported, leaves work unwaited for
	}
	if s.open != nil {
		s.driver.destroyBatch(s.open)
	}
	for _, b := range s.spare {
		s.driver.destroyBatch(b)
	}
	s.open, s.spare = nil, nil
	return nil
}
