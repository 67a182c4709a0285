"""Int8 and block-quantised weights."""

import numpy as np
import torch
from diffusers.quantizers.gguf.utils import dequantize_functions
from gguf import GGML_QUANT_SIZES, quants
from gguf import GGMLQuantizationType as GGML

from .case import Case, Frozen, ints, rand, randn


def dequantize(w: torch.Tensor, kind: GGML) -> torch.Tensor:
    """Decode blocks with the gguf package."""
    return torch.from_numpy(quants.dequantize(w.numpy(), kind))


def decode(w: torch.Tensor, kind: GGML) -> torch.Tensor:
    """Decode blocks with PyTorch's ops, as diffusers does."""
    length, size = GGML_QUANT_SIZES[kind]
    return dequantize_functions[kind](w.view(-1, size), length, size, torch.float32).view(len(w), -1).float()


def blocks(kind: GGML, rows: int, columns: int) -> Frozen:
    """Return random blocks whose values are of the order of one."""
    length, size = GGML_QUANT_SIZES[kind]
    found: list[torch.Tensor] = []
    while len(found) < rows * columns // length:
        block = ints(0, 256, size, dtype=torch.uint8)
        with np.errstate(all="ignore"):
            values = dequantize(block, kind)
        if values.abs().max() < 2 and values.std() > 0.2:
            found.append(block)
    return Frozen(torch.cat(found).view(rows, -1), kind.name.lower())


def block_cases(kind: GGML, columns: int) -> list[Case]:
    """Return the cases that decode a block format, and multiply by it."""
    exact, quick = f"dequantize(w, GGML.{kind.name})", f"decode(w, GGML.{kind.name})"
    return [
        Case(f"{kind.name} dequantise", exact, w=blocks(kind, 2, columns)).timed("e blocks", native=quick),
        Case(
            f"{kind.name} linear",
            f"F.linear(x, {exact}.double(), b)",
            x=randn(1, columns),
            w=blocks(kind, 3, columns),
            b=randn(3),
        ).timed("m blocks", "e blocks", "e", setup=f"w = {quick}", native="F.linear(x, w, b)"),
    ]


CASES = [
    Case(
        "int8 weight quantiser",
        "s = w.abs().amax(1) / 127; (w / s[:, None]).nan_to_num().round().clamp(-127, 127).to(torch.int8), s",
        w=Frozen(torch.cat([torch.randn(3, 9), torch.zeros(1, 9)]).float()),
    ).timed("rows cols"),
    Case(
        "int8-weight linear and matmul",
        "F.linear(x, q * scale[:, None], b)",
        x=randn(3, 7),
        q=ints(-127, 128, 5, 7, dtype=torch.int8),
        scale=rand(5, lo=0.01, hi=0.02),
        b=randn(5),
    ).timed(
        "m d//16*16+16",
        "e d//16*16+16",
        "e",
        native=[
            "F.linear(x, q.float()) * scale + b",
            "torch._weight_int8pack_mm(x.contiguous(), q.contiguous(), scale) + b",
        ],
    ),
    Case(
        "int8-weight linear and matmul: W @ X",
        "(q * scale[:, None]) @ x",
        q=ints(-127, 128, 5, 7, dtype=torch.int8),
        scale=rand(5, lo=0.01, hi=0.02),
        x=randn(7, 3),
    ),
    Case(
        "int8-weight linear and matmul: dequantised",
        "q * scale[:, None]",
        q=ints(-127, 128, 5, 7, dtype=torch.int8),
        scale=rand(5, lo=0.01, hi=0.02),
    ).timed("rows cols", "rows"),
    *block_cases(GGML.Q8_0, 64),
    *block_cases(GGML.Q4_K, 256),
    *block_cases(GGML.Q6_K, 256),
]
