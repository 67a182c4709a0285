package audio

import (
	"cmp"
	"math"

	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// MelFiltersOptions configures MelFilters. The zero value is torchaudio's default.
type MelFiltersOptions struct {
	// MinHz and MaxHz bound the filters. A MaxHz of zero means half the sample rate.
	MinHz, MaxHz float64
	// Slaney spaces the filters evenly up to 1 kHz and logarithmically above,
	// instead of on HTK's scale, 2595 log10(1 + f/700).
	Slaney bool
	// EqualArea gives each triangle an area of 1 instead of a height of 1, which
	// torchaudio calls norm="slaney". Whisper and librosa use it, and Slaney.
	EqualArea bool
}

// Slaney's scale has 15 mels below its knee, and 27 for each factor of 6.4 above.
const (
	kneeHz, kneeMels = 1000, 15
	melsPerLog       = 27 / (math.Ln2*6 - math.Ln10)
)

func (opts *MelFiltersOptions) mel(hz float64) float64 {
	switch {
	case !opts.Slaney:
		return 2595 * math.Log10(1+hz/700)
	case hz < kneeHz:
		return hz * kneeMels / kneeHz
	}
	return kneeMels + melsPerLog*math.Log(hz/kneeHz)
}

func (opts *MelFiltersOptions) hertz(mel float64) float64 {
	switch {
	case !opts.Slaney:
		return 700 * (math.Pow(10, mel/2595) - 1)
	case mel < kneeMels:
		return mel * kneeHz / kneeMels
	}
	return kneeHz * math.Exp((mel-kneeMels)/melsPerLog)
}

// maxFilterValues bounds what is worked out on the host.
const maxFilterValues = 1 << 24

// MelFilters returns [mels, n/2+1]: triangles, evenly spaced in mels, over the
// bins of frames of n samples. Make them once, for any number of calls of MelSpectrogram.
func MelFilters(s tensor.Scope, dt dtype.DType, sampleRate float64, n, mels int, opts MelFiltersOptions) tensor.Tensor {
	opts.MaxHz = cmp.Or(opts.MaxHz, sampleRate/2)
	bins := n/2 + 1
	switch {
	case !dt.IsFloat():
		return s.Fail(tensor.ErrDType, "it needs a floating dtype, not %v", dt)
	case n < 2 || mels < 1 || mels > maxFilterValues/bins:
		return s.Fail(tensor.ErrArgument, "it needs frames of at least 2 samples, at least 1 mel, and at most %d values in all, not %d and %d", maxFilterValues, n, mels)
	case !(sampleRate > 0 && opts.MinHz >= 0 && opts.MinHz < opts.MaxHz) || math.IsInf(sampleRate+opts.MaxHz, 0):
		return s.Fail(tensor.ErrArgument, "the sample rate (%v) must be positive, and the range (%v to %v Hz) rise from 0 or more, all finite", sampleRate, opts.MinHz, opts.MaxHz)
	}
	lowest := opts.mel(opts.MinHz)
	corner := func(i int) float64 {
		return opts.hertz(lowest + (opts.mel(opts.MaxHz)-lowest)*float64(i)/float64(mels+1))
	}
	values := make([]float64, mels*bins)
	for i, left, peak := 0, corner(0), corner(1); i < mels; i++ {
		right, height := corner(i+2), 1.0
		if opts.EqualArea {
			height = 2 / (right - left)
		}
		for bin := range bins {
			if hz := sampleRate / 2 * float64(bin) / float64(bins-1); hz >= right {
				break
			} else if hz > left {
				values[i*bins+bin] = height * min((hz-left)/(peak-left), (right-hz)/(right-peak))
			}
		}
		left, peak = peak, right
	}
	return compose.Constant(s, values, dt, mels, bins)
}

// MelOptions configures MelSpectrogram. The zero value is torchaudio's default.
type MelOptions struct {
	// Hop is the samples from one frame to the next. Zero means half the window.
	Hop int
	// Window is as for STFT, but a Hann window of n samples if absent.
	Window tensor.Tensor
	// Uncentred is as for STFT.
	Uncentred bool
	// Power is the exponent of the magnitudes. Zero means 2.
	Power float64
}

// MelSpectrogram applies filters [mels, n/2+1], from MelFilters, to the power of
// each frame of n samples of x [..., L], and returns [..., mels, frames].
func MelSpectrogram(s tensor.Scope, x, filters tensor.Tensor, n int, opts MelOptions) tensor.Tensor {
	power := cmp.Or(opts.Power, 2)
	switch {
	case !s.Check(2, x, filters, opts.Window):
		return s.Failed()
	case n < 1 || filters.Rank() != 2 || filters.Dim(1) != n/2+1:
		return s.Fail(tensor.ErrShape, "the filters must be [mels n/2+1] for an n of at least 1, not %v for %d", filters.Shape(), n)
	case !(power > 0) || math.IsInf(power, 0):
		return s.Fail(tensor.ErrArgument, "the power must be positive and finite, not %v", power)
	}
	c := s.Child().On(x.Device())
	defer c.Close()
	if opts.Window.IsZero() {
		opts.Window = HannWindow(c, x.DType(), n, WindowOptions{})
	}
	spectrum := STFT(c, x, n, STFTOptions{Hop: cmp.Or(opts.Hop, max(opts.Window.Len()/2, 1)), Window: opts.Window, Uncentred: opts.Uncentred})
	if spectrum.Err() != nil {
		return s.Failed()
	}
	var energy tensor.Tensor
	if power == 2 {
		energy = mapParts(c, squaredSize, spectrum)
	} else if energy = Magnitude(c, spectrum); power != 1 {
		energy = tensor.PowScalar(c, energy, power)
	}
	return tensor.Transpose(s, nn.Linear(c, energy, filters, tensor.Tensor{}), -1, -2)
}
