"""The layers of StyleGAN, from their definitions in PyTorch's own ops."""

from torch import Tensor
from torch.nn import functional

from .case import Case, Frozen, rand, randn


def upfirdn2d(
    x: Tensor, f: Tensor, up: int = 1, down: int = 1, padding: tuple[int, ...] = (0, 0, 0, 0), gain: float = 1
) -> Tensor:
    """Insert zeros, pad, convolve and decimate."""
    n, c, h, w = x.shape
    spread = functional.pad(x.view(n, c, h, 1, w, 1), (0, up - 1, 0, 0, 0, up - 1)).view(n, c, h * up, w * up)
    weights = gain * (f.outer(f) if f.ndim == 1 else f).flip(0, 1).expand(c, 1, -1, -1)
    return functional.conv2d(functional.pad(spread, padding), weights, stride=down, groups=c)


CASES = [
    Case(
        "modulated conv2d",
        "m = w * style[:, None, :, None, None]; m = m * (m.square().sum((2, 3, 4), True) + 1e-8).rsqrt(); "
        "torch.stack([F.conv2d(*each, padding=1) for each in zip(x, m)])",
        x=randn(2, 3, 4, 5),
        w=randn(5, 3, 3, 3),
        style=randn(2, 3),
    ).timed(
        "n c h w",
        "o c 3 3",
        "n c",
        native=[
            "m = w * style[:, None, :, None, None]; m = m * (m.square().sum((2, 3, 4), True) + 1e-8).rsqrt()\n"
            "F.conv2d(x.flatten(0, 1), m.flatten(0, 1), padding=1, groups=len(x)).unflatten(0, (len(x), -1))",
            "gains = (style.square() @ w.square().sum((2, 3)).T + 1e-8).rsqrt()\n"
            "F.conv2d(x * style[..., None, None], w, padding=1) * gains[..., None, None]",
        ],
    ),
    Case(
        "modulated conv2d: no demodulation",
        "torch.stack([F.conv2d(*each) for each in zip(x, w * style[:, None, :, None, None])])",
        x=randn(2, 4, 3, 3),
        w=randn(3, 4, 1, 1),
        style=randn(2, 4),
    ),
    Case(
        "upfirdn2d",
        "upfirdn2d(x, f, up=2, padding=(2, 1, 2, 1), gain=4)",
        x=randn(2, 2, 3, 4),
        f=Frozen(rand(4, 4)),
    ).timed(
        "n c//2 h w",
        "4 4",
        native="c = x.shape[1]; F.conv_transpose2d(x, (4 * f).expand(c, 1, 4, 4), None, 2, 1, groups=c)",
    ),
    Case(
        "upfirdn2d: down, with a crop",
        "upfirdn2d(x, f, down=2, padding=(1, -1, -2, 3))",
        x=randn(1, 3, 7, 8),
        f=Frozen(randn(2, 3)),
    ).timed("n c h w", "2 3"),
    Case(
        "upfirdn2d: up and down, flipped",
        "upfirdn2d(x, f.flip(0, 1), 3, 2, (-1, 4, 5, -2))",
        x=randn(1, 2, 3, 4),
        f=Frozen(randn(2, 3)),
    ),
    Case(
        "upfirdn2d: separable",
        "upfirdn2d(x, f, up=2, padding=(3, 3, 3, 3), gain=2)",
        x=randn(1, 2, 3, 4),
        f=Frozen(randn(5)),
    ),
    Case(
        "bias, activation, gain, clamp",
        "(1.5 * F.leaky_relu(x + b[:, None], 0.2)).clamp(-1.3, 1.3)",
        x=randn(2, 3, 7),
        b=randn(3, std=0.01),
    ).timed("n c t", "c"),
    Case("bias, activation, gain, clamp: only the bias", "x + b", x=randn(4, 3), b=randn(3)),
    Case(
        "filtered leaky relu",
        "y = upfirdn2d(x + b[:, None, None], up, up=2, padding=(5, 4, 5, 4), gain=4); "
        "upfirdn2d((2**0.5 * F.leaky_relu(y, 0.2)).clamp(-2, 2), down, down=2)",
        x=randn(2, 2, 4, 5),
        up=Frozen(rand(6, hi=0.5)),
        down=Frozen(rand(5, 5, hi=0.2)),
        b=randn(2),
    ).timed("1 c//2 h w", "6", "5 5", "c//2"),
]
