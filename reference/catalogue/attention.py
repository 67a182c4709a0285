"""Attention."""

import functools
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, pad
from torch.nn.functional import scaled_dot_product_attention as sdpa
from transformers import SamVisionConfig
from transformers.models.sam.modeling_sam import SamVisionLayer

from .case import Case, Frozen, ints, rand, randn


def split(x: Tensor, heads: int) -> Tensor:
    """Take [..., L, heads D] to [..., heads, L, D]."""
    return x.unflatten(-1, (heads, -1)).transpose(-2, -3)


def merge(x: Tensor) -> Tensor:
    """Undo split."""
    return x.transpose(-2, -3).flatten(-2)


def band(queries: int, keys: int, window: int) -> Tensor:
    """Return which keys a query sees, looking back, if the last query stands at the last key."""
    return torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries).triu(keys - queries - window + 1)


def multihead(x: Tensor, context: Tensor, mask: Tensor, bias: Tensor | None = None, **weights: Tensor) -> Any:
    """Run torch.nn.MultiheadAttention with two heads, and return its result and its map."""
    width, biased = context.shape[-1], "in_proj_bias" in weights
    layer = torch.nn.MultiheadAttention(x.shape[-1], 2, bias=biased, kdim=width, vdim=width, batch_first=True)
    named = {name.replace("out_proj_", "out_proj."): w for name, w in weights.items()}
    options = {"key_padding_mask": torch.zeros(mask.shape).masked_fill(~mask, -torch.inf), "attn_mask": bias}
    return torch.func.functional_call(layer, named, (x, context, context), options)


def sam(x: Tensor, window: int, *weights: Tensor) -> Any:
    """Run the attention of SAM's image encoder, with two heads, on x [H, W, width]."""
    config = SamVisionConfig(hidden_size=x.shape[-1], num_attention_heads=2, attn_implementation="sdpa")
    layer: Any = SamVisionLayer(config, window)
    names = ["qkv.weight", "qkv.bias", "proj.weight", "rel_pos_h", "rel_pos_w"]
    named = dict(zip(names, weights, strict=True)) | {"proj.bias": torch.zeros(x.shape[-1])}
    if not window:
        return torch.func.functional_call(layer.attn, named, x[None])[0][0]
    tiles, padded = layer.window_partition(x[None], window)
    tiles = torch.func.functional_call(layer.attn, named, tiles)[0]
    return layer.window_unpartition(tiles, window, padded, x.shape[:2])[0]


def attend(x: Tensor, heads: int, w: Tensor, b: Tensor, wo: Tensor, bo: Tensor, mask: Tensor) -> Tensor:
    """Project x, let it attend to itself, and project the result."""
    q, k, v = split(linear(x, w, b), 3 * heads).chunk(3, -3)
    return linear(merge(sdpa(q, k, v, mask)), wo, bo)


@functools.cache
def distances(side: int) -> Tensor:
    """Return the row of a table of relative positions for each pair of places on a side."""
    with torch.inference_mode(False):
        return torch.arange(side)[:, None] - torch.arange(side) + side - 1


def relative(x: Tensor, heads: int, w: Tensor, b: Tensor, wo: Tensor, rh: Tensor, rw: Tensor) -> Tensor:
    """Do what sam does to tiles x [N, H, W, width], without building its layer."""
    q, k, v = split(linear(x.flatten(1, 2), w, b), 3 * heads).chunk(3, 1)
    grid = q.unflatten(2, x.shape[1:3])
    rows = torch.einsum("bnhwc,hkc->bnhwk", grid, rh[distances(x.shape[1])])
    columns = torch.einsum("bnhwc,wkc->bnhwk", grid, rw[distances(x.shape[2])])
    bias = (rows[..., None] + columns[..., None, :]).flatten(-2).flatten(2, 3)
    return linear(merge(sdpa(q, k, v, bias)), wo).view(x.shape)


def windowed(x: Tensor, heads: int, k: int, *weights: Tensor) -> Tensor:
    """Run relative in windows of k by k."""
    h, w, width = x.shape
    tiles = pad(x, (0, 0, 0, -w % k, 0, -h % k)).reshape(-(-h // k), k, -1, k, width).transpose(1, 2)
    y = relative(tiles.flatten(0, 1), heads, *weights).view(tiles.shape).transpose(1, 2)
    return y.reshape(len(y) * k, -1, width)[:h, :w].contiguous()


def keep(*flags: int) -> Tensor:
    """Return a mask."""
    return torch.tensor(flags).bool()


def w(*shape: int) -> Tensor:
    """Return weights."""
    return randn(*shape, std=0.4)


def qkv(queries: int, keys: int, heads: int = 4) -> dict[str, Tensor]:
    """Return operands with two heads of keys."""
    return {"q": randn(heads, queries, 4), "k": randn(2, keys, 4), "v": randn(2, keys, 3)}


def cross() -> dict[str, Tensor]:
    """Return queries, a context of another width, and their projections."""
    return {"x": randn(3, 6), "context": randn(4, 5), "wq": w(6, 6), "wk": w(6, 5), "wv": w(6, 5), "wo": w(6, 6)}


def int8(*shape: int) -> dict[str, Any]:
    """Return quantised weights."""
    return {"levels": ints(-127, 128, *shape, dtype=torch.int8), "scale": Frozen(2.0 ** -ints(7, 10, *shape[:-1]))}


# Shapes to time with. PyTorch has a fused kernel only for four axes.
GROUPED = "1 heads q head", "1 heads//2 q head", "1 heads//2 q head"
CACHED = "1 heads 1 head", "1 heads//2 past head", "1 heads//2 past head"
SQUARE, QKV = "width width over width", "3*width width over width"
PROJECTIONS = QKV, "3*width", SQUARE

SOFTCAP = (
    "k, v = (c[:, :filled].repeat_interleave(2, 0) for c in (k, v))\n"
    "(1.5 * torch.tanh(q @ k.mT / 2 / 1.5)).masked_fill(~band(2, filled, window), -math.inf).softmax(-1) @ v"
)

CASES = [
    Case(
        "scaled dot-product attention",
        "merge(sdpa(split(q, heads), split(k, heads), split(v, heads), mask))",
        q=randn(3, 8),
        k=randn(5, 8),
        v=randn(5, 8),
        mask=keep(1, 0, 1, 1, 0)[None],
        heads=2,
    ).timed("1 q width", "1 keys width", "1 keys width", "1 keys", "heads", gaps=True),
    Case(
        "scaled dot-product attention: causal, with a query that sees no key",
        "sdpa(q, k, v, mask & band(4, 4, 4))",
        **qkv(4, 4, 2),
        mask=keep(0, 1, 0, 1),
    ),
    Case("grouped-query attention", "sdpa(q, k, v, is_causal=True, enable_gqa=True)", **qkv(4, 4)).timed(
        *GROUPED, gaps=True
    ),
    Case(
        "grouped-query attention: bidirectional, with a mask",
        "sdpa(q, k, v, mask[None], enable_gqa=True)",
        **qkv(2, 5),
        mask=keep(1, 1, 0, 1, 0),
    ),
    Case(
        "sliding-window causal attention",
        "sdpa(q, k, v, mask & band(4, 6, window), enable_gqa=True)",
        **qkv(4, 6),
        mask=keep(1, 1, 1, 0, 1, 1),
        window=3,
    ).timed(
        *GROUPED,
        "q",
        "q//4+1",
        gaps=True,
        setup="seen = mask & band(len(mask), len(mask), window)",
        native="sdpa(q, k, v, seen, enable_gqa=True)",
    ),
    Case(
        "packed variable-length attention",
        "parts = zip(q.split([3, 1, 2], 1), k.split([3, 1, 2], 1), v.split([3, 1, 2], 1))\n"
        "torch.cat([sdpa(*part, is_causal=True) for part in parts], 1)",
        **qkv(6, 6, 2),
        offsets=torch.tensor([0, 3, 4, 6], dtype=torch.int32),
    ).timed(
        *["1 heads 2*q head"] * 3,
        lambda n: torch.tensor([0, n.q // 2, n.q, 2 * n.q - 1 - n.q // 4, 2 * n.q]).unique().int(),
        gaps=True,
        setup="sizes = offsets.diff().tolist()",
        native="torch.cat([sdpa(*part, is_causal=True) for part in zip(*(x.split(sizes, 2) for x in (q, k, v)))], 2)",
    ),
    Case(
        "packed variable-length attention: keys of other lengths",
        "torch.cat([sdpa(*part) for part in zip(q.split([1, 3], 1), k.split([4, 2], 1), v.split([4, 2], 1))], 1)",
        **qkv(4, 6, 2),
        offsets=torch.tensor([0, 1, 4], dtype=torch.int32),
        keyOffsets=torch.tensor([0, 4, 6], dtype=torch.int32),
    ),
    Case("decode over a KV cache", SOFTCAP, **qkv(2, 7), filled=5, window=3).timed(
        *CACHED,
        "past-1",
        "past*3//4",
        gaps=True,
        native="k, v = k[:, :, filled - window : filled], v[:, :, filled - window : filled]\n"
        "scores = q.view(1, -1, 2, q.shape[-1]) @ k.mT * (q.shape[-1] ** -0.5 / 1.5)\n"
        "((1.5 * scores.tanh()).softmax(-1) @ v).view(q.shape)",
    ),
    Case(
        "decode over a fixed-size masked cache",
        "sdpa(q, k[:, :5], v[:, :5], enable_gqa=True)",
        **qkv(1, 7),
        mask=torch.arange(7) < 5,
    ).timed(
        *CACHED,
        lambda n: torch.arange(n.past) < n.past * 3 // 4,
        gaps=True,
        native="sdpa(q, k, v, mask[None], enable_gqa=True)",
    ),
    Case(
        "decode over a fixed-size masked cache: with a window",
        "sdpa(q, k[:, :5], v[:, :5], band(1, 5, 3), enable_gqa=True)",
        **qkv(1, 7),
        mask=torch.arange(7) < 5,
    ),
    Case("KV cache append", "cache[:, 3:5] = fresh; cache", cache=Frozen(randn(2, 7, 4)), fresh=randn(2, 2, 4)).timed(
        "heads past head", "heads 2 head", gaps=True
    ),
    Case(
        "multi-head self-attention with projections",
        "multihead(x, x, mask, in_proj_weight=w, in_proj_bias=b, out_proj_weight=wo, out_proj_bias=bo)[0]"
        "  # torch.nn.MultiheadAttention",
        x=randn(2, 3, 6),
        w=w(18, 6),
        b=w(18),
        wo=w(6, 6),
        bo=w(6),
        mask=keep(1, 1, 1, 1, 0, 1).view(2, 3),
        heads=2,
    ).timed(
        "1 q width", *PROJECTIONS, "width", "1 q", "heads", native="attend(x, heads, w, b, wo, bo, mask[:, None, None])"
    ),
    Case(
        "cross-attention with projections",
        "multihead(x, context, mask, q_proj_weight=wq, k_proj_weight=wk, v_proj_weight=wv, out_proj_weight=wo)[0]",
        **cross(),
        mask=keep(1, 0, 1, 1),
        heads=2,
    ).timed(
        "1 q width",
        "1 keys width",
        *[SQUARE] * 4,
        "keys",
        "heads",
        native="q, k, v = (split(F.linear(*each), heads) for each in ((x, wq), (context, wk), (context, wv)))\n"
        "F.linear(merge(sdpa(q, k, v, mask[None])), wo)",
    ),
    Case(
        "cross-attention returning its map",
        "multihead(x, context, mask, bias, q_proj_weight=wq, k_proj_weight=wk, v_proj_weight=wv, out_proj_weight=wo)",
        **cross(),
        bias=randn(3, 4),
        mask=keep(1, 0, 1, 1),
        heads=2,
    ).timed(
        "q width",
        "keys width",
        *[SQUARE] * 4,
        "q keys",
        "keys",
        "heads",
        native="q, k, v = (split(F.linear(*each), heads) for each in ((x, wq), (context, wk), (context, wv)))\n"
        "p = torch.baddbmm(bias.masked_fill(~mask, -math.inf), q, k.mT, alpha=q.shape[-1] ** -0.5).softmax(-1)\n"
        "F.linear(merge(p @ v), wo), p.mean(0)",
    ),
    Case(
        "cross-attention returning its map: grouped and causal, with a query that sees no key",
        "sdpa(q, k, torch.eye(3).expand(2, 3, 3), band(4, 3, 4), enable_gqa=True)",
        q=randn(4, 4, 5),
        k=randn(2, 3, 5),
    ),
    Case(
        "projected flash attention",
        "attend(x, heads, w, b, wo, bo, mask & band(4, 4, 4))",
        x=randn(4, 6),
        w=w(18, 6),
        b=w(18),
        wo=w(6, 6),
        bo=w(6),
        mask=keep(1, 1, 0, 1),
        heads=2,
    ).timed(
        "1 q width",
        *PROJECTIONS,
        "width",
        "q",
        "heads",
        setup="seen = mask & band(len(mask), len(mask), len(mask))",
        native="attend(x, heads, w, b, wo, bo, seen)",
    ),
    Case(
        "projected flash attention: int8 weights",
        "wq, wk, wv, wo = levels * scale[..., None]\n"
        "merge(sdpa(split(x @ wq.T, 2), split(context @ wk.T, 2), split(context @ wv.T, 2))) @ wo.T",
        x=randn(3, 6),
        context=randn(4, 6),
        **int8(4, 6, 6),
    ),
    Case(
        "project context to K and V",
        "F.linear(context, wk, bk), F.linear(context, wv, bv)",
        context=randn(4, 5),
        wk=w(6, 5),
        bk=w(6),
        wv=w(6, 5),
        bv=w(6),
    ).timed("m d", "width d", "width", "width d", "width"),
    Case(
        "project context to K and V: int8 weights",
        "F.linear(context, levels * scale[:, None], b).chunk(2, -1)",
        context=randn(4, 5),
        **int8(12, 5),
        b=w(12),
    ),
    Case(
        "attend to precomputed K and V",
        "q, k, v = (split(each, heads) for each in (F.linear(x, wq, bq), k, v))\n"
        "F.linear(merge(sdpa(q, k, v, mask[None])), wo, bo)",
        x=randn(3, 6),
        k=randn(4, 6),
        v=randn(4, 6),
        wq=w(6, 6),
        bq=w(6),
        wo=w(6, 6),
        bo=w(6),
        mask=keep(0, 1, 1, 1),
        heads=2,
    ).timed("1 q width", *["1 keys width"] * 2, *[SQUARE, "width"] * 2, "keys", "heads"),
    Case(
        "self-attention with additive bias",
        "F.linear(merge(sdpa(*split(F.linear(x, w), 3 * heads).chunk(3, -3), bias, scale=1)), wo)",
        x=randn(4, 6),
        w=w(18, 6),
        wo=w(6, 6),
        bias=randn(2, 4, 4),
        heads=2,
    ).timed("1 q width", "3*width width over 4*width", SQUARE, "1 heads q q", "heads"),
    Case(
        "decomposed relative-position attention",
        "sam(x, 0, w, b, wo, rh, rw)  # transformers' SamVisionSdpaAttention",
        x=randn(2, 3, 6),
        w=w(18, 6),
        b=w(18),
        wo=w(6, 6),
        rh=w(3, 3),
        rw=w(5, 3),
        heads=2,
    ).timed(
        "side side width",
        *PROJECTIONS,
        *["2*side-1 head over head"] * 2,
        "heads",
        native="relative(x[None], heads, w, b, wo, rh, rw)[0]",
    ),
    Case(
        "windowed decomposed relative-position attention",
        "sam(x, window, w, b, wo, rh, rw)  # in SamVisionLayer's windows",
        x=randn(3, 5, 6),
        w=w(18, 6),
        b=w(18),
        wo=w(6, 6),
        rh=w(3, 3),
        rw=w(3, 3),
        heads=2,
        window=2,
    ).timed(
        "side side width",
        *PROJECTIONS,
        *["2*tile-1 head over head"] * 2,
        "heads",
        "tile",
        native="windowed(x, heads, window, w, b, wo, rh, rw)",
    ),
    Case(
        "attention map moments",
        "places = torch.cartesian_prod(torch.arange(height * 1.0), torch.arange(len(a) / height))\n"
        "a.sum(0), a.T @ places / a.sum(0).clamp(min=1e-8)[:, None]",
        a=rand(12, 5),
        height=3,
    ).timed("h*w q", "h"),
    Case(
        "attention map moments: a key with no mass",
        "a.sum((0, 1)), torch.tensor([[1.0, 0.5], [0, 0]])",
        a=Frozen(torch.tensor([[[0.0, 0], [0, 0]], [[0.25, 0], [0.25, 0]]])),
    ),
    Case("causal mask row", "(torch.arange(keys) <= q).float()", q=torch.tensor(3), keys=7).timed(
        lambda n: torch.tensor(n.past // 2), "past"
    ),
    Case("slot mask", "(x.flatten()[1::3][:slots] > 0.5).float()", x=Frozen(rand(4, 5)), slots=4).timed(
        "rows cols", "rows*cols//3"
    ),
]
