"""Pictures of results."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from sklearn.metrics import ConfusionMatrixDisplay

from tracker.learn.scores import SAMPLED, Scores


def confusion_figure(scores: Mapping[str, Scores]) -> Figure:
    """A row of matrices for each kind of label, and a column for each test set."""
    tests = list(scores[SAMPLED].f1)
    figure = Figure(figsize=(2.7 * len(tests), 3 * len(scores)))
    # Fixed margins, in inches. An automatic layout would draw the figure twice.
    x_inch, y_inch = 1 / figure.get_size_inches()
    figure.subplots_adjust(0.8 * x_inch, 0.55 * y_inch, 1 - 0.1 * x_inch, 1 - 0.55 * y_inch, 0.5, 0.6)
    for row, kind in zip(figure.subplots(len(scores), len(tests), squeeze=False), scores, strict=True):
        for axes, test in zip(row, tests, strict=True):
            draw_confusion(axes, scores[kind].confusion[test])
            axes.set(
                title=f"{test}\nF1 {scores[kind].f1[test]:.3f}",
                xlabel="Predicted",
                ylabel=f"{kind.capitalize()} label",
            )
    return figure


def draw_confusion(axes: Axes, counts: ArrayLike) -> None:
    matrix = ConfusionMatrixDisplay(np.array(counts, int), display_labels=["fast", "slow"])
    matrix.plot(ax=axes, cmap="Blues", colorbar=False, values_format="d")
