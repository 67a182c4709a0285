"""Rotary position embeddings."""

import torch
from diffusers.models.embeddings import apply_rotary_emb
from torch import Tensor
from transformers.models.llama.modeling_llama import rotate_half  # noqa: F401 (the cases use it)

from .case import Case, Frozen, ints, rand, randn


def turn(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Multiply neighbouring features, as complex numbers, by cos + i sin."""
    return torch.view_as_real(torch.view_as_complex(x.unflatten(-1, (-1, 2))) * torch.complex(cos, sin)).flatten(-2)


def table(*shape: int) -> Tensor:
    """Return values that could be cosines or sines."""
    return rand(*shape, lo=-1)


def check_turn() -> None:
    """Compare turn with diffusers, which computes only in float32."""
    x, cos, sin = randn(1, 2, 3, 8), table(3, 4), table(3, 4)
    theirs = apply_rotary_emb(x, (cos.repeat_interleave(2, -1), sin.repeat_interleave(2, -1)))
    torch.testing.assert_close(turn(x, cos, sin), theirs, rtol=0, atol=1e-6)


check_turn()

CASES = [
    Case(
        "rope from a base",
        "t = (positions[:, None] * 10000 ** -(torch.arange(0, 40, 2) / 40)).repeat(1, 2)\n"
        "x * t.cos() + rotate_half(x) * t.sin()",
        x=randn(2, 3, 40),
        positions=torch.arange(5, 8),
    ).timed(
        "2*heads rows head",
        "rows in 0 2048",
        gaps=True,
        setup="rates = 10000 ** -(torch.arange(0, x.shape[-1], 2) / x.shape[-1])",
        native="t = torch.outer(positions, rates); cos, sin = t.cos(), t.sin(); a, b = x.chunk(2, -1)\n"
        "torch.cat([a * cos - b * sin, b * cos + a * sin], -1)",
    ),
    Case(
        "rope from a base: interleaved, on part of each head",
        "t = positions[:, None, None] * 500 ** -(torch.arange(0, 6, 2) / 6)\n"
        "torch.cat([turn(x[..., :6].contiguous(), t.cos(), t.sin()), x[..., 6:]], -1)",
        x=randn(4, 2, 9),
        positions=rand(4, hi=9),
    ),
    Case(
        "rope from a base: given frequencies, in place in a fused product",
        "t = (positions[:, None, None] * torch.tensor([0.5, 0.125])).repeat(1, 1, 2)\n"
        "q = qkv[:, :2, :4]; qkv[:, :2, :4] = q * t.cos() + rotate_half(q) * t.sin(); qkv",
        qkv=Frozen(randn(3, 4, 6)),
        positions=torch.tensor([9, 0, 4], dtype=torch.int32),
    ),
    Case(
        "rope from tables", "turn(x, cos, sin)", x=randn(2, 3, 8), cos=Frozen(table(3, 4)), sin=Frozen(table(3, 4))
    ).timed("2*heads rows head", "rows head//2", gaps=True),
    Case(
        "rope from tables: learned",
        "x * cos.repeat(1, 2) + rotate_half(x) * sin.repeat(1, 2)",
        x=randn(2, 3, 8),
        cos=table(3, 4),
        sin=table(3, 4),
    ).timed("2*heads rows head", "rows head//2", gaps=True),
    Case(
        "rope from per-head tables", "turn(x, cos, sin)", x=randn(3, 2, 8), cos=table(3, 2, 4), sin=table(3, 2, 4)
    ).timed("rows heads head", "rows heads head//2", gaps=True),
    Case(
        "multi-axis rope",
        "parts = [cos.shape[1] // n for n in (2, 4, 4)]\n"
        "pick = lambda table: torch.cat([part[at] for part, at in zip(table.split(parts, 1), positions)], 1)\n"
        "turn(x, pick(cos), pick(sin))",
        x=randn(2, 5, 8),
        cos=Frozen(table(4, 4)),
        sin=Frozen(table(4, 4)),
        positions=ints(0, 4, 3, 5),
    ).timed("2*heads rows head", "q head//2", "q head//2", "3 rows in 0 q", gaps=True),
]
