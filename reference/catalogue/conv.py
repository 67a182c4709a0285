"""Convolutions."""

import torch
from torchvision.ops import deform_conv2d  # noqa: F401 (the cases use it)

from .case import Case, ints, rand, randn, short


def offsets(*shape: int) -> torch.Tensor:
    """Return offsets that keep clear of whole numbers, where bilinear sampling has a kink."""
    return short(ints(-2, 2, *shape) + rand(*shape, lo=0.1, hi=0.9))


CASES = [
    Case("conv1d", "F.conv1d(x, w, b, stride=2, padding=1)", x=randn(2, 3, 9), w=randn(4, 3, 3), b=randn(4)).timed(
        "n c t", "o c 3", "o"
    ),
    Case("conv1d: dilated groups", "F.conv1d(x, w, dilation=2, groups=2)", x=randn(2, 4, 9), w=randn(6, 2, 3)).timed(
        "n c t", "o c//2 3"
    ),
    Case(
        "conv1d: int8 weights",
        "F.conv1d(x, q * scale)",
        x=randn(2, 3, 7),
        q=ints(-127, 127, 4, 3, 3, dtype=torch.int8),
        scale=2 ** -ints(5, 8, 4, 1, 1).double(),
    ),
    Case(
        "causal conv1d",
        "F.conv1d(F.pad(x, (4, 0)), w, b, dilation=2)",
        x=randn(2, 3, 9),
        w=randn(4, 3, 3),
        b=randn(4),
    ).timed("n c t", "o c 3", "o"),
    Case(
        "streaming causal depthwise conv1d",
        "buf = torch.cat([state, x], -1); F.conv1d(buf, w[:, None], b, dilation=2, groups=len(w)), buf[..., -4:]",
        state=randn(2, 5, 4),
        x=randn(2, 5, 3),
        w=randn(5, 3),
        b=randn(5),
    ).timed("batch d 4", "batch d steps", "d 3", "d"),
    Case("conv2d", "F.conv2d(x, w, b, padding=1)", x=randn(2, 3, 4, 5), w=randn(4, 3, 3, 3), b=randn(4)).timed(
        "n c h w", "o c 3 3", "o"
    ),
    Case(
        "conv2d: every setting",
        "F.conv2d(x, w, b, (2, 3), (1, 2), (2, 1), 2)",
        x=randn(1, 4, 6, 8),
        w=randn(6, 2, 2, 3),
        b=randn(6),
    ).timed("n c h w", "o c//2 2 3", "o"),
    Case(
        "conv2d: depthwise",
        "F.conv2d(x, w, stride=2, padding=1, groups=len(w))",
        x=randn(2, 5, 4, 5),
        w=randn(5, 1, 3, 3),
    ).timed("n 2*c h w", "2*c 1 3 3"),
    Case(
        "conv2d: then ReLU, channels last",
        "F.relu(F.conv2d(x.permute(0, 3, 1, 2), w, b))",
        x=randn(2, 4, 5, 3),
        w=randn(4, 3, 2, 2),
        b=randn(4),
    ).timed("n h w c", "o c 1 1", "o", gaps=True),
    Case(
        "conv2d: then a formula, channels last",
        "F.conv2d(x.permute(0, 3, 1, 2), w).tanh() * gate",
        x=randn(2, 4, 5, 3),
        w=randn(4, 3, 2, 2, std=0.3),
        gate=rand(4, 1, 1),
    ),
    Case(
        "conv3d",
        "F.conv3d(x, w, b, (1, 2, 2), (1, 0, 1))",
        x=randn(1, 2, 3, 4, 5),
        w=randn(3, 2, 2, 2, 3),
        b=randn(3),
    ).timed("1 c//2 steps//4+2 h w", "o//2 c//2 3 3 3", "o//2"),
    Case(
        "transposed conv1d",
        "F.conv_transpose1d(x, w, b, stride=3, padding=1, output_padding=2)",
        x=randn(2, 3, 5),
        w=randn(3, 4, 4),
        b=randn(4),
    ).timed("n c t//3", "c o 4", "o"),
    Case(
        "transposed conv1d: dilated groups",
        "F.conv_transpose1d(x, w, output_padding=1, groups=2, dilation=2)",
        x=randn(2, 4, 5),
        w=randn(4, 3, 3),
    ),
    Case(
        "transposed conv2d",
        "F.conv_transpose2d(x, w, b, stride=2, padding=1)",
        x=randn(2, 3, 3, 4),
        w=randn(3, 2, 4, 4),
        b=randn(2),
    ).timed("n c h//2 w//2", "c o 4 4", "o"),
    Case(
        "transposed conv2d: depthwise",
        "F.conv_transpose2d(x, w, None, (2, 3), (0, 1), (1, 0), 3, (2, 1))",
        x=randn(1, 3, 3, 4),
        w=randn(3, 1, 2, 2),
    ),
    Case(
        "deformable conv2d",
        "deform_conv2d(x, offset, w, b, padding=1)",
        x=randn(2, 2, 3, 4),
        offset=offsets(2, 18, 3, 4),
        w=randn(3, 2, 3, 3),
        b=randn(3),
    ).timed("1 c//2 h//2 w//2", lambda n: offsets(1, 18, n.h // 2, n.w // 2).float(), "o//2 c//2 3 3", "o//2"),
    Case(
        "deformable conv2d: every setting",
        "deform_conv2d(x, offset, w, None, (2, 1), (1, 0), (1, 2), mask)",
        x=randn(2, 6, 4, 6),
        offset=offsets(2, 24, 3, 2),
        w=randn(6, 2, 2, 3),
        mask=rand(2, 12, 3, 2),
    ),
]
