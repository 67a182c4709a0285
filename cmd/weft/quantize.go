package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/weft/weft/model/quantize"
)

type quantizeCommand struct {
	Type string `required:"" placeholder:"q8_0|q4_0|q4_k_m|f16" help:"How to store the weights."`
	fileFlag
	In  string `arg:"" help:"A language model on huggingface.co, its folder, or a GGUF file."`
	Out string `arg:"" help:"The file to write, whose name ends in .gguf."`
}

// AfterApply is called once every argument is known to be there.
func (cmd *quantizeCommand) AfterApply() error {
	if !strings.EqualFold(filepath.Ext(cmd.Out), ".gguf") {
		return fmt.Errorf("the name of the output must end in .gguf, unlike %q", cmd.Out)
	}
	return quantize.Options{Type: cmd.Type}.Validate()
}

func (cmd *quantizeCommand) Run(c console) error {
	// An interruption removes the unfinished file.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	repo, err := openModel(ctx, cmd.In, c.err)
	if err != nil {
		return err
	}
	return quantize.Write(ctx, cmd.Out, repo, quantize.Options{Type: cmd.Type, File: cmd.File, Progress: progress(c.err, "quantising")})
}
