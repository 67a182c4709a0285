package audio_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/weft/weft/audio"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/tensor"
)

func TestISTFTUndoesSTFT(t *testing.T) {
	s := tensor.NewScope(tensor.WithSeed(1))
	defer s.Close()
	for _, n := range []int{6, 25, 74, 400, 512, 882} {
		x := tensor.Normal(s, 2, 9*n+1)
		opts := audio.STFTOptions{Window: audio.HannWindow(s, dtype.F32, n, audio.WindowOptions{}), Normalized: n%4 == 0}
		back := audio.ISTFT(s, audio.STFT(s, x, n, opts), n, x.Dim(1), opts)
		tensortest.Near(t, s, fmt.Sprint("the signal from frames of ", n), back, x, 1e-5)
	}
}

func TestMagnitudeNeitherOverflowsNorUnderflows(t *testing.T) {
	s := tensor.NewScope()
	defer s.Close()
	got, err := tensor.Read[float32](s, audio.Magnitude(s, tensor.From(s, []float32{3e37, -4e37, 3e-30, 4e-30}, 2, 2)))
	expect.NoError(t, err)
	for i, want := range []float64{5e37, 5e-30} {
		if !(math.Abs(float64(got[i])/want-1) < 1e-6) {
			t.Errorf("got %v, want %v", got[i], want)
		}
	}
}

func TestMisuseNamesTheRule(t *testing.T) {
	s := tensor.NewScope()
	defer s.Close()
	f := func(shape ...int) tensor.Tensor { return tensor.Ones(s, dtype.F32, shape...) }
	usual, mel := audio.STFTOptions{}, audio.MelFiltersOptions{}
	shape, kind, argument := tensor.ErrShape, tensor.ErrDType, tensor.ErrArgument
	for _, c := range []struct {
		op, rule string
		want     error
		call     func()
	}{
		{"audio.Magnitude", "[... 2]", shape, func() { audio.Magnitude(s, f(3)) }},
		{"audio.HannWindow", "floating", kind, func() { audio.HannWindow(s, dtype.I32, 4, audio.WindowOptions{}) }},
		{"audio.STFT", "positive", argument, func() { audio.STFT(s, f(9), 0, usual) }},
		{"audio.STFT", "half a frame", shape, func() { audio.STFT(s, f(4), 8, usual) }},
		{"audio.STFT", "1 to 4 values", shape, func() { audio.STFT(s, f(9), 4, audio.STFTOptions{Window: f(5)}) }},
		{"audio.STFT", "f32 or f64", kind, func() { audio.STFT(s, tensor.Ones(s, dtype.F16, 9), 4, usual) }},
		{"audio.ISTFT", "[... frames 5 2]", shape, func() { audio.ISTFT(s, f(3, 4, 2), 8, 0, usual) }},
		{"audio.ISTFT", "longer than a frame", argument, func() { audio.ISTFT(s, f(3, 5, 2), 8, 0, audio.STFTOptions{Hop: 9}) }},
		{"audio.MelFilters", "sample rate", argument, func() { audio.MelFilters(s, dtype.F32, 0, 400, 80, mel) }},
		{"audio.MelFilters", "at most", argument, func() { audio.MelFilters(s, dtype.F32, 16000, math.MaxInt, 80, mel) }},
		{"audio.MelSpectrogram", "[mels n/2+1]", shape, func() { audio.MelSpectrogram(s, f(99), f(9, 4), 16, audio.MelOptions{}) }},
		{"tensor.RFFT", "no frames", shape, func() { tensor.RFFT(s, f(0)) }},
		{"tensor.IRFFT", "n/2+1", shape, func() { tensor.IRFFT(s, f(4, 2), 8) }},
	} {
		c.call()
		expect.Error(t, s.Sync(), c.want, c.op+":", c.rule)
		s.Reset()
	}
}

func ExampleMelSpectrogram() {
	s := tensor.NewScope()
	defer s.Close()

	// A second of 440 Hz, in frames of 25 ms that start 10 ms apart.
	const rate = 16000
	tone := tensor.Sin(s, tensor.Scale(s, tensor.Arange(s, dtype.F32, 0, rate, 1), 2*math.Pi*440/rate))
	filters := audio.MelFilters(s, dtype.F32, rate, 400, 80, audio.MelFiltersOptions{Slaney: true, EqualArea: true})
	mels := audio.MelSpectrogram(s, tone, filters, 400, audio.MelOptions{Hop: 160})

	loudest, err := tensor.Item[int64](s, tensor.ArgMax(s, tensor.Sum(s, mels, 1), 0))
	fmt.Println(mels.Shape(), loudest, err)
	// Output: [80 101] 11 <nil>
}
