package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/hub"
	"github.com/weft/weft/model/embedding"
)

type embedCommand struct {
	Model string `default:"sentence-transformers/all-MiniLM-L6-v2" placeholder:"NAME|PATH" help:"A model on huggingface.co, or its folder. The default is ${default}."`
	modelFlags
	Texts []typedText `arg:"" optional:"" name:"text" sep:"none" help:"The texts. With none, each line of standard input is one: UTF-8, up to 1 MiB."`
}

func (cmd *embedCommand) Run(c console) error {
	model, err := loadModel(c, cmd.modelFlags, cmd.Model, loadEmbedder)
	if err != nil {
		return err
	}
	defer model.Close()

	out := bufio.NewWriterSize(c.out, 64<<10)
	encoder := json.NewEncoder(out)
	answer := func(texts []string) error {
		vectors, err := model.Embed(context.Background(), texts...)
		for i := 0; err == nil && i < len(vectors); i++ {
			err = encoder.Encode(vectors[i])
		}
		if bad, ok := errors.AsType[*json.UnsupportedValueError](err); ok {
			err = fmt.Errorf("a vector holds %s: the weights are damaged, or need a wider --precision", bad.Str)
		}
		if flushing := out.Flush(); err == nil {
			err = flushing
		}
		return err
	}
	if len(cmd.Texts) == 0 {
		return eachBatch(c.in, answer)
	}
	return answer(asStrings(cmd.Texts))
}

func loadEmbedder(repo *hub.Repo, d device.Device, precision dtype.DType) (*embedding.Model, error) {
	if err := checkFolder(repo); err != nil {
		return nil, err
	}
	return embedding.Load(repo, embedding.Options{Device: d, Precision: precision})
}
