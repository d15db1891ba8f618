"""Moves parameters down the forward model's gradient until it predicts their goal."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from .method import Flags, Floats

Model = Callable[[Tensor], Tensor]

_LONGEST_STEP = 0.25
_CLOSE_ENOUGH = 1e-6  # the networks' own precision
_LEAST_GAIN = 1e-4
_CHUNK = 2_048


def descend(model: Model, x: Floats, goals: Floats, free: Flags, steps: int, tilts: Floats) -> Floats:
    """Levenberg and Marquardt's method, within 0 to 1. Outputs whose goal is NaN may be anything.

    Each point's model has the linear term `tilts` [points, outputs, parameters] added.
    """
    used = np.flatnonzero(~np.isnan(goals).all(axis=0))
    parts = zip(
        *(torch.tensor(each).split(_CHUNK) for each in (x, goals[:, used], tilts[:, used])), strict=True
    )
    mask = torch.from_numpy(free)
    return np.concatenate([_descend(lambda at: model(at)[:, used], mask, steps, *part) for part in parts])


def _descend(model: Model, free: Tensor, steps: int, x: Tensor, goals: Tensor, tilts: Tensor) -> Floats:
    moving, damping = torch.arange(len(x)), torch.full([len(x)], 1e-3, dtype=x.dtype)
    gaps, slopes = _linearise(model, x, goals, tilts)
    for _ in range(steps):
        here, gap, slope = x[moving], gaps[moving], slopes[moving]
        pull = (slope * gap[..., None]).sum(dim=1)
        blocked = ((here <= 0) & (pull < 0)) | ((here >= 1) & (pull > 0)) | ~free
        slope = slope.masked_fill(blocked[:, None], 0)
        normal = slope @ slope.mT
        ridge = damping[moving] * normal.diagonal(dim1=1, dim2=2).mean(dim=1) + 1e-14
        normal = normal + ridge[:, None, None] * torch.eye(gap.shape[1])
        step = (slope.mT @ torch.linalg.solve(normal, gap[..., None]))[..., 0]
        there = (here + step * (_LONGEST_STEP / step.norm(dim=1, keepdim=True)).clamp(max=1)).clamp(0, 1)

        new_gap, new_slope = _linearise(model, there, goals[moving], tilts[moving])
        before, after = gap.norm(dim=1), new_gap.norm(dim=1)
        better = after < before
        moved = moving[better]
        x[moved], gaps[moved], slopes[moved] = there[better], new_gap[better], new_slope[better]
        damping[moving] *= torch.where(better, 0.2, 20.0)
        stalled = (before - after).abs() <= _LEAST_GAIN * before
        if not len(moving := moving[(torch.minimum(before, after) > _CLOSE_ENOUGH) & ~stalled]):
            break
    return x.numpy()


def _linearise(model: Model, x: Tensor, goals: Tensor, tilts: Tensor) -> tuple[Tensor, Tensor]:
    """What is left to go [points, outputs], and the Jacobian [points, outputs, parameters]."""
    with torch.enable_grad():
        x = x.detach().requires_grad_()
        y = model(x)
        rows = [torch.autograd.grad(total, x, retain_graph=True)[0] for total in y.sum(dim=0)]
    gaps = goals - y.detach() - (tilts @ x.detach()[..., None])[..., 0]
    return gaps.nan_to_num(), (torch.stack(rows, dim=1) + tilts).masked_fill(goals.isnan()[..., None], 0)
