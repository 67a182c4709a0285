"""Losses."""

import torch

from .case import Case, bools, ints, rand, randn

MASK = torch.tensor([[1, 1, 0, 1, 1, 0, 1], [0, 1, 1, 1, 0, 1, 1], [1, 0, 1, 1, 1, 1, 0]]).bool()

CASES = [
    Case("mean squared error", "F.mse_loss(pred, target)", pred=randn(4, 5), target=randn(4, 5)).timed("rows cols"),
    Case("mean squared error: summed", "F.mse_loss(pred, target, reduction='sum')", pred=randn(7), target=randn(7)),
    Case(
        "half squared error per sample",
        "0.5 * F.mse_loss(pred, target, reduction='none')",
        pred=randn(6),
        target=randn(6),
    ).timed("rows cols"),
    Case("softmax cross-entropy", "F.cross_entropy(z, target)", z=randn(6, 20, std=3), target=ints(0, 20, 6)).timed(
        "batch vocab", "batch in 0 vocab"
    ),
    Case("softmax cross-entropy: one sample", "F.cross_entropy(z, target)", z=randn(5), target=ints(0, 5)),
    Case(
        "softmax cross-entropy: of pixels, with -100 ignored",
        "F.cross_entropy(z, target, reduction='none')",
        z=randn(2, 4, 3, 2),
        target=ints(0, 4, 2, 3, 2).masked_fill(bools(2, 3, 2, p=0.3), -100),
    ).timed("n c h w", "n h w in 0 c"),
    Case(
        "softmax cross-entropy: of tokens, with padding ignored",
        "F.cross_entropy(z.transpose(1, 2), target.long(), ignore_index=0)",
        z=randn(2, 3, 9),
        target=torch.tensor([[4, 8, 0], [1, 0, 0]], dtype=torch.int32),
    ),
    Case(
        "softmax cross-entropy: probabilities", "F.cross_entropy(z, p)", z=randn(4, 7), p=rand(4, 7) * bools(4, 7)
    ).timed("rows cols"),
    Case(
        "softmax cross-entropy: masked classes",
        "F.cross_entropy(z.masked_fill(~mask, -math.inf), target, reduction='sum')",
        z=randn(3, 7),
        target=torch.tensor([6, 1, 3]),
        mask=MASK,
    ),
    Case(
        "softmax cross-entropy: masked probabilities, and a row with no class",
        "-(p * z.masked_fill(~mask, -1e30).log_softmax(1)).masked_fill(~mask, 0).sum(1)",
        z=randn(4, 7),
        p=rand(4, 7),
        mask=torch.cat([MASK, torch.zeros(1, 7, dtype=torch.bool)]),
    ),
    Case(
        "multi-head softmax cross-entropy",
        "heads = zip(z.masked_fill(~mask, -1e30).tensor_split([first], 1), (p * mask).tensor_split([first], 1))\n"
        "sum(F.cross_entropy(z, p, reduction='none') for z, p in heads)",
        z=randn(3, 7),
        p=rand(3, 7),
        mask=MASK,
        first=3,
    ).timed(*["rows cols"] * 3, "cols//2"),
    Case(
        "binary cross-entropy with logits",
        "terms = F.binary_cross_entropy_with_logits(z, y, pos_weight=torch.tensor(2.5), reduction='none')\n"
        "(terms * mask).sum(1), z.sigmoid() * mask",
        z=randn(3, 7, std=2),
        y=rand(3, 7),
        mask=MASK,
    ).timed("rows cols"),
    Case(
        "binary cross-entropy with logits: zero and extreme logits",
        "F.binary_cross_entropy_with_logits(z, y)",
        z=torch.tensor([0.0, 0, 120, -120, 120, -120]),
        y=torch.tensor([0.0, 1, 0, 0, 1, 1]),
    ).timed("rows cols in -5 5", "rows cols"),
]
