"""Elementwise ops."""

import math

import torch

from .case import Case, Frozen, ints, rand, randn

CASES = [
    Case("add", "torch.add(a, b)", a=randn(3, 1, 5), b=randn(4, 5)).timed("rows cols"),
    Case("axpby", "7.5 * x - 6.5 * y", x=randn(3, 7), y=randn(3, 7)).timed(
        "rows cols", native="(7.5 * x).add_(y, alpha=-6.5)"
    ),
    Case(
        "axpby: in place, nearly cancelling",
        "y.copy_(-100 * y + 101 * x)",
        x=Frozen(torch.tensor([1.0078125, 3.015625])),
        y=Frozen(torch.tensor([1.015625, 3.046875])),
    ),
    Case("add scalar", "x + 0.3", x=randn(3, 7)).timed("rows cols"),
    Case("add scalar: in place", "x.add_(0.3)", x=Frozen(randn(3, 7))).timed("rows cols"),
    Case("scale", "x * -1.7", x=randn(3, 7)).timed("rows cols"),
    Case("scale: in place", "x.mul_(-1.7)", x=Frozen(randn(3, 7))),
    Case("multiply", "torch.mul(a, b)", a=randn(3, 1, 5), b=randn(4, 5)).timed("rows cols"),
    Case("broadcast multiply", "x * v[None, :]", x=randn(3, 7), v=randn(7)).timed("rows cols", "cols"),
    Case("channel bias", "y + bias[:, None]", y=randn(3, 7), bias=randn(3)).timed("rows cols", "rows"),
    Case("clamp", "x.clamp(-0.3, 0.7)", x=randn(3, 7)).timed("rows cols"),
    Case("clamp: on a bound", "x.clamp(max=1)", x=torch.tensor([-2.0, 1, 3])),
    Case("clamp: in place", "x.clamp_(-0.5, 0.5)", x=Frozen(torch.tensor([-2, 0.25, 3, math.nan]))),
    Case("cast", "x.to(torch.bfloat16)", x=torch.randn(3, 7).float()).timed("rows cols"),
    Case(
        "cast: ties go to even",
        "x.half().float().sub(1).mul(1024), x.bfloat16().float().sub(1).mul(128)",
        x=Frozen(1 + torch.tensor([1, 3, 8, 24]).float() / 2048),
    ),
    Case("cast: between 16-bit types", "x.to(torch.float16)", x=randn(3, 7).bfloat16()).timed("rows cols"),
    Case("threshold to byte mask", "(x > 0.5).to(torch.int8)", x=ints(0, 4, 3, 7) / 4).timed("rows cols"),
    Case("log", "torch.log(x)", x=rand(3, 7, lo=0.1, hi=4)).timed("rows cols"),
    Case("log: unguarded", "torch.log(x)", x=Frozen(torch.tensor([0.0, -1, 1]))),
    Case("exp", "torch.exp(x)", x=randn(3, 7, std=2)).timed("rows cols"),
    Case("sin", "torch.sin(x)", x=randn(3, 7, std=2)).timed("rows cols"),
    Case("cos", "torch.cos(x)", x=randn(3, 7, std=2)).timed("rows cols"),
    Case("rsqrt", "torch.rsqrt(x)", x=rand(3, 7, lo=0.1, hi=4)).timed("rows cols"),
    Case("rsqrt: unguarded", "torch.rsqrt(x)", x=Frozen(torch.tensor([0.0, -1, 4]))),
    Case("round (straight-through)", "x + (torch.round(x) - x).detach()", x=torch.arange(-10, 11) / 4).timed(
        "rows cols"
    ),
    Case("round (straight-through): plain", "torch.round(x)", x=torch.arange(-10, 11) / 4),
]
