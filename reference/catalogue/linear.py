"""Linear layers and matrix products."""

import torch

from .case import Case, Frozen, randn


def narrow(dtype: str) -> Case:
    """Return a case whose weights are stored in 16 bits."""
    x, w = randn(3, 7), Frozen(randn(5, 7).to(getattr(torch, dtype)))
    case = Case(f"linear: {dtype} weights", "F.linear(x, w.double(), b)", x=x, w=w, b=randn(5))
    return case.timed("m d", "e d over d", "e", native="F.linear(x, w.float(), b)")


def activated(variant: str, code: str) -> Case:
    """Return a case of a linear layer and an activation."""
    return Case(f"linear with fused activation{variant}", code, x=randn(3, 7), w=randn(5, 7, std=0.5), b=randn(5))


CASES = [
    Case("linear", "F.linear(x, w, b)", x=randn(2, 3, 7), w=randn(5, 7), b=randn(5)).timed("m d", "e d over d", "e"),
    narrow("float16"),
    narrow("bfloat16"),
    activated("", "F.gelu(F.linear(x, w, b))").timed("m d", "e d over d", "e"),
    activated(": relu", "F.relu(F.linear(x, w, b))").timed("m d", "e d over d", "e"),
    activated(": gelu (tanh)", "F.gelu(F.linear(x, w, b), approximate='tanh')"),
    activated(": silu", "F.silu(F.linear(x, w, b))"),
    activated(": quick gelu", "y = F.linear(x, w, b); y * torch.sigmoid(1.702 * y)"),
    Case("matmul", "torch.matmul(a, b)", a=randn(3, 7), b=randn(7, 5)).timed("m d", "d e"),
    Case(
        "batched matmul, B transposed",
        "F.silu(torch.bmm(a, b.transpose(1, 2)) + bias)",
        a=randn(2, 3, 7),
        b=randn(2, 4, 7),
        bias=randn(4),
    ).timed("heads q head", "heads keys head over head", "keys", native="F.silu(torch.baddbmm(bias, a, b.mT))"),
    Case(
        "batched matmul, B transposed: plain, with B shared",
        "a @ b.transpose(1, 2)",
        a=randn(2, 3, 7),
        b=randn(1, 4, 7),
    ),
    Case(
        "LoRA linear",
        "F.linear(x, w, bias) + 0.5 * F.linear(g * F.linear(x, a), b)",
        x=randn(3, 7),
        w=Frozen(randn(5, 7)),
        bias=Frozen(randn(5)),
        a=randn(2, 7),
        b=randn(5, 2),
        g=randn(2),
    ).timed("m d", "e d over d", "e", "rank d over d", "e rank", "rank"),
    Case(
        "LoRA linear: no gate",
        "F.linear(x, w, bias) + 2 * F.linear(F.linear(x, a), b)",
        x=randn(3, 7),
        w=Frozen(randn(5, 7)),
        bias=Frozen(randn(5)),
        a=randn(2, 7),
        b=randn(5, 2),
    ),
]
