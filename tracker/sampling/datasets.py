"""A dataset: the labelled starts of a blend, for one split."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from tracker import limits
from tracker.cases import Cases, Stream
from tracker.running.session import StateSession
from tracker.sampling.blends import Blend, parse_blend
from tracker.sampling.conditions import COPIES, SPLITS, check_conditions, draw, informed_mix
from tracker.sampling.worlds import Worlds
from tracker.sim.contract import Ints
from tracker.sim.inputs import TrackerError
from tracker.store.labels import Labels


@dataclass(frozen=True)
class Request:
    """A dataset that is within the limits."""

    blend: Blend
    split: str
    runs: int


@dataclass(frozen=True)
class Dataset:
    name: str
    cases: Cases
    families: Ints
    labels: Labels
    stream: Stream
    runs: int
    window: int
    worlds: Worlds | None = None  # None when all its starts are in one
    dropped: int = 0  # starts left out for a failed run
    origin: Dataset | None = None  # further runs from the default start, whose states `value` learns from

    @property
    def digest(self) -> str:
        """Names exactly these runs and trajectories."""
        content = np.concatenate([[self.stream.id, self.runs, self.window], self.cases.ids])
        if self.origin:
            content = np.append(content, self.origin.runs)
        return blake2b(content.astype("<i8").tobytes(), digest_size=16).hexdigest()

    @property
    def total_runs(self) -> int:
        return len(self.cases.first_places()) * self.runs + (self.origin.runs if self.origin else 0)

    @property
    def total_steps(self) -> int:
        own = int(self.labels.steps[self.cases.first_places()].sum())
        return own + (self.origin.total_steps if self.origin else 0)


def request(session: StateSession, blend: Blend, split: str, runs: int | None = None) -> Request:
    check_conditions(session.model, blend.counts)
    if runs is None:
        runs = 1 if blend.budget else SPLITS[split].runs
    width = len(session.model.default_start(session.world.parameters))
    most_copies = 0 if blend.exact else COPIES * blend.counts.get("informed_random", 0)
    try:
        limits.check_size(max(sum(blend.counts.values()) + most_copies, 1), runs, width)
    except TrackerError as error:
        note = f" Each informed_random start counts as {1 + COPIES}, with its copies." if most_copies else ""
        raise TrackerError(f"{error}{note}") from None
    return Request(blend, split, int(runs))


def held_out_requests(session: StateSession, split: str, starts: int | None) -> list[Request]:
    """A set for each of the model's conditions."""
    if starts is not None:
        limits.whole_number("test_starts", starts, 1, limits.MAX_STARTS)
    return [request(session, parse_blend(each, split, starts), split) for each in session.model.conditions]


def build_dataset(session: StateSession, wanted: Request) -> Dataset:
    """Draw the starts of a blend with fixed counts, and simulate whatever is missing."""
    blend, split = wanted.blend, wanted.split
    parts = [
        informed_mix(session, split, count)
        if condition == "informed_random" and blend.exact
        else draw(session, condition, split, count)
        for condition, count in blend.counts.items()
    ]
    cases, families = Cases.join([part.cases for part in parts]), np.hstack([part.families for part in parts])
    return label_dataset(session, wanted, cases, families, listed=True)


def label_dataset(
    session: StateSession, wanted: Request, cases: Cases, families: Ints, listed: bool
) -> Dataset:
    """`listed` puts its labels in the view. A start with a failed run has no label, and is left out."""
    blend, split, runs = wanted.blend, wanted.split, wanted.runs
    summarise = session.label if listed else session.measure
    labels = summarise(cases, split, runs, session.window, f"{blend.name} ({split})")
    if dropped := int((~labels.known).sum()):
        cases, families, labels = cases[labels.known], families[labels.known], labels.require_any(blend.name)
    stream = Stream(session.seed, split)
    return Dataset(blend.name, cases, families, labels, stream, runs, session.window, blend.worlds, dropped)
