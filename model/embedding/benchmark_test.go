package embedding

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft/device"
	"github.com/weft/weft/format/safetensors"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/stopwatch"
	"github.com/weft/weft/tensor"
)

// The shape of all-MiniLM-L6-v2.
const words, positions, width, inner, layers, heads = 30522, 512, 384, 1536, 6, 12

// randomMiniLM returns the tiny model, grown to MiniLM's shape.
func randomMiniLM(b *testing.B) fs.FS {
	files := tiny(changes{
		"sentence_bert_config.json": map[string]any{"max_seq_length": positions},
		"config.json": map[string]any{
			"vocab_size": words, "max_position_embeddings": positions, "hidden_size": width,
			"intermediate_size": inner, "num_hidden_layers": layers, "num_attention_heads": heads,
		},
	})
	grown := map[int]int{72: words, 32: positions, 16: width, 40: inner, 2: 2}
	small := expect.Must(safetensors.OpenModel(files, safetensors.Options{}))
	defer small.Close()
	s := tensor.NewScope(tensor.WithDevice(device.CPU), tensor.WithSeed(1))
	defer s.Close()
	tensors := map[string]tensor.Tensor{}
	for _, name := range small.Names() {
		info, _ := small.Info(name)
		for i, size := range info.Shape {
			info.Shape[i] = grown[size]
		}
		x := tensor.Scale(s, tensor.Normal(s, info.Shape...), 0.05)
		if strings.HasSuffix(name, "LayerNorm.weight") {
			x = tensor.AddScalar(s, x, 1)
		}
		for layer := range layers {
			tensors[strings.Replace(name, ".layer.0.", fmt.Sprintf(".layer.%d.", layer), 1)] = x
		}
	}
	files["model.safetensors"] = saved(b, s, tensors)
	return files
}

func randomTexts(count, tokens int) [][]int32 {
	random, texts := rand.New(rand.NewPCG(1, 2)), make([][]int32, count)
	for i := range texts {
		for range tokens {
			texts[i] = append(texts[i], random.Int32N(words))
		}
	}
	return texts
}

func BenchmarkMiniLM(b *testing.B) {
	m := mustLoad(b, randomMiniLM(b), Options{})
	for _, size := range []struct{ texts, tokens int }{{32, 128}, {1, 16}} {
		texts := randomTexts(size.texts, size.tokens)
		b.Run(fmt.Sprintf("%dx%d", size.texts, size.tokens), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				expect.Must(m.EmbedTokens(b.Context(), texts...))
			}
			perToken := 2 * layers * width * (4*width + 2*inner + 2*size.tokens)
			b.ReportMetric(float64(b.N*size.texts*size.tokens*perToken)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}

// compare times a baseline and its rivals in turn, and reports the speed of each over the baseline's, by medians.
func compare(b *testing.B, baseline func(), rivals map[string]func()) {
	seconds := map[string][]float64{}
	measure := func(name string, work func()) {
		start := time.Now()
		work()
		seconds[name] = append(seconds[name], time.Since(start).Seconds())
	}
	for b.Loop() {
		measure("", baseline)
		for name, work := range rivals {
			measure(name, work)
		}
	}
	for name := range rivals {
		b.ReportMetric(stopwatch.Median(seconds[""])/stopwatch.Median(seconds[name]), name)
	}
}

// BenchmarkGoroutines has 16 goroutines embed a text at a time. They should have 0.9 of the speed of one call
// for all the texts, or of calls for a quarter each if that is faster.
func BenchmarkGoroutines(b *testing.B) {
	m := mustLoad(b, randomMiniLM(b), Options{})
	for _, tokens := range []int{16, 128} {
		texts := randomTexts(2048/tokens, tokens)
		inBatches := func(texts [][]int32, size int) {
			for batch := range slices.Chunk(texts, size) {
				expect.Must(m.EmbedTokens(b.Context(), batch...))
			}
		}
		b.Run(fmt.Sprint(tokens, " tokens"), func(b *testing.B) {
			compare(b, func() { inBatches(texts, len(texts)) }, map[string]func(){
				"quarters": func() { inBatches(texts, len(texts)/4) },
				"goroutines": func() {
					var all sync.WaitGroup
					for own := range slices.Chunk(texts, len(texts)/16) {
						all.Go(func() { inBatches(own, 1) })
					}
					all.Wait()
				},
			})
		})
	}
}

// BenchmarkCrowdedCores should keep over 1/1.2 of its speed with twice as many threads as cores.
func BenchmarkCrowdedCores(b *testing.B) {
	m := mustLoad(b, randomMiniLM(b), Options{})
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, size := range []struct{ texts, tokens, calls int }{{8, 128, 1}, {1, 16, 50}} {
		texts := randomTexts(size.texts, size.tokens)
		with := func(threads int) func() {
			return func() {
				runtime.GOMAXPROCS(threads)
				for range size.calls {
					expect.Must(m.EmbedTokens(b.Context(), texts...))
				}
			}
		}
		b.Run(fmt.Sprintf("%dx%d", size.texts, size.tokens), func(b *testing.B) {
			compare(b, with(runtime.NumCPU()), map[string]func(){"crowded": with(2 * runtime.NumCPU())})
		})
	}
}
