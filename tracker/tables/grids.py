"""Splits text into cells, whatever its separator, and however uneven its rows."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tracker.sim.contract import Ints
from tracker.sim.inputs import RowError, TrackerError, refuse_rows
from tracker.tables.columns import PADDING, Flags, flags, tidy

_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES = 100


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty, from a header down."""

    places: Ints
    lengths: Ints  # of each row: how many cells it has, empty ones included
    cells: pa.Array  # tidy text, one column after another
    width: int  # the last column gathers whatever lies beyond the others

    def column(self, index: int) -> pa.Array:
        return self.cells.slice(index * len(self.places), len(self.places))

    def at(self, rows: Ints | int, columns: Ints | int) -> pa.Array:
        return self.cells.take(np.add(np.multiply(columns, len(self.places)), rows))

    def row(self, index: int) -> list[str]:
        return self.at(index, np.arange(self.width)).fill_null("").to_pylist()

    def filled(self) -> Flags:
        """[columns, rows]"""
        return flags(self.cells.is_valid()).reshape(self.width, -1)

    def refuse_values_in(self, unnamed: Sequence[bool] | Flags) -> None:
        refuse_rows(
            np.logical_or.reduce(self.filled()[unnamed]),
            self.places,
            lambda _: "A value has no column name above it. Remove it, or check the separators.",
        )


@dataclass(frozen=True)
class Line:
    """A line near the top of a file, as one of the separators splits it."""

    number: int
    separator: str
    cells: list[str]


def first_lines(text: str) -> list[Line]:
    """Where to look for a header. Long lines are cut short."""
    return [
        Line(number, separator, next(_records([line[:10_000]], separator), []))
        for number, line in enumerate(islice(_lines(text), _HEADER_SEARCH_LINES), start=1)
        for separator in _SEPARATORS
    ]


def read_grid(text: str, header: Line) -> Grid:
    """Raises `RowError`."""
    width = _usual_width(text, header)
    lengths, columns = _split(text, header, width)
    places = header.number + np.arange(len(lengths))
    cells = pa.concat_arrays(columns)
    del columns
    if places[-1] < text.count("\n") + 2:  # some cell holds a line break
        breaks = pc.count_substring(cells, "\n").to_numpy().reshape(width + 1, -1).sum(axis=0)
        places += np.cumsum(breaks) - breaks
    grid = Grid(places, lengths, tidy(cells), width + 1)
    del cells
    kept = np.logical_or.reduce(grid.filled())
    if kept[-1]:  # the empty line that `_split` adds was taken into a cell
        raise RowError(int(places[-1]), "A quote is never closed. Close it, or check for a file cut short.")
    return Grid(places[kept], lengths[kept], grid.cells.filter(np.tile(kept, grid.width)), grid.width)


def extent(cells: Sequence[str]) -> int:
    """How many cells there are, up to the last that is not empty."""
    return max((number for number, cell in enumerate(cells, start=1) if cell), default=0)


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    try:
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            yield [cell.strip(PADDING) for cell in cells]
    except csv.Error:  # a cell past the module's limit of length
        return


def _usual_width(text: str, header: Line) -> int:
    """Rows of this many cells are read quickly, so it allows for spare separators on most of them."""
    records = filter(any, _records(islice(_lines(text), header.number - 1, None), header.separator))
    sample = list(islice(records, 9)) or [header.cells]
    return max(extent(sample[0]), mode(map(len, sample)))


def _split(text: str, header: Line, width: int) -> tuple[Ints, list[pa.Array]]:
    """The rows' lengths, and the columns: `width` of them, then one for anything beyond."""
    names, uneven = [str(each) for each in range(width)], dict[int, str]()

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        # People leave off trailing separators, or add spare ones. Arrow takes only rows of one length.
        uneven[row.number - header.number] = row.text
        return "skip"

    content = text.encode() + b"\n\n"
    try:
        even = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(content), skip_rows=header.number - 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise TrackerError(f"Its rows cannot be read: {error}") from None
    columns = [*(each.combine_chunks() for each in even.columns), pa.repeat("", len(even))]
    lengths = np.full(len(even) + len(uneven), width)
    if uneven:
        rows = [next(_records([line], header.separator), [line]) for line in uneven.values()]
        lengths[list(uneven)] = [len(row) for row in rows]
        padded = ([*row[:width], *[""] * (width - len(row)), "".join(row[width:])] for row in rows)
        order = np.argsort(np.isin(np.arange(len(lengths)), list(uneven)), kind="stable").argsort()
        rest = zip(columns, zip(*padded, strict=True), strict=True)
        columns = [pa.concat_arrays([each, pa.array(cells)]).take(order) for each, cells in rest]
    return lengths, columns
