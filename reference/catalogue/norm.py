"""Norms."""

import torch

from .case import Case, Frozen, rand, randn

TRAIN = "F.batch_norm(x, mean, variance, gamma, beta, True, 0.1, 1e-5), mean, variance"


def training(name: str, code: str, *shape: int) -> Case:
    """Return a case of batch norm that updates its running statistics."""
    n = shape[1]
    mean, variance = Frozen(randn(n)), Frozen(rand(n, lo=0.5, hi=2))
    return Case(name, code, x=randn(*shape), mean=mean, variance=variance, gamma=randn(n), beta=randn(n))


CASES = [
    Case(
        "layer norm",
        "F.layer_norm(x, x.shape[-1:], gamma, beta, 1e-5)",
        x=randn(2, 3, 20),
        gamma=randn(20),
        beta=randn(20),
    ).timed("rows cols", "cols"),
    Case("rms norm", "F.rms_norm(x, x.shape[-1:], gamma, 1e-6)", x=randn(2, 3, 20), gamma=randn(20)).timed(
        "rows cols", "cols"
    ),
    Case(
        "group norm",
        "F.group_norm(x, groups, gamma, beta, 1e-5)",
        x=randn(2, 6, 3, 4),
        gamma=randn(6),
        beta=randn(6),
        groups=2,
    ).timed("n c h w", "c", "c", "max(c//8,2)"),
    Case("group norm: instance norm", "F.instance_norm(x)", x=randn(2, 3, 7)).timed("n c t"),
    Case("group norm: only a shift", "F.group_norm(x, 2) + beta", x=randn(3, 8), beta=randn(8)),
    training("batch norm (training)", TRAIN, 3, 4, 2, 5).timed("n c h w", "c"),
    training(
        "batch norm (training): of features", "F.batch_norm(x, mean, variance, gamma, beta, True, eps=0.1)", 6, 5
    ).timed("rows+2 cols", "cols"),
    training("batch norm (training): another momentum", TRAIN.replace("0.1", "0.75"), 2, 3, 2),
    Case(
        "batch norm (training): channels last, no statistics",
        "F.batch_norm(x.permute(0, 3, 1, 2), None, None, training=True)",
        x=randn(2, 3, 4, 5),
    ),
    Case(
        "batch norm (inference)",
        "F.batch_norm(x, mean, variance, gamma, beta, False, eps=1e-5)",
        x=randn(2, 4, 3, 5),
        mean=Frozen(randn(4)),
        variance=Frozen(rand(4, lo=0.5, hi=2)),
        gamma=randn(4),
        beta=randn(4),
    ).timed("n c h w", "c"),
    Case("per-head L2 norm", "x * torch.rsqrt(x.square().sum(-1, True) + 0.01)", x=randn(3, 2, 12)).timed(
        "rows heads head"
    ),
    Case("channel L2 normalise", "F.normalize(x, dim=1, eps=1e-12)", x=randn(2, 5, 2, 3)).timed("n c h w"),
    Case(
        "channel L2 normalise: a zero vector",
        "F.normalize(x, dim=1, eps=0.25)",
        x=randn(2, 5, 3) * torch.tensor([1, 0, 1]),
    ),
    Case("pixel norm", "x * torch.rsqrt(x.square().mean(-1, True) + 1e-8)", x=randn(3, 20)).timed(
        "rows cols", native="F.rms_norm(x, x.shape[-1:], eps=1e-8)"
    ),
]
