"""Quantisers of neural codecs."""

import torch

from .case import Case, Frozen, randn

NEAREST = "i = (x[..., None, :] - codebook).square().sum(-1).argmin(-1)\nx + (codebook[i] - x).detach(), i"
LEVELS = (
    "top = torch.tensor([7, 4, 1]); i = ((x.clamp(-1, 1) + 1) / 2 * top + 0.5).floor()\n"
    "x + (2 * i / top - 1 - x).detach(), (i.long() * torch.tensor([1, 8, 40])).sum(-1)"
)


def far(*shape: int) -> torch.Tensor:
    """Return values that float32 holds, but whose squares it cannot tell apart."""
    return (randn(*shape) * 64).round() / 64 + 4096


CASES = [
    Case("vector quantise", NEAREST, x=randn(2, 5, 4), codebook=randn(9, 4)).timed(
        "n q head",
        "d head",
        native="i = (codebook.square().sum(1) - 2 * x @ codebook.T).argmin(-1)\nx + (codebook[i] - x).detach(), i",
    ),
    Case(
        "vector quantise: ties",
        NEAREST,
        x=torch.tensor([[0.5, 0], [1, 1.5], [0, 0]]),
        codebook=Frozen(torch.tensor([[1.0, 3], [1, 0], [0, 0], [0, 0], [7, 5]])),
    ),
    Case("vector quantise: far from the origin", NEAREST, x=far(8, 4), codebook=Frozen(far(9, 4))),
    # Short values keep the arithmetic exact, so that no near tie falls differently on the two sides.
    Case("finite scalar quantise", LEVELS, x=randn(2, 6, 3, std=0.8)).timed(
        lambda n: randn(n.rows, n.cols // 3, 3, std=0.8).float()
    ),
    Case("finite scalar quantise: ties", LEVELS, x=torch.tensor([[0, -0.75, 0], [-1, 0.25, 1]])),
]
