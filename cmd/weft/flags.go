package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/hub"
)

// deviceFlag is embedded in each command that computes.
type deviceFlag struct {
	Device deviceName `placeholder:"NAME" help:"cpu, gpu, cuda[:N], metal[:N] or vulkan[:N]. The default is WEFT_DEVICE, or else the best present."`
}

// A deviceName is the value of --device.
type deviceName string

// Validate is called as the arguments are parsed. To ask for a GPU where there is none is no mistake in them.
func (name deviceName) Validate() error {
	if _, err := device.Parse(string(name)); name != "" && !errors.Is(err, device.ErrUnavailable) {
		return err
	}
	return nil
}

func (f deviceFlag) open() (device.Device, error) {
	if f.Device == "" {
		return device.Default()
	}
	d, err := device.Parse(string(f.Device))
	if err != nil {
		return d, err
	}
	return d, d.Available()
}

// modelFlags is embedded in each command that runs a model.
type modelFlags struct {
	deviceFlag
	Precision precision `placeholder:"f32|f16|bf16|int8" help:"The precision to run a model in. The default keeps the weights as they are stored."`
}

// fileFlag is embedded in each command that takes a language model.
type fileFlag struct {
	File string `placeholder:"NAME" help:"Which of the model's GGUF files to read, if it has several."`
}

// A precision is the value of --precision.
type precision struct{ dtype.DType }

// UnmarshalText is called as the arguments are parsed.
func (p *precision) UnmarshalText(text []byte) error {
	p.DType = map[string]dtype.DType{"f32": dtype.F32, "f16": dtype.F16, "bf16": dtype.BF16, "int8": dtype.I8}[strings.ToLower(string(text))]
	if !p.Valid() {
		return fmt.Errorf("%q is not one of f32, f16, bf16 and int8", text)
	}
	return nil
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// openModel resolves a --model flag, and reports any download to w.
func openModel(ctx context.Context, nameOrPath string, w io.Writer) (*hub.Repo, error) {
	bars := map[string]*progressbar.ProgressBar{}
	return hub.Open(ctx, nameOrPath, hub.Options{Progress: func(p hub.Progress) {
		bar := bars[p.File]
		if bar == nil {
			label := "downloading " + printable(p.Model+"/"+p.File)
			if !isTerminal(w) {
				fmt.Fprintf(w, "%s (%s)\n", label, byteSize(int(p.Total)))
			}
			bar = newBar(w, label, p.Total)
			bars[p.File] = bar
		}
		_ = bar.Set64(p.Done) // a bar that cannot be drawn is no reason to stop
	}})
}

// newBar returns a bar of bytes, which is drawn only if w is a terminal.
func newBar(w io.Writer, label string, total int64) *progressbar.ProgressBar {
	return progressbar.NewOptions64(max(total, 1), progressbar.OptionSetWriter(w), progressbar.OptionSetVisibility(isTerminal(w)),
		progressbar.OptionSetDescription(label), progressbar.OptionShowBytes(true), progressbar.OptionSetWidth(10),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}

// openModelFolder is openModel for a model that is several files.
func openModelFolder(ctx context.Context, nameOrPath string, w io.Writer) (*hub.Repo, error) {
	repo, err := openModel(ctx, nameOrPath, w)
	if err == nil && repo.File() != "" && repo.File() != "model.safetensors" {
		return nil, fmt.Errorf("%q is a file: give the model's folder", nameOrPath)
	}
	return repo, err
}
