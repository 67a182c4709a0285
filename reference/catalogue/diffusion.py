"""Diffusion models, against diffusers."""

from typing import Any

import diffusers
import torch
from diffusers.models.embeddings import get_timestep_embedding  # noqa: F401 (the cases use it)
from diffusers.models.resnet import ResnetBlock2D
from torch import Tensor

from .case import Case, Frozen, ints, rand, randn

schedulers: Any = diffusers  # Its schedulers get their methods at run time.


def ddim(alpha: float, alpha_prev: float) -> Any:
    """Return a DDIMScheduler whose timesteps 1 and 0 have the given cumulative alphas."""
    scheduler = schedulers.DDIMScheduler(num_train_timesteps=2, clip_sample=False)
    scheduler.set_timesteps(2)
    scheduler.alphas_cumprod = torch.tensor([alpha_prev, alpha])
    return scheduler


def at_levels(scheduler: Any, *sigmas: float) -> Any:
    """Give a scheduler noise levels of our choice."""
    scheduler.set_timesteps(len(sigmas) - 1)
    scheduler.sigmas = torch.tensor(sigmas)
    return scheduler


def euler(x: Tensor, prediction: Tensor, sigma: float, sigma_prev: float) -> Any:
    """Take a step of FlowMatchEulerDiscreteScheduler."""
    scheduler = at_levels(schedulers.FlowMatchEulerDiscreteScheduler(), sigma, sigma_prev)
    return scheduler.step(prediction, scheduler.timesteps[0], x).prev_sample


def dpm(x: Tensor, eps: Tensor, x0_last: Tensor | None, *sigmas: float) -> tuple[Tensor, Tensor]:
    """Take a step of DPMSolverMultistepScheduler, whose samples are ours over √(1 + sigma²)."""
    scheduler = at_levels(schedulers.DPMSolverMultistepScheduler(), *sigmas)
    scheduler.set_begin_index(1)
    scheduler._step_index = 1
    sample = x / (1 + sigmas[1] ** 2) ** 0.5
    x0 = scheduler.convert_model_output(eps, sample=sample)
    if x0_last is None:
        y = scheduler.dpm_solver_first_order_update(x0, sample=sample)
    else:
        y = scheduler.multistep_dpm_solver_second_order_update([x0_last, x0], sample=sample)
    return y * (1 + sigmas[2] ** 2) ** 0.5, x0


def resnet_block(x: Tensor, t: Tensor | None, **weights: Tensor) -> Any:
    """Run ResnetBlock2D in two groups, with no time projection, and with ones and zeros for weights not given."""
    sizes = {"in_channels": x.shape[1], "out_channels": len(weights["conv1_weight"])}
    block: Any = ResnetBlock2D(**sizes, temb_channels=None, groups=2, skip_time_act=True)  # type: ignore[arg-type]
    if t is not None:
        block.time_emb_proj = torch.nn.Identity()
    given = {
        name: weights.get(name.replace(".", "_"), p * ("bias" not in name)) for name, p in block.named_parameters()
    }
    return torch.func.functional_call(block, given, (x, t))


BLOCK = (
    "y = F.conv2d(F.silu(F.group_norm(x, 2, g1, s1, 1e-6)), w1, b1, padding=1) + t[..., None, None]\n"
    "F.conv2d(F.silu(F.group_norm(y, 2, g2, s2, 1e-6)), w2, b2, padding=1) + F.conv2d(x, ws, bs)"
)

CASES = [
    Case("AdaLN modulate", "x * (1 + scale) + shift", x=randn(3, 7), scale=randn(7), shift=randn(7)).timed(
        "rows cols", "cols", native="torch.addcmul(shift, x, 1 + scale)"
    ),
    Case(
        "residual block",
        "resnet_block(x, t, norm1_weight=g1, norm1_bias=s1, conv1_weight=w1, conv1_bias=b1, norm2_weight=g2,\n"
        "    norm2_bias=s2, conv2_weight=w2, conv2_bias=b2, conv_shortcut_weight=ws, conv_shortcut_bias=bs)"
        "  # diffusers ResnetBlock2D",
        x=randn(2, 2, 3, 4),
        t=randn(2, 4),
        g1=randn(2),
        s1=randn(2),
        w1=randn(4, 2, 3, 3, std=0.3),
        b1=randn(4),
        g2=randn(4),
        s2=randn(4),
        w2=randn(4, 4, 3, 3, std=0.3),
        b2=randn(4),
        ws=randn(4, 2, 1, 1),
        bs=randn(4),
    ).timed(
        "1 c h w",
        "1 o",
        "c",
        "c",
        "o c 3 3 over 9*c",
        "o",
        "o",
        "o",
        "o o 3 3 over 9*o",
        "o",
        "o c 1 1 over c",
        "o",
        native=BLOCK,
    ),
    Case(
        "residual block: int8 weights, no time or shortcut",
        "w = q * scale[:, None, None, None]; resnet_block(x, None, conv1_weight=w, conv2_weight=w)",
        x=randn(1, 4, 3, 3),
        q=ints(-127, 128, 4, 4, 3, 3, dtype=torch.int8),
        scale=Frozen(2.0 ** -ints(7, 10, 4)),
    ),
    Case(
        "DDIM step", "ddim(0.6, 0.8).step(eps, 1, x).prev_sample  # DDIMScheduler", x=randn(2, 9), eps=randn(2, 9)
    ).timed(
        "rows cols",
        setup="a = math.sqrt(0.8 / 0.6); b = math.sqrt(0.2) - a * math.sqrt(0.4)",
        native="(x * a).add_(eps, alpha=b)",
    ),
    Case(
        "DDIM step: with room for noise",
        "ddim(0.6, 0.8).step(eps, 1, x, eta=1, variance_noise=torch.zeros(9)).prev_sample",
        x=randn(9),
        eps=randn(9),
    ),
    Case("Euler step", "euler(x, v, 0.75, 0.5)  # FlowMatchEulerDiscreteScheduler", x=randn(2, 9), v=randn(2, 9)).timed(
        "rows cols", native="x.add(v, alpha=-0.25)"
    ),
    Case(
        "DPM++ 2M step",
        "dpm(x, eps, x0Last, 5, 3, 2)  # DPMSolverMultistepScheduler",
        x=randn(2, 9),
        eps=randn(2, 9),
        x0Last=randn(2, 9),
    ).timed(
        "rows cols",
        setup="r = math.log(3 / 2) / math.log(5 / 3) / 2",
        native="x0 = x.add(eps, alpha=-3); x.lerp(x0.lerp(x0Last, -r), 1 / 3), x0",
    ),
    Case("DPM++ 2M step: the first", "dpm(x, eps, None, 5, 3, 2)", x=randn(9), eps=randn(9)),
    Case("DPM++ 2M step: the last", "dpm(x, eps, None, 5, 3, 0)", x=randn(9), eps=randn(9), x0Last=randn(9)),
    Case(
        "timestep embedding", "get_timestep_embedding(t, width, True, 0)", t=torch.tensor([0, 1, 17, 999]), width=12
    ).timed("batch in 0 1000", "d//2*2"),
    Case(
        "timestep embedding: odd, of fractions",
        "get_timestep_embedding(t, 7, True, 0, max_period=100).double()",
        t=rand(3, hi=4),
    ),
]
