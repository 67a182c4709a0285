package workload

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/tensor"
)

func init() {
	kinds["safetensors"] = kind{"TENSORSxSIDE", nil, loading(safetensors.Save, safetensors.Open)}
	kinds["gguf"] = kind{"TENSORSxSIDE", nil, loading(gguf.Save, gguf.Open)}
}

const maxTensors = 1 << 16 // as in GGUF

type tensorFile interface {
	Names() []string
	Tensor(s tensor.Scope, name string) tensor.Tensor
	Close() error
}

// loading opens a cached file of square matrices, and copies each into the device's own memory.
func loading[M any, F tensorFile](
	save func(tensor.Scope, string, map[string]tensor.Tensor, M) error, open func(string, gguf.Options) (F, error),
) func(*job) error {
	return func(j *job) error {
		if j.sizes[0] > maxTensors {
			return fmt.Errorf("a file has at most %d tensors", maxTensors)
		}
		folder, err := os.MkdirTemp("", "weft-bench")
		if err != nil {
			return err
		}
		j.cleanup = func() { _ = os.RemoveAll(folder) } // the system clears what is left
		name, x, saved := filepath.Join(folder, "weights"), tensor.Uniform(j.s, j.sizes[1], j.sizes[1]), map[string]tensor.Tensor{}
		for i := range j.sizes[0] {
			saved[strconv.Itoa(i)] = x
		}
		var none M
		if err := save(j.s, name, saved, none); err != nil {
			return err
		}
		j.bytes = 4 * len(saved) * x.Len()
		load := func(s tensor.Scope) (last tensor.Tensor) {
			file, err := open(name, gguf.Options{})
			if err != nil {
				return s.Fail(err, "%v", err)
			}
			defer file.Close()
			for _, name := range file.Names() {
				last = tensor.Clone(s, file.Tensor(s, name))
			}
			return last
		}
		j.step = func(s tensor.Scope) { load(s) }

		got, _ := tensor.Read[float32](j.s, load(j.s)) // the scope keeps the error
		want, err := tensor.Read[float32](j.s, x)
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("a matrix %v is not as it was saved", x.Shape())
		}
		return err
	}
}
