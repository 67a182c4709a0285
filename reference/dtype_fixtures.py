"""Write blocks of each coded dtype, with the values that other libraries decode them to.

Usage: python reference/dtype_fixtures.py

The 8-bit floats come from PyTorch, the narrower ones from `ml_dtypes`, and the block formats from
`gguf`. That package decodes neither Q8_1 nor Q8_K, so those follow the structs of ggml-common.h.
Each NAME.bin is the blocks, followed by their values as little-endian float32.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np
import numpy.typing as npt
import torch

Array = npt.NDArray[Any]
Case = tuple[str, Array, Array]

OUT = Path(__file__).resolve().parent.parent / "dtype" / "testdata"
VALUES = 512  # Of each block format.
FLOAT8 = {
    "f8_e4m3": torch.float8_e4m3fn,
    "f8_e5m2": torch.float8_e5m2,
    "f8_e4m3fnuz": torch.float8_e4m3fnuz,
    "f8_e5m2fnuz": torch.float8_e5m2fnuz,
    "f8_e8m0": torch.float8_e8m0fnu,
}
NARROW = {
    "f6_e2m3": (6, ml_dtypes.float6_e2m3fn),
    "f6_e3m2": (6, ml_dtypes.float6_e3m2fn),
    "f4_e2m1": (4, ml_dtypes.float4_e2m1fn),
}
GGUF = ["q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "iq4_nl", "iq4_xs"]
STRUCTS = {
    "q8_1": np.dtype([("d", "<f2"), ("s", "<f2"), ("qs", "i1", 32)]),
    "q8_k": np.dtype([("d", "<f4"), ("qs", "i1", 256), ("bsums", "<i2", 16)]),
}


def small_floats() -> Iterator[Case]:
    """Yield every code of each small float."""
    for name, float8 in FLOAT8.items():
        every = torch.arange(256, dtype=torch.uint8)
        yield name, every.numpy(), every.view(float8).float().numpy()
    for name, (width, narrow) in NARROW.items():
        codes = np.arange(1 << width, dtype=np.uint8)
        bits = np.unpackbits(codes[:, None], axis=1, count=width, bitorder="little")
        yield name, np.packbits(bits, bitorder="little"), codes.view(narrow).astype(np.float32)


def decode(name: str, blocks: Array) -> Array:
    """Return the values of blocks, one block a row."""
    if name in STRUCTS:
        fields = blocks.view(STRUCTS[name])
        return np.asarray(fields["d"].astype(np.float32)[..., None] * fields["qs"])
    return np.asarray(gguf.dequantize(blocks, gguf.GGMLQuantizationType[name.upper()]))


def block_formats() -> Iterator[Case]:
    """Yield random blocks, drawn again until their scales are finite and so hide nothing."""
    rng = np.random.default_rng(0)
    for name in [*GGUF, *STRUCTS]:
        length, size = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[name.upper()]]
        if name in STRUCTS:
            size = STRUCTS[name].itemsize  # The package's size for Q8_1 is out of date.
        while True:
            blocks = rng.integers(0, 256, (VALUES // length, size), dtype=np.uint8)
            with np.errstate(all="ignore"):
                values = decode(name, blocks)
            if np.isfinite(values).all():
                break
        yield name, blocks, values


def main() -> None:
    """Write one file for each dtype."""
    OUT.mkdir(exist_ok=True)
    for name, blocks, values in [*small_floats(), *block_formats()]:
        (OUT / f"{name}.bin").write_bytes(blocks.tobytes() + values.astype("<f4").tobytes())


if __name__ == "__main__":
    main()
