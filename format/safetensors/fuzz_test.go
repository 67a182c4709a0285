package safetensors

import (
	"bytes"
	"errors"
	"os"
	"testing"
	"testing/fstest"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

// The header and the data vary apart, so that most changes leave the header's length right.
func FuzzAnyCheckpointThatOpensCanBeRead(f *testing.F) {
	const small, index = `{"w":{"dtype":"F16","shape":[1,2],"data_offsets":[0,4]}}`, `{"weight_map":{"w":"a","v":"b"}}`
	header, data, _ := bytes.Cut(expect.Must(os.ReadFile("testdata/weft.safetensors"))[lengthBytes:], []byte("}} "))
	f.Add(string(header)+"}}", bytes.TrimLeft(data, " "), `{"metadata":{"total_size":1},"weight_map":{"f32":"a"}}`)
	f.Add(small, []byte{1, 2, 3, 4}, index)
	f.Add(`{"__metadata__":{"k":"v"},"w":{"dtype":"C64","shape":[0,7],"data_offsets":[0,0]}}`, encode(small, 1, 2, 3, 4), index)
	other := encode(`{"v":{"dtype":"BOOL","shape":[],"data_offsets":[0,1]}}`, 2)
	f.Fuzz(func(t *testing.T, header string, data []byte, index string) {
		files := fstest.MapFS{"a": {Data: encode(header, data...)}, "b": {Data: other}, "raw": {Data: data}, "index.json": {Data: []byte(index)}}
		for _, name := range []string{"a", "raw", "index.json"} {
			file, err := OpenFS(files, name, Options{})
			if err != nil {
				expect.Printable(t, err.Error())
				continue
			}
			s := cpuScope(t)
			for _, name := range file.Names() {
				info, _ := file.Info(name)
				stored, read := make([]byte, info.Bytes), make([]byte, info.Bytes)
				expect.NoError(t, file.ReadAt(name, stored, 0))
				// The format allows more axes than a tensor has.
				if err := tensor.ReadBytes(s, read, file.Tensor(s, name)); !errors.Is(err, tensor.ErrShape) {
					expect.NoError(t, err)
					expect.Equal(t, "the tensor has the stored bytes", info.DType == dtype.Bool || bytes.Equal(read, stored), true)
				}
				s.Reset()
			}
			expect.NoError(t, file.Close())
		}
	})
}
