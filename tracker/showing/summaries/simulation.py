"""sample, simulate, graph and replay"""

from typing import TYPE_CHECKING

from tracker.showing.blocks import TABLE_ROWS, Picture, Summary, Table
from tracker.showing.summaries.phrases import cost, formatted, if_cut

if TYPE_CHECKING:
    from tracker.api.graph import Graph
    from tracker.api.replay import Replay
    from tracker.api.sample import Sample
    from tracker.api.simulate import Simulation


def sample(result: Sample) -> Summary:
    yield Table(
        [result.condition, "starts", "runs each", "mean time", "success", "timeouts", "slow"],
        [
            [
                each.split,
                each.starts,
                each.runs_per_start,
                f"{each.mean_time:.1f}",
                f"{each.success_rate:.1%}",
                each.timeouts,
                formatted(each.slow_share, ".1%"),
            ]
            for each in result.splits
        ],
    )
    if dropped := sum(each.starts_dropped for each in result.splits):
        yield f"{dropped:,} more starts have a failed run, and so no label. The figures leave them out."
    if result.slow_threshold is not None:
        yield f"A start is slow when its mean time is above {result.slow_threshold:g} steps."
    yield from cost(result)


def simulate(result: Simulation) -> Summary:
    rows = result.results[:TABLE_ROWS]
    outputs = list(rows[0].outputs) if rows else []
    columns = {"start": [str(each.start) for each in rows], "world": [each.world for each in rows]}
    if {"time", "success"} <= set(outputs):
        columns["mean time"] = [formatted(each.mean_time, ".1f") for each in rows]
        columns["sd"] = [formatted(each.sd_time, ".1f") for each in rows]
        columns["success"] = [formatted(each.success_rate, ".1%") for each in rows]
        columns["timeouts"] = [f"{each.timeouts:,}" for each in rows]
        outputs = [name for name in outputs if name not in ("time", "success")]
    for name in outputs:
        columns[f"mean {name}"] = [formatted(each.outputs[name], ".6g") for each in rows]
    yield Table(list(columns), list(zip(*columns.values(), strict=True)), text_columns=2)
    yield from if_cut(len(result.results))
    yield from cost(result)


def graph(result: Graph) -> Summary:
    yield Table(
        ["blend", "nodes", "edges", "mean degree"],
        [[result.blend, result.nodes, result.edges, f"{result.mean_degree:.2f}"]],
    )
    yield f"In SQL: SELECT * FROM edges WHERE graph = '{result.digest}'"
    yield from (f"Wrote {file}" for file in result.files)
    yield from cost(result)


def replay(result: Replay) -> Summary:
    yield f"Drew {result.steps:,} steps in {result.frames} frames."
    yield Picture("The animation", result.file)
