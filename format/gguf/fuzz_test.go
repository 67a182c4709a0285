package gguf

import (
	"bytes"
	"io"
	"testing"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// rewritten returns the bytes of a file with the contents of f.
func rewritten(f *File) ([]byte, error) {
	var infos []Info
	for _, name := range f.Names() {
		info, _ := f.Info(name)
		infos = append(infos, info)
	}
	var out bytes.Buffer
	err := write(&out, f.Metadata(), infos, func(w io.Writer, i int) error {
		data := make([]byte, infos[i].Bytes)
		expect.Must(0, f.ReadAt(infos[i].Name, data, 0))
		_, err := w.Write(data)
		return err
	})
	return out.Bytes(), err
}

func FuzzAnyFileThatOpensCanBeReadAndSaved(f *testing.F) {
	f.Add(expect.Must(rewritten(expect.Must(Open(fromPython, Options{})))))
	f.Add(file(1, 1, "k", uint32(8), "text", "w", uint32(2), 2, 3, uint32(1), 0))
	f.Add(file(0, 2, partKey, uint32(2), uint16(0), partsKey, uint32(2), uint16(1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		opened, err := parse(data)
		if err != nil {
			expect.Printable(t, err.Error())
			return
		}
		defer opened.Close()
		s := newScope(t)
		for _, name := range opened.Names() {
			_, err := tensor.Read[float32](s, tensor.Cast(s, opened.Tensor(s, name), dtype.F32))
			expect.NoError(t, err)
			s.Reset()
		}
		if alignment, _ := opened.metadata.alignment(); alignment > 1<<12 {
			return // nearly all padding
		}
		saved, err := rewritten(opened)
		if err != nil {
			expect.Error(t, err, nil, "the name is over the limit")
			return
		}
		expect.Equal(t, "saving again changes nothing", bytes.Equal(expect.Must(rewritten(expect.Must(parse(saved)))), saved), true)
	})
}
