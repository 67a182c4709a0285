package resnet

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/formula"
	"github.com/weft/weft/model/internal/config"
	"github.com/weft/weft/model/internal/weights"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// settings is config.json.
type settings struct {
	Type         string            `json:"model_type"`
	Channels     int               `json:"num_channels"`
	Stem         int               `json:"embedding_size"`
	Widths       []int             `json:"hidden_sizes"`
	Depths       []int             `json:"depths"`
	Block        string            `json:"layer_type"`
	Activation   string            `json:"hidden_act"`
	HalvesFirst  bool              `json:"downsample_in_first_stage"`
	HalvesEarly  bool              `json:"downsample_in_bottleneck"`
	Names        map[string]string `json:"id2label"`
	Problem      string            `json:"problem_type"`
	Quantisation any               `json:"quantization_config"`

	labels []string
}

func readSettings(fsys fs.FS) (settings, error) {
	const file = "config.json"
	c := settings{ // the defaults of transformers' ResNetConfig
		Channels: 3, Stem: 64, Widths: []int{256, 512, 1024, 2048}, Depths: []int{3, 4, 6, 3}, Block: "bottleneck", Activation: "relu",
	}
	err := config.Read(fsys, file, &c)
	switch {
	case err != nil:
	case c.Type != "resnet":
		err = config.Unsupported(file, "model_type", c.Type, "resnet")
	case c.Block != "bottleneck" && c.Block != "basic":
		err = config.Unsupported(file, "layer_type", c.Block)
	case c.Activation != "relu":
		err = config.Unsupported(file, "hidden_act", c.Activation)
	case c.Channels != 3:
		err = config.Unsupported(file, "num_channels", c.Channels)
	case c.Problem != "" && c.Problem != "single_label_classification":
		err = config.Unsupported(file, "problem_type", c.Problem)
	case c.Quantisation != nil:
		err = config.Unsupported(file, "quantization_config", c.Quantisation)
	case len(c.Widths) == 0 || len(c.Widths) != len(c.Depths) || min(c.Stem, slices.Min(c.Widths), slices.Min(c.Depths)) < 1:
		err = fmt.Errorf("%q: hidden_sizes and depths must be lists of one length, and every size positive", file)
	}
	if len(c.Names) == 0 { // transformers does not save its default
		c.Names = map[string]string{"0": "LABEL_0", "1": "LABEL_1"}
	}
	for i := range len(c.Names) {
		label, named := c.Names[strconv.Itoa(i)]
		if c.labels = append(c.labels, label); !named && err == nil {
			err = fmt.Errorf("%q: id2label has %d labels, but none for %d", file, len(c.Names), i)
		}
	}
	return c, err
}

// A network is the stem, the residual blocks and the classifier.
type network struct {
	device  device.Device
	dtype   dtype.DType
	weights weights.Set

	stem       conv
	blocks     []block
	head, bias tensor.Tensor
}

// A conv is a convolution with its batch norm folded in.
type conv struct {
	weight, bias    tensor.Tensor
	stride, padding []int
}

// A block adds its layers' result to its input, or to a shortcut if the shapes differ.
type block struct {
	layers   []conv
	shortcut *conv
}

const normEps = 1e-5

var (
	normScale = formula.New("batch norm scale", formula.Arg(0).Div(formula.Arg(1).Add(formula.Const(normEps)).Sqrt()))
	normShift = formula.New("batch norm shift", formula.Arg(0).Sub(formula.Arg(1).Mul(formula.Arg(2))))
	residual  = formula.New("residual relu", formula.Arg(0).Add(formula.Arg(1)).Max(formula.Const(0)))
)

func loadNetwork(ctx context.Context, fsys fs.FS, c *settings, opts Options) (*network, error) {
	n := &network{dtype: dtype.F32}
	if opts.Precision.IsFloat() {
		n.dtype = opts.Precision
	}
	w, err := weights.Open(fsys, weights.Options{Context: ctx, Device: opts.Device, Precision: cmp.Or(opts.Precision, dtype.F32)})
	if err != nil {
		return nil, err
	}
	n.device, n.stem = w.Device(), n.loadConv(w, "resnet.embedder.embedder", c.Channels, c.Stem, 7, 2)
	in := c.Stem
	for stage, out := range c.Widths {
		for i := 0; i < c.Depths[stage] && w.Err() == nil; i++ {
			stride := 1
			if i == 0 && (stage > 0 || c.HalvesFirst) {
				stride = 2
			}
			n.blocks = append(n.blocks, n.loadBlock(w, c, fmt.Sprintf("resnet.encoder.stages.%d.layers.%d.", stage, i), in, out, stride))
			in = out
		}
	}
	n.head, n.bias = w.Matrix(len(c.labels), in, "classifier.1.weight"), w.Vector(len(c.labels), "classifier.1.bias")
	if n.weights, err = w.Finish(); err != nil {
		return nil, err
	}
	return n, nil
}

func (n *network) loadBlock(w *weights.Loader, c *settings, at string, in, out, stride int) (b block) {
	if in != out || stride != 1 {
		b.shortcut = new(n.loadConv(w, at+"shortcut", in, out, 1, stride))
	}
	add := func(out, kernel, stride int) {
		b.layers = append(b.layers, n.loadConv(w, fmt.Sprint(at, "layer.", len(b.layers)), in, out, kernel, stride))
		in = out
	}
	if c.Block == "basic" {
		add(out, 3, stride)
		add(out, 3, 1)
		return b
	}
	early, late := 1, stride
	if c.HalvesEarly {
		early, late = stride, 1
	}
	add(out/4, 1, early)
	add(out/4, 3, late)
	add(out, 1, 1)
	return b
}

func (n *network) loadConv(w *weights.Loader, name string, in, out, kernel, stride int) conv {
	norm := func(s tensor.Scope, part string) tensor.Tensor {
		return tensor.Cast(s, w.Stored(name+".normalization."+part, out), dtype.F32)
	}
	scale := func(s tensor.Scope) tensor.Tensor {
		return tensor.Map(s, normScale, norm(s, "weight"), norm(s, "running_var"))
	}
	weight := w.Build(func(s tensor.Scope) tensor.Tensor {
		weight := as(s, w.Stored(name+".convolution.weight", out, in, kernel, kernel), dtype.F32)
		return w.Packed(s, as(s, tensor.Mul(s, weight, tensor.Reshape(s, scale(s), out, 1, 1, 1)), n.dtype))
	})
	bias := w.Build(func(s tensor.Scope) tensor.Tensor {
		return tensor.Map(s, normShift, norm(s, "bias"), norm(s, "running_mean"), scale(s))
	})
	return conv{weight, bias, []int{stride}, []int{kernel / 2}}
}

// as returns x in dt, without a copy if it is so already.
func as(s tensor.Scope, x tensor.Tensor, dt dtype.DType) tensor.Tensor {
	if x.DType() == dt {
		return x
	}
	return tensor.Cast(s, x, dt)
}

func (c *conv) apply(s tensor.Scope, x tensor.Tensor, then *formula.Program, others ...tensor.Tensor) tensor.Tensor {
	return nn.Conv(s, x, c.weight, c.bias, nn.ConvOptions{Stride: c.stride, Padding: c.padding, Then: then, With: others})
}

var stemPool = nn.PoolOptions{Kernel: []int{3}, Stride: []int{2}, Padding: []int{1}}

// forward returns the logits (F32) of pixels [N, H, W, 3].
func (n *network) forward(s tensor.Scope, pixels tensor.Tensor) tensor.Tensor {
	c := s.Child()
	defer c.Close()
	// Each result is freed once it has been read, so that the next reuses memory that is in the cache.
	wide := n.stem.apply(c, tensor.Permute(c, as(c, pixels, n.dtype), 0, 3, 1, 2), nn.ReLUFormula)
	x := nn.MaxPool(c, wide, stemPool)
	tensor.Free(wide)
	for i := range n.blocks {
		y := n.blocks[i].apply(c, x)
		tensor.Free(x)
		x = y
	}
	return nn.Linear(s, as(c, tensor.Mean(c, x, 2, 3), dtype.F32), n.head, n.bias)
}

func (b *block) apply(s tensor.Scope, x tensor.Tensor) tensor.Tensor {
	c := s.Child()
	defer c.Close()
	y, last := x, len(b.layers)-1
	for i := range last {
		y = b.layers[i].apply(c, y, nn.ReLUFormula)
	}
	if b.shortcut != nil {
		x = b.shortcut.apply(c, x, nil)
	}
	return b.layers[last].apply(s, y, residual, x)
}
