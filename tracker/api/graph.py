"""`tracker.graph`"""

from dataclasses import asdict, dataclass
from typing import Unpack

from tracker.files import check_target
from tracker.running.runner import Cost
from tracker.running.session import Options, StateSession
from tracker.sampling.blends import parse_blend
from tracker.sampling.conditions import SPLITS
from tracker.sampling.datasets import build_dataset, request
from tracker.sampling.graph_export import export_graph
from tracker.sampling.graphs import LoadedGraph, materialise
from tracker.showing.blocks import Result
from tracker.showing.summaries import simulation as summaries
from tracker.sim.inputs import TrackerError, choose
from tracker.store.graphs import GraphSize
from tracker.workspace import PathLike


@dataclass(frozen=True)
class Graph(GraphSize, Cost, Result):
    blend: str
    digest: str  # `graph` in the view `edges`
    files: list[str]

    describe = summaries.graph


def graph(
    blend: str,
    *,
    split: str = "train",
    starts: int | None = None,
    runs: int | None = None,
    export: PathLike | None = None,
    **options: Unpack[Options],
) -> Graph:
    """Materialise a blend's collective state graph, and export it to a .graphml or .parquet file."""
    split = choose("split", split, SPLITS)
    target = None if export is None else check_target(export, ".graphml", ".parquet")
    with StateSession("graph", **options) as session:
        chosen = parse_blend(blend, split, starts)
        if chosen.budget:
            raise TrackerError("A learner picks the starts of adaptive, so only `train` can use it.")
        dataset = build_dataset(session, request(session, chosen, split, runs))
        size = materialise(session, dataset)
        files = export_graph(LoadedGraph(session, dataset), target) if target else []
    return Graph(
        **asdict(session.runner.cost()),
        **asdict(size),
        blend=dataset.name,
        digest=dataset.digest,
        files=[str(file) for file in files],
    )
