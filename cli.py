"""The `tracker` command."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

import typer

from tracker import TrackerError
from tracker.commands import datasets, demonstrations, inspection, learning, simulation, upkeep
from tracker.showing.blocks import is_styled

app = typer.Typer(
    help="Run each simulation of an agent-based model once, keep it, and learn from it.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich" if is_styled() else None,
    epilog="Example: tracker train --blend combined3",
    context_settings={"help_option_names": ["-h", "--help"]},
)


class _Terminated(KeyboardInterrupt):
    """A cluster ends a job this way when its time is up. It gets the same care as Ctrl-C."""


def _stop(*_: object) -> None:
    raise _Terminated


def _with_messages(command: Callable[..., None]) -> Callable[..., None]:
    """Problems that the user can put right end in one message, not a traceback."""

    @wraps(command)
    def guarded(**values: Any) -> None:
        # Loading the libraries makes many objects and no garbage. Frequent collections would
        # dominate a short command.
        gc.set_threshold(200_000)
        signal.signal(signal.SIGTERM, _stop)
        try:
            command(**values)
        except BrokenPipeError:
            raise  # Typer ends quietly on this
        except (TrackerError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            raise typer.Exit(1) from None
        except KeyboardInterrupt as stop:
            print("\nStopped. Finished runs are stored; the same command does the rest.", file=sys.stderr)
            sys.stdout.flush()
            # A normal exit would wait for the batches in hand, which compiled code cannot break off.
            os._exit(128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT))

    return guarded


COMMANDS: list[Callable[..., None]] = [
    simulation.sample,
    simulation.simulate,
    simulation.graph,
    simulation.replay,
    datasets.models,
    datasets.sweep,
    datasets.import_runs,
    datasets.dataset,
    learning.train,
    learning.predict,
    demonstrations.fit,
    demonstrations.invert,
    learning.study,
    learning.compare,
    learning.ui,
    inspection.status,
    inspection.sql,
    upkeep.export,
    upkeep.merge,
    upkeep.check,
    upkeep.prune,
]
for _command in COMMANDS:
    app.command(_command.__name__.removesuffix("_runs"))(_with_messages(_command))


def main() -> None:
    """Run the command, and skip the interpreter's finalization, which takes two seconds with PyTorch."""
    exit_codes: list[int] = []
    # Exit handlers run in reverse order, so those that a command registers come before this one.
    atexit.register(_exit_without_finalizing, exit_codes)
    try:
        app()
    except SystemExit as request:
        if isinstance(request.code, int):
            exit_codes.append(request.code)
        raise


def _exit_without_finalizing(exit_codes: list[int]) -> None:
    """Return without exiting if no exit code is set, or if a flush fails and Python has to report that."""
    with suppress(OSError):
        for exit_code in exit_codes:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(exit_code)
