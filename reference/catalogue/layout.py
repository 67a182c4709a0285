"""Padding, cropping and rearranging."""

from .case import Case, Frozen, randn

CASES = [
    Case("pad 1d", "F.pad(x, (3, 1))", x=randn(2, 2, 5)).timed("n c t"),
    Case("pad 1d: reflect", "F.pad(x, (3, 1), 'reflect')", x=randn(2, 2, 5)).timed("n c t"),
    Case("pad 1d: replicate", "F.pad(x, (3, 1), 'replicate')", x=randn(2, 2, 5)),
    Case("pad 1d: circular", "F.pad(x, (3, 1), 'circular')", x=randn(2, 2, 5)),
    Case("pad 2d", "F.pad(x, (1, 3, 2, 0))", x=randn(1, 2, 3, 4)).timed("n c h w"),
    Case("pad 2d: reflect", "F.pad(x, (1, 3, 2, 1), 'reflect')", x=randn(1, 2, 3, 4)).timed("n c h w"),
    Case("pad 2d: replicate", "F.pad(x, (1, 3, 2, 1), 'replicate')", x=randn(1, 2, 3, 4)).timed("n c h w"),
    Case("pad 2d: circular", "F.pad(x, (1, 3, 2, 1), 'circular')", x=randn(1, 2, 3, 4)).timed("n c h w"),
    Case("pad 2d: a value, and cropping", "F.pad(x, (2, -1, -1, 1), value=2.5)", x=randn(1, 2, 3, 4)),
    Case("crop 2d", "x[:, :, 1:bottom, 2:right]", x=randn(1, 2, 4, 5), bottom=3, right=5).timed(
        "n c h w", "h-1", "w-1"
    ),
    Case(
        "neighbourhood unfold",
        "windows = F.unfold(F.pad(x, (1, 1, 0, 1), 'reflect'), (2, 3), stride=2)\n"
        "windows.view(*x.shape[:2], 6, -1, (x.shape[3] + 1) // 2)",
        x=randn(1, 2, 4, 5),
    ).timed("n c h w"),
    Case(
        "window partition and reverse",
        "n, c, h, w = x.shape\nx.view(n, c, h // k, k, w // k, k).permute(0, 2, 4, 1, 3, 5).reshape(-1, c, k, k)",
        x=randn(1, 2, 4, 6),
        k=2,
    ).timed("n c h//tile*tile w//tile*tile", "tile"),
    Case(
        "window partition and reverse: reverse",
        "x.view(1, 2, 3, 2, 2, 2).permute(0, 3, 1, 4, 2, 5).reshape(1, 2, 4, 6)",
        x=randn(6, 2, 2, 2),
    ),
    Case("NCHW to tokens and back", "x.permute(0, 2, 3, 1).reshape(-1, x.shape[1])", x=randn(2, 3, 2, 4)).timed(
        "n c h w"
    ),
    Case("NCHW to tokens and back: back", "x.view(2, 2, 4, 3).permute(0, 3, 1, 2)", x=randn(16, 3)),
    Case("2x2 space to depth", "F.pixel_unshuffle(x, 2)", x=randn(1, 2, 4, 6)).timed("n c h w"),
    Case(
        "2x2 space to depth: channels innermost",
        "x.view(1, 2, 2, 2, 3, 2).permute(0, 3, 5, 1, 2, 4).reshape(1, 8, 2, 3)",
        x=randn(1, 2, 4, 6),
    ),
    Case("repeat and pixel shuffle", "F.pixel_shuffle(x.repeat_interleave(2, 1), 2)", x=randn(2, 4, 2, 3)).timed(
        "n c h w"
    ),
    Case(
        "unpatchify",
        "t.view(h, w, 2, 2, -1).permute(4, 0, 2, 1, 3).reshape(-1, 2 * h, 2 * w)[:-1]",
        t=randn(6, 12),
        h=2,
        w=3,
    ).timed("h*w 4*c", "h", "w"),
    Case(
        "unpatchify: channel major", "t.view(2, 3, 3, 2, 2).permute(2, 0, 3, 1, 4).reshape(3, 4, 6)[:2]", t=randn(6, 12)
    ),
    Case("flat concat and split", "torch.cat([a.flatten(), b.flatten()])", a=randn(2, 3), b=randn(2, 2, 2)).timed(
        "rows cols", "i j k"
    ),
    Case("flat concat and split: split", "x.split([6, 8])", x=randn(14)),
    Case("column concat", "torch.cat([a, b, c], 1)", a=randn(3, 2), b=randn(3, 1), c=randn(3, 4)).timed(
        "rows cols//3", "rows 1", "rows cols"
    ),
    Case("channel concat", "torch.cat([a, b], 1)", a=randn(2, 1, 2, 3), b=randn(2, 2, 2, 3)).timed("n c h w"),
    Case(
        "copy between views",
        "dst[:, 1 : 1 + n] = src[:, 2 : 2 + n]; dst",
        dst=Frozen(randn(3, 5)),
        src=randn(3, 4),
        n=2,
    ).timed("rows cols", "rows cols", "cols-2"),
]
