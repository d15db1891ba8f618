"""Prints results: as their summaries, as JSON or as CSV."""

import json
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracker.showing.blocks import TABLE_ROWS, Block, Result, Table, as_text
from tracker.showing.plain import plain
from tracker.showing.summaries.phrases import cost

if TYPE_CHECKING:
    import pyarrow as pa


def show(result: Result, as_json: bool, *hints: Block) -> None:
    """`hints` follow the summary, and say what to type next."""
    print_json(result) if as_json else print_blocks([*result.describe(), *hints])


def show_shard(result: Any, as_json: bool, shard: str, workspace: Path | None) -> None:
    """Without the summary, which would pass for that of the whole."""
    if as_json:
        return print_json(result)
    merge = f"{command_line('merge', None, result.workspace)} …" if workspace else command_line("merge", None)
    print_blocks(
        [
            *cost(result),
            f"Shard {shard} is in {result.workspace}. When all have ended, run `{merge}`.",
            "After that, this command without --shard reuses every run and shows the whole.",
        ]
    )


def print_blocks(blocks: Iterable[Block]) -> None:
    print(as_text(blocks, for_terminal=sys.stdout.isatty()))


def print_json(result: Any) -> None:
    print(json.dumps(plain(result)))


def print_rows(table: pa.Table) -> None:
    def text(cell: Any) -> str:
        return "" if cell is None else cell if isinstance(cell, str) else json.dumps(cell)

    rows = [list(map(text, row)) for row in _plain_rows(table[:TABLE_ROWS])]
    print_blocks([Table(table.column_names, rows, table.num_columns)])
    if len(table) > TABLE_ROWS:
        print(f"Those are the first {TABLE_ROWS} rows. --format csv gives them all.", file=sys.stderr)


def print_json_rows(table: pa.Table) -> None:
    names = table.column_names
    sys.stdout.write('{"rows": [')
    for index, row in enumerate(_plain_rows(table)):
        sys.stdout.write((", " if index else "") + json.dumps(dict(zip(names, row, strict=True))))
    print("]}")


def print_csv(table: pa.Table) -> None:
    from tracker.showing.csv_files import write_csv

    write_csv(table.to_reader(20_000), sys.stdout.buffer)


def command_line(command: str, workspace: Path | None, *arguments: object) -> str:
    """A command that the user can paste."""
    program = "tracker" if shutil.which("tracker") else sys.argv[0]
    return shlex.join(
        [program, command, *map(str, arguments), *(["--workspace", str(workspace)] if workspace else [])]
    )


def _plain_rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches(10_000):
        yield from zip(
            *(plain(column.to_pylist(maps_as_pydicts="strict")) for column in batch.columns), strict=True
        )
