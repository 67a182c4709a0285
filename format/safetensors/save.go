package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/internal/store"
	"github.com/weft/weft/internal/replace"
	"github.com/weft/weft/tensor"
)

// dataAlign is what the header is padded to: a cache line, and a full vector.
const dataAlign = 64

// Save writes tensors, from any devices and with any strides, to a file. The
// metadata may be nil. The same tensors always give the same bytes.
//
// The file is written under another name, synced and renamed, so a failure
// leaves an old one as it was, and tensors mapped from the old one keep their
// values. (Windows refuses to replace a file that is in use.)
func Save(s tensor.Scope, name string, tensors map[string]tensor.Tensor, metadata map[string]string) error {
	if err := replace.File(name, func(w io.Writer) error { return write(s, w, tensors, metadata) }); err != nil {
		return fmt.Errorf("safetensors: saving %q: %w", name, err)
	}
	return nil
}

func write(s tensor.Scope, w io.Writer, tensors map[string]tensor.Tensor, metadata map[string]string) error {
	if err := s.Sync(); err != nil {
		return err
	}
	// With the widest elements first, every tensor is aligned, and so can be mapped.
	names := slices.SortedFunc(maps.Keys(tensors), func(a, b string) int {
		return cmp.Or(alignment(tensors[b].DType())-alignment(tensors[a].DType()), cmp.Compare(a, b))
	})
	header, err := encodeHeader(names, tensors, metadata)
	if err != nil {
		return err
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	for _, name := range names {
		if err := store.WriteTensor(s, w, tensors[name]); err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
	}
	return nil
}

func alignment(dt dtype.DType) int {
	if dt.IsCoded() {
		return 1
	}
	return dt.Size()
}

// encodeHeader returns all that comes before the data.
func encodeHeader(names []string, tensors map[string]tensor.Tensor, metadata map[string]string) ([]byte, error) {
	if err := checkCount(max(len(names)+1, len(metadata))); err != nil {
		return nil, err
	}
	members := map[string]any{}
	for key, value := range metadata {
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, fmt.Errorf("metadata %q is not UTF-8 text", key)
		}
		members[metadataKey] = metadata
	}
	offset := 0
	for _, name := range names {
		r, err := describe(name, tensors[name], offset)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
		members[name], offset = r, r.Offsets[1]
	}
	header, err := json.Marshal(members)
	if err != nil {
		return nil, err
	}
	header = append(header, bytes.Repeat([]byte(" "), -(lengthBytes+len(header))&(dataAlign-1))...)
	if len(header) > maxHeaderBytes {
		return nil, errHeaderSize
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), nil
}

func describe(name string, x tensor.Tensor, offset int) (record, error) {
	if name == metadataKey || !utf8.ValidString(name) {
		return record{}, errors.New("the name is reserved, or is not UTF-8 text")
	}
	if err := store.CheckTensor(x); err != nil {
		return record{}, err
	}
	for typeName, dt := range dtypes {
		if dt == x.DType() {
			return record{typeName, x.Shape(), []int{offset, offset + dt.Bytes(x.Len())}}, nil
		}
	}
	return record{}, fmt.Errorf("%w: the format has no %v: Cast it first", errors.ErrUnsupported, x.DType())
}
