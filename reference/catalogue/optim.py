"""Optimisers. Each case takes several steps, so that what a method remembers counts."""

from .case import Case, Frozen, randn
from .fused_steps import adam, sgd  # noqa: F401 (the cases use them)

CASES = [
    Case(
        "SGD with momentum",
        "opt = torch.optim.SGD([p], 0.1, momentum=0.9)\nfor p.grad in grads: opt.step()\np",
        p=Frozen(randn(3, 5)),
        grads=Frozen(randn(3, 3, 5)),
    ).timed("rows*cols//2", "3 rows*cols//2", gaps=True, native="sgd(p, grads)"),
    Case(
        "SGD with momentum: stopped and reversed gradients",
        "opt = torch.optim.SGD([p.requires_grad_()], 0.1)\n"
        "reversed = p.clone(); reversed.register_hook(torch.neg)\n"
        "(reversed * p.detach()).sum().backward(); opt.step()\np.detach()",
        p=Frozen(randn(3, 5)),
    ),
    Case(
        "Adam",
        "opt = torch.optim.Adam([p], 0.1)\nfor p.grad in grads: opt.step()\np",
        p=Frozen(randn(3, 5)),
        grads=Frozen(randn(3, 3, 5)),
    ).timed("rows*cols//2", "3 rows*cols//2", gaps=True, native="adam(p, grads, [0.1] * 3)"),
    Case(
        "Adam: on a loss",
        "opt = torch.optim.Adam([p.requires_grad_()], 0.1)\n"
        "(p * x).sum().backward(); opt.step(); opt.zero_grad()\n"
        "p.exp().backward(x); opt.step()\np.detach()",
        p=Frozen(randn(3, 5)),
        x=Frozen(randn(3, 5)),
    ),
]
