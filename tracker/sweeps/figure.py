"""A dataset's plot: each output against each input."""

from collections.abc import Sequence
from itertools import zip_longest
from textwrap import fill
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from tracker.axes import Axis
from tracker.showing.palette import FAST_COLOUR, SLOW_COLOUR
from tracker.sim.contract import Floats

MOST_RUNS = 5_000
_MOST_PANELS = 10  # each way
_MOST_TICKS = 12
_LABEL_LENGTH = 32


def dataset_figure(title: str, axes: Sequence[Axis], outputs: Sequence[str], runs: pa.Table) -> Figure:
    """`runs` has a column for each axis and each output, with null outputs for a failed run."""
    axes = [axis for axis in axes if axis.varies]
    if max(len(axes), len(outputs)) > _MOST_PANELS:
        title += f" (the first {_MOST_PANELS} inputs and outputs)"
    axes, outputs = axes[:_MOST_PANELS], outputs[:_MOST_PANELS]
    columns = max(len(axes), 1)
    # A dollar sign in a user's name is not the start of a formula.
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(max(3.1 * columns + 0.6, 5), 2.5 * len(outputs) + 0.7), layout="constrained")
        panels = figure.subplots(len(outputs), columns, sharex="col", sharey="row", squeeze=False)
        for column, axis in zip_longest(panels.T, axes):
            x = _place(column[-1], axis, runs)
            for panel, name in zip(column, outputs, strict=True):
                _scatter(panel, x, runs[name].to_numpy())
        for panel, name in zip(panels[:, 0], outputs, strict=True):
            panel.set_ylabel(fill(name, _LABEL_LENGTH, max_lines=3))
        if runs[outputs[0]].null_count:
            figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower right", frameon=False)
        figure.suptitle(fill(title, 30 + 25 * columns), fontsize=11)
    return figure


def _place(panel: Axes, axis: Axis | None, runs: pa.Table) -> Floats:
    """Label the axis, and give each run's place along it."""
    if axis is None:
        panel.set_xlabel("run")
        return np.arange(len(runs), dtype=float)
    panel.set_xlabel(fill(axis.name, _LABEL_LENGTH, max_lines=3))
    if axis.levels is None:
        if axis.log and axis.high >= 5 * axis.low:
            panel.set_xscale("log")
            panel.xaxis.set_major_formatter("{x:g}")
            panel.xaxis.set_minor_formatter("")
            panel.xaxis.set_major_locator(LogLocator(subs=[1] if axis.high > 100 * axis.low else [1, 2, 5]))
        return runs[axis.name].to_numpy()
    texts = [str(each) for each in runs[axis.name].to_pylist()]
    places = {text: place for place, text in enumerate(dict.fromkeys([*map(str, axis.levels), *texts]))}
    shown = list(places)[:: -(-len(places) // _MOST_TICKS)]
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, shown)) > 28 else {}
    panel.set_xticks([places[each] for each in shown], [each[:20] for each in shown], **slant)
    panel.set_xlim(-0.5, len(places) - 0.5)
    return np.array([places[each] for each in texts]) + np.random.default_rng(0).uniform(
        -0.2, 0.2, len(texts)
    )


def _scatter(panel: Axes, x: Floats, y: Floats) -> None:
    size, alpha = (np.interp(len(x), [100, MOST_RUNS], ends) for ends in ([7, 3], [0.7, 0.35]))
    panel.plot(x, y, ".", color=FAST_COLOUR, markersize=size, alpha=alpha, markeredgewidth=0)
    if len(failed := x[np.isnan(y)]):
        along = panel.get_xaxis_transform()
        panel.plot(
            failed, np.full(len(failed), 0.02), "|", color=SLOW_COLOUR, transform=along, label="failed run"
        )
