"""Recurrent layers."""

import torch
from torch import Tensor
from torch.nn import functional

from .case import Case, Frozen, randn


def lstm(x: Tensor, state: tuple[Tensor, Tensor] | None, *weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Run torch.nn.LSTM with the given weights."""
    layer = torch.nn.LSTM(x.shape[-1], weights[1].shape[1], bias=len(weights) > 2)
    names = [name for name, _ in layer.named_parameters()]
    first = state and (state[0][None], state[1][None])
    y, (h, c) = torch.func.functional_call(layer, dict(zip(names, weights, strict=True)), (x, first))
    return y, h[0], c[0]


def delta_rule(qkv: tuple[Tensor, Tensor, Tensor], a: Tensor, beta: Tensor, log_a: Tensor, s: Tensor) -> list[Tensor]:
    """Return the outputs and the last state of the gated delta rule, by its definition."""
    decay, ys = (-functional.softplus(a) * log_a.exp()[:, None]).exp(), []
    for t in range(a.shape[-1]):
        q, k, v = (x[..., t, :, None] for x in qkv)
        s = s * decay[..., t, None, None]
        s = s + beta[..., t, None, None].sigmoid() * (v - s @ k) * k.mT
        ys.append((s @ q)[..., 0])
    return [torch.stack(ys, -2), s]


def delta_at_once(
    qkv: tuple[Tensor, Tensor, Tensor], a: Tensor, beta: Tensor, log_a: Tensor, s: Tensor
) -> list[Tensor]:
    """Do the same with no loop, by solving for what each token adds to the state."""
    (q, k, v), gate = qkv, beta.sigmoid()[..., None]
    logs = (-functional.softplus(a) * log_a.exp()[:, None]).cumsum(-1)[..., None]
    reach, start = (logs - logs.mT).tril().exp().tril(), logs.exp()
    misses = gate * (v - start * (k @ s.mT))
    u = torch.linalg.solve_triangular(gate * reach * (k @ k.mT), misses, upper=False, unitriangular=True)
    return [start * (q @ s.mT) + (reach * (q @ k.mT)) @ u, start[..., -1:, :] * s + u.mT @ (reach[..., -1:, :].mT * k)]


def delta_case(name: str, *leading: int, length: int = 5) -> Case:
    """Return a case of the rule whose last leading axis is the heads."""
    return Case(
        name,
        "delta_rule((q, k, v), a, beta, logA, state)",
        q=randn(*leading, length, 4),
        k=randn(*leading, length, 4, std=0.5),
        v=randn(*leading, length, 3),
        a=randn(*leading, length) * (torch.arange(length) != 2),
        beta=randn(*leading, length),
        logA=randn(leading[-1], std=0.5),
        state=Frozen(randn(*leading, 3, 4)),
    )


CASES = [
    Case(
        "LSTM",
        "lstm(x, (h0, c0), wIH, wHH, bIH, bHH)  # torch.nn.LSTM",
        x=randn(4, 2, 3),
        wIH=randn(20, 3, std=0.5),
        wHH=randn(20, 5, std=0.5),
        bIH=randn(20),
        bHH=randn(20),
        h0=randn(2, 5),
        c0=randn(2, 5),
    ).timed(
        "steps batch hidden",
        *["4*hidden hidden over hidden"] * 2,
        *["4*hidden"] * 2,
        "batch hidden",
        native="state, weights = (h0[None], c0[None]), (wIH, wHH, bIH, bHH)\n"
        "y, h, c = torch.lstm(x, state, weights, True, 1, 0.0, torch.is_grad_enabled(), False, False)\n"
        "y, h[0], c[0]",
    ),
    Case("LSTM: no biases or state", "lstm(x, None, wIH, wHH)", x=randn(3, 1, 2), wIH=randn(12, 2), wHH=randn(12, 3)),
    delta_case("gated delta rule", 2).timed(
        "heads 2*steps head",
        "heads 2*steps head over 2*head",
        "heads 2*steps head",
        *["heads 2*steps"] * 2,
        "heads in -3 0",
        "heads head head",
        gaps=True,
        native="delta_at_once((q, k, v), a, beta, logA, state)",
    ),
    delta_case("gated delta rule: batched, in two parts", 2, 2),
    delta_case("gated delta rule: longer than a chunk", 1, length=45),
    delta_case("gated delta rule: one token", 2, length=1),
]
