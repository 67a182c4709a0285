"""Random draws. PyTorch's generator differs, so each is worked out from the Philox stream."""

import math
from typing import Any
from unittest import mock

import torch
import transformers

from .case import SEED, Case, Frozen, distinct, uniform

Temperature, TopK = transformers.TemperatureLogitsWarper, transformers.TopKLogitsWarper
TopP, MinP = transformers.TopPLogitsWarper, transformers.MinPLogitsWarper


def xavier_bound(*shape: int) -> float:
    """Return the bound that PyTorch draws within."""
    with mock.patch.object(torch.Tensor, "uniform_") as draw:
        torch.nn.init.xavier_uniform_(torch.empty(shape))
    return float(draw.call_args.args[1])


def normal(*shape: int, at: int = 0) -> torch.Tensor:
    """Return the Box-Muller transform of the stream."""
    radius = torch.sqrt(-2 * torch.log(1 - uniform(*shape, at=at)))
    return radius * torch.cos(2 * math.pi * uniform(*shape, at=at, word=1))


def truncated(lo: float, hi: float, *shape: int) -> torch.Tensor:
    """Return each element's first draw that is inside, or else its last, clamped."""
    y = normal(*shape)
    for attempt in range(1, 64):
        y = torch.where((y >= lo) & (y <= hi), y, normal(*shape, at=attempt * y.numel()))
    return y.clamp(lo, hi)


def sample(logits: torch.Tensor, *warpers: Any, by_rank: bool = True, at: int = 0) -> torch.Tensor:
    """Filter with transformers, and invert the distribution, in order of rank or of the vocabulary."""
    for warp in warpers:
        logits = warp(None, logits)
    order = logits.argsort(descending=True, stable=True) if by_rank else torch.arange(logits.shape[1]).expand_as(logits)
    totals = logits.softmax(1).gather(1, order).cumsum(1)
    return order.gather(1, torch.searchsorted(totals, uniform(len(logits), 1, at=at), right=True))[:, 0]


def draw(logits: torch.Tensor, temperature: float, k: int, p: float) -> torch.Tensor:
    """Sample with PyTorch's own generator, sorting no more than the top k."""
    top, order = logits.topk(k)
    chances = (top / temperature).softmax(-1)
    return order.gather(1, chances.masked_fill_(chances.cumsum(-1) - chances >= p, 0).multinomial(1))[:, 0]


CASES = [
    Case(
        "Xavier uniform init",
        "((2 * uniform(rows, cols, 5) - 1) * xavier_bound(rows, cols, 5)).float()",
        rows=4,
        cols=3,
    ).timed("rows", "cols//3", native="torch.nn.init.xavier_uniform_(torch.empty(rows, cols, 5))", random=True),
    Case("uniform", "uniform(rows, cols).float()", rows=3, cols=7).timed(
        "rows", "cols", native="torch.rand(rows, cols)", random=True
    ),
    Case(
        "uniform: a state on the device",
        "uniform(5, at=2**32 - 2).float(), state + torch.tensor([0, 5])",
        state=torch.tensor([SEED, 2**32 - 2]),
    ),
    Case("normal", "normal(rows, cols).float()", rows=3, cols=7).timed(
        "rows", "cols", native="torch.randn(rows, cols)", random=True
    ),
    Case("Bernoulli", "(uniform(rows, cols) < 0.3).float()", rows=3, cols=7).timed(
        "rows", "cols", native="torch.empty(rows, cols).bernoulli_(0.3)", random=True
    ),
    Case("truncated normal", "truncated(-1, 0.5, rows, cols).float()", rows=3, cols=7).timed(
        "rows//2", "cols//2", native="torch.nn.init.trunc_normal_(torch.empty(rows, cols), a=-1, b=0.5)", random=True
    ),
    Case(
        "truncated normal: far out, and what follows", "truncated(2.2, 9, 12).float(), uniform(2, at=64 * 12).float()"
    ),
    Case(
        "sample tokens from logits",
        "sample(logits, Temperature(0.8), TopK(k), TopP(0.9))",
        logits=Frozen(distinct(12, 20)),
        k=5,
    ).timed("n 3*vocab", "2*rank", native="draw(logits, 0.8, k, 0.9)", random=True),
    Case("sample tokens from logits: temperature 0", "logits.argmax(-1)", logits=Frozen(distinct(2, 20))),
    Case(
        "sample tokens from logits: temperature",
        "sample(logits.expand(64, -1), Temperature(2.0), by_rank=False)",
        logits=Frozen(distinct(20)),
    ),
    Case(
        "sample tokens from logits: top-k keeps ties",
        "sample(logits.expand(64, -1), TopK(3))",
        logits=Frozen(torch.tensor([1.0, 0, 2, 1, -math.inf, 1, 0.5, 1])),
    ),
    Case("sample tokens from logits: top-p", "sample(logits.expand(64, -1), TopP(0.6))", logits=Frozen(distinct(20))),
    Case(
        "sample tokens from logits: min-p",
        "sample(logits.expand(64, -1), MinP(0.3), by_rank=False)",
        logits=Frozen(distinct(20)),
    ),
    Case(
        "sample tokens from logits: all four",
        "sample(logits.expand(64, -1), Temperature(3.0), TopK(12), TopP(0.8), MinP(0.5))",
        logits=Frozen(distinct(20)),
    ),
    Case(
        "sample tokens from logits: a state on the device",
        "sample(logits, TopK(4), at=9), state + torch.tensor([0, 6])",
        logits=Frozen(distinct(6, 90)),
        state=torch.tensor([SEED, 9]),
    ),
]
