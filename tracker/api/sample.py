"""`tracker.sample`"""

from dataclasses import asdict, dataclass
from typing import Unpack

from tracker.running.runner import Cost
from tracker.running.session import Options, StateSession
from tracker.running.shards import GivenShard
from tracker.sampling.blends import parse_blend
from tracker.sampling.conditions import CONDITIONS, SPLITS, share
from tracker.sampling.datasets import build_dataset, request
from tracker.showing.blocks import Result
from tracker.showing.summaries import simulation as summaries
from tracker.sim.inputs import choose


@dataclass(frozen=True)
class SplitSummary:
    split: str
    starts: int
    starts_dropped: int  # for a failed run. The figures cover only the rest
    runs_per_start: int
    mean_time: float
    success_rate: float
    timeouts: int
    slow_share: float | None  # None when this world's threshold was not needed


@dataclass(frozen=True)
class Sample(Cost, Result):
    condition: str
    starts: int
    slow_threshold: float | None
    splits: list[SplitSummary]
    workspace: str

    describe = summaries.sample


def sample(
    condition: str,
    *,
    split: str | None = None,
    starts: int | None = None,
    runs: int | None = None,
    shard: GivenShard = None,
    **options: Unpack[Options],
) -> Sample:
    """Draw a condition's starts, and simulate whichever of their runs are not stored.

    Without `split`, both train (1,000 starts × 30 runs) and test (500 × 60) are drawn.
    `informed_random` adds its copies on top of `starts`. `shard="2/8"` does the second of eight shares.
    """
    condition = choose("condition", condition, CONDITIONS)
    splits = ["train", "test"] if split is None else [choose("split", split, SPLITS)]
    with StateSession("sample", shard=shard, **options) as session:
        requests = [request(session, parse_blend(condition, each, starts), each, runs) for each in splits]
        summaries = []
        for wanted in requests:
            if not len(share(session, condition, wanted.blend.counts[condition])):
                session.store.create()
                continue
            dataset = build_dataset(session, wanted)
            labels = dataset.labels
            summaries.append(
                SplitSummary(
                    split=wanted.split,
                    starts=len(labels.runs),
                    starts_dropped=dataset.dropped,
                    runs_per_start=wanted.runs,
                    mean_time=float(labels.mean_time.mean()),
                    success_rate=float(labels.success_rate.mean()),
                    timeouts=int(labels.timeouts.sum()),
                    slow_share=None if session.slow_threshold is None else float(labels.slow.mean()),
                )
            )
    return Sample(
        **asdict(session.runner.cost()),
        condition=condition,
        starts=sum(each.starts for each in summaries),
        slow_threshold=session.slow_threshold,
        splits=summaries,
        workspace=str(session.workspace.folder),
    )
