package engine

import (
	"errors"
	"fmt"

	"github.com/weft/weft/backend"
)

// Recording is instructions that a device has readied to run as one piece of
// work, such as a CUDA graph. Any stream of the device may replay it.
type Recording struct {
	// Block has no memory, and stands for the recording: its last Release frees
	// that, once no replay is queued.
	Block         *Block
	work          backend.Recording
	reads, writes []*Block
}

// Record readies instructions that read and write the given blocks, and runs none.
// The instructions must not change while the recording lives, and the blocks must
// be live at each replay. A device that keeps no recordings gives errors.ErrUnsupported.
func (s *Stream) Record(instrs []*backend.Instr, reads, writes []*Block) (*Recording, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.unit
	if s.Lost() {
		return nil, u.errShutDown()
	}
	recorder, ok := s.queue.(backend.Recorder)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	work, err := recorder.Record(instrs)
	if err != nil {
		return nil, fmt.Errorf("recording on %v: %w", u.Device, err)
	}
	block := newBlock(u, s, new(backend.Memory), func() {
		_ = u.Alive(func() error { // a device that was shut down has freed everything
			work.Free()
			return nil
		})
	})
	// As a result of the work, the block also orders the replays of different streams.
	return &Recording{block, work, reads, append([]*Block{block}, writes...)}, nil
}

// Replay queues a recording of the stream's device. A profile does not time it.
func (s *Stream) Replay(r *Recording) error {
	if r.Block.Device() != s.Device() {
		return fmt.Errorf("a stream on %v was given a recording on %v", s.Device(), r.Block.Device())
	}
	return s.submit(r.reads, r.writes, "", func(q backend.Queue) error { return q.(backend.Recorder).Replay(r.work) })
}
