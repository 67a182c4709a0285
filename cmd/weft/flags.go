package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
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
