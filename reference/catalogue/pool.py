"""Pooling."""

from .case import Case, Frozen, bools, distinct, ints, randn

CASES = [
    Case("max pool 2d", "F.max_pool2d(x, 3, 2, 1, return_indices=True)", x=distinct(2, 2, 5, 6)).timed("n c h w"),
    Case(
        "max pool 2d: dilated, rounding up", "F.max_pool2d(x, 2, 3, 1, 2, ceil_mode=True)", x=distinct(1, 2, 7, 9)
    ).timed("n c h w"),
    Case("max pool 2d: ties", "F.max_pool2d(x, 2, 1)", x=ints(0, 2, 1, 2, 4, 5).double()),
    Case("average pool 2x", "F.avg_pool2d(x, 2)", x=randn(2, 3, 4, 6)).timed("n c h w"),
    Case("adaptive average pool 2d", "F.adaptive_avg_pool2d(x, (3, 5))", x=randn(2, 2, 7, 4)).timed("n c h w"),
    Case("adaptive average pool 2d: to one", "F.adaptive_avg_pool2d(x, 1)", x=randn(2, 3, 3, 4)).timed("n c h w"),
    Case("masked mean pool", "m @ x / m.sum().clamp(min=1)", x=randn(6, 5), m=Frozen(bools(6).double())).timed(
        "rows cols", "rows"
    ),
    Case("average pool 2d", "F.avg_pool2d(x, (3, 2), 2, 1)", x=randn(2, 2, 5, 6)).timed("n c h w"),
    Case("average pool 2d: rounding up", "F.avg_pool2d(x, 3, 2, 1, ceil_mode=True)", x=randn(1, 2, 6, 5)),
    Case("average pool 2d: without padding", "F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)", x=randn(1, 2, 6, 5)),
]
