package llm

import (
	"time"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/model/internal/arch"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// passTokens is the most tokens in a pass, unless more sequences than that are
// decoding. It bounds the memory of a long prompt.
const passTokens = 512

// queuedTime is about the most of a prompt's work that is queued at once, since a
// GPU cannot abandon that when the generation is cancelled.
const queuedTime = 20 * time.Millisecond

// A pass takes new tokens of any number of sequences through the decoder, and
// reads each weight once. The tokens are the rows of its tensors, which it makes
// once, with their views, for all the layers to share. Activations are F32.
//
// A pass can be run again, and then allocates nothing. One that gives each sequence
// a token can be captured: it then takes all that depends on a position from tensors.
type pass struct {
	*decoder
	runs           []run
	ids, positions []int32
	wanted         []int32 // the rows that logits are wanted for
	embeddings     []byte
	// A plan is fed these and the positions. The edges are those of one query, and then of each run's keys.
	edges   []int32
	fedRows []float32

	at, cos, sin tensor.Tensor // of the positions
	// qkv is [rows, (Heads + 2 Groups) Depth], and heads is the same as [rows, Heads + 2 Groups, Depth].
	qkv, heads tensor.Tensor
	// These have a row for each token that is still being worked on. The residual
	// stream goes from x to y through attention, and back through the feed-forward layer.
	x, y, attended tensor.Tensor
}

// A run is the new tokens of one sequence.
type run struct {
	sequence *Sequence
	// It has count tokens, from a row of the pass and a position of the sequence.
	// Logits are wanted for the last few, perhaps none.
	row, position, count, wanted int
	// These are views, [heads, tokens, Depth].
	queries, attended tensor.Tensor
	// In a plan, these bound its query and its keys.
	offsets, keyOffsets tensor.Tensor
}

func (p *pass) reset() {
	p.runs, p.ids, p.positions, p.wanted = p.runs[:0], p.ids[:0], p.positions[:0], p.wanted[:0]
	p.edges = append(p.edges[:0], 0, 1)
}

// add puts ids after those of a sequence, and asks for the logits of the last few.
func (p *pass) add(sequence *Sequence, ids []int32, wanted int) {
	r := run{sequence: sequence, row: len(p.ids), position: len(sequence.ids), count: len(ids), wanted: wanted}
	p.runs, p.ids, p.edges = append(p.runs, r), append(p.ids, ids...), append(p.edges, 0, int32(r.position+r.count))
	for i := range ids {
		if p.positions = append(p.positions, int32(r.position+i)); i >= r.count-wanted {
			p.wanted = append(p.wanted, int32(r.row+i))
		}
	}
}

// reserve makes room in the caches.
func (p *pass) reserve() error {
	for i := range p.runs {
		r := &p.runs[i]
		if err := r.sequence.reserve(r.position + r.count); err != nil {
			return err
		}
	}
	return nil
}

// commit gives the sequences their tokens, once the pass is known to have succeeded.
func (p *pass) commit() {
	for i := range p.runs {
		r := &p.runs[i]
		r.sequence.ids = append(r.sequence.ids, p.ids[r.row:][:r.count]...)
	}
}

// forward returns the wanted logits, [rows, Vocab], or the zero Tensor if there are none.
func (p *pass) forward(s tensor.Scope) tensor.Tensor {
	c := s.Child()
	defer c.Close()
	p.embed(c)
	began, nextWait := time.Now(), 1
	for i := range p.layers {
		if i == nextWait && len(p.ids) > len(p.runs) && c.Sync() == nil {
			nextWait += max(int(time.Duration(i)*queuedTime/(time.Since(began)+1)), 1)
		}
		p.project(c, i)
		// Only the wanted rows need the rest of the last layer.
		if i == len(p.layers)-1 && len(p.wanted) < len(p.ids) {
			if len(p.wanted) == 0 {
				return tensor.Tensor{}
			}
			p.narrow(c)
		}
		p.attend(c, i)
		p.feedForward(c, &p.layers[i])
	}
	return nn.Linear(s, p.norm(c, p.x, &p.outputNorm), p.output.weight, p.output.bias)
}

var (
	arg0, arg1 = formula.Arg(0), formula.Arg(1)

	residual = formula.New("residual", arg0.Add(arg1))
	gated    = formula.New("gated", arg0.Mul(arg1))
	cosine   = formula.New("rope cos", arg0.Mul(arg1).Cos())
	sine     = formula.New("rope sin", arg0.Mul(arg1).Sin())
)

// lookUp returns the embeddings of the tokens.
func (p *pass) lookUp(s tensor.Scope) tensor.Tensor {
	return tensor.Cast(s, p.tokens.Select(s, p.ids, &p.embeddings), dtype.F32)
}

func (p *pass) embed(s tensor.Scope) {
	var x, edges tensor.Tensor
	rows := len(p.ids)
	if p.at = tensor.Feed(s, p.positions, nil); s.Capturing() {
		x, edges = tensor.Feed(s, p.fedRows, nil, rows, p.Width), tensor.Feed(s, p.edges, nil, 1+rows, 2)
	} else {
		x = p.lookUp(s)
	}
	if p.frequencies.IsZero() {
		tensor.Add(s.Into(x), x, tensor.Cast(s, nn.Embedding(s, p.at, p.places), dtype.F32))
	} else {
		at := tensor.Reshape(s, tensor.Cast(s, p.at, dtype.F32), rows, 1, 1)
		p.cos, p.sin = tensor.Map(s, cosine, at, p.frequencies), tensor.Map(s, sine, at, p.frequencies)
	}
	p.qkv = tensor.Zeros(s, dtype.F32, rows, (p.Heads+2*p.Groups)*p.Depth)
	p.heads = tensor.Reshape(s, p.qkv, rows, -1, p.Depth)
	queries := tensor.Transpose(s, tensor.Slice(s, p.heads, 1, 0, p.Heads), 0, 1)
	for i := range p.runs {
		r := &p.runs[i]
		if r.queries = tensor.Slice(s, queries, 1, r.row, r.row+r.count); s.Capturing() {
			r.offsets, r.keyOffsets = tensor.Select(s, edges, 0, 0), tensor.Select(s, edges, 0, 1+i)
		}
	}
	p.start(s, x)
}

// start makes x the residual stream, with a row for each query of each run.
func (p *pass) start(s tensor.Scope, x tensor.Tensor) {
	p.x, p.y, p.attended = x, tensor.Tensor{}, tensor.Zeros(s, dtype.F32, x.Dim(0), p.Heads*p.Depth)
	byHead := tensor.Transpose(s, tensor.Reshape(s, p.attended, x.Dim(0), p.Heads, p.Depth), 0, 1)
	row := 0
	for i := range p.runs {
		r := &p.runs[i]
		r.attended = tensor.Slice(s, byHead, 1, row, row+r.queries.Dim(1))
		row += r.queries.Dim(1)
	}
}

// narrow drops the rows that no logits are wanted for.
func (p *pass) narrow(s tensor.Scope) {
	for i := range p.runs {
		r := &p.runs[i]
		r.queries = tensor.Slice(s, r.queries, 1, r.count-r.wanted, r.count)
	}
	p.start(s, tensor.IndexSelect(s, p.x, 0, tensor.From(s, p.wanted)))
}

// project works out a layer's queries, and puts its keys and values in the caches.
// It finishes the heads of each product before the next, so that a plan can merge their steps.
func (p *pass) project(s tensor.Scope, layer int) {
	c, l := s.Child(), &p.layers[layer]
	defer c.Close()
	normed, keys, values := p.norm(c, p.x, &l.attentionNorm), p.Heads, p.Heads+p.Groups
	lo, hi := 0, 0
	// among returns those of some heads that the latest product gave, if any.
	among := func(from, to int) (heads tensor.Tensor, ok bool) {
		if from, to = max(from, lo), min(to, hi); from < to {
			heads = tensor.Slice(c, p.heads, 1, from, to)
		}
		return heads, from < to
	}
	for i := range l.qkv {
		part := &l.qkv[i]
		lo, hi = hi, hi+part.weight.Dim(0)/p.Depth
		nn.Linear(c.Into(tensor.Slice(c, p.qkv, 1, lo*p.Depth, hi*p.Depth)), normed, part.weight, part.bias)
		if !l.queryNorm.weight.IsZero() {
			if heads, ok := among(0, keys); ok {
				p.norm(c.Into(heads), heads, &l.queryNorm)
			}
			if heads, ok := among(keys, values); ok {
				p.norm(c.Into(heads), heads, &l.keyNorm)
			}
		}
		if heads, ok := among(0, values); ok && !p.frequencies.IsZero() {
			nn.RoPE(c.Into(heads), heads, p.cos, p.sin, p.rope)
		}
		if heads, ok := among(keys, hi); ok {
			p.store(c, layer, tensor.Transpose(c, heads, 0, 1), max(lo-keys, 0))
		}
	}
}

// store puts keys and values, [heads, rows, Depth], in a layer's caches from one of their heads on.
func (p *pass) store(s tensor.Scope, layer int, heads tensor.Tensor, first int) {
	for i := range p.runs {
		r := &p.runs[i]
		cache := tensor.Slice(s, r.sequence.cache[layer].both, 0, first, first+heads.Dim(0))
		if own := tensor.Slice(s, heads, 1, r.row, r.row+r.count); s.Capturing() {
			tensor.IndexCopy(s.Into(cache), cache, 1, tensor.Slice(s, p.at, 0, i, i+1), tensor.Cast(s, own, cache.DType()))
		} else {
			tensor.Cast(s.Into(tensor.Slice(s, cache, 1, r.position, r.position+r.count)), own, cache.DType())
		}
	}
}

func (p *pass) attend(s tensor.Scope, layer int) {
	c := s.Child()
	defer c.Close()
	opts := nn.AttentionOptions{Scale: p.scale, Causal: true, Window: p.Windows[layer]}
	for i := range p.runs {
		r := &p.runs[i]
		keys, values := r.sequence.cache[layer].keys, r.sequence.cache[layer].values
		if opts.Offsets, opts.KeyOffsets = r.offsets, r.keyOffsets; !s.Capturing() {
			first, end := 0, r.position+r.count
			if opts.Window > 0 {
				first = max(r.position+1-opts.Window, 0)
			}
			keys, values = tensor.Slice(c, keys, 1, first, end), tensor.Slice(c, values, 1, first, end)
		}
		if dt := keys.DType(); p.hasTensorCores && dt != dtype.F32 && r.queries.Dim(1) > 1 {
			// They need queries of the cache's type, which lose as much to it as the keys have.
			tensor.Cast(c.Into(r.attended), nn.Attention(c, tensor.Cast(c, r.queries, dt), keys, values, opts), dtype.F32)
		} else {
			nn.Attention(c.Into(r.attended), r.queries, keys, values, opts)
		}
	}
	mix := &p.layers[layer].mix
	p.y = nn.LinearMap(s.Into(p.y), p.attended, mix.weight, mix.bias, residual, p.x)
}

func (p *pass) feedForward(s tensor.Scope, l *layer) {
	c := s.Child()
	defer c.Close()
	var inner tensor.Tensor
	if normed := p.norm(c, p.y, &l.feedForwardNorm); l.gate.weight.IsZero() {
		inner = nn.LinearMap(c, normed, l.up.weight, l.up.bias, p.activation)
	} else {
		inner = nn.LinearMap(c, normed, l.up.weight, l.up.bias, gated, nn.LinearMap(c, normed, l.gate.weight, l.gate.bias, p.activation))
	}
	nn.LinearMap(c.Into(p.x), inner, l.down.weight, l.down.bias, residual, p.y)
}

func (d *decoder) norm(s tensor.Scope, x tensor.Tensor, p *affine) tensor.Tensor {
	if d.Name == arch.GPT2 {
		return nn.LayerNorm(s, x, p.weight, p.bias, d.Eps)
	}
	return nn.RMSNorm(s, x, p.weight, d.Eps)
}
