"""The study's sizes."""

from dataclasses import dataclass

FOLDS = 10
BUDGETS = (0, 1, 10)
ALPHAS = (0.5, 0.0001, 0.0)
CLOSE_LOOK = "civil_violence"  # the one model on which the paper's networks compete
_MODELS = (
    "fire",
    "schelling",
    "turbulence",
    "eum",
    "aids",
    "flocking",
    CLOSE_LOOK,
    "sine",
    "arm",
    "hub_swarm",
)


@dataclass(frozen=True)
class Plan:
    name: str
    points: int  # of each sweep. The last tenth is kept for targets
    targets: int
    judging_runs: int  # fresh runs of each answer, for a noisy model
    epochs: int
    sizes: tuple[int, ...]  # of the curve over dataset size
    cloud: int
    models: tuple[str, ...] = _MODELS

    @property
    def training_rows(self) -> int:
        return self.points - self.points // FOLDS


FULL = Plan("demonstration", 10_000, 400, 3, 1_000, (100, 300, 1_000, 3_000, 9_000), 500)
QUICK = Plan("demonstration-quick", 1_000, 30, 1, 100, (100, 300, 900), 100)
