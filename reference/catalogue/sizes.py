"""The sizes that cases are timed at, and the operands that have them.

A shape is text such as "rows 2*cols": an expression for each axis, in the names of RANGES. Values are drawn like those
of the case's own operand, unless the text ends in "in LOW HIGH" for uniform ones, or in "over N" for normal ones of
variance 1/N. For a size, the text is one expression. A shape may also be a function from the sizes to the operand.
"""

import math
import random
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import torch
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType
from torch import Tensor

Shape = str | Callable[[Any], Tensor]

SCALES = ("tiny", "typical", "large")
# Many short rows, a few long ones, and sizes that are far apart.
SKEWS = ("tall", "wide", "uneven")


def span(low: int, high: int, step: int = 1) -> range:
    """Return the sizes from low to high, inclusive."""
    return range(low, high + 1, step)


# What each name is drawn from, at each scale.
RANGES: dict[str, tuple[Sequence[int], ...]] = {
    # Any op.
    "rows": (span(2, 6), span(64, 192), span(1024, 2048)),
    "cols": (span(4, 12), span(256, 1024), span(1024, 2048)),
    "i": (span(2, 5), span(16, 48), span(64, 128)),
    "j": (span(2, 5), span(32, 64), span(96, 160)),
    "k": (span(2, 5), span(32, 96), span(128, 256)),
    # Products: m rows, from d features to e.
    "m": (span(1, 8), span(8, 128), span(256, 512)),
    "d": (span(4, 16), span(256, 768, 32), span(768, 1280, 8)),
    "e": (span(4, 16), span(256, 768, 32), span(768, 1280, 8)),
    "blocks": ([256], span(256, 768, 256), span(768, 1280, 256)),
    "rank": (span(1, 3), span(4, 16), span(16, 32)),
    # Images and signals: n of them, from c channels to o, of h by w pixels or t samples.
    "n": (span(1, 2), span(1, 2), span(2, 4)),
    "c": (span(4, 8, 2), span(32, 64, 8), span(64, 96, 8)),
    "o": (span(2, 6, 2), span(32, 64, 8), span(64, 96, 8)),
    "h": (span(4, 8, 2), span(24, 40, 2), span(56, 72, 2)),
    "w": (span(4, 8, 2), span(24, 40, 2), span(56, 72, 2)),
    "t": (span(8, 16), span(256, 1024), span(3072, 6144)),
    "tile": ([2], [4, 7], [7, 8]),
    # Attention. The width is heads times head.
    "heads": ([2, 4], [4, 6], [6, 8]),
    "head": ([8], [32, 64], [64]),
    "q": (span(2, 6), span(32, 128), span(320, 512)),
    "keys": (span(2, 6), span(32, 128), span(320, 512)),
    "past": (span(8, 16), span(256, 1024), span(3072, 6144)),
    "side": (span(2, 3), span(7, 12), span(16, 22)),
    # Sequences.
    "steps": (span(2, 4), span(12, 24), span(24, 40)),
    "batch": (span(1, 3), span(4, 16), span(24, 48)),
    "hidden": (span(4, 8), span(64, 160, 16), span(192, 320, 16)),
    "vocab": (span(16, 32), span(2000, 8000), span(30000, 60000)),
    # Transforms.
    "frames": (span(2, 6), span(50, 150), span(400, 800)),
    "points": ([8, 12, 16], [256, 400, 512], [1024, 1920, 2048]),
    "prime": ([5, 7, 11], [127, 251, 401], [1009, 1499, 2039]),
}

# The same for each skew. Any other name has the sizes of the scale in the same place.
SKEWED: dict[str, tuple[Sequence[int], ...]] = {
    "rows": (span(20000, 40000), span(2, 4), span(300, 700)),
    "cols": (span(4, 13), span(60000, 150000), span(17, 130)),
    "i": (span(8000, 12000), span(2, 3), span(2, 4)),
    "j": (span(2, 5), span(2, 4), span(5000, 9000)),
    "k": (span(2, 7), span(20000, 40000), span(5, 19)),
    "m": (span(5000, 9000), span(1, 5), span(9, 70)),
    "d": (span(4, 40, 4), span(8000, 12000, 4), span(20, 100, 4)),
    "e": (span(4, 40, 4), span(4, 40, 4), span(3000, 5000, 4)),
    "rank": (span(1, 3), span(4, 16), span(4, 16)),
    "n": (span(60, 130), [1], span(1, 2)),
    "c": (span(8, 24, 8), [8], span(504, 704, 8)),
    "o": (span(4, 24, 4), [4, 8], span(200, 400, 4)),
    "h": (span(6, 14, 2), span(200, 300, 2), span(6, 10, 2)),
    "w": (span(6, 14, 2), span(300, 400, 2), span(6, 10, 2)),
    "t": (span(17, 60), span(12000, 24000), span(17, 90)),
    "heads": ([32, 48], [2], [12]),
    "head": ([8, 16], [128, 256], [40, 80, 96]),
    "q": (span(5, 40), span(2, 9), span(500, 900)),
    "keys": (span(5, 40), span(2000, 4000), span(3, 77)),
    "past": (span(17, 100), span(10000, 20000), span(100, 300)),
    "steps": (span(2, 4), span(100, 200), span(3, 9)),
    "batch": (span(300, 600), [1], span(2, 5)),
    "hidden": (span(4, 24), span(17, 100), span(700, 1100)),
    "frames": (span(5000, 9000), span(2, 4), span(20, 40)),
    "points": ([8, 12, 16, 32], [16384, 48000, 65536], [2100, 3000, 4410]),
    "prime": ([5, 7, 11, 13], [10007, 30011], [61, 97]),
}


def draw_sizes(key: str, scale: str) -> SimpleNamespace:
    """Return a size for each name, which depends on the key alone."""
    draw = random.Random(key)
    table, column = (RANGES | SKEWED, SKEWS.index(scale)) if scale in SKEWS else (RANGES, SCALES.index(scale))
    sizes = {name: draw.choice(ranges[column]) for name, ranges in table.items()}
    return SimpleNamespace(**sizes, width=sizes["heads"] * sizes["head"])


def number(text: str, sizes: SimpleNamespace) -> Any:
    """Return the value of an expression."""
    return eval(text, dict(vars(sizes)))


def draw_operand(shape: Shape, sizes: SimpleNamespace, like: Tensor, coded: str) -> Tensor:
    """Return an operand of a shape. Where like is float64, it is float32."""
    if callable(shape):
        return shape(sizes)
    shape, _, fan = shape.partition(" over ")
    shape, _, bounds = shape.partition(" in ")
    dims, dtype = [number(axis, sizes) for axis in shape.split()], like.dtype
    if coded:
        length, size = GGML_QUANT_SIZES[GGMLQuantizationType[coded.upper()]]
        blocks = like.view(-1, size)
        return blocks[torch.randint(len(blocks), [math.prod(dims) // length])].view(dims[0], -1)
    if dtype == torch.bool:
        flags = torch.rand(dims) < like.float().mean()
        flags[..., 0] = True
        return flags
    known = like[like.isfinite()]
    low, high = (number(bound, sizes) for bound in bounds.split()) if bounds else (known.min(), known.max())
    if not dtype.is_floating_point:
        return torch.randint(int(low), int(high) + (not bounds), dims, dtype=dtype)
    x = torch.empty(dims)
    if fan:
        x.normal_(0, number(fan, sizes) ** -0.5)
    elif bounds or low >= 0:
        x.uniform_(float(low), float(high))
    else:
        x.normal_(0, float(known.float().square().mean().sqrt()))
    return x if dtype == torch.float64 else x.to(dtype)
