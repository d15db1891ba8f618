"""train, predict, study, compare and ui"""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tracker
from tracker.commands.completion import blend_names, offering
from tracker.commands.options import Json, StartFile, Starts, Workspace, assignments, simulating
from tracker.commands.output import command_line, print_json, show


@simulating()
def train(
    blend: Annotated[
        str | None,
        Option(
            help="A condition, combined2, combined3, adaptive, or counts such as trajectory:1500,random:300.",
            autocompletion=blend_names,
        ),
    ] = None,
    arch: Annotated[
        str,
        Option(
            help="The learner: gat, trees or value.", autocompletion=offering("tracker.learn.presets:PRESETS")
        ),
    ] = "gat",
    preset: Annotated[
        str,
        Option(
            help="default, or paper for the paper's GAT.",
            autocompletion=offering("tracker.learn.presets:GRAPH_PRESETS"),
        ),
    ] = "default",
    starts: Starts = None,
    runs: Annotated[int | None, Option(help="Runs a start. Default: 30, or 1 for adaptive.")] = None,
    budget: Annotated[
        str | None,
        Option(metavar="STEPS", help="Simulated steps for adaptive. Default: 20M; with --vary, 200M."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=LOW:HIGH", help="Learn across the worlds in this range, with value. Repeatable."
        ),
    ] = None,
    test_starts: Annotated[int | None, Option(help="Starts of each test set. Default: 500.")] = None,
    epochs: Annotated[int | None, Option(help="The most epochs. Default: the preset's.")] = None,
    learner_seed: Annotated[int, Option(help="Seeds the learner alone, so repeats share their runs.")] = 0,
    precise: Annotated[
        bool | None,
        Option(help="Also score against precise labels, which take more runs. Default: for hub_swarm."),
    ] = None,
    drop_failed: Annotated[
        bool, Option("--drop-failed", help="Leave out starts with a failed run, though it biases the labels.")
    ] = False,
    gpu: Annotated[bool | None, Option(help="Default: if there is one, and it is faster in a trial.")] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Train on a blend, score on a test set of each condition, and log to MLflow.

    Example: tracker train --blend combined3
    """
    result = tracker.train(
        blend,
        arch=arch,
        preset=preset,
        starts=starts,
        runs=runs,
        budget=budget,
        vary=assignments("--vary", vary),
        test_starts=test_starts,
        epochs=epochs,
        learner_seed=learner_seed,
        precise=precise,
        drop_failed=drop_failed,
        gpu=gpu,
        **options,
    )
    show(result, as_json, f"To see it: {command_line('ui', options['workspace'])}")


@simulating(without=("window", "workers", "scheduler", "timeout", "retry_failed"))
def predict(
    starts: StartFile = None,
    run: Annotated[
        str | None,
        Option(metavar="ID", help="An MLflow run. Default: the latest value model for this world."),
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Predict mean time, slowness and success for starts, without simulating.

    Example: tracker predict starts.csv
    """
    result = tracker.predict(starts, run=run, **options)
    if not as_json:
        return show(result, as_json)
    print(json.dumps({"mlflow_run_id": result.mlflow_run_id, "results": list(map(vars, result.results))}))


@simulating(without=("window", "timeout", "retry_failed"))
def study(
    name: Annotated[
        str,
        Argument(
            metavar="sampling|demonstration",
            help="The paper whose experiment to run.",
            autocompletion=offering("tracker.api.study:STUDIES"),
        ),
    ],
    quick: Annotated[bool, Option("--quick", help="A small trial of every part, in a few minutes.")] = False,
    learner_seed: Annotated[int, Option(help="The first of the learners' seeds.")] = 0,
    out: Annotated[
        Path | None, Option(metavar="FILE.html", help="Default: in the workspace's folder reports.")
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Run a paper's whole experiment and write a report. If stopped, it keeps its runs.

    Example: tracker study sampling --quick
    """
    show(tracker.study(name, quick=quick, learner_seed=learner_seed, out=out, **options), as_json)


def compare(
    last: Annotated[int, Option(help="How many of the latest trainings to show.")] = 100,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Show trainings side by side, best first.

    Example: tracker compare --last 6
    """
    result = tracker.compare(last=last, workspace=workspace)
    hints = [f"To compare them in a browser: {command_line('ui', workspace)}"] if result.runs else []
    show(result, as_json, *hints)


def ui(
    port: Annotated[int | None, Option(help="Default: 5000, or any free port.")] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Start the MLflow UI on 127.0.0.1, and print the link to the comparison.

    Example: tracker ui --port 5001
    """
    with suppress(KeyboardInterrupt), tracker.ui(port=port, workspace=workspace) as running:
        if as_json:
            print_json({"link": running.link})
        else:
            print(running.link)
        sys.stdout.flush()
        if running.server:
            print("Open that link to compare your trainings. Ctrl-C stops the UI.", file=sys.stderr)
            running.server.wait()
