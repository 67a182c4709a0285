"""Creation, arithmetic, reductions, shapes, indexing and products."""

import torch

from .case import Case, Frozen, bools, distinct, ints, rand, randn, short

INF = float("inf")
EDGES = torch.tensor([-INF, -1, 0, 1, INF, float("nan")])
TRUTHS = torch.tensor([False, True])
DIVISORS = torch.tensor([-4, -1, 2, 3, 7])

CASES = [
    Case("creation", "torch.full((rows, cols), 1.5).float()", rows=2, cols=3).timed("rows", "cols"),
    Case("creation: zeros", "torch.zeros(rows, cols).float()", rows=2, cols=3).timed("rows", "cols"),
    Case("creation: ones", "torch.ones(2, 3).half()"),
    Case("creation: arange", "torch.arange(start, -3, -2)", start=7).timed("rows*cols"),
    Case("creation: linspace", "torch.linspace(-1, 2.5, steps).float()", steps=8).timed("rows*cols"),
    Case("creation: linspace of one", "torch.linspace(3, 9, 1).float()"),
    Case("creation: eye", "torch.eye(rows, cols).float()", rows=3, cols=4).timed("rows", "cols"),
    Case("creation: tril", "torch.tril(x, -1)", x=randn(3, 4, 5)).timed("i j k"),
    Case("creation: triu", "torch.triu(x, 2)", x=randn(3, 4, 5)),
    Case("creation: one_hot", "F.one_hot(index, classes)", index=ints(0, 5, 2, 3), classes=5).timed(
        "rows in 0 cols", "cols"
    ),
    Case("arithmetic and logic", "torch.sub(a, b)", a=randn(3, 1, 5), b=randn(4, 5)).timed("i 1 k", "j k"),
    Case("arithmetic and logic: div", "torch.div(a, b)", a=randn(3, 1, 5), b=rand(4, 5, lo=0.5, hi=2)).timed(
        "i 1 k", "j k"
    ),
    Case("arithmetic and logic: neg", "torch.neg(x)", x=randn(3, 7)),
    Case("arithmetic and logic: abs", "torch.abs(x)", x=randn(3, 7)).timed("rows cols"),
    Case("arithmetic and logic: sign", "torch.sign(x)", x=randn(3, 7)),
    Case("arithmetic and logic: expm1", "torch.expm1(x)", x=randn(3, 7)).timed("rows cols"),
    Case("arithmetic and logic: erf", "torch.erf(x)", x=randn(3, 7)).timed("rows cols"),
    Case("arithmetic and logic: floor", "torch.floor(x)", x=randn(3, 7, std=2)).timed("rows cols"),
    Case("arithmetic and logic: ceil", "torch.ceil(x)", x=randn(3, 7, std=2)),
    Case("arithmetic and logic: trunc", "torch.trunc(x)", x=randn(3, 7, std=2)),
    Case("arithmetic and logic: sqrt", "torch.sqrt(x)", x=rand(3, 7, lo=0.1, hi=4)).timed("rows cols"),
    Case("arithmetic and logic: log1p", "torch.log1p(x)", x=rand(3, 7, lo=0.1, hi=4)).timed("rows cols"),
    Case("arithmetic and logic: pow", "torch.pow(a, b)", a=rand(3, 5, lo=0.5, hi=2), b=randn(5)).timed(
        "rows cols", "cols"
    ),
    Case("arithmetic and logic: pow by a number", "x.pow(1.5)", x=rand(3, 7, lo=0.1, hi=4)).timed("rows cols"),
    Case("arithmetic and logic: root, square and cube", "x.pow(0.5), x.pow(2), x.pow(3)", x=rand(3, 7, lo=0.1, hi=4)),
    Case("arithmetic and logic: remainder", "torch.remainder(a, b)", a=distinct(3, 5), b=distinct(5)).timed(
        "rows cols", "cols in 0.5 2"
    ),
    Case("arithmetic and logic: atan2", "torch.atan2(a, b)", a=randn(3, 1, 5), b=randn(4, 5)).timed("i 1 k", "j k"),
    Case(
        "arithmetic and logic: minimum", "torch.minimum(a, b)", a=ints(-2, 3, 3, 5).double(), b=ints(-2, 3, 5).double()
    ),
    Case(
        "arithmetic and logic: maximum", "torch.maximum(a, b)", a=ints(-2, 3, 3, 5).double(), b=ints(-2, 3, 5).double()
    ).timed("rows cols", "cols"),
    Case("arithmetic and logic: softplus", "F.softplus(x)", x=torch.tensor([-100.0, -9, -1, 0, 0.5, 9, 100])).timed(
        "rows cols in -5 5"
    ),
    Case("arithmetic and logic: eq", "torch.eq(a, b)", a=EDGES[:, None], b=EDGES),
    Case("arithmetic and logic: ne", "torch.ne(a, b)", a=EDGES[:, None], b=EDGES),
    Case("arithmetic and logic: lt", "torch.lt(a, b)", a=EDGES[:, None], b=EDGES).timed("rows cols"),
    Case("arithmetic and logic: le", "torch.le(a, b)", a=EDGES[:, None], b=EDGES),
    Case("arithmetic and logic: gt", "torch.gt(a, b)", a=EDGES[:, None], b=EDGES),
    Case("arithmetic and logic: ge", "torch.ge(a, b)", a=EDGES[:, None], b=EDGES),
    Case("arithmetic and logic: logical_and", "torch.logical_and(a, b)", a=TRUTHS[:, None], b=TRUTHS).timed(
        "rows cols"
    ),
    Case("arithmetic and logic: logical_or", "torch.logical_or(a, b)", a=TRUTHS[:, None], b=TRUTHS),
    Case("arithmetic and logic: logical_xor", "torch.logical_xor(a, b)", a=TRUTHS[:, None], b=TRUTHS),
    Case("arithmetic and logic: logical_not", "torch.logical_not(x)", x=EDGES),
    Case("arithmetic and logic: isnan", "torch.isnan(x)", x=EDGES).timed("rows cols"),
    Case("arithmetic and logic: isfinite", "torch.isfinite(x)", x=EDGES),
    Case(
        "arithmetic and logic: where",
        "torch.where(cond, a, b)",
        cond=bools(4, 1, p=0.5),
        a=randn(3, 1, 5),
        b=randn(4, 5),
    ).timed("i j k"),
    Case("reductions", "torch.sum(x, (0, 2))", x=randn(3, 4, 5)).timed("i j k"),
    Case("reductions: mean with keepdim", "torch.mean(x, (0, -1), keepdim=True)", x=randn(3, 4, 5)).timed("i j k"),
    Case("reductions: prod", "torch.prod(x, 1)", x=randn(3, 4, 5)).timed("i j k in 0.8 1.2"),
    Case("reductions: amax", "torch.amax(x, (1, 2))", x=distinct(3, 4, 5)).timed("i j k"),
    Case("reductions: amin of ties", "torch.amin(x, 1)", x=ints(0, 3, 3, 7).double()),
    Case("reductions: var", "torch.var(x, (0, 2))", x=randn(3, 4, 5)).timed("i j k"),
    Case("reductions: var far from zero", "torch.var(x)", x=short(randn(40) * 4 + 200)),
    Case("reductions: std", "torch.std(x, 1, keepdim=True)", x=torch.cat([randn(2, 6), torch.ones(1, 6)])).timed(
        "i j k"
    ),
    Case("reductions: logsumexp", "torch.logsumexp(x, (0, 2))", x=randn(3, 4, 5, std=50)).timed("i j k in -5 5"),
    Case(
        "reductions: logsumexp of infinities",
        "torch.logsumexp(x, 1)",
        x=Frozen(torch.tensor([[-INF, -INF], [-INF, 1], [INF, 1]])),
    ),
    Case("reductions: logsumexp of nothing", "torch.logsumexp(x, 1)", x=Frozen(randn(2, 0))),
    Case("reductions: any", "torch.any(x, (0, 2))", x=bools(2, 9, 2, p=0.2)).timed("i j k"),
    Case("reductions: all", "torch.all(x, 1)", x=ints(-2, 3, 9, 3) / 4),
    Case("reductions: argmin", "torch.argmin(x, 1)", x=randn(3, 4, 5)).timed("i j k"),
    Case("reductions: argmin of everything", "torch.argmin(x)", x=randn(3, 4, 5)).timed("i j k"),
    Case("reductions: cumsum", "torch.cumsum(x, 1)", x=randn(3, 4, 5)).timed("i j k"),
    Case("reductions: log_softmax", "torch.log_softmax(x, 1)", x=randn(3, 4, 5)).timed("i j k"),
    Case("shapes", "x.reshape(-1, 6)", x=randn(3, 4, 5)).timed("rows 2 cols//2*3"),
    Case("shapes: permute", "x.permute(2, 0, 1)", x=randn(3, 4, 5)).timed("i j k"),
    Case("shapes: squeeze", "x.squeeze(1)", x=randn(3, 1, 1)),
    Case("shapes: unsqueeze", "x.unsqueeze(-2)", x=randn(3, 7)),
    Case("shapes: expand", "x.expand(2, -1, 4)", x=randn(3, 1)).timed("rows*cols//8 1"),
    Case("shapes: slice with a step", "x[:, 1:7:2]", x=randn(3, 7)),
    Case("shapes: flip", "x.flip(0, -1)", x=randn(3, 4, 5)).timed("i j k"),
    Case("shapes: roll", "x.roll(-9, 1)", x=randn(3, 7)).timed("rows cols"),
    Case("shapes: repeat", "x.repeat(2, 1, 3)", x=randn(3, 2)).timed("rows//2 cols//3"),
    Case("shapes: repeat with eight axes", "x.repeat(1, 2, 1, 1, 1, 1, 1, 2)", x=randn(2, 1, 1, 2, 1, 1, 1, 3)),
    Case("shapes: repeat_interleave", "x.repeat_interleave(2, 0)", x=randn(3, 7)).timed("rows cols"),
    Case("shapes: cat", "torch.cat([a, b], -1)", a=randn(3, 2), b=randn(3, 4)).timed("rows cols"),
    Case("shapes: stack", "torch.stack([a, b], -1)", a=randn(3, 2), b=randn(3, 2)).timed("rows cols"),
    Case("shapes: split", "x.split([2, 0, 5], 1)", x=randn(3, 7)),
    Case("indexing and order", "torch.gather(x, 1, index)", x=randn(3, 7), index=ints(0, 7, 3, 9)).timed(
        "rows cols", "rows cols in 0 cols"
    ),
    Case(
        "indexing and order: scatter",
        "torch.scatter(x, 1, index, src)",
        x=randn(3, 7),
        index=rand(3, 7).argsort()[:, :4],
        src=randn(3, 4),
    ).timed("rows cols", lambda n: torch.randperm(n.cols)[: n.cols // 2].repeat(n.rows, 1), "rows cols//2"),
    Case(
        "indexing and order: scatter_add",
        "torch.scatter_add(x, 0, index, src)",
        x=randn(3, 7),
        index=ints(0, 3, 5, 7),
        src=randn(5, 7),
    ).timed("rows cols", "rows cols in 0 rows", "rows cols"),
    Case(
        "indexing and order: masked_fill", "x.masked_fill(mask, -math.inf)", x=randn(3, 7), mask=bools(7, p=0.4)
    ).timed("rows cols", "cols"),
    Case("indexing and order: sort and argsort", "torch.sort(x, dim=1, stable=True)", x=distinct(3, 4, 5)).timed(
        "i j k"
    ),
    Case(
        "indexing and order: descending ties",
        "torch.sort(x, dim=0, descending=True, stable=True)",
        x=ints(0, 3, 7, 3).double(),
    ),
    Case("batched matmul and einsum", "torch.matmul(a, b)", a=randn(2, 1, 3, 4), b=randn(3, 4, 2)).timed(
        "n 1 q head", "heads head keys"
    ),
    Case("batched matmul and einsum: vector by matrices", "torch.matmul(a, b)", a=randn(4), b=randn(3, 4, 2)).timed(
        "d", "n d e"
    ),
    Case("batched matmul and einsum: matrices by vector", "torch.matmul(a, b)", a=randn(2, 3, 4), b=randn(4)).timed(
        "n e d", "d"
    ),
    Case(
        "batched matmul and einsum: einsum",
        "torch.einsum('bhqd,bhkd->bhqk', a, b)",
        a=randn(2, 2, 3, 4),
        b=randn(2, 2, 2, 4),
    ).timed("n heads q head", "n heads keys head"),
    Case(
        "batched matmul and einsum: einsum with an ellipsis",
        "torch.einsum('...ij,...jk->...ki', a, b)",
        a=randn(2, 1, 3, 4),
        b=randn(3, 4, 2),
    ),
    Case(
        "batched matmul and einsum: einsum with no result named",
        "torch.einsum('jk,Ij', a, b)",
        a=randn(3, 4),
        b=randn(2, 3),
    ),
    Case(
        "batched matmul and einsum: einsum of three",
        "torch.einsum('ij,jk,k->i', a, b, c)",
        a=randn(3, 4),
        b=randn(4, 5),
        c=randn(5),
    ).timed("m d", "d e", "e"),
    Case(
        "batched matmul and einsum: einsum outer product",
        "torch.einsum('bi,bj->jbi', a, b)",
        a=randn(2, 3),
        b=randn(2, 4),
    ).timed("i j", "i k"),
    Case(
        "batched matmul and einsum: einsum with lone and broadcast axes",
        "torch.einsum('ijl,jk->k', a, b)",
        a=randn(3, 1, 2),
        b=randn(4, 5),
    ),
    Case("batched matmul and einsum: einsum trace", "torch.einsum('ii', a)", a=randn(4, 4)),
    Case("batched matmul and einsum: einsum diagonal", "torch.einsum('ibi->bi', a)", a=randn(3, 2, 3)),
    Case("float64 and integers", "torch.remainder(a, b)", a=ints(-9, 10, 3, 5), b=DIVISORS).timed(
        "rows cols", "cols in 1 9"
    ),
    Case(
        "float64 and integers: i64 arithmetic",
        "a - b, a * b, -a, a.abs(), a.sign(), a.pow(3), torch.minimum(a, b), a < b",
        a=ints(-9, 10, 3, 5),
        b=DIVISORS,
    ).timed("rows//2 cols//2", "cols//2"),
    Case("float64 and integers: integers divide into f32", "(a / b).float()", a=ints(-9, 10, 3, 5), b=DIVISORS),
    Case(
        "float64 and integers: i32 reductions",
        "x.sum(1), x.prod(0), x.amax(1), x.argmin(0), x.cumsum(1), x.any(), x.all(0)",
        x=ints(-9, 10, 3, 5, dtype=torch.int32),
    ).timed("rows//2 cols//2"),
    Case(
        "float64 and integers: i32 shapes and bounds",
        "x.flip(1), x.roll(1, 0), x.tril(), x.clamp(min=-2), x.floor(), x.masked_fill(x < 0, 7), F.pad(x, (1, 0))",
        x=ints(-9, 10, 3, 5, dtype=torch.int32),
    ).timed("rows//2 cols//2"),
    Case("float64 and integers: f64 keeps what f32 loses", "(x + 1e9) - 1e9", x=randn(3, 7)),
]
