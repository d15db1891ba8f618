"""The four sampling conditions. Each is a sequence, so asking for more starts keeps the earlier ones."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tracker.cases import Cases, Stream, World
from tracker.running.session import StateSession
from tracker.sim.contract import CONDITION_METHODS, Floats, Ints, StateModel
from tracker.sim.inputs import TrackerError
from tracker.store.runs import Gaps
from tracker.store.starts import Sequence, add_members, find_members

log = logging.getLogger("tracker")


@dataclass(frozen=True)
class Split:
    starts: int
    runs: int


SPLITS = {"train": Split(1000, 30), "test": Split(500, 60), "validation": Split(500, 60)}
COPIES = 5
_STARTS_A_RUN = 10
_SCREENING_RUNS = 30


@dataclass(frozen=True)
class Starts:
    cases: Cases
    families: Ints  # equal for an original and its copies, or for the starts taken from one run


def draw(session: StateSession, condition: str, split: str, count: int) -> Starts:
    """The first `count` starts of a condition, and any copies of them. A shard draws its share."""
    return CONDITIONS[condition](session, split, share(session, condition, count))


def share(session: StateSession, condition: str, count: int) -> Ints:
    """The session's positions among the first `count` starts. A family is never split."""
    size = _STARTS_A_RUN if condition == "trajectory" else 1
    return np.flatnonzero(session.shard.holds(np.arange(count) // size))


def check_conditions(model: StateModel, wanted: Iterable[str]) -> None:
    for condition in wanted:
        if condition not in model.conditions:
            raise TrackerError(
                f"{model.name} has no method `{CONDITION_METHODS[condition]}`, which {condition} needs. "
                f"Add one, or choose from: {', '.join(model.conditions)}."
            )


def fresh_conditions(model: StateModel) -> list[str]:
    """Those whose starts take no simulation to draw."""
    return [each for each in ("random", "near_extremes") if each in model.conditions]


def fresh_starts(session: StateSession, world: World, condition: str, split: str, positions: Ints) -> Floats:
    """Starts of a fresh condition, without asking the store."""
    seeds = Sequence(world, condition, split, session.seed).id ^ positions
    if condition == "random":
        return session.model.random_starts(world.parameters, seeds)
    return session.model.extreme_starts(world.parameters, positions, seeds)


def slow_threshold(session: StateSession) -> float:
    """The session's threshold. Without one, it becomes the median over the `random` training starts."""
    if session.slow_threshold is None:
        size = SPLITS["train"]
        if session.shard.count > 1:
            log.warning(
                f"Every shard needs the same {size.starts * size.runs:,} runs to find this world's slow "
                "threshold. Giving --slow-threshold saves them."
            )
        cases = _fresh("random", session, "train", np.arange(size.starts)).cases
        labels = session.measure(cases, "train", size.runs, session.window, "Finding the slow threshold")
        session.slow_threshold = float(np.median(labels.require_any("random").mean_time))
    return session.slow_threshold


def informed_mix(session: StateSession, split: str, count: int) -> Starts:
    """Exactly `count` starts of `informed_random`: half originals, half spread over their copies."""
    originals = (count + 1) // 2
    copies = _copy_positions(session, split, np.arange(originals))
    wanted = min(count - originals, len(copies))
    copies = copies[np.arange(wanted) * len(copies) // max(wanted, 1)]
    return _informed(session, split, np.arange(count - wanted), copies)


def _trajectory(session: StateSession, split: str, wanted: Ints) -> Starts:
    sequence = Sequence(session.world, "trajectory", split, session.seed, _STARTS_A_RUN)

    def take_states(positions: Ints) -> Floats:
        origin = session.default_case()
        stream = Stream(session.seed, f"{split}_origin")
        replicates, run = np.unique(positions // _STARTS_A_RUN, return_inverse=True)
        ours = session.shard.among(count := int(replicates[-1]) + 1)
        [lengths] = session.runner.steps_of(
            origin, stream, count, 0, "Running from the origin", Gaps(ours * 0, ours, np.ones_like(ours))
        )
        seeds = [np.random.SeedSequence([sequence.id, each]) for each in replicates.tolist()]
        bits = np.array([seed.generate_state(_STARTS_A_RUN, np.uint64) >> 1 for seed in seeds], np.int64)
        steps = bits % np.maximum(lengths[replicates, None], 1)
        states = np.full((*steps.shape, origin.starts.shape[1]), np.nan)
        kept = ~session.runner.has_failed(stream.run_ids(origin.ids, replicates))
        if kept.any():
            states[kept] = session.runner.states_at(
                session.model, origin, stream, replicates[kept], np.sort(steps[kept])
            )
        # Back in the order drawn, so that a run's first few starts are not its earliest.
        ranks = np.argsort(np.argsort(steps, kind="stable"))
        return states[run, ranks[run, positions % _STARTS_A_RUN]]

    return _members(session, sequence, wanted, take_states)


def _fresh(condition: str, session: StateSession, split: str, wanted: Ints) -> Starts:
    sequence = Sequence(session.world, condition, split, session.seed)
    make = partial(fresh_starts, session, session.world, condition, split)
    return _members(session, sequence, wanted, make)


def _informed_random(session: StateSession, split: str, wanted: Ints) -> Starts:
    return _informed(session, split, wanted, _copy_positions(session, split, wanted))


def _copy_positions(session: StateSession, split: str, originals: Ints) -> Ints:
    """Each original has a position, then five for its copies, which only a slow one fills."""
    slow_threshold(session)
    cases = _fresh("random", session, split, originals).cases
    labels = session.measure(cases, split, _SCREENING_RUNS, session.window, f"Screening random ({split})")
    return (originals[labels.slow, None] * (1 + COPIES) + np.arange(1, 1 + COPIES)).ravel()


def _informed(session: StateSession, split: str, wanted: Ints, copies: Ints) -> Starts:
    size = 1 + COPIES
    sequence = Sequence(session.world, "informed_random", split, session.seed, size, slow_threshold(session))
    originals = _fresh("random", session, split, wanted)

    def perturb(positions: Ints) -> Floats:
        parents, is_copy = originals.cases[np.searchsorted(wanted, positions // size)], positions % size > 0
        # Seeded by the original, so that a copy and its runs serve every threshold.
        seeds = Stream(session.seed, f"{split}_copy").run_ids(parents.ids, positions % size)
        parents.starts[is_copy] = session.model.perturbed_starts(
            session.world.parameters, parents.starts[is_copy], seeds[is_copy]
        )
        return parents.starts

    positions = np.union1d(wanted * size, copies)
    families = originals.families[np.searchsorted(wanted, positions // size)]
    return Starts(_members(session, sequence, positions, perturb).cases, families)


def _members(
    session: StateSession, sequence: Sequence, positions: Ints, make: Callable[[Ints], Floats]
) -> Starts:
    """The starts at these rising positions. `make` draws those not stored, with NaN where it cannot."""
    parts = []
    if session.store.exists():
        with session.store.reading() as transaction:
            parts = find_members(transaction, sequence, positions)
    missing = np.setdiff1d(positions, parts[0][0], assume_unique=True) if parts else positions
    if len(missing):
        starts = make(missing)
        if not (made := ~np.isnan(starts[:, 0])).all():
            missing, starts = missing[made], starts[made]
        parts.append((missing, Cases.of(session.world, starts)))
        if len(missing):
            with session.store.writing() as transaction:
                add_members(transaction, sequence, *parts[-1])
    order = np.argsort(positions := np.concatenate([found for found, _ in parts]))
    cases = Cases.join([cases for _, cases in parts])
    cases = cases if (np.diff(positions) > 0).all() else cases[order]  # a large copy is worth saving
    if not len(cases):
        raise TrackerError(f"The runs that {sequence.condition} takes its starts from failed. Ask for more.")
    return Starts(cases, sequence.id ^ positions[order] // sequence.family_size)


CONDITIONS: dict[str, Callable[[StateSession, str, Ints], Starts]] = {
    "trajectory": _trajectory,
    "random": partial(_fresh, "random"),
    "informed_random": _informed_random,
    "near_extremes": partial(_fresh, "near_extremes"),
}
