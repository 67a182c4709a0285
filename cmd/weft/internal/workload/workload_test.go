package workload

import (
	"context"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/hub"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/tensor"
)

func TestOpWorkloadsPassTheirChecks(t *testing.T) {
	for _, name := range []string{
		"matmul:5x7x9", "matmul:5x7x9:ta:tb", "linear:3x40x17", "linear:3x40x17:unpacked:bf16", "linear:3x256x5:q4_k",
		"rfft:5x12", "stft:50x8x3",
		"resize:2x5x9", "resize:3x9x4:cubic:antialias:nhwc", "resize:1x3x6:nearest",
		"attention:2x9x4", "attention:2x9x4:causal", "add:4", "softmax:3x5", "layernorm:3x5", "transformer:2x5x8x1", "digits:3x2",
		"safetensors:3x4", "gguf:3x4",
	} {
		w, err := Open(name, Setting{Device: device.CPU})
		if err != nil {
			t.Error(err)
			continue
		}
		if seconds, err := w.Time(0); err != nil || seconds < 0 || w.Operations+w.Bytes <= 0 {
			t.Errorf("%s: %v operations in %v seconds, %v", name, w.Operations, seconds, err)
		}
		w.Close()
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	for name, want := range map[string]string{
		"nothing:1": "matmul:MxKxN", "add": "unknown workload", "add:1x2": "the sizes are N",
		"add:0": "positive", "add:many": "positive", "add:4:fast": "not one of its options",
		"add:999999999999999": "out of memory", "linear:1x32x999999999999:q8_0": "out of memory", "gguf:999999999999x1": "at most",
	} {
		_, err := Open(name, Setting{Device: device.CPU})
		expect.Error(t, err, nil, want)
	}
}

func TestAWrongResultIsNotTimed(t *testing.T) {
	j := job{s: tensor.NewScope(tensor.WithDevice(device.CPU))}
	defer j.s.Close()
	two := func(s tensor.Scope) tensor.Tensor { return tensor.From(s, []float32{2}) }
	if err := j.op(two, func(int) float64 { return 3 }); err == nil {
		t.Error("2 passed for 3")
	}
}

// BenchmarkWorkloads is for profiling the workloads that WEFT_WORKLOADS lists.
func BenchmarkWorkloads(b *testing.B) {
	for name := range strings.FieldsSeq(os.Getenv("WEFT_WORKLOADS")) {
		b.Run(name, func(b *testing.B) {
			w, err := Open(name, Setting{Device: device.CPU, OpenModel: openFromHub})
			expect.NoError(b, err)
			defer w.Close()
			s := w.job.s.Child()
			b.ReportAllocs()
			for b.Loop() {
				w.job.step(s)
				s.Reset()
			}
			b.ReportMetric(float64(w.Operations*b.N)/float64(b.Elapsed()), "GFLOP/s")
			b.ReportMetric(float64(device.CPU.Usage().Peak)/1e6, "peak-MB")
		})
	}
}

func openFromHub(ctx context.Context, name string) (fs.FS, error) {
	return hub.Open(ctx, name, hub.Options{})
}
