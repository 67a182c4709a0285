package backendtest

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/weft/weft/backendtest/internal/ref"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// Sizes of attention: b batches, h heads in g groups, q queries and k keys, of
// widths d and e. They include decoding, more queries than keys, and several tiles.
var attentionSizes = []string{
	"b=2 h=4 g=2 q=5 k=9 d=8 e=6", "b=1 h=1 g=1 q=1 k=1 d=1 e=1", "b=1 q=1 k=131 d=64 e=64",
	"b=1 h=3 g=1 q=19 k=7 d=5 e=33", "b=1 h=2 q=37 k=70 d=32 e=32",
}

// inputs are those of one case. The zero operand stands for a
// random q, k or v, and for any other that is absent.
type inputs struct{ q, k, v, mask, bias, offsets, keyOffsets operand }

var (
	queries = arg("b h q d").within(-2, 2)
	keys    = arg("b g k d").within(-2, 2)
	values  = arg("b g k e")
)

func (in inputs) list() operands {
	list := operands{in.q, in.k, in.v, in.mask.of(dtype.Bool), in.bias, in.offsets.of(dtype.I32), in.keyOffsets.of(dtype.I32)}
	for i, usual := range (operands{queries, keys, values, absent, absent, absent, absent}) {
		if list[i].axes == "" {
			list[i] = usual
		}
	}
	return list
}

// attention runs at the given sizes, or at attentionSizes if there are none.
func attention(name string, opts settings, in inputs, sizes ...string) opCase {
	c := opCase{
		name: "nn.Attention, " + name, types: narrow, in: in.list(), sizes: attentionSizes, nonEmpty: "g", fused: true,
		call: func(s scope, x tensors) tensor.Tensor {
			opts := opts
			opts.Mask, opts.Bias, opts.Offsets, opts.KeyOffsets = x[3], x[4], x[5], x[6]
			return nn.Attention(s, x[0], x[1], x[2], opts)
		},
		want: func(x arrays) ref.Array {
			return ref.Attention{
				Scale: cmp.Or(opts.Scale, 1/math.Sqrt(float64(max(x[0].Dim(-1), 1)))), Softcap: opts.Softcap,
				Causal: opts.Causal, Window: opts.Window, Mask: x[3], Bias: x[4], Offsets: x[5], KeyOffsets: x[6],
			}.Apply(x[0], x[1], x[2])
		},
	}
	if len(sizes) > 0 {
		c.sizes, c.nonEmpty = []string{attentionSizes[0] + " " + sizes[0]}, attentionSizes[0]
		c.sizes = append(c.sizes, sizes[1:]...)
	}
	return c
}

// offsets is an operand that holds the edges of segments.
func offsets(edges ...float64) operand { return arg(strconv.Itoa(len(edges))).holding(edges...) }

type settings = nn.AttentionOptions

func attentionCases() []opCase {
	causal := settings{Causal: true}
	plain, masked := attention("plain", settings{}, inputs{}), attention("causal", causal, inputs{})
	plain.types = floats
	plain.large = []string{"b=1 h=2 g=2 q=130 k=130 d=32 e=32", "b=1 q=1 k=2100 d=16 e=16"}
	masked.large = []string{"b=1 h=2 g=1 q=70 k=600 d=16 e=16"}
	everything := attention("every option", settings{Scale: 0.4, Softcap: 3, Causal: true, Window: 6}, inputs{
		mask: arg("b h q k").among(0, 1, 1, 1), bias: arg("h q k"), offsets: offsets(0, 9, 9, 30, 37), keyOffsets: offsets(0, 20, 25, 40, 70),
	}, "q=37 k=70")
	everything.types = floats

	cached := func(dt dtype.DType) opCase {
		c := attention("a cache in "+dt.String(), causal, inputs{k: keys.of(dt), v: values.of(dt)})
		c.types = f32Only
		return c
	}

	// Projections give [B, L, H, D], and the result is merged back in that order.
	headsLast := attention("heads last", causal, inputs{q: arg("b q h d"), k: arg("b k g d"), v: arg("b k g e")})
	headsLast.call = func(s scope, x tensors) tensor.Tensor {
		c := s.Child()
		y := nn.Attention(c, tensor.Transpose(c, x[0], 1, 2), tensor.Transpose(c, x[1], 1, 2), tensor.Transpose(c, x[2], 1, 2), causal)
		return tensor.Transpose(s, y, 1, 2)
	}
	headsLast.want = func(x arrays) ref.Array {
		return masked.want(append(arrays{x[0].Transpose(1, 2), x[1].Transpose(1, 2), x[2].Transpose(1, 2)}, x[3:]...)).Transpose(1, 2)
	}

	return slices.Concat([]opCase{
		plain, masked, everything, headsLast, cached(dtype.F16), cached(dtype.BF16),
		attention("head sizes", causal, inputs{}, "b=1 h=2 g=1 d=16 e=16", "d=40 e=40", "d=80 e=80", "d=96 e=64", "d=128 e=128", "d=256 e=256", "d=300 e=520"),
		attention("no batch", causal, inputs{q: arg("h q d"), k: arg("g k d"), v: arg("g k e"), mask: arg("q k")}, ""),
		attention("no heads", settings{}, inputs{q: arg("q d"), k: arg("k d"), v: arg("k e"), bias: arg("1 1 q k")}, ""),
		attention("a scale", settings{Scale: -0.7}, inputs{}, ""),
		attention("a softcap", settings{Softcap: 1.5}, inputs{}),
		attention("a window", settings{Window: 4}, inputs{}),
		attention("a causal window", settings{Causal: true, Window: 4}, inputs{}),
		attention("a window of one", settings{Causal: true, Window: 1}, inputs{}, "q=70 k=150"),
		attention("a window beyond 32 bits", settings{Causal: true, Window: 1<<32 + 2}, inputs{}, ""),
		attention("a mask", settings{}, inputs{mask: arg("b h q k")}),
		attention("a padding mask", settings{}, inputs{mask: arg("b 1 1 k")}),
		attention("a bias", settings{}, inputs{bias: arg("h q k").within(-3, 3)}),
		attention("a bias that hides", settings{Softcap: 2}, inputs{bias: arg("b 1 q k").among(-inf, -inf, 0, 1)}),
		attention("scores far apart", settings{Scale: 64}, inputs{q: queries.among(-2, 0, 1, 4), k: keys.among(-4, -1, 0, 2)}, "k=70"),
		attention("scores beyond the range of f16", settings{Scale: 0x1p-17}, inputs{q: queries.within(200, 300), k: keys.within(200, 300)}, ""),
	}, segmentCases(), hiddenKeyCases(), decodingCases())
}

// segmentCases pack several sequences end to end.
func segmentCases() []opCase {
	const size = "b=1 q=70 k=70"
	cases := []opCase{
		attention("offsets", settings{}, inputs{offsets: offsets(0, 1, 1, 36, 41, 70)}, size, "b=2 d=32 e=32"),
		attention("causal offsets", settings{Causal: true}, inputs{offsets: offsets(0, 33, 34, 70)}, size),
		attention("offsets that leave queries out", settings{}, inputs{offsets: offsets(3, 20, 50)}, size),
		attention("offsets with no segment", settings{}, inputs{offsets: offsets(2)}, size),
		attention("key offsets", settings{Causal: true}, inputs{offsets: offsets(0, 1, 2, 7, 9), keyOffsets: offsets(2, 40, 40, 43, 69)}, "q=9 k=70"),
	}
	for _, bad := range []struct {
		name string
		in   inputs
	}{
		{"offsets that fall", inputs{offsets: offsets(0, 40, 30, 70)}},
		{"a negative offset", inputs{offsets: offsets(-1, 70)}},
		{"an offset past the queries", inputs{offsets: offsets(0, 30, 71), keyOffsets: offsets(0, 30, 70)}},
		{"an offset past the keys", inputs{offsets: offsets(0, 30, 70), keyOffsets: offsets(0, 30, 1<<30)}},
	} {
		c := attention(bad.name, settings{}, bad.in, size)
		c.types, c.fails = f32Only, tensor.ErrIndex
		cases = append(cases, c)
	}
	return cases
}

// decodingCases have one query, and a cache whose live length is in a tensor. The rest of it is NaN.
func decodingCases() []opCase {
	live := func(name string, window, length int, sizes ...string) opCase {
		dead := replacing(2, from(length), nan)
		in := inputs{k: keys.edited(dead), v: values.edited(dead), offsets: offsets(0, 1), keyOffsets: offsets(0, float64(length))}
		return attention("decoding "+name, settings{Causal: true, Window: window}, in, sizes...)
	}
	tooLong := live("past the cache", 0, 10, "q=1")
	tooLong.types, tooLong.fails = f32Only, tensor.ErrIndex
	return []opCase{
		live("from a cache", 0, 37, "b=1 h=2 g=1 q=1 k=40", "d=80 e=24", "d=256 e=250"),
		live("from a long cache", 0, 261, "b=1 h=2 g=1 q=1 k=520"),
		live("in a window", 20, 261, "b=1 h=2 g=1 q=1 k=300"),
		live("from an empty cache", 0, 0, "q=1"),
		tooLong,
	}
}

// hiddenKeyCases check that a key which is not seen has no effect, whatever it holds.
func hiddenKeyCases() []opCase {
	spoiled := func(chosen func(int) bool, in inputs) inputs {
		in.k, in.v = keys.edited(replacing(2, chosen, nan)), values.edited(replacing(2, chosen, nan))
		return in
	}
	visible := arg("k").holding(1)
	allHidden := attention("every key hidden", settings{}, inputs{mask: arg("k").holding(0)}, "k=70")
	allHidden.want = known("2 4 5 6", 0)
	lastOnly := attention("only the last key seen", settings{}, inputs{mask: visible.edited(replacing(0, before(255), 0))}, "h=2 q=1 k=256")
	lastOnly.want = func(x arrays) ref.Array { return x[2].Slice(2, 255, 256, 1) }
	return []opCase{
		allHidden, lastOnly,
		attention("some queries see nothing", settings{}, inputs{mask: arg("q 1").holding(1, 0, 0)}, "q=19 k=70"),
		attention("NaN behind a mask", settings{}, spoiled(from(41), inputs{mask: visible.edited(replacing(0, from(41), 0))}), "k=70", "q=1", "q=37"),
		attention("NaN behind a bias", settings{}, spoiled(before(41), inputs{bias: arg("k").edited(replacing(0, before(41), -inf))}), "k=70", "q=37"),
		attention("NaN in a later key", settings{Causal: true}, spoiled(from(35), inputs{}), "b=1 q=37 k=37"),
		attention("NaN in a later value", settings{Causal: true}, inputs{v: values.edited(replacing(2, from(35), nan))}, "b=1 q=37 k=37"),
		attention("NaN before the window", settings{Causal: true, Window: 4}, spoiled(before(1), inputs{}), "q=9 k=9"),
		attention("NaN in another segment", settings{}, spoiled(from(20), inputs{offsets: offsets(0, 20, 37)}), "b=1 q=37 k=37"),
		attention("infinity behind a mask", settings{}, inputs{
			k: keys.edited(replacing(2, from(7), inf)), v: values.edited(replacing(2, from(7), -inf)), mask: visible.edited(replacing(0, from(7), 0)),
		}, ""),
	}
}
