// Package store is what weft's file formats share: reading a file's bytes as
// tensors, through a mapping where there can be one, and writing tensors' bytes.
//
// It imports tensor and the floors below it.
package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/edsrzf/mmap-go"

	"github.com/weft/weft/internal/engine"
	"github.com/weft/weft/internal/textfile"
)

// ErrNoTensor says that a file has no tensor of the name asked for.
var ErrNoTensor = errors.New("no such tensor")

// File is an open file of tensors. It is safe for concurrent use.
type File struct {
	name string
	size int

	mu     sync.RWMutex // held for writing by Close alone
	source fs.File      // nil once closed
	reader io.ReaderAt
	// whole is the mapping, or the contents of a source that can only be read
	// in order, or nil. The File and each tensor that views it hold a reference.
	whole *engine.Block
}

// open opens a file, and maps it if it is an *os.File and the options allow. An
// error leaves out the name, for the caller to give it, quoted.
func (src Source) open(name string) (*File, error) {
	source, err := src.Find(name)
	if err != nil {
		return nil, textfile.WithoutPath(err)
	}
	f := &File{name: name, source: source}
	err = f.attach(!src.NoMap)
	if err == nil {
		err = f.refusePointer()
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *File) attach(mapped bool) error {
	info, err := f.source.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("this is a folder, not a file")
	case !info.Mode().IsRegular():
		return errors.New("this is a pipe or device, not a regular file")
	}
	f.size = int(info.Size())
	f.reader, _ = f.source.(io.ReaderAt)
	if f.reader == nil {
		if f.whole, err = readBlock(f.source, f.size); err == nil {
			f.reader = bytes.NewReader(f.whole.Memory().Bytes()[:f.size])
		}
	} else if disk, ok := f.source.(*os.File); ok && mapped && f.size > 0 {
		f.whole, err = mapBlock(disk, f.name, f.size)
	}
	return err
}

func mapBlock(disk *os.File, name string, size int) (*engine.Block, error) {
	mapping, err := mmap.MapRegion(disk, size, mmap.RDONLY, 0, 0)
	if err != nil {
		return nil, fmt.Errorf("mapping the file: %w", err)
	}
	return engine.Wrap(mapping, name, func() { _ = mapping.Unmap() }) // nobody is left to tell
}

// readBlock reads size bytes into aligned memory that is charged to the CPU's
// budget, so that a size beyond the machine is an error.
func readBlock(r io.Reader, size int) (*engine.Block, error) {
	stream, err := engine.CPU.NewStream(engine.StreamOptions{Allocator: engine.Direct{}})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	block, err := stream.Alloc(size)
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(r, block.Memory().Bytes()[:size]); err != nil {
		block.Release()
		return nil, fmt.Errorf("the file was truncated or became unreadable: %w", err)
	}
	return block, nil
}

func (f *File) refusePointer() error {
	start := make([]byte, len(textfile.LFSPointer))
	if n, _ := f.ReadAt(start, 0); string(start[:n]) == textfile.LFSPointer {
		return textfile.ErrLFSPointer
	}
	return nil
}

// Size returns the file's length when it was opened.
func (f *File) Size() int { return f.size }

// ReadAt implements io.ReaderAt. It never touches the mapping, so it cannot fault.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.source == nil {
		return 0, fs.ErrClosed
	}
	return f.reader.ReadAt(p, offset)
}

// Close closes the file. Its tensors stay valid, and the mapping goes with the
// last of them. Closing again does nothing.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	source := f.source
	if source == nil {
		return nil
	}
	if f.whole != nil {
		f.whole.Release()
	}
	f.source, f.reader, f.whole = nil, nil, nil
	return source.Close()
}
