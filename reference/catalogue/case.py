"""What a case is, and the operands to give it.

A float64 tensor stands for the dtype that the Go case runs in, and is stored as float32. Any other
dtype is kept as it is.
"""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from .sizes import Shape

SEED = 0x299F31D0A4093822  # Of the scope that runs the Go case.


@dataclass
class Frozen:
    """An operand that takes no gradient. With a coded dtype, it holds that dtype's bytes."""

    tensor: Tensor
    coded: str = ""


@dataclass
class Timing:
    """How the wide benchmark times a case. Case.timed describes the fields."""

    shapes: tuple[Shape, ...]
    calls: list[str]
    setup: str
    gaps: bool
    random: bool


class Case:
    """A name, "row" or "row: variant", and Python statements of which the last gives the results.

    The arguments are the operands and then any sizes, in the order in which the Go half takes them.
    """

    def __init__(self, name: str, code: str, /, **arguments: Tensor | Frozen | int) -> None:
        self.name, self.code = name, code
        self.operands = {name: x for name, x in arguments.items() if not isinstance(x, int)}
        self.sizes = {name: x for name, x in arguments.items() if isinstance(x, int)}
        self.timing: Timing | None = None

    def timed(
        self, *shapes: Shape, native: str | list[str] = "", setup: str = "", gaps: bool = False, random: bool = False
    ) -> Self:
        """Put the case in the wide benchmark, with a shape for each argument. The last shape serves the rest.

        If the case's code is not how PyTorch is used for speed, native is; of several, the fastest counts. Setup runs
        once, untimed. Gaps makes the strided operand half of a wider one, where a transpose would be unnatural. Random
        results are compared only in their distribution.
        """
        calls = [native or self.code] if isinstance(native, str) else native
        self.timing = Timing(shapes, calls, setup, gaps, random)
        return self


def short(x: Tensor) -> Tensor:
    """Round x to values that every floating dtype holds exactly."""
    return x.bfloat16().half().double()


def randn(*shape: int, std: float = 1.0) -> Tensor:
    """Return normal values."""
    return short(torch.randn(shape) * std)


def rand(*shape: int, lo: float = 0.0, hi: float = 1.0) -> Tensor:
    """Return uniform values."""
    return short(lo + torch.rand(shape) * (hi - lo))


def distinct(*shape: int) -> Tensor:
    """Return values with no ties, of which there may be up to 1024."""
    steps = torch.arange(128, 256) / 256
    sizes = torch.cat([steps * 2**power for power in range(-2, 2)])
    return torch.cat([sizes, -sizes])[torch.randperm(1024)[: math.prod(shape)]].reshape(shape)


def ints(lo: int, hi: int, *shape: int, dtype: torch.dtype = torch.int64) -> Tensor:
    """Return integers from lo up to but not including hi."""
    return torch.randint(lo, hi, shape, dtype=dtype)


def bools(*shape: int, p: float = 0.7) -> Tensor:
    """Return truth values, true with probability p."""
    return torch.rand(shape) < p


def philox(counter: int) -> list[int]:
    """Return the block of Philox4x32-10 at a counter, as Salmon and others define it."""
    low = 0xFFFFFFFF
    words, key = [counter & low, counter >> 32, 0, 0], [SEED & low, SEED >> 32]
    for _ in range(10):
        a, b = 0xD2511F53 * words[0], 0xCD9E8D57 * words[2]
        words = [b >> 32 ^ words[1] ^ key[0], b & low, a >> 32 ^ words[3] ^ key[1], a & low]
        key = [(key[0] + 0x9E3779B9) & low, (key[1] + 0xBB67AE85) & low]
    return words


def uniform(*shape: int, at: int = 0, word: int = 0) -> Tensor:
    """Return what the Go case's random stream gives from a position on."""
    return torch.tensor([(philox(at + i)[word] >> 8) / 2**24 for i in range(math.prod(shape))]).reshape(shape)
