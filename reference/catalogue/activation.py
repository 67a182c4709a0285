"""Activations."""

import math

import torch

from .case import Case, randn

CASES = [
    Case("relu", "F.relu(x)", x=randn(3, 7)).timed("rows cols"),
    Case("relu: at zero", "F.relu(x)", x=torch.tensor([-1.0, 0, 1])),
    Case("tanh", "torch.tanh(x)", x=randn(3, 7, std=2)).timed("rows cols"),
    Case("sigmoid", "torch.sigmoid(x)", x=randn(3, 7, std=2)).timed("rows cols"),
    Case("silu", "F.silu(x)", x=randn(3, 7, std=2)).timed("rows cols"),
    Case("gelu (tanh)", "F.gelu(x, approximate='tanh')", x=randn(3, 7, std=2)).timed("rows cols"),
    Case("gelu (erf)", "F.gelu(x)", x=randn(3, 7, std=2)).timed("rows cols"),
    Case("quick gelu", "x * torch.sigmoid(1.702 * x)", x=randn(3, 7, std=2)).timed("rows cols"),
    Case("elu", "F.elu(x)", x=randn(3, 7, std=2)).timed("rows cols"),
    Case("elu: with alpha, far out", "F.elu(x, 0.3)", x=torch.tensor([-200, -0.5, 200])),
    Case("leaky relu", "F.leaky_relu(x, 0.2)", x=randn(3, 7)).timed("rows cols"),
    Case(
        "snake",
        "x + torch.sin(alpha[:, None] * x) ** 2 / beta[:, None]",
        x=randn(2, 3, 5),
        alpha=randn(3),
        beta=torch.tensor([0.5, -1.5, 2]),
    ).timed("n c t", "c", "c in 0.5 2"),
    Case(
        "snake: without beta",
        "x + torch.sin(alpha[:, None] * x) ** 2 / alpha[:, None]",
        x=randn(2, 3, 5),
        alpha=torch.tensor([0.5, -1.5, 2]),
    ),
    Case(
        "snake: a tiny divisor",
        "d = torch.copysign(beta.abs().clamp(min=1e-9), beta); x + torch.sin(alpha[:, None] * x) ** 2 / d[:, None]",
        x=randn(1, 3, 5),
        alpha=randn(3),
        beta=torch.tensor([0, -(2**-40), 2**-40]),
    ),
    Case("geglu (tanh)", "a, b = x.chunk(2, -1); a * F.gelu(b, approximate='tanh')", x=randn(3, 8)).timed(
        "rows cols//2*2"
    ),
    Case("geglu (erf)", "a, b = x.chunk(2, -1); a * F.gelu(b)", x=randn(3, 8)).timed("rows cols//2*2"),
    Case("swiglu", "a, b = x.chunk(2, -1); F.silu(a) * b", x=randn(3, 8)).timed("rows cols//2*2"),
    Case("softmax", "torch.softmax(x, 1)", x=randn(2, 5, 3, std=2)).timed("rows cols"),
    Case(
        "softmax: masked",
        "torch.softmax(x.masked_fill(~mask, -math.inf), -1)",
        x=randn(3, 7, std=2),
        mask=torch.arange(7) % 3 > 0,
    ).timed("rows cols", "cols"),
    Case(
        "softmax: a row all masked, and NaN masked",
        "torch.softmax(x.masked_fill(~mask, -1e30), -1) * mask",
        x=torch.tensor([[1, math.nan, 2], [3, 4, 5]]),
        mask=torch.tensor([[True, False, True], [False] * 3]),
    ),
]
