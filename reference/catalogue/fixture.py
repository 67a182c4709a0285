"""How a case's results are worked out and stored."""

import ast
import json
import math
import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor

from .case import Case, Frozen, uniform


def function_of(code: str, parameters: Iterable[str], names: dict[str, Any]) -> Callable[..., Any]:
    """Compile a case's code, which may use the given names, to a function of its arguments."""
    *steps, last = ast.parse(code).body
    assert isinstance(last, ast.Expr), "a case ends with an expression"
    body = "\n".join([*map(ast.unparse, steps), f"return {ast.unparse(last)}"])
    names = {"math": math, "torch": torch, "F": torch.nn.functional, "uniform": uniform} | names
    exec(f"def call({', '.join(parameters)}):\n{textwrap.indent(body, ' ')}", names)
    return names["call"]


def results_of(value: Any) -> list[Tensor]:
    """Return what such a function gave as a list, with complex numbers as pairs."""
    return [torch.view_as_real(y) if y.is_complex() else y for y in ([value] if isinstance(value, Tensor) else value)]


def solve(case: Case, names: dict[str, Any]) -> tuple[dict[str, Tensor], list[Tensor], dict[str, Tensor]]:
    """Return a case's operands, its results, and the gradients of a weighted sum of those."""
    operands = {name: x.tensor if isinstance(x, Frozen) else x for name, x in case.operands.items()}
    leaves = {
        name: x.clone().requires_grad_()
        for name, x in case.operands.items()
        if isinstance(x, Tensor) and x.is_floating_point()
    }
    arguments = {name: x.clone() for name, x in (operands | leaves).items()} | case.sizes
    results = results_of(function_of(case.code, arguments, names)(**arguments))
    terms = [
        (y.flatten() * ((torch.arange(y.numel()) * 7 + 3 * i) % 17 - 7.5) / 8).sum()
        for i, y in enumerate(results)
        if y.requires_grad
    ]
    if not terms or not leaves:
        return operands, results, {}
    grads = torch.autograd.grad(terms, list(leaves.values()), materialize_grads=True)
    return operands, results, dict(zip(leaves, grads, strict=True))


def write(path: Path, cases: list[Case], names: dict[str, Any]) -> None:
    """Solve the cases, whose code may use the given names, and store them."""
    tensors: dict[str, Tensor] = {}

    def store(x: Tensor, **more: str) -> dict[str, Any]:
        follows, key = x.dtype == torch.float64, str(len(tensors))
        tensors[key] = (x.float() if follows else x).detach().clone(memory_format=torch.contiguous_format)
        return {field: v for field, v in {"key": key, "follows": follows, **more}.items() if v}

    index = {}
    for case in cases:
        assert case.name not in index, f"two cases are named {case.name!r}"
        operands, results, grads = solve(case, names)
        coded = {name: x.coded for name, x in case.operands.items() if isinstance(x, Frozen)}
        index[case.name] = {
            "code": case.code,
            "operands": [store(x, name=name, coded=coded.get(name, "")) for name, x in operands.items()],
            "results": [store(y) for y in results],
            "gradients": [store(g, name=name) for name, g in grads.items()],
        } | ({"sizes": list(case.sizes.values())} if case.sizes else {})
    save_file(tensors, path, {"cases": json.dumps(index, separators=(",", ":"))})
    print(f"{path.name}: {len(cases)} cases, {path.stat().st_size} bytes")
