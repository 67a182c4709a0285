package workload

import (
	"math/rand/v2"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/examples/digits/cnn"
	"github.com/weft/weft/optim"
	"github.com/weft/weft/tensor"
)

func init() { kinds["digits"] = kind{"IMAGESxWIDTH", nil, trainDigits} }

// trainDigits is a whole step of the digits example, whose sizes are 32x16: forward, backward and Adam.
func trainDigits(j *job) error {
	s, count, width := j.s, j.sizes[0], j.sizes[1]
	trainer := cnn.NewTrainer(s, cnn.New(s, width), optim.Constant(1e-4))
	const pixels = cnn.Side * cnn.Side
	first, second, head := 9*width, 18*width*width, pixels/2*width*cnn.Classes
	j.operations, j.bytes = 2*count*(pixels*(2*first+3*second)+3*head), 4*4*(first+second+head)
	const batches = 64
	images := tensor.Uniform(s, batches, count, cnn.Side, cnn.Side, 1)
	digits := integers(s, dtype.I64, cnn.Classes, batches, count)
	step := func(s tensor.Scope, batch int) tensor.Tensor {
		return trainer.Step(s, tensor.Select(s, images, 0, batch), tensor.Select(s, digits, 0, batch))
	}
	j.step = func(s tensor.Scope) { step(s, rand.N(batches)) }
	return j.learns(func() tensor.Tensor { return step(s, 0) })
}
