package stress

import (
	"context"
	"image"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/hub"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/sample"
	"github.com/weft/weft/model/embedding"
	"github.com/weft/weft/model/llm"
	"github.com/weft/weft/model/resnet"
)

// published reports the latencies of loading a model, and returns it loaded.
func published[M interface{ Close() error }, O any](b *testing.B, name string, load func(context.Context, fs.FS, O) (M, error)) M {
	sample.NeedModels(b)
	files, err := hub.Open(b.Context(), name, hub.Options{})
	expect.NoError(b, err)
	var defaults O
	m, err := load(b.Context(), files, defaults)
	expect.NoError(b, err)
	b.Cleanup(func() { expect.NoError(b, m.Close()) })
	b.Run("load", func(b *testing.B) {
		latency(b, func(ctx context.Context) error {
			again, err := load(ctx, files, defaults)
			if err != nil {
				return err
			}
			return again.Close()
		})
	})
	return m
}

var paragraph = strings.Repeat("The quick brown fox jumps over the lazy dog. ", 50)

func BenchmarkMiniLM(b *testing.B) {
	m := published(b, "sentence-transformers/all-MiniLM-L6-v2", embedding.LoadContext)
	b.Run("embed", func(b *testing.B) {
		latency(b, func(ctx context.Context) error {
			_, err := m.Embed(ctx, slices.Repeat([]string{paragraph}, 12)...)
			return err
		})
	})
}

func BenchmarkSmolLM2(b *testing.B) {
	m := published(b, "HuggingFaceTB/SmolLM2-135M-Instruct", llm.LoadContext)
	generate := func(name, prompt string, tokens int) {
		b.Run(name, func(b *testing.B) {
			latency(b, func(ctx context.Context) error {
				_, err := take(nil, m.Generate(ctx, prompt, llm.GenerateOptions{MaxTokens: tokens, IgnoreEnd: true}), -1)
				return err
			})
		})
	}
	generate("prefill", paragraph, 1)
	generate("decode", "Once", 32)
}

func BenchmarkResNet50(b *testing.B) {
	m := published(b, "microsoft/resnet-50", resnet.LoadContext)
	classify := func(name string, count, width, height int) {
		images := slices.Repeat([]image.Image{image.NewYCbCr(image.Rect(0, 0, width, height), image.YCbCrSubsampleRatio420)}, count)
		b.Run(name, func(b *testing.B) {
			latency(b, func(ctx context.Context) error {
				_, err := m.Classify(ctx, images...)
				return err
			})
		})
	}
	classify("batch", 8, 256, 256)
	classify("photograph", 1, 4000, 3000)
}
