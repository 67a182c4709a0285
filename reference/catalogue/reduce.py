"""Reductions along an axis."""

from .case import Case, distinct, ints, randn

CASES = [
    Case("sum along an axis", "x.sum(1, keepdim=True)", x=randn(3, 7)).timed("rows cols"),
    Case("sum along an axis: columns", "x.sum(0, keepdim=True)", x=randn(3, 7)).timed("rows cols"),
    Case("argmax", "torch.argmax(x, 1, keepdim=True)", x=ints(0, 3, 3, 7).double()).timed("rows cols"),
    # PyTorch breaks ties in no stated order, so there are none.
    Case("top-k", "torch.topk(x, k, 1)", x=distinct(2, 9, 2), k=3).timed(
        lambda n: randn(n.rows, n.cols).argsort(1).float(), "rank"
    ),
    Case(
        "top-k: ties",
        "v, i = torch.sort(x, dim=1, descending=True, stable=True); v[:, :5], i[:, :5]",
        x=ints(0, 3, 3, 9).double(),
    ),
    Case(
        "count above two thresholds", "torch.stack([(x > -0.5).sum(1), (x > 0.5).sum(1)], 1).int()", x=randn(3, 7)
    ).timed("rows cols"),
]
