"""Times PyTorch on the bundle's cases, and prints a line of JSON for each.

The program in timer/ does the same for weft, and documents the plan.
"""

import argparse
import json
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import transformers
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from models import Bert
from report import Result

EPS = 1e-5
DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


def flash_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)


OPS: dict[str, Callable[..., Tensor]] = {
    "copy": torch.clone,
    "add": torch.add,
    "gelu": F.gelu,
    "transpose": lambda x: x.t().contiguous(),
    "sum": torch.sum,
    "sum_columns": lambda x: x.sum(0),
    "argmax": lambda x: x.argmax(-1),
    "cumsum": lambda x: x.cumsum(-1),
    "sort": lambda x: x.sort(stable=True).values,
    "fft": lambda x: torch.view_as_real(torch.fft.fft(torch.view_as_complex(x))),
    "softmax": lambda x: x.softmax(-1),
    "layer_norm": lambda x, gamma, beta: F.layer_norm(x, gamma.shape, gamma, beta, EPS),
    "rms_norm": lambda x, gamma: F.rms_norm(x, gamma.shape, gamma, EPS),
    "matmul": torch.matmul,
    "linear": F.linear,
    "attention": partial(F.scaled_dot_product_attention, enable_gqa=True),
    "causal_attention": flash_attention,
    "rounded_attention": flash_attention,
}

# The operations of the ops that arithmetic bounds, from their result and inputs.
FLOPS: dict[str, Callable[..., int]] = {
    "matmul": lambda y, a, b: 2 * y.numel() * a.shape[-1],
    "causal_attention": lambda y, q, k, v: 2 * y.numel() * k.shape[-2],
    "rounded_attention": lambda y, q, k, v: 2 * y.numel() * k.shape[-2],
}


class Peer:
    def __init__(self, path: Path, device: str) -> None:
        self.plan = json.loads(path.read_text())
        self.folder = path.parent
        self.device = torch.device(device)
        self.pool = torch.tensor(self.plan["pool"], device=self.device)

    def input(self, i: int, dtype: torch.dtype, shape: list[int]) -> Tensor:
        start, n = i * self.plan["shift"], math.prod(shape)
        repeated = self.pool.to(dtype).repeat((start + n) // len(self.pool) + 1)
        return repeated[start : start + n].reshape(shape).clone()

    def sample(self, y: Tensor) -> list[float]:
        at = torch.arange(self.plan["samples"]) * self.plan["step"] % y.numel()
        return y.reshape(-1)[at.to(y.device)].float().tolist()

    def sync(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize()

    def batch(self, work: Callable[[], Tensor], runs: int) -> float:
        self.sync()
        start = time.perf_counter()
        for _ in range(runs):
            work()
        self.sync()
        return (time.perf_counter() - start) / runs

    def seconds(self, work: Callable[[], Tensor]) -> float:
        runs = 1
        while self.batch(work, runs) * runs < self.plan["batchSeconds"]:
            runs *= 2
        batches = range(self.plan["batches"])
        return statistics.median(self.batch(work, runs) for _ in batches)

    def minilm(self, case: Result) -> Result:
        (shape,) = case["shapes"]
        ids = torch.arange(1, 1 + math.prod(shape)).view(shape)
        model = partial(Bert(self.device, DTYPES[case["dtype"]]), ids)
        return {"sample": self.sample(model()), "seconds": self.seconds(model)}

    def resnet(self, case: Result) -> Result:
        """It takes whichever layout is faster."""
        dtype = DTYPES[case["dtype"]]
        kind = transformers.ResNetForImageClassification
        model = kind.from_pretrained(self.folder / "resnet").to(self.device, dtype)
        pixels, times = self.input(0, dtype, case["shapes"][0]), []
        for layout in torch.contiguous_format, torch.channels_last:
            laid_out = pixels.to(memory_format=layout)
            times.append(
                self.seconds(partial(model.to(memory_format=layout), laid_out))
            )
        return {"sample": self.sample(model(pixels).logits), "seconds": min(times)}

    def load_llama(self, context: int) -> tuple[torch.nn.Module, Tensor]:
        """It runs in bf16, whatever the case's weights are quantised to."""
        kind = transformers.LlamaForCausalLM
        model = kind.from_pretrained(self.folder / "llama", dtype=torch.bfloat16)
        ids = torch.arange(1, 1 + context, device=self.device)[None]
        return model.to(self.device), ids

    def llama_prompt(self, case: Result) -> Result:
        model, ids = self.load_llama(case["shapes"][0][0])
        read = partial(model, ids, logits_to_keep=1)
        return {"sample": self.sample(read().logits), "seconds": self.seconds(read)}

    def llama(self, case: Result) -> Result:
        ((context, tokens),) = case["shapes"]
        model, ids = self.load_llama(context)
        first = model(ids)
        cache = first.past_key_values

        def generate() -> Tensor:
            cache.crop(context - 1 - cache.get_seq_length())
            token = ids[:, -1:]
            for _ in range(tokens):
                token = model(token, past_key_values=cache).logits.argmax(-1)
            return token

        result = {"sample": self.sample(first.logits[0, -1])}
        stored = sum(w.nbytes for w in model.parameters())
        return result | {
            "seconds": self.batch(generate, 2) / tokens,
            "bytes": stored if case["dtype"] == "bf16" else 0,
        }

    def measure(self, case: Result) -> Result:
        op = case["op"]
        if op not in OPS:
            return getattr(self, op)(case)
        dtype = DTYPES[case["dtype"]]
        x = [self.input(i, dtype, shape) for i, shape in enumerate(case["shapes"])]
        work = partial(OPS[op], *x)
        y = work()
        return {
            "sample": self.sample(y),
            "seconds": self.seconds(work),
            "bytes": sum(t.nbytes for t in (y, *x)),
            "flops": FLOPS[op](y, *x) if op in FLOPS else 0,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--plan", type=Path, required=True)
    args = parser.parse_args()
    peer = Peer(args.plan, args.device)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # weft keeps all of f32
    with torch.inference_mode():
        for case in peer.plan["cases"]:
            try:
                result = peer.measure(case)
            except (RuntimeError, OSError, ValueError) as error:
                result = {"error": str(error)}
            print(json.dumps({"name": case["name"], **result}), flush=True)


if __name__ == "__main__":
    main()
