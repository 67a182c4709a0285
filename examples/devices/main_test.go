package main

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/internal/expect"
)

func TestEveryDeviceIsListedAndMixesWithTheCPU(t *testing.T) {
	for _, d := range device.List() {
		var out strings.Builder
		expect.NoError(t, run(&out, []string{d.String()}))
		for _, want := range []string{"\ncuda", "\nmetal", "\nvulkan", d.Platform(), fmt.Sprintf("scores [4 10] on %v, class 1 on cpu", d)} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("%q is not in:\n%s", want, &out)
			}
		}
	}
}

func TestABadNameIsAnError(t *testing.T) {
	for name, want := range map[string]string{"tpu": `unknown name "tpu"`, "cuda:99": "unavailable"} {
		expect.Error(t, run(io.Discard, []string{name}), nil, want)
	}
}
