"""PyTorch's side of the wide benchmark. It also makes the operands, and checks weft's results against its own.

Like weft's side, it answers each line of JSON on its input with one on its output.
"""

import importlib
import json
import math
import os
import sys
import warnings
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode
from workloads import THREADS, Step, Stopwatch

from reference.catalogue.case import Case, Frozen, Timing
from reference.catalogue.fixture import function_of, results_of
from reference.catalogue.sizes import draw_operand, draw_sizes, number


def strided(x: Tensor, gaps: bool) -> tuple[Tensor, dict[str, Any]]:
    """Returns memory that holds x other than densely, and the view of it that is x.

    A vector takes every other element, an image has its channels last, and the rest have their last axes transposed.
    """
    if x.ndim == 1:
        return x.repeat_interleave(2), {"step": 2, "end": 2 * len(x)}
    if gaps:
        return torch.cat([x, x], -1), {"step": 1, "end": x.shape[-1]}
    moved = 1 if x.ndim > 3 else x.ndim - 2
    memory = x.movedim(moved, -1).clone(memory_format=torch.contiguous_format)
    return memory, {"order": [*range(moved), x.ndim - 1, *range(moved, x.ndim - 1)]}


def view(memory: Tensor, how: dict[str, Any]) -> Tensor:
    x = memory.permute(how["order"]) if "order" in how else memory
    return (x[..., : how["end"] : how["step"]] if "step" in how else x).detach()


def disagreement(got: Tensor, want: Tensor, random: bool) -> str:
    """Says how a result is wrong, if it is. A near tie may fall either way, so a few integers may differ."""
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return f"is {got.dtype} {list(got.shape)}, want {want.dtype} {list(want.shape)}"
    if random:
        pairs = [(got.double() ** power, want.double() ** power) for power in (1, 2)]
        far = any((a.mean() - b.mean()).abs() > 6 * ((a.var() + b.var()) / a.numel()).sqrt() for a, b in pairs)
        return "has other moments" if far and got.numel() >= 100 else ""
    if not want.is_floating_point():
        wrong = int((got != want).sum())
        return f"has {wrong} wrong elements" if wrong > want.numel() // 1000 else ""
    got, want = got.float(), want.float()
    if not math.isfinite(size := float(want.norm())):
        matched = (got == want) & want.isinf()
        got, want = got.masked_fill(matched, 0), want.masked_fill(matched, 0)
        size = float(want.norm())
    error = float((got - want).norm())
    return "" if error <= 2e-3 * size + 1e-5 < math.inf else f"is off by {error:.3g} in a norm of {size:.3g}"


def attention_operations(q: Any, k: Any, _v: Any, _p: float = 0, causal: bool = False, **_: Any) -> int:
    return int(math.prod(q) * k[-2] * (2 if causal else 4))


ATEN = torch.ops.aten
UNCOUNTED = {
    ATEN._scaled_dot_product_flash_attention_for_cpu: attention_operations,
    ATEN._scaled_dot_product_flash_attention_for_cpu_backward: lambda _g, q, k, v, _y, _l, p, causal, **_: (
        2 * attention_operations(q, k, v, p, causal)
    ),
}


def backward(call: Step, leaves: list[Tensor], dy: Tensor) -> list[Any]:
    for x in leaves:
        x.grad = None
    y: Any = call()
    y = y if isinstance(y, Tensor) else y[0]
    (torch.view_as_real(y) if y.is_complex() else y).backward(dy)
    grads = [torch.zeros_like(x) if x.grad is None else x.grad for x in leaves]
    # As in weft, each gradient has memory of its own.
    return [g.clone() if g.untyped_storage().data_ptr() == dy.data_ptr() else g for g in grads]


class Peer:
    """The requests, as methods. Each of draw, open and the rest works on what the one before it left."""

    def __init__(self, folder: str) -> None:
        self.inputs, self.outputs = f"{folder}/inputs.safetensors", f"{folder}/outputs.safetensors"
        self.cases: dict[str, tuple[Case, Timing, dict[str, Any]]] = {}

    def load(self, family: str) -> list[str]:
        """Returns the names of a family's timed cases."""
        torch.manual_seed(0)
        torch.set_default_dtype(torch.float64)
        module = importlib.import_module(f"reference.catalogue.{family}")
        torch.set_default_dtype(torch.float32)
        timed = {case.name: (case, case.timing, vars(module)) for case in module.CASES if case.timing}
        self.cases |= timed
        return list(timed)

    def draw(self, name: str, scale: str, seed: int) -> dict[str, Any]:
        """Stores a case's operands, and returns weft's setting for each layout and pass."""
        case, self.timing, self.names = self.cases[name]
        key = f"{seed} {name} {scale}"
        torch.manual_seed(zlib.crc32(key.encode()))
        sizes, shapes = draw_sizes(key, scale), self.timing.shapes
        shape_of = {name: shapes[min(i, len(shapes) - 1)] for i, name in enumerate([*case.operands, *case.sizes])}
        self.sizes = {name: number(str(shape_of[name]), sizes) for name in case.sizes}
        self.memory: dict[str, Tensor] = {}
        dense: list[dict[str, Any]] = []
        for operand, like in case.operands.items():
            tensor, coded = (like.tensor, like.coded) if isinstance(like, Frozen) else (like, "")
            x = self.memory[operand] = draw_operand(shape_of[operand], sizes, tensor, coded).contiguous()
            dense.append({"key": operand, "coded": coded, "watched": like is tensor and x.is_floating_point()})
        self.parameters = list(case.operands)
        described = " ".join(f"{name}{list(x.shape)}".replace(" ", "") for name, x in self.memory.items())
        layouts = {"dense": dense}
        if plain := [how for how in dense if not how["coded"] and self.memory[how["key"]].numel() > 1]:
            largest = max(plain, key=lambda how: self.memory[how["key"]].numel())
            self.memory["strided"], layout = strided(self.memory[largest["key"]], self.timing.gaps)
            layouts["strided"] = [how | layout | {"key": "strided"} if how is largest else how for how in dense]

        views = False
        for hows in layouts.values():
            operands = self.operands(hows)
            results = results_of(self.call(self.timing.calls[0], operands, False)())
            overwrites = any(results[0] is x for x in operands)
            held = {x.untyped_storage().data_ptr() for x in operands}
            views |= not overwrites and results[0].untyped_storage().data_ptr() in held
        passes = ["forward"]
        if results[0].requires_grad and not overwrites:
            self.memory["dy"] = torch.randn(results[0].shape).to(results[0].dtype)
            passes.append("backward")
        save_file(self.memory, self.inputs)
        common = {"case": name, "inputs": self.inputs, "outputs": self.outputs, "sizes": list(self.sizes.values())}
        settings = {
            f"{layout}/{way}": common
            | {"dense": views, "operands": [how | {"watched": how["watched"] and way == "backward"} for how in hows]}
            for layout, hows in layouts.items()
            for way in passes
        }
        sized = "".join(f" {name}={size}" for name, size in self.sizes.items())
        return {"shapes": (described + sized).strip(), "settings": settings}

    def operands(self, hows: list[dict[str, Any]]) -> list[Tensor]:
        return [view(self.memory[how["key"]].clone(), how).requires_grad_(how["watched"]) for how in hows]

    def call(self, code: str, operands: list[Tensor], dense: bool) -> Callable[[], Any]:
        arguments = dict(zip(self.parameters, operands, strict=True)) | self.sizes
        arguments = function_of(f"{self.timing.setup}\nlocals()", arguments, self.names)(**arguments)
        call = partial(function_of(code, arguments, self.names), *arguments.values())
        return (lambda: call().contiguous()) if dense else call

    def step(self, code: str, setting: dict[str, Any]) -> Step:
        operands = self.operands(setting["operands"])
        call = self.call(code, operands, setting["dense"])
        leaves = [x for x in operands if x.requires_grad]
        self.bytes = sum(x.nbytes for x in operands)
        return partial(backward, call, leaves, self.memory["dy"]) if leaves else call

    def open(self, setting: dict[str, Any], count: bool) -> list[int]:
        """Checks the results that weft stored. Returns the multiply-adds, twice over, and the bytes read or written."""
        self.inference = not any(how["watched"] for how in setting["operands"])
        with torch.inference_mode(self.inference):
            code = self.timing.calls[0]
            if len(self.timing.calls) > 1:
                code = min(self.timing.calls, key=lambda code: self.trial_run(code, setting))
            self.watch = Stopwatch(self.step(code, setting))
            wanted, stored = results_of(self.watch.step()), load_file(self.outputs)
            if len(stored) != len(wanted):
                raise ValueError(f"there are {len(stored)} results, want {len(wanted)}")
            for i, want in enumerate(wanted):
                if fault := disagreement(stored[str(i)], want, self.timing.random):
                    raise ValueError(f"result {i} {fault}")
        counter = FlopCounterMode(display=False, custom_mapping=UNCOUNTED)
        if count:
            step = self.step(code, setting)
            with counter:
                step()
        return [counter.get_total_flops(), self.bytes + sum(y.nbytes for y in wanted)]

    def trial_run(self, code: str, setting: dict[str, Any]) -> float:
        try:
            return Stopwatch(self.step(code, setting)).time(1e-3)
        except RuntimeError:  # Such as for a kernel that has no gradient.
            return math.inf

    def time(self, period: float) -> float:
        with torch.inference_mode(self.inference):
            return self.watch.time(period)


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a library prints is no reply.
    warnings.simplefilter("ignore")
    torch.set_num_threads(THREADS)
    peer = Peer(sys.argv[1])
    print(json.dumps({"value": f"PyTorch {torch.__version__}"}), file=replies, flush=True)
    for line in sys.stdin:
        ((method, arguments),) = json.loads(line).items()
        try:
            reply = {"value": getattr(peer, method)(*arguments)}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
