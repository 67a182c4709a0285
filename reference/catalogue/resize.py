"""Resizing."""

import torch
from torch import Tensor
from torch.nn import functional

from .case import Case, ints, randn


def keys(size: int, to: int, a: float) -> Tensor:
    """Return the matrix of Keys' cubic interpolation, with half-pixel centres and repeated edges."""
    places = torch.arange(-2, size + 2)
    d = (((torch.arange(to) + 0.5) * size / to - 0.5)[:, None] - places).abs()
    near, far = (a + 2) * d**3 - (a + 3) * d**2 + 1, a * d**3 - 5 * a * d**2 + 8 * a * d - 4 * a
    return torch.zeros(to, size).index_add(1, places.clamp(0, size - 1), torch.where(d <= 1, near, far * (d < 2)))


def convex_upsample(x: Tensor, mask: Tensor, k: int) -> Tensor:
    """Mix each pixel's neighbours as RAFT does, but with repeated edges."""
    n, c, h, w = x.shape
    neighbours = functional.unfold(functional.pad(x, (1, 1, 1, 1), "replicate"), 3).view(n, c, 9, 1, 1, h, w)
    mixed = (mask.view(n, 1, 9, k, k, h, w).softmax(2) * neighbours).sum(2)
    return mixed.permute(0, 1, 4, 2, 5, 3).reshape(n, c, k * h, k * w)


def resize(name: str, arguments: str, *shape: int, **sizes: int) -> Case:
    """Return a case of F.interpolate."""
    return Case(name, f"F.interpolate(x, {arguments})", x=randn(*shape), **sizes)


HALF = "resize 2d (half-pixel)"
CASES = [
    resize("nearest upsample 2x", "scale_factor=2", 2, 2, 3, 4).timed("n c//2 h w"),
    Case(
        "nearest upsample 2x: bytes",
        "F.interpolate(x, scale_factor=2)",
        x=ints(0, 256, 1, 2, 3, 4, dtype=torch.uint8),
    ),
    resize("bilinear upsample 2x", "scale_factor=2, mode='bilinear'", 2, 2, 3, 4).timed("n c//2 h w"),
    resize(HALF, "(h, w), mode='bilinear'", 2, 2, 7, 5, h=4, w=9).timed("n c//2 h w", "h*3//2", "w*5//4"),
    resize(f"{HALF}: nearest", "(h, w)", 1, 2, 7, 5, h=4, w=9).timed("n c//2 h w", "h*3//2", "w*5//4"),
    resize(f"{HALF}: nearest-exact", "(4, 9), mode='nearest-exact'", 1, 2, 7, 5),
    resize(f"{HALF}: uneven scales", "scale_factor=(1.7, 0.6), mode='bilinear'", 1, 2, 4, 9),
    resize(f"{HALF}: antialiased", "(h, w), mode='bilinear', antialias=True", 1, 2, 13, 5, h=4, w=9).timed(
        "n 3 4*h 4*w", "h+1", "w*3//2"
    ),
    resize(f"{HALF}: bicubic", "(h, w), mode='bicubic'", 1, 2, 5, 7, h=9, w=4).timed("n c//2 h w", "h*3//2", "w*5//4"),
    resize(f"{HALF}: bicubic, antialiased", "(7, 3), mode='bicubic', antialias=True", 1, 2, 5, 14),
    Case(f"{HALF}: bicubic with -0.5", "keys(5, 9, -0.5) @ x @ keys(7, 4, -0.5).T", x=randn(1, 2, 5, 7)),
    resize(f"{HALF}: three axes", "(3, 2, 7), mode='trilinear'", 1, 2, 2, 5, 4),
    resize("resize 2d (corners aligned)", "(h, w), mode='bilinear', align_corners=True", 2, 2, 7, 5, h=4, w=9).timed(
        "n c//2 h w", "h*3//2", "w*5//4"
    ),
    resize("resize 2d (corners aligned): bicubic", "(9, 4), mode='bicubic', align_corners=True", 1, 2, 5, 7),
    resize("resize 2d (corners aligned): from and to one", "(1, 3), mode='bilinear', align_corners=True", 1, 2, 4, 1),
    resize("resize 1d", "size, mode='linear'", 2, 3, 5, size=13).timed("n c t", "t*3//2"),
    resize("resize 1d: nearest", "scale_factor=0.4", 2, 3, 11),
    resize("resize 1d: nearest-exact", "7, mode='nearest-exact'", 2, 3, 11),
    Case("convex upsample", "convex_upsample(x, mask, 2)", x=randn(2, 2, 2, 3), mask=randn(2, 36, 2, 3)).timed(
        "n 2 h w", "n 36 h w"
    ),
]
