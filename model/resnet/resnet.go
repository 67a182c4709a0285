// Package resnet classifies images with a ResNet, as Python's transformers does.
//
// The network, its labels and the way that an image is resized, cropped and
// normalised come from the model's own files. A setting that is not implemented
// is an error that names it and matches errors.ErrUnsupported.
//
// The package is written in the public API of nn and tensor.
package resnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"math"
	"slices"
	"sync"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/model/internal/photo"
	"github.com/weft/weft/model/internal/plans"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// ErrClosed says that a Model was used after Close.
var ErrClosed = errors.New("resnet: the model is closed")

// The limits on an image.
const (
	MaxPixels = photo.MaxPixels
	MaxSide   = photo.MaxSide
)

// batchImages is the most images that Classify works on at once, which bounds its memory.
const batchImages = 8

// plannedImages is the largest batch that a GPU may replay a plan for.
const plannedImages = 4

// Options configures Load. The zero value is the usual case.
type Options struct {
	// Device runs the model. The zero Device means device.Default.
	Device device.Device
	// Precision is the type of the weights and activations: F32, which zero means,
	// F16 or BF16, which a CPU with AVX512-BF16 also multiplies in. I8 is like F32,
	// except that the CPU rounds the classifier to 8 bits.
	Precision dtype.DType
}

// Model is a loaded image classifier. It is safe for use by many goroutines.
type Model struct {
	plans        plans.Cache
	labels       []string
	preprocessor preprocessor
	network      *network

	mu     sync.RWMutex // held for writing by Close alone
	closed bool
}

// Load reads a model from the root of fsys: a folder, an embed.FS, or what
// hub.Open returns. It needs config.json, preprocessor_config.json and weights
// in the safetensors format. The caller must Close the model.
func Load(fsys fs.FS, opts Options) (*Model, error) {
	return LoadContext(context.Background(), fsys, opts)
}

// LoadContext is Load, which gives up once ctx is done. The model does not keep ctx.
func LoadContext(ctx context.Context, fsys fs.FS, opts Options) (*Model, error) {
	if fsys == nil {
		return nil, errors.New("resnet: the file system is nil")
	}
	settings, err := readSettings(fsys)
	m := &Model{labels: settings.labels}
	if err == nil {
		m.preprocessor, err = readPreprocessor(fsys)
	}
	if err == nil {
		m.network, err = loadNetwork(ctx, fsys, &settings, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("resnet: %w", err)
	}
	return m, nil
}

// Decode reads a JPEG or PNG image, and turns it upright if it has an EXIF
// orientation. One over MaxPixels or MaxSide is refused from its header. A file
// may have 512 MiB, and a stream whose length cannot be known beforehand 64 MiB.
func Decode(r io.Reader) (image.Image, error) { return photo.Decode(r) }

// Labels returns the name of each class, in the order of the logits.
func (m *Model) Labels() []string { return slices.Clone(m.labels) }

// Device returns where the model runs.
func (m *Model) Device() device.Device { return m.network.device }

// Prediction is how likely an image is to be of one class.
type Prediction struct {
	// Class is the label's position in Labels.
	Class       int
	Label       string
	Probability float32
}

// Classify returns every class for each image, with the likeliest first.
// Transparency is ignored.
func (m *Model) Classify(ctx context.Context, images ...image.Image) ([][]Prediction, error) {
	s := tensor.NewScope(tensor.WithDevice(m.Device()), tensor.WithContext(ctx))
	defer s.Close()
	var all [][]Prediction
	for batch := range slices.Chunk(images, batchImages) {
		channelsLast := tensor.Permute(s, m.Pixels(s, batch...), 0, 2, 3, 1)
		probabilities, err := m.plans.Read(s, channelsLast, len(batch) <= plannedImages, nil, func(s tensor.Scope, x tensor.Tensor) tensor.Tensor {
			return nn.Softmax(s, m.Logits(s, tensor.Permute(s, x, 0, 3, 1, 2)), -1)
		})
		if err != nil {
			return nil, fmt.Errorf("resnet: %w", err)
		}
		for row := range slices.Chunk(probabilities, len(m.labels)) {
			ranked := make([]Prediction, len(row))
			for class, probability := range row {
				if math.IsNaN(float64(probability)) {
					return nil, errors.New("resnet: a probability is NaN: the weights are damaged, or need a wider dtype")
				}
				ranked[class] = Prediction{class, m.labels[class], probability}
			}
			slices.SortStableFunc(ranked, func(a, b Prediction) int { return cmp.Compare(b.Probability, a.Probability) })
			all = append(all, ranked)
		}
		s.Reset()
	}
	return all, nil
}

// Pixels resizes, crops and normalises images, and returns them on the model's
// device as F32 [N, 3, side, side]. It fails as an op does.
func (m *Model) Pixels(s tensor.Scope, images ...image.Image) tensor.Tensor {
	side := int(m.preprocessor.Side)
	pixels := make([]float32, len(images)*side*side*3)
	c := s.Child().On(m.Device())
	defer c.Close()
	for i, img := range images {
		if img == nil {
			return s.Fail(tensor.ErrArgument, "an image is nil")
		}
		if err := photo.Check(img.Bounds().Size()); err != nil {
			return s.Fail(tensor.ErrShape, "%v", err)
		}
		m.preprocessor.fill(pixels[i*side*side*3:], img, func() bool { return c.Check(0) })
	}
	return tensor.Permute(s, tensor.From(c, pixels, len(images), side, side, 3), 0, 3, 1, 2)
}

// Logits returns the score of each class, F32 [N, classes], for normalised
// pixels [N, 3, H, W] of any size on the model's device. It fails as an op does.
func (m *Model) Logits(s tensor.Scope, pixels tensor.Tensor) tensor.Tensor {
	m.mu.RLock()
	defer m.mu.RUnlock()
	switch {
	case m.closed:
		return s.Fail(ErrClosed, "the model is closed")
	case !s.Check(1, pixels):
		return s.Failed()
	case pixels.Rank() != 4 || pixels.Dim(1) != 3 || !pixels.DType().IsFloat():
		return s.Fail(tensor.ErrShape, "the pixels must be floating, [N 3 H W], not %v %v", pixels.DType(), pixels.Shape())
	}
	c := s.Child()
	defer c.Close()
	// Every convolution follows its input, and is fastest with the channels last in memory.
	return m.network.forward(s, tensor.Contiguous(c, tensor.Permute(c, pixels, 0, 2, 3, 1)))
}

// Close waits for calls in progress, and frees the weights. Closing again does nothing.
func (m *Model) Close() error {
	m.plans.Close() // first, since a capture holds the lock
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	m.network.weights.Free()
	return nil
}
