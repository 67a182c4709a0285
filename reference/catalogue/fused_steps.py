"""The optimisers' steps that the wide benchmark times.

They are apart from the cases because no family may import another, whose operands would be drawn from its own stream.
"""

import torch
from torch import Tensor


def sgd(p: Tensor, grads: Tensor) -> Tensor:
    """Take steps with the fused kernel alone, without the cost of building an optimiser."""
    momentum = [torch.empty_like(p)]
    for i, grad in enumerate(grads):
        settings = {"weight_decay": 0.0, "dampening": 0.0, "nesterov": False, "maximize": False}
        torch._fused_sgd_([p], [grad], momentum, momentum=0.9, lr=0.1, is_first_step=i == 0, **settings)
    return p


def adam(p: Tensor, grads: Tensor, rates: list[float], decay: float = 0, clip: bool = False) -> Tensor:
    """Do likewise for Adam, with decoupled weight decay and gradients clipped to a norm of 1."""
    mean, square, step = torch.zeros_like(p), torch.zeros_like(p), torch.zeros(())
    for grad, rate in zip(grads, rates, strict=True):
        if clip:
            grad.mul_((1 / (torch.linalg.vector_norm(grad) + 1e-6)).clamp_(max=1))
        settings = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}
        torch._fused_adamw_([p], [grad], [mean], [square], [], [step.add_(1)], lr=rate, weight_decay=decay, **settings)
    return p
