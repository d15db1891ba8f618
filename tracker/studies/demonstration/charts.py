"""The report's pictures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tracker.learn.inverse.method import Floats
from tracker.learn.inverse.scores import median
from tracker.showing.palette import COLOURS, FAST_COLOUR, SLOW_COLOUR
from tracker.studies.demonstration.close_look import Cloud
from tracker.studies.demonstration.contest import Contest
from tracker.studies.demonstration.folds import Errors
from tracker.studies.demonstration.plan import BUDGETS

TITLES = {
    "default": "Our default",
    "nearest": "Nearest row",
    "amf+": "AMF+",
    "rm_fm": "RM+FM",
    "variational": "Variational",
    "fm": "FM",
    "rm": "RM",
    "random": "Random",
}
_LEAST = 1e-9  # stands in for 0 on a log scale
_FLOOR: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1, "label": "noise floor"}


def differences(contests: Mapping[str, Contest]) -> Figure:
    rows = -(-len(contests) // 3)
    figure = Figure(figsize=(10, 2.6 * rows + 0.6), layout="constrained")
    panels = figure.subplots(rows, 3, sharey=True, squeeze=False).ravel()
    for panel, (model, contest) in zip(panels, contests.items(), strict=False):
        for shift, budget, colour, marker in zip(
            (-0.25, 0, 0.25), BUDGETS, COLOURS[5:] + COLOURS, "os^", strict=False
        ):
            values, bars = _bars([contest.differences[method][budget] for method in TITLES])
            places, label = np.arange(len(TITLES)) + shift, f"{budget} run{'s' * (budget != 1)} a target"
            panel.errorbar(values, places, xerr=bars, fmt=marker, markersize=4, color=colour, label=label)
        if not contest.deterministic:
            panel.axvline(np.median(contest.floor), **_FLOOR)
        panel.set(title=model, xscale="log", yticks=range(len(TITLES)), yticklabels=TITLES.values())
        panel.set_ylim(len(TITLES) - 0.5, -0.5)
        panel.set_xlim(10 ** np.floor(np.log10(panel.get_xlim()[0])), 1.5)
        panel.grid(axis="x", color="0.9")
    for panel in panels[len(contests) :]:
        panel.set_axis_off()
    figure.supxlabel("Median Output Difference, with its 95% interval", fontsize="medium")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def by_size(sizes: Sequence[int], found: Mapping[str, list[Floats]], floor: Floats) -> Figure:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    panel = figure.subplots()
    for (method, each), colour, marker in zip(found.items(), COLOURS[5:6] + COLOURS[2:4], "os^", strict=True):
        panel.errorbar(sizes, *_bars(each), fmt=f"{marker}-", color=colour, capsize=3, label=TITLES[method])
    panel.axhline(np.median(floor), **_FLOOR)
    panel.set(xscale="log", xlabel="Training rows", ylabel="Median Output Difference", ylim=(0, None))
    panel.set_xticks(sizes, [f"{size:,}" for size in sizes])
    panel.minorticks_off()
    panel.legend(frameon=False)
    return figure


def losses(variational: Mapping[float, Errors]) -> Figure:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    panels = figure.subplots(1, len(variational), sharey=True)
    parts = {"kl": "KL divergence", "reconstruction": "reconstruction", "loss": "total"}
    for panel, (alpha, errors) in zip(panels, variational.items(), strict=True):
        for (part, label), colour, style in zip(parts.items(), COLOURS[2:], ("-", "-", ":"), strict=False):
            low, middle, high = np.quantile(errors.curves[part], [0.25, 0.5, 0.75], axis=0).clip(_LEAST)
            epochs = np.arange(len(middle)) + 1
            panel.plot(epochs, middle, style, color=colour, label=label)
            panel.fill_between(epochs, low, high, color=colour, alpha=0.2, linewidth=0)
        panel.set(title=f"α = {alpha:g}", xscale="log", yscale="log", xlabel="Epoch")
    panels[0].set_ylabel("Loss")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def cloud(found: Cloud, floor: Floats) -> Figure:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    figure.set_layout_engine("constrained", wspace=0.1)
    spaces = [
        ("Suggestions, and the true parameters", found.x, found.truth, found.parameters),
        ("FM's predictions, and the target", found.predicted, found.target, found.outputs),
    ]
    for place, (title, points, wanted, names) in enumerate(spaces, start=1):
        space: Any = figure.add_subplot(1, 3, place, projection="3d")
        space.scatter(*points.T, s=8, color=FAST_COLOUR, alpha=0.5, linewidths=0)
        space.scatter(*wanted, s=90, marker="*", color=SLOW_COLOUR)
        space.set_title(title, fontsize="medium")
        for ruler, name in zip((space.xaxis, space.yaxis, space.zaxis), names, strict=True):
            ruler.set_label_text(name, fontsize=8)
            ruler.labelpad = -1
        space.locator_params(nbins=4)
        space.tick_params(labelsize=7, pad=0)
        space.set_box_aspect(None, zoom=0.78)
    panel = figure.add_subplot(1, 3, 3)
    panel.hist(found.differences.ravel(), 30, color=FAST_COLOUR)
    panel.axvline(np.median(floor), **{**_FLOOR, "label": "noise floor, over all targets"})
    panel.set(xlabel="Output Difference of the suggestions", ylabel="Runs")
    panel.legend(frameon=False, fontsize=8, loc="lower center", bbox_to_anchor=(0.5, 1))
    return figure


def _bars(found: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Medians, and the lengths of their bars."""
    values, low, high = np.array([[*vars(median(each)).values()] for each in found]).T.clip(_LEAST)
    return values, np.maximum([values - low, high - values], 0)
