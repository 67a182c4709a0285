package workload

import (
	"fmt"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/transformer"
	"github.com/weft/weft/optim"
	"github.com/weft/weft/tensor"
)

func init() { kinds["transformer"] = kind{"TEXTSxTOKENSxWIDTHxLAYERS", nil, trainTransformer} }

// trainTransformer is a whole step of training: forward, backward, clipping and AdamW.
func trainTransformer(j *job) error {
	const words, headWidth = 256, 32
	texts, length, width, layers := j.sizes[0], j.sizes[1], j.sizes[2], j.sizes[3]
	s := j.s
	model := transformer.New(s, transformer.Config{Words: words, Length: length, Width: width, Heads: max(width/headWidth, 1), Layers: layers})
	trainer := transformer.NewTrainer(s, model, optim.Constant(1e-4))
	weights := layers*12*width*width + words*width
	j.operations, j.bytes = 3*texts*length*(2*weights+layers*2*length*width), 4*4*weights
	batch := func(s tensor.Scope) tensor.Tensor { return integers(s, dtype.I64, words, texts, length+1) }
	j.step = func(s tensor.Scope) { trainer.Step(s, batch(s)) }

	tokens := batch(s)
	return j.learns(func() tensor.Tensor { return trainer.Step(s, tokens) })
}

// learns checks that a step of training on one batch, which returns the loss, lowers it.
func (j *job) learns(step func() tensor.Tensor) error {
	s := j.s
	losses, err := tensor.Read[float32](s, tensor.Concat(s, 0, tensor.Reshape(s, step(), 1), tensor.Reshape(s, step(), 1)))
	if err == nil && !(losses[1] < losses[0]) {
		return fmt.Errorf("a step took the loss from %v to %v", losses[0], losses[1])
	}
	return err
}
