"""fit and invert"""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import tracker
from tracker.commands.completion import offering
from tracker.commands.options import (
    SIMULATION,
    DatasetName,
    Json,
    NoPlot,
    Plot,
    Workspace,
    assignments,
    simulating,
)
from tracker.commands.output import command_line, print_csv, show
from tracker.sim.inputs import choose

Method = Annotated[
    str,
    Option(
        help="default, or the paper's: fm, rm, rm_fm, variational, amf+, nearest, random.",
        autocompletion=offering("tracker.learn.inverse.catalogue:METHODS"),
    ),
]
Maker = Annotated[
    str | None,
    Option(
        metavar="FILE.py:OBJECT",
        help="Your own model, which must be as it was in the sweep. A budget needs it.",
        rich_help_panel=SIMULATION,
    ),
]


def fit(
    name: DatasetName,
    method: Method = "default",
    alpha: Annotated[
        float | None, Option(help="For variational: the KL divergence's weight. Default: 0.")
    ] = None,
    epochs: Annotated[int | None, Option(help="For the paper's networks, a stage. Default: 1,000.")] = None,
    learner_seed: Annotated[int, Option(help="Seeds the learner.")] = 0,
    model: Maker = None,
    seed: Annotated[int, Option(hidden=True)] = 0,
    workers: Annotated[int | None, Option(hidden=True)] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Learn the mappings between a dataset's parameters and outputs, and log them to MLflow.

    Example: tracker fit forest
    """
    # Scripts give every command the same options.
    if seed or workers:
        print(
            "A fit simulates nothing, so --seed and --workers do nothing. See --learner-seed.",
            file=sys.stderr,
        )
    result = tracker.fit(
        name,
        method=method,
        alpha=alpha,
        epochs=epochs,
        learner_seed=learner_seed,
        model=model,
        workspace=workspace,
    )
    show(result, as_json, f"To see it: {command_line('ui', workspace)}")


@simulating(without=("model", "config", "parameters", "steps", "window", "slow_threshold"))
def invert(
    name: DatasetName,
    target: Annotated[
        list[str] | None,
        Option(
            metavar="OUTPUT=VALUE",
            help="What to achieve. Repeatable. With one output, the value alone will do.",
        ),
    ] = None,
    targets: Annotated[
        Path | None, Option(metavar="FILE.csv", help="A row for each target, under the outputs' names.")
    ] = None,
    image: Annotated[
        Path | None, Option(metavar="FILE", help="A PNG, JPEG or GIF of flocking or turbulence.")
    ] = None,
    pins: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Pin a parameter. Repeatable.")
    ] = None,
    candidates: Annotated[int, Option(help="The most distinct answers for a target.")] = 5,
    budget: Annotated[int, Option(metavar="RUNS", help="Simulator runs a target, to check and correct.")] = 0,
    method: Method = "default",
    model: Maker = None,
    style: Annotated[str, Option("--format", help="summary, or csv for a row a candidate.")] = "summary",
    plot: Plot = None,
    no_plot: NoPlot = False,
    out: Annotated[
        Path | None, Option(metavar="FILE.png", help="With --image: where to put it beside the result.")
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Suggest parameters that make a behaviour. Fits the dataset first if need be.

    Example: tracker invert forest --target burnt=0.65
    """
    from tracker.inverting.targets import split_targets

    style = choose("format", style, ("summary", "csv"))
    result = tracker.invert(
        name,
        split_targets(target) if target else None,
        targets=targets,
        image=image,
        candidates=candidates,
        budget=budget,
        method=method,
        parameters=assignments("--set", pins),
        plot=plot or not no_plot,
        out=out,
        model=model,
        **options,
    )
    if style == "csv" and not as_json:
        return print_csv(result.to_table())
    show(result, as_json, f"In SQL: {command_line('sql', options['workspace'], 'FROM candidates')}")
