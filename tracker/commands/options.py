"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tracker.commands.completion import blend_names, dataset_names, model_names
from tracker.limits import DEFAULT_WINDOW
from tracker.sim.inputs import TrackerError

SIMULATION = "Simulation"

Workspace = Annotated[
    Path | None, Option(metavar="DIR", help="Default: TRACKER_WORKSPACE, else ./tracker-workspace.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Blend = Annotated[
    str,
    Option(
        help="A condition, combined2, combined3, or counts such as trajectory:1500,random:300.",
        autocompletion=blend_names,
    ),
]
StartFile = Annotated[
    Path | None, Argument(metavar="[STARTS.csv]", help="One row an agent. Default: the origin.")
]
Starts = Annotated[
    int | None, Option(help="Starts of one condition, before copies. Default: 1,000 train, 500 test.")
]
Runs = Annotated[int | None, Option(help="Runs a start. Default: 30 train, 60 test.")]
Plot = Annotated[
    Path | None, Option(metavar="FILE.png", help="Where to put the plot. Default: the workspace's reports.")
]
NoPlot = Annotated[bool, Option("--no-plot", help="Draw no plot.")]
DatasetName = Annotated[
    str, Argument(help="A dataset, from `tracker sweep` or `tracker import`.", autocompletion=dataset_names)
]
Shard = Annotated[
    str | None, Option(metavar="I/N", help="Do one of N shares, in a workspace of its own, for `merge`.")
]


def _simulation_options(
    model: Annotated[
        str,
        Option(
            metavar="NAME|FILE.py:OBJECT",
            help="One that `tracker models` lists, or your own.",
            autocompletion=model_names,
            rich_help_panel=SIMULATION,
        ),
    ] = "hub_swarm",
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="The model's parameters.", rich_help_panel=SIMULATION)
    ] = None,
    parameters: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME=VALUE",
            help="Set a parameter, over --config. Repeatable; lists take commas.",
            rich_help_panel=SIMULATION,
        ),
    ] = None,
    steps: Annotated[
        int | None, Option(help="The most steps of a run. For Mesa: 1,000.", rich_help_panel=SIMULATION)
    ] = None,
    seed: Annotated[int, Option(help="Selects the simulation stream.", rich_help_panel=SIMULATION)] = 0,
    workers: Annotated[
        int | None, Option(help="Default: the cores available.", rich_help_panel=SIMULATION)
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Simulate on this Dask cluster.", rich_help_panel=SIMULATION),
    ] = None,
    timeout: Annotated[
        float | None,
        Option(metavar="SECONDS", help="A run of your model fails after this.", rich_help_panel=SIMULATION),
    ] = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Run stored failures again.", rich_help_panel=SIMULATION)
    ] = False,
    window: Annotated[
        int, Option(help="Steps of each run kept as its trajectory.", rich_help_panel=SIMULATION)
    ] = DEFAULT_WINDOW,
    slow_threshold: Annotated[
        float | None,
        Option(
            help="Mean time above which a start is slow. Default: a median; in the paper's world, 400.",
            rich_help_panel=SIMULATION,
        ),
    ] = None,
    workspace: Workspace = None,
) -> None:
    """Never called: `simulating` borrows its signature."""


def simulating(*, without: tuple[str, ...] = ()) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command the simulation options, which reach it as `**options` for the API."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def parsed(**values: Any) -> None:
            if "parameters" in values:
                values["parameters"] = assignments("--set", values["parameters"])
            command(**values)

        *own, _ = inspect.signature(command).parameters.values()
        shared = inspect.signature(_simulation_options).parameters.values()
        signature = inspect.Signature([*own, *(option for option in shared if option.name not in without)])
        parsed.__signature__ = signature  # type: ignore[attr-defined]
        return parsed

    return decorate


def assignments(option: str, texts: list[str] | None) -> dict[str, str]:
    for text in texts or []:
        if "=" not in text:
            form = "low:high" if option == "--vary" else "value"
            raise TrackerError(f"{option} {text} has no value. Write it as {option} name={form}.")
    return {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in texts or [])}
