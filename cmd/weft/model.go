package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/schollz/progressbar/v3"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/hub"
)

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

// loadModel opens a model by name or path, and has load put it on the device that the flags choose.
func loadModel[M any](c console, flags modelFlags, nameOrPath string, load func(*hub.Repo, device.Device, dtype.DType) (M, error)) (model M, err error) {
	d, err := flags.open()
	if err != nil {
		return model, err
	}
	repo, err := openModel(context.Background(), nameOrPath, c.err)
	if err != nil {
		return model, err
	}
	if model, err = load(repo, d, flags.Precision.DType); err != nil {
		err = fmt.Errorf("loading %q: %w", nameOrPath, err)
	}
	return model, err
}

// checkFolder refuses one file that was given for a model of several, since the rest would be read in its place.
func checkFolder(repo *hub.Repo) error {
	if repo.File() != "" && repo.File() != "model.safetensors" {
		return errors.New("it is a file: give the model's folder")
	}
	return nil
}
