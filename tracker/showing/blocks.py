"""A summary's lines, tables and pictures, as text or as HTML. Users' text is never read as markup."""

import io
import mimetypes
import os
import sys
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, ClassVar

TABLE_ROWS = 200


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    text_columns: int = 1  # the rest hold figures, which align to the right and never wrap


@dataclass(frozen=True)
class Picture:
    name: str
    path: str


Block = str | Table | Picture
Summary = Iterator[Block]


class Result:
    """Prints as its command does, and shows as tables in a notebook."""

    describe: ClassVar[Callable[[Any], Summary]]

    def __str__(self) -> str:
        return as_text(self.describe())

    def _repr_html_(self) -> str:
        return "\n".join(map(_as_html, self.describe()))

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))


def is_styled() -> bool:
    """Whether standard output may have colours and other styles."""
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def as_text(blocks: Iterable[Block], for_terminal: bool = False) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            parts.append(f"\n{_table_text(block, for_terminal)}")
        else:
            parts.append(_printable(f"{block.name} is {block.path}" if isinstance(block, Picture) else block))
    return "\n".join(parts).replace("\n\n\n", "\n\n").strip("\n")


def _table_text(block: Table, for_terminal: bool) -> str:
    from rich import box, table
    from rich.console import Console
    from rich.text import Text

    drawn = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    drawn.show_header = any(block.header)
    for index, name in enumerate(block.header):
        is_text = index < block.text_columns
        drawn.add_column(
            Text(_printable(name)),
            justify="left" if is_text else "right",
            no_wrap=not is_text,
            overflow="fold",
        )
    for row in block.rows:
        drawn.add_row(*(Text(_printable(cell)) for cell in row))
    # A pipe has no width, and squeezing many columns into a terminal leaves none of them readable.
    width = None if for_terminal and block.text_columns <= 3 else 100_000
    styles = "standard" if for_terminal and is_styled() else None
    Console(file=(text := io.StringIO()), width=width, color_system=styles, force_jupyter=False).print(drawn)  # type: ignore[arg-type]
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())


def _as_html(block: Block) -> str:
    if isinstance(block, str):
        return f"<div>{_literal(block)}</div>"
    if isinstance(block, Picture):
        kind, path = mimetypes.guess_type(block.path)[0] or "", Path(block.path)
        if not (kind.startswith("image/") and path.is_file()):
            return _as_html(as_text([block]))
        return f'<img alt="{block.name}" src="data:{kind};base64,{b64encode(path.read_bytes()).decode()}">'

    def row(tag: str, cells: Sequence[Any]) -> str:
        sides = ["left"] * block.text_columns + ["right"] * len(cells)
        pairs = zip(sides, map(_literal, cells), strict=False)
        return f"<tr>{''.join(f'<{tag} style=text-align:{side}>{text}</{tag}>' for side, text in pairs)}</tr>"

    head = f"<thead>{row('th', block.header)}</thead>" if any(block.header) else ""
    return f"<table>{head}<tbody>{''.join(row('td', cells) for cells in block.rows)}</tbody></table>"


def _literal(cell: Any) -> str:
    # A notebook would take two dollar signs for a formula, unless an element parts them.
    return escape(_printable(cell)).replace("$", "<span>$</span>")


def _printable(cell: Any) -> str:
    text = "" if cell is None else f"{cell:,}" if type(cell) is int else str(cell)
    return (
        text
        if text.isprintable()
        else "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
    )
