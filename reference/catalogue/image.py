"""Preparing pixels."""

import torch
from torchvision.transforms.functional import normalize  # noqa: F401 (the cases use it)

from .case import Case, ints, rand

CASES = [
    Case("channel normalise", "normalize(x, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])", x=rand(2, 3, 4, 5)).timed(
        "n 3 6*h 6*w"
    ),
    Case("channel normalise: one value for all", "normalize(x, [0.5], [0.25])", x=rand(3, 4, 5)),
    Case(
        "bytes to float image",
        "pixels.permute(0, 3, 1, 2).float() * (2 / 255) - 1",
        pixels=ints(0, 256, 2, 4, 5, 3, dtype=torch.uint8),
    ).timed("n 6*h 6*w 3", gaps=True),
]
