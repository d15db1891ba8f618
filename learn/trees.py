"""Boosted trees on a start's own collective state: the GAT's input without the graph."""

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingRegressor

from .fitting import Ints, Loss, hold_out
from .presets import TreeSettings


def train(
    x: NDArray[np.float32], mean_time: NDArray[np.float64], families: Ints, settings: TreeSettings, seed: int
) -> tuple[HistGradientBoostingRegressor, list[Loss]]:
    """Trees that predict log(1 + mean time), and the losses after each tree."""
    shown, held = hold_out(families, settings.validation_share, seed)
    y = np.log1p(mean_time)
    trees = HistGradientBoostingRegressor(
        learning_rate=settings.learning_rate,
        max_iter=settings.epochs,
        max_leaf_nodes=settings.leaves,
        min_samples_leaf=settings.least_in_leaf,
        early_stopping=True,
        n_iter_no_change=settings.patience,
        random_state=seed,
    ).fit(x[shown], y[shown], X_val=x[held], y_val=y[held])
    scores = zip(trees.train_score_[1:], trees.validation_score_[1:], strict=True)
    return trees, [Loss(-float(train), -float(validation)) for train, validation in scores]


def predict_slow(
    trees: HistGradientBoostingRegressor, x: NDArray[np.float32], threshold: float
) -> NDArray[np.bool_]:
    return trees.predict(x) > np.log1p(threshold)
