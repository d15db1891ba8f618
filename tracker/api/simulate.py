"""`tracker.simulate`"""

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Unpack

import numpy as np

from tracker import limits
from tracker.cases import Cases, Stream
from tracker.running.runner import Cost
from tracker.running.session import Options, Session
from tracker.running.shards import GivenShard
from tracker.sampling.start_files import read_starts
from tracker.showing.blocks import Result
from tracker.showing.summaries import simulation as summaries
from tracker.store.labels import add_labels, mean_outputs
from tracker.store.runs import Gaps
from tracker.tables.sheets import TableSource

if TYPE_CHECKING:
    import pandas as pd

_PURPOSE = "simulate"


@dataclass(frozen=True)
class StartResult:
    start: int | str  # its name in the file
    start_id: int  # in the SQL views
    first_run_id: int  # for `replay`
    world: str  # the parameters that differ from the defaults
    mean_time: float | None  # None, like the other means, if any of its runs failed
    sd_time: float | None  # None for a single run
    success_rate: float | None  # None for a model with no output named success
    timeouts: int
    outputs: dict[str, float | None]  # means


@dataclass(frozen=True)
class Simulation(Cost, Result):
    model: str
    runs_per_start: int
    results: list[StartResult]  # none for a shard that has only some of each start's runs
    workspace: str

    describe = summaries.simulate

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.json_normalize([asdict(result) for result in self.results])


def simulate(
    starts: TableSource | None = None, *, runs: int = 30, shard: GivenShard = None, **options: Unpack[Options]
) -> Simulation:
    """Run each start of a file or DataFrame, or the model's default start, `runs` times.

    `shard="2/8"` does the second of eight shares: of the starts, or of their runs if they are fewer.
    """
    with Session("simulate", shard=shard, **options) as session:
        named, results = read_starts(session, starts), dict[int, StartResult]()
        limits.check_size(len(named.names), runs, start_width=1)
        if session.shard.count > 1:
            session.store.create()
        for group in named.groups:
            cases = Cases.of(group.world, group.starts)
            if len(named.names) < session.shard.count:
                _share_runs(session, cases, int(runs))
                continue
            # Equal starts have the same runs, so they go to the same shard.
            _, first, kind = np.unique(cases.ids, return_index=True, return_inverse=True)
            if (ours := session.shard.holds(group.places[first][kind])).any():
                places = group.places[ours].tolist()
                found = _simulate_world(session, cases[ours], [named.names[at] for at in places], int(runs))
                results.update(zip(places, found, strict=True))
    return Simulation(
        **asdict(session.runner.cost()),
        model=session.model.name,
        runs_per_start=int(runs),
        results=[results[at] for at in sorted(results)],
        workspace=str(session.workspace.folder),
    )


def _share_runs(session: Session, cases: Cases, runs: int) -> None:
    stream, ours, count = Stream(session.seed, _PURPOSE), session.shard.among(runs), len(cases.first_places())
    share = Gaps(
        np.arange(count).repeat(len(ours)), np.tile(ours, count), np.ones(count * len(ours), np.int64)
    )
    session.runner.ensure(cases, stream, runs, 0, "Simulating", share)
    with session.store.writing() as transaction:
        # The view shows them once the shards are merged.
        add_labels(transaction, cases.ids, stream, runs, session.slow_threshold)


def _simulate_world(session: Session, cases: Cases, starts: list[int | str], runs: int) -> list[StartResult]:
    labels = session.label(cases, _PURPOSE, runs, 0, "Simulating")
    names, world = session.model.outputs, str(cases.worlds[0])
    with session.store.reading() as transaction:
        outputs = mean_outputs(transaction, cases.ids, Stream(session.seed, _PURPOSE), runs, len(names))
    run_ids = Stream(session.seed, _PURPOSE).run_ids(cases.ids, np.zeros_like(cases.ids))
    return [
        StartResult(
            start=name,
            start_id=int(cases.ids[place]),
            first_run_id=int(run_ids[place]),
            world=world,
            mean_time=_figure(labels.mean_time[place]),
            sd_time=_figure(labels.sd_time[place]),
            success_rate=_figure(labels.success_rate[place]),
            timeouts=int(labels.timeouts[place]),
            outputs=dict(zip(names, map(_figure, outputs[place]), strict=True)),
        )
        for place, name in enumerate(starts)
    ]


def _figure(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
