"""A column of a user's table, and the numbers in it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tracker.sim.contract import Floats, Ints
from tracker.sim.inputs import RowError, refuse_rows

Flags = NDArray[np.bool_]

NUMBER = r"^[+−-]?(\d+[.,]?\d*|[.,]\d+)([eE][+−-]?\d+)?$"
_GROUPED = r"^[+−-]?[1-9]\d{0,2}[.,]\d{3}$"
PADDING = ' \t\xa0"'


@dataclass(frozen=True)
class Column:
    name: str
    cells: pa.Array  # text or numbers, with null for an empty cell
    places: Ints  # of each cell: its line in the file

    def take(self, rows: Ints) -> Column:
        return Column(self.name, self.cells.take(rows), self.places[rows])

    def matches(self, pattern: str) -> Flags:
        return flags(pc.match_substring_regex(self.cells, pattern))

    def empty(self) -> Flags:
        return flags(self.cells.is_null())

    def describe(self, row: int) -> str:
        cell = self.cells[row].as_py()
        if isinstance(cell, str) and len(cell) > 60:
            cell = cell[:60] + "…"
        return f"{self.name} is {'empty' if cell is None else repr(cell)}"

    def refuse(self, bad: Flags, remedy: str) -> None:
        refuse_rows(bad, self.places, lambda at: f"{self.describe(at[0])}. {remedy}")


def read_numbers(columns: Sequence[Column], separator: str) -> list[Floats]:
    """With NaN for an empty cell. The columns must agree on their decimal mark."""
    numbers = [_numbers(column) for column in columns]
    texts = [column for column in columns if pa.types.is_string(column.cells.type)]
    point, comma = (_first_cell(texts, _has(mark)) for mark in ".,")
    if point and comma:
        raise RowError(
            int(max(point.places[0], comma.places[0])),
            f"The file has both {comma.cells[0]} and {point.cells[0]}, so one mark may group thousands. "
            "Use one decimal mark, and no grouping.",
        )
    mark, unusual = (".", point) if separator == ";" else (",", comma)
    if unusual and not _first_cell(texts, lambda column: _has(mark)(column) & ~column.matches(_GROUPED)):
        raise RowError(
            int(unusual.places[0]),
            f"{unusual.describe(0)}. Its {mark!r} may mark decimals or thousands. "
            "Add a 0 at the end for decimals, or leave out the grouping.",
        )
    return numbers


def tidy(cells: pa.Array) -> pa.Array:
    """Text without the spaces and quotes around it, and null where nothing is left."""
    cells = pc.utf8_trim(cells, PADDING)
    return pc.if_else(pc.equal(pc.binary_length(cells), 0), None, cells)


def flags(values: pa.Array) -> Flags:
    return values.fill_null(False).to_numpy(zero_copy_only=False)


def plain_names(names: Iterable[str]) -> list[int | str]:
    """A name that is a plain whole number stays one in the results."""
    return [int(each) if re.fullmatch("0|[1-9][0-9]{0,14}", each) else each for each in names]


def _numbers(column: Column) -> Floats:
    try:
        values = column.cells.cast(pa.float64(), safe=False)
    except pa.ArrowException:
        text = column.cells.cast(pa.string())
        plain = pc.replace_substring(pc.replace_substring(text, "−", "-"), ",", ".")
        values = pc.if_else(pc.match_substring_regex(text, NUMBER), plain, "nan").cast(pa.float64())
    remedy = "Give a number, with one decimal mark and no grouping of thousands."
    column.refuse(flags(pc.invert(pc.is_finite(values))), remedy)
    return values.to_numpy(zero_copy_only=False)


def _has(mark: str) -> Callable[[Column], Flags]:
    return lambda column: flags(pc.match_substring(column.cells, mark))


def _first_cell(columns: Iterable[Column], test: Callable[[Column], Flags]) -> Column | None:
    for column in columns:
        if len(rows := np.flatnonzero(test(column))):
            return column.take(rows[:1])
    return None
