package vision

import (
	"github.com/weft/weft/formula"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// threeMore adds three products to its first operand.
var threeMore = formula.New("three more", arg(0).Add(arg(1).Mul(arg(2))).Add(arg(3).Mul(arg(4))).Add(arg(5).Mul(arg(6))))

// ConvexUpsample enlarges x [N, C, H, W] to [N, C, k H, k W]. Each new pixel mixes
// the 3 by 3 old ones around it, by a softmax of its nine logits in mask
// [N, 9 k k, H, W]. Unlike RAFT, it repeats the edges and does not multiply by k.
func ConvexUpsample(s tensor.Scope, x, mask tensor.Tensor, k int) tensor.Tensor {
	if !s.Check(2, x, mask) || !alike(s, x, mask) {
		return s.Failed()
	}
	n, channels, height, width := x.Dim(0), x.Dim(1), x.Dim(2), x.Dim(3)
	if k < 1 || k > 1<<15 {
		return s.Fail(tensor.ErrArgument, "the factor must be from 1 to 2^15, not %d", k)
	}
	if x.Rank() != 4 || mask.Rank() != 4 || [4]int(mask.Shape()) != [4]int{n, 9 * k * k, height, width} {
		return s.Fail(tensor.ErrShape, "x [N C H W] and the mask [N 9·k·k H W] do not match for k = %d: %v and %v", k, x.Shape(), mask.Shape())
	}
	c := s.Child().On(x.Device())
	defer c.Close()
	// With its channels last, the mask would make every row below k long.
	weights := nn.Softmax(c, tensor.Reshape(c, tensor.Contiguous(c, compose.Widen(c, mask)), n, 9, k, k, height, width), 1)
	padded := tensor.Pad(c, compose.Widen(c, x), []int{1, 1, 1, 1}, tensor.PadOptions{Mode: tensor.PadReplicate})
	padded = tensor.Reshape(c, padded, n, channels, 1, 1, height+2, width+2)
	y := tensor.Zeros(c, x.DType().Wide())
	for row := range 3 {
		operands, band := []tensor.Tensor{y}, tensor.Slice(c, padded, 4, row, row+height)
		for column := range 3 {
			neighbour := 3*row + column
			operands = append(operands, tensor.Slice(c, weights, 1, neighbour, neighbour+1), tensor.Slice(c, band, 5, column, column+width))
		}
		y = tensor.Map(c, threeMore, operands...)
	}
	return compose.Round(s, tensor.Reshape(c, tensor.Permute(c, y, 0, 1, 4, 2, 5, 3), n, channels, k*height, k*width), x.DType())
}
