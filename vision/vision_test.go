package vision_test

import (
	"math"
	"testing"

	"github.com/weft/weft/device"
	"github.com/weft/weft/dtype"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/internal/tensortest"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/vision"
)

func TestBadInputNamesTheRuleThatIsBroken(t *testing.T) {
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	defer s.Close()
	var none tensor.Tensor
	of := func(shape ...int) tensor.Tensor { return tensor.Zeros(s, dtype.F32, shape...) }
	image := func() tensor.Tensor { return of(1, 4, 5, 5) }
	deform := func(offset, w, bias tensor.Tensor, opts vision.DeformConvOptions) {
		vision.DeformConv(s, image(), offset, w, bias, opts)
	}
	fir := func(filter tensor.Tensor, opts vision.UpFIRDnOptions) { vision.UpFIRDn(s, image(), filter, opts) }
	plain, one := vision.DeformConvOptions{}, []float64{1}
	for _, test := range []struct {
		kind error
		rule string
		call func()
	}{
		{tensor.ErrDType, "must be u8", func() { vision.FromBytes(s, image(), 1, 0) }},
		{tensor.ErrShape, "[N H W C]", func() { vision.FromBytes(s, tensor.Zeros(s, dtype.U8, 3), 1, 0) }},
		{tensor.ErrDType, "floating", func() { vision.Normalize(s, tensor.Zeros(s, dtype.U8, 1, 1, 1), one, one) }},
		{tensor.ErrShape, "1 or C means", func() { vision.Normalize(s, image(), []float64{1, 2}, one) }},
		{tensor.ErrArgument, "deviation is zero", func() { vision.Normalize(s, image(), one, []float64{0}) }},
		{tensor.ErrArgument, "the factor", func() { vision.ConvexUpsample(s, image(), image(), 0) }},
		{tensor.ErrShape, "for k = 2", func() { vision.ConvexUpsample(s, image(), of(1, 9, 5, 5), 2) }},
		{tensor.ErrDType, "dtypes differ", func() { vision.ConvexUpsample(s, image(), tensor.Zeros(s, dtype.F16, 1, 9, 5, 5), 1) }},
		{tensor.ErrShape, "4 axes", func() { deform(of(18), of(2, 4, 3, 3), none, plain) }},
		{tensor.ErrShape, "the offsets must be [1 groups·18 3 3]", func() { deform(of(1, 18, 5, 5), of(2, 4, 3, 3), none, plain) }},
		{tensor.ErrShape, "groups that divide 4", func() { deform(of(1, 54, 3, 3), of(2, 4, 3, 3), none, plain) }},
		{tensor.ErrShape, "divide into groups", func() { deform(of(1, 18, 3, 3), of(2, 3, 3, 3), none, plain) }},
		{tensor.ErrShape, "the bias must be [2]", func() { deform(of(1, 18, 3, 3), of(2, 4, 3, 3), of(3), plain) }},
		{tensor.ErrShape, "the mask must be [1 9 3 3]", func() {
			deform(of(1, 18, 3, 3), of(2, 4, 3, 3), none, vision.DeformConvOptions{Mask: of(9)})
		}},
		{tensor.ErrArgument, "the stride", func() {
			deform(of(1, 18, 3, 3), of(2, 4, 3, 3), none, vision.DeformConvOptions{Stride: []int{0}})
		}},
		{tensor.ErrShape, "the style [N in]", func() { vision.ModulatedConv(s, image(), of(2, 4, 1, 1), of(2, 4), vision.ModulatedConvOptions{}) }},
		{tensor.ErrArgument, "eps", func() {
			vision.ModulatedConv(s, image(), of(2, 4, 1, 1), of(1, 4), vision.ModulatedConvOptions{Eps: -1})
		}},
		{tensor.ErrShape, "not empty", func() { fir(of(0), vision.UpFIRDnOptions{}) }},
		{tensor.ErrShape, "is larger than", func() { fir(of(6, 1), vision.UpFIRDnOptions{}) }},
		{tensor.ErrArgument, "the factors", func() { fir(of(3), vision.UpFIRDnOptions{Up: -1}) }},
		{tensor.ErrArgument, "1 or 4 values", func() { fir(of(3), vision.UpFIRDnOptions{Padding: []int{1, 1}}) }},
		{tensor.ErrShape, "the bias must be [4]", func() { vision.BiasAct(s, image(), of(5), vision.BiasActOptions{}) }},
		{tensor.ErrArgument, "needs Leaky", func() { vision.BiasAct(s, image(), none, vision.BiasActOptions{Slope: 0.2}) }},
		{tensor.ErrArgument, "the clamp", func() {
			vision.FilteredLeakyReLU(s, image(), none, none, none, vision.FilteredLeakyReLUOptions{Clamp: -1})
		}},
	} {
		test.call()
		expect.Error(t, s.Err(), test.kind, "vision.", test.rule)
		s.Reset()
	}
}

func TestDeformConvReadsZeroFarOutsideWhateverTheImageHolds(t *testing.T) {
	s := tensor.NewScope(tensor.WithDevice(device.CPU))
	defer s.Close()
	x := tensor.Full(s, dtype.F32, math.NaN(), 1, 1, 1, 3)
	offset := tensor.From(s, []float32{0, 1e30, -2, -5.5, 0, 0}, 1, 2, 1, 3)
	y := vision.DeformConv(s, x, offset, tensor.Ones(s, dtype.F32, 1, 1, 1, 1), tensor.Tensor{}, vision.DeformConvOptions{})
	got, err := tensor.Read[float32](s, y)
	expect.NoError(t, err)
	expect.Elements(t, got, 0, 0, 0)
}

// Whole offsets of one pixel down and across move the image, as padding only its far sides would.
func TestDeformConvOfManyBandsIsAShiftedConv(t *testing.T) {
	s := tensor.NewScope(tensor.WithSeed(1))
	defer s.Close()
	x, w, bias := tensor.Normal(s, 2, 20, 23, 21), tensor.Normal(s, 6, 10, 3, 3), tensor.Normal(s, 6)
	got := vision.DeformConv(s, x, tensor.Ones(s, dtype.F32, 2, 5*18, 23, 21), w, bias, vision.DeformConvOptions{Padding: []int{1}})
	want := nn.Conv(s, x, w, bias, nn.ConvOptions{PaddingAfter: []int{2}, Groups: 2})
	tensortest.Near(t, s, "the result", got, want, 1e-4)
}
