"""Training."""

import transformers  # noqa: F401 (the cases use it)

from .case import Case, Frozen, randn
from .fused_steps import adam  # noqa: F401

CASES = [
    Case("dropout", "x * (uniform(4, 9) >= 0.25) / 0.75  # F.dropout(x, 0.25)", x=randn(4, 9)).timed(
        "rows cols", native="F.dropout(x, 0.25)", random=True
    ),
    Case("dropout: of nothing, and of everything", "F.dropout(x, 0), F.dropout(x, 1)", x=randn(5)),
    Case(
        "AdamW, clipping, schedules",
        "opt = torch.optim.AdamW([p], 0.1, weight_decay=0.01)\n"
        "rate = transformers.get_cosine_schedule_with_warmup(opt, 1, 4)\n"
        "for p.grad in grads: torch.nn.utils.clip_grad_norm_([p], 1); opt.step(); rate.step()\np",
        p=Frozen(randn(3, 5)),
        grads=Frozen(randn(3, 3, 5)),
    ).timed("rows*cols//2", "3 rows*cols//2", gaps=True, native="adam(p, grads, [0, 0.1, 0.075], 0.01, clip=True)"),
]
