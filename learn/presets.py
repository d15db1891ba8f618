"""Settings for each learner."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class GraphSettings:
    hidden_channels: int  # for each head
    learning_rate: float
    weight_decay: float
    batch_size: int
    epochs: int
    show_each_run: bool  # whether an epoch shows a start once for each of its runs, or just once
    patience: int  # epochs without gain before stopping; 0 never stops early
    label_softness: float  # 0 is plain fast or slow
    weight_averaging: float  # decay of a moving average of the weights; 0 keeps the latest
    standardise: bool
    votes: int  # sub-graphs drawn for a prediction
    heads: int = 4
    neighbours: int = 4
    validation_share: float = 0.1


@dataclass(frozen=True)
class TreeSettings:
    epochs: int = 500  # trees
    learning_rate: float = 0.05
    leaves: int = 63
    least_in_leaf: int = 10
    patience: int = 30
    validation_share: float = 0.1


@dataclass(frozen=True)
class ValueSettings:
    hidden_channels: int = 96
    layers: int = 3
    learning_rate: float = 0.006
    batch_size: int = 2048  # at most
    epochs: int | None = None  # None: 14, or fewer for millions of states
    trust: float = 0.3  # λ: the weight of what a run did, against the network's estimate further on
    success_weight: float = 0.1
    validation_share: float = 0.03


Settings = GraphSettings | TreeSettings | ValueSettings

GRAPH_PRESETS = {
    "default": GraphSettings(
        hidden_channels=16,
        learning_rate=2e-2,
        weight_decay=0.05,
        batch_size=64,
        epochs=40,
        show_each_run=False,
        patience=6,
        label_softness=0.35,
        weight_averaging=0.99,
        standardise=True,
        votes=4,
    ),
    "paper": GraphSettings(
        hidden_channels=128,
        learning_rate=1e-4,
        weight_decay=5e-4,
        batch_size=32,
        epochs=5,
        show_each_run=True,
        patience=0,
        label_softness=0,
        weight_averaging=0,
        standardise=False,
        votes=1,
    ),
}

# By architecture. The defaults were chosen on the validation split.
PRESETS: dict[str, Mapping[str, Settings]] = {
    "gat": GRAPH_PRESETS,
    "trees": {"default": TreeSettings()},
    "value": {"default": ValueSettings()},
}
