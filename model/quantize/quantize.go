// Package quantize writes a language model as a GGUF file of block-quantised
// weights, which package llm and llama.cpp both run.
//
// Each tensor gets the type that llama.cpp's llama-quantize gives it. Tensors
// pass through a few rows at a time, on every core, so the memory needed does not
// grow with the model. The same input always gives the same file.
//
// The package imports format, tokenizer, tensor and the floors below them.
package quantize

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/model/internal/arch"
)

// Options configures Write.
type Options struct {
	// Type is "q8_0", "q4_0" or "q4_k_m", or "f16" to convert without quantising,
	// in any letter case.
	Type string
	// File names the model's GGUF file, if its folder has several.
	File string
	// Progress, if not nil, is called as the file grows, with the bytes of weights
	// written and to be written in all.
	Progress func(done, total int)
}

// Validate returns the error that Write would for options that are wrong.
func (o Options) Validate() error {
	if _, ok := recipes[strings.ToLower(o.Type)]; !ok {
		return fmt.Errorf("the type must be q8_0, q4_0, q4_k_m or f16, not %q", o.Type)
	}
	return nil
}

// Write quantises the model in the root of fsys, which is in safetensors or GGUF,
// to the file out. A failure leaves any old file as it was.
//
// Weights that are quantised already are decoded and rounded again, unless they
// have the type that they need. That loses more than starting from floats does.
func Write(ctx context.Context, out string, fsys fs.FS, opts Options) error {
	if err := write(ctx, out, fsys, opts); err != nil {
		return fmt.Errorf("quantize: %w", err)
	}
	return nil
}

func write(ctx context.Context, out string, fsys fs.FS, opts Options) error {
	if err := opts.Validate(); err != nil {
		return err
	}
	r := recipes[strings.ToLower(opts.Type)]
	src, err := arch.Open(fsys, opts.File, gguf.Options{NoMap: true})
	if err != nil {
		return err
	}
	defer src.Checkpoint.Close()
	metadata, err := metadataOf(fsys, src)
	if err != nil {
		return err
	}
	jobs, err := plan(src, r)
	if err != nil {
		return err
	}
	var infos []gguf.Info
	done, total := 0, 0
	for _, j := range jobs {
		infos, total = append(infos, j.to), total+j.to.Bytes
	}
	metadata["general.file_type"] = r.fileType
	return gguf.Stream(out, metadata, infos, func(w io.Writer, i int) error {
		return jobs[i].run(ctx, func(data []byte) error {
			if done += len(data); opts.Progress != nil {
				opts.Progress(done, total)
			}
			_, err := w.Write(data)
			return err
		})
	})
}
