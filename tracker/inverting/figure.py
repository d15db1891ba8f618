"""Candidates in parameter space."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Ruler
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tracker.inverting.answers import Answer
from tracker.inverting.examples import Examples
from tracker.inverting.space import Scale
from tracker.showing.palette import COLOURS, FAST_COLOUR, SLOW_COLOUR
from tracker.sim.contract import Floats

_MOST_RUNS = 5_000
_MOST_TARGETS = 500
_MOST_PARAMETERS = 30
_MOST_PANELS = 4
_MOST_TICKS = 8


def candidates_figure(examples: Examples, answers: Sequence[Answer]) -> Figure:
    """One target's candidates, numbered; or the best for each of several."""
    single, space = len(answers) == 1, examples.space
    candidates = answers[0].candidates if single else [each.candidates[0] for each in answers[:_MOST_TARGETS]]
    x = space.shares(
        space.encode({name: [each.parameters[name] for each in candidates] for name in space.scales})
    )
    if single:
        wanted = ", ".join(f"{name} = {value:.6g}" for name, value in answers[0].target.items())
        title = (
            f"Candidates for {wanted}"
            if answers[0].reachable
            else f"Closest to {wanted}, which seems out of reach"
        )
    else:
        title = f"The best candidate for each of {len(candidates):,} targets"
    # A dollar sign in a user's name is not the start of a formula.
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(max(7, 0.8 * min(x.shape[1], _MOST_PARAMETERS)), 4.8), layout="constrained")
        if x.shape[1] == 1:
            _along(figure, examples, answers, x[:, 0], [each.predicted for each in candidates])
        elif x.shape[1] == 2:
            _plane(figure, examples, answers, x)
        else:
            _parallel(figure.subplots(), list(space.scales.values()), x, single)
        figure.suptitle(fill(f"{examples.dataset.name}: {title}", 80, max_lines=3), fontsize=11)
    return figure


def _along(
    figure: Figure,
    examples: Examples,
    answers: Sequence[Answer],
    x: Floats,
    predicted: list[dict[str, float]],
) -> None:
    """One parameter: the outputs against it."""
    (runs, outcomes), outputs = _runs(examples), examples.dataset.outputs
    names = list(answers[0].target)[:_MOST_PANELS]
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for panel, name in zip(panels, names, strict=True):
        values = examples.scale.unscaled(outcomes)[:, outputs.index(name)]
        panel.scatter(
            runs[:, 0], values, _size(runs) / 2, FAST_COLOUR, alpha=0.4, linewidths=0, label="stored runs"
        )
        if len(answers) == 1:
            panel.axhline(answers[0].target[name], color="black", linestyle="--", linewidth=1, label="target")
        _mark(panel, x, np.array([each[name] for each in predicted]), len(answers) == 1)
        panel.set_ylabel(fill(name, 44 // len(names) + 8, max_lines=3))
    panels[0].legend(frameon=False)
    _label(panels[-1].xaxis, *examples.space.scales.values())


def _plane(figure: Figure, examples: Examples, answers: Sequence[Answer], x: Floats) -> None:
    """Two parameters: the stored runs, shaded by how near they came."""
    panel, (runs, outcomes) = figure.subplots(), _runs(examples)
    size = _size(runs)
    if len(answers) == 1:
        target = np.array([answers[0].target.get(name, np.nan) for name in examples.dataset.outputs])
        gaps = np.nan_to_num(outcomes - examples.scale.scaled(target))
        colours: dict[str, Any]
        if len(answers[0].target) == 1:  # the side matters: every run is equally far from a chance of a half
            shades, colours = gaps.sum(axis=1), {"cmap": "PRGn", "norm": CenteredNorm()}
        else:
            shades, colours = np.linalg.norm(gaps, axis=1), {"cmap": "Blues_r"}
        dots = panel.scatter(
            runs[:, 0], runs[:, 1], size, shades, linewidths=0.2, edgecolors="0.8", **colours
        )
        figure.colorbar(dots, label="A stored run's scaled difference from the target")
    else:
        panel.scatter(runs[:, 0], runs[:, 1], size, "0.85", linewidths=0)
    _mark(panel, x[:, 0], x[:, 1], len(answers) == 1)
    for ruler, scale in zip((panel.xaxis, panel.yaxis), examples.space.scales.values(), strict=True):
        _label(ruler, scale)


def _parallel(panel: Axes, scales: list[Scale], x: Floats, numbered: bool) -> None:
    """More parameters: a line for each candidate, across an upright axis for each parameter."""
    scales = scales[:_MOST_PARAMETERS]
    for place, scale in enumerate(scales):
        panel.plot([place, place], [0, 1], color="0.7", linewidth=1)
        for share, text in _ticks(scale, 2):
            panel.annotate(
                text, (place, share), (6, 0), textcoords="offset points", va="center", size=8, zorder=200
            )
    for rank, line in enumerate(x[:, : len(scales)]):
        if numbered:
            colour, width = COLOURS[rank % len(COLOURS)], 1.2 if rank else 2.8
            panel.plot(
                line, "o-", color=colour, linewidth=width, markersize=5, zorder=100 - rank, label=rank + 1
            )
        else:
            panel.plot(line, color=FAST_COLOUR, linewidth=1, alpha=max(0.1, len(x) ** -0.4))
    if numbered:
        panel.legend(
            title="candidate", frameon=False, loc="upper left", bbox_to_anchor=(1, 1), ncols=len(x) // 15 + 1
        )
    panel.set_xticks(range(len(scales)), [fill(each.axis.name, 14, max_lines=3) for each in scales])
    panel.set(yticks=[], xlim=(-0.3, len(scales) - 0.5))
    panel.spines[:].set_visible(False)


def _runs(examples: Examples) -> tuple[Floats, Floats]:
    rows = examples.rows.sample(_MOST_RUNS)
    return examples.space.shares(rows.x), rows.y


def _size(runs: Floats) -> float:
    return float(np.interp(len(runs), [100, _MOST_RUNS], [50, 14]))


def _mark(panel: Axes, x: Floats, y: Floats, numbered: bool) -> None:
    panel.scatter(
        x, y, 170 if numbered else 14, SLOW_COLOUR, edgecolors="white", zorder=3, label="candidates"
    )
    for rank, place in enumerate(zip(x, y, strict=True) if numbered else [], start=1):
        panel.annotate(
            str(rank), place, color="white", ha="center", va="center_baseline", size=9, weight="bold"
        )


def _label(ruler: Ruler, scale: Scale) -> None:
    ruler.set_ticks(*zip(*_ticks(scale, 6), strict=True))
    ruler.set_label_text(fill(scale.axis.name, 60, max_lines=2))


def _ticks(scale: Scale, count: int) -> list[tuple[float, str]]:
    axis, values = scale.axis, scale.axis.evenly(count)
    if count > 2 and not (axis.levels or axis.log):
        rounded = MaxNLocator(count, integer=axis.whole).tick_values(axis.low, axis.high)
        values = [float(each) for each in rounded if axis.low - 1e-12 <= each <= axis.high + 1e-12]
    values = values[:: -(-len(values) // _MOST_TICKS)]
    texts = [f"{each:.4g}" if isinstance(each, float) else str(each)[:20] for each in values]
    return list(zip(scale.shares(scale.encode(values)).tolist(), texts, strict=True))
