"""Gathering and scattering rows."""

import torch

from .case import Case, Frozen, ints, randn

CASES = [
    Case("embedding and row gather", "F.embedding(index, table)", index=ints(0, 4, 2, 5), table=randn(4, 3)).timed(
        "4 q in 0 vocab//8", "vocab//8 width", gaps=True
    ),
    Case(
        "embedding and row gather: index_select by i32",
        "torch.index_select(x, 1, index)",
        x=randn(3, 7),
        index=ints(0, 7, 9, dtype=torch.int32),
    ).timed("rows cols", "cols in 0 cols"),
    Case(
        "row scatter-add",
        "torch.zeros(rows, src.shape[1]).index_add_(0, index, src)",
        index=ints(0, 4, 7),
        src=randn(7, 3),
        rows=4,
    ).timed("rows in 0 rows", "rows cols", "rows"),
    Case(
        "row scatter",
        "x.index_copy_(0, index, src)",
        x=Frozen(randn(5, 3)),
        index=torch.tensor([4, 0, 2]),
        src=randn(3, 3),
    ).timed("rows cols", lambda n: torch.randperm(n.rows)[: n.rows // 2], "rows//2 cols"),
    Case(
        "row scatter: columns, into a copy",
        "x.index_copy(1, index, src)",
        x=randn(3, 7),
        index=torch.tensor([4, 0]),
        src=randn(3, 2),
    ),
]
