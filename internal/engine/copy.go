package engine

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/weft/weft/backend"
)

const (
	// stagingSize is how much of a copy passes through the host at a time.
	stagingSize = 4 << 20
	// pieceSize is how much of a transfer is done between looks at a stream's Cancel.
	pieceSize = 16 << 20
)

// Region is Size bytes of a Block, from Offset.
type Region struct {
	Block        *Block
	Offset, Size int
}

// Check returns an error unless the region lies within a live block.
func (r Region) Check() error {
	if r.Block == nil || r.Block.unused {
		return fmt.Errorf("%w: the region has no block", ErrFreed)
	}
	if have := r.Block.mem.Size; r.Offset < 0 || r.Size < 0 || r.Offset > have || r.Size > have-r.Offset {
		return fmt.Errorf("%w: %d bytes from %d, in a block of %d", backend.ErrIndex, r.Size, r.Offset, have)
	}
	return nil
}

// Host waits for queued work on a region that the host can address, and returns
// its memory. The slice is valid while the caller holds a reference to the block.
func (r Region) Host() ([]byte, error) {
	if err := r.Check(); err != nil {
		return nil, err
	}
	if r.Size > 0 && r.Block.mem.Host == nil {
		return nil, fmt.Errorf("the host cannot address this memory of %v: %w", r.Block.Device(), errors.ErrUnsupported)
	}
	if err := r.Block.settle(nil, writing); err != nil || r.Size == 0 {
		return nil, err
	}
	return r.Block.mem.Bytes()[r.Offset:][:r.Size:r.Size], nil
}

// transfer does work on a region of the stream's own device, and on size bytes
// of the host's memory unless that is nil.
func (s *Stream) transfer(r Region, host *byte, size int, how access, work func(q backend.Queue, lo, hi int) error) error {
	if err := r.Check(); err != nil {
		return err
	}
	if size != r.Size {
		return fmt.Errorf("%w: copying between %d bytes and %d", backend.ErrIndex, size, r.Size)
	}
	if r.Block.Device() != s.Device() {
		return fmt.Errorf("a stream on %v was given memory on %v", s.Device(), r.Block.Device())
	}
	reads, writes := []*Block{r.Block}, []*Block(nil)
	if how == writing {
		reads, writes = nil, reads
	}
	piece := size
	if s.cancel != nil && !backend.Overlap(unsafe.Pointer(host), size, r.Block.mem.Host, r.Block.mem.Size) {
		piece = pieceSize
	}
	for lo := 0; lo < size; lo += piece {
		hi := min(lo+piece, size)
		select {
		case <-s.cancel:
			return context.Canceled
		default:
		}
		if err := s.submit(reads, writes, "", func(q backend.Queue) error { return work(q, lo, hi) }); err != nil {
			return err
		}
	}
	return nil
}

// Upload queues a copy of src, which the caller may change on return, to dst.
func (s *Stream) Upload(dst Region, src []byte) error {
	return s.transfer(dst, unsafe.SliceData(src), len(src), writing, func(q backend.Queue, lo, hi int) error {
		return q.Upload(dst.Block.mem, dst.Offset+lo, src[lo:hi])
	})
}

// Download waits for the stream's work, and copies src to dst.
func (s *Stream) Download(dst []byte, src Region) error {
	err := s.transfer(src, unsafe.SliceData(dst), len(dst), reading, func(q backend.Queue, lo, hi int) error {
		return q.Download(dst[lo:hi], src.Block.mem, src.Offset+lo)
	})
	if err != nil {
		return err
	}
	return s.Sync()
}

// Zero queues a fill of dst with zero bytes.
func (s *Stream) Zero(dst Region) error {
	return s.transfer(dst, nil, dst.Size, writing, func(q backend.Queue, lo, hi int) error {
		return q.Zero(dst.Block.mem, dst.Offset+lo, hi-lo)
	})
}

// Copy copies src, on any device, to dst, on the stream's. The regions may
// overlap. A copy within the device or from a peer is queued; any other waits
// for its source and passes through the host.
func (s *Stream) Copy(dst, src Region) error {
	if err := errors.Join(dst.Check(), src.Check()); err != nil {
		return err
	}
	from, to := src.Block, dst.Block
	switch {
	case dst.Size != src.Size || dst.Size == 0 || to.Device() != s.Device():
		return s.transfer(dst, nil, src.Size, writing, nil) // says what is wrong, if anything
	case from.unit.host:
		data := from.mem.Bytes()[src.Offset:][:src.Size]
		var err error
		if fault := backend.Guard(func() { err = s.Upload(dst, data) }, from.mem); fault != nil {
			return fault
		}
		return err
	case to.unit.host:
		data := to.mem.Bytes()[dst.Offset:][:dst.Size]
		return from.unit.borrow(func(other *Stream) error { return other.Download(data, src) })
	case from == to && max(dst.Offset, src.Offset) < min(dst.Offset, src.Offset)+dst.Size:
		return s.copyThroughTemporary(dst, src)
	}
	err := s.submit([]*Block{from}, []*Block{to}, "", func(q backend.Queue) error {
		if from.unit == to.unit {
			return q.Copy(to.mem, dst.Offset, from.mem, src.Offset, dst.Size)
		}
		if peers, ok := q.(backend.PeerCopier); ok {
			return peers.CopyPeer(to.mem, dst.Offset, from.unit.Impl, from.mem, src.Offset, dst.Size)
		}
		return errors.ErrUnsupported
	})
	if errors.Is(err, errors.ErrUnsupported) {
		return s.copyThroughHost(dst, src)
	}
	return err
}

func (s *Stream) copyThroughTemporary(dst, src Region) error {
	block, err := s.Alloc(src.Size)
	if err != nil {
		return err
	}
	defer block.Release()
	temporary := Region{block, 0, src.Size}
	if err := s.Copy(temporary, src); err != nil {
		return err
	}
	return s.Copy(dst, temporary)
}

func (s *Stream) copyThroughHost(dst, src Region) error {
	staging := make([]byte, min(src.Size, stagingSize))
	return src.Block.unit.borrow(func(other *Stream) error {
		for done := 0; done < src.Size; done += len(staging) {
			part := staging[:min(len(staging), src.Size-done)]
			if err := other.Download(part, Region{src.Block, src.Offset + done, len(part)}); err != nil {
				return err
			}
			if err := s.Upload(Region{dst.Block, dst.Offset + done, len(part)}, part); err != nil {
				return err
			}
		}
		return nil
	})
}
