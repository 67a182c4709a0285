package catalogue

import (
	"embed"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/tensor"
)

//go:embed testdata/*.safetensors
var testdata embed.FS

// A Fixture is the Python half of a case.
type Fixture struct {
	// Code is the Python that gave the results.
	Code              string
	Operands, Results []Value
	// Sizes are the call's arguments after the operands.
	Sizes []int
	// Gradients are those of the sum of the floating results, each element times
	// its Weight, by the operands of the same names.
	Gradients []Value
}

// Weight is the gradient that is given for element i of a result.
func Weight(result, i int) float64 { return (float64((7*i+3*result)%17) - 7.5) / 8 }

// A Value is a tensor of a fixture.
type Value struct {
	Key, Name string
	// Follows says that the tensor takes the dtype that the case runs in.
	Follows bool
	// Coded is the dtype of a tensor that is stored as bytes.
	Coded dtype.DType

	DType dtype.DType
	Shape []int
	Bytes []byte
}

var loaded sync.Map // of a family's fixtures, by its name

// Fixtures returns the family's fixtures by name. They must not be changed.
func (f Family) Fixtures() (map[string]Fixture, error) {
	if known, ok := loaded.Load(f.Name); ok {
		return known.(map[string]Fixture), nil
	}
	file, err := safetensors.OpenFS(testdata, "testdata/"+f.Name+".safetensors", safetensors.Options{})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var fixtures map[string]Fixture
	if err := json.Unmarshal([]byte(file.Metadata()["cases"]), &fixtures); err != nil {
		return nil, err
	}
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	defer s.Close()
	for name, fixture := range fixtures {
		for _, values := range [][]Value{fixture.Operands, fixture.Results, fixture.Gradients} {
			for i := range values {
				if err := values[i].Read(s, file); err != nil {
					return nil, fmt.Errorf("fixture %q: %w", name, err)
				}
			}
		}
	}
	loaded.Store(f.Name, fixtures)
	return fixtures, nil
}

// Read sets the dtype, shape and bytes from the tensor that a file has under the Key.
func (v *Value) Read(s S, file *safetensors.File) error {
	x := file.Tensor(s, v.Key)
	v.DType, v.Shape, v.Bytes = x.DType(), x.Shape(), make([]byte, x.DType().Bytes(x.Len()))
	if v.Coded.Valid() {
		v.DType = v.Coded
		v.Shape[x.Rank()-1] = x.Dim(-1) / v.DType.Size() * v.DType.BlockLen()
	}
	return tensor.ReadBytes(s, v.Bytes, x)
}
