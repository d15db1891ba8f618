"""Plans runs, subtracts what is stored, simulates the rest in batches and commits them."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tracker.cases import Cases, Stream
from tracker.running.executors import Timed, Workforce
from tracker.running.writer import Writer
from tracker.showing.progress import progress_bar
from tracker.sim.contract import Batch, Floats, Ints, Results, StateModel, commonest
from tracker.sim.inputs import TrackerError
from tracker.store import runs as stored
from tracker.store.database import Store
from tracker.store.deliveries import take_in_leftovers
from tracker.store.starts import add_cases

_BATCH_STEPS_RECORDED = 1 << 23
_BATCH_RUNS = 1 << 16
_STEPS_IN_HAND = 1 << 27
_HOPELESS_RUNS = 40
_HOPELESS_CASES = 20
_REPLAY_NUMBERS = 1 << 21
_REPLAY_STATES = 1 << 14


@dataclass(frozen=True)
class Cost:
    """Distinct runs that a command needed."""

    runs_simulated: int
    runs_reused: int
    runs_replayed: int  # stored runs that were run again for states that had not been kept
    runs_failed: int  # among those simulated or reused
    commonest_failure: str | None

    @property
    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("runs_simulated", "runs_reused", "runs_replayed")}


@dataclass(frozen=True)
class OnFailure:
    timeout: float | None = None  # the model's, so that a run that passed a shorter one is tried again
    retry: bool = False
    refuse: bool = False


class Runner:
    """Workers compute, behind the standard `Executor` interface; this process alone writes."""

    def __init__(
        self, store: Store, workforce: Workforce, local: Executor, progress: bool, on_failure: OnFailure
    ) -> None:
        """Replays are `local`, as full states are large and are needed here."""
        self._store, self._workforce, self._local, self._progress = store, workforce, local, progress
        self._on_failure = on_failure
        self._needed: dict[int, int] = {}  # runs, by the id of replicate 0
        self._failures: dict[int, str] = {}  # messages, by run id
        self._simulated = self._replayed = self._left_to_others = 0
        self.model_works = False  # if known from other runs, these may all fail without stopping the command

    def cost(self) -> Cost:
        needed, failures = sum(self._needed.values()) - self._left_to_others, self._failures.values()
        cause = commonest(failures)[0] if failures else None
        return Cost(self._simulated, needed - self._simulated, self._replayed, len(failures), cause)

    def ensure(
        self,
        cases: Cases,
        stream: Stream,
        runs: int | Ints,
        window: int,
        description: str,
        share: stored.Gaps | None = None,
    ) -> None:
        """See that replicates 0 to `runs` − 1 are stored, with trajectories if given a window.

        A shard does only its `share` of them, in which a case's place is its place among the distinct ones.
        """
        places, model = cases.first_places(), cases.model
        counts = np.broadcast_to(runs, len(cases))[places]
        wanted = self._want(cases.ids[places], stream, counts)
        take_in_leftovers(self._store)
        with self._store.writing() as transaction:
            gaps = stored.find_gaps(transaction, wanted, stream, window, self._on_failure.timeout or math.inf)
            if share:
                gaps = gaps.within(share)
                self._left_to_others += int(counts.sum() - share.lengths.sum())
            if len(gaps.places):
                add_cases(transaction, cases)
            works = model.built_in or self.model_works or stored.any_finished(transaction, wanted, stream)

        if len(gaps.places):
            plan, writer = _Plan(places, gaps, works), Writer(self._store, stream, model, window)
            with _deferred_interruptions() as interruptions, writer:
                self._simulate(cases, stream, window, plan, writer, interruptions, description)
            writer.finish()
            self._simulated += writer.new
            self._replayed += writer.replayed
            works = plan.works
        if not model.built_in:
            self._count_failures(wanted, stream, works, description)

    def has_failed(self, run_ids: Ints) -> NDArray[np.bool_]:
        """For runs that have been asked for."""
        return np.isin(run_ids, list(self._failures))

    def _want(self, case_ids: Ints, stream: Stream, runs: Ints) -> pa.Table:
        keys = stream.run_ids(case_ids, np.zeros_like(case_ids)).tolist()
        asked_before = np.array([self._needed.get(key, 0) for key in keys])
        self._needed.update(zip(keys, np.maximum(runs, asked_before).tolist(), strict=True))
        # A command retries a run once, however often it asks for it.
        retry_from = asked_before if self._on_failure.retry else runs
        return pa.table(
            {"place": np.arange(len(keys)), "case_id": case_ids, "runs": runs, "retry_from": retry_from}
        )

    def _count_failures(self, wanted: pa.Table, stream: Stream, works: bool, description: str) -> None:
        with self._store.reading() as transaction:
            failures = stored.find_failures(transaction, wanted, stream)
        self._failures.update(failures)
        if failures and not works:
            raise TrackerError(
                f"{description}: stopped, as all {len(failures):,} runs so far have failed. "
                f"{commonest(failures.values())[0]}\nTo run them again, add --retry-failed."
            )
        if failures and self._on_failure.refuse:
            cause, count = commonest(failures.values())
            raise TrackerError(
                f"{description}: {len(failures):,} runs failed, {count:,} of them like this: {cause}\n"
                "Leaving out their starts, which may be the slow ones, would bias the labels. "
                "Raise --timeout, mend the model or use --retry-failed. "
                "To leave them out all the same, add --drop-failed."
            )

    def _simulate(
        self,
        cases: Cases,
        stream: Stream,
        window: int,
        plan: _Plan,
        writer: Writer,
        interruptions: list[int],
        description: str,
    ) -> None:
        pending: dict[Future[Timed], tuple[Ints, Ints]] = {}
        in_hand = _STEPS_IN_HAND // (window + 8)  # runs, whose results may all wait here for the writer
        size, largest = 1, min(_BATCH_RUNS, _BATCH_STEPS_RECORDED // (window + 1))
        workforce = self._workforce
        with progress_bar(description, plan.total, "runs", self._progress) as bar:
            while plan.left or pending:
                while plan.left and len(pending) < (slots := workforce.slots()):
                    places, replicates = plan.take(min(size, min(plan.left, in_hand) // slots + 1))
                    batch = cases.batch(stream, places, replicates)
                    future = workforce.submit(workforce.simulate, cases.model, batch, window)
                    pending[future] = cases.ids[places], replicates
                wait(pending, timeout=0.2, return_when=FIRST_COMPLETED)
                # Any that raised comes last, so that the others are kept.
                done = sorted(filter(Future.done, pending), key=lambda each: bool(each.exception()))
                for future in done:
                    (results, seconds), (case_ids, replicates) = future.result(), pending.pop(future)
                    writer.add(stored.stage(case_ids, replicates, results, window))
                    plan.note(case_ids, len(results.failures))
                    if not bar.n:
                        bar.unpause()  # the first batch may have waited for the compiler
                    bar.update(len(case_ids))
                    growth = min(8 if plan.works else 1, workforce.batch_seconds(cases.model) / seconds)
                    size = int(np.clip(len(case_ids) * growth, 1, largest))
                if interruptions:
                    return
                writer.commit_if_due()

    def steps_of(
        self,
        cases: Cases,
        stream: Stream,
        runs: int,
        window: int,
        description: str,
        share: stored.Gaps | None = None,
    ) -> Ints:
        """The lengths [cases, runs] of the cases' first runs, simulating any that are missing."""
        self.ensure(cases, stream, runs, window, description, share)
        with self._store.reading() as transaction:
            return stored.steps_of(transaction, cases.ids, stream, runs)

    def replay[Kept](
        self,
        model: StateModel,
        cases: Cases,
        stream: Stream,
        runs: tuple[Ints, Ints],
        frames: tuple[Ints, Ints],
        keep: Callable[[Batch, Ints, Results, Floats], Kept],
    ) -> list[Kept]:
        """Run stored runs again for their full states, and check that they end as they did.

        `runs` are rising places in `cases`, and replicates. `frames` are counts and steps, as
        `states_at` takes them. `keep` boils each batch's states down, as all may not fit in memory.
        """
        (places, replicates), (counts, steps) = runs, frames
        bounds = np.append(0, np.cumsum(counts))

        def again(part: Ints) -> tuple[pa.Table, Kept]:
            batch = cases.batch(stream, places[part], replicates[part])
            results, states = model.states_at(
                batch, counts[part], steps[bounds[part[0]] : bounds[part[-1] + 1]]
            )
            staged = stored.stage(cases.ids[places[part]], replicates[part], results)
            return staged, keep(batch, counts[part], results, states)

        # Not by the number of workers, since what `keep` makes of a batch may depend on its size.
        size = min(_REPLAY_NUMBERS // cases.starts.shape[1], _REPLAY_STATES, len(steps) // 16)
        parts = np.split(np.arange(len(counts)), np.flatnonzero(np.diff(bounds[:-1] // max(size, 1))) + 1)
        staged, kept = [], []
        with progress_bar("Replaying", len(counts), "runs", self._progress) as bar:
            for table, each in self._local.map(again, parts):
                staged.append(table)
                kept.append(each)
                bar.update(len(table))
        with self._store.reading() as transaction:
            stored.check_repeats(transaction, stream, pa.concat_tables(staged))
        self._replayed += len(counts)
        return kept

    def states_at(
        self, model: StateModel, case: Cases, stream: Stream, replicates: Ints, steps: Ints
    ) -> Floats:
        """Full states [runs, k, start width] at `steps` [runs, k] of one case's stored runs."""
        runs, counts = (np.zeros_like(replicates), replicates), np.full(len(steps), steps.shape[1])
        pieces = self.replay(model, case, stream, runs, (counts, steps.ravel()), lambda *batch: batch[-1])
        return np.concatenate(pieces).reshape(*steps.shape, -1)


class _Plan:
    """Hands out the missing runs in order, without ever listing them all."""

    def __init__(self, places: Ints, gaps: stored.Gaps, works: bool) -> None:
        self._places = places[gaps.places]
        self.works = works  # whether any run of these cases is known to have finished
        self._failed_runs, self._failed_cases = 0, set[int]()
        self._enough_cases = min(len(np.unique(gaps.places)), _HOPELESS_CASES)
        self._ends = np.cumsum(gaps.lengths)
        self._shifts = gaps.firsts + gaps.lengths - self._ends
        self.total, self._taken = int(self._ends[-1]), 0

    @property
    def left(self) -> int:
        """None are, once it is plain that the model always fails."""
        hopeless = self._failed_runs >= _HOPELESS_RUNS and len(self._failed_cases) >= self._enough_cases
        return 0 if hopeless and not self.works else self.total - self._taken

    def note(self, case_ids: Ints, failures: int) -> None:
        self.works = self.works or failures < len(case_ids)
        if not self.works:
            self._failed_runs += failures
            self._failed_cases.update(case_ids.tolist())

    def take(self, count: int) -> tuple[Ints, Ints]:
        """The places of their cases, and their replicates."""
        numbers = self._taken + np.arange(min(count, self.left))
        self._taken += len(numbers)
        gap = np.searchsorted(self._ends, numbers, side="right")
        return self._places[gap], numbers + self._shifts[gap]


@contextmanager
def _deferred_interruptions() -> Iterator[list[int]]:
    """Holds back Ctrl-C, and a job's order to end, until finished batches have been saved."""
    received: list[int] = []
    kinds = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {kind: signal.signal(kind, lambda kind, _: received.append(kind)) for kind in kinds}
    try:
        yield received
    finally:
        for kind, handler in previous.items():
            signal.signal(kind, handler)
    if received:
        signal.raise_signal(received[0])
        raise KeyboardInterrupt  # if its handler did not
