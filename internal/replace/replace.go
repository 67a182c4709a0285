// Package replace gives a file new contents in one step, so that neither a crash
// nor a full disk can leave it half written.
//
// It imports nothing else of weft.
package replace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// File makes path hold what write writes, or else leaves it as it was. The bytes
// go to a draft beside it, which is synced and then renamed, so a mapping of the
// old file is unharmed. A draft that a killed process left is removed by the next
// call for the same path.
//
// An old file's permissions carry over. A symbolic link is itself replaced, since
// what it points to may be shared, as in the hub's cache.
func File(path string, write func(io.Writer) error) error {
	return FileVia(filepath.Dir(path), path, write)
}

// FileVia is File with the draft in another folder of the same file system.
func FileVia(folder, path string, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	switch {
	case err == nil && !old.Mode().IsRegular():
		return errors.New("it exists, and is not a regular file")
	case path == "" || os.IsPathSeparator(path[len(path)-1]):
		return errors.New("it is not the name of a file")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	draft, err := newDraft(folder, filepath.Base(path))
	if err != nil {
		return err
	}
	err = fill(draft, old, write)
	if !isAtItsName(draft) { // as can happen where machines share a folder but not its locks
		return errors.Join(err, errors.New("another process removed the unfinished file"), draft.Close())
	}
	defer release(draft)()
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync() // makes the rename durable, where folders can be synced
		_ = dir.Close()
	}
	return nil
}

// newDraft creates a file that is ours alone until it is closed. It takes the first
// of a series of names that no live writer has, so abandoned drafts are found
// without listing the folder, and cannot pile up.
func newDraft(folder, base string) (*os.File, error) {
	for i := 0; ; i++ {
		name := filepath.Join(folder, fmt.Sprintf(".%.50s.%d.incomplete", base, i))
		removeIfAbandoned(name)
		// os.CreateTemp would ignore the umask, and make a file that only its owner can read.
		draft, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		switch {
		case errors.Is(err, fs.ErrExist):
		case err != nil:
			return nil, fmt.Errorf("cannot write in the folder %q: %w", folder, errors.Unwrap(err)) // the caller never gave the draft's name
		case claim(draft):
			return draft, nil
		default:
			_ = draft.Close() // another writer took it for abandoned
		}
	}
}

func isAtItsName(f *os.File) bool {
	opened, err := f.Stat()
	named, nameErr := os.Lstat(f.Name())
	return err == nil && nameErr == nil && os.SameFile(opened, named)
}

func fill(f *os.File, old fs.FileInfo, write func(io.Writer) error) error {
	// Some file systems, such as FAT, refuse permissions, and give all their files the same.
	permit := func(extra fs.FileMode) {
		if old != nil {
			_ = f.Chmod(old.Mode().Perm() | extra)
		}
	}
	permit(0o600) // or it could not be locked and removed, once abandoned
	buffered := bufio.NewWriter(f)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	permit(0)
	return nil
}
