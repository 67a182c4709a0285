package workload

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/model/embedding"
	"github.com/weft/weft/tensor"
)

func init() { kinds["minilm"] = kind{"TEXTSxTOKENS", nil, miniLM} }

func miniLM(j *job) error {
	const layers, width, inner, words = 6, 384, 1536, 30522
	ctx := context.Background()
	files, err := j.OpenModel(ctx, "sentence-transformers/all-MiniLM-L6-v2")
	if err != nil {
		return err
	}
	model, err := embedding.Load(files, embedding.Options{Device: j.Device, Precision: j.Precision})
	if err != nil {
		return err
	}
	j.cleanup = func() { _ = model.Close() } // it cannot fail
	j.arithmetic = j.Precision
	count, length := j.sizes[0], j.sizes[1]
	weights := layers * (4*width*width + 2*width*inner)
	j.operations, j.bytes = count*length*(2*weights+layers*4*length*width), 4*weights
	ids, err := tensor.Read[int32](j.s, integers(j.s, dtype.I32, words, count, length))
	if err != nil {
		return err
	}
	texts := slices.Collect(slices.Chunk(ids, length))
	j.step = func(s tensor.Scope) {
		if _, err := model.EmbedTokens(ctx, texts...); err != nil {
			s.Fail(err, "%v", err)
		}
	}

	// The model's tests compare it with its reference. Here a text in the batch must equal itself alone.
	vectors, err := model.EmbedTokens(ctx, append(texts, texts[0])...)
	if err != nil {
		return err
	}
	alone, err := model.EmbedTokens(ctx, texts[0])
	if err != nil {
		return err
	}
	var cosine float32
	for i, v := range alone[0] {
		cosine += v * vectors[count][i]
	}
	if !(math.Abs(float64(cosine-1)) < min(j.tolerance(), 1e-2)) {
		return fmt.Errorf("a text's vector in a batch has cosine %v with its vector alone", cosine)
	}
	return nil
}
