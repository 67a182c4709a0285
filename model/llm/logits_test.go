package llm

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/format/gguf"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/model/internal/arch"
	"github.com/weft/weft/tensor"
)

func TestLogitsMatchTransformers(t *testing.T) {
	for name, r := range cases {
		t.Run(name, func(t *testing.T) { r.check(t, mustLoad(t, tiny(r.Model, r.Changes), inF32), tolerance) })
	}
}

func TestLessPrecisionGivesNearlyTheSameLogits(t *testing.T) {
	for _, name := range architectures {
		for precision, weights := range map[dtype.DType]dtype.DType{dtype.BF16: dtype.BF16, dtype.I8: dtype.Q8_0} {
			t.Run(name+" in "+precision.String(), func(t *testing.T) {
				r := cases[name]
				m := mustLoad(t, tiny(r.Model, r.Changes), Options{Precision: precision})
				expect.Equal(t, "the weights", m.decoder.layers[0].up.weight.DType(), weights)
				r.check(t, m, 0.5, 1, 4) // the worst of all logits, with both weights and activations rounded
			})
		}
	}
}

func TestGGUFGivesTheSameLogits(t *testing.T) {
	for _, name := range architectures {
		t.Run(name, func(t *testing.T) {
			r := cases[name]
			r.check(t, mustLoad(t, tinyGGUF(name), Options{CacheDType: dtype.F32}), tolerance)
		})
	}
}

func TestSettingsSurviveATripThroughGGUF(t *testing.T) {
	for name, r := range cases {
		if r.Length > 1000 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			original := expect.Must(arch.FromConfig(tiny(r.Model, r.Changes)))
			written, err := original.Metadata()
			if name == "relu" || name == "yarn with mscale, not truncated" {
				expect.Error(t, err, errors.ErrUnsupported, "GGUF cannot hold")
				return
			}
			expect.NoError(t, err)
			r.check(t, mustLoad(t, editedGGUF(t, r.Model, func(s tensor.Scope, all tensors, metadata gguf.Metadata) {
				clear(metadata)
				maps.Copy(metadata, written)
				if delete(all, arch.RoPEDivisorsName); original.RoPEDivisors() != nil {
					all[arch.RoPEDivisorsName] = tensor.From(s, original.RoPEDivisors())
				}
			}), inF32), tolerance)
		})
	}
}

func TestTheCacheGivesTheSameLogitsAsOnePass(t *testing.T) {
	for _, name := range append([]string{"mistral with a short window", "layer_types"}, architectures...) {
		t.Run(name, func(t *testing.T) {
			r := cases[name]
			r.check(t, mustLoad(t, tiny(r.Model, r.Changes), inF32), tolerance, 1, 2, 5, 6, 45, 46, 255, 257, 511, 512, 513, 598, 599)
		})
	}
}

// Angles in 16 bits would be off by whole radians at these positions.
func TestSixteenBitModelsStayAccurateAtLongPositions(t *testing.T) {
	for _, name := range []string{"long llama", "gpt2"} {
		t.Run(name, func(t *testing.T) {
			r := cases[name]
			m := mustLoad(t, tiny(r.Model, r.Changes), Options{})
			expect.Equal(t, "the cache's dtype", m.cacheDType, dtype.F16)
			r.check(t, m, halfTolerance, r.Length-1)
		})
	}
}

func TestNaNPastTheEndOfTheCacheIsNeverRead(t *testing.T) {
	m, ids := mustLoad(t, tiny("llama", nil), Options{}), input(40, 259)
	logits := func(fill float64) []float32 {
		q := m.NewSequence()
		defer q.Close()
		expect.Must(q.Logits(t.Context(), ids[:9]...))
		s := tensor.NewScope(tensor.WithDevice(m.Device()))
		for _, layer := range q.cache {
			unused := tensor.Slice(s, layer.both, 1, 9, layer.both.Dim(1))
			tensor.Full(s.Into(unused), unused.DType(), fill, unused.Shape()...)
		}
		expect.NoError(t, s.Close())
		return slices.Concat(append(expect.Must(q.Logits(t.Context(), ids[9])), expect.Must(q.Logits(t.Context(), ids[10:]...))...)...)
	}
	expect.Elements(t, logits(math.NaN()), logits(0)...)
}

func TestTheCacheGrowsWithUse(t *testing.T) {
	m := mustLoad(t, tiny("llama", nil), Options{})
	q := m.NewSequence()
	defer q.Close()
	for _, count := range []int{1, 700} {
		expect.Must(q.Logits(t.Context(), input(count, m.VocabSize())...))
		if held, room := len(q.Tokens()), q.cache[0].both.Dim(1); room < held || room > held+held/4+cacheStep {
			t.Errorf("%d tokens have room for %d", held, room)
		}
	}
}

func TestTiedEmbeddingsLoadUnderEitherNameButUntiedOnesNeedAHead(t *testing.T) {
	const table, head = "model.embed_tokens.weight", "lm_head.weight"
	r := cases["llama"]
	for name, edit := range map[string]func(tensor.Scope, tensors){
		"with an identical head": func(_ tensor.Scope, all tensors) { all[head] = all[table] },
		"with only the head": func(_ tensor.Scope, all tensors) {
			all[head] = all[table]
			delete(all, table)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r.check(t, mustLoad(t, withWeights(t, tiny("llama", nil), edit), inF32), tolerance)
		})
	}
	_, err := Load(tiny("llama", settings{"tie_word_embeddings": false}), Options{})
	expect.Error(t, err, gguf.ErrNoTensor, `"lm_head.weight"`)
}

func TestProjectionsOfDifferentDTypesAreNotFused(t *testing.T) {
	m := mustLoad(t, editedGGUF(t, "qwen2", func(s tensor.Scope, all tensors, _ gguf.Metadata) {
		all["blk.1.attn_v.weight"] = tensor.Cast(s, all["blk.1.attn_v.weight"], dtype.F32)
	}), Options{CacheDType: dtype.F32})
	expect.Elements(t, []int{len(m.decoder.layers[0].qkv), len(m.decoder.layers[1].qkv)}, 1, 2)
	r := cases["qwen2"]
	r.check(t, m, tolerance, 1, 2)
}

// Decoded to F32, the weights take the path that is checked against transformers.
func TestQuantisedWeightsStayNearTheirDecodedValues(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	folder := editedGGUF(t, "qwen3", func(s tensor.Scope, all tensors, _ gguf.Metadata) {
		for _, name := range slices.Sorted(maps.Keys(all)) {
			dt, scale := dtype.Q8_0, dtype.ToFloat16(0.002)
			if name == "blk.0.attn_v.weight" {
				dt, scale = dtype.Q4_0, dtype.ToFloat16(0.03)
			}
			if x := all[name]; x.Rank() == 2 {
				data := make([]byte, dt.Bytes(x.Len()))
				expect.Must(random.Read(data))
				for block := range slices.Chunk(data, dt.Size()) {
					block[0], block[1] = byte(scale), byte(scale>>8)
				}
				all[name] = tensor.FromBytes(s, data, dt, x.Shape()...)
			}
		}
	})
	exact := mustLoad(t, folder, Options{Precision: dtype.F32, Device: device.CPU}).NewSequence()
	defer exact.Close()
	r := reference{Length: 40, Step: 1, Logits: expect.Must(exact.Logits(t.Context(), input(40, 259)...))}
	for position := range r.Length {
		r.Positions = append(r.Positions, position)
	}
	r.check(t, mustLoad(t, folder, Options{}), 0.15, 1, 4, 39)
}
