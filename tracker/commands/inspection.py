"""status and sql"""

from typing import Annotated

from typer import Argument, Option

import tracker
from tracker.commands.options import Json, Workspace
from tracker.commands.output import print_csv, print_json_rows, print_rows, show
from tracker.showing.blocks import TABLE_ROWS
from tracker.sim.inputs import choose


def status(workspace: Workspace = None, as_json: Json = False) -> None:
    """Show what is stored, its size, and what reuse has saved.

    Example: tracker status --workspace results
    """
    show(tracker.status(workspace=workspace), as_json)


def sql(
    query: Annotated[
        str, Argument(help="Over runs, starts, labels, edges, datasets, candidates, or a dataset by name.")
    ],
    style: Annotated[str, Option("--format", help="table, csv or json.")] = "table",
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Run a read-only SQL query.

    Example: tracker sql "SELECT purpose, count(*), avg(steps) FROM runs GROUP BY ALL"
    """
    printers = {"table": print_rows, "csv": print_csv, "json": print_json_rows}
    style = "json" if as_json else choose("format", style, printers)
    most = TABLE_ROWS + 1 if style == "table" else None
    printers[style](tracker.sql_table(query, most=most, workspace=workspace))
